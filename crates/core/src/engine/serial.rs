//! The serial form of those parts of a commit whose own form will not do.

/// An event's published JSON leaves out what only reports and learning need, so that goes beside it.
pub mod events {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use crate::domain::{BoundingBox, EventKind, Occurrence, TrackKey};

    #[derive(Serialize, Deserialize)]
    struct Whole {
        json: String,
        crowd: u32,
        still_at: Option<BoundingBox>,
        merged_tracks: Vec<TrackKey>,
    }

    impl Whole {
        fn of(event: &Occurrence) -> serde_json::Result<Self> {
            Ok(Self {
                json: serde_json::to_string(event)?,
                crowd: event.kind.decision().map_or(0, |decision| decision.crowd),
                still_at: match &event.kind {
                    EventKind::TrackEnded(track) => track.still_at,
                    _ => None,
                },
                merged_tracks: match &event.kind {
                    EventKind::Merged(merge) => merge.tracks.clone(),
                    _ => Vec::new(),
                },
            })
        }

        fn into_event(self) -> serde_json::Result<Occurrence> {
            let mut event: Occurrence = serde_json::from_str(&self.json)?;
            if let Some(decision) = event.kind.decision_mut() {
                decision.crowd = self.crowd;
            }
            match &mut event.kind {
                EventKind::TrackEnded(track) => track.still_at = self.still_at,
                EventKind::Merged(merge) => merge.tracks = self.merged_tracks,
                _ => {}
            }
            Ok(event)
        }
    }

    pub fn serialize<S: Serializer>(events: &[Occurrence], output: S) -> Result<S::Ok, S::Error> {
        let events: Result<Vec<_>, _> = events.iter().map(Whole::of).collect();
        events.map_err(ser::Error::custom)?.serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Occurrence>, D::Error> {
        let events = Vec::deserialize(input)?.into_iter().map(Whole::into_event);
        events.collect::<Result<_, _>>().map_err(de::Error::custom)
    }
}

pub mod past_tracks {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::identity::PastTrack;

    pub fn serialize<S: Serializer>(tracks: &[PastTrack], output: S) -> Result<S::Ok, S::Error> {
        let fields = (tracks.iter())
            .map(|track| (track.key, &track.camera, track.colourless, &track.direction));
        output.collect_seq(fields)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PastTrack>, D::Error> {
        let track = |(key, camera, colourless, direction)| PastTrack {
            key,
            camera,
            colourless,
            direction,
        };
        Ok(Vec::deserialize(input)?.into_iter().map(track).collect())
    }
}
