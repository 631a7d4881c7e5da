//! The layout of the filter that resizes rows, which every path shares.

/// The bytes that one step reads for an output pixel. It weighs the first four pixels of them.
pub const WINDOW: usize = 16;
/// How far the next step's window lies beyond the last.
pub const STRIDE: usize = 12;

/// Two neighbouring input pixels' weights, repeated for each colour, and once more to fill a register.
pub type TwoWeights = [[i16; 2]; 4];

/// The weights of the first two input pixels of each of four windows, and then of the next two.
pub type Step = [[TwoWeights; 4]; 2];

/// How four output pixels are made from a row.
#[derive(Clone, Copy)]
pub struct Taps<'a> {
    /// The byte at which each one's first window starts.
    pub starts: [usize; 4],
    pub steps: &'a [Step],
}

impl Taps<'_> {
    #[inline(always)]
    pub fn window(&self, row: &[u8], pixel: usize, step: usize) -> [u8; WINDOW] {
        let windows = row.array_windows().nth(self.starts[pixel] + STRIDE * step);
        *windows.expect("the picture is padded")
    }
}
