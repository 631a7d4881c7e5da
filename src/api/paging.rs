//! The length of a page.

use schemars::JsonSchema;
use serde::Deserialize;

const MOST: u32 = 1000;

/// The most items on a page.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
#[schemars(inline, extend("minimum" = 1, "maximum" = MOST, "default" = Limit::default().0))]
pub struct Limit(pub u32);

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<u32> for Limit {
    type Error = String;

    fn try_from(limit: u32) -> Result<Self, String> {
        match limit {
            1..=MOST => Ok(Self(limit)),
            _ => Err(format!("{limit} is not from 1 to {MOST}")),
        }
    }
}
