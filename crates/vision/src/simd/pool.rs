//! LOMO's pooling: for each row of 10x10 windows, each code's largest count in any one window.
//!
//! A window is four 5x5 cells, so each pixel is counted once and the rest is adding and comparing
//! whole histograms of bytes. No count passes 100.

use super::{COLOUR_CODES, Isa, TEXTURE_CODES, WIDTH};

const CELL: usize = 5;

#[repr(align(64))]
struct Cells<const BINS: usize>([[u8; BINS]; WIDTH / CELL]);

impl Isa {
    /// Appends [`COLOUR_CODES`] counts for each band of a picture of colour codes `W` wide.
    pub fn pool_colour<const W: usize>(self, codes: &[u16], out: &mut Vec<u8>) {
        dispatch!(self, pool::<W, COLOUR_CODES>(codes, COLOUR_CODES, out));
    }

    /// Appends [`TEXTURE_CODES`] counts for each band of a picture of SILTP codes `W` wide.
    pub fn pool_texture<const W: usize>(self, codes: &[u16], out: &mut Vec<u8>) {
        dispatch!(self, pool::<W, 128>(codes, TEXTURE_CODES, out));
    }
}

/// `BINS` is the power of two that holds the `used` codes.
#[inline(always)]
fn pool<const W: usize, const BINS: usize>(codes: &[u16], used: usize, out: &mut Vec<u8>) {
    let across = W / CELL;
    let (mut even, mut odd) = (Cells([[0; BINS]; _]), Cells([[0; BINS]; _]));
    let (mut upper, mut lower) = (&mut even.0, &mut odd.0);
    for (index, rows) in codes
        .as_chunks::<W>()
        .0
        .as_chunks::<CELL>()
        .0
        .iter()
        .enumerate()
    {
        lower[..across].fill([0; BINS]);
        for row in rows {
            // Neighbours often share a code. Going round the cells keeps their increments apart.
            for x in 0..CELL {
                for cell in 0..across {
                    let count = &mut lower[cell][usize::from(row[CELL * cell + x]) % BINS];
                    *count = count.wrapping_add(1);
                }
            }
        }
        if index > 0 {
            let mut most = [0u8; BINS];
            for bin in 0..BINS {
                let mut left = upper[0][bin].wrapping_add(lower[0][bin]);
                for cell in 1..across {
                    let right = upper[cell][bin].wrapping_add(lower[cell][bin]);
                    most[bin] = most[bin].max(left.wrapping_add(right));
                    left = right;
                }
            }
            out.extend_from_slice(&most[..used]);
        }
        std::mem::swap(&mut upper, &mut lower);
    }
}
