//! How far back a search can look.
//!
//! The retention limits say how long people are kept from now on. Raising a limit does not restore
//! deleted data, so the store also keeps the time before which everything has been deleted.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Handle, host_time, lock};
use crate::config::Config;
use crate::domain::Timestamp;
use crate::engine::PositionKey;
use crate::store::{Store, StoreError};

/// How far back a search can look.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    /// Search finds those last seen from this time on. It is later than the two limits alone would
    /// make it if the store is new, a limit was raised, or the model was changed.
    pub since: Timestamp,
    /// `gallery.retention`.
    retention_seconds: u64,
    /// `history.keep`, or null if only live identities are searched.
    pub keep_seconds: Option<u64>,
}

impl Reach {
    /// Under these limits, with nothing kept from before `since`.
    pub(super) fn new(config: &Config, since: Timestamp) -> Self {
        Self {
            since,
            retention_seconds: config.gallery.retention.0.as_secs(),
            keep_seconds: config.history.keep.map(|keep| keep.0.as_secs()),
        }
    }

    /// As a start finds it. Another model has emptied both the gallery and the history.
    pub(super) fn resume(
        store: &Store,
        config: &Config,
        model_changed: bool,
    ) -> Result<Self, StoreError> {
        let (now, saved) = (
            host_time(),
            store.reader().position(&PositionKey::SearchReach)?,
        );
        if model_changed {
            return Ok(Self::new(config, now));
        }
        if let Some(saved) = saved.and_then(|text| serde_json::from_str::<Self>(&text).ok()) {
            return Ok(saved.under(config, now));
        }
        let gallery = now - config.gallery.retention.0;
        let history = store.oldest_past_track()?.unwrap_or(gallery);
        Ok(Self::new(config, gallery.min(history)))
    }

    /// What it becomes if these limits take over at `now`.
    pub(super) fn under(self, config: &Config, now: Timestamp) -> Self {
        let unchanged = Self::new(config, self.since);
        if unchanged == self {
            return self;
        }
        // History that is turned off is deleted at once.
        let keep_seconds = self.keep_seconds.min(unchanged.keep_seconds);
        Self::new(
            config,
            Self {
                keep_seconds,
                ..self
            }
            .at(now)
            .since,
        )
    }

    fn at(self, now: Timestamp) -> Self {
        let seconds = self.retention_seconds + self.keep_seconds.unwrap_or(0);
        let since = self.since.max(now - Duration::from_secs(seconds));
        Self { since, ..self }
    }

    /// Its key and value among the store's positions.
    pub(super) fn position(self) -> (PositionKey, String) {
        let text = serde_json::to_string(&self).expect("it is a time and two numbers");
        (PositionKey::SearchReach, text)
    }
}

impl Handle {
    /// How far back a search can look at present.
    pub fn reach(&self) -> Reach {
        lock(&self.0.reach).at(host_time())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn config(limits: &str) -> Config {
        let yaml = format!("state_dir: state\ncameras: [id: gate]\n{limits}");
        Config::parse(&yaml, "/".as_ref()).unwrap()
    }

    #[test]
    fn a_raised_limit_is_grown_into_and_a_lowered_one_holds_at_once() {
        let hour = |hours: u32| Timestamp::MIN + HOUR * (1000 + hours);
        let [off, day, week] = ["", "history: {keep: 24h}", "history: {keep: 7d}"].map(config);
        let reach = Reach::new(&off, hour(0)).under(&day, hour(100));
        assert_eq!(reach.at(hour(110)).since, hour(100) - HOUR / 2);
        assert_eq!(reach.at(hour(200)).since, hour(176) - HOUR / 2);
        let reach = reach.under(&week, hour(200));
        assert_eq!(reach.at(hour(210)).since, hour(176) - HOUR / 2);
        let reach = reach.under(&off, hour(210)).under(&week, hour(210));
        assert_eq!(reach.at(hour(211)).since, hour(210) - HOUR / 2);
    }
}
