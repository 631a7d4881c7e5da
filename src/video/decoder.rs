//! A video's frames, upright and in RGB, as ffmpeg decodes them.
//!
//! ffmpeg picks the frames by their own times, so those passed over are never converted or copied,
//! and a frame rate that varies does no harm.

use std::io::{Read, Write};
use std::process::ChildStdout;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, bounded};
use image::RgbImage;

use super::ffmpeg::{self, Running};
use super::log::{Heading, Log};
use super::{VideoError, VideoInput};
use crate::config::FrameRate;
use crate::crop::MAX_PIXELS;

/// The first frame of each period is kept. Periods are shifted by this share of their length, so
/// that no usual frame rate puts a frame on a boundary, where rounding would decide.
const PHASE: f64 = 0.26;
/// The time that a frame is given after the last, if its own is missing or no later.
const USUAL_STEP_SECONDS: f64 = 0.04;
/// Times are kept to the millisecond, and no two frames may share one.
const LEAST_STEP_SECONDS: f64 = 0.002;
/// Each thread of a decoder holds frames back. Two keep up with 4K.
const DECODING_THREADS: &str = "2";
const WAITING_HEADINGS: usize = 256;
/// Stretches the side that is squeezed, by four times at most.
const SQUARE_PIXELS: &str =
    "scale=w='round(iw*clip(sar,1,4))':h='round(ih/clip(sar,0.25,1))',setsar=1";

pub struct Frame {
    /// Every frame has the size of the first, to which ffmpeg scales any other.
    pub pixels: RgbImage,
    /// Its width and height as it was filmed, with square pixels.
    pub filmed: (u32, u32),
    /// Among all the video's frames, from 1.
    pub number: u64,
    /// From the video's start. It always grows.
    pub seconds: f64,
    /// Its own time, from the container's start or from where it was sought to.
    pub stated_seconds: f64,
    /// The length of the whole video, if that is stated.
    pub total_seconds: Option<f64>,
    pub is_motion_jpeg: bool,
}

#[cfg(test)]
impl Frame {
    pub fn of(pixels: RgbImage) -> Self {
        Self {
            filmed: pixels.dimensions(),
            pixels,
            number: 1,
            seconds: 0.0,
            stated_seconds: 0.0,
            total_seconds: None,
            is_motion_jpeg: false,
        }
    }
}

/// Which frames are given.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub rate: FrameRate,
    /// How far into a longer recording the video starts, so that periods carry on from file to file.
    pub offset_seconds: f64,
}

impl Sampling {
    /// The number of the period that holds so many seconds into the whole recording.
    pub fn period(self, seconds: f64) -> i64 {
        (seconds * self.rate.get() + PHASE).floor() as i64
    }
}

/// What is known of a video once it has been read.
pub struct Ending {
    /// What ffmpeg said of any damage on the way.
    pub damage: String,
    pub frames: u64,
    pub seconds: f64,
}

/// The ffmpeg behind some [`Frames`]. It must stay on the thread that started it. Dropping it ends
/// the frames.
pub struct Decoder {
    ffmpeg: Running,
    log: JoinHandle<Log>,
}

/// Frames in order. Each call waits for ffmpeg, and may be made from any thread.
pub struct Frames {
    pixels: ChildStdout,
    headings: Receiver<Heading>,
    size: Option<(u32, u32)>,
    /// The latest frame's own time, and the seconds that it was given.
    latest: Option<(Option<i64>, f64)>,
}

impl Decoder {
    /// With no `sampling`, every frame is given.
    pub fn start(
        source: &VideoInput,
        sampling: Option<Sampling>,
    ) -> Result<(Self, Frames), VideoError> {
        let mut command = ffmpeg::command("info");
        command.args(["-filter_threads", "1", "-threads", DECODING_THREADS]);
        command.args(&source.arguments);
        if let Some(proxy) = source.proxy {
            command.env("http_proxy", format!("http://{proxy}"));
            command.env_remove("no_proxy");
        }
        command.args([
            "-map",
            "0:V:0",
            "-map_metadata",
            "-1",
            "-map_chapters",
            "-1",
        ]);
        command.arg("-vf").arg(filters(source, sampling));
        command.args([
            "-fps_mode",
            "passthrough",
            "-enc_time_base",
            "1:1000000",
            "-threads",
            "1",
        ]);
        command.args(["-f", "rawvideo", "-avioflags", "direct", "pipe:1"]);
        let mut ffmpeg = Running::spawn(&mut command)?;
        let child = &mut ffmpeg.0;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut playlist), Some(pixels), Some(log)) = pipes else {
            unreachable!("all three are piped");
        };

        let ((send, headings), secrets) = (bounded(WAITING_HEADINGS), source.secrets.clone());
        let read = move || {
            Log::read(log, secrets, |heading| {
                let _ = send.send(heading);
            })
        };
        let thread = std::thread::Builder::new().name("ffmpeg-log".to_owned());
        let log = thread.spawn(read).map_err(VideoError::Thread)?;
        // If ffmpeg has gone already, its log says why.
        let _ = playlist.write_all(source.playlist.as_bytes());
        let frames = Frames {
            pixels,
            headings,
            size: None,
            latest: None,
        };
        Ok((Self { ffmpeg, log }, frames))
    }

    /// Once the frames have ended, says whether that was the video's end.
    pub fn finish(mut self) -> Result<Ending, VideoError> {
        let log = self.log.join().unwrap_or_default();
        self.ffmpeg.finish(&log.errors())?;
        Ok(Ending {
            damage: log.errors(),
            frames: log.frames,
            seconds: log.seconds(),
        })
    }
}

fn filters(source: &VideoInput, sampling: Option<Sampling>) -> String {
    let mut filters = vec!["settb=1/1000000".to_owned()];
    if source.is_undated {
        filters.push("setpts=time(0)*1000000".to_owned());
    }
    filters.push("showinfo@all=checksum=0".to_owned());
    if let Some(Sampling {
        rate,
        offset_seconds,
    }) = sampling
    {
        let period =
            |time: &str| format!("floor(({time}+{offset_seconds})*{}+{PHASE})", rate.get());
        let (own, last) = (period("t"), period("prev_selected_t"));
        filters.push(format!("select='not(eq({own},{last}))'"));
    }
    filters.extend(
        source
            .aspect
            .map(|aspect| format!("setdar=dar={}:max=10000", aspect.get())),
    );
    filters.push(SQUARE_PIXELS.to_owned());
    filters.push("showinfo@kept=checksum=0,format=rgb24".to_owned());
    filters.join(",")
}

impl Frames {
    /// `None` once ffmpeg has no more to give, for whatever reason.
    pub fn read(&mut self) -> Result<Option<Frame>, VideoError> {
        let Ok(heading) = self.headings.recv() else {
            return Ok(None);
        };
        let (width, height) = *self.size.get_or_insert(heading.size);
        if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
            return Err(VideoError::TooLarge { width, height });
        }
        let mut pixels = RgbImage::new(width, height);
        if self.pixels.read_exact(&mut pixels).is_err() {
            return Ok(None);
        }
        let seconds = seconds(self.latest, heading.microseconds);
        self.latest = Some((heading.microseconds, seconds));
        Ok(Some(Frame {
            pixels,
            filmed: heading.size,
            number: heading.number,
            seconds,
            stated_seconds: heading.microseconds.unwrap_or(0) as f64 / 1e6,
            total_seconds: heading.total_seconds,
            is_motion_jpeg: heading.is_motion_jpeg,
        }))
    }
}

/// A frame's time from the first frame's, whatever the video's own times do.
fn seconds(latest: Option<(Option<i64>, f64)>, own: Option<i64>) -> f64 {
    let Some((before, seconds)) = latest else {
        return 0.0;
    };
    match before
        .zip(own)
        .map(|(before, own)| own.saturating_sub(before))
    {
        Some(step @ 1..) => seconds + LEAST_STEP_SECONDS.max(step as f64 / 1e6),
        _ => seconds + USUAL_STEP_SECONDS,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_goes_forward_whatever_the_video_says() {
        assert_eq!(seconds(None, Some(5_000_000)), 0.0);
        let after = |own| seconds(Some((Some(5_000_000), 2.0)), own);
        assert_eq!(after(Some(5_500_000)), 2.5);
        assert_eq!(after(Some(5_000_001)), 2.0 + LEAST_STEP_SECONDS);
        assert_eq!(
            [Some(5_000_000), Some(0), None].map(after),
            [2.0 + USUAL_STEP_SECONDS; 3]
        );
    }
}
