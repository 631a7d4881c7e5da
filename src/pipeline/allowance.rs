//! The memory that decoding may use at once, whatever the number of workers.
//!
//! Shares are given in turn, so small pictures cannot starve a large one. One that needs more than
//! the whole waits until nothing else is being decoded, and then runs alone.

use std::sync::{Condvar, Mutex, PoisonError};

use super::allocator::trim_heaps;
use super::lock;

/// Room for ten 4K frames.
pub const WHOLE: usize = 256 << 20;

#[derive(Default)]
pub struct Allowance {
    turn: Mutex<()>,
    used: Mutex<usize>,
    returned: Condvar,
}

/// Returned on drop.
pub struct Share<'a> {
    allowance: &'a Allowance,
    bytes: usize,
}

impl Allowance {
    /// Blocks until there is room.
    pub fn take(&self, bytes: usize) -> Share<'_> {
        let bytes = bytes.min(WHOLE);
        let _turn = lock(&self.turn);
        let mut used = (self.returned)
            .wait_while(lock(&self.used), |used| *used + bytes > WHOLE)
            .unwrap_or_else(PoisonError::into_inner);
        *used += bytes;
        if bytes == WHOLE {
            // This picture sets the peak, so earlier pictures' buffers must not add to it.
            trim_heaps();
        }
        Share {
            allowance: self,
            bytes,
        }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *lock(&self.allowance.used) -= self.bytes;
        self.allowance.returned.notify_one();
    }
}
