//! [`Spmm`]: each row of the result sums some rows of `b`. Time is the entries of `a` times the
//! columns of `b`, after a linear pass if `a` is not held by rows.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::Cpu;
use super::views::CompressedView;
use crate::backend::spmm::Spmm;
use crate::backend::staging::Staging;
use crate::backend::structure::Structure;
use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// A thread takes this many rows at a time.
const ROWS_PER_TASK: usize = 64;

impl Spmm for Cpu {
    fn spmm<T: Scalar>(
        &self,
        alpha: T,
        a: Operand<T>,
        b: DenseView<T>,
        beta: T,
        c: DenseViewMut<T>,
    ) -> Result<()> {
        let (rows, cols) = c.shape();
        if rows == 0 || cols == 0 {
            return Ok(());
        }
        let by_rows = self.by_rows(a)?;
        let [b_suits, c_suits] = [b.window, c.window].map(|window| window.row_pitch().is_some());
        self.reading(b, b_suits, |b| {
            self.updating(c, c_suits, beta, |c| {
                let [b_pitch, c_pitch] =
                    [b.window, c.window].map(|window| window.row_pitch().unwrap_or(cols));
                let product = RowProduct {
                    a: CompressedView::new(&by_rows),
                    is_conjugated: a.conjugated,
                    b: b.cells.host().get(b.window.start..).unwrap_or_default(),
                    pitches: [b_pitch, c_pitch],
                    cols,
                    alpha,
                    beta,
                };
                let parts = c.cells.host_mut()[c.window.start..].par_chunks_mut(c_pitch * ROWS_PER_TASK);
                parts.zip((0..rows).into_par_iter().step_by(ROWS_PER_TASK)).for_each(|(part, first)| {
                    multiply(&product, first..rows.min(first + ROWS_PER_TASK), part);
                });
                Ok(())
            })
        })
    }
}

/// `alpha * a * b + beta * c`, where both dense matrices are held by rows.
struct RowProduct<'a, T> {
    a: CompressedView<'a, T>,
    is_conjugated: bool,
    b: &'a [T],
    /// The distance between two rows of `b`, and of `c`.
    pitches: [usize; 2],
    cols: usize,
    alpha: T,
    beta: T,
}

/// Computes some rows of the result, whose cells start at `c`. A row is cut into strips whose sums stay in registers.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn multiply<T: Scalar>(product: &RowProduct<T>, rows: Range<usize>, c: &mut [T]) {
    for (row, target) in rows.zip(c.chunks_mut(product.pitches[1])) {
        let (entries, target) = (product.a.row(row), &mut target[..product.cols]);
        let mut done = product.strips::<64>(entries, target, 0);
        done = product.strips::<32>(entries, target, done);
        done = product.strips::<16>(entries, target, done);
        done = product.strips::<8>(entries, target, done);
        done = product.strips::<4>(entries, target, done);
        done = product.strips::<2>(entries, target, done);
        product.strips::<1>(entries, target, done);
    }
}

impl<T: Scalar> RowProduct<'_, T> {
    /// Computes as many strips of this width as fit a row after its `first` cells, and gives where they end.
    #[inline(always)]
    fn strips<const WIDTH: usize>(
        &self,
        (inners, values): (&[u32], &[T]),
        row: &mut [T],
        mut first: usize,
    ) -> usize {
        while let Some(target) = row[first..].first_chunk_mut::<WIDTH>() {
            let mut sums = [T::default(); WIDTH];
            if self.beta != T::default() {
                sums.iter_mut().zip(&*target).for_each(|(sum, &cell)| *sum = self.beta * cell);
            }
            for (&inner, &value) in inners.iter().zip(values) {
                let weight = self.alpha * if self.is_conjugated { value.conjugate() } else { value };
                let source = &self.b[inner as usize * self.pitches[0] + first..][..WIDTH];
                for lane in 0..WIDTH {
                    sums[lane] += weight * source[lane];
                }
            }
            *target = sums;
            first += WIDTH;
        }
        first
    }
}
