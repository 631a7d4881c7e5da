//! A number between 0 and 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number from 0 to 1, never NaN.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = 1))]
pub struct Probability(f64);

/// A number that is not a probability.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{value} is not a probability: expected a number from 0 to 1")]
pub struct ProbabilityError {
    value: f64,
}

impl Probability {
    /// A computed probability, to the four decimals that events show.
    #[doc(hidden)]
    pub fn rounded(value: f32) -> Self {
        Self((f64::from(value).max(0.0) * 1e4).round().min(1e4) / 1e4)
    }

    /// The number.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Probability {
    type Error = ProbabilityError;

    fn try_from(value: f64) -> Result<Self, ProbabilityError> {
        if (0.0..=1.0).contains(&value) {
            Ok(Self(value))
        } else {
            Err(ProbabilityError { value })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_unit_interval_is_taken() {
        for value in [-0.1, 1.1, f64::NAN] {
            assert!(Probability::try_from(value).is_err());
        }
        let rounded = [f32::NAN, -1.0, 0.93, 7.0].map(|value| Probability::rounded(value).get());
        assert_eq!(rounded, [0.0, 0.0, 0.93, 1.0]);
    }
}
