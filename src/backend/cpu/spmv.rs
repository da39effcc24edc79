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
    assert!(x.len() >= rows.pattern.cols(), "x has a factor for each column");
    y.par_chunks_mut(height).enumerate().for_each(|(task, y)| {
        // Copies, which the compiler need not load again after each store.
        let (columns, values, x, zero, first) = (columns, values, x, zero, task * height);
        // SAFETY: a matrix's indices are below its number of columns, and `x` has as many factors.
        let term = |column: u32, value: T| times(value, unsafe { *x.get_unchecked(column as usize) });
        let mut start = offsets[first] as usize;
        for ((row, y), &end) in (first..).zip(y).zip(&offsets[first + 1..]) {
            let entries = std::mem::replace(&mut start, end as usize)..end as usize;
            let (mut columns, mut values, mut sum) = (&columns[entries.clone()], &values[entries], zero);
            if columns.len() >= LONG_ROW {
                let (groups, factors);
                ((groups, columns), (factors, values)) =
                    (columns.as_chunks::<CHAINS>(), values.as_chunks::<CHAINS>());
                let sums = groups.iter().zip(factors).fold([zero; CHAINS], |sums, (columns, values)| {
                    std::array::from_fn(|at| semiring.plus(sums[at], term(columns[at], values[at])))
                });
                sum = sums.into_iter().fold(zero, |sum, part| semiring.plus(sum, part));
            }
            for (&column, &value) in columns.iter().zip(values) {
                sum = semiring.plus(sum, term(column, value));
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
