//! From video to crops, for the live feed and for `replay` alike.
//!
//! ```text
//! ffmpeg ──► Decoder ──► Watcher: motion, regions, detector, mask, tracker, chooser ──► submissions
//! ```
//!
//! ffmpeg is a child process, so a codec that crashes costs one camera one retry. The watcher reads
//! no clock: the same frames always give the same submissions.

mod archive;
mod chooser;
mod clip;
mod decoder;
mod drawing;
mod encoder;
mod ffmpeg;
mod finder;
mod journey;
mod kalman;
mod log;
mod mask;
mod motion;
mod probe;
mod regions;
mod render;
mod source;
pub mod tether;
mod tracker;
mod watcher;

use std::io;
use std::num::NonZeroUsize;

pub use self::archive::{Archive, Excerpt, Played};
pub use self::clip::Clip;
pub use self::decoder::{Decoder, Ending, Frame, Frames, Sampling};
pub use self::journey::Journey;
pub use self::probe::{creation_time, lacks_frame_rate};
pub use self::render::{Mark, render};
pub use self::source::VideoInput;
pub use self::watcher::Watcher;
use crate::config::{self, Config, Problem};
use crate::crop::MAX_PIXELS;
use crate::network::{Detector, DetectorError, NetworkError, Runtime};
use crate::training::import::read_graph;

const DOWNLOADS: &str = "https://ffmpeg.org/download.html";

/// Why a video cannot be read or written. The caller names it. No message holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum VideoError {
    #[error(
        "video needs ffmpeg 5.1 or later, which cannot be run ({cause}): install it on the PATH, with `apt install ffmpeg` \
         from Debian 12 or Ubuntu 24.04 on, or from {DOWNLOADS}"
    )]
    NoFfmpeg { cause: io::Error },
    #[error(
        "video needs ffmpeg 5.1 or later, but found {found:?}, and this system's package may be no newer: \
         put a static build from {DOWNLOADS} in /usr/local/bin"
    )]
    OldFfmpeg { found: String },
    #[error(
        "it refused the login: check the user and the password. If they are right, set the camera's \
         digest algorithm to MD5, since ffmpeg cannot use SHA-256"
    )]
    Login,
    #[error(
        "hardware decoding failed ({said}): check the driver and that reidd may open the device, or remove `hwaccel`"
    )]
    Hardware { said: String },
    #[error(
        "it leads to an encrypted address, whose certificate would go unchecked: give that address \
         as the url, or set `tls: {{ verify: false }}`"
    )]
    LeadsToTls,
    #[error("it is not a file that can be read: {0}")]
    Unreadable(io::Error),
    #[error("it holds no video")]
    NoVideo,
    #[error("ffmpeg failed: {said}")]
    Failed { said: String },
    #[error(
        "its frames of {width}x{height} are past the limit of {} megapixels: use a smaller stream",
        MAX_PIXELS / 1_000_000
    )]
    TooLarge { width: u32, height: u32 },
    #[error("the detector failed on it: {0}")]
    Detector(#[from] DetectorError),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

/// Checks that there is an ffmpeg that will do.
pub fn check_ffmpeg() -> Result<(), VideoError> {
    ffmpeg::check()
}

/// Reads the configuration's detector, or else the fetched one, and checks that it runs.
pub fn load_detector(config: &Config) -> Result<Detector, Problem> {
    let how = config::Detector::HOW_TO_GET;
    let Some(named) = config.detector.clone().or_else(config::Detector::fetched) else {
        let message = format!(
            "is required for video: add `detector: {{ model: FILE, format: yolox }}`. Or else {how}"
        );
        return Err(Problem::new("detector", message));
    };
    let graph = read_graph(&named.model)
        .map_err(|cause| Problem::new("detector.model", format!("{cause}. {how}")))?;
    let runtime = Runtime {
        library: config.onnxruntime.clone(),
        provider: config.network.provider,
        options: config.network.options.clone(),
    };
    let sessions = NonZeroUsize::new(config.worker_count()).unwrap_or(NonZeroUsize::MIN);
    Detector::new(graph, named.format, runtime, sessions).map_err(|cause| {
        let key = match cause {
            DetectorError::Network(NetworkError::NoRuntime { .. }) => "onnxruntime",
            DetectorError::Network(NetworkError::NoProvider { .. }) => "network.provider",
            DetectorError::OtherFormat { .. } => "detector.format",
            _ => "detector.model",
        };
        Problem::new(
            key,
            format!("cannot use {}: {cause}", named.model.display()),
        )
    })
}
