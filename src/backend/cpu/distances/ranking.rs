//! The order of a search's results, and the best rows found so far for one query.

use std::collections::BinaryHeap;

use crate::algebra::number::Real;
use crate::backend::cpu::views::PatternView;
use crate::backend::distances::Request;

const SIGN: u64 = 1 << 63;

/// Turns a distance into its cost, and back: a similarity is negated, so that smaller is nearer.
#[inline]
pub(super) fn oriented<T: Real>(value: T, similarity: bool) -> T {
    (if similarity { -value } else { value }) + T::zero()
}

/// Orders results by cost, then by row. Infinity follows all finite costs, and NaN comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    rank: u64,
    pub(super) row: u32,
}

impl Key {
    #[inline]
    pub(super) fn new<T: Real>(cost: T, row: u32) -> Self {
        let cost = cost.into() + 0.0;
        let bits = if cost.is_nan() { !SIGN } else { cost.to_bits() };
        Self { rank: if bits & SIGN == 0 { bits | SIGN } else { !bits }, row }
    }

    pub(super) fn distance<T: Real>(self, similarity: bool) -> T {
        let bits = if self.rank & SIGN == 0 { !self.rank } else { self.rank & !SIGN };
        oriented(T::constant(f64::from_bits(bits)), similarity)
    }
}

/// The rows that one query keeps.
pub(super) struct Selection<'a> {
    pub(super) query: usize,
    /// Only keys below this one can still enter.
    pub(super) limit: Key,
    k: usize,
    best: BinaryHeap<Key>,
    own_row: Option<usize>,
    excluded: &'a [u32],
}

impl<'a> Selection<'a> {
    pub(super) fn new<T: Real>(request: &Request<'a, T>, similarity: bool, query: usize) -> Self {
        let radius = request.radius.unwrap_or(T::constant(f64::NAN));
        Self {
            query,
            limit: Key::new(oriented(radius, similarity), u32::MAX),
            k: request.k,
            best: BinaryHeap::new(),
            own_row: request.first_self.map(|first| first.saturating_add(query)),
            excluded: request
                .excluded
                .map_or(&[], |(pattern, first)| PatternView::new(pattern).row(first + query)),
        }
    }

    #[inline]
    pub(super) fn allows(&self, row: u32) -> bool {
        self.own_row != Some(row as usize) && self.excluded.binary_search(&row).is_err()
    }

    #[inline]
    pub(super) fn offer(&mut self, key: Key) {
        if key >= self.limit {
            return;
        }
        if self.best.len() == self.k {
            self.best.pop();
        }
        self.best.push(key);
        if let Some(&worst) = self.best.peek().filter(|_| self.best.len() == self.k) {
            self.limit = worst;
        }
    }

    pub(super) fn into_sorted(self) -> Vec<Key> {
        let mut keys = self.best.into_vec();
        keys.sort_unstable();
        keys
    }
}
