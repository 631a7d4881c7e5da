//! Video files as a recording. Each camera is watched on a thread of its own, and their frames are
//! handed in by time, so the result does not depend on which thread is ahead.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::boxes::{BoxLog, Seen};
use super::player::{DetectorSlot, Player, Position, Watched};
use super::{ReplayError, UNANSWERED_ROWS, capture_time, joined};
use crate::config::{Camera, Config, FrameRate};
use crate::domain::{CameraId, Progress};
use crate::network::Detector;
use crate::pipeline::{Handle, Payload, Ticket};
use crate::video::{Clip, Played, VideoError, Watcher};

/// How many frames' crops a camera may be ahead by.
const FRAMES_AHEAD: usize = 8;

pub struct Footage {
    /// Each is of a camera of the configuration, and is dated by that camera's clock. A camera's are
    /// in order of their start.
    pub clips: Vec<Clip>,
    /// It takes the place of each camera's own `fps`.
    pub rate: Option<FrameRate>,
    pub detector: Arc<Detector>,
}

impl Footage {
    pub fn rate_of(&self, camera: &Camera) -> FrameRate {
        let stated = camera.video.as_ref().map(|video| video.fps);
        self.rate.or(stated).unwrap_or_default()
    }
}

/// What watching the footage left.
pub struct Filmed {
    pub boxes: BoxLog,
    /// For each of the clips. One that could not be read has no length.
    pub played: Vec<Played>,
}

/// Dropping this waits for the frame in hand and takes the detector back, since a process that
/// exits with a thread in ONNX Runtime crashes. Joining the thread would not do: it may be waiting
/// on a pipe for good.
struct DetectorGuard(Arc<DetectorSlot>);

impl Drop for DetectorGuard {
    fn drop(&mut self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// A camera that is being watched.
struct Playing {
    camera: CameraId,
    watched: mpsc::Receiver<Watched>,
    thread: JoinHandle<Result<Vec<(usize, Played)>, ReplayError>>,
    _guard: DetectorGuard,
}

impl Playing {
    /// `first` is the camera's first clip.
    fn start(config: &Config, footage: &Footage, first: &Clip) -> Result<Self, ReplayError> {
        let camera = config
            .camera(&first.camera)
            .expect("each clip has a camera");
        let clips = footage.clips.iter().cloned().enumerate();
        let clips = Vec::from_iter(clips.filter(|(_, clip)| clip.camera == camera.id));
        let (out, watched) = mpsc::channel(FRAMES_AHEAD);
        let guard = DetectorGuard(Arc::new(Mutex::new(Some(footage.detector.clone()))));
        let player = Player {
            watcher: Watcher::new(config, camera, String::new()),
            rate: footage.rate_of(camera),
            detector: guard.0.clone(),
            out,
            position: Position::default(),
        };
        let thread = std::thread::Builder::new().name("video".to_owned());
        let thread =
            thread
                .spawn(move || player.play(clips))
                .map_err(|cause| ReplayError::Video {
                    path: first.path.clone(),
                    cause: VideoError::Thread(cause),
                })?;
        Ok(Self {
            camera: first.camera.clone(),
            watched,
            thread,
            _guard: guard,
        })
    }

    /// Returns the camera and its next frame. At the end, records its files in `played` and returns `None`.
    async fn next(mut self, played: &mut [Played]) -> Result<Option<(Self, Watched)>, ReplayError> {
        if let Some(watched) = self.watched.recv().await {
            return Ok(Some((self, watched)));
        }
        let ended =
            block_in_place(|| self.thread.join()).unwrap_or_else(|panic| resume_unwind(panic));
        for (index, clip) in ended? {
            played[index] = clip;
        }
        Ok(None)
    }
}

/// Progress in kilobytes of the files, since their lengths in time are not known until they are opened.
struct Meter<'a> {
    progress: &'a dyn Progress,
    /// For each clip, its size and how much of that has been counted.
    kilobytes: Vec<(usize, usize)>,
}

impl<'a> Meter<'a> {
    fn begin(progress: &'a dyn Progress, clips: &[Clip]) -> Self {
        let size = |clip: &Clip| clip.path.metadata().map_or(0, |file| file.len() / 1000) as usize;
        let kilobytes = Vec::from_iter(clips.iter().map(|clip| (size(clip), 0)));
        progress.begin("Watching", kilobytes.iter().map(|(size, _)| size).sum());
        Self {
            progress,
            kilobytes,
        }
    }

    fn reach(&mut self, clip: usize, share: f64) {
        let (size, counted) = &mut self.kilobytes[clip];
        let step = ((*size as f64 * share) as usize).saturating_sub(*counted);
        *counted += step;
        self.progress.advance(step);
    }
}

/// `scratch` is a folder for a temporary file.
pub async fn hand_in(
    handle: &Handle,
    footage: &Footage,
    scratch: &Path,
    progress: &dyn Progress,
) -> Result<Filmed, ReplayError> {
    let (config, clips) = (handle.config(), &footage.clips);
    let unwritable = |cause| ReplayError::Output {
        path: scratch.to_owned(),
        cause,
    };
    let mut boxes = BoxLog::new(scratch).map_err(unwritable)?;
    let mut played = Vec::from_iter(clips.iter().cloned().map(Played::unread));
    let mut cameras = Vec::<Playing>::new();
    for clip in clips {
        if cameras.iter().all(|playing| playing.camera != clip.camera) {
            cameras.push(Playing::start(&config, footage, clip)?);
        }
    }
    let mut heads = Vec::new();
    for playing in cameras {
        heads.extend(playing.next(&mut played).await?);
    }

    let (mut meter, mut unanswered) = (Meter::begin(progress, clips), VecDeque::new());
    let order = |(playing, watched): &(Playing, Watched)| {
        (
            capture_time(&config, &playing.camera, watched.time),
            watched.clip,
        )
    };
    while let Some(earliest) = (0..heads.len()).min_by_key(|&index| order(&heads[index])) {
        let (playing, watched) = heads.swap_remove(earliest);
        let clip = watched.clip;
        meter.reach(clip, watched.progress);
        unanswered.extend(hand_in_frame(handle, &clips[clip], watched).await?);
        for (seen, ticket) in unanswered.drain(..unanswered.len().saturating_sub(UNANSWERED_ROWS)) {
            boxes
                .push(seen, joined(ticket).await?)
                .map_err(unwritable)?;
        }
        let next = playing.next(&mut played).await?;
        if next
            .as_ref()
            .is_none_or(|(_, watched)| watched.clip != clip)
        {
            meter.reach(clip, 1.0);
        }
        heads.extend(next);
    }
    for (seen, ticket) in unanswered {
        boxes
            .push(seen, joined(ticket).await?)
            .map_err(unwritable)?;
    }
    for Played { clip, .. } in &mut played {
        clip.start = capture_time(&config, &clip.camera, clip.start);
    }
    Ok(Filmed { boxes, played })
}

/// Gives each of the frame's boxes, with its outcome to come.
async fn hand_in_frame(
    handle: &Handle,
    clip: &Clip,
    mut watched: Watched,
) -> Result<Vec<(Seen, Ticket)>, ReplayError> {
    if let Some((size, fate)) = watched.looked_at {
        handle.note_frame_size(&clip.camera, size);
        handle.count_frame(&clip.camera, fate);
    }
    let (time, mut boxes) = (
        capture_time(&handle.config(), &clip.camera, watched.time),
        Vec::new(),
    );
    for item in &mut watched.items {
        item.in_order = true;
        item.crop.path = Some(clip.path.to_string_lossy().into_owned());
        item.crop.reference = Some(format!("frame {}", watched.file_frame));
        boxes.push(
            item.position
                .zip(item.track.clone())
                .map(|(position, track)| Seen {
                    clip: watched.clip,
                    file_frame: watched.file_frame,
                    frame: watched.frame,
                    seconds: watched.seconds,
                    camera: clip.camera.clone(),
                    time,
                    position,
                    track,
                    is_crop: matches!(item.payload, Payload::Pixels(_)),
                }),
        );
    }
    let tickets = handle.enqueue_group(watched.items).await?;
    let pairs = boxes.into_iter().zip(tickets);
    Ok(pairs
        .filter_map(|(seen, ticket)| Some((seen?, ticket)))
        .collect())
}
