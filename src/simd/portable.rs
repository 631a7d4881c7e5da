//! The path for any processor: 128-bit arrays, which the compiler turns into NEON or SSE2.

use std::ops::{Add, Div, Mul, Sub};

use super::lanes::{Backend, Vector};
use super::project::{CHUNK, Sums, Tile};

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
    fn accumulate(codes: &[u8; CHUNK], tiles: &[Tile], sums: &mut [Sums]) {
        let rows = tiles.chunks_exact(sums.len());
        for (four, row) in codes.as_chunks::<4>().0.iter().zip(rows) {
            if *four == [0; 4] {
                continue;
            }
            let [a, b, c, d] = four.map(i16::from);
            let columns: &[[i16; 2]] = bytemuck::cast_slice(row);
            let sums: &mut [i32] = bytemuck::cast_slice_mut(sums);
            for (sum, [front, back]) in sums.iter_mut().zip(columns) {
                // Shifts unpack the weights without a shuffle, and two products fit 16 bits.
                let (front, back) = (i16::from_le(*front), i16::from_le(*back));
                let front = a * (front << 8 >> 8) + b * (front >> 8);
                let back = c * (back << 8 >> 8) + d * (back >> 8);
                *sum += i32::from(front) + i32::from(back);
            }
        }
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
