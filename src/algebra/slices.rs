//! Rows and pairs as slices of `f64`: what a formula reduces on the CPU.

use super::formula::{Pair, Row, SealedRow};

/// A compensated sum: Knuth's TwoSum recovers what each addition rounds off, so that the error does
/// not grow with the number of terms.
#[inline]
pub(crate) fn compensated_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut lost = 0.0;
    for term in terms {
        let next = sum + term;
        let taken = next - sum;
        lost += (sum - (next - taken)) + (term - taken);
        sum = next;
    }
    if lost.is_finite() { sum + lost } else { sum }
}

/// The largest term that is not NaN. A plain comparison is quicker than `f64::max`.
#[inline]
fn largest(terms: impl Iterator<Item = f64>) -> f64 {
    terms.fold(f64::NEG_INFINITY, |most, term| if term > most { term } else { most })
}

/// The nonzero values of a row.
pub(super) struct Values<'a> {
    pub(super) values: &'a [f64],
    pub(super) columns: f64,
}

impl SealedRow for Values<'_> {}

impl Row<f64> for Values<'_> {
    #[inline]
    fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        compensated_sum(self.values.iter().map(|&value| term(value)))
    }

    #[inline]
    fn max(&self, term: impl Fn(f64) -> f64) -> f64 {
        largest(self.values.iter().map(|&value| term(value)))
    }

    #[inline]
    fn columns(&self) -> f64 {
        self.columns
    }

    #[inline]
    fn count(&self) -> f64 {
        self.values.len() as f64
    }
}

/// The transformed values of two rows, column by column.
pub(super) struct Aligned<'a> {
    pub(super) values: &'a [[f64; 2]],
    pub(super) statistics: ([f64; 2], [f64; 2]),
    pub(super) columns: f64,
}

impl SealedRow for Aligned<'_> {}

impl Pair<f64> for Aligned<'_> {
    fn sum(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        compensated_sum(self.values.iter().map(|&[a, b]| term(a, b)))
    }

    fn max(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        largest(self.values.iter().map(|&[a, b]| term(a, b)))
    }

    fn statistics(&self) -> ([f64; 2], [f64; 2]) {
        self.statistics
    }

    fn columns(&self) -> f64 {
        self.columns
    }
}
