//! Drawing a box and its identity on a frame.

use image::{Rgb, RgbImage};
use sha2::{Digest, Sha256};

use crate::domain::IdentityId;
use crate::network::Area;

/// This many of an identity's first characters are written.
const LABEL_CHARS: usize = 4;
const UNDECIDED: Rgb<u8> = Rgb([160; 3]);
const INK: Rgb<u8> = Rgb([0; 3]);
/// Lines and the dots of letters are a pixel thick for each this many of the frame's shorter side.
const PIXELS_A_DOT: u32 = 240;

/// 0 to 9 and A to Z, 3 dots wide and 5 high. Each octal digit is a row.
const LETTERS: [u16; 36] = [
    0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71122, 0o75757, 0o75717,
    0o25755, 0o65656, 0o34443, 0o65556, 0o74647, 0o74644, 0o34553, 0o55755, 0o72227, 0o11152,
    0o55655, 0o44447, 0o57755, 0o65555, 0o25552, 0o65644, 0o25563, 0o65655, 0o34216, 0o72222,
    0o55557, 0o55552, 0o55775, 0o55255, 0o55222, 0o71247,
];

/// A light, strong colour that is always the same for an identity.
fn colour(name: &str) -> Rgb<u8> {
    let digest = Sha256::digest(name);
    let mut colour = [255, 64, 64 + digest[0] % 192];
    colour.rotate_left(usize::from(digest[1] % 3));
    colour.swap(0, usize::from(digest[2] % 2));
    Rgb(colour)
}

/// Fills the part of `[left, top, width, height]` that is in the frame.
fn fill(frame: &mut RgbImage, [left, top, width, height]: [u32; 4], colour: Rgb<u8>) {
    for y in top..frame.height().min(top + height) {
        for x in left..frame.width().min(left + width) {
            frame.put_pixel(x, y, colour);
        }
    }
}

/// Outlines a box in its identity's colour, with the start of its id above it.
pub fn draw(frame: &mut RgbImage, area: Area, identity: Option<IdentityId>) {
    let dot = (frame.width().min(frame.height()) / PIXELS_A_DOT).max(2);
    let sides = [area.left, area.top, area.width(), area.height()];
    let [left, top, width, height] = sides.map(|side| side.round() as u32);
    let name = identity.map(|identity| identity.to_string());
    let colour = name.as_deref().map_or(UNDECIDED, colour);
    for side in [
        [left, top, width, dot],
        [left, top, dot, height],
        [left, (top + height).saturating_sub(dot), width, dot],
        [(left + width).saturating_sub(dot), top, dot, height],
    ] {
        fill(frame, side, colour);
    }
    let Some(name) = name else { return };

    // Each letter has a dot's margin on every side.
    let (label_width, label_height) = ((4 * LABEL_CHARS as u32 + 1) * dot, 7 * dot);
    let left = left.min(frame.width().saturating_sub(label_width));
    let top = top.saturating_sub(label_height);
    fill(frame, [left, top, label_width, label_height], colour);
    let digits = name.chars().filter_map(|letter| letter.to_digit(36));
    for (place, digit) in (0..).zip(digits.take(LABEL_CHARS)) {
        for n in (0..15).filter(|n| LETTERS[digit as usize] >> (14 - n) & 1 == 1) {
            let (x, y) = (4 * place + 1 + n % 3, 1 + n / 3);
            fill(frame, [left + x * dot, top + y * dot, dot, dot], INK);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_letters_look_the_same() {
        assert_eq!(HashSet::from(LETTERS).len(), LETTERS.len());
    }

    #[test]
    fn a_box_at_any_edge_is_outlined_and_its_inside_left_alone() {
        let name = "k7q2m9xw4c1d";
        for (x, y) in [(20, 50), (180, 150), (100, 100)] {
            let mut frame = RgbImage::from_pixel(200, 200, Rgb([9; 3]));
            let area = Area::around([x as f32, y as f32, 40.0, 100.0]);
            draw(&mut frame, area, Some(name.parse().unwrap()));
            assert_eq!(
                (frame[(x + 19, y)], frame[(x, y)]),
                (colour(name), Rgb([9; 3]))
            );
            assert!(frame.pixels().any(|pixel| *pixel == INK));
        }
    }
}
