//! [`Blas`], through cuBLAS. It takes matrices by columns, so one held by rows is its transpose.

use sparring_sys::cublas::cublasOperation_t;

use super::Cuda;
use super::values::scale_matrix;
use crate::backend::blas::{Blas, Left};
use crate::backend::staging::Staging;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::Ptr;
use crate::runtime::cuda::cublas::{cublas, with_cublas};
use crate::runtime::cuda::library::{AlignedScalar, by_type};
use crate::scalar::Scalar;

impl Blas for Cuda {
    fn dot<T: Scalar>(&self, x: &Buffer<T>, conjugated: bool, y: &Buffer<T>) -> Result<T> {
        let n = x.len() as i32;
        let x = self.read(x.gpu())?;
        let y = self.read(y.gpu())?;
        let mut sum = AlignedScalar(T::default());
        let out = &raw mut sum;
        // SAFETY: both vectors have `n` values, and cuBLAS has written the sum when it returns.
        with_cublas(self, |handle| unsafe {
            match conjugated {
                true => by_type!(
                    T,
                    cublas,
                    [cublasSdot_v2, cublasDdot_v2, cublasCdotc_v2, cublasZdotc_v2](
                        handle,
                        n,
                        x.raw(),
                        1,
                        y.raw(),
                        1,
                        out.cast()
                    )
                ),
                false => by_type!(
                    T,
                    cublas,
                    [cublasSdot_v2, cublasDdot_v2, cublasCdotu_v2, cublasZdotu_v2](
                        handle,
                        n,
                        x.raw(),
                        1,
                        y.raw(),
                        1,
                        out.cast()
                    )
                ),
            }
        })?;
        Ok(sum.0)
    }

    fn norm<T: Scalar>(&self, x: &Buffer<T>) -> Result<T::Magnitude> {
        let n = x.len() as i32;
        let x = self.read(x.gpu())?;
        let mut norm = T::Magnitude::default();
        // SAFETY: the vector has `n` values, and cuBLAS has written the norm when it returns.
        with_cublas(self, |handle| unsafe {
            by_type!(
                T,
                cublas,
                [cublasSnrm2_v2, cublasDnrm2_v2, cublasScnrm2_v2, cublasDznrm2_v2](
                    handle,
                    n,
                    x.raw(),
                    1,
                    (&raw mut norm).cast()
                )
            )
        })?;
        Ok(norm)
    }

    fn axpy<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<()> {
        let n = x.len() as i32;
        let alpha = AlignedScalar(alpha);
        let x = self.read(x.gpu())?;
        let y = self.write(y.gpu_mut())?;
        // SAFETY: both vectors have `n` values.
        with_cublas(self, |handle| unsafe {
            by_type!(
                T,
                cublas,
                [cublasSaxpy_v2, cublasDaxpy_v2, cublasCaxpy_v2, cublasZaxpy_v2](
                    handle,
                    n,
                    alpha.as_ptr().cast(),
                    x.raw(),
                    1,
                    y.raw(),
                    1
                )
            )
        })
    }

    fn scale<T: Scalar>(&self, alpha: T, x: &mut Buffer<T>) -> Result<()> {
        let n = x.len() as i32;
        let alpha = AlignedScalar(alpha);
        let x = self.write(x.gpu_mut())?;
        // SAFETY: the vector has `n` values.
        with_cublas(self, |handle| unsafe {
            by_type!(
                T,
                cublas,
                [cublasSscal_v2, cublasDscal_v2, cublasCscal_v2, cublasZscal_v2](
                    handle,
                    n,
                    alpha.as_ptr().cast(),
                    x.raw(),
                    1
                )
            )
        })
    }

    fn dense_gemv<T: Scalar>(&self, a: Left<T>, x: &Buffer<T>, beta: T, y: &mut Buffer<T>) -> Result<()> {
        let (rows, cols) = a.view.shape();
        if rows == 0 || cols == 0 {
            return scale_matrix(self, beta, DenseViewMut { cells: y, window: Window::row_major((rows, 1)) });
        }
        let [alpha, beta] = [a.alpha, beta].map(AlignedScalar);
        let x = self.read(x.gpu())?;
        let y = self.write(y.gpu_mut())?;
        with_factor(self, a.view, a.conjugated, |GemmOperand { cells, pitch, operation }| {
            let (m, n) =
                if operation == cublasOperation_t::CUBLAS_OP_N { (rows, cols) } else { (cols, rows) };
            // SAFETY: the matrix is stored as `m` by `n`, and the vectors fit it.
            with_cublas(self, |handle| unsafe {
                by_type!(
                    T,
                    cublas,
                    [cublasSgemv_v2_64, cublasDgemv_v2_64, cublasCgemv_v2_64, cublasZgemv_v2_64](
                        handle,
                        operation,
                        m as i64,
                        n as i64,
                        alpha.as_ptr().cast(),
                        cells.raw(),
                        pitch,
                        x.raw(),
                        1,
                        beta.as_ptr().cast(),
                        y.raw(),
                        1
                    )
                )
            })
        })
    }

    fn gemm<T: Scalar>(&self, a: Left<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) -> Result<()> {
        if [c.window.rows, c.window.cols, b.window.rows].contains(&0) {
            return scale_matrix(self, beta, c);
        }
        let suits = c.window.row_pitch().or(c.window.transpose().row_pitch()).is_some();
        self.updating(c, suits, beta != T::default(), |c| {
            let factors = match c.window.transpose().row_pitch() {
                Some(_) => {
                    return gemm_by_columns(self, [(a.view, a.conjugated), (b, false)], [a.alpha, beta], c);
                }
                None => [(b.transpose(), false), (a.view.transpose(), a.conjugated)],
            };
            gemm_by_columns(self, factors, [a.alpha, beta], c.transpose())
        })
    }
}

/// A matrix as cuBLAS takes it.
struct GemmOperand<'a, T> {
    cells: Ptr<'a, T>,
    pitch: i64,
    operation: cublasOperation_t,
}

/// Lends `job` a view that is not empty, or a copy if cuBLAS cannot read it: it needs neighboring
/// cells, and conjugates only what it transposes.
fn with_factor<T: Scalar>(
    cuda: &Cuda,
    view: DenseView<T>,
    conjugated: bool,
    job: impl FnOnce(GemmOperand<T>) -> Result<()>,
) -> Result<()> {
    let by_columns = view.window.transpose().row_pitch().filter(|_| !conjugated);
    cuda.reading(view, by_columns.or(view.window.row_pitch()).is_some(), |view| {
        let operation = match (by_columns, conjugated) {
            (Some(_), _) => cublasOperation_t::CUBLAS_OP_N,
            (None, false) => cublasOperation_t::CUBLAS_OP_T,
            (None, true) => cublasOperation_t::CUBLAS_OP_C,
        };
        let pitch = by_columns.or(view.window.row_pitch()).expect("other views were copied") as i64;
        job(GemmOperand { cells: cuda.read(view.cells.gpu())?.skip(view.window.start), pitch, operation })
    })
}

/// `c = alpha * a * b + beta * c`, for a `c` that is held by columns. Each factor may be conjugated.
fn gemm_by_columns<T: Scalar>(
    cuda: &Cuda,
    [a, b]: [(DenseView<T>, bool); 2],
    scalars: [T; 2],
    c: DenseViewMut<T>,
) -> Result<()> {
    let [m, n, k] = [c.window.rows, c.window.cols, b.0.window.rows].map(|size| size as i64);
    let pitch = c.window.transpose().row_pitch().expect("other views were copied") as i64;
    let [alpha, beta] = scalars.map(AlignedScalar);
    let c = cuda.write(c.cells.gpu_mut())?.skip(c.window.start);
    with_factor(cuda, a.0, a.1, |a| {
        with_factor(cuda, b.0, b.1, |b| {
            // SAFETY: the three matrices have these sizes and pitches, and `c` lies in a buffer of its own.
            with_cublas(cuda, |handle| unsafe {
                by_type!(
                    T,
                    cublas,
                    [cublasSgemm_v2_64, cublasDgemm_v2_64, cublasCgemm_v2_64, cublasZgemm_v2_64](
                        handle,
                        a.operation,
                        b.operation,
                        m,
                        n,
                        k,
                        alpha.as_ptr().cast(),
                        a.cells.raw(),
                        a.pitch,
                        b.cells.raw(),
                        b.pitch,
                        beta.as_ptr().cast(),
                        c.raw(),
                        pitch
                    )
                )
            })
        })
    })
}
