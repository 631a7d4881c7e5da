//! One person's pictures and video, cut from the files of a kept replay.
//!
//! A detector misses some people, so blurring only the boxes that it found would show those. Instead
//! the whole frame is blurred, except for the person's own box.

use std::collections::HashSet;
use std::path::Path;

use image::imageops::{self, FilterType};
use image::{GenericImage, RgbImage};

use super::archive::{Excerpt, Played};
use super::drawing::draw;
use super::encoder::Encoder;
use super::render::boxes_at;
use super::{Decoder, Frames, VideoError};
use crate::domain::TrackKey;
use crate::network::Area;

/// A blurred frame keeps this many cells along its shorter side, which is too few for a face.
const BLURRED_CELLS: u32 = 28;
/// The video's frames fit within this size.
const LARGEST: (u32, u32) = (1280, 720);
const HEAD_SHARE: f32 = 0.25;
/// Reading starts this much early, since in some containers it can only start at the next key frame.
const SEEK_MARGIN_SECONDS: f64 = 5.0;
const ROUNDING_SECONDS: f64 = 0.001;

pub struct Journey {
    /// The person's tracks.
    pub tracks: HashSet<TrackKey>,
    pub blurs_others: bool,
}

fn blurred(frame: &RgbImage) -> RgbImage {
    let (width, height) = frame.dimensions();
    let cell = (width.min(height) / BLURRED_CELLS).max(1);
    let coarse = imageops::thumbnail(frame, width.div_ceil(cell), height.div_ceil(cell));
    RgbImage::from_fn(width, height, |x, y| coarse[(x / cell, y / cell)])
}

fn copy_area(from: &RgbImage, to: &mut RgbImage, area: Area) {
    let [x, y, width, height] =
        [area.left, area.top, area.width(), area.height()].map(|side| side as u32);
    let part = imageops::crop_imm(from, x, y, width, height);
    // It fails only for a box that lies outside the frame.
    let _ = to.copy_from(&*part, x, y);
}

/// Shrinks or enlarges a frame into a size, with black bars where their shapes differ.
fn fitted(frame: RgbImage, (width, height): (u32, u32)) -> RgbImage {
    if frame.dimensions() == (width, height) {
        return frame;
    }
    let scaled = image::DynamicImage::from(frame)
        .resize(width, height, FilterType::Triangle)
        .into_rgb8();
    let mut canvas = RgbImage::new(width, height);
    let [x, y] =
        [width - scaled.width(), height - scaled.height()].map(|spare| i64::from(spare / 2));
    imageops::overlay(&mut canvas, &scaled, x, y);
    canvas
}

impl Journey {
    fn painted(&self, mut frame: RgbImage, excerpt: &Excerpt, seconds: f64) -> RgbImage {
        let boxes = boxes_at(&excerpt.marks, seconds).into_iter();
        let (own, others): (Vec<_>, Vec<_>) = boxes.partition(|(_, mark)| mark.is_of(&self.tracks));
        if self.blurs_others {
            let (sharp, blur) = (frame.clone(), blurred(&frame));
            frame.clone_from(&blur);
            for &(area, _) in &own {
                copy_area(&sharp, &mut frame, area);
                for &(mut other, _) in &others {
                    // Someone whose feet are higher in the frame stands behind, but their head may show.
                    if other.bottom <= area.bottom {
                        other.bottom = other.top + HEAD_SHARE * other.height();
                    }
                    copy_area(&blur, &mut frame, other);
                }
            }
        }
        own.into_iter()
            .for_each(|(area, _)| draw(&mut frame, area, None));
        frame
    }

    /// The frame in the middle of an excerpt.
    pub fn still(&self, excerpt: &Excerpt) -> Result<RgbImage, VideoError> {
        let middle = excerpt.from.midpoint(excerpt.to);
        let own = excerpt.marks.iter().filter(|mark| mark.is_of(&self.tracks));
        let seconds = own
            .map(|mark| mark.seconds)
            .find(|&seconds| seconds >= middle)
            .unwrap_or(excerpt.from);
        let (seconds, frame) = Reader::start(&excerpt.file, seconds)?
            .next()?
            .ok_or(VideoError::NoVideo)?;
        Ok(self.painted(frame, excerpt, seconds))
    }

    /// Writes the excerpts, one after another, as an MP4 file at an absolute path.
    pub fn write_video(&self, excerpts: &[Excerpt], target: &Path) -> Result<(), VideoError> {
        let mut encoder: Option<Encoder> = None;
        for excerpt in excerpts {
            let mut reader = Reader::start(&excerpt.file, excerpt.from)?;
            let mut next = Some(reader.next()?.ok_or(VideoError::NoVideo)?);
            while let Some((seconds, frame)) =
                next.filter(|(seconds, _)| *seconds <= excerpt.to + ROUNDING_SECONDS)
            {
                next = reader.next()?;
                let encoder = match &mut encoder {
                    Some(encoder) => encoder,
                    none => none.insert(Encoder::start(size_within(frame.dimensions()), target)?),
                };
                let painted = fitted(self.painted(frame, excerpt, seconds), encoder.size);
                encoder.show(&painted, next.as_ref().map(|(until, _)| until - seconds));
            }
        }
        encoder.ok_or(VideoError::NoVideo)?.finish()
    }
}

/// A file's frames from some time on, dated as its marks are.
struct Reader {
    _decoder: Decoder,
    frames: Frames,
    from: f64,
    /// Where ffmpeg was told to start, if it seeks. It may start later, at a key frame.
    sought: Option<f64>,
    /// The time of the first frame that it gave.
    first: Option<f64>,
}

impl Reader {
    fn start(file: &Played, from: f64) -> Result<Self, VideoError> {
        let seek = (file.lead_seconds + from - SEEK_MARGIN_SECONDS).floor();
        // ffmpeg seeks by the file's own times, which a given frame rate replaces.
        let seek = Some(seek).filter(|&seek| seek > 0.0 && file.clip.source_rate.is_none());
        let (_decoder, frames) = Decoder::start(&file.clip.input(seek.unwrap_or(0.0))?, None)?;
        let sought = seek.map(|seek| seek - file.lead_seconds);
        Ok(Self {
            _decoder,
            frames,
            from,
            sought,
            first: None,
        })
    }

    fn next(&mut self) -> Result<Option<(f64, RgbImage)>, VideoError> {
        while let Some(frame) = self.frames.read()? {
            let first = self
                .sought
                .map_or(0.0, |sought| sought + frame.stated_seconds);
            let seconds = *self.first.get_or_insert(first) + frame.seconds;
            if seconds >= self.from - ROUNDING_SECONDS {
                return Ok(Some((seconds, frame.pixels)));
            }
        }
        Ok(None)
    }
}

fn size_within((width, height): (u32, u32)) -> (u32, u32) {
    let scale =
        (f64::from(LARGEST.0) / f64::from(width)).min(f64::from(LARGEST.1) / f64::from(height));
    [width, height]
        .map(|side| ((f64::from(side) * scale.min(1.0)) as u32).max(1))
        .into()
}
