//! The built-in metrics, as [`Formula`](super::formula::Formula)s.
//!
//! Each has a definition, which is computed directly in `f64` and stays accurate at any scale. Where
//! that does not split, or splits badly, an estimate beside it goes through the index.

pub(super) mod angles;
pub(super) mod differences;
pub(super) mod distributions;
pub(super) mod sets;

use super::formula::Row;
use super::number::{Number, unknown};

/// A power of two that brings a magnitude, even an infinite one, near 1 without rounding.
#[inline]
fn scale_of<N: Number>(magnitude: N) -> N {
    magnitude.max(N::zero()).min(N::constant(f64::MAX)).binade()
}

/// The row's Euclidean norm as two factors, neither of which overflows: a power of two, and the rest.
#[inline]
fn norm_factors<N: Number>(row: &impl Row<N>) -> (N, N) {
    let scale = scale_of(row.max(N::abs));
    (scale, row.sum(|value| square(value / scale)).sqrt())
}

#[inline]
fn square<N: Number>(value: N) -> N {
    value * value
}

/// `value / divisor`, or 0 where the divisor is 0.
#[inline]
fn ratio<N: Number>(value: N, divisor: N) -> N {
    N::select(divisor.is_zero(), N::zero(), value / divisor)
}

/// 1 where the condition holds, else 0.
#[inline]
fn indicator<N: Number>(condition: N::Condition) -> N {
    N::select(condition, N::one(), N::zero())
}

/// Statistics that start with the number of nonzero values.
#[inline]
fn counted<N: Number>(row: &impl Row<N>) -> [N; 2] {
    [row.count(), N::zero()]
}

/// Of two first statistics that are 0 for an empty row and else at least 1: whether just one is 0.
#[inline]
fn one_is_empty<N: Number>(([a, _], [b, _]): ([N; 2], [N; 2])) -> N::Condition {
    a.min(b).is_zero() & !a.max(b).is_zero()
}

/// Of the same statistics: 0 if both rows are empty, else 1.
#[inline]
fn any_entries<N: Number>(([a, _], [b, _]): ([N; 2], [N; 2])) -> N {
    a.max(b).min(N::one())
}
