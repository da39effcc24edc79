//! [`Triangular`], by substitution on one thread: time is the entries times the right-hand sides.

use super::Cpu;
use super::values::divide;
use super::views::CompressedView;
use crate::backend::staging::Staging;
use crate::backend::triangular::{System, Triangular};
use crate::data::dense::DenseMatrix;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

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
        let mut diagonal = None;
        for (&col, &value) in cols.iter().zip(values) {
            let own = row * width;
            let known = col as usize * width;
            if col as usize == row {
                diagonal = Some(value);
            } else {
                (0..width).for_each(|side| x[own + side] = x[own + side] - value * x[known + side]);
            }
        }
        if let Some(diagonal) = diagonal {
            x[row * width..][..width].iter_mut().for_each(|cell| *cell = divide(*cell, diagonal));
        }
    }
}
