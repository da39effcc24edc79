//! The types that a back end estimates in, and the limits that they set.

use super::number::Number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arithmetic {
    /// Whether results are `f32`, which sets the tolerance.
    pub(crate) narrow_result: bool,
    /// Whether terms and summaries are `f32`.
    pub(crate) narrow_work: bool,
    /// Whether sums are integers as wide as a term. If not, they are `f64`.
    pub(crate) fixed_point: bool,
}

/// What the type of the terms can hold.
pub(super) struct Limits {
    /// The relative error of one rounding: half of the type's epsilon.
    pub(super) rounding: f64,
    /// The most that a term loses by underflow.
    pub(super) smallest_normal: f64,
    /// A row's largest magnitude must lie between this and its inverse. Its square times
    /// `longest_row` then stays below `largest_field`, and one rounding of its square is still normal.
    pub(super) largest_value: f64,
    /// A count of up to twice the entries of two rows is exact.
    pub(super) longest_row: f64,
    /// A finish can add a hundred statistics or own sums of this size without overflow.
    pub(super) largest_field: f64,
    /// The value of 1 in a fixed-point sum whose bound lies from 1 to 2. The bound then takes at most
    /// half of the integer's range, which leaves room for rounding.
    unit: f64,
    /// A smaller bound counts as this one, so that its unit and the unit's inverse are both normal.
    smallest_bound: f64,
}

const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `f32` has 24 bits, and normal exponents from -126 to 127. Its fixed-point sums are `i32`.
const NARROW: Limits = Limits {
    rounding: two_to(-24),
    smallest_normal: two_to(-126),
    largest_value: two_to(44),
    longest_row: two_to(22),
    largest_field: two_to(120),
    unit: two_to(-29),
    smallest_bound: two_to(-90),
};

/// With terms in `f32`, a row's largest magnitude must lie between this and its inverse.
pub(crate) const LARGEST_NARROW_VALUE: f64 = NARROW.largest_value;

/// `f64` has 53 bits, and normal exponents from -1022 to 1023. Its fixed-point sums are `i64`.
const WIDE: Limits = Limits {
    rounding: two_to(-53),
    smallest_normal: two_to(-1022),
    largest_value: two_to(400),
    longest_row: two_to(50),
    largest_field: two_to(1000),
    unit: two_to(-61),
    smallest_bound: two_to(-900),
};

impl Arithmetic {
    #[inline(always)]
    pub(super) fn limits(self) -> &'static Limits {
        if self.narrow_work { &NARROW } else { &WIDE }
    }

    /// The value of 1 in a fixed-point sum with this bound.
    pub(crate) fn unit<N: Number>(self, bound: N) -> N {
        let limits = self.limits();
        bound.max(N::constant(limits.smallest_bound)).binade() * N::constant(limits.unit)
    }
}
