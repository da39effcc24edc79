//! Metrics that are one division of counts.

use super::{counted, indicator};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::number::Number;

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

/// Defines a metric on the sets of nonzero columns, from the size of their intersection, the sum of
/// their sizes, and the number of columns.
macro_rules! set_metric {
    ($name:ident: |$both:pat_param, $sizes:pat_param, $columns:pat_param| $distance:expr) => {
        pub(crate) struct $name;

        impl Formula for $name {
            const COLUMNS: Columns = Columns::Shared;
            const SPLITS: bool = true;

            #[inline(always)]
            fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
                let ([a, _], [b, _]) = pair.statistics();
                let ($both, $sizes, $columns) = (pair.sum(|_, _| N::one()), a + b, pair.columns());
                $distance
            }

            fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
                counted(row)
            }

            fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
                Some(query.count())
            }
        }
    };
}

set_metric!(Jaccard: |both, sizes, _| share((sizes - both - both).max(N::zero()), sizes - both));
set_metric!(Dice: |both, sizes, _| share((sizes - both - both).max(N::zero()), sizes));
set_metric!(RussellRao: |both, _, columns| share(columns - both, columns));
