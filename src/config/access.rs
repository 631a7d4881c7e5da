//! Who may use the HTTP API.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Context, Problem};

/// Who may use the HTTP API.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Access {}

pub(super) fn settle(_: &mut Config, _: &Context) -> Result<(), Problem> {
    Ok(())
}
