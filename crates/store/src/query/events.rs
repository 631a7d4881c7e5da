//! Pages of events. The table has no index but its id, so a filtered page looks through a bounded
//! stretch of ids, and may come back short or empty with more to follow.

use rusqlite::{Connection, named_params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Filter;
use crate::columns::{from_json, to_json};
use crate::domain::{Event, EventId, IdentityId};
use crate::ownership::{self, OWN, TAKES_A_TRACK};
use crate::{Reader, StoreError};

const IDS_A_PAGE: u64 = 50_000;

/// A page of events, oldest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventPage {
    #[schemars(with = "Vec<Event>")]
    pub events: Vec<Box<RawValue>>,
    /// The id of each event.
    #[serde(skip)]
    pub ids: Vec<EventId>,
    /// The `after` of the next page. There is more to read while it is less than `latest`.
    pub next: EventId,
    /// The store's last event. If it is less than the `after` given, this is another store.
    pub latest: EventId,
    /// Events that were asked for but are no longer kept.
    pub gap: Option<Gap>,
    /// What the `identity` asked for now is. Ask for this one next: a merged id is forgotten with
    /// its successor, and so would miss that erasure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<IdentityId>,
}

/// A run of events that retention has removed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub first: EventId,
    pub last: EventId,
}

/// The event to start after, the latest event, and what retention has removed of those asked for.
pub(super) fn kept_range(
    db: &Connection,
    after: Option<EventId>,
) -> rusqlite::Result<(EventId, EventId, Option<Gap>)> {
    let ends =
        "SELECT coalesce((SELECT min(id) - 1 FROM events), last_event), last_event FROM meta";
    let (removed, latest): (EventId, EventId) =
        (db.prepare_cached(ends)?).query_row([], |row| row.try_into())?;
    let after = after.unwrap_or(latest);
    let gap = (after < removed).then(|| Gap {
        first: EventId::new(after.get() + 1),
        last: removed,
    });
    Ok((after.max(removed), latest, gap))
}

impl Reader {
    /// The events that follow `after`. `None` stands for the latest.
    pub fn event_page(
        &self,
        after: Option<EventId>,
        filter: &Filter,
        limit: u32,
    ) -> Result<EventPage, StoreError> {
        let select = format!(
            "SELECT id, line FROM events
             WHERE id > :start AND id <= :end AND time BETWEEN :since AND :until
               AND (:camera IS NULL OR camera = :camera)
               AND (:types IS NULL OR type IN (SELECT value FROM json_each(:types)))
               AND (:identity IS NULL OR {OWN} OR {TAKES_A_TRACK})
             ORDER BY id LIMIT :limit"
        );
        self.read(|db| {
            let (start, latest, gap) = kept_range(db, after)?;
            let types = filter.types.as_ref().map(to_json).transpose()?;
            let end = latest.min(EventId::new(start.get().saturating_add(IDS_A_PAGE)));
            let (since, until) = filter.period();
            let (mut identity, mut names) = (None, None);
            if let Some(asked) = filter.identity {
                // An erased id has no history, but is still the subject of its erasure.
                let current = ownership::resolve(db, asked)?.unwrap_or(asked);
                (identity, names) = (Some(current), Some(ownership::names(db, current)?));
            }
            let bounds = named_params! {
                ":start": start, ":end": end, ":since": since, ":until": until,
                ":camera": filter.camera, ":identity": identity, ":names": names, ":limit": limit,
                ":types": types,
            };
            let (ids, events): (Vec<EventId>, _) = db
                .prepare_cached(&select)?
                .query_map(bounds, |row| {
                    let event: Box<RawValue> = from_json(row.get_ref(1)?.as_str()?)?;
                    Ok((row.get::<_, EventId>(0)?, event))
                })?
                .collect::<Result<_, _>>()?;
            let next = match ids.last() {
                Some(&last) if ids.len() == limit as usize => last,
                _ => end.max(start),
            };
            Ok(EventPage {
                events,
                ids,
                next,
                latest,
                gap,
                identity,
            })
        })
    }
}
