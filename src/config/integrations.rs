//! Brokers, Frigate servers and sinks.

use super::{Config, Context, Problem};

pub(super) fn settle(_: &mut Config, _: &Context) -> Result<(), Problem> {
    Ok(())
}
