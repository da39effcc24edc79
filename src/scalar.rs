//! The types that values and indices may have.

use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use num_complex::{Complex32, Complex64};

/// A value of a matrix or a vector: `f32`, `f64`, [`Complex32`] or [`Complex64`].
pub trait Scalar:
    Element
    + Debug
    + Display
    + Default
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
{
    /// The type of its magnitude: `f32` or `f64`.
    type Magnitude: Scalar<Magnitude = Self::Magnitude> + PartialOrd + Into<f64>;
}

/// What the library needs of a [`Scalar`]. Other crates cannot name it, which seals `Scalar`.
pub trait Element: bytemuck::Pod + Send + Sync {
    /// The type's name in the kernels.
    #[doc(hidden)]
    const CUDA_TYPE: &'static str;
    #[doc(hidden)]
    const IS_COMPLEX: bool;

    /// The nearest value; a real type drops the imaginary part.
    #[doc(hidden)]
    fn from_complex(value: Complex64) -> Self;

    #[doc(hidden)]
    fn to_complex(self) -> Complex64;

    #[doc(hidden)]
    #[inline]
    fn from_real(value: f64) -> Self {
        Self::from_complex(value.into())
    }

    #[doc(hidden)]
    #[inline]
    fn conjugate(self) -> Self {
        Self::from_complex(self.to_complex().conj())
    }
}

macro_rules! scalar {
    ($type:ty, $magnitude:ty, $cuda:literal, $complex:literal, |$wide:ident| $from:expr, |$own:ident| $to:expr) => {
        impl Scalar for $type {
            type Magnitude = $magnitude;
        }

        impl Element for $type {
            const CUDA_TYPE: &'static str = $cuda;
            const IS_COMPLEX: bool = $complex;

            #[inline]
            fn from_complex($wide: Complex64) -> Self {
                $from
            }

            #[inline]
            fn to_complex(self) -> Complex64 {
                let $own = self;
                $to
            }
        }
    };
}

scalar!(f32, f32, "float", false, |z| z.re as f32, |x| f64::from(x).into());
scalar!(f64, f64, "double", false, |z| z.re, |x| x.into());
scalar!(Complex64, f64, "Complex<double>", true, |z| z, |z| z);
scalar!(Complex32, f32, "Complex<float>", true, |z| Self::new(z.re as f32, z.im as f32), |z| {
    Complex64::new(z.re.into(), z.im.into())
});

/// An index or an offset handed to a constructor: `u32`, `i32`, `i64` or `usize`.
pub trait Index: Integer {}

/// What the library needs of an [`Index`]. Other crates cannot name it, which seals `Index`.
pub trait Integer: bytemuck::Pod + Display + Send + Sync {
    /// The value, if it lies in `0..bound`. The bound is at most 2^31.
    #[doc(hidden)]
    fn below(self, bound: usize) -> Option<u32>;
}

macro_rules! index {
    ($($type:ty),*) => {$(
        impl Index for $type {}

        impl Integer for $type {
            #[inline]
            fn below(self, bound: usize) -> Option<u32> {
                u32::try_from(self).ok().filter(|&index| (index as usize) < bound)
            }
        }
    )*};
}

index!(u32, i32, i64, usize);
