//! A box in fractions of a pixel.

/// In pixels from a picture's top left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Area {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Area {
    /// From its centre's x and y, its width and its height.
    pub fn around([x, y, width, height]: [f32; 4]) -> Self {
        Self {
            left: x - width / 2.0,
            top: y - height / 2.0,
            right: x + width / 2.0,
            bottom: y + height / 2.0,
        }
    }

    /// The whole of a picture.
    pub fn of_size((width, height): (u32, u32)) -> Self {
        Self {
            left: 0.0,
            top: 0.0,
            right: width as f32,
            bottom: height as f32,
        }
    }

    /// The least box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// What [`Self::around`] takes.
    pub fn centre_and_size(self) -> [f32; 4] {
        let (x, y) = (
            self.left.midpoint(self.right),
            self.top.midpoint(self.bottom),
        );
        [x, y, self.width(), self.height()]
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    fn size(self) -> f32 {
        self.width().max(0.0) * self.height().max(0.0)
    }

    fn shared(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// Intersection over union.
    pub fn overlap(self, other: Self) -> f32 {
        let shared = self.shared(other).size();
        shared / (self.size() + other.size() - shared).max(f32::MIN_POSITIVE)
    }

    /// The share of this box that lies in the other.
    pub fn covered_by(self, other: Self) -> f32 {
        self.shared(other).size() / self.size().max(f32::MIN_POSITIVE)
    }

    /// Larger by a margin on every side.
    pub fn widened(self, margin: f32) -> Self {
        let [x, y, width, height] = self.centre_and_size();
        Self::around([x, y, width + 2.0 * margin, height + 2.0 * margin])
    }

    /// Whether it comes within a margin of a side of `region` that is not also a side of `frame`.
    pub(super) fn is_cut_by(self, region: Self, frame: Self, margin: f32) -> bool {
        let outer = self.widened(margin).shared(frame);
        outer.left < region.left
            || outer.top < region.top
            || outer.right > region.right
            || outer.bottom > region.bottom
    }

    /// Where it is in a frame, if it was found in a shrunken copy of `region`. There is none if its part
    /// of the region is under a pixel either way.
    pub(super) fn scaled_into(self, scale: f32, region: Self) -> Option<Self> {
        let [x, y, width, height] = self.centre_and_size().map(|value| value * scale);
        let sides = [x + region.left, y + region.top, width, height];
        let part = Self::around(sides).shared(region);
        let is_sound = sides.iter().all(|value| value.is_finite());
        (is_sound && part.width() >= 1.0 && part.height() >= 1.0).then_some(part)
    }
}
