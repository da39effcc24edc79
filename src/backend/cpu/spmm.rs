//! [`Spmm`]: each row of the result sums some rows of `b`. Time is the entries of each row of `a` times its wanted
//! cells, after a linear pass if `a` is not held by rows.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::Cpu;
use super::views::{CompressedView, PatternView};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::multiplication::{Multiplication, PatternMask};
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::backend::structure::Structure;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::data::operand::{Operand, Storage};
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// A thread takes this many rows at a time.
const ROWS_PER_TASK: usize = 64;

impl Spmm for Cpu {
    fn spmm<T: Scalar, S: Semiring>(&self, problem: &SpmmProblem<T, S>, c: DenseViewMut<T>) -> Result<()> {
        let (rows, cols) = c.shape();
        if rows == 0 || cols == 0 {
            return Ok(());
        }
        let by_rows = self.by_rows(problem.a)?;
        let suit = [problem.b.window, c.window].map(|window| window.row_pitch().is_some());
        problem.staged(self, c, suit, |b, c| {
            let [b_pitch, c_pitch] = [b.window, c.window].map(|window| window.row_pitch().unwrap_or(cols));
            let product = RowProduct {
                problem,
                a: CompressedView::new(&by_rows),
                b: b.cells.host().get(b.window.start..).unwrap_or_default(),
                pitches: [b_pitch, c_pitch],
                cols,
            };
            let parts = c.cells.host_mut()[c.window.start..].par_chunks_mut(c_pitch * ROWS_PER_TASK);
            parts.zip((0..rows).into_par_iter().step_by(ROWS_PER_TASK)).for_each(|(part, first)| {
                let rows = first..rows.min(first + ROWS_PER_TASK);
                match problem.how.mask {
                    None => multiply(&product, rows, 0..cols, part),
                    Some(mask) => product.multiply_masked(mask, rows, part),
                }
            });
            Ok(())
        })
    }
}

/// Some rows of the plain product with a matrix that is stored by rows, on this thread.
pub(super) fn multiply_rows<T: Scalar>(
    a: &Compressed<T>,
    b: &DenseMatrix<T>,
    rows: Range<usize>,
    c: &mut [T],
) {
    let (operand, cols) = (Operand::new(Storage::Compressed(a)), b.shape().1);
    let problem = &SpmmProblem { a: operand, b: b.view(), beta: None, how: Multiplication::PLAIN };
    let product =
        RowProduct { problem, a: CompressedView::new(a), b: b.cells.host(), pitches: [cols; 2], cols };
    multiply(&product, rows, 0..cols, c);
}

/// A product whose dense matrices are held by rows.
struct RowProduct<'a, T, S> {
    problem: &'a SpmmProblem<'a, T, S>,
    a: CompressedView<'a, T>,
    b: &'a [T],
    /// The distance between two rows of `b`, and of `c`.
    pitches: [usize; 2],
    cols: usize,
}

/// Computes some columns of some rows of the result, which start at `c`. They are cut into strips whose sums stay in
/// registers.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn multiply<T: Scalar, S: Semiring>(
    product: &RowProduct<T, S>,
    rows: Range<usize>,
    cols: Range<usize>,
    c: &mut [T],
) {
    let mut done = product.strips::<64>(&rows, cols.clone(), c);
    done = product.strips::<32>(&rows, done..cols.end, c);
    done = product.strips::<16>(&rows, done..cols.end, c);
    done = product.strips::<8>(&rows, done..cols.end, c);
    done = product.strips::<4>(&rows, done..cols.end, c);
    done = product.strips::<2>(&rows, done..cols.end, c);
    product.strips::<1>(&rows, done..cols.end, c);
}

impl<T: Scalar, S: Semiring> RowProduct<'_, T, S> {
    /// Computes each run of neighboring cells that the mask allows.
    fn multiply_masked(&self, mask: PatternMask, rows: Range<usize>, c: &mut [T]) {
        for (row, cells) in rows.zip(c.chunks_mut(self.pitches[1])) {
            let mut compute = |cols| multiply(self, row..row + 1, cols, cells);
            let mut gap = 0;
            for run in PatternView::new(mask.cells).row(row).chunk_by(|&one, &next| one + 1 == next) {
                let listed = run[0] as usize..run[0] as usize + run.len();
                compute(if mask.complement { gap..listed.start } else { listed.clone() });
                gap = listed.end;
            }
            if mask.complement {
                compute(gap..self.cols);
            }
        }
    }

    /// Computes as many strips of this width as fit the columns, and gives where they end.
    #[inline(always)]
    fn strips<const WIDTH: usize>(&self, rows: &Range<usize>, cols: Range<usize>, c: &mut [T]) -> usize {
        let SpmmProblem { a, beta, how, .. } = self.problem;
        let (semiring, end) = (how.semiring, cols.end - cols.len() % WIDTH);
        if end == cols.start {
            return end;
        }
        let zeros = [semiring.identity::<T>(); WIDTH];
        for (row, cells) in rows.clone().zip(c.chunks_mut(self.pitches[1])) {
            let (inners, values) = self.a.row(row);
            for (strip, target) in cells[cols.start..end].as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                let first = cols.start + strip * WIDTH;
                let mut sums = zeros;
                for (&inner, &value) in inners.iter().zip(values) {
                    let value = if T::IS_COMPLEX && a.conjugated { value.conjugate() } else { value };
                    let source = &self.b[inner as usize * self.pitches[0] + first..][..WIDTH];
                    for lane in 0..WIDTH {
                        sums[lane] = semiring.plus(sums[lane], semiring.times(value, source[lane]));
                    }
                }
                if let Some(alpha) = how.alpha {
                    sums.iter_mut().for_each(|sum| *sum = semiring.times(alpha, *sum));
                }
                if let Some(beta) = *beta {
                    let old = target.iter().map(|&cell| semiring.times(beta, cell));
                    sums.iter_mut().zip(old).for_each(|(sum, old)| *sum = semiring.plus(old, *sum));
                }
                *target = sums;
            }
        }
        end
    }
}
