//! Finds floor maps from tracks alone, and checks that they still hold (after Stauffer and Tieu,
//! CVPR 2003). Everything here is a pure function of two cameras' trails.
//!
//! Trails are divided into *legs* of a few seconds. A leg is *matched* if, under some alignment, one
//! track of the other camera walks it at the same time.

mod check;
mod legs;
mod search;

pub use check::{Checked, check};
pub use legs::Walker;
pub use search::{Searched, search};
