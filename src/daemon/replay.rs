//! A recorded stream through the workers, the matcher, the store and the log.
//!
//! Time comes from the recording and ids from a fixed seed, so the same input always gives the
//! same events.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::task::block_in_place;

use super::{DaemonError, Task};
use crate::config::Config;
use crate::crop::{self, Refusal};
use crate::dataset::Row;
use crate::domain::{Event, EventId, IdentityId, Progress, StoreId, TrackId, TrackKey};
use crate::eval::stream::{Fold, Report};
use crate::pipeline::{Handle, Options, Payload, Pipeline, Rejection, Submission, Ticket, Timing};
use crate::sink::log::{self, Log, LogError};
use crate::store::Reader;

const STATE: &str = ".replay-state";
const SEED: u64 = 0x7265_706c;
/// More rows than the pipeline can hold between commits, so that waiting for the oldest never
/// leaves the workers idle.
const UNANSWERED_ROWS: usize = 8192;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error("{} holds the events of a daemon, not of a replay: give --out another folder", dir.display())]
    NotAReplay { dir: PathBuf },
    #[error("cannot write to {}: {cause}", path.display())]
    Output { path: PathBuf, cause: io::Error },
}

/// What a replay decided.
pub struct Replayed {
    /// For each row, its track and that track's final identity, unless the row was refused.
    pub rows: Vec<Option<(TrackId, Option<IdentityId>)>>,
    /// Rows refused, by reason.
    pub refused: BTreeMap<String, u64>,
    pub tracks: usize,
    pub identities: usize,
    pub events: u64,
    /// If any row names its person.
    pub score: Option<Report>,
}

/// Replays rows that are in capture order, and writes their events to `out/events`. The paths of
/// the configuration are not used, and the store lasts only as long as the replay.
pub async fn replay(
    mut config: Config,
    rows: &[Row],
    out: &Path,
    progress: &dyn Progress,
) -> Result<Replayed, ReplayError> {
    let events = out.join("events");
    clear(&events)?;
    // The name is fixed, so that what an interrupted replay left is not left for good.
    let _ = fs::remove_dir_all(out.join(STATE));
    let state = fs::create_dir_all(out)
        .and_then(|()| {
            tempfile::Builder::new()
                .prefix(STATE)
                .rand_bytes(0)
                .tempdir_in(out)
        })
        .map_err(|cause| ReplayError::Output {
            path: out.to_owned(),
            cause,
        })?;
    (config.state_dir, config.events.dir) = (state.path().to_owned(), Some(events));
    (config.thumbnails, config.descriptors.keep) = (false, false);
    Ok(run(config, rows, progress).await?)
}

/// Removes the events of an earlier replay.
fn clear(dir: &Path) -> Result<(), ReplayError> {
    let failed = |error: LogError| ReplayError::Daemon(error.into());
    if log::store_of(dir)
        .map_err(failed)?
        .is_some_and(|store| store != StoreId(SEED as u32))
    {
        return Err(ReplayError::NotAReplay {
            dir: dir.to_owned(),
        });
    }
    for segment in log::list(dir).map_err(failed)? {
        fs::remove_file(&segment.path).map_err(|cause| ReplayError::Output {
            path: segment.path,
            cause,
        })?;
    }
    Ok(())
}

async fn run(
    config: Config,
    rows: &[Row],
    progress: &dyn Progress,
) -> Result<Replayed, DaemonError> {
    let options = Options {
        recorded: true,
        keep_all_events: true,
        seed: SEED,
        spool: None,
    };
    let (pipeline, _) = block_in_place(|| Pipeline::start(Arc::new(config), options))?;
    let handle = pipeline.handle();
    let log = Log::open(handle, false).await?;
    let log = Task::spawn(|stop| log.run(stop));

    progress.begin("Replaying", rows.len());
    let tracks = hand_in(handle, rows, progress).await?;
    handle.end_all_tracks().await?;
    log.finish().await.transpose()?;

    let fold = block_in_place(|| fold(handle.reader()))?;
    let identity_of: HashMap<_, _> = tracks
        .iter()
        .flatten()
        .map(|(_, key)| (*key, fold.identity(key)))
        .collect();
    let status = handle.status();
    let mut refused = BTreeMap::new();
    for (reason, count) in status
        .cameras
        .into_iter()
        .flat_map(|camera| camera.tally.refused)
    {
        *refused.entry(reason).or_default() += count;
    }
    Ok(Replayed {
        score: score(rows, &tracks, &fold),
        rows: tracks
            .into_iter()
            .map(|track| track.map(|(id, key)| (id, identity_of[&key])))
            .collect(),
        refused,
        tracks: identity_of.len(),
        identities: identity_of
            .values()
            .flatten()
            .collect::<std::collections::HashSet<_>>()
            .len(),
        events: status.last_event.get(),
    })
}

/// Gives the track that each row joined.
async fn hand_in(
    handle: &Handle,
    rows: &[Row],
    progress: &dyn Progress,
) -> Result<Vec<Option<(TrackId, TrackKey)>>, Rejection> {
    let config = handle.config();
    let offset = |row: &Row| {
        config
            .camera(&row.camera)
            .map_or(0, |camera| camera.clock_offset.millis)
    };
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&place| rows[place].time.as_millis() + offset(&rows[place]));

    let mut tracks = vec![None; rows.len()];
    let mut tickets: VecDeque<(usize, Ticket)> = VecDeque::new();
    let mut places = order.into_iter();
    loop {
        while tickets.len() < UNANSWERED_ROWS
            && let Some(place) = places.next()
        {
            tickets.push_back((place, handle.enqueue(submission(&rows[place])).await?));
            progress.advance(1);
        }
        let Some((place, ticket)) = tickets.pop_front() else {
            return Ok(tracks);
        };
        match ticket.outcome().await {
            Ok(accepted) => tracks[place] = accepted.track,
            Err(rejection) if rejection.is_temporary() => return Err(rejection),
            Err(_) => {}
        }
    }
}

fn submission(row: &Row) -> Submission {
    let read = || {
        let file = File::open(&row.file)?;
        let bytes = file.metadata()?.len();
        if bytes > crop::MAX_BYTES as u64 {
            return Ok(Payload::Refused(Refusal::TooManyBytes { bytes }.into()));
        }
        let mut image = Vec::with_capacity(bytes as usize);
        file.take(bytes)
            .read_to_end(&mut image)
            .map(|_| Payload::Image(image.into()))
    };
    let payload = read().unwrap_or_else(|cause| {
        let message = format!("{}: cannot read {}: {cause}", row.place, row.file.display());
        Payload::Refused(Rejection::Other {
            reason: "unreadable",
            message,
        })
    });
    let mut item = Submission::new(row.camera.clone(), payload);
    (item.track, item.time, item.timing) = (row.track.clone(), Some(row.time), Timing::Backlog);
    item.crop.path = Some(row.path.clone());
    item
}

fn fold(reader: &Reader) -> Result<Fold<TrackKey>, DaemonError> {
    let (mut fold, mut cursor) = (Fold::default(), EventId::new(0));
    loop {
        let events = reader.events_after(cursor, 1000)?;
        let Some(last) = events.last() else {
            return Ok(fold);
        };
        cursor = last.id;
        for stored in events
            .iter()
            .filter(|event| event.kind.starts_with("reidd.identity."))
        {
            let event: Event =
                serde_json::from_str(&stored.line).expect("this process wrote the event");
            fold.apply(&event.occurrence, |decision| decision.track_key);
        }
    }
}

/// Each track counts once, as the person of its first row. A track whose rows were all refused
/// counts as undecided.
fn score(
    rows: &[Row],
    tracks: &[Option<(TrackId, TrackKey)>],
    fold: &Fold<TrackKey>,
) -> Option<Report> {
    let (mut people, mut refused) = (BTreeMap::new(), BTreeMap::new());
    let labelled = || {
        rows.iter()
            .zip(tracks)
            .filter_map(|(row, track)| Some((row, track, row.person.as_ref()?)))
    };
    for (row, track, person) in labelled() {
        match track {
            Some((_, key)) => drop(people.entry(*key).or_insert(person)),
            None => refused.extend(row.track.as_ref().map(|id| ((&row.camera, id), person))),
        }
    }
    for (row, (id, _)) in labelled().filter_map(|(row, track, _)| Some((row, track.as_ref()?))) {
        refused.remove(&(&row.camera, id));
    }
    people.extend(
        (0..)
            .map(|place| TrackKey::new(u64::MAX - place))
            .zip(refused.into_values()),
    );
    (!people.is_empty()).then(|| fold.report(people))
}
