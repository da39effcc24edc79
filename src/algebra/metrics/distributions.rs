//! Metrics on rows that are scaled to sum to 1.

use std::f64::consts::LN_2;

use super::{any_entries, counted, one_is_empty, ratio, scale_of, square, unknown};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::number::Number;

fn probabilities<N: Number>(row: &impl Row<N>) -> impl Fn(N) -> N {
    let scale = scale_of(row.max(N::abs));
    let total = row.sum(|value| value / scale);
    move |value| ratio(value / scale, total)
}

/// Defines a metric that sees a function of each probability, and each row's count as its first
/// statistic. An estimate runs over the shared columns, and states the bound of its sum.
macro_rules! distribution_metric {
    ($(#[$doc:meta])* $name:ident, of |$p:ident| $view:expr, $(bound |$query:pat_param| $bound:expr,)? |$pair:ident| $distance:block) => {
        $(#[$doc])*
        pub(crate) struct $name;

        impl Formula for $name {
            const NONNEGATIVE: bool = true;

            #[inline(always)]
            fn distance<N: Number>(&self, $pair: &impl Pair<N>) -> N $distance

            fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
                let probability = probabilities(row);
                move |value| {
                    let $p = probability(value);
                    $view
                }
            }

            fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
                counted(row)
            }

            $(const COLUMNS: Columns = Columns::Shared;
            const SPLITS: bool = true;

            fn bound<N: Number>(&self, $query: &impl Row<N>) -> Option<N> {
                Some($bound)
            })?
        }
    };
}

distribution_metric!(Hellinger, of | p | p.sqrt(), |pair| {
    let apart = pair.sum(|a, b| square(a - b));
    N::select(one_is_empty(pair.statistics()), N::one(), (apart * N::constant(0.5)).sqrt())
});

distribution_metric!(HellingerEstimate, of | p | p.sqrt(), bound | _ | N::one(), |pair| {
    (any_entries(pair.statistics()) - pair.sum(|a, b| a * b)).max(N::zero()).sqrt()
});

distribution_metric!(
    /// A column adds `h [(1 + t) ln(1 + t) + (1 - t) ln(1 - t)]`, with `h = (a + b) / 2` and
    /// `t = |a - b| / (a + b)`. The textbook form is too coarse for close rows.
    JensenShannon, of |p| p, |pair| {
        let (one, half, ln_2) = (N::one(), N::constant(0.5), N::constant(LN_2));
        let sum = pair.sum(|a, b| {
            let t = (a - b).abs() / (a + b);
            let shape = half * ((one + t) * t.ln_1p() + (one - t) * (-t).ln_1p());
            (a + b) * N::select(t.less_than(one), shape, ln_2)
        });
        N::select(one_is_empty(pair.statistics()), ln_2, half * sum).max(N::zero()).sqrt()
    }
);

distribution_metric!(
    /// Rows that share nothing are `sqrt(ln 2)` apart, and each shared column takes some of that off.
    JensenShannonEstimate, of |p| p, bound |_| N::constant(2.0 * LN_2), |pair| {
        // The floor keeps the logarithm finite where a probability underflowed.
        let part = |x: N, sum: N| x * (x / sum).max(N::constant(1e-37)).ln();
        let overlap = pair.sum(|a, b| -(part(a, a + b) + part(b, a + b)));
        (any_entries(pair.statistics()) * N::constant(LN_2) - overlap * N::constant(0.5)).max(N::zero()).sqrt()
    }
);

distribution_metric!(KlDivergence, of | p | p, |pair| {
    let infinity = N::constant(f64::INFINITY);
    let sum = pair.sum(|a, b| {
        let logarithm = N::select((a / b).less_than(infinity), (a / b).ln(), a.ln() - b.ln());
        N::select(a.is_zero(), N::zero(), a * logarithm)
    });
    N::select(one_is_empty(pair.statistics()), infinity, sum.max(N::zero()))
});

distribution_metric!(
    /// The divergence is infinite unless the row has every column of the query. Few rows do.
    KlDivergenceEstimate, of |p| p, bound |query| query.count(), |pair| {
        let statistics @ ([query_columns, _], _) = pair.statistics();
        let infinite = pair.sum(|_, _| N::one()).less_than(query_columns) | one_is_empty(statistics);
        N::select(infinite, N::constant(f64::INFINITY), unknown::<N>().max(N::zero()))
    }
);
