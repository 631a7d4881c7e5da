//! What a camera does to a figure: its background, light, colour cast, box and noise.

use std::f32::consts::{FRAC_PI_2, PI};

use image::RgbImage;
use rand::RngExt;

use super::Rng;
use super::canvas::{Canvas, Colour, Point, hex, mix, scale};
use super::figure::{self, Pose};
use super::wardrobe::Look;
use crate::domain::CameraId;

/// Wall, fittings and floor.
const ROOMS: [[u32; 3]; 8] = [
    [0xcfc8ba, 0x8fa5b0, 0xa9a196],
    [0xaab4bd, 0x7d8790, 0x757b84],
    [0xd8d4c6, 0xa9825a, 0x7f8c8f],
    [0xc9b391, 0x8b9a6b, 0xa47c55],
    [0x7f9b6c, 0x5a7550, 0x9d9c96],
    [0x9a9a98, 0xc2b45c, 0x626466],
    [0xa8705a, 0x6a5a52, 0x8d8880],
    [0xb9c6c9, 0x6e8fa6, 0xb8b4aa],
];
/// The colour of the light, as a step from white. Neighbours differ most.
const CASTS: [Colour; 5] = [
    [0.8, 0.1, -1.0],
    [-0.9, 0.0, 1.0],
    [-0.4, 0.7, -0.4],
    [0.9, -0.3, -0.2],
    [0.0, -0.3, 0.6],
];

#[derive(Debug)]
pub struct Camera {
    pub id: CameraId,
    /// The heading of someone walking away from the site's entrance.
    pub heading: f32,
    room: [Colour; 3],
    gains: Colour,
    /// Lifts the blacks, as a dirty dome does.
    haze: f32,
    light: f32,
    noise: f32,
    /// A figure's height in pixels, in the middle of the view.
    figure_pixels: f32,
    horizon: f32,
}

/// One exposure of one person.
#[derive(Debug, Clone)]
pub struct Shot {
    pub pose: Pose,
    /// How far across the view the figure is, in its own heights.
    pub place: f32,
    /// Its size, against that in the middle of the view.
    pub nearness: f32,
    /// Brightness, against the camera's usual.
    pub exposure: f32,
    pub infrared: bool,
    /// For the box's jitter and the sensor's noise.
    pub rng: Rng,
}

impl Camera {
    /// `cast` is how far a colour channel may stray from neutral, as a share.
    pub fn new(id: CameraId, index: usize, cast: f32, rng: &mut Rng) -> Self {
        let brightness = 1.0 - rng.random_range(-0.4..1.0) * (0.08 + cast * 0.6);
        let tint = CASTS[index % CASTS.len()];
        let room = ROOMS[index % ROOMS.len()].map(hex);
        Self {
            id,
            heading: [0.35, FRAC_PI_2 - 0.35, PI - 0.5, -0.8][index % 4]
                + rng.random_range(-0.2..0.2),
            room: room.map(|colour| [0, 1, 2].map(|c| colour[c] * (1.0 + tint[c] * cast * 0.6))),
            gains: tint.map(|step| brightness * (1.0 + step * cast * rng.random_range(0.7..1.0))),
            haze: rng.random_range(0.01..0.06),
            light: rng.random_range(-1.0..1.0),
            noise: rng.random_range(0.015..0.035),
            figure_pixels: rng.random_range(116.0..140.0),
            horizon: rng.random_range(0.45..0.75),
        }
    }

    /// The box that a detector would cut around this person.
    pub fn photograph(&self, look: &Look, shot: &Shot) -> RgbImage {
        let mut rng = shot.rng.clone();
        let pixels = self.figure_pixels * shot.nearness;
        let mut margin = |usual: f32| usual + rng.random_range(-0.03..0.03);
        let (left, right, above, below) = (margin(0.2), margin(0.2), margin(0.04), margin(0.03));
        let size = [left + right, 1.0 + above + below].map(|units| (units * pixels) as usize);
        let backdrop = |point| self.backdrop(point, shot.place);
        let mut canvas = Canvas::new(size, [-left, -above], pixels, self.light, backdrop);
        figure::draw(&mut canvas, look, shot.pose);

        let mut bytes = Vec::with_capacity(canvas.pixels.len() * 3);
        for &[red, green, blue] in &canvas.pixels {
            let lit = match shot.infrared {
                // Most dyes are pale in the near infrared, whatever their colour.
                true => [(0.5 * red + 0.3 * green + 0.2 * blue).max(0.0).sqrt() * 0.85; 3],
                false => [red, green, blue],
            };
            let gains = if shot.infrared { [1.0; 3] } else { self.gains };
            let grain = (rng.random::<f32>() - 0.5) * 2.0 * self.noise;
            bytes.extend(
                [0, 1, 2].map(|c| {
                    ((lit[c] * gains[c] * shot.exposure + self.haze + grain) * 255.0) as u8
                }),
            );
        }
        RgbImage::from_vec(canvas.width as u32, canvas.height as u32, bytes)
            .expect("there are three bytes a pixel")
    }

    /// A wall with doors, a tiled floor, and the figure's shadow on it.
    fn backdrop(&self, [x, y]: Point, place: f32) -> Colour {
        let [wall, fittings, floor] = self.room;
        let repeat = |at: f32, period: f32| ((at + 64.0) / period).fract();
        if y < self.horizon {
            let door = (0.2 - (repeat(x + place, 1.3) - 0.5).abs()) * 60.0;
            let skirting = if y > self.horizon - 0.035 { 0.75 } else { 1.0 };
            let colour = mix(wall, fittings, door.clamp(0.0, 1.0));
            return scale(colour, skirting * (1.0 - 0.12 * y));
        }
        let depth = y - self.horizon + 0.5;
        let joint = repeat((x + place) / depth, 0.4).min(repeat(depth.recip(), 0.3)) < 0.05;
        let shadow = (1.0 - (x / 0.22).powi(2) - ((y - 0.98) / 0.05).powi(2)).max(0.0);
        scale(floor, if joint { 0.9 } else { 1.0 } - 0.4 * shadow)
    }
}
