//! A copy of a video with the identities drawn on it.
//!
//! The copy has a steady frame rate, so frames are repeated or left out to keep their times. A box
//! glides between the frames that were looked at.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use super::drawing::draw;
use super::ffmpeg::{self, Running};
use super::log::Log;
use super::{Decoder, Frame, Frames, VideoError, VideoInput};
use crate::domain::{BoundingBox, IdentityId, Progress, TrackId};
use crate::network::Area;

/// The copy's frames a second.
const RATE: f64 = 25.0;
/// A box does not glide to where it is more than this many seconds later.
const LONGEST_GLIDE: f64 = 1.5;
/// A still spell of a video whose frame rate varies is cut to this many seconds.
const LONGEST_STILL: f64 = 60.0;

/// One box to draw.
pub struct Mark {
    /// As the decoder dated its frame.
    pub seconds: f64,
    pub position: BoundingBox,
    pub track: TrackId,
    pub identity: Option<IdentityId>,
}

/// Writes an MP4 file, at an absolute path. `marks` are in order. A step of progress is a second.
pub fn render(
    source: &VideoInput,
    marks: &[Mark],
    target: &Path,
    (stage, progress): (&str, &dyn Progress),
) -> Result<(), VideoError> {
    let (decoder, mut frames) = Decoder::start(source, None)?;
    let Some(first) = frames.read()? else {
        return decoder.finish().and(Err(VideoError::NoVideo));
    };
    progress.begin(stage, first.total_seconds.unwrap_or_default() as usize);
    let mut encoder = Running::spawn(&mut encoding(first.pixels.dimensions(), target)?)?;
    let pipes = encoder.0.stdin.take().zip(encoder.0.stderr.take());
    let (pixels, log) = pipes.expect("both are piped");
    let (copied, said) = std::thread::scope(|scope| {
        let said = scope.spawn(|| Log::read(log, Vec::new(), drop));
        let copied = copy(first, frames, marks, pixels, progress);
        (copied, said.join().unwrap_or_default())
    });
    encoder.finish(&said)?;
    copied?;
    decoder.finish().map(drop)
}

fn encoding((width, height): (u32, u32), target: &Path) -> Result<Command, VideoError> {
    let mut command = ffmpeg::command("error");
    command.args(["-f", "rawvideo", "-pixel_format", "rgb24"]);
    command.args(["-video_size", &format!("{width}x{height}")]);
    command.args(["-framerate", &RATE.to_string(), "-i", "pipe:0"]);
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
    Ok(command)
}

/// Stops early if the encoder does, whose log then says why.
fn copy(
    first: Frame,
    mut frames: Frames,
    marks: &[Mark],
    mut encoder: impl Write,
    progress: &dyn Progress,
) -> Result<(), VideoError> {
    let (mut next, mut step) = (Some(first), 1.0 / RATE);
    let tick = |seconds: f64| (seconds * RATE).round() as u64;
    while let Some(mut frame) = next {
        next = frames.read()?;
        // The last frame lasts as long as the one before it.
        step = next
            .as_ref()
            .map_or(step, |next| next.seconds - frame.seconds);
        let until = frame.seconds + step.min(LONGEST_STILL);
        for (area, identity) in boxes_at(marks, frame.seconds) {
            draw(&mut frame.pixels, area, identity);
        }
        for _ in tick(frame.seconds)..tick(until) {
            if encoder.write_all(&frame.pixels).is_err() {
                return Ok(());
            }
        }
        progress.advance(until as usize - frame.seconds as usize);
    }
    Ok(())
}

/// Where each track is at a time: at a mark, or between two.
fn boxes_at(marks: &[Mark], seconds: f64) -> Vec<(Area, Option<IdentityId>)> {
    // Two passes over a video may differ in the last digits of a frame's time.
    const SAME_FRAME: f64 = 0.001;
    let place = |seconds: f64| marks.partition_point(|mark| mark.seconds <= seconds);
    let now = place(seconds + SAME_FRAME);
    let before = &marks[place(seconds - LONGEST_GLIDE)..now];
    let after = &marks[now..place(seconds + LONGEST_GLIDE)];
    let sides = |mark: &Mark| {
        let BoundingBox { x, y, w, h } = mark.position;
        let (width, height) = (w as f32, h as f32);
        [
            x as f32 + width / 2.0,
            y as f32 + height / 2.0,
            width,
            height,
        ]
    };
    let (mut tracks, mut boxes) = (Vec::new(), Vec::new());
    for from in before.iter().rev() {
        if tracks.contains(&&from.track) {
            continue;
        }
        tracks.push(&from.track);
        let (to, share) = match after.iter().find(|mark| mark.track == from.track) {
            _ if seconds - from.seconds < SAME_FRAME => (from, 0.0),
            Some(to) => (to, (seconds - from.seconds) / (to.seconds - from.seconds)),
            None => continue,
        };
        let (start, end) = (sides(from), sides(to));
        let between = std::array::from_fn(|n| start[n] + share as f32 * (end[n] - start[n]));
        boxes.push((Area::around(between), from.identity));
    }
    boxes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_glides_between_its_marks_and_goes_after_the_last() {
        let marks =
            [(1.0, "1", 0), (1.0, "2", 500), (1.5, "1", 40)].map(|(seconds, track, x)| Mark {
                seconds,
                position: format!("{x},0,40,100").parse().unwrap(),
                track: track.parse().unwrap(),
                identity: None,
            });
        let lefts =
            |seconds| Vec::from_iter(boxes_at(&marks, seconds).iter().map(|(area, _)| area.left));
        assert_eq!(lefts(1.0), [500.0, 0.0]);
        assert_eq!([1.25, 1.5].map(lefts), [[20.0], [40.0]]);
        assert!(lefts(0.9).is_empty() && lefts(1.6).is_empty());
    }
}
