//! One camera's files, watched one after another as a single video.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc;

use super::ReplayError;
use crate::config::FrameRate;
use crate::domain::Timestamp;
use crate::network::Detector;
use crate::pipeline::{FrameFate, Submission};
use crate::video::{Clip, Decoder, Ending, Frame, Played, Sampling, VideoError, Watcher};

/// A file's name gives its start only to the second. So a file that is said to start this near the
/// end of the last one follows it directly.
const SEAMLESS_SECONDS: f64 = 1.0;

/// The detector as a camera's thread has it, until it is taken back.
pub type DetectorSlot = Mutex<Option<Arc<Detector>>>;

/// What one frame gave, or the end of the camera's last file.
pub struct Watched {
    /// The index of its file among all the clips.
    pub clip: usize,
    /// Among its file's frames, and among all the camera's. Both count from 1.
    pub file_frame: u64,
    pub frame: u64,
    /// From its file's start.
    pub seconds: f64,
    /// By the camera's clock.
    pub time: Timestamp,
    /// The share of its file that has been read, if that is known.
    pub progress: f64,
    /// Its size and its fate. The end has neither.
    pub looked_at: Option<((u32, u32), FrameFate)>,
    pub items: Vec<Submission>,
}

pub struct Player {
    pub watcher: Watcher,
    pub rate: FrameRate,
    pub detector: Arc<DetectorSlot>,
    pub out: mpsc::Sender<Watched>,
    pub position: Position,
}

/// How far a camera's files have been played.
#[derive(Default)]
pub struct Position {
    /// The start of the first, and the end of the latest.
    origin: Option<Timestamp>,
    end: Timestamp,
    frames: u64,
    /// The clip and the time of the last frame that was looked at.
    latest: Option<(usize, Timestamp)>,
}

impl Player {
    /// The clips are in order of their start, each with its index. Gives each as it was played. A
    /// file that cannot be read is an error only if none can.
    pub fn play(mut self, clips: Vec<(usize, Clip)>) -> Result<Vec<(usize, Played)>, ReplayError> {
        let (mut played, mut failures) = (Vec::new(), Vec::new());
        for (index, mut clip) in clips {
            if clip.start.seconds_since(self.position.end).abs() < SEAMLESS_SECONDS
                && !played.is_empty()
            {
                clip.start = self.position.end;
            }
            match self.play_one(index, &clip) {
                Ok(Some(file)) => played.push((index, file)),
                Ok(None) => return Ok(played),
                Err(cause @ (VideoError::Failed { .. } | VideoError::NoVideo)) => {
                    failures.push(ReplayError::Video {
                        path: clip.path,
                        cause,
                    });
                }
                Err(cause) => {
                    return Err(ReplayError::Video {
                        path: clip.path,
                        cause,
                    });
                }
            }
        }
        let Some((clip, time)) = self.position.latest else {
            return Err(failures.remove(0));
        };
        failures
            .iter()
            .for_each(|failure| tracing::warn!("{failure}; it was left out"));
        let _ = self.out.blocking_send(Watched {
            clip,
            file_frame: 0,
            frame: 0,
            seconds: 0.0,
            time,
            progress: 1.0,
            looked_at: None,
            items: self.watcher.finish(time),
        });
        Ok(played)
    }

    /// Gives `None` if the replay has been stopped.
    fn play_one(&mut self, index: usize, clip: &Clip) -> Result<Option<Played>, VideoError> {
        let origin = *self.position.origin.get_or_insert(clip.start);
        let sampling = Sampling {
            rate: self.rate,
            offset_seconds: clip.start.seconds_since(origin),
        };
        let period = |time: Timestamp| sampling.period(time.seconds_since(origin));
        // Its first frames may repeat the end of the last file.
        let covered = self.position.latest.map(|(_, time)| period(time));
        let (decoder, mut frames) = Decoder::start(&clip.input(0.0)?, Some(sampling))?;
        let (mut lead_seconds, mut reached) = (None, None);
        while let Some(frame) = frames.read()? {
            lead_seconds.get_or_insert(frame.stated_seconds);
            reached = Some((frame.number, frame.seconds + 1.0 / self.rate.get()));
            let is_new = Some(period(clip.time(frame.seconds))) > covered;
            if is_new && !self.watch(index, clip, frame, origin)? {
                return Ok(None);
            }
        }
        drop(frames);
        let ending = match (decoder.finish(), reached) {
            (Err(VideoError::Failed { said }), Some((frames, seconds))) => Ending {
                damage: said,
                frames,
                seconds,
            },
            (ending, _) => ending?,
        };
        if ending.frames == 0 {
            return Err(VideoError::NoVideo);
        }
        if !ending.damage.is_empty() {
            let (path, damage) = (clip.path.display(), ending.damage);
            tracing::warn!("{path} is damaged, and was read as far as it can be: {damage}");
        }
        self.position.frames += ending.frames;
        self.position.end = self.position.end.max(clip.time(ending.seconds));
        Ok(Some(Played {
            // A file of one frame has no step to measure.
            seconds: ending.seconds.max(f64::EPSILON),
            lead_seconds: lead_seconds.unwrap_or(0.0),
            ..Played::unread(clip.clone())
        }))
    }

    /// Gives `false` if the replay has been stopped.
    fn watch(
        &mut self,
        index: usize,
        clip: &Clip,
        mut frame: Frame,
        origin: Timestamp,
    ) -> Result<bool, VideoError> {
        let (seconds, time) = (frame.seconds, clip.time(frame.seconds));
        frame.seconds = time.seconds_since(origin);
        let (fate, items) = match &*self.detector.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(detector) => self.watcher.watch(detector, &frame, time)?,
            None => return Ok(false),
        };
        self.position.latest = Some((index, time));
        let watched = Watched {
            clip: index,
            file_frame: frame.number,
            frame: self.position.frames + frame.number,
            seconds,
            time,
            progress: frame
                .total_seconds
                .map_or(0.0, |total| (seconds / total).min(1.0)),
            looked_at: Some((frame.pixels.dimensions(), fate)),
            items,
        };
        Ok(self.out.blocking_send(watched).is_ok())
    }
}
