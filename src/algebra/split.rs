//! How a formula goes through the inverted index. Any sum of a term `f` over columns splits exactly:
//!
//! ```text
//! sum f(a, b)  =  sum f(a, 0)  +  sum f(0, b)  +  sum over shared columns of [f(a, b) - f(a, 0) - f(0, b)]
//! ```
//!
//! The first two sums are each row's *own*, and go into its summary; the index accumulates only the
//! last. That cancels for close rows, so every result comes with a [`Verdict`]: the formula is run
//! on intervals that cover all rounding, and a pair whose range is too wide is recomputed directly.
//! Run on the ranges of a whole group of rows, the same code says whether any of them can rank.

use std::sync::Arc;

pub(crate) use super::arithmetic::Arithmetic;
use super::formula::{Columns, Formula, Row};
use super::hints::{Hints, Lift, Nearer, Screen, Side, Tolerance};
use super::interval::Interval;
use super::number::{Number, unknown};
use super::probes::{self, MAX_SUMS};
pub(crate) use super::summary::FIELDS;
use super::summary::{LENGTH, OWN, Query, Summary, Verdict};

/// What a back end lays its index out by. It is read from the formula once, so that a formula that
/// answers differently each time cannot make a kernel and its memory disagree.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) sums: usize,
    /// Whether the sums have a bound, which allows fixed point.
    pub(crate) bounded: bool,
    pub(crate) counts: bool,
    pub(crate) nearer: Nearer,
    /// What turns the one sum into an inner product, exactly or as a bound, if anything does.
    pub(crate) lift: Option<Lift>,
    pub(crate) screen: Option<Screen>,
    /// Whether each shared column adds 0 or 1 to each sum.
    pub(crate) unit_terms: bool,
    /// Whether adding a constant to a column of both rows changes no distance.
    pub(crate) shift_free: bool,
    /// Whether no row is too small or too large for the estimate.
    pub(crate) scale_free: bool,
    /// The field of the summaries that the corpus is sorted by: falling for a similarity, else rising.
    pub(crate) order_field: usize,
}

impl Layout {
    /// A bit for each field of a summary, but for the own sums that the formula does not have.
    pub(crate) fn used_fields(self) -> usize {
        let own_sums = if self.order_field == OWN { self.sums } else { 0 };
        (0..FIELDS).filter(|field| !(OWN + own_sums..LENGTH).contains(field)).map(|field| 1 << field).sum()
    }
}

pub(crate) struct Split<F> {
    pub(crate) formula: Arc<F>,
    pub(crate) hints: Hints,
    /// For each sum, whether its term is never negative. Then neither is its total, however it was
    /// rounded, so a search that has found `k` rows at 0 need not recompute more copies of them.
    nonnegative: [bool; MAX_SUMS],
}

impl<F: Formula> Split<F> {
    const UNION: bool = matches!(F::COLUMNS, Columns::Union);

    /// The field of a summary to sort the corpus by, so that neighbors in the index are alike.
    pub(crate) const ORDER_FIELD: usize = if Self::UNION { OWN } else { 0 };

    pub(crate) fn new(formula: Arc<F>, hints: Hints) -> Self {
        let anything: Interval<f64> = unknown();
        let nonnegative = probes::terms(&*formula, anything, anything).0.map(|term| term.low >= 0.0);
        Self { formula, hints, nonnegative }
    }

    /// The formula's terms for one column, and how many it has.
    #[inline(always)]
    fn terms<N: Number>(&self, a: N, b: N) -> ([N; MAX_SUMS], usize) {
        probes::terms(&*self.formula, a, b)
    }

    /// The number of sums; more than [`MAX_SUMS`] if the index cannot serve the formula.
    #[inline(always)]
    pub(crate) fn sums(&self) -> usize {
        self.terms(1.0, 1.0).1.max(1)
    }

    /// What a shared column adds to each sum.
    #[inline(always)]
    pub(crate) fn contribution<N: Number>(&self, a: N, b: N) -> [N; MAX_SUMS] {
        let both = self.terms(a, b).0;
        if !Self::UNION {
            return both;
        }
        let own_a = self.terms(a, N::zero()).0;
        let own_b = self.terms(N::zero(), b).0;
        map(
            [0, 1],
            #[inline(always)]
            |sum| both[sum] - own_b[sum] - own_a[sum],
        )
    }

    pub(crate) fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        self.formula.bound(query).filter(|_| self.hints.use_bound)
    }

    pub(crate) fn summarize<N: Number>(
        &self,
        arithmetic: Arithmetic,
        side: Side,
        row: &impl Row<N>,
    ) -> Summary<N> {
        self.summarize_with(arithmetic, side, row, &self.formula.transform(row))
    }

    /// The same summary, for a caller that has the row's transform already.
    #[inline]
    pub(super) fn summarize_with<N: Number>(
        &self,
        arithmetic: Arithmetic,
        side: Side,
        row: &impl Row<N>,
        transform: &impl Fn(N) -> N,
    ) -> Summary<N> {
        let own = |sum: usize| {
            if !Self::UNION || sum >= self.sums() {
                return N::zero();
            }
            row.sum(|value| match side {
                Side::Query => self.terms(transform(value), N::zero()).0[sum],
                Side::Corpus => self.terms(N::zero(), transform(value)).0[sum],
            })
        };
        let [first, second] = self.formula.statistics(row);
        let mut summary = [first, second, own(0), own(1), row.count()];

        let limits = arithmetic.limits();
        let length = summary[LENGTH];
        let mut trusted = length.at_most(N::constant(limits.longest_row)) & transform(N::zero()).is_zero();
        if !self.hints.scale_free {
            let largest = row.max(N::abs);
            let moderate = N::constant(1.0 / limits.largest_value).at_most(largest)
                & largest.at_most(N::constant(limits.largest_value));
            trusted = trusted & (length.is_zero() | moderate);
        }
        for field in &summary[..LENGTH] {
            trusted = trusted & field.abs().at_most(N::constant(limits.largest_field));
        }
        summary[LENGTH] = N::select(trusted, length, N::constant(f64::INFINITY));
        summary
    }

    /// Judges a query against rows whose summaries and accumulated sums lie in these ranges.
    #[inline(always)]
    pub(crate) fn assess<N: Number>(
        &self,
        arithmetic: Arithmetic,
        bounded: bool,
        query: &Query<N>,
        rows: Summary<Interval<N>>,
        sums: [Interval<N>; MAX_SUMS],
    ) -> Verdict<N> {
        let own = map(query.summary, Interval::point);
        let infinity = N::constant(f64::INFINITY);
        let sums = map(
            sums,
            #[inline(always)]
            |sum| match self.hints.nearer {
                Nearer::Larger => Interval::point(sum.high),
                Nearer::Smaller => Interval::point(sum.low),
                Nearer::Unknown => sum,
            },
        );
        let totals = map(
            [0, 1],
            #[inline(always)]
            |sum| if Self::UNION { own[OWN + sum] + rows[OWN + sum] + sums[sum] } else { sums[sum] },
        );
        let statistics = [own[0], own[1], rows[0], rows[1]];
        let nominal = self.finish(totals, statistics, query.columns);
        let mut trusted = (query.summary[LENGTH] + rows[LENGTH].high).less_than(infinity);

        let mut range = nominal;
        if !self.hints.counts {
            let errors = map(
                [0, 1],
                #[inline(always)]
                |sum| self.error(arithmetic, bounded, query, &rows, sum, sums[sum]),
            );
            let rounding = N::constant(2.0 * arithmetic.limits().rounding);
            let statistics = map(
                statistics,
                #[inline(always)]
                |statistic| statistic.widen(statistic.reach() * rounding),
            );
            range = self.finish(
                map(
                    [0, 1],
                    #[inline(always)]
                    |sum| totals[sum].widen(errors[sum]),
                ),
                statistics,
                query.columns,
            );
            let error = if self.sums() > 1 { errors[0] + errors[1] } else { errors[0] };
            let reach =
                if self.hints.may_be_infinite { error } else { error + range.low.abs() + range.high.abs() };
            trusted = trusted & reach.less_than(infinity);
        }

        let certain = trusted & self.is_tight(arithmetic, range, query.summary[0], rows[0].low);
        let floor = N::select(trusted, range.low.max(-infinity), -infinity);
        Verdict { least: N::select(certain, nominal.low, floor), certain }
    }

    /// The most that rounding can have moved one total.
    #[inline(always)]
    fn error<N: Number>(
        &self,
        arithmetic: Arithmetic,
        bounded: bool,
        query: &Query<N>,
        rows: &Summary<Interval<N>>,
        which: usize,
        sum: Interval<N>,
    ) -> N {
        let query_length = query.summary[LENGTH];
        let row_length = rows[LENGTH].high;
        let magnitude = match (Self::UNION, bounded) {
            (true, _) => query.summary[OWN + which].abs() + rows[OWN + which].reach() + sum.reach(),
            (false, true) => query.bound,
            (false, false) => sum.reach(),
        };
        let addition = if arithmetic.fixed_point {
            arithmetic.unit(query.bound) * N::constant(0.5)
        } else {
            magnitude * N::constant(f64::EPSILON / 2.0)
        };
        let rounding = N::parameter(self.hints.roundings * arithmetic.limits().rounding);
        let error = magnitude * rounding + query_length.min(row_length) * addition;
        // Each of a row's own terms may have underflowed.
        if Self::UNION {
            error + (query_length + row_length) * N::constant(arithmetic.limits().smallest_normal)
        } else {
            error
        }
    }

    /// Whether every value in the range is within the tolerance of every other.
    #[inline(always)]
    fn is_tight<N: Number>(
        &self,
        arithmetic: Arithmetic,
        range: Interval<N>,
        query_scale: N,
        row_scale: N,
    ) -> N::Condition {
        let (relative, absolute) = Tolerance::sizes(arithmetic.narrow_result);
        let smallest = range.abs().low;
        let width = range.high - range.low;
        let relative = smallest * N::constant(relative);
        let within = match self.hints.tolerance {
            Tolerance::Relative => width.at_most(relative),
            // Equal rows must give exactly 0, so a range that reaches it gets no more.
            Tolerance::Absolute => width.at_most(relative + N::constant(absolute)) & !smallest.is_zero(),
            Tolerance::Scaled(factor) => {
                width.at_most(relative + query_scale * row_scale * N::constant(factor * absolute))
            }
        };
        range.low.equals(range.high) | within & width.less_than(N::constant(f64::INFINITY))
    }

    #[inline(always)]
    fn finish<N: Number>(
        &self,
        totals: [Interval<N>; MAX_SUMS],
        statistics: [Interval<N>; 4],
        columns: N,
    ) -> Interval<N> {
        let totals = map(
            [0, 1],
            #[inline(always)]
            |sum| if self.nonnegative[sum] { totals[sum].max(Interval::zero()) } else { totals[sum] },
        );
        let value = probes::finish(&*self.formula, totals, statistics, Interval::point(columns));
        if F::SIMILARITY { -value } else { value }
    }
}

/// `array::map`, but always inlined: otherwise the CPU spends more on its calls than on an assessment.
#[inline(always)]
pub(super) fn map<A: Copy, B: Copy, const COUNT: usize>(
    items: [A; COUNT],
    function: impl Fn(A) -> B,
) -> [B; COUNT] {
    let mut results = [function(items[0]); COUNT];
    for at in 1..COUNT {
        results[at] = function(items[at]);
    }
    results
}
