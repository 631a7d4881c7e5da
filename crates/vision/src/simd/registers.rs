//! What the x86 and Arm paths share: casts between registers and arrays, and vectors of floats.

use super::tile::{Sums, Tile};

/// A type with no padding, of which any pattern of bits is valid.
pub trait Bits: Copy {}

macro_rules! bits {
    ($($type:ty),*) => { $(impl $crate::simd::registers::Bits for $type {})* };
}
bits!(u8, i8, i16, u32, i32, f32, f64, Tile, Sums);
impl<T: Bits, const N: usize> Bits for [T; N] {}

/// The same bits as another type.
#[inline(always)]
pub fn cast<From: Bits, To: Bits>(from: From) -> To {
    union Either<From: Copy, To: Copy> {
        from: From,
        to: To,
    }
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: the sizes are equal, and both types are `Bits`.
    unsafe { Either { from }.to }
}

macro_rules! vector {
    (
        $name:ident($register:ty) = [$scalar:ty; $lanes:literal],
        $splat:ident $add:ident $sub:ident $mul:ident $div:ident $sqrt:ident,
        |$a:ident, $b:ident, $then:ident, $otherwise:ident| $if_less:expr
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        vector!($name, Add, add, $add);
        vector!($name, Sub, sub, $sub);
        vector!($name, Mul, mul, $mul);
        vector!($name, Div, div, $div);

        impl Vector for $name {
            type Scalar = $scalar;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn splat(value: $scalar) -> Self {
                // SAFETY: see the header of the path's module.
                Self(unsafe { $splat(value) })
            }

            #[inline(always)]
            fn load(values: &[$scalar]) -> Self {
                Self(cast::<[$scalar; $lanes], _>(
                    *values.first_chunk().expect("a whole register"),
                ))
            }

            #[inline(always)]
            fn store(self, values: &mut [$scalar]) {
                *values
                    .first_chunk_mut::<$lanes>()
                    .expect("a whole register") = cast(self.0);
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                // SAFETY: see the header of the path's module.
                Self(unsafe { $sqrt(self.0) })
            }

            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                let ($a, $b, $then, $otherwise) = (self.0, other.0, then.0, otherwise.0);
                // SAFETY: see the header of the path's module.
                Self(unsafe { $if_less })
            }
        }
    };
    ($name:ident, $operator:ident, $method:ident, $intrinsic:ident) => {
        impl std::ops::$operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: see the header of the path's module.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    };
}

pub(super) use {bits, vector};
