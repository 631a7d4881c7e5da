//! Finished visits, which are the `visit.ended` events that the store still has.

use std::collections::HashSet;

use rusqlite::params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::events::{Gap, kept_range};
use crate::columns::from_json;
use crate::domain::{Event, EventId, EventKind, IdentityId, Timestamp, VisitEnd};
use crate::{Reader, StoreError};

/// A page of finished visits, in the order in which they ended.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct VisitPage {
    pub visits: Vec<FinishedVisit>,
    /// The `after` of the next page. There is more to read while it is less than `latest`.
    pub next: EventId,
    /// The store's last event. If it is less than the `after` given, this is another store.
    pub latest: EventId,
    /// Events that are no longer kept. Any visits that they ended are missing.
    pub gap: Option<Gap>,
}

/// One person's finished visit.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FinishedVisit {
    /// The id of its `visit.ended` event.
    pub event: EventId,
    pub identity: IdentityId,
    #[serde(flatten)]
    pub journey: VisitEnd,
}

impl FinishedVisit {
    pub const COLUMNS: [&str; 10] = [
        "identity",
        "first",
        "last",
        "seconds",
        "sightings",
        "cameras",
        "first_camera",
        "last_camera",
        "tags",
        "event",
    ];

    /// Its cells, in the order of [`Self::COLUMNS`].
    pub fn row(&self) -> Vec<String> {
        let VisitEnd {
            first,
            last,
            sightings,
            ..
        } = &self.journey;
        let cameras: HashSet<_> = sightings.iter().map(|sighting| &sighting.camera).collect();
        let ends = [
            sightings.first(),
            sightings.iter().max_by_key(|sighting| sighting.last),
        ];
        let [first_camera, last_camera] = ends.map(|sighting| {
            sighting
                .map(|sighting| sighting.camera.to_string())
                .unwrap_or_default()
        });
        vec![
            self.identity.to_string(),
            first.to_string(),
            last.to_string(),
            format!("{:.1}", last.seconds_since(*first)),
            self.journey.sighting_count.to_string(),
            cameras.len().to_string(),
            first_camera,
            last_camera,
            self.journey.tags.join(" "),
            self.event.get().to_string(),
        ]
    }
}

impl Reader {
    /// The visits that ended after an event, and that overlap a period. `None` stands for the latest
    /// event.
    pub fn visit_page(
        &self,
        after: Option<EventId>,
        (since, until): (Timestamp, Timestamp),
        limit: u32,
    ) -> Result<VisitPage, StoreError> {
        self.read(|db| {
            let (after, latest, gap) = kept_range(db, after)?;
            let mut statement = db.prepare_cached(
                "SELECT line FROM events INDEXED BY events_of_visits
                 WHERE type = 'reidd.visit.ended' AND id > ?
                     AND line ->> '$.data.last' >= ? AND line ->> '$.data.first' <= ?
                 ORDER BY id LIMIT ?",
            )?;
            let mut rows =
                statement.query(params![after, since.to_string(), until.to_string(), limit])?;
            let mut visits = Vec::new();
            while let Some(row) = rows.next()? {
                let Event { id, occurrence, .. } = from_json(row.get_ref(0)?.as_str()?)?;
                if let (Some(identity), EventKind::VisitEnded(journey)) =
                    (occurrence.subject, occurrence.kind)
                {
                    visits.push(FinishedVisit {
                        event: id,
                        identity,
                        journey,
                    });
                }
            }
            let next = match visits.last() {
                Some(last) if visits.len() == limit as usize => last.event,
                _ => latest.max(after),
            };
            Ok(VisitPage {
                visits,
                next,
                latest,
                gap,
            })
        })
    }
}
