//! Reading ffmpeg's log, which is where it says what each frame is, and why it failed.
//!
//! The decoder's filters log every frame as `showinfo@all`, and again as `showinfo@kept` if it is
//! passed on. What is kept of errors has no URL or password left in it.

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::Regex;

const MAX_LINE_BYTES: u64 = 4096;
/// The cause of a failure is in its last few lines.
const ERRORS_KEPT: usize = 4;
const MAX_ERROR_CHARS: usize = 200;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static FRAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"n: *[0-9]+ pts: *([^ ]+) pts_time:.* s:([0-9]+)x([0-9]+) "));
static DURATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[info\]   Duration: ([0-9]+):([0-9]+):([0-9.]+),"));
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\[(?:error|fatal)\] |^error: )(?:pipe:0: )?(.+)"));
static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^ ]*://[^ ]*"));

/// What is known of a frame before its pixels are read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Heading {
    /// Among all the video's frames, from 1.
    pub number: u64,
    pub microseconds: Option<i64>,
    pub size: (u32, u32),
    /// The length of the whole video, if that is stated.
    pub total_seconds: Option<f64>,
    pub is_motion_jpeg: bool,
}

#[derive(Default)]
pub struct Log {
    secrets: Vec<String>,
    /// Before this, lines quote the video's own tags, which may say anything.
    decoding: bool,
    total_seconds: Option<f64>,
    is_motion_jpeg: bool,
    /// Of all frames, kept or not.
    pub frames: u64,
    /// In microseconds: the latest frame's own time, the time that has passed, and the latest step.
    latest: Option<i64>,
    elapsed: i64,
    step: i64,
    /// The time of the latest frame, until it is logged as kept.
    pending: Option<Option<i64>>,
    errors: Vec<String>,
}

impl Log {
    /// Reads a log to its end.
    pub fn read(log: impl Read, secrets: Vec<String>, mut on_frame: impl FnMut(Heading)) -> Self {
        let mut state = Self {
            secrets,
            ..Self::default()
        };
        let (mut log, mut line) = (BufReader::new(log), Vec::new());
        while let Ok(1..) = (&mut log).take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            if let Some(heading) = state.take(&String::from_utf8_lossy(&line)) {
                on_frame(heading);
            }
            line.clear();
        }
        state
    }

    /// The last errors, as one line.
    pub fn errors(&self) -> String {
        self.errors.join("; ")
    }

    /// From the first frame to the end of the last, which lasts as long as the one before it.
    pub fn seconds(&self) -> f64 {
        self.elapsed.saturating_add(self.step.min(1_000_000)) as f64 / 1e6
    }

    fn take(&mut self, line: &str) -> Option<Heading> {
        if self.decoding
            && let Some(found) = FRAME.captures(line)
        {
            let size = (found[2].parse().ok()?, found[3].parse().ok()?);
            return self.take_frame(line, found[1].parse().ok(), size);
        }
        if let Some(found) = ERROR.captures(line) {
            self.take_error(&found[1]);
        } else if line.starts_with("[info] Stream mapping:") {
            self.decoding = true;
        } else if self.decoding && line.contains(" -> #0:0 (mjpeg") {
            self.is_motion_jpeg = true;
        } else if let Some(found) = DURATION.captures(line) {
            let part = |place: usize| found[place].parse::<f64>().ok();
            self.total_seconds = Some(3600.0 * part(1)? + 60.0 * part(2)? + part(3)?);
        }
        None
    }

    fn take_frame(&mut self, line: &str, time: Option<i64>, size: (u32, u32)) -> Option<Heading> {
        // A line has no name if it lands in the middle of another thread's.
        let is_kept = line.contains("showinfo@kept")
            || !line.contains("showinfo@all") && self.pending == Some(time);
        self.pending = (!is_kept).then_some(time);
        if !is_kept {
            self.count_frame(time);
        }
        is_kept.then_some(Heading {
            number: self.frames,
            microseconds: time,
            size,
            total_seconds: self.total_seconds,
            is_motion_jpeg: self.is_motion_jpeg,
        })
    }

    fn count_frame(&mut self, time: Option<i64>) {
        if let Some(step @ 1..) = time
            .zip(self.latest)
            .map(|(own, before)| own.saturating_sub(before))
        {
            self.step = step;
        }
        self.elapsed = self.elapsed.saturating_add(self.step);
        (self.frames, self.latest) = (self.frames + 1, time);
    }

    fn take_error(&mut self, text: &str) {
        let mut text = URL.replace_all(text.trim(), "the url").into_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "***");
        }
        let letters = text.chars().filter(|letter| !letter.is_control());
        let text: String = letters.take(MAX_ERROR_CHARS).collect();
        let text = text.trim_end_matches('.').to_owned();
        // The playlist is no concern of the user's.
        if !self.errors.contains(&text) && !text.ends_with("pipe:0") {
            if self.errors.len() == ERRORS_KEPT {
                self.errors.remove(0);
            }
            self.errors.push(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_frames_are_numbered_among_all_frames() {
        let frame = |start: &str, time: &str| {
            format!("{start}n:   0 pts:{time:>7} pts_time:0.4 fmt:rgb24 sar:0/1 s:320x240 i:P \n")
        };
        let (all, kept) = (
            "[showinfo@all @ 0x1] [info] ",
            "[showinfo@kept @ 0x2] [info] ",
        );
        let log = [
            frame("[info]     title : showinfo@kept ", "9"),
            "[info]   Duration: 01:01:19.50, start: 0.0\n[info] Stream mapping:\n".to_owned(),
            frame(all, "0"),
            frame(kept, "0"),
            frame(all, "40000"),
            frame("[info]   Stream #0:0", "80000"),
            frame("[info]   Stream #0:0", "80000"),
            frame(all, "NOPTS"),
            frame(kept, "NOPTS"),
        ];
        let mut found = Vec::new();
        Log::read(log.concat().as_bytes(), Vec::new(), |frame| {
            found.push(frame)
        });
        let times = Vec::from_iter(found.iter().map(|frame| (frame.number, frame.microseconds)));
        assert_eq!(times, [(1, Some(0)), (3, Some(80_000)), (4, None)]);
        assert_eq!(
            (found[0].size, found[0].total_seconds),
            ((320, 240), Some(3679.5))
        );
    }

    #[test]
    fn errors_are_kept_without_urls_or_passwords() {
        let log = "[info] Opening 'rtsp://u:hunter2@cam/a'\n\
                   [concat @ 0x1] [error] Impossible to open 'rtsp://u:hunter2@cam/a?key=7'\n\
                   [rtmp @ 0x2] [error] Server error: no stream a?password=hunter2\n\
                   [error] Error opening input file pipe:0.\n\
                   [fatal] pipe:0: Connection refused\n";
        assert_eq!(
            Log::read(log.as_bytes(), vec!["hunter2".to_owned()], drop).errors(),
            "Impossible to open the url; Server error: no stream a?password=***; Connection refused"
        );
    }
}
