//! [`Spmm`]: each row of the result sums some rows of `b`. Time is the entries of `a` times the
//! columns of `b`, after a linear pass if `a` is not held by rows.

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

impl Spmm for Cpu {
    fn spmm<T: Scalar>(
        &self,
        alpha: T,
        a: Operand<T>,
        b: DenseView<T>,
        beta: T,
        c: DenseViewMut<T>,
    ) -> Result<()> {
        let by_rows = self.by_rows(a)?;
        let matrix = CompressedView::new(&by_rows);
        self.combine_rows(b, beta, c, |row| {
            let (cols, values) = matrix.row(row);
            let weight = move |value: T| alpha * if a.conjugated { value.conjugate() } else { value };
            cols.iter().zip(values).map(move |(&col, &value)| (col as usize, weight(value)))
        })
    }
}

impl Cpu {
    /// Scales each row of `c` by `beta`, and adds the rows of `b` that `weights` lists for it.
    pub(super) fn combine_rows<T: Scalar, W: Iterator<Item = (usize, T)>>(
        &self,
        b: DenseView<T>,
        beta: T,
        c: DenseViewMut<T>,
        weights: impl Fn(usize) -> W + Sync,
    ) -> Result<()> {
        let (rows, cols) = c.shape();
        if rows == 0 || cols == 0 {
            return Ok(());
        }
        let [b_suits, c_suits] = [b.window, c.window].map(|window| window.row_pitch().is_some());
        self.reading(b, b_suits, |b| {
            self.updating(c, c_suits, beta, |c| {
                let sources = b.cells.host();
                let pitch = c.window.row_pitch().unwrap_or(cols);
                let targets = c.cells.host_mut()[c.window.start..].par_chunks_mut(pitch).take(rows);
                targets.enumerate().for_each(|(row, target)| {
                    let target = &mut target[..cols];
                    if beta == T::default() {
                        target.fill(beta);
                    } else {
                        target.iter_mut().for_each(|cell| *cell = beta * *cell);
                    }
                    for (source, weight) in weights(row) {
                        let source = &sources[b.window.position(source, 0)..][..cols];
                        target.iter_mut().zip(source).for_each(|(cell, &value)| *cell += weight * value);
                    }
                });
                Ok(())
            })
        })
    }
}
