//! Which track a crop ended up in. A cut is noticed late, so the key that a crop was acknowledged
//! with may be that of the person before.

use std::collections::HashMap;

use crate::domain::{EventKind, Occurrence, Timestamp, TrackKey};

/// For each track that was cut, the time of its last crop and the track that goes on.
#[derive(Debug, Clone, Default)]
pub struct Cuts(HashMap<TrackKey, (Timestamp, TrackKey)>);

impl Cuts {
    /// Takes the next event.
    pub fn apply(&mut self, occurrence: &Occurrence) {
        if let EventKind::TrackEnded(track) = &occurrence.kind
            && let Some(next) = track.next
        {
            self.0.insert(track.track_key, (track.last, next));
        }
    }

    /// The track of a crop of this time that was acknowledged with this key.
    pub fn follow(&self, mut key: TrackKey, time: Timestamp) -> TrackKey {
        while let Some(&(last, next)) = self.0.get(&key)
            && time > last
        {
            key = next;
        }
        key
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_crop_follows_every_cut_before_it() {
        let mut cuts = Cuts::default();
        for (key, last, next) in [
            ("1", "10", Some("4")),
            ("4", "20", Some("6")),
            ("6", "25", None),
        ] {
            let event = json!({ "time": last, "type": "reidd.track.ended", "data": {
                "camera": "gate", "track": "7", "track_key": key, "first": "0", "last": last,
                "crops": 1, "next": next,
            }});
            cuts.apply(&serde_json::from_value(event).unwrap());
        }
        let follow =
            |(key, millis)| cuts.follow(TrackKey::new(key), Timestamp::from_millis(millis));
        let crops = [
            (1, 10_000),
            (1, 10_001),
            (1, 30_000),
            (4, 5000),
            (2, 30_000),
        ];
        assert_eq!(crops.map(|crop| follow(crop).get()), [1, 4, 6, 4, 2]);
    }
}
