//! Decided tracks, each with the evidence for its latest decision.

use rusqlite::{Connection, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Filter, cut};
use crate::domain::{
    CameraId, CropRef, Event, EventKind, Flag, IdentityId, Previous, RunnerUp, Timestamp, TrackId,
    TrackKey,
};
use crate::store::columns::from_json;
use crate::store::{Reader, StoreError};

/// The last event of a merged identity is the merge.
const SELECT: &str = "
    SELECT t.key, t.identity, t.camera, t.track, t.first, t.last, t.crops, t.probability,
           EXISTS (SELECT 1 FROM thumbnails WHERE track_key = t.key), e.line,
           (SELECT m.line FROM identities i JOIN events m ON m.id = i.last_event
            WHERE i.id = e.subject AND i.state = 'merged')
    FROM tracks t LEFT JOIN events e ON e.id = t.event";

/// One pass before one camera.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Track {
    /// Names the track for good.
    track_key: TrackKey,
    /// Who it is now believed to be.
    identity: IdentityId,
    camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    track: TrackId,
    /// Capture time of its first crop or, until it ends, of its first decision.
    first: Timestamp,
    /// Capture time of its last crop or, until it ends, of its first decision.
    last: Timestamp,
    /// How many crops it had. Null until it ends.
    crops: Option<u32>,
    /// The chance that its latest decision is right.
    probability: f64,
    /// Whether a thumbnail is kept.
    thumbnail: bool,
    /// That decision. Once its event is no longer kept, this is null and what follows is empty.
    decided: Option<Decided>,
    previous: Option<Previous>,
    runner_up: Option<RunnerUp>,
    crop: CropRef,
    flags: Vec<Flag>,
}

/// How a track came to its identity.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Decided {
    /// It was someone new.
    Created,
    /// It was someone in the gallery.
    Matched,
    /// It moved from another identity.
    Reassigned,
    /// It was taken for someone new, who then proved to be this identity.
    Merged,
}

/// A page of tracks, newest first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TrackPage {
    tracks: Vec<Track>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

fn read(row: &Row) -> rusqlite::Result<Track> {
    let kind = |column| -> rusqlite::Result<_> {
        let event = row
            .get_ref(column)?
            .as_str_or_null()?
            .map(from_json::<Event>);
        Ok(event.transpose()?.map(|event| event.occurrence.kind))
    };
    let event = kind(9)?;
    let decision = event.as_ref().and_then(EventKind::decision);
    let mut probability = row.get(7)?;
    let decided = match (&event, kind(10)?) {
        (Some(EventKind::Created(_)), Some(EventKind::Merged(merge))) => {
            probability = merge.probability.get();
            Some(Decided::Merged)
        }
        (Some(EventKind::Created(_)), _) => Some(Decided::Created),
        (Some(EventKind::Matched(_)), _) => Some(Decided::Matched),
        (Some(EventKind::Reassigned(_)), _) => Some(Decided::Reassigned),
        _ => None,
    };
    let identity = row.get(1)?;
    Ok(Track {
        track_key: row.get(0)?,
        identity,
        camera: row.get(2)?,
        track: row.get(3)?,
        first: row.get(4)?,
        last: row.get(5)?,
        crops: row.get(6)?,
        probability,
        thumbnail: row.get(8)?,
        decided,
        previous: decision.and_then(|decision| decision.previous.clone()),
        runner_up: (decision.and_then(|decision| decision.runner_up.clone()))
            .filter(|rival| rival.identity != identity),
        crop: decision
            .map(|decision| decision.crop.clone())
            .unwrap_or_default(),
        flags: decision
            .map(|decision| decision.flags.clone())
            .unwrap_or_default(),
    })
}

/// An identity's latest tracks, oldest first.
pub(super) fn of(db: &Connection, identity: IdentityId, most: u32) -> rusqlite::Result<Vec<Track>> {
    let sql = format!(
        "{SELECT} WHERE t.key IN
             (SELECT key FROM tracks WHERE identity = ? ORDER BY first DESC, key DESC LIMIT ?)
         ORDER BY t.first, t.key"
    );
    (db.prepare_cached(&sql)?.query_map((identity, most), read)?).collect()
}

impl Reader {
    pub fn track_page(
        &self,
        before: Option<TrackKey>,
        filter: &Filter,
        limit: u32,
    ) -> Result<TrackPage, StoreError> {
        // Spelt two ways, since `?5 IS NULL OR ...` would keep SQLite from using the index.
        let identity = match filter.identity {
            Some(_) => {
                "t.identity = (SELECT coalesce(successor, id) FROM identities WHERE id = ?5)"
            }
            None => "?5 IS NULL",
        };
        let sql = format!(
            "{SELECT} WHERE t.key < ?1 AND t.last >= ?2 AND t.first <= ?3
                 AND (?4 IS NULL OR t.camera = ?4) AND {identity}
             ORDER BY t.key DESC LIMIT ?6 + 1"
        );
        let (before, (since, until)) = (before.unwrap_or(TrackKey::new(u64::MAX)), filter.period());
        let bounds = (before, since, until, &filter.camera, filter.identity, limit);
        let mut tracks =
            self.read(|db| db.prepare_cached(&sql)?.query_map(bounds, read)?.collect())?;
        let next = cut(&mut tracks, limit).map(|track| track.track_key.to_string());
        Ok(TrackPage { tracks, next })
    }

    pub fn track(&self, key: TrackKey) -> Result<Option<Track>, StoreError> {
        let sql = format!("{SELECT} WHERE t.key = ?");
        self.read(|db| db.prepare_cached(&sql)?.query_row([key], read).optional())
    }

    /// A track's JPEG, if one is kept.
    pub fn thumbnail(&self, track: TrackKey) -> Result<Option<Vec<u8>>, StoreError> {
        self.read(|db| {
            db.prepare_cached("SELECT jpeg FROM thumbnails WHERE track_key = ?")?
                .query_row([track], |row| row.get(0))
                .optional()
        })
    }
}
