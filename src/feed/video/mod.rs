//! A camera's live video. Each camera has its own ffmpeg, thread and fault, so what goes wrong with
//! one costs no other. They share only the detector.
//!
//! A stream cannot wait, so nothing is acknowledged or sent again. When a connection ends, for
//! whatever reason, its tracks end with it.

mod dating;
mod https_proxy;
mod latest;
mod load;
mod relay;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::dating::Dating;
use self::latest::Latest;
use self::load::Load;
use self::relay::{Relay, RelayError};
use crate::client::Retry;
use crate::config::{self, Camera, Config, Period, Problem, Video, VideoUrl};
use crate::network::Detector;
use crate::pipeline::{FrameFate, Handle};
use crate::video::{self, Decoder, Sampling, VideoError, VideoInput, Watcher};

/// A stream has at least this long to give its first frame, which must wait for a key frame.
const FIRST_FRAME: Period = Period::seconds(30);
/// The wait between tries starts afresh only once a connection has lasted this long.
const PROVEN: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// After five wrong passwords, some cameras lock out the whole host, and any recorder on it.
const LOGIN_WAIT: Period = Period::seconds(15 * 60);
/// How long the ends of a connection's tracks wait for room. `track_gap` ends any that are left.
const ENDING: Duration = Duration::from_secs(1);

/// Why a connection is over.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Video(#[from] VideoError),
    #[error(transparent)]
    Detector(#[from] Problem),
    #[error(transparent)]
    Tls(#[from] RelayError),
    /// Its codec, which decides how frames are dated, is not known until it is open.
    #[error("the stream changed its codec")]
    OtherCodec { is_motion_jpeg: bool },
    #[error("the stream ended: check the camera")]
    Ended,
    #[error("the stream stalled, with no frame for {waited}: check the camera and the network")]
    Stalled { waited: Period },
    #[error("the stream changed size, from {}x{} to {}x{}", from.0, from.1, to.0, to.1)]
    Resized { from: (u32, u32), to: (u32, u32) },
}

/// Checks certificate files, ffmpeg and the detector, if any camera needs them. It connects to nothing.
pub fn check(config: &Config) -> Result<(), Problem> {
    let Some(place) = config
        .cameras
        .iter()
        .position(|camera| camera.video.is_some())
    else {
        return Ok(());
    };
    for (place, camera) in config.cameras.iter().enumerate() {
        if let Some(video) = camera.video.as_ref().filter(|video| video.tls.ca.is_some()) {
            let key = format!("cameras[{place}].video.tls.ca");
            relay::trust(video).map_err(|cause| Problem::new(key, cause))?;
        }
    }
    video::check_ffmpeg()
        .map_err(|error| Problem::new(format!("cameras[{place}].video"), error))?;
    video::load_detector(config).map(drop)
}

/// Checks that each video that is a file can be read. To a daemon that is only a fault.
pub fn check_files(config: &Config) -> Result<(), Problem> {
    for (place, camera) in config.cameras.iter().enumerate() {
        if let Some(VideoUrl::File(path)) = camera.video.as_ref().map(|video| &video.url)
            && let Err(cause) = VideoInput::file(path)
        {
            let message = format!(
                "{}: {cause}; name a file, or a URL that begins as rtsp:// does",
                path.display()
            );
            return Err(Problem::new(format!("cameras[{place}].video.url"), message));
        }
    }
    Ok(())
}

/// The detector that the running feeds share. It goes with the last of them.
#[derive(Clone, Default)]
pub struct SharedDetector(Arc<Mutex<(Option<config::Detector>, Weak<Detector>)>>);

impl SharedDetector {
    fn get(&self, config: &Config) -> Result<Arc<Detector>, Problem> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(detector) = held.1.upgrade().filter(|_| held.0 == config.detector) {
            return Ok(detector);
        }
        let detector = Arc::new(video::load_detector(config)?);
        *held = (config.detector.clone(), Arc::downgrade(&detector));
        Ok(detector)
    }
}

/// All that a camera's feed depends on, so that a reload can tell whether it has changed.
#[derive(Clone, PartialEq)]
pub struct Feed {
    camera: Camera,
    detector: Option<config::Detector>,
}

impl Feed {
    pub fn all(config: &Config) -> impl Iterator<Item = Self> {
        let cameras = config
            .cameras
            .iter()
            .filter(|camera| camera.video.is_some());
        cameras.map(|camera| Self {
            camera: camera.without_places(),
            detector: config.detector.clone(),
        })
    }

    /// Its name in faults.
    pub fn name(&self) -> String {
        format!("video {}", self.camera.id)
    }

    /// Runs until `stop`, on a thread of its own: detecting blocks, and ffmpeg is tethered to it.
    pub async fn run(self, handle: Handle, detector: SharedDetector, stop: CancellationToken) {
        let (runtime, (tell, ended)) = (tokio::runtime::Handle::current(), oneshot::channel());
        let work = move || {
            let watch = || runtime.block_on(self.keep_watching(&handle, &detector, &stop));
            let _ = tell.send(catch_unwind(AssertUnwindSafe(watch)));
        };
        let thread = std::thread::Builder::new().name("video".to_owned());
        thread.spawn(work).expect("a thread can be started");
        if let Ok(Err(panic)) = ended.await {
            resume_unwind(panic);
        }
    }

    async fn keep_watching(
        &self,
        handle: &Handle,
        shared: &SharedDetector,
        stop: &CancellationToken,
    ) {
        let Some(video) = &self.camera.video else {
            return;
        };
        let mut retry = Retry::new(handle, self.name()).waiting_at_most(LONGEST_WAIT);
        let (mut detector, mut is_motion_jpeg) = (None, None);
        loop {
            // A track that a crash left open must not be carried on by someone else.
            let prefix = format!("{:06x}-", rand::random_range(0..1 << 24));
            let mut connection = Connection {
                handle,
                camera: &self.camera,
                video,
                watcher: Watcher::new(&handle.config(), &self.camera, prefix),
                dating: Dating::default(),
                relay: None,
            };
            let watch = async {
                let detector = match &mut detector {
                    Some(loaded) => loaded,
                    unloaded => unloaded.insert(shared.get(&handle.config())?),
                };
                connection.watch(detector, is_motion_jpeg, &mut retry).await
            };
            let ended = stop.run_until_cancelled(watch).await;
            let cause = connection.relay.as_mut().and_then(Relay::take_failure);
            connection.end_tracks().await;
            let Some(Err(fault)) = ended else { return };
            let fault = cause.map_or(fault, Fault::Tls);
            if let Fault::OtherCodec {
                is_motion_jpeg: found,
            } = fault
                && is_motion_jpeg.replace(found).is_none()
            {
                continue;
            }
            let wait = wait_after(fault, &video.url, handle, &mut retry);
            if stop.run_until_cancelled(wait).await.is_none() {
                return;
            }
        }
    }
}

/// Raises a fault, and waits until it is time to try again.
async fn wait_after(fault: Fault, url: &VideoUrl, handle: &Handle, retry: &mut Retry) {
    if !matches!(fault, Fault::Video(VideoError::Login)) {
        return retry.failed(format!("{url}: {fault}")).await;
    }
    (retry.alarm()).raise(format!(
        "{url}: {fault}. The next try is in {LOGIN_WAIT}, or at a reload"
    ));
    let _ = timeout(LOGIN_WAIT.0, handle.reloaded()).await;
}

/// One run of ffmpeg, and the tracks seen in it.
struct Connection<'a> {
    handle: &'a Handle,
    camera: &'a Camera,
    video: &'a Video,
    watcher: Watcher,
    dating: Dating,
    relay: Option<Relay>,
}

impl Connection<'_> {
    /// Returns only with a fault. Cancelling it kills ffmpeg.
    async fn watch(
        &mut self,
        detector: &Detector,
        is_motion_jpeg: Option<bool>,
        retry: &mut Retry,
    ) -> Result<(), Fault> {
        self.relay = Relay::start(self.video).await?;
        let source = VideoInput::live(
            self.video,
            self.relay.as_ref().map(|relay| relay.address),
            is_motion_jpeg,
        );
        let sampling = Sampling {
            rate: self.video.fps,
            offset_seconds: 0.0,
        };
        let (decoder, frames) = Decoder::start(&source, Some(sampling))?;
        let (latest, mut load) = (Latest::of(frames)?, Load::new(Instant::now()));
        let (started, mut waited) = (Instant::now(), self.video.timeout.max(FIRST_FRAME));
        loop {
            let arrival = timeout(waited.0, latest.next()).await;
            let Some((frame, arrived)) = arrival.map_err(|_| Fault::Stalled { waited })?? else {
                decoder.finish()?;
                return Err(Fault::Ended);
            };
            if let Some(relay) = &mut self.relay {
                // ffmpeg got over it, so it will not be why the stream ends.
                relay.take_failure();
            }
            if source.assumes_motion_jpeg == Some(!frame.is_motion_jpeg) {
                return Err(Fault::OtherCodec {
                    is_motion_jpeg: frame.is_motion_jpeg,
                });
            }
            let (from, to) = (frame.pixels.dimensions(), frame.filmed);
            if from != to {
                return Err(Fault::Resized { from, to });
            }
            self.handle.note_frame_size(&self.camera.id, to);
            let time = self.dating.date(frame.seconds, arrived);
            let (mut fate, items) = self.watcher.watch(detector, &frame, time)?;
            (self.handle).show_frame(&self.camera.id, &frame.pixels, &items);
            // While the queue is full this waits, and frames that grow stale meanwhile are dropped.
            if !items.is_empty() && self.handle.enqueue_group(items).await.is_err() {
                fate = FrameFate::Dropped;
            }
            for fate in (0..latest.take_dropped())
                .map(|_| FrameFate::Dropped)
                .chain([fate])
            {
                self.handle.count_frame(&self.camera.id, fate);
                if let Some(notice) = load.count(fate, Instant::now()) {
                    retry.alarm().notice(notice);
                }
            }
            if started.elapsed() < PROVEN {
                retry.alarm().clear();
            } else {
                retry.working();
            }
            waited = self.video.timeout;
            // A frame may always be ready, and a stop must still be heard.
            tokio::task::yield_now().await;
        }
    }

    async fn end_tracks(mut self) {
        if let Some(time) = self.dating.latest() {
            let ends = self.handle.enqueue_group(self.watcher.finish(time));
            let _ = timeout(ENDING, ends).await;
        }
    }
}
