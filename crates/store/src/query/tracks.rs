//! Decided tracks, each with the evidence for its latest decision.

use std::str::FromStr;

use rusqlite::{Connection, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Filter, cut};
use crate::columns::from_json;
use crate::domain::{
    Author, CameraId, CropRef, Event, EventKind, Flag, IdentityId, Occurrence, Previous, RunnerUp,
    Timestamp, TrackId, TrackKey,
};
use crate::{Reader, StoreError, ownership};

/// The last event of a merged identity is the merge.
const SELECT: &str = "
    SELECT t.key, t.identity, t.camera, t.track, t.first, t.last, t.crops, t.probability,
           EXISTS (SELECT 1 FROM thumbnails WHERE track_key = t.key), e.line,
           (SELECT m.line FROM identities i JOIN events m ON m.id = i.last_event
            WHERE i.id = e.subject AND i.state = 'merged'),
           t.next, t.placed
    FROM tracks t LEFT JOIN events e ON e.id = t.event";

/// One pass before one camera.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Track {
    /// Names the track for good.
    pub track_key: TrackKey,
    /// Who it is now believed to be.
    pub identity: IdentityId,
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// When the person came into view, in capture time.
    pub first: Timestamp,
    /// When they were last in view. Until the track ends, this may be up to a second behind.
    pub last: Timestamp,
    /// How many crops it had. Null until it ends.
    crops: Option<u32>,
    /// If it was cut because it went on to show someone else, the key of the track that does.
    next: Option<TrackKey>,
    /// The probability that its latest decision is right.
    pub probability: f64,
    /// Who put it in this identity, if the matcher did not.
    by: Option<Author>,
    /// Whether a thumbnail is kept.
    thumbnail: bool,
    /// Of its identity's tracks that began before it, the one that ended last. The first has none.
    previous: Option<Previous>,
    /// The same, with the probability that the two are one person.
    origin: Option<Origin>,
    /// Its latest decision. Once that event is no longer kept, this is null and what follows is
    /// empty.
    decided: Option<Decided>,
    runner_up: Option<RunnerUp>,
    crop: CropRef,
    flags: Vec<Flag>,
    /// Whether that decision took it for someone new.
    #[serde(skip)]
    began_identity: bool,
}

impl Track {
    /// Notes the track that it follows.
    fn follow(&mut self, earlier: &Self) {
        let previous = Previous::new(earlier.camera.clone(), earlier.last, self.first);
        let shared = self.last.min(earlier.last).seconds_since(self.first);
        self.origin = Some(Origin {
            previous: previous.clone(),
            overlap_seconds: previous.overlap.then_some(shared),
            probability: match self.began_identity {
                true => earlier.probability,
                false => self.probability,
            },
        });
        self.previous = Some(previous);
    }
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
    /// The decision named someone since erased, and only its outcome is kept.
    Restated,
}

/// The step to a track from its previous one.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Origin {
    #[serde(flatten)]
    previous: Previous,
    /// If the two overlap, for how long the person was in both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overlap_seconds: Option<f64>,
    /// The probability that the two are one person. It is that of the later track's decision, unless
    /// the identity began with that track and the earlier one joined it afterwards.
    probability: f64,
}

/// The order of a list of tracks.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrackOrder {
    /// The last to reach reidd first, so that paging misses none.
    #[default]
    Arrival,
    /// The last to begin first, by capture time.
    Time,
}

/// Where a page of tracks ended: the last one's key, after its first time if that is the order.
#[derive(Debug, Clone, Copy)]
pub struct TrackCursor(i64, TrackKey);

impl FromStr for TrackCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, key) = text.split_once('-').unwrap_or(("0", text));
        match (first.parse(), key.parse()) {
            (Ok(first), Ok(key)) => Ok(Self(first, key)),
            _ => Err("expected the `next` of an earlier page"),
        }
    }
}

/// A page of tracks, newest first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TrackPage {
    tracks: Vec<Track>,
    /// The `cursor` of the next page, if there is one.
    next: Option<String>,
}

fn read(row: &Row) -> rusqlite::Result<Track> {
    let occurrence = |column| -> rusqlite::Result<_> {
        let event = row
            .get_ref(column)?
            .as_str_or_null()?
            .map(from_json::<Event>);
        Ok(event.transpose()?.map(|event| event.occurrence))
    };
    let latest = occurrence(9)?;
    let restated = latest.as_ref().is_some_and(Occurrence::is_restatement);
    let event = latest.map(|latest| latest.kind);
    let decision = event.as_ref().and_then(EventKind::decision);
    let mut probability = row.get(7)?;
    let decided = match (&event, occurrence(10)?.map(|merge| merge.kind)) {
        _ if restated => Some(Decided::Restated),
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
    let by = row.get::<_, bool>(12)?.then_some(Author::Operator);
    let began_identity = match decided {
        Some(Decided::Created) => true,
        // It was split off.
        Some(Decided::Reassigned) => {
            by.is_none() && decision.is_some_and(|decision| decision.previous.is_none())
        }
        _ => false,
    };
    // The runner-up belongs to the decision that the track was someone new, and not to the later
    // merge.
    let runner_up = (decision.and_then(|decision| decision.runner_up.clone()))
        .filter(|_| !matches!(decided, Some(Decided::Merged)));
    Ok(Track {
        track_key: row.get(0)?,
        identity,
        camera: row.get(2)?,
        track: row.get(3)?,
        first: row.get(4)?,
        last: row.get(5)?,
        crops: row.get(6)?,
        next: row.get(11)?,
        probability,
        by,
        thumbnail: row.get(8)?,
        decided,
        began_identity,
        previous: None,
        origin: None,
        runner_up,
        crop: decision
            .map(|decision| decision.crop.clone())
            .unwrap_or_default(),
        flags: decision
            .map(|decision| decision.flags.clone())
            .unwrap_or_default(),
    })
}

/// Reads a track, less a runner-up who has since proved to be the same person.
fn read_revised(db: &Connection, row: &Row) -> rusqlite::Result<Track> {
    let mut track = read(row)?;
    if let Some(rival) = &track.runner_up
        && ownership::resolve(db, rival.identity)? == Some(track.identity)
    {
        track.runner_up = None;
    }
    Ok(track)
}

/// The same, with its previous track.
fn read_alone(db: &Connection, row: &Row) -> rusqlite::Result<Track> {
    let mut track = read_revised(db, row)?;
    if let Some(earlier) = previous(db, &track)? {
        track.follow(&earlier);
    }
    Ok(track)
}

fn previous(db: &Connection, track: &Track) -> rusqlite::Result<Option<Track>> {
    // The plus keeps SQLite to the index of identities.
    let sql = format!(
        "{SELECT} WHERE t.key = (SELECT key FROM tracks WHERE identity = ? AND (+first, key) < (?, ?)
             ORDER BY last DESC, +first DESC, key DESC LIMIT 1)"
    );
    let place = (track.identity, track.first, track.track_key);
    db.prepare_cached(&sql)?.query_row(place, read).optional()
}

/// An identity's latest tracks, oldest first.
pub(super) fn of(db: &Connection, identity: IdentityId, most: u32) -> rusqlite::Result<Vec<Track>> {
    let sql = format!(
        "{SELECT} WHERE t.key IN
             (SELECT key FROM tracks WHERE identity = ? ORDER BY first DESC, key DESC LIMIT ?)
         ORDER BY t.first, t.key"
    );
    let mut tracks: Vec<Track> = (db.prepare_cached(&sql)?)
        .query_map((identity, most), |row| read_revised(db, row))?
        .collect::<Result<_, _>>()?;
    let unlisted = match tracks.first() {
        Some(first) => previous(db, first)?,
        None => None,
    };
    let mut ended_last = unlisted.as_ref();
    for track in &mut tracks {
        if let Some(earlier) = ended_last {
            track.follow(earlier);
        }
        if ended_last.is_none_or(|earlier| earlier.last <= track.last) {
            ended_last = Some(track);
        }
    }
    Ok(tracks)
}

impl Reader {
    pub fn track_page(
        &self,
        order: TrackOrder,
        after: Option<TrackCursor>,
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
        let (beyond, first) = match order {
            TrackOrder::Arrival => ("t.key < ?1 AND +t.first <= ?3 AND ?7 IS NOT NULL", ""),
            TrackOrder::Time => (
                "t.first <= min(?3, ?7) AND (t.first < ?7 OR t.key < ?1)",
                "t.first DESC,",
            ),
        };
        let sql = format!(
            "{SELECT} WHERE {beyond} AND t.last >= ?2 AND (?4 IS NULL OR t.camera = ?4) AND {identity}
             ORDER BY {first} t.key DESC LIMIT ?6 + 1"
        );
        let TrackCursor(time, key) =
            after.unwrap_or(TrackCursor(i64::MAX, TrackKey::new(u64::MAX)));
        let (since, until) = filter.period();
        let bounds = (
            key,
            since,
            until,
            &filter.camera,
            filter.identity,
            limit,
            time,
        );
        let mut tracks = self.read(|db| {
            (db.prepare_cached(&sql)?
                .query_map(bounds, |row| read_alone(db, row))?)
            .collect()
        })?;
        let next = cut(&mut tracks, limit).map(|last| match order {
            TrackOrder::Arrival => last.track_key.to_string(),
            TrackOrder::Time => format!("{}-{}", last.first.as_millis(), last.track_key),
        });
        Ok(TrackPage { tracks, next })
    }

    pub fn track(&self, key: TrackKey) -> Result<Option<Track>, StoreError> {
        let sql = format!("{SELECT} WHERE t.key = ?");
        self.read(|db| {
            db.prepare_cached(&sql)?
                .query_row([key], |row| read_alone(db, row))
                .optional()
        })
    }

    /// The latest decided track that a producer gave this id.
    pub fn latest_track(
        &self,
        camera: &CameraId,
        track: &TrackId,
    ) -> Result<Option<Track>, StoreError> {
        let sql =
            format!("{SELECT} WHERE t.camera = ? AND t.track = ? ORDER BY t.key DESC LIMIT 1");
        self.read(|db| {
            (db.prepare_cached(&sql)?
                .query_row((camera, track), |row| read_alone(db, row)))
            .optional()
        })
    }

    /// The camera and producer's id of each track of what this identity now is.
    pub fn track_names(
        &self,
        identity: IdentityId,
    ) -> Result<Vec<(CameraId, TrackId)>, StoreError> {
        let sql = "SELECT camera, track FROM tracks
                   WHERE identity = (SELECT coalesce(successor, id) FROM identities WHERE id = ?)";
        self.read(|db| {
            (db.prepare_cached(sql)?
                .query_map([identity], |row| row.try_into())?)
            .collect()
        })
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
