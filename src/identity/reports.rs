//! Questions that change nothing: what has been learnt, and who looks like this.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::appearance::View;
use super::vector::Direction;
use super::{EmbeddingError, Matcher};
use crate::domain::{CameraId, Embedding, IdentityId, Quality, Timestamp, TrackKey};

/// A link is reported once it has this many transits.
const REPORTED_TRANSITS: f32 = 2.0;

/// What is known of people going from one camera to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkReport {
    /// The camera left.
    pub from: CameraId,
    /// The camera reached, which may be the same.
    pub to: CameraId,
    /// The share of tracks on `from` whose person is next seen on `to`.
    pub share: f64,
    /// How many recent transits the times rest on, each counted by its probability.
    pub transits: f64,
    /// A tenth of transits take less. Negative where views overlap or clocks differ. The three
    /// times are absent until the link has been taken.
    pub low_seconds: Option<f64>,
    /// Half of transits take less.
    pub median_seconds: Option<f64>,
    /// A tenth of transits take more.
    pub high_seconds: Option<f64>,
    /// Whether the configuration states this link.
    pub stated: bool,
}

/// An identity that resembles a picture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Likeness {
    /// The identity.
    pub identity: IdentityId,
    /// From -1 to 1, by appearance alone. It ranks identities, and is not a probability.
    pub similarity: f64,
    /// The camera of its most similar track.
    pub camera: CameraId,
    /// That track.
    pub track_key: TrackKey,
    /// When the identity was last seen.
    pub last_seen: Timestamp,
}

fn rounded(value: f32, decimals: i32) -> f64 {
    (f64::from(value) * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

impl Matcher {
    /// The number of live identities.
    pub(crate) fn len(&self) -> usize {
        self.gallery.len()
    }

    /// Whether an identity is in the gallery.
    pub fn contains(&self, id: IdentityId) -> bool {
        self.gallery.find(id).is_some()
    }

    /// The stated links and those learnt, in the order of their cameras.
    pub(crate) fn links(&self) -> Vec<LinkReport> {
        let taken = |from, to| {
            let link = self.graph.node(from).links.get(&to);
            link.filter(|link| link.times.total() >= REPORTED_TRANSITS)
        };
        let mut pairs: BTreeSet<_> = self.limits.all_stated().collect();
        for from in self.cameras.indexes() {
            let reached = self.graph.node(from).links.keys();
            pairs.extend(
                reached
                    .filter(|&&to| taken(from, to).is_some())
                    .map(|&to| (from, to)),
            );
        }
        let report = |(from, to)| {
            let times = taken(from, to).map(|link| &link.times);
            let quantile = |share| times.map(|times| rounded(times.quantile(share), 1));
            LinkReport {
                from: self.cameras.get(from).id.clone(),
                to: self.cameras.get(to).id.clone(),
                share: rounded(self.graph.share(from, to, self.cameras.len()), 3),
                transits: rounded(times.map_or(0.0, |times| times.total()), 1),
                low_seconds: quantile(0.1),
                median_seconds: quantile(0.5),
                high_seconds: quantile(0.9),
                stated: self.limits.stated(from, to).is_some(),
            }
        };
        pairs.into_iter().map(report).collect()
    }

    /// The identities that look most like a picture, best first. Naming the camera that took it
    /// corrects for that camera. Unlike a decision, this reads the whole gallery.
    pub(crate) fn search(
        &mut self,
        embedding: &Embedding,
        quality: Quality,
        camera: Option<&CameraId>,
        limit: usize,
    ) -> Result<Vec<Likeness>, EmbeddingError> {
        self.check(embedding.as_slice())?;
        let view = camera
            .and_then(|id| self.cameras.find(id))
            .map(|camera| View::new(camera, quality));
        let probe = self
            .appearance
            .probe(view, Direction::of(embedding.as_slice()).unit());
        let mut found = Vec::new();
        for (last_seen, slot) in self.gallery.by_last_seen() {
            let identity = self.gallery.identity(slot);
            let cosines = self
                .appearance
                .cosines(&self.gallery, &probe, &identity.tracks);
            let mean = cosines.iter().map(|found| found.1).sum::<f32>() / cosines.len() as f32;
            let best = cosines
                .iter()
                .map(|found| &found.1)
                .zip(&identity.tracks)
                .max_by(|a, b| a.0.total_cmp(b.0));
            found.extend(
                best.map(|(most, &track)| ((mean + most) / 2.0, identity.id, track, last_seen)),
            );
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let likeness = |(similarity, identity, track, last_seen)| Likeness {
            identity,
            similarity: rounded(similarity, 3),
            camera: self
                .cameras
                .get(self.gallery.track(track).camera)
                .id
                .clone(),
            track_key: self.gallery.track(track).key,
            last_seen,
        };
        Ok(found.into_iter().take(limit).map(likeness).collect())
    }
}
