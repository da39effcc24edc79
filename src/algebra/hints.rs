//! What a built-in estimate promises beyond its formula. The engines rule rows out by these
//! promises, so each metric states them beside its formula.

use super::formula::Formula;
use super::number::Number;
use super::summary::Query;

/// A built-in formula that goes through the index.
pub(super) trait Estimate: Formula {
    fn hints(&self) -> Hints;
}

/// Which row of a pair a value belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Query,
    Corpus,
}

#[derive(Clone, Copy)]
pub(crate) struct Hints {
    /// Terms are small whole numbers, so nothing is rounded before the finish.
    pub(crate) counts: bool,
    /// Each shared column adds 0 or 1 to each sum.
    pub(crate) unit_terms: bool,
    /// How many roundings a term may be off by.
    pub(crate) roundings: f64,
    pub(crate) nearer: Nearer,
    /// A formula with a lift has one sum, and knows which way is nearer.
    pub(crate) lift: Option<Lift>,
    /// A formula with a screen has a lift and a bound.
    pub(crate) screen: Option<Screen>,
    pub(crate) tolerance: Tolerance,
    /// Whether to use [`Formula::bound`].
    pub(crate) use_bound: bool,
    /// Whether equal rows give 0, unless they lack a direction that the metric needs.
    pub(crate) zero_if_equal: bool,
    /// An empty or a constant row may have no direction, and is then at distance 1 from all other rows.
    pub(crate) needs_direction: bool,
    /// No row is nearer to a row than the row itself.
    pub(crate) nearest_to_itself: bool,
    /// More columns, empty in both rows, can change a distance.
    pub(crate) depends_on_width: bool,
    /// Swapping the two rows changes no distance.
    pub(crate) is_symmetric: bool,
    /// What lets a join find the pairs within a radius.
    pub(crate) as_product: Option<AsProduct>,
    /// Scaling a row changes neither its terms nor its statistics, so no row is too small or too large.
    pub(crate) scale_free: bool,
    /// Adding a constant to a column of both rows changes no distance.
    pub(crate) shift_free: bool,
    /// The finish gives infinity on purpose, so an infinite end of its range is no sign of overflow.
    pub(crate) may_be_infinite: bool,
    /// The distance is at least the difference in any one column.
    pub(crate) at_least_each_difference: bool,
}

impl Hints {
    /// What holds for any formula.
    pub(crate) const NONE: Self = Self {
        counts: false,
        unit_terms: false,
        roundings: 4.0,
        nearer: Nearer::Unknown,
        lift: None,
        screen: None,
        tolerance: Tolerance::Relative,
        use_bound: true,
        zero_if_equal: false,
        needs_direction: false,
        nearest_to_itself: false,
        depends_on_width: true,
        is_symmetric: false,
        as_product: None,
        scale_free: false,
        shift_free: false,
        may_be_infinite: false,
        at_least_each_difference: false,
    };

    /// What holds for most built-in distances.
    pub(super) const DISTANCE: Self = Self {
        zero_if_equal: true,
        nearest_to_itself: true,
        depends_on_width: false,
        is_symmetric: true,
        ..Self::NONE
    };

    /// A distance that rises with a sum over the columns of both rows.
    pub(super) const DIFFERENCE: Self = Self { nearer: Nearer::Smaller, ..Self::DISTANCE };

    /// A distance that falls as a sum over the shared columns rises.
    pub(super) const OVERLAP: Self = Self { nearer: Nearer::Larger, ..Self::DISTANCE };

    /// A distance that falls as the inner product of two rows of norm 1 rises.
    pub(super) const ANGLE: Self = Self {
        lift: Some(Lift::Identity),
        tolerance: Tolerance::Absolute,
        scale_free: true,
        ..Self::OVERLAP
    };
}

/// Which way a formula's sums bring rows nearer, if that is known. A group is then judged by its
/// best sum alone, which is tighter than by the range of its sums.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nearer {
    Larger,
    Smaller,
    Unknown,
}

impl Nearer {
    /// A shared column's *gain* is its contribution to the sum times this: more gain is nearer.
    pub(crate) fn gain_sign(self) -> f64 {
        if self == Self::Smaller { -1.0 } else { 1.0 }
    }
}

/// Two rows within a radius have an inner product of at least `least(radius)`, once each is in this `form`.
#[derive(Clone, Copy)]
pub(crate) struct AsProduct {
    pub(crate) form: RowForm,
    pub(crate) least: fn(radius: f64) -> f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowForm {
    Unchanged,
    /// Its values over their norm.
    Direction,
    /// The square root of each value's share of the sum.
    RootOfShares,
    /// The direction of a row that has a 1 for each nonzero.
    Set,
}

/// What a metric may add to the relative tolerance.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tolerance {
    /// It adds nothing.
    Relative,
    /// It adds the absolute tolerance.
    Absolute,
    /// It adds the absolute tolerance times this factor and both rows' first statistics.
    Scaled(f64),
}

impl Tolerance {
    /// The relative and the absolute tolerance of `docs/metrics.md`, for results in `f32` or in `f64`.
    #[inline(always)]
    pub(crate) fn sizes(is_f32: bool) -> (f64, f64) {
        if is_f32 { (1e-4, 1e-5) } else { (1e-10, 1e-12) }
    }
}

/// A function of one transformed value that turns a formula's sum into an inner product. For every
/// shared column, `gain(a, b) <= lift(Query, a) * lift(Corpus, b)`, but for a few roundings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lift {
    /// The gain is `a b`.
    Identity,
    /// The gain is 1.
    One,
    /// The gain is at most this factor times `sqrt |a b|`.
    Root(f64),
    /// The gain is `a ln(b)`, where `b` is first raised to this floor.
    Logarithm(f64),
}

impl Lift {
    #[inline(always)]
    pub(crate) fn apply<N: Number>(self, side: Side, value: N) -> N {
        match (self, side) {
            (Self::Identity, _) | (Self::Logarithm(_), Side::Query) => value,
            (Self::One, _) => N::one(),
            (Self::Root(factor), _) => (value.abs() * N::constant(factor)).sqrt(),
            (Self::Logarithm(floor), Side::Corpus) => value.max(N::constant(floor)).ln(),
        }
    }

    /// Whether the gain equals the product of the lifts. If not, the product only bounds it.
    pub(crate) fn is_exact(self) -> bool {
        !matches!(self, Self::Root(_))
    }
}

/// The finish, solved for the gain, so that vector code can rule rows out. In exact arithmetic, a pair
/// whose result is at most some cost (or, for a similarity, at least its negative) has
///
/// ```text
/// gain x scale  >=  base + slope x offset
/// ```
///
/// where the scale and the offset belong to the row, and the base and the slope to the query and the cost.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    /// The field of a row's summary that is its scale, which is not negative. Without one it is 1.
    pub(crate) scale: Option<usize>,
    /// The field that is its offset. Without one it is 0.
    pub(crate) offset: Option<usize>,
    /// The base and the slope. A NaN rules out nothing.
    pub(crate) line: fn(query: &Query<f64>, cost: f64) -> [f64; 2],
}

impl Screen {
    /// A screen that asks the same gain of every row.
    pub(super) fn level(line: fn(&Query<f64>, f64) -> [f64; 2]) -> Option<Self> {
        Some(Self { scale: None, offset: None, line })
    }
}
