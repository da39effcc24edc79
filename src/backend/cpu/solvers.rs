//! [`Solvers`]. The factorization runs on one thread. For each entry below the diagonal, it looks the
//! shorter of two rows up in the longer one, so a full row or column does not make it quadratic.

use std::ops::Range;

use rayon::prelude::*;

use super::Cpu;
use super::values::divide;
use super::views::PatternView;
use crate::backend::solvers::{Demand, Solvers, imaginary_slack};
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::Scalar;

impl Solvers for Cpu {
    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, demand: Demand) -> Result<Option<usize>> {
        let fits = |value: &T| {
            let z = value.to_complex();
            z.is_finite()
                && (demand < Demand::Nonzero || *value != T::default())
                && (demand < Demand::Positive || z.im.abs() < imaginary_slack::<T>() * z.re)
        };
        Ok(values.host().par_iter().with_min_len(GRAIN).position_first(|value| !fits(value)))
    }

    fn incomplete_lu<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>> {
        let pattern = PatternView::new(&matrix.pattern);
        let cols = matrix.pattern.indices().host();
        let diagonal = host::tabulate(matrix.pattern.rows(), |row| {
            pattern.entries(row).start + pattern.row(row).partition_point(|&col| (col as usize) < row)
        })?;
        let mut values = matrix.values.to_vec()?;
        for (row, &own_diagonal) in diagonal.iter().enumerate() {
            let entries = pattern.entries(row);
            for at in entries.start..own_diagonal {
                let pivot_row = cols[at] as usize;
                let pivot = diagonal[pivot_row];
                let multiplier = divide(values[at], values[pivot]);
                values[at] = multiplier;
                let sources = pivot + 1..pattern.entries(pivot_row).end;
                for_shared_columns(cols, at + 1..entries.end, sources, |target, source| {
                    values[target] = values[target] - multiplier * values[source];
                });
            }
        }
        Ok(values.into())
    }

    fn axpy_and_square<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<f64> {
        let update = |(y, &x): (&mut T, &T)| {
            *y += alpha * x;
            y.to_complex().norm_sqr()
        };
        let pieces = y.host_mut().par_chunks_mut(GRAIN).zip(x.host().par_chunks(GRAIN));
        let sums: Vec<f64> = pieces.map(|(y, x)| y.iter_mut().zip(x).map(update).sum()).collect();
        Ok(sums.into_iter().sum())
    }

    fn step_and_turn<T: Scalar>(
        &self,
        step: T,
        turn: T,
        z: &Buffer<T>,
        p: &mut Buffer<T>,
        x: &mut Buffer<T>,
    ) -> Result<()> {
        (x.host_mut(), p.host_mut(), z.host()).into_par_iter().with_min_len(GRAIN).for_each(|(x, p, &z)| {
            *x += step * *p;
            *p = z + turn * *p;
        });
        Ok(())
    }
}

/// Calls `visit` with each position of `left` and of `right` that have the same column. Both are sorted.
fn for_shared_columns(
    cols: &[u32],
    left: Range<usize>,
    right: Range<usize>,
    mut visit: impl FnMut(usize, usize),
) {
    let find = |at: usize, among: &Range<usize>| {
        Some(among.start + cols[among.clone()].binary_search(&cols[at]).ok()?)
    };
    if left.len() <= right.len() {
        left.filter_map(|at| Some((at, find(at, &right)?))).for_each(|(left, right)| visit(left, right));
    } else {
        right.filter_map(|at| Some((find(at, &left)?, at))).for_each(|(left, right)| visit(left, right));
    }
}
