//! One person's pictures and video, cut from the files of a kept replay.
//!
//! A detector misses some people, so blurring only the boxes that it found would show those. Instead
//! the whole frame is blurred, except for the person's own box.

use std::collections::HashSet;
use std::path::Path;

use image::imageops::{self, FilterType};
use image::{GenericImage, RgbImage};

use super::archive::Excerpt;
use super::drawing::draw;
use super::encoder::Encoder;
use super::render::boxes_at;
use super::{Decoder, Frame, VideoError};
use crate::domain::TrackKey;
use crate::network::Area;

/// A blurred frame keeps this many cells along its shorter side, which is too few for a face.
const BLURRED_CELLS: u32 = 28;
/// The video's frames fit within this size.
const LARGEST: (u32, u32) = (1280, 720);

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
                // Someone whose feet are lower in the frame stands in front.
                for (other, _) in others
                    .iter()
                    .filter(|(other, _)| other.bottom > area.bottom)
                {
                    copy_area(&blur, &mut frame, *other);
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
        let (decoder, mut frames) = Decoder::start(&excerpt.clip.input(seek_time(seconds))?, None)?;
        match frames.read()? {
            Some(Frame { pixels, .. }) => Ok(self.painted(pixels, excerpt, seconds)),
            None => decoder.finish().and(Err(VideoError::NoVideo)),
        }
    }

    /// Writes the excerpts, one after another, as an MP4 file at an absolute path.
    pub fn write_video(&self, excerpts: &[Excerpt], target: &Path) -> Result<(), VideoError> {
        let mut encoder: Option<Encoder> = None;
        for excerpt in excerpts {
            let (_decoder, mut frames) =
                Decoder::start(&excerpt.clip.input(seek_time(excerpt.from))?, None)?;
            let mut next = frames.read()?;
            while let Some(frame) =
                next.filter(|frame| excerpt.from + frame.seconds <= excerpt.to + 0.001)
            {
                next = frames.read()?;
                let encoder = match &mut encoder {
                    Some(encoder) => encoder,
                    none => none.insert(Encoder::start(
                        size_within(frame.pixels.dimensions()),
                        target,
                    )?),
                };
                let seconds = next.as_ref().map(|next| next.seconds - frame.seconds);
                let painted = self.painted(frame.pixels, excerpt, excerpt.from + frame.seconds);
                encoder.show(&fitted(painted, encoder.size), seconds);
            }
        }
        encoder.ok_or(VideoError::NoVideo)?.finish()
    }
}

/// Just before a frame, so that rounding cannot skip it.
fn seek_time(seconds: f64) -> f64 {
    seconds - 0.002
}

fn size_within((width, height): (u32, u32)) -> (u32, u32) {
    let scale =
        (f64::from(LARGEST.0) / f64::from(width)).min(f64::from(LARGEST.1) / f64::from(height));
    [width, height]
        .map(|side| ((f64::from(side) * scale.min(1.0)) as u32).max(1))
        .into()
}
