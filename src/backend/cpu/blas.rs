//! [`Blas`], by the textbook loops and a tuned `gemm`. Sums are cut into fixed pieces, so they do not depend on the
//! number of threads.

use num_complex::Complex64;
use rayon::prelude::*;

use super::values::norm_of;
use super::{Cpu, gemm};
use crate::backend::blas::{Blas, Left};
use crate::backend::staging::Staging;
use crate::backend::values::Norm;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::GRAIN;
use crate::scalar::{Element, Scalar};

/// Rows whose sums `gemv` keeps at once. Whichever way the matrix is stored, it then reads whole cache lines.
const BAND: usize = 16;

impl Blas for Cpu {
    fn dot<T: Scalar>(&self, x: &Buffer<T>, conjugated: bool, y: &Buffer<T>) -> Result<T> {
        // Summed in single precision, a long dot loses the digits that keep a Krylov basis orthogonal.
        let term = |(&x, &y): (&T, &T)| {
            let [x, y] = [if conjugated { x.conjugate() } else { x }, y].map(T::to_complex);
            if T::IS_COMPLEX { x * y } else { Complex64::from(x.re * y.re) }
        };
        let pieces = x.host().par_chunks(GRAIN).zip(y.host().par_chunks(GRAIN));
        let sums: Vec<Complex64> = pieces.map(|(x, y)| x.iter().zip(y).map(term).sum()).collect();
        Ok(T::from_complex(sums.into_iter().sum()))
    }

    fn norm<T: Scalar>(&self, x: &Buffer<T>) -> Result<T::Magnitude> {
        let norms: Vec<f64> = x.host().par_chunks(GRAIN).map(|piece| norm_of(piece, Norm::L2)).collect();
        Ok(T::Magnitude::from_real(norm_of(&norms, Norm::L2)))
    }

    fn axpy<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<()> {
        y.host_mut().par_iter_mut().zip(x.host()).with_min_len(GRAIN).for_each(|(y, &x)| *y += alpha * x);
        Ok(())
    }

    fn scale<T: Scalar>(&self, alpha: T, x: &mut Buffer<T>) -> Result<()> {
        x.host_mut().par_iter_mut().with_min_len(GRAIN).for_each(|x| *x = alpha * *x);
        Ok(())
    }

    fn dense_gemv<T: Scalar>(&self, a: Left<T>, x: &Buffer<T>, beta: T, y: &mut Buffer<T>) -> Result<()> {
        let cell = reader(a);
        y.host_mut().par_chunks_mut(BAND).enumerate().for_each(|(band, y)| {
            let mut sums = [T::default(); BAND];
            for (col, &x) in x.host().iter().enumerate() {
                (0..y.len()).for_each(|at| sums[at] += cell(band * BAND + at, col) * x);
            }
            for (y, sum) in y.iter_mut().zip(sums) {
                *y = if beta == T::default() { a.alpha * sum } else { a.alpha * sum + beta * *y };
            }
        });
        Ok(())
    }

    fn gemm<T: Scalar>(&self, a: Left<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) -> Result<()> {
        if a.conjugated && T::IS_COMPLEX {
            let mut conjugate = self.copy_by_rows(a.view)?;
            conjugate.view_mut().cells.host_mut().iter_mut().for_each(|cell| *cell = cell.conjugate());
            gemm::multiply(a.alpha, conjugate.view(), b, beta, c)
        } else {
            gemm::multiply(a.alpha, a.view, b, beta, c)
        }
    }
}

/// The cell at a row and a column, conjugated if asked, but without `alpha`.
fn reader<T: Scalar>(a: Left<T>) -> impl Fn(usize, usize) -> T + Copy + Sync {
    let cells = a.view.cells.host();
    let window = a.view.window;
    move |row, col| {
        let cell = cells[window.position(row, col)];
        if a.conjugated { cell.conjugate() } else { cell }
    }
}
