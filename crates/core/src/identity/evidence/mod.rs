//! Named numbers about tracks and identities. Nothing here changes the gallery, or says what a
//! number is worth: that is fitted.
//!
//! Embeddings count only by their direction and nothing counts their coordinates, so no number
//! depends on a model's scale or length. Counts and times are given as logarithms. To add a number,
//! name it in one of the groups, work it out there, and fit the rule again.

/// Declares a group of named numbers, which the rule takes in the order written.
macro_rules! numbers {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub struct $name {
            $($(#[$about])* pub $field: f32,)*
        }

        impl $name {
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            pub fn values(&self) -> [f32; Self::NAMES.len()] {
                [$(self.$field),*]
            }
        }
    };
}
pub(super) use numbers;

mod agreement;
mod candidates;
mod chain;
mod continuity;
mod extent;
mod floor;
mod halves;
mod journey;
mod lighting;
mod likeness;
mod meeting;
mod nearest;
mod parting;
mod site;
mod vectors;

pub use candidates::{Candidate, Candidates, Pair};
pub use chain::{Chain, Habits, log_odds};
pub use continuity::{Continuation, overlap};
pub use extent::Extent;
pub use floor::Floor;
pub use halves::Halves;
pub use journey::Journey;
pub use lighting::{colour_changed, everyone_changed};
pub use likeness::Likeness;
pub use nearest::Company;
pub use parting::{Companions, Parting};
pub use site::Site;
pub use vectors::{Corrected, Vectors};

/// Stands for a number that cannot be known. The rule takes it as that number's usual value.
pub const UNKNOWN: f32 = f32::NAN;

/// Fisher's transform, which spreads out the cosines near 1.
pub fn stretched(cosine: f32) -> f32 {
    let cosine = cosine.clamp(-0.97, 0.97);
    0.5 * ((1.0 + cosine) / (1.0 - cosine)).ln()
}

/// A distance between unit vectors, given as one less their cosine, as a logarithm. Ratios of these
/// hardly depend on the embeddings' mean.
fn log_distance(distance: f32) -> f32 {
    (distance + 0.002).ln()
}

/// A time of either sign: nearly itself within a second, and its logarithm beyond.
fn log_seconds(seconds: f32) -> f32 {
    (1.0 + seconds.abs()).ln().copysign(seconds)
}

/// The mean, least and most of some numbers. Each is [`UNKNOWN`] while there are none.
#[derive(Clone, Copy)]
struct Range {
    sum: f32,
    count: f32,
    least: f32,
    most: f32,
}

impl Range {
    const EMPTY: Self = Self {
        sum: 0.0,
        count: 0.0,
        least: UNKNOWN,
        most: UNKNOWN,
    };

    fn of(values: impl IntoIterator<Item = f32>) -> Self {
        let mut range = Self::EMPTY;
        values.into_iter().for_each(|value| range.add(value));
        range
    }

    fn add(&mut self, value: f32) {
        self.sum += value;
        self.count += 1.0;
        self.least = self.least.min(value);
        self.most = self.most.max(value);
    }

    fn mean(self) -> f32 {
        self.sum / self.count
    }
}

/// The full names of the numbers in some groups.
pub fn names(groups: &[(&str, &[&str])]) -> Vec<String> {
    let mut all = Vec::new();
    for (group, names) in groups {
        all.extend(names.iter().map(|name| format!("{group}.{name}")));
    }
    all
}
