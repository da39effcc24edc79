//! [`Triangular`], by substitution on one thread: time is the entries times the right-hand sides.

use super::Cpu;
use super::views::CompressedView;
use crate::backend::staging::Staging;
use crate::backend::triangular::{System, Triangular};
use crate::data::dense::DenseMatrix;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::{Scalar, divide};

impl Triangular for Cpu {
    fn solve<T: Scalar>(&self, system: &System<T>, b: &Buffer<T>, x: &mut Buffer<T>) -> Result<()> {
        x.write(0, b)?;
        substitute(system, x.host_mut(), 1);
        Ok(())
    }

    fn solve_matrix<T: Scalar>(&self, system: &System<T>, b: DenseView<T>) -> Result<DenseMatrix<T>> {
        let mut x = self.copy_by_rows(b)?;
        substitute(system, x.cells.host_mut(), b.window.cols);
        Ok(x)
    }
}

/// Turns right-hand sides, stored in rows of this width, into the solutions.
fn substitute<T: Scalar>(System { matrix, triangle }: &System<T>, x: &mut [T], width: usize) {
    let size = matrix.pattern.rows();
    let matrix = CompressedView::new(matrix);
    for step in 0..size {
        let row = if triangle.is_lower() { step } else { size - 1 - step };
        let (cols, values) = matrix.row(row);
        // The diagonal is the last entry of a lower triangle's row, and the first of an upper one's.
        let diagonal = (!triangle.is_unit()).then(|| if triangle.is_lower() { cols.len() - 1 } else { 0 });
        let others = usize::from(diagonal == Some(0))..diagonal.filter(|&at| at > 0).unwrap_or(cols.len());
        let entries = || cols[others.clone()].iter().map(|&col| col as usize).zip(&values[others.clone()]);
        if width == 1 {
            x[row] = entries().fold(x[row], |rest, (col, &value)| rest - value * x[col]);
        } else {
            for (col, &value) in entries() {
                (0..width).for_each(|side| {
                    x[row * width + side] = x[row * width + side] - value * x[col * width + side]
                });
            }
        }
        if let Some(at) = diagonal {
            x[row * width..][..width].iter_mut().for_each(|cell| *cell = divide(*cell, values[at]));
        }
    }
}
