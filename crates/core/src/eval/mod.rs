//! Scores: of rankings, of verification, and of the identities given to a stream's tracks.

pub mod assignment;
pub mod cuts;
pub mod ranking;
pub mod stream;
pub mod verification;

/// A share in percent. Nothing out of nothing is 0.
fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        100.0 * part / whole
    } else {
        0.0
    }
}
