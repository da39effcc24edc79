//! Compressed rows or columns times a dense vector, in time linear in the entries. No row is marked as touched, so
//! this needs none of [`gemv`](super::gemv)'s workspace. No result depends on the number of threads.

use rayon::prelude::*;

use super::views::CompressedView;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::data::compressed::Compressed;
use crate::runtime::host::GRAIN;
use crate::scalar::Scalar;

/// A long row is added in this many sums, so that no addition waits for the one before.
const CHAINS: usize = 4;
const LONG_ROW: usize = 16;

/// Tasks that share columns each search every one, so each needs about this many of its entries.
pub(super) const SHARE_OF_COLUMN: usize = 16;

/// Rows differ in length, so each thread gets several ranges of them.
pub(super) const TASKS_PER_THREAD: usize = 8;

/// Gives `store` the number, the place in `y` and the sum of each row. `times` makes a term of an entry and its factor.
#[inline(always)]
pub(super) fn pull<T: Scalar>(
    (rows, x): (&Compressed<T>, &[T]),
    (semiring, times): (&impl Semiring, impl Fn(T, T) -> T + Sync),
    y: &mut [T],
    store: impl Fn(usize, &mut T, T) + Sync,
) {
    let (offsets, columns, values) =
        (rows.pattern.offsets().host(), rows.pattern.indices().host(), rows.values.host());
    let tasks = ((values.len() + y.len()) / GRAIN).clamp(1, rayon::current_num_threads() * TASKS_PER_THREAD);
    let height = y.len().div_ceil(tasks).max(1);
    let zero = semiring.identity::<T>();
    y.par_chunks_mut(height).enumerate().for_each(|(task, y)| {
        let first = task * height;
        let mut at = offsets[first] as usize;
        for ((row, y), &end) in (first..).zip(y).zip(&offsets[first + 1..]) {
            let (columns, values) = (&columns[..end as usize], &values[..end as usize]);
            let term = |at: usize| times(values[at], x[columns[at] as usize]);
            let mut sum = zero;
            if at + LONG_ROW <= columns.len() {
                let mut sums = [zero; CHAINS];
                while at + CHAINS <= columns.len() {
                    sums = std::array::from_fn(|chain| semiring.plus(sums[chain], term(at + chain)));
                    at += CHAINS;
                }
                sum = sums.into_iter().fold(zero, |sum, part| semiring.plus(sum, part));
            }
            while at < columns.len() {
                sum = semiring.plus(sum, term(at));
                at += 1;
            }
            store(row, y, sum);
        }
    });
}

/// Adds each column's terms to `sums`, in the order of the columns. Each task owns a range of the rows.
#[inline(always)]
pub(super) fn push<T: Scalar>(
    (columns, x): (&Compressed<T>, &[T]),
    (semiring, times): (&impl Semiring, impl Fn(T, T) -> T + Sync),
    sums: &mut [T],
) {
    let (view, entries) = (CompressedView::new(columns), columns.pattern.nnz());
    let tasks =
        (entries / GRAIN).min(entries / x.len().max(1) / SHARE_OF_COLUMN).min(rayon::current_num_threads());
    let add = |sums: &mut [T], first: usize, (rows, values): (&[u32], &[T]), factor: T| {
        for (&row, &value) in rows.iter().zip(values) {
            let sum = &mut sums[row as usize - first];
            *sum = semiring.plus(*sum, times(value, factor));
        }
    };
    if tasks <= 1 {
        return x.iter().enumerate().for_each(|(column, &factor)| add(sums, 0, view.row(column), factor));
    }
    let height = sums.len().div_ceil(tasks);
    sums.par_chunks_mut(height).enumerate().for_each(|(task, sums)| {
        let first = task * height;
        for (column, &factor) in x.iter().enumerate() {
            let (rows, values) = view.row(column);
            let [start, end] =
                [first, first + sums.len()].map(|bound| rows.partition_point(|&row| (row as usize) < bound));
            add(sums, first, (&rows[start..end], &values[start..end]), factor);
        }
    });
}
