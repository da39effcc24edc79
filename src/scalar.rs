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

/// Tells the types of [`Scalar`] apart. Match it without a wildcard, so that a new type must be handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    F32,
    F64,
    Complex32,
    Complex64,
}

/// What the library needs of a [`Scalar`]. Other crates cannot name it, which seals `Scalar`.
pub trait Element: bytemuck::Pod + Send + Sync {
    #[doc(hidden)]
    const TYPE: ScalarType;

    /// The type's name in the kernels.
    #[doc(hidden)]
    const CUDA_TYPE: &'static str = match Self::TYPE {
        ScalarType::F32 => "float",
        ScalarType::F64 => "double",
        ScalarType::Complex32 => "Complex<float>",
        ScalarType::Complex64 => "Complex<double>",
    };

    #[doc(hidden)]
    const IS_COMPLEX: bool = match Self::TYPE {
        ScalarType::F32 | ScalarType::F64 => false,
        ScalarType::Complex32 | ScalarType::Complex64 => true,
    };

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

impl Scalar for f32 {
    type Magnitude = f32;
}

impl Element for f32 {
    const TYPE: ScalarType = ScalarType::F32;

    #[inline]
    fn from_complex(value: Complex64) -> Self {
        value.re as f32
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        f64::from(self).into()
    }
}

impl Scalar for f64 {
    type Magnitude = f64;
}

impl Element for f64 {
    const TYPE: ScalarType = ScalarType::F64;

    #[inline]
    fn from_complex(value: Complex64) -> Self {
        value.re
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        self.into()
    }
}

impl Scalar for Complex32 {
    type Magnitude = f32;
}

impl Element for Complex32 {
    const TYPE: ScalarType = ScalarType::Complex32;

    #[inline]
    fn from_complex(value: Complex64) -> Self {
        Self::new(value.re as f32, value.im as f32)
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        Complex64::new(self.re.into(), self.im.into())
    }
}

impl Scalar for Complex64 {
    type Magnitude = f64;
}

impl Element for Complex64 {
    const TYPE: ScalarType = ScalarType::Complex64;

    #[inline]
    fn from_complex(value: Complex64) -> Self {
        value
    }

    #[inline]
    fn to_complex(self) -> Complex64 {
        self
    }
}

/// The relative spacing of the numbers of a type.
pub(crate) fn epsilon<T: Scalar>() -> f64 {
    if is_single::<T>() { f32::EPSILON.into() } else { f64::EPSILON }
}

pub(crate) fn smallest_normal<T: Scalar>() -> f64 {
    if is_single::<T>() { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

pub(crate) fn is_single<T: Scalar>() -> bool {
    size_of::<T::Magnitude>() == size_of::<f32>()
}

#[inline]
pub(crate) fn magnitude<T: Scalar>(value: T) -> f64 {
    if T::IS_COMPLEX { value.to_complex().norm() } else { value.to_complex().re.abs() }
}

/// Complex division squares the divisor, so that is first brought near 1, by an exact factor.
#[inline]
pub(crate) fn divide<T: Scalar>(value: T, divisor: T) -> T {
    if !T::IS_COMPLEX {
        return value / divisor;
    }
    let scale = f64::from_bits(magnitude(divisor).to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
    T::from_complex((value.to_complex() / scale) / (divisor.to_complex() / scale))
}

/// An index or an offset handed to a constructor: `u32`, `i32`, `i64` or `usize`.
pub trait Index: Integer {}

/// What the library needs of an [`Index`]. Other crates cannot name it, which seals `Index`.
pub trait Integer: bytemuck::Pod + Display + Send + Sync {
    /// The value, if it lies in `0..bound`. The bound is at most 2^31.
    #[doc(hidden)]
    fn below(self, bound: usize) -> Option<u32>;
}

#[inline]
fn narrow(index: impl TryInto<u32>, bound: usize) -> Option<u32> {
    index.try_into().ok().filter(|&index| (index as usize) < bound)
}

impl Index for u32 {}

impl Integer for u32 {
    #[inline]
    fn below(self, bound: usize) -> Option<u32> {
        narrow(self, bound)
    }
}

impl Index for i32 {}

impl Integer for i32 {
    #[inline]
    fn below(self, bound: usize) -> Option<u32> {
        narrow(self, bound)
    }
}

impl Index for i64 {}

impl Integer for i64 {
    #[inline]
    fn below(self, bound: usize) -> Option<u32> {
        narrow(self, bound)
    }
}

impl Index for usize {}

impl Integer for usize {
    #[inline]
    fn below(self, bound: usize) -> Option<u32> {
        narrow(self, bound)
    }
}
