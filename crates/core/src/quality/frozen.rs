//! Notices a picture that has stopped changing. A live sensor never gives the same pixels twice, not
//! even of something that stands still, so its embeddings never repeat.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{Embedding, Timestamp};

/// A frozen frame may hold this many people.
const REMEMBERED: usize = 32;
/// So many crops in a row must be repeats, over so many seconds.
const REPEATS: u32 = 30;
const SECONDS: f64 = 30.0;

#[derive(Default, Serialize, Deserialize)]
pub struct FreezeWatch {
    /// Of the latest crops. They are not saved, since they may be of passers-by.
    #[serde(skip)]
    digests: VecDeque<u64>,
    /// Those that have come again since the last new picture.
    repeated: BTreeSet<u64>,
    repeats: u32,
    /// When the last new picture came, and the last of any.
    changed: Timestamp,
    latest: Timestamp,
}

impl FreezeWatch {
    pub fn see(&mut self, time: Timestamp, embedding: &Embedding) {
        let hash = Sha256::digest(bytemuck::cast_slice::<_, u8>(embedding.as_slice()));
        let digest = u64::from_le_bytes(*hash.first_chunk().expect("a hash has 32 bytes"));
        self.latest = time;
        if self.digests.contains(&digest) || self.repeated.contains(&digest) {
            self.repeats = self.repeats.saturating_add(1);
            self.repeated.insert(digest);
        } else {
            (self.repeats, self.changed) = (0, time);
            self.repeated.clear();
            self.digests.truncate(REMEMBERED - 1);
            self.digests.push_front(digest);
        }
    }

    pub fn is_moving(&self) -> bool {
        self.repeats().is_none()
    }

    /// How many crops have been repeats, if that shows a frozen picture.
    pub fn repeats(&self) -> Option<u32> {
        let frozen = self.repeats >= REPEATS && self.latest.seconds_since(self.changed) >= SECONDS;
        frozen.then_some(self.repeats)
    }
}
