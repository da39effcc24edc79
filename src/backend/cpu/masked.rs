//! [`Masked`]. A cell costs the entries of its sparse rows; a dense mask also costs a test of each cell.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::Cpu;
use super::sparsify::at_entries;
use super::views::{CompressedView, PatternView, cell_reader};
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::backend::masked::{Masked, MaskedProduct};
use crate::data::mask::{FactorRows, Mask, MaskCells};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// Threads cannot share a strided output, so this many cells are computed, and then written.
const CELLS_AT_ONCE: usize = 1 << 22;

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
        at_entries(pattern, cell_product(a, b, semiring))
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
            shared_entries(CompressedView::new(&a.0).row(i), CompressedView::new(&b.0).row(j))
                .fold(zero, step)
        }
    }
}

/// Both values of each column that two sorted rows store.
fn shared_entries<T: Copy>(
    (a_cols, a): (&[u32], &[T]),
    (b_cols, b): (&[u32], &[T]),
) -> impl Iterator<Item = (T, T)> {
    let mut i = 0;
    let mut j = 0;
    std::iter::from_fn(move || {
        loop {
            let order = a_cols.get(i)?.cmp(b_cols.get(j)?);
            (i, j) = (i + usize::from(order.is_le()), j + usize::from(order.is_ge()));
            if order == Ordering::Equal {
                return Some((a[i - 1], b[j - 1]));
            }
        }
    })
}
