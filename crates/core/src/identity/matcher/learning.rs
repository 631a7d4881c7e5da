//! What learning needs of the matcher.

use super::Matcher;
use crate::domain::TrackKey;
use crate::identity::apply::Rewrite;
use crate::identity::evidence::Vectors;
use crate::identity::policy::Rule;
use crate::identity::review::Review;

impl Matcher {
    /// Keeps reviews for [`Self::take_reviews`], as one that was restored from a store does.
    #[doc(hidden)]
    pub fn keep_reviews(&mut self) {
        self.decider.reviews.get_or_insert_default();
    }

    /// The tracks reviewed since the last call, if it keeps them.
    #[doc(hidden)]
    pub fn take_reviews(&mut self) -> Vec<Review> {
        let reviews = self.decider.reviews.as_mut();
        reviews.map(std::mem::take).unwrap_or_default()
    }

    /// Every track that the gallery holds, and whether it is open.
    #[doc(hidden)]
    pub fn track_keys(&self) -> impl Iterator<Item = (TrackKey, bool)> {
        let tracks = self.gallery().tracks.values();
        tracks.map(|track| (track.key, track.is_open()))
    }

    /// Takes embeddings of another model from here on. Every identity and track stays.
    #[doc(hidden)]
    pub fn rewrite(&mut self, rewrite: Rewrite) {
        self.decider.editor.rewrite(rewrite);
        self.forget_departed();
    }

    /// Says whether the model in force has an addition that was learnt on site. It is not stored.
    #[doc(hidden)]
    pub fn calibrate(&mut self, has_addition: bool) {
        self.decider.rule = Rule::calibrated(has_addition);
    }

    /// Rebuilds the looks of few people without anyone who has left the gallery. Looks that were
    /// built from kept tracks, or stored by release 0.1, may still include them.
    #[doc(hidden)]
    pub fn forget_departed(&mut self) {
        self.decider.editor.forget_departed();
        self.decider.vectors = Vectors::default();
    }
}
