//! The path for any processor: 128-bit arrays, which the compiler turns into vectors where it can.

use std::ops::{Add, Div, Mul, Sub};

use super::lanes::{Backend, Vector};
use super::taps::Taps;
use super::tile::{CHUNK, Sums, Tile};

pub struct Portable;

macro_rules! vector {
    ($name:ident, $scalar:ty, $lanes:literal, [$($i:literal),*]) => {
        #[derive(Clone, Copy)]
        #[repr(align(16))]
        pub struct $name([$scalar; $lanes]);

        vector!($name, Add, add, [$($i),*]);
        vector!($name, Sub, sub, [$($i),*]);
        vector!($name, Mul, mul, [$($i),*]);
        vector!($name, Div, div, [$($i),*]);

        impl Vector for $name {
            type Scalar = $scalar;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn splat(value: $scalar) -> Self {
                Self([value; $lanes])
            }

            #[inline(always)]
            fn load(values: &[$scalar]) -> Self {
                let values = &values[..$lanes];
                Self([$(values[$i]),*])
            }

            #[inline(always)]
            fn store(self, values: &mut [$scalar]) {
                values[..$lanes].copy_from_slice(&self.0);
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self([$(self.0[$i].sqrt()),*])
            }

            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                Self([$(if self.0[$i] < other.0[$i] { then.0[$i] } else { otherwise.0[$i] }),*])
            }
        }
    };
    ($name:ident, $operator:ident, $method:ident, [$($i:literal),*]) => {
        impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self([$(self.0[$i].$method(other.0[$i])),*])
            }
        }
    };
}

vector!(F32x4, f32, 4, [0, 1, 2, 3]);
vector!(F64x2, f64, 2, [0, 1]);

impl Backend for Portable {
    type F32 = F32x4;
    type F64 = F64x2;
    type I32 = [i32; 4];

    const ZERO: [i32; 4] = [0; 4];

    #[inline(always)]
    fn pair(low: F32x4, high: F32x4) -> [i32; 4] {
        // Adding 1.5 x 2^23 rounds to an integer, which is left in the low bits.
        let (low, high) = (
            low + F32x4::splat(12_582_912.0),
            high + F32x4::splat(12_582_912.0),
        );
        let mut pairs = [0; 4];
        for (i, pair) in pairs.iter_mut().enumerate() {
            *pair = (low.0[i].to_bits() & 0xffff | high.0[i].to_bits() << 16) as i32;
        }
        pairs
    }

    #[inline(always)]
    fn add_pairs(mut sum: [i32; 4], a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
        let (a, b): ([i16; 8], [i16; 8]) = (bytemuck::cast(a), bytemuck::cast(b));
        let mut products = [0; 8];
        for i in 0..8 {
            products[i] = i32::from(a[i]) * i32::from(b[i]);
        }
        for i in 0..4 {
            sum[i] += products[2 * i] + products[2 * i + 1];
        }
        sum
    }

    #[inline(always)]
    fn to_floats([a, b, c, d]: [i32; 4]) -> F32x4 {
        F32x4([a as f32, b as f32, c as f32, d as f32])
    }

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x4; 3] {
        let mut channels = [F32x4::splat(0.0); 3];
        for (shift, channel) in [0, 8, 16].into_iter().zip(&mut channels) {
            for (lane, pixel) in channel.0.iter_mut().zip(&pixels[..4]) {
                *lane = f32::from((pixel >> shift) as u8);
            }
        }
        channels
    }

    #[inline(always)]
    fn dot_i8(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
        let pairs = a.as_flattened().iter().zip(b.as_flattened());
        pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
    }

    #[inline(always)]
    fn occupied(codes: &[u8; CHUNK]) -> u32 {
        let fours = codes.as_chunks::<4>().0.iter().rev();
        fours.fold(0, |bits, four| bits << 1 | u32::from(*four != [0; 4]))
    }

    #[inline(always)]
    fn prefetch(_: &Tile) {}

    #[inline(always)]
    fn accumulate(codes: &[u8; CHUNK], mut occupied: u32, tiles: &[Tile], sums: &mut [Sums]) {
        while occupied != 0 {
            let row = occupied.trailing_zeros() as usize;
            occupied &= occupied - 1;
            let [a, b, c, d] = codes.as_chunks::<4>().0[row].map(i32::from);
            let columns: &[i32] = bytemuck::cast_slice(&tiles[row * sums.len()..][..sums.len()]);
            for (sum, &four) in bytemuck::cast_slice_mut::<_, i32>(sums)
                .iter_mut()
                .zip(columns)
            {
                // Shifts unpack a column's weights with no shuffle between lanes.
                let four = i32::from_le(four);
                *sum += a * (four << 24 >> 24)
                    + b * (four << 16 >> 24)
                    + c * (four << 8 >> 24)
                    + d * (four >> 24);
            }
        }
    }

    #[inline(always)]
    fn filter(taps: Taps, row: &[u8], bits: u32) -> [u8; 16] {
        let mut out = [0; 16];
        for pixel in 0..4 {
            let mut sums = [1 << (bits - 1); 4];
            for (step, weights) in taps.steps.iter().enumerate() {
                let window = taps.window(row, pixel, step);
                for tap in 0..4 {
                    let weight = i32::from(weights[tap / 2][pixel][0][tap % 2]);
                    for colour in 0..4 {
                        sums[colour] += weight * i32::from(window[3 * tap + colour]);
                    }
                }
            }
            out[3 * pixel..][..4].copy_from_slice(&sums.map(|sum| (sum >> bits).min(255) as u8));
        }
        out
    }

    #[inline(always)]
    fn look_up(table: &[u8; 112], bytes: &mut [[u8; 32]]) {
        for run in bytes {
            if *run != [0; 32] || table[0] != 0 {
                for byte in run {
                    *byte = table[usize::from(*byte)];
                }
            }
        }
    }
}
