//! Takes a formula apart, into the terms that it sums and what it makes of the sums, by running it on
//! stand-ins for a pair. The compiler then drops whichever part a stand-in does not use.

use std::cell::Cell;

use super::formula::{Formula, Pair, SealedRow};
use super::number::{Number, unknown};

/// The most sums that a formula may accumulate through the index.
pub(crate) const MAX_SUMS: usize = 2;

/// The formula's terms for one column, and how many it has: more than [`MAX_SUMS`] if it has too
/// many, or another reducer.
#[inline(always)]
pub(super) fn terms<N: Number>(formula: &impl Formula, a: N, b: N) -> ([N; MAX_SUMS], usize) {
    let column = OneColumn { a, b, terms: Cell::new([N::zero(); MAX_SUMS]), count: Cell::new(0) };
    formula.distance(&column);
    (column.terms.get(), column.count.get())
}

/// The formula's result, given its sums and the statistics of the query and then of the row.
#[inline(always)]
pub(super) fn finish<N: Number>(
    formula: &impl Formula,
    totals: [N; MAX_SUMS],
    statistics: [N; 4],
    columns: N,
) -> N {
    formula.distance(&Totals { totals, taken: Cell::new(0), statistics, columns })
}

/// A pair of one column, which notes each term that the formula sums. The formula's result is unused.
struct OneColumn<N> {
    a: N,
    b: N,
    terms: Cell<[N; MAX_SUMS]>,
    count: Cell<usize>,
}

impl<N> SealedRow for OneColumn<N> {}

impl<N: Number> Pair<N> for OneColumn<N> {
    #[inline(always)]
    fn sum(&self, term: impl Fn(N, N) -> N) -> N {
        let mut terms = self.terms.get();
        let count = self.count.get();
        if let Some(slot) = terms.get_mut(count) {
            *slot = term(self.a, self.b);
        }
        self.terms.set(terms);
        self.count.set(count + 1);
        unknown()
    }

    #[inline(always)]
    fn max(&self, _: impl Fn(N, N) -> N) -> N {
        self.count.set(MAX_SUMS + 1);
        unknown()
    }

    #[inline(always)]
    fn statistics(&self) -> ([N; 2], [N; 2]) {
        ([unknown(); 2], [unknown(); 2])
    }

    #[inline(always)]
    fn columns(&self) -> N {
        unknown()
    }
}

/// A pair whose sums are already known: the formula gets them in the order that it asks.
struct Totals<N> {
    totals: [N; MAX_SUMS],
    taken: Cell<usize>,
    statistics: [N; 4],
    columns: N,
}

impl<N> SealedRow for Totals<N> {}

impl<N: Number> Pair<N> for Totals<N> {
    #[inline(always)]
    fn sum(&self, _: impl Fn(N, N) -> N) -> N {
        let next = self.taken.replace(self.taken.get() + 1);
        self.totals.get(next).copied().unwrap_or_else(unknown)
    }

    #[inline(always)]
    fn max(&self, _: impl Fn(N, N) -> N) -> N {
        unknown()
    }

    #[inline(always)]
    fn statistics(&self) -> ([N; 2], [N; 2]) {
        let [a0, a1, b0, b1] = self.statistics;
        ([a0, a1], [b0, b1])
    }

    #[inline(always)]
    fn columns(&self) -> N {
        self.columns
    }
}
