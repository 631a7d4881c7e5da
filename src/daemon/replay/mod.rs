//! A recorded stream through the workers, the matcher, the store and the log.
//!
//! Time and the seed of the ids both come from the recording, so the same input always gives the
//! same events.

mod boxes;
pub mod kept;
mod outcomes;
mod player;
mod reports;
mod score;
mod seed;
mod video;

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::Array2;
use tokio::task::block_in_place;

pub use self::outcomes::{Assignment, Outcomes};
use self::outcomes::{Joined, Totals};
use self::reports::Answers;
pub use self::score::Scored;
pub use self::video::{Filmed, Footage};
use super::{DaemonError, Task};
use crate::config::{Config, Problem};
use crate::dataset::Row;
use crate::domain::{CameraId, Progress, StoreId, Timestamp};
use crate::identity::OverlapReport;
use crate::pipeline::{
    Handle, LearningStatus, Mode, Options, Payload, Pipeline, Rejection, Submission, Ticket,
    settings,
};
use crate::quality::QualityReport;
use crate::sink::log::{self, Log, LogError};
use crate::training::{CropFileError, read_bytes};
use crate::video::{Archive, VideoError};

const STATE: &str = ".replay-state";
/// Every replay has this store id, which tells its events from those of a daemon.
const STORE: StoreId = StoreId(0x7265_706c);
/// More rows than the pipeline can hold between commits, so that waiting for the oldest never
/// leaves the workers idle.
const UNANSWERED_ROWS: usize = 8192;
/// Rows that follow one another and name one image share its decoding, up to this many.
const BOXES_A_DECODE: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Daemon(DaemonError),
    #[error("{} holds the events of a daemon, not of a replay: give --out another folder", dir.display())]
    NotAReplay { dir: PathBuf },
    #[error("{} is already there, and may hold corrections: delete it, or give --out another folder", store.display())]
    HoldsStore { store: PathBuf },
    #[error("cannot write to {}: {cause}", path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error("cannot use {}: {cause}", path.display())]
    Video { path: PathBuf, cause: VideoError },
}

impl<E: Into<DaemonError>> From<E> for ReplayError {
    fn from(error: E) -> Self {
        Self::Daemon(error.into())
    }
}

/// What is replayed.
#[derive(Clone, Copy)]
pub enum Recording<'a> {
    /// Rows in capture order. With `embeddings`, one for each row, no picture is read.
    Crops {
        rows: &'a [Row],
        embeddings: Option<&'a Array2<f32>>,
    },
    Video(&'a Footage),
}

/// What a replay decided.
pub struct Replayed {
    /// For a manifest of crops.
    pub rows: Vec<Assignment>,
    /// For video.
    pub filmed: Option<Filmed>,
    pub outcomes: Outcomes,
    /// The times of the first and the last thing replayed.
    span: (Timestamp, Timestamp),
    /// Rows refused, by reason.
    pub refused: BTreeMap<String, u64>,
    /// Rows taken to have no track, since theirs showed someone else at the same instant.
    pub shared_ids: u64,
    /// Rows that a network did not describe.
    pub thinned: u64,
    /// Frames of video that were looked at, whether or not anything moved in them.
    pub frames: u64,
    pub tracks: usize,
    pub identities: usize,
    pub events: u64,
    /// As they stood at the end.
    pub quality: QualityReport,
    pub learning: LearningStatus,
    pub overlaps: Vec<OverlapReport>,
    /// If any row names its person.
    pub score: Option<Scored>,
    pub answers: Answers,
}

/// Replays a recording, and writes its events and its [`Answers`] to `out`. The paths of the configuration
/// are not used, and the store lasts only as long as the replay unless `keeps_store`.
pub async fn replay(
    mut config: Config,
    recording: Recording<'_>,
    out: &Path,
    keeps_store: bool,
    progress: &dyn Progress,
) -> Result<Replayed, ReplayError> {
    let unwritable = |path: &Path, cause| ReplayError::Output {
        path: path.to_owned(),
        cause,
    };
    if let Recording::Crops { rows, .. } = recording {
        check_frame_sizes(&config, rows)?;
    }
    let events = out.join("events");
    let store = kept::store_dir(out);
    if Archive::is_in(&store) || keeps_store && store.exists() {
        return Err(ReplayError::HoldsStore { store });
    }
    clear(&events)?;
    // The name is fixed, so that the next replay removes the state of an interrupted one.
    let _ = fs::remove_dir_all(out.join(STATE));
    let state = fs::create_dir_all(out)
        .and_then(|()| {
            tempfile::Builder::new()
                .prefix(STATE)
                .rand_bytes(0)
                .tempdir_in(out)
        })
        .map_err(|cause| unwritable(out, cause))?;
    (config.state_dir, config.events.dir) = (state.path().to_owned(), Some(events));
    (config.thumbnails, config.descriptors.keep) = (keeps_store, false);
    config.history.keep = keeps_store.then_some(kept::FOR_EVER);
    let config = Arc::new(config);
    let replayed = run(config.clone(), recording, progress).await?;
    replayed.answers.write(out)?;
    if keeps_store {
        let files = replayed
            .filmed
            .iter()
            .flat_map(|filmed| filmed.played.clone());
        kept::keep(state.path(), out, &config, replayed.span, files.collect())
            .map_err(|cause| unwritable(&store, cause))?;
    }
    Ok(replayed)
}

/// Lines and areas would silently count no one on a camera whose frame has no known size.
fn check_frame_sizes(config: &Config, rows: &[Row]) -> Result<(), Problem> {
    for (index, camera) in config.cameras.iter().enumerate() {
        if camera.size.is_some() || camera.places().is_empty() {
            continue;
        }
        let mut own = rows.iter().filter(|row| row.camera == camera.id).peekable();
        if own.peek().is_some() && own.all(|row| row.region.is_none()) {
            let message = "is required by its lines and areas, since the manifest has no whole frames: \
                           add the frame's width and height, such as [1280, 720]";
            return Err(Problem::new(format!("cameras[{index}].size"), message));
        }
    }
    Ok(())
}

/// Removes the events of an earlier replay.
fn clear(dir: &Path) -> Result<(), ReplayError> {
    let failed = |error: LogError| ReplayError::Daemon(error.into());
    if log::store_of(dir)
        .map_err(failed)?
        .is_some_and(|store| store != STORE)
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
    config: Arc<Config>,
    recording: Recording<'_>,
    progress: &dyn Progress,
) -> Result<Replayed, ReplayError> {
    let options = Options {
        mode: Mode::Replay,
        keep_all_events: true,
        store: STORE,
        seed: block_in_place(|| seed::of(&config, recording)),
        spool: None,
    };
    let (pipeline, _) = block_in_place(|| Pipeline::start(config.clone(), options))?;
    let handle = pipeline.handle();
    let log = Log::open(handle, false).await?;
    let log = Task::spawn(|stop| log.run(stop));

    let (rows, tracks, mut filmed) = match recording {
        Recording::Crops { rows, embeddings } => {
            progress.begin("Replaying", rows.len());
            (
                rows,
                hand_in(handle, rows, embeddings, progress).await?,
                None,
            )
        }
        Recording::Video(footage) => {
            let filmed = video::hand_in(handle, footage, &config.state_dir, progress).await?;
            (&[][..], Vec::new(), Some(filmed))
        }
    };
    handle.end_all_tracks().await?;
    log.finish().await.transpose()?;

    let outcomes = block_in_place(|| Outcomes::read(handle.reader()))?;
    let assign = |(row, joined): (&Row, Joined)| {
        outcomes.assign(capture_time(&config, &row.camera, row.time), joined)
    };
    let assignments = Vec::from_iter(rows.iter().zip(tracks).map(assign));
    let mut totals = Totals::default();
    assignments
        .iter()
        .for_each(|assignment| totals.add(assignment));
    if let Some(filmed) = &mut filmed {
        let mut count = || {
            filmed
                .boxes
                .read(&outcomes)?
                .try_for_each(|entry| entry.map(|(_, assignment)| totals.add(&assignment)))
        };
        count().map_err(|cause| ReplayError::Output {
            path: config.state_dir.clone(),
            cause,
        })?;
    }

    block_in_place(|| handle.look_for_still_objects())?;
    let status = handle.status();
    let (mut refused, mut shared_ids, mut thinned) = (BTreeMap::new(), 0, 0);
    let mut frames = 0;
    for camera in status.cameras {
        frames += camera.tally.frames.detected + camera.tally.frames.still;
        thinned += camera.tally.thinned;
        shared_ids += camera.tally.shared_ids;
        for (reason, count) in camera.tally.refused {
            *refused.entry(reason).or_default() += count;
        }
    }
    let occupancy = handle.occupancy_history().await?;
    let answers = block_in_place(|| Answers::read(handle, occupancy))?;
    if config.history.keep.is_some() {
        handle.revive_all().await?;
    }
    Ok(Replayed {
        score: score::score(
            rows,
            &assignments,
            &outcomes.fold,
            settings(&config).track_gap,
        ),
        answers,
        rows: assignments,
        filmed,
        outcomes,
        span: totals.span.unwrap_or_default(),
        refused,
        shared_ids,
        thinned,
        frames,
        tracks: totals.tracks.len(),
        identities: totals.identities.len(),
        events: status.last_event.get(),
        quality: status.quality,
        learning: status.learning,
        overlaps: handle.overlaps().await?,
    })
}

/// A time after its camera's `clock_offset`, as events have it.
fn capture_time(config: &Config, camera: &CameraId, time: Timestamp) -> Timestamp {
    let camera = config.camera(camera);
    let offset = camera.map_or(0, |camera| camera.clock_offset.millis);
    time.plus_millis(offset)
}

/// Gives the track that each row joined.
async fn hand_in(
    handle: &Handle,
    rows: &[Row],
    embeddings: Option<&Array2<f32>>,
    progress: &dyn Progress,
) -> Result<Vec<Joined>, Rejection> {
    let config = handle.config();
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&place| capture_time(&config, &rows[place].camera, rows[place].time));

    let mut tracks = vec![None; rows.len()];
    let mut tickets: VecDeque<(usize, Ticket)> = VecDeque::new();
    let is_same_picture = |&a: &usize, &b: &usize| {
        (&rows[a].file, &rows[a].camera) == (&rows[b].file, &rows[b].camera)
    };
    let mut pictures =
        (order.chunk_by(is_same_picture)).flat_map(|places| places.chunks(BOXES_A_DECODE));
    loop {
        while tickets.len() < UNANSWERED_ROWS
            && let Some(places) = pictures.next()
        {
            let image = embeddings.is_none().then(|| read_image(&rows[places[0]]));
            let payload = |place| match embeddings {
                Some(all) => Payload::Vector {
                    values: all.row(place).to_vec(),
                    picture: None,
                },
                None => image.clone().unwrap_or(Payload::Nothing),
            };
            let items = places
                .iter()
                .map(|&place| submission(&rows[place], payload(place)));
            let queued = handle.enqueue_group(items.collect()).await?;
            tickets.extend(places.iter().copied().zip(queued));
            progress.advance(places.len());
        }
        let Some((place, ticket)) = tickets.pop_front() else {
            return Ok(tracks);
        };
        tracks[place] = joined(ticket).await?;
    }
}

/// A permanent refusal has been counted, and does not stop the replay.
async fn joined(ticket: Ticket) -> Result<Joined, Rejection> {
    match ticket.outcome().await {
        Ok(accepted) => Ok(accepted.track),
        Err(rejection) if rejection.is_temporary() => Err(rejection),
        Err(_) => Ok(None),
    }
}

fn read_image(row: &Row) -> Payload {
    match read_bytes(&row.file) {
        Ok(bytes) => Payload::Image(bytes.into()),
        Err(CropFileError::Refused(refusal)) => Payload::Refused(refusal.into()),
        Err(CropFileError::Io(cause)) => Payload::Refused(Rejection::Other {
            reason: "unreadable",
            message: format!("{}: cannot read {}: {cause}", row.place, row.file.display()),
        }),
    }
}

fn submission(row: &Row, payload: Payload) -> Submission {
    let mut item = Submission::new(row.camera.clone(), payload);
    (item.track, item.time, item.in_order) = (row.track.clone(), Some(row.time), true);
    (item.first_seen, item.last_seen) = (row.first_seen, row.last_seen);
    (item.position, item.crop.region) = (row.position, row.region);
    item.crop.path = Some(row.path.clone());
    item
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Stream;

    #[test]
    fn a_rows_position_and_span_are_handed_in() {
        let manifest = tempfile::NamedTempFile::new().unwrap();
        let text = "path;camera;time;position;first_seen;last_seen\na.jpg;gate;20;1,2,30,80;15;30";
        fs::write(&manifest, text).unwrap();
        let rows = Stream::read(manifest.path()).unwrap().rows;
        let item = submission(&rows[0], Payload::Nothing);
        assert_eq!(
            (item.position, item.crop.region),
            ("1,2,30,80".parse().ok(), None)
        );
        assert_eq!(
            [item.first_seen, item.last_seen],
            ["15", "30"].map(|time| time.parse().ok())
        );
    }
}
