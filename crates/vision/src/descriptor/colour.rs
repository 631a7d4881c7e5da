//! Exact colour spaces, for the descriptors that are not on the daemon's default path.

use std::sync::LazyLock;

static LINEAR: LazyLock<[f64; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        value @ ..=0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    })
});

/// CIE L, a and b, from sRGB under D65.
pub fn lab(pixel: [u8; 3]) -> [f64; 3] {
    let [r, g, b] = pixel.map(|byte| LINEAR[usize::from(byte)]);
    let [x, y, z] = [
        (0.412_453 * r + 0.357_580 * g + 0.180_423 * b) / 0.950_456,
        0.212_671 * r + 0.715_160 * g + 0.072_169 * b,
        (0.019_334 * r + 0.119_193 * g + 0.950_227 * b) / 1.088_754,
    ]
    .map(|t| {
        if t > 0.008_856 {
            t.cbrt()
        } else {
            7.787 * t + 16.0 / 116.0
        }
    });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

/// Hue, saturation and value, each from 0 to 1.
pub fn hsv(pixel: [u8; 3]) -> [f64; 3] {
    let [r, g, b] = pixel.map(f64::from);
    let value = r.max(g).max(b);
    let spread = value - r.min(g).min(b);
    let sixths = match () {
        () if spread == 0.0 => 0.0,
        () if b == value => 4.0 + (r - g) / spread,
        () if g == value => 2.0 + (b - r) / spread,
        () => ((g - b) / spread).rem_euclid(6.0),
    };
    [sixths / 6.0, spread / value.max(1.0), value / 255.0]
}

/// Brightness from 0 to 1, by the weights of ITU-R BT.601.
pub fn luma([r, g, b]: [u8; 3]) -> f32 {
    (299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b)) as f32 / 255_000.0
}
