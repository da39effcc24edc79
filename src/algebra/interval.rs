//! Interval arithmetic over any [`Number`], so over the symbolic one too.
//!
//! A formula that is given intervals returns a range that holds its result for all values in them.
//! Ends are rounded to nearest, as single values are. Rounding keeps order, so the range holds what
//! the formula *computes*, and an interval of one value gives exactly the formula's own bits.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::number::{Internal, Number, unknown};

#[derive(Clone, Copy)]
pub struct Interval<N> {
    pub(crate) low: N,
    pub(crate) high: N,
}

impl<N: Number> Interval<N> {
    #[inline]
    pub(crate) fn point(value: N) -> Self {
        Self { low: value, high: value }
    }

    #[inline]
    pub(crate) fn widen(self, by: N) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    /// The largest magnitude in the interval.
    #[inline]
    pub(crate) fn reach(self) -> N {
        self.low.abs().max(self.high.abs())
    }

    /// The image under a function that never falls.
    #[inline]
    fn rising(self, function: impl Fn(N) -> N) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    /// The image under a function that is monotonic in each argument.
    #[inline]
    fn corners(self, other: Self, function: impl Fn(N, N) -> N) -> Self {
        let a = function(self.low, other.low);
        let b = function(self.low, other.high);
        let c = function(self.high, other.low);
        let d = function(self.high, other.high);
        Self { low: a.min(b).min(c.min(d)), high: a.max(b).max(c.max(d)) }
    }

    /// Cuts off what lies below a function's domain.
    #[inline]
    fn from(self, floor: f64) -> Self {
        Self { low: self.low.max(N::constant(floor)), ..self }
    }

    #[inline]
    fn unknown_if(self, condition: N::Condition) -> Self {
        let unknown: Self = unknown();
        Self {
            low: N::select(condition, unknown.low, self.low),
            high: N::select(condition, unknown.high, self.high),
        }
    }
}

impl<N: Number> Add for Interval<N> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

impl<N: Number> Sub for Interval<N> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { low: self.low - other.high, high: self.high - other.low }
    }
}

impl<N: Number> Mul for Interval<N> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        self.corners(other, N::mul)
    }
}

impl<N: Number> Div for Interval<N> {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        self.corners(other, N::div).unknown_if(other.is_zero().maybe)
    }
}

impl<N: Number> Neg for Interval<N> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl<N: Number> Internal for Interval<N> {
    #[inline]
    fn binade(self) -> Self {
        self.abs().rising(N::binade)
    }

    /// The exponent is one positive value.
    #[inline]
    fn rough_powf(self, exponent: Self) -> Self {
        self.rising(|base| base.rough_powf(exponent.low))
    }
}

impl<N: Number> Number for Interval<N> {
    type Condition = Doubt<N::Condition>;

    /// The constant NaN is [`unknown`].
    #[inline]
    fn constant(value: f64) -> Self {
        if value.is_nan() {
            return Self { low: N::constant(f64::NEG_INFINITY), high: N::constant(f64::INFINITY) };
        }
        Self::point(N::constant(value))
    }

    #[inline]
    fn parameter(value: f64) -> Self {
        Self::point(N::parameter(value))
    }

    #[inline]
    fn abs(self) -> Self {
        Self { low: self.low.max(-self.high).max(N::zero()), high: self.reach() }
    }

    #[inline]
    fn sqrt(self) -> Self {
        self.from(0.0).rising(N::sqrt)
    }

    #[inline]
    fn ln(self) -> Self {
        self.from(0.0).rising(N::ln)
    }

    #[inline]
    fn ln_1p(self) -> Self {
        self.from(-1.0).rising(N::ln_1p)
    }

    #[inline]
    fn exp(self) -> Self {
        self.rising(N::exp)
    }

    #[inline]
    fn powf(self, exponent: Self) -> Self {
        self.corners(exponent, N::powf).unknown_if(self.low.less_than(N::zero()))
    }

    #[inline]
    fn min(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.min(other.high) }
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    #[inline]
    fn less_than(self, other: Self) -> Self::Condition {
        Doubt { surely: self.high.less_than(other.low), maybe: self.low.less_than(other.high) }
    }

    #[inline]
    fn at_most(self, other: Self) -> Self::Condition {
        Doubt { surely: self.high.at_most(other.low), maybe: self.low.at_most(other.high) }
    }

    #[inline]
    fn equals(self, other: Self) -> Self::Condition {
        self.at_most(other) & other.at_most(self)
    }

    #[inline]
    fn select(condition: Self::Condition, yes: Self, no: Self) -> Self {
        let pick = |yes, no, either| N::select(condition.surely, yes, N::select(condition.maybe, either, no));
        Self {
            low: pick(yes.low, no.low, yes.low.min(no.low)),
            high: pick(yes.high, no.high, yes.high.max(no.high)),
        }
    }
}

/// A comparison of intervals: whether it holds for all their values, and whether for any.
#[derive(Clone, Copy)]
pub struct Doubt<C> {
    surely: C,
    maybe: C,
}

impl<C: BitAnd<Output = C>> BitAnd for Doubt<C> {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self { surely: self.surely & other.surely, maybe: self.maybe & other.maybe }
    }
}

impl<C: BitOr<Output = C>> BitOr for Doubt<C> {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { surely: self.surely | other.surely, maybe: self.maybe | other.maybe }
    }
}

impl<C: Not<Output = C>> Not for Doubt<C> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self { surely: !self.maybe, maybe: !self.surely }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expressions<N: Number>(x: N, y: N) -> [N; 9] {
        [
            x - y,
            x * y,
            x / y,
            -x.abs() + y,
            x.min(y) + x.max(y),
            x.abs().sqrt() + y.exp(),
            (x.abs() + N::one()).ln() - y.abs().ln_1p(),
            x.abs().powf(y),
            N::select(x.less_than(y) | !y.at_most(N::one()) & !x.is_zero(), x, -y),
        ]
    }

    #[test]
    fn a_range_holds_the_result_for_every_value_in_it_and_a_point_gives_the_same_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [(x, xs), (y, ys)] = [(); 2].map(|()| {
                let value = 6.0 * rng.f64() - 3.0;
                (value, Interval { low: value - rng.f64(), high: value + rng.f64() })
            });
            let ranges = expressions(xs, ys);
            let points = expressions(Interval::point(x), Interval::point(y));
            for (at, value) in expressions(x, y).into_iter().enumerate() {
                assert!((ranges[at].low..=ranges[at].high).contains(&value), "expression {at} at {x}, {y}");
                assert_eq!((points[at].low, points[at].high), (value, value));
            }
        }
    }
}
