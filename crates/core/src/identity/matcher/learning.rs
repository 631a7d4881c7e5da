//! What learning needs of the matcher.

use super::Matcher;
use crate::domain::TrackKey;
use crate::identity::apply::Rewrite;
use crate::identity::evidence::Vectors;
use crate::identity::review::Review;

impl Matcher {
    /// The tracks reviewed since the last call, if it was restored from a store.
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
        self.unlearn_departed();
    }

    /// Takes those who have left out of the looks of few people. Looks that were made from kept
    /// tracks may have them, and so may those that release 0.1 stored.
    #[doc(hidden)]
    pub fn unlearn_departed(&mut self) {
        self.decider.editor.unlearn_departed();
        self.decider.vectors = Vectors::default();
    }
}
