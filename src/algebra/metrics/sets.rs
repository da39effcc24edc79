//! Metrics that are one division of counts.

use super::{counted, indicator};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::hints::{AsProduct, Estimate, Hints, Lift, RowForm, Screen};
use crate::algebra::number::Number;
use crate::algebra::summary::Query;

/// `part / whole` for counts, where 0 of 0 is 0.
#[inline]
fn share<N: Number>(part: N, whole: N) -> N {
    part / whole.max(N::one())
}

pub(crate) struct Hamming;

impl Formula for Hamming {
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let differ = |a: N, b: N| indicator(a.is_zero() | b.is_zero() | !a.equals(b));
        share(pair.sum(differ), pair.columns())
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(N::constant(2.0) * query.count())
    }
}

impl Estimate for Hamming {
    fn hints(&self) -> Hints {
        Hints { counts: true, depends_on_width: true, ..Hints::DIFFERENCE }
    }
}

/// A distance between two sets, from the size of their intersection, the sum of their sizes, and the
/// number of columns.
pub(crate) trait SetDistance: Send + Sync + 'static {
    /// Whether it is a share of all columns, and not of those that the rows have.
    const OF_ALL_COLUMNS: bool = false;

    /// The least cosine of two sets at a distance. It follows from the geometric mean of their sizes being at most
    /// the arithmetic one.
    const LEAST_COSINE: Option<fn(f64) -> f64> = None;

    fn of<N: Number>(both: N, sizes: N, columns: N) -> N;

    /// The intersection that a distance asks for, as a base and a slope against the row's size.
    fn line(query: &Query<f64>, distance: f64) -> [f64; 2];
}

pub(crate) struct Jaccard;

impl SetDistance for Jaccard {
    const LEAST_COSINE: Option<fn(f64) -> f64> =
        Some(|distance| 2.0 * (1.0 - distance) / (2.0 - distance.min(1.0)));

    #[inline(always)]
    fn of<N: Number>(both: N, sizes: N, _: N) -> N {
        share((sizes - both - both).max(N::zero()), sizes - both)
    }

    fn line(query: &Query<f64>, distance: f64) -> [f64; 2] {
        let similarity = (1.0 - distance).max(0.0);
        let slope = similarity / (1.0 + similarity);
        [slope * query.summary[0], slope]
    }
}

pub(crate) struct Dice;

impl SetDistance for Dice {
    const LEAST_COSINE: Option<fn(f64) -> f64> = Some(|distance| 1.0 - distance);

    #[inline(always)]
    fn of<N: Number>(both: N, sizes: N, _: N) -> N {
        share((sizes - both - both).max(N::zero()), sizes)
    }

    fn line(query: &Query<f64>, distance: f64) -> [f64; 2] {
        let slope = (1.0 - distance).max(0.0) / 2.0;
        [slope * query.summary[0], slope]
    }
}

pub(crate) struct RussellRao;

impl SetDistance for RussellRao {
    const OF_ALL_COLUMNS: bool = true;

    #[inline(always)]
    fn of<N: Number>(both: N, _: N, columns: N) -> N {
        share(columns - both, columns)
    }

    fn line(query: &Query<f64>, distance: f64) -> [f64; 2] {
        [(1.0 - distance) * query.columns, 0.0]
    }
}

/// A distance between the rows' sets of nonzero columns.
pub(crate) struct Sets<D>(pub(crate) D);

impl<D: SetDistance> Formula for Sets<D> {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a, _], [b, _]) = pair.statistics();
        D::of(pair.sum(|_, _| N::one()), a + b, pair.columns())
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(query.count())
    }
}

impl<D: SetDistance> Estimate for Sets<D> {
    fn hints(&self) -> Hints {
        Hints {
            counts: true,
            unit_terms: true,
            lift: Some(Lift::One),
            screen: Some(Screen { scale: None, offset: Some(0), line: D::line }),
            zero_if_equal: !D::OF_ALL_COLUMNS,
            depends_on_width: D::OF_ALL_COLUMNS,
            as_product: D::LEAST_COSINE.map(|least| AsProduct { form: RowForm::Set, least }),
            scale_free: true,
            ..Hints::OVERLAP
        }
    }
}
