//! A copy of a video with the identities drawn on it. A box glides between the frames that were
//! looked at.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::drawing::draw;
use super::encoder::Encoder;
use super::{Decoder, VideoError, VideoInput};
use crate::domain::{BoundingBox, IdentityId, Progress, TrackId, TrackKey};
use crate::network::Area;

/// A box does not glide to where it is more than this many seconds later.
pub(super) const LONGEST_GLIDE: f64 = 1.5;

/// One box to draw.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    /// As the decoder dated its frame.
    pub seconds: f64,
    pub position: BoundingBox,
    pub track: TrackId,
    pub track_key: Option<TrackKey>,
    /// A kept replay may be corrected, so it does not keep this.
    #[serde(skip)]
    pub identity: Option<IdentityId>,
}

impl Mark {
    pub(super) fn area(&self) -> Area {
        let BoundingBox { x, y, w, h } = self.position;
        let (width, height) = (w as f32, h as f32);
        Area::around([
            x as f32 + width / 2.0,
            y as f32 + height / 2.0,
            width,
            height,
        ])
    }

    pub fn is_of(&self, tracks: &HashSet<TrackKey>) -> bool {
        self.track_key.is_some_and(|key| tracks.contains(&key))
    }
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
    let mut encoder = Encoder::start(first.pixels.dimensions(), target)?;
    let mut next = Some(first);
    while let Some(mut frame) = next.filter(|_| !encoder.has_failed) {
        next = frames.read()?;
        for (area, mark) in boxes_at(marks, frame.seconds) {
            draw(&mut frame.pixels, area, mark.identity);
        }
        let until = next.as_ref().map(|next| next.seconds);
        encoder.show(&frame.pixels, until.map(|until| until - frame.seconds));
        progress.advance(until.map_or(0, |until| until as usize - frame.seconds as usize));
    }
    encoder.finish()?;
    decoder.finish().map(drop)
}

/// Where each track is at a time: at a mark, or between two.
pub(super) fn boxes_at(marks: &[Mark], seconds: f64) -> Vec<(Area, &Mark)> {
    // Two passes over a video may differ in the last digits of a frame's time.
    const SAME_FRAME: f64 = 0.001;
    let place = |seconds: f64| marks.partition_point(|mark| mark.seconds <= seconds);
    let now = place(seconds + SAME_FRAME);
    let before = &marks[place(seconds - LONGEST_GLIDE)..now];
    let after = &marks[now..place(seconds + LONGEST_GLIDE)];
    let sides = |mark: &Mark| mark.area().centre_and_size();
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
        boxes.push((Area::around(between), from));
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
                track_key: None,
                identity: None,
            });
        let lefts =
            |seconds| Vec::from_iter(boxes_at(&marks, seconds).iter().map(|(area, _)| area.left));
        assert_eq!(lefts(1.0), [500.0, 0.0]);
        assert_eq!([1.25, 1.5].map(lefts), [[20.0], [40.0]]);
        assert!(lefts(0.9).is_empty() && lefts(1.6).is_empty());
    }
}
