//! Video files as a recording. Each is watched on a thread of its own, and their frames are handed
//! in by time, so the result does not depend on which thread is ahead.

use std::collections::{HashMap, VecDeque};
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::{Joined, ReplayError, UNANSWERED_ROWS, capture_time, joined};
use crate::config::{Config, FrameRate};
use crate::domain::{BoundingBox, CameraId, Progress, Timestamp, TrackId};
use crate::network::Detector;
use crate::pipeline::{FrameFate, Handle, Payload, Submission};
use crate::video::{Decoder, VideoError, VideoInput, Watcher};

/// How many frames' crops a video may be ahead by.
const FRAMES_AHEAD: usize = 8;

/// One file, of one camera.
#[derive(Clone)]
pub struct Clip {
    pub path: PathBuf,
    pub camera: CameraId,
    /// The time of its first frame, by the camera's clock.
    pub start: Timestamp,
    pub rate: FrameRate,
}

pub struct Footage {
    /// Each is of a camera of the configuration.
    pub clips: Vec<Clip>,
    pub detector: Arc<Detector>,
}

/// One person's box in one frame.
pub struct Seen {
    /// Its place among the clips.
    pub clip: usize,
    /// Among all the file's frames, from 1.
    pub frame: u64,
    /// From the file's start.
    pub seconds: f64,
    /// After the camera's `clock_offset`.
    pub time: Timestamp,
    pub position: BoundingBox,
    pub track: TrackId,
    /// Whether it was cut out, and did not only say where the person is.
    pub is_crop: bool,
}

/// What one frame gave, or the video's end.
struct Watched {
    frame: u64,
    seconds: f64,
    total_seconds: Option<f64>,
    /// These two are `None` for the end.
    size: Option<(u32, u32)>,
    fate: Option<FrameFate>,
    items: Vec<Submission>,
}

impl Clip {
    fn time(&self, seconds: f64) -> Timestamp {
        self.start + Duration::from_secs_f64(seconds)
    }

    fn failed(&self, cause: VideoError) -> ReplayError {
        let path = self.path.clone();
        ReplayError::Video { path, cause }
    }

    /// Stops early if no one listens.
    fn watch(
        &self,
        mut watcher: Watcher,
        lent: &Lent,
        out: &mpsc::Sender<Watched>,
    ) -> Result<(), VideoError> {
        let (decoder, mut frames) =
            Decoder::start(&VideoInput::file(&self.path)?, Some(self.rate))?;
        let mut last = None;
        while let Some(frame) = frames.read()? {
            let items = match &*lent.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(detector) => watcher.watch(detector, &frame, self.time(frame.seconds))?,
                None => return Ok(()),
            };
            let fate = items
                .as_ref()
                .map_or(FrameFate::Still, |_| FrameFate::Detected);
            last = Some((frame.number, frame.seconds));
            let watched = Watched {
                frame: frame.number,
                seconds: frame.seconds,
                total_seconds: frame.total_seconds,
                size: Some(frame.pixels.dimensions()),
                fate: Some(fate),
                items: items.unwrap_or_default(),
            };
            if out.blocking_send(watched).is_err() {
                return Ok(());
            }
        }
        drop(frames);
        let damage = decoder.finish()?;
        if !damage.is_empty() {
            tracing::warn!(
                "{} is damaged, and was read as far as it can be: {damage}",
                self.path.display()
            );
        }
        let (frame, seconds) = last.ok_or(VideoError::NoVideo)?;
        let _ = out.blocking_send(Watched {
            frame,
            seconds,
            total_seconds: None,
            size: None,
            fate: None,
            items: watcher.finish(self.time(seconds)),
        });
        Ok(())
    }
}

/// The detector as a clip's thread has it, until it is taken back.
type Lent = Mutex<Option<Arc<Detector>>>;

/// Dropping this waits for the frame in hand and takes the detector back, since a process that
/// exits with a thread in ONNX Runtime crashes. Joining the thread would not do: it may be waiting
/// on a pipe for good.
struct Loan(Arc<Lent>);

impl Drop for Loan {
    fn drop(&mut self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// A clip that is being watched.
struct Playing<'a> {
    place: usize,
    clip: &'a Clip,
    watched: mpsc::Receiver<Watched>,
    thread: JoinHandle<Result<(), VideoError>>,
    _loan: Loan,
    /// How far it has been handed in.
    seconds: f64,
}

impl<'a> Playing<'a> {
    fn start(config: &Config, footage: &'a Footage, place: usize) -> Result<Self, ReplayError> {
        let clip = &footage.clips[place];
        let camera = config.camera(&clip.camera).expect("each clip has a camera");
        let watcher = Watcher::new(config, camera, String::new());
        let (out, watched) = mpsc::channel(FRAMES_AHEAD);
        let loan = Loan(Arc::new(Mutex::new(Some(footage.detector.clone()))));
        let (own, lent) = (clip.clone(), loan.0.clone());
        let thread = std::thread::Builder::new().name("video".to_owned());
        let thread = thread.spawn(move || own.watch(watcher, &lent, &out));
        Ok(Self {
            place,
            clip,
            watched,
            thread: thread.map_err(|cause| clip.failed(VideoError::Thread(cause)))?,
            _loan: loan,
            seconds: 0.0,
        })
    }

    /// Gives itself back with its next frame, unless it has ended.
    async fn next(mut self) -> Result<Option<(Self, Watched)>, ReplayError> {
        if let Some(watched) = self.watched.recv().await {
            return Ok(Some((self, watched)));
        }
        let ended =
            block_in_place(|| self.thread.join()).unwrap_or_else(|panic| resume_unwind(panic));
        ended
            .map(|()| None)
            .map_err(|cause| self.clip.failed(cause))
    }
}

/// Gives every box in capture order, and the track that each joined. A step of progress is a
/// second of one video.
pub async fn hand_in(
    handle: &Handle,
    footage: &Footage,
    progress: &dyn Progress,
) -> Result<(Vec<Seen>, Vec<Joined>), ReplayError> {
    let config = handle.config();
    let started = (0..footage.clips.len()).map(|place| Playing::start(&config, footage, place));
    let mut heads = Vec::new();
    for playing in started.collect::<Result<Vec<_>, _>>()? {
        heads.extend(playing.next().await?);
    }
    let lengths = heads.iter().filter_map(|(_, first)| first.total_seconds);
    progress.begin("Watching", lengths.map(|seconds| seconds as usize).sum());

    let time_of = |(playing, watched): &(Playing, Watched)| {
        capture_time(
            &config,
            &playing.clip.camera,
            playing.clip.time(watched.seconds),
        )
    };
    let (mut boxes, mut tracks, mut tickets) = (Vec::new(), Vec::new(), VecDeque::new());
    while let Some(earliest) =
        (0..heads.len()).min_by_key(|&index| (time_of(&heads[index]), heads[index].0.place))
    {
        let time = time_of(&heads[earliest]);
        let (mut playing, mut watched) = heads.swap_remove(earliest);
        if let Some(size) = watched.size {
            handle.note_frame_size(&playing.clip.camera, size);
        }
        let mut seen = Vec::new();
        for item in &mut watched.items {
            item.in_order = true;
            item.crop.path = Some(playing.clip.path.to_string_lossy().into_owned());
            item.crop.reference = Some(format!("frame {}", watched.frame));
            seen.push(
                item.position
                    .zip(item.track.clone())
                    .map(|(position, track)| Seen {
                        clip: playing.place,
                        frame: watched.frame,
                        seconds: watched.seconds,
                        time,
                        position,
                        track,
                        is_crop: matches!(item.payload, Payload::Pixels(_)),
                    }),
            );
        }
        for (seen, ticket) in seen
            .into_iter()
            .zip(handle.enqueue_group(watched.items).await?)
        {
            if let Some(seen) = seen {
                boxes.push(seen);
                tickets.push_back(ticket);
            }
        }
        for ticket in tickets.drain(..tickets.len().saturating_sub(UNANSWERED_ROWS)) {
            tracks.push(joined(ticket).await?);
        }
        if let Some(fate) = watched.fate {
            handle.count_frame(&playing.clip.camera, fate);
        }
        progress.advance(watched.seconds as usize - playing.seconds as usize);
        playing.seconds = watched.seconds;
        heads.extend(playing.next().await?);
    }
    for ticket in tickets {
        tracks.push(joined(ticket).await?);
    }
    join_early_boxes(&boxes, &mut tracks);
    Ok((boxes, tracks))
}

/// The matcher learns of a track by its first crop. Boxes before that belong to it too.
fn join_early_boxes(boxes: &[Seen], tracks: &mut [Joined]) {
    let mut later: HashMap<_, Joined> = HashMap::new();
    for (seen, joined) in boxes.iter().zip(tracks).rev() {
        let later = later.entry((seen.clip, &seen.track)).or_default();
        match joined {
            Some(_) => later.clone_from(joined),
            None => joined.clone_from(later),
        }
    }
}
