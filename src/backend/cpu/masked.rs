//! [`Masked`]. A cell costs the entries of its sparse rows, or little more than the shorter one's if they differ much; a dense mask also costs a test of each cell.

use rayon::prelude::*;

use super::Cpu;
use super::sparsify::{at_entries, by_rows};
use super::views::{CompressedView, PatternView, cell_reader};
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::backend::compaction::is_mostly_empty;
use crate::backend::masked::{Masked, MaskedProduct};
use crate::data::compressed::Csr;
use crate::data::mask::{FactorRows, Mask, MaskCells};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// Threads cannot share a strided output, so this many cells are computed, and then written.
const CELLS_AT_ONCE: usize = 1 << 22;

/// A row that has this many times the entries of the other is searched by bisection, and not walked.
const SKEW: usize = 8;

/// Two dense rows are multiplied in this many sums, which fill vector registers.
const LANES: usize = 16;

impl Masked for Cpu {
    fn masked_products<T: Real>(
        &self,
        products: Vec<MaskedProduct<T>>,
        semiring: &impl Semiring,
    ) -> Result<()> {
        products.into_par_iter().for_each(|MaskedProduct { a, b, mask, c }| {
            let (rows, cols) = c.shape();
            let product = cell_product(FactorRows::Dense(a), FactorRows::Sparse(b), semiring);
            let line = |row| {
                wanted(mask, row)
                    .into_iter()
                    .map(|col| (c.window.position(row, col), product(row, col)))
                    .collect()
            };
            let cells = c.cells.host_mut();
            let step = CELLS_AT_ONCE.div_ceil(cols.max(1));
            for top in (0..rows).step_by(step) {
                let lines: Vec<Vec<_>> = (top..rows.min(top + step)).into_par_iter().map(line).collect();
                lines.into_iter().flatten().for_each(|(position, value)| cells[position] = value);
            }
        });
        Ok(())
    }

    fn sampled_product<T: Real>(
        &self,
        a: FactorRows<T>,
        b: FactorRows<T>,
        pattern: &Pattern,
        semiring: &impl Semiring,
    ) -> Result<Buffer<T>> {
        match (a, b) {
            (FactorRows::Sparse(a), FactorRows::Sparse(b)) if !is_mostly_empty(a.shape().1, a.nnz()) => {
                sampled_by_lookup([a, b], pattern, semiring)
            }
            _ => at_entries(pattern, cell_product(a, b, semiring)),
        }
    }
}

/// Spreads out a row of `a`, and looks up there each entry of the rows of `b` that it meets. Unlike the steps of a merge,
/// no lookup waits for the one before.
fn sampled_by_lookup<T: Real>(
    factors: [&Csr<T>; 2],
    pattern: &Pattern,
    semiring: &impl Semiring,
) -> Result<Buffer<T>> {
    let [a, b] = factors.map(|factor| CompressedView::new(&factor.0));
    // `places[column]` is one more than the column's place in the row of `a`, or 0.
    by_rows(
        pattern,
        || host::zeros::<u32>(factors[0].shape().1),
        |places, row, cells, sums| {
            let (own, own_values) = a.row(row);
            own.iter().zip(1..).for_each(|(&column, place)| places[column as usize] = place);
            for (&cell, slot) in cells.iter().zip(sums) {
                let ((met, values), mut sum) = (b.row(cell as usize), T::constant(semiring.zero()));
                for_each_held([own, met], places, |place, at| {
                    sum = semiring.add(sum, semiring.multiply(own_values[place], values[at]));
                });
                *slot = sum;
            }
            own.iter().for_each(|&column| places[column as usize] = 0);
        },
    )
}

/// As [`for_each_shared`], where `places` has one more than the position of each column of the first row, and else 0.
#[inline(always)]
pub(super) fn for_each_held([held, met]: [&[u32]; 2], places: &[u32], mut visit: impl FnMut(usize, usize)) {
    if met.len() > SKEW * held.len() {
        return for_each_shared([held, met], visit);
    }
    for (at, &column) in met.iter().enumerate() {
        if let Some(place) = places[column as usize].checked_sub(1) {
            visit(place as usize, at);
        }
    }
}

/// The columns that a mask allows in one row.
fn wanted<T: Real>(mask: &Mask<T>, row: usize) -> Vec<usize> {
    let all = 0..mask.shape().1;
    match &mask.cells {
        MaskCells::Dense(values, keep) => {
            let cell = cell_reader(*values);
            all.filter(|&col| (keep.test)(cell(row, col)) != mask.complement).collect()
        }
        MaskCells::Pattern(pattern) => {
            let mut listed = PatternView::new(pattern).row(row).iter().map(|&col| col as usize).peekable();
            if mask.complement {
                all.filter(|col| listed.next_if_eq(col).is_none()).collect()
            } else {
                listed.collect()
            }
        }
    }
}

/// The function that multiplies row `i` of `a` by row `j` of `b`.
fn cell_product<T: Real>(
    a: FactorRows<T>,
    b: FactorRows<T>,
    semiring: &impl Semiring,
) -> impl Fn(usize, usize) -> T + Sync {
    let zero = T::constant(semiring.zero());
    let step = move |sum, (a, b)| semiring.add(sum, semiring.multiply(a, b));
    move |i, j| match (a, b) {
        (FactorRows::Dense(a), FactorRows::Dense(b))
            if a.shape().1 >= LANES && a.window.row_pitch().and(b.window.row_pitch()).is_some() =>
        {
            let [a, b] = [(a, i), (b, j)]
                .map(|(view, row)| &view.cells.host()[view.window.position(row, 0)..][..view.shape().1]);
            let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
            let mut sums = [zero; LANES];
            for (a, b) in a_groups.iter().zip(b_groups) {
                sums = std::array::from_fn(|lane| step(sums[lane], (a[lane], b[lane])));
            }
            let quarters: [T; 4] = std::array::from_fn(|at| {
                semiring.add(semiring.add(sums[at], sums[at + 4]), semiring.add(sums[at + 8], sums[at + 12]))
            });
            let sum = quarters.into_iter().fold(zero, |sum, part| semiring.add(sum, part));
            a_rest.iter().copied().zip(b_rest.iter().copied()).fold(sum, step)
        }
        (FactorRows::Dense(a), FactorRows::Dense(b)) => {
            let in_a = cell_reader(a);
            let in_b = cell_reader(b);
            (0..a.shape().1).map(|col| (in_a(i, col), in_b(j, col))).fold(zero, step)
        }
        (FactorRows::Dense(a), FactorRows::Sparse(b)) => {
            let in_a = cell_reader(a);
            let (cols, values) = CompressedView::new(&b.0).row(j);
            cols.iter().zip(values).map(|(&col, &b)| (in_a(i, col as usize), b)).fold(zero, step)
        }
        (FactorRows::Sparse(a), FactorRows::Dense(b)) => {
            let (cols, values) = CompressedView::new(&a.0).row(i);
            let in_b = cell_reader(b);
            cols.iter().zip(values).map(|(&col, &a)| (a, in_b(j, col as usize))).fold(zero, step)
        }
        (FactorRows::Sparse(a), FactorRows::Sparse(b)) => {
            let mut sum = zero;
            let rows = [CompressedView::new(&a.0).row(i), CompressedView::new(&b.0).row(j)];
            for_each_shared(rows.map(|row| row.0), |at_a, at_b| {
                sum = step(sum, (rows[0].1[at_a], rows[1].1[at_b]))
            });
            sum
        }
    }
}

/// Gives `visit` both positions of each column that two sorted rows have, in the order of the columns.
#[inline(always)]
fn for_each_shared([a, b]: [&[u32]; 2], mut visit: impl FnMut(usize, usize)) {
    let (short, long, is_swapped) = if a.len() <= b.len() { (a, b, false) } else { (b, a, true) };
    let mut visit = |i, j| if is_swapped { visit(j, i) } else { visit(i, j) };
    if long.len() > SKEW * short.len() {
        // No search waits for the one before, so their cache misses overlap.
        return short
            .iter()
            .enumerate()
            .for_each(|(i, column)| long.binary_search(column).map_or((), |j| visit(i, j)));
    }
    let (mut i, mut j) = (0, 0);
    while let (Some(&x), Some(&y)) = (short.get(i), long.get(j)) {
        if x == y {
            visit(i, j);
        }
        (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
    }
}
