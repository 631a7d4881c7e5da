//! A small anti-aliased painter. Coordinates are in heights of the figure: x from its centre line
//! and y down from the top of its head. A shape costs only the pixels of its bounding box.

/// Red, green and blue, each from 0 to 1.
pub type Colour = [f32; 3];
/// x and y.
pub type Point = [f32; 2];

/// The colour written as `0xRRGGBB`.
pub fn hex(code: u32) -> Colour {
    [16, 8, 0].map(|shift| (code >> shift & 255) as f32 / 255.0)
}

pub fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    [0, 1, 2].map(|c| from[c] + (to[c] - from[c]) * share)
}

pub fn scale(colour: Colour, gain: f32) -> Colour {
    colour.map(|value| value * gain)
}

/// An upright shape with rounded corners, whose centre and half-width change evenly from top to
/// bottom: a limb, a torso, a skirt, a bag or a head.
#[derive(Clone, Copy)]
pub struct Column {
    pub top: Point,
    pub bottom: Point,
    pub half_widths: [f32; 2],
    pub corner: f32,
}

impl Column {
    /// A limb between two joints.
    pub fn limb(from: Point, to: Point, half_widths: [f32; 2]) -> Self {
        Self {
            top: [from[0], from[1] - half_widths[0]],
            bottom: [to[0], to[1] + half_widths[1]],
            half_widths,
            corner: half_widths[0].max(half_widths[1]),
        }
    }

    pub fn block([x, y]: Point, [half_width, half_height]: Point, corner: f32) -> Self {
        Self {
            top: [x, y - half_height],
            bottom: [x, y + half_height],
            half_widths: [half_width; 2],
            corner,
        }
    }
}

pub struct Canvas {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Colour>,
    origin: Point,
    pixels_per_unit: f32,
    /// Where the light comes from: -1 is the left and 1 the right.
    light: f32,
}

impl Canvas {
    /// A canvas whose top left corner is `origin`, filled with `backdrop`.
    pub fn new(
        [width, height]: [usize; 2],
        origin: Point,
        pixels_per_unit: f32,
        light: f32,
        backdrop: impl Fn(Point) -> Colour,
    ) -> Self {
        let step = pixels_per_unit.recip();
        let mut pixels = Vec::with_capacity(width * height);
        for row in 0..height {
            let y = origin[1] + row as f32 * step;
            pixels.extend((0..width).map(|col| backdrop([origin[0] + col as f32 * step, y])));
        }
        Self {
            width,
            height,
            pixels,
            origin,
            pixels_per_unit,
            light,
        }
    }

    pub fn fill(&mut self, shape: Column, colour: Colour) {
        self.paint(shape, |_, _| colour);
    }

    /// Paints a shape, shaded as a cylinder. `cloth` is given the place across it, from -1 to 1,
    /// and y.
    pub fn paint(&mut self, shape: Column, cloth: impl Fn(f32, f32) -> Colour) {
        let step = self.pixels_per_unit.recip();
        let length = shape.bottom[1] - shape.top[1];
        for row in self.span(1, shape.top[1], shape.bottom[1], self.height) {
            let y = self.origin[1] + row as f32 * step;
            let along = ((y - shape.top[1]) / length).clamp(0.0, 1.0);
            let centre = shape.top[0] + (shape.bottom[0] - shape.top[0]) * along;
            let [upper, lower] = shape.half_widths;
            let half = upper + (lower - upper) * along;
            let corner = shape.corner.min(half);
            let dy = (shape.top[1] - y).max(y - shape.bottom[1]) + corner;
            for col in self.span(0, centre - half, centre + half, self.width) {
                let x = self.origin[0] + col as f32 * step - centre;
                let dx = x.abs() - half + corner;
                let outside = (dx.max(0.0).powi(2) + dy.max(0.0).powi(2)).sqrt();
                let distance = outside + dx.max(dy).min(0.0) - corner;
                let cover = (0.5 - distance * self.pixels_per_unit * 0.8).min(1.0);
                if cover > 0.0 {
                    let across = (x / half).clamp(-1.0, 1.0);
                    let shade = 1.04 - 0.2 * across * across + 0.12 * across * self.light;
                    let pixel = &mut self.pixels[row * self.width + col];
                    *pixel = mix(*pixel, scale(cloth(across, y), shade), cover);
                }
            }
        }
    }

    fn span(&self, axis: usize, from: f32, to: f32, size: usize) -> std::ops::Range<usize> {
        let place = |at: f32| (at - self.origin[axis]) * self.pixels_per_unit;
        (place(from) - 1.0) as usize..((place(to) + 2.0) as usize).min(size)
    }
}
