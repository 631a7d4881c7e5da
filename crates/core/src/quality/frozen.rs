//! Notices a picture that has stopped changing. A live sensor never gives the same pixels twice, not
//! even of something that stands still, so its embeddings never repeat.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::domain::{Embedding, SteadyTime};

/// A frozen frame may hold this many people.
const REMEMBERED: usize = 32;
/// A picture is frozen after this many repeated crops in a row, spread over this many seconds.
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
    changed: SteadyTime,
    latest: SteadyTime,
}

/// FNV-1a, taking a value at a time. Only chance can make two embeddings collide, so it need not be
/// a cryptographic hash.
pub fn digest(embedding: &Embedding) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    let bits = embedding.as_slice().iter().map(|value| value.to_bits());
    bits.fold(OFFSET_BASIS, |hash, bits| {
        (hash ^ u64::from(bits)).wrapping_mul(PRIME)
    })
}

impl FreezeWatch {
    pub fn see(&mut self, time: SteadyTime, digest: u64) {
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
