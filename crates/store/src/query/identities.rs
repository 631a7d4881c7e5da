//! Identities: the list, one's path, and all that is held of one.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rusqlite::{Connection, OptionalExtension, Row, named_params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::tracks::{self, Track};
use super::{Filter, cut};
use crate::columns::{from_json, to_json};
use crate::domain::{CameraId, DepartureReason, Event, EventId, IdentityId, Timestamp};
use crate::ownership::{self, OWN, follows_a_track_of};
use crate::{Reader, StoreError, personal, tags};

/// How many of its latest tracks an identity shows in a list, and by itself.
const TRACKS_IN_A_LIST: u32 = 8;
const TRACKS_ALONE: u32 = 1000;

const SELECT: &str = "
    SELECT i.id, json_quote(i.state), json_quote(i.reason), i.last_seen, i.last_camera, i.last_event,
           (SELECT count(*) FROM tracks WHERE identity = i.id),
           coalesce((SELECT min(first) FROM tracks WHERE identity = i.id), i.created),
           i.state = 'live' OR EXISTS (SELECT 1 FROM tracks CROSS JOIN embeddings ON track_key = key
                                       WHERE identity = i.id),
           i.ended
    FROM identities i";

/// Whether an identity can still be matched.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It is in the gallery.
    #[default]
    Live,
    /// It is final, and kept for as long as its events are.
    Expired,
}

/// The order of a list of identities.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Latest activity first. An identity seen while you page moves to the front.
    #[default]
    Recent,
    /// By falling id, so that paging misses no one.
    Id,
    /// Last seen first, by capture time.
    Time,
}

/// The tracks believed to be one person.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// It differs from the id asked for if that was merged into this one.
    pub id: IdentityId,
    state: State,
    /// Why it expired.
    reason: Option<DepartureReason>,
    /// When it expired.
    ended: Option<Timestamp>,
    /// Whether search can find it: it is live, or `history.keep` still holds its embeddings.
    searchable: bool,
    /// None once it has expired.
    pub tags: Vec<String>,
    first_seen: Timestamp,
    last_seen: Timestamp,
    last_camera: CameraId,
    /// How many tracks it has in all.
    pub track_count: u32,
    /// Its latest tracks, oldest first: 8 in a list, 1,000 by itself, and all in an export.
    pub tracks: Vec<Track>,
    #[serde(skip)]
    last_event: EventId,
}

/// A page of identities.
#[derive(Debug, Serialize, JsonSchema)]
pub struct IdentityPage {
    identities: Vec<Identity>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

/// Everything that the store holds of one identity, but for its embeddings and kept descriptors,
/// which mean nothing without the model.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Export {
    /// The version of this format.
    version: u32,
    pub identity: Identity,
    /// Ids that were merged into it.
    merged_ids: Vec<IdentityId>,
    /// The kept events of the tracks that it has now, and its merges and expiry. A `previous` that
    /// tells of someone else's sighting is left out.
    #[schemars(with = "Vec<Event>")]
    pub events: Vec<Box<RawValue>>,
    /// JPEG pictures in base 64, by track key.
    pub thumbnails: BTreeMap<String, String>,
    /// How many descriptors are kept for `reidd adapt`.
    kept_descriptors: u32,
    /// What is kept for learning: signed bytes in base 64, by track key.
    sketches: BTreeMap<String, String>,
    /// How many embeddings are kept for `history.keep`.
    kept_embeddings: u32,
    /// How many of its rows each table of the store has.
    rows: BTreeMap<String, u32>,
}

/// Where a page of identities ended: the last one's latest event or time, and its id.
#[derive(Debug, Clone, Copy)]
pub struct IdentityCursor(i64, IdentityId);

impl fmt::Display for IdentityCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl FromStr for IdentityCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text.split_once('-'))
            .and_then(|(mark, id)| Some(Self(mark.parse().ok()?, id.parse().ok()?)))
            .ok_or("expected the `next` of an earlier page")
    }
}

pub struct IdentityQuery {
    pub state: State,
    pub order: Order,
    /// Lets through the identities that have a track within it.
    pub filter: Filter,
    pub tag: Option<String>,
    pub after: Option<IdentityCursor>,
    pub limit: u32,
}

fn read(db: &Connection, row: &Row, most_tracks: u32) -> rusqlite::Result<Identity> {
    let id = row.get(0)?;
    let state = from_json(row.get_ref(1)?.as_str()?)?;
    Ok(Identity {
        id,
        state,
        tags: match state {
            State::Live => tags::of(db, id)?,
            State::Expired => Vec::new(),
        },
        reason: from_json(row.get_ref(2)?.as_str()?)?,
        last_seen: row.get(3)?,
        last_camera: row.get(4)?,
        last_event: row.get(5)?,
        track_count: row.get(6)?,
        first_seen: row.get(7)?,
        searchable: row.get(8)?,
        ended: row.get(9)?,
        tracks: tracks::of(db, id, most_tracks)?,
    })
}

fn find(db: &Connection, id: IdentityId, most_tracks: u32) -> rusqlite::Result<Option<Identity>> {
    let current = "SELECT coalesce(successor, id) FROM identities WHERE id = ?";
    db.prepare_cached(&format!("{SELECT} WHERE i.id = ({current})"))?
        .query_row([id], |row| read(db, row, most_tracks))
        .optional()
}

impl Reader {
    pub fn identity_page(&self, query: &IdentityQuery) -> Result<IdentityPage, StoreError> {
        let (beyond, order) = match query.order {
            Order::Recent => (
                "i.state = ?1 AND (i.last_event, i.id) < (?2, ?3)",
                "i.last_event DESC,",
            ),
            Order::Time => (
                "i.state = ?1 AND (i.last_seen, i.id) < (?2, ?3)",
                "i.last_seen DESC,",
            ),
            Order::Id => ("+i.state = ?1 AND ?2 >= 0 AND i.id < ?3", ""),
        };
        let sql = format!(
            "{SELECT} WHERE {beyond} AND EXISTS (SELECT 1 FROM tracks WHERE identity = i.id
                 AND last >= ?4 AND first <= ?5 AND (?6 IS NULL OR camera = ?6))
                 AND (?8 IS NULL OR i.state = 'live' AND i.id IN (SELECT identity FROM tags WHERE tag = ?8))
             ORDER BY {order} i.id DESC LIMIT ?7 + 1"
        );
        let state = match query.state {
            State::Live => "live",
            State::Expired => "expired",
        };
        let (mark, id) = (query.after).map_or((i64::MAX, i64::MAX), |IdentityCursor(mark, id)| {
            (mark, id.to_bits() as i64)
        });
        let (since, until) = query.filter.period();
        let bounds = (
            state,
            mark,
            id,
            since,
            until,
            &query.filter.camera,
            query.limit,
            &query.tag,
        );
        let mut identities = self.read(|db| {
            db.prepare_cached(&sql)?
                .query_map(bounds, |row| read(db, row, TRACKS_IN_A_LIST))?
                .collect()
        })?;
        let last = cut(&mut identities, query.limit);
        let next = last.map(|last| match query.order {
            Order::Time => IdentityCursor(last.last_seen.as_millis(), last.id).to_string(),
            Order::Recent | Order::Id => {
                IdentityCursor(last.last_event.get() as i64, last.id).to_string()
            }
        });
        Ok(IdentityPage { identities, next })
    }

    /// The identity that `id` now is.
    pub fn identity(&self, id: IdentityId) -> Result<Option<Identity>, StoreError> {
        self.read(|db| find(db, id, TRACKS_ALONE))
    }

    /// Like [`Self::identity`], as a list shows it.
    pub fn identity_in_brief(&self, id: IdentityId) -> Result<Option<Identity>, StoreError> {
        self.read(|db| find(db, id, TRACKS_IN_A_LIST))
    }

    /// All that is held of the identity that `id` now is.
    pub fn export(&self, id: IdentityId) -> Result<Option<Export>, StoreError> {
        self.read(|db| {
            find(db, id, u32::MAX)?
                .map(|identity| export(db, identity))
                .transpose()
        })
    }
}

fn export(db: &Connection, identity: Identity) -> rusqlite::Result<Export> {
    const ITS_TRACKS: &str = "track_key IN (SELECT key FROM tracks WHERE identity = ?1)";
    let id = [identity.id];
    let (first, last) = ownership::stretch(db, identity.id)?;
    let events = format!(
        "SELECT line, {} FROM events WHERE id BETWEEN :first AND :last AND {OWN} ORDER BY id",
        follows_a_track_of(":identity")
    );
    let bounds = named_params! { ":first": first, ":last": last, ":identity": identity.id };
    let by_track = |column: &str, table: &str| -> rusqlite::Result<_> {
        let sql =
            format!("SELECT CAST(track_key AS TEXT), {column} FROM {table} WHERE {ITS_TRACKS}");
        let entry = |row: &Row| Ok((row.get(0)?, STANDARD.encode(row.get_ref(1)?.as_blob()?)));
        db.prepare(&sql)?.query_map(id, entry)?.collect()
    };
    let rows = personal::count(db, identity.id)?;
    Ok(Export {
        version: 1,
        merged_ids: ownership::merged_ids(db, identity.id)?,
        events: (db.prepare(&events)?)
            .query_map(bounds, |row| {
                exported(row.get_ref(0)?.as_str()?, row.get(1)?)
            })?
            .collect::<Result<_, _>>()?,
        thumbnails: by_track("jpeg", "thumbnails")?,
        sketches: by_track("sketch", "sketches")?,
        kept_descriptors: rows["descriptors"],
        kept_embeddings: rows["embeddings"],
        rows,
        identity,
    })
}

/// An event as it was published, less a `previous` that is not the person's own.
fn exported(line: &str, follows_own_track: bool) -> rusqlite::Result<Box<RawValue>> {
    let mut event: Event = from_json(line)?;
    let decision = event.occurrence.kind.decision_mut();
    match decision.and_then(|decision| decision.previous.take()) {
        Some(_) if !follows_own_track => from_json(&to_json(&event)?),
        _ => from_json(line),
    }
}
