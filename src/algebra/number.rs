//! The arithmetic that formulas are written in.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::scalar::Scalar;

/// A number in a formula or a semiring.
///
/// Code that is generic over `Number` is written once and runs compiled on both devices. Given
/// `f32` or `f64` it is the CPU's inlined code; given a private symbolic number it writes the text
/// of a CUDA function. So a formula cannot branch on a value: it compares, then [selects].
///
/// ```
/// use sparring::Number;
///
/// fn huber<N: Number>(error: N, width: f64) -> N {
///     let width = N::parameter(width);
///     let half = N::constant(0.5);
///     let beyond = width * (error.abs() - half * width);
///     N::select(error.abs().less_than(width), half * error * error, beyond)
/// }
///
/// assert_eq!(huber(3.0f32, 1.0), 2.5);
/// ```
///
/// [selects]: Number::select
pub trait Number:
    Internal
    + Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The outcome of a comparison. Combine outcomes with `&`, `|` and `!`.
    type Condition: Copy
        + BitAnd<Output = Self::Condition>
        + BitOr<Output = Self::Condition>
        + Not<Output = Self::Condition>;

    /// A value that is compiled into the kernel.
    fn constant(value: f64) -> Self;

    /// A value that is passed to the kernel, so that changing it costs no new compile.
    #[inline]
    fn parameter(value: f64) -> Self {
        Self::constant(value)
    }

    /// The constant 0.
    #[inline]
    fn zero() -> Self {
        Self::constant(0.0)
    }

    /// The constant 1.
    #[inline]
    fn one() -> Self {
        Self::constant(1.0)
    }

    /// The magnitude.
    fn abs(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The natural logarithm.
    fn ln(self) -> Self;
    /// `ln(1 + self)`, accurate near zero.
    fn ln_1p(self) -> Self;
    /// `e` to this power.
    fn exp(self) -> Self;
    /// This number to a power.
    fn powf(self, exponent: Self) -> Self;
    /// The smaller number; if just one is NaN, the other.
    fn min(self, other: Self) -> Self;
    /// The larger number; if just one is NaN, the other.
    fn max(self, other: Self) -> Self;

    /// `self < other`.
    fn less_than(self, other: Self) -> Self::Condition;
    /// `self <= other`.
    fn at_most(self, other: Self) -> Self::Condition;
    /// `self == other`.
    fn equals(self, other: Self) -> Self::Condition;

    /// `self == 0`.
    #[inline]
    fn is_zero(self) -> Self::Condition {
        self.equals(Self::zero())
    }

    /// `yes` where the condition holds, else `no`. The other one may be NaN.
    fn select(condition: Self::Condition, yes: Self, no: Self) -> Self;
}

/// A value that may be anything. An interval takes it as its whole range, and any other number as NaN.
#[inline(always)]
pub(super) fn unknown<N: Number>() -> N {
    N::constant(f64::NAN)
}

/// Operations for the built-in formulas. Other crates cannot name it, which seals [`Number`].
pub trait Internal {
    /// The largest normal power of two that is not above this magnitude, or else the smallest one.
    /// Dividing by it is exact.
    #[doc(hidden)]
    fn binade(self) -> Self;

    /// A power of a number that is not negative. In `f32` on a GPU it is quick, and off by up to
    /// `4 + 3 * exponent` roundings.
    #[doc(hidden)]
    fn rough_powf(self, exponent: Self) -> Self;
}

/// A value that distances and semirings work on: `f32` or `f64`.
pub trait Real: Scalar<Magnitude = Self> + Number<Condition = bool> + PartialOrd + Into<f64> {}

macro_rules! real {
    ($type:ident: $($name:ident($($other:ident)?)),*) => {
        impl Real for $type {}

        impl Internal for $type {
            #[inline]
            fn binade(self) -> Self {
                Self::from_bits(self.to_bits() & Self::INFINITY.to_bits()).max(Self::MIN_POSITIVE)
            }

            #[inline]
            fn rough_powf(self, exponent: Self) -> Self {
                self.powf(exponent)
            }
        }

        impl Number for $type {
            type Condition = bool;

            #[inline]
            fn constant(value: f64) -> Self {
                value as $type
            }

            $(#[inline]
            fn $name(self $(, $other: Self)?) -> Self {
                $type::$name(self $(, $other)?)
            })*

            #[inline]
            fn less_than(self, other: Self) -> bool {
                self < other
            }

            #[inline]
            fn at_most(self, other: Self) -> bool {
                self <= other
            }

            #[inline]
            fn equals(self, other: Self) -> bool {
                self == other
            }

            #[inline]
            fn select(condition: bool, yes: Self, no: Self) -> Self {
                if condition { yes } else { no }
            }
        }
    };
}

real!(f32: abs(), sqrt(), ln(), ln_1p(), exp(), powf(other), min(other), max(other));
real!(f64: abs(), sqrt(), ln(), ln_1p(), exp(), powf(other), min(other), max(other));
