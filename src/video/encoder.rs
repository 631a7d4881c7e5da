//! Writing frames to an MP4 file. It has a steady frame rate, so frames are repeated or left out to
//! keep their times.

use std::io::Write;
use std::path::Path;
use std::process::ChildStdin;
use std::thread::JoinHandle;

use image::RgbImage;

use super::VideoError;
use super::ffmpeg::{self, Running};
use super::log::Log;

const FRAMES_A_SECOND: f64 = 25.0;
/// A pause in a video is cut to this many seconds.
const LONGEST_STILL: f64 = 60.0;

pub struct Encoder {
    pub size: (u32, u32),
    ffmpeg: Running,
    pixels: ChildStdin,
    log: JoinHandle<Log>,
    /// How long the video is so far, and how long its last frame lasted.
    seconds: f64,
    step: f64,
    /// Whether ffmpeg has stopped taking frames. [`Self::finish`] then says why.
    pub has_failed: bool,
}

impl Encoder {
    /// The path must be absolute.
    pub fn start(size: (u32, u32), target: &Path) -> Result<Self, VideoError> {
        let mut command = ffmpeg::command("error");
        command.args(["-f", "rawvideo", "-pixel_format", "rgb24"]);
        command.args(["-video_size", &format!("{}x{}", size.0, size.1)]);
        command.args(["-framerate", &FRAMES_A_SECOND.to_string(), "-i", "pipe:0"]);
        // Players want colour at half size, and so even sides.
        command.args(["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p"]);
        if ffmpeg::ask("-encoders")?.contains(" libx264 ") {
            command.args(["-c:v", "libx264", "-preset", "veryfast"]);
        } else {
            command.args(["-c:v", "mpeg4", "-q:v", "3"]);
        }
        command
            .args(["-movflags", "+faststart", "-f", "mp4", "-y"])
            .arg(target);
        let mut ffmpeg = Running::spawn(&mut command)?;
        let pipes = ffmpeg.0.stdin.take().zip(ffmpeg.0.stderr.take());
        let (pixels, log) = pipes.expect("both are piped");
        let thread = std::thread::Builder::new().name("ffmpeg-log".to_owned());
        Ok(Self {
            size,
            ffmpeg,
            pixels,
            log: thread
                .spawn(|| Log::read(log, Vec::new(), drop))
                .map_err(VideoError::Thread)?,
            seconds: 0.0,
            step: 1.0 / FRAMES_A_SECOND,
            has_failed: false,
        })
    }

    /// Shows a frame for so many seconds, or else for as long as the one before.
    pub fn show(&mut self, frame: &RgbImage, seconds: Option<f64>) {
        let tick = |seconds: f64| (seconds * FRAMES_A_SECOND).round() as u64;
        self.step = seconds.unwrap_or(self.step).min(LONGEST_STILL);
        for _ in tick(self.seconds)..tick(self.seconds + self.step) {
            self.has_failed = self.has_failed || self.pixels.write_all(frame).is_err();
        }
        self.seconds += self.step;
    }

    pub fn finish(mut self) -> Result<(), VideoError> {
        drop(self.pixels);
        self.ffmpeg
            .finish(&self.log.join().unwrap_or_default().errors())
    }
}
