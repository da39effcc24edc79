//! Dense linear algebra. Shapes fit, and any of them may be empty.

use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// The left factor of a product: `alpha` times some cells, or their conjugates.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a, T> {
    pub(crate) alpha: T,
    pub(crate) view: DenseView<'a, T>,
    pub(crate) conjugated: bool,
}

pub(crate) trait Blas {
    /// The sum of `x[i] * y[i]`, with `x` conjugated if asked.
    fn dot<T: Scalar>(&self, x: &Buffer<T>, conjugated: bool, y: &Buffer<T>) -> Result<T>;

    /// The Euclidean norm, without overflow in squares.
    fn norm<T: Scalar>(&self, x: &Buffer<T>) -> Result<T::Magnitude>;

    /// `y += alpha * x`.
    fn axpy<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<()>;

    /// `x *= alpha`.
    fn scale<T: Scalar>(&self, alpha: T, x: &mut Buffer<T>) -> Result<()>;

    /// `y = a * x + beta * y`. If `beta` is 0, `y` is not read.
    fn dense_gemv<T: Scalar>(&self, a: Left<T>, x: &Buffer<T>, beta: T, y: &mut Buffer<T>) -> Result<()>;

    /// `c = a * b + beta * c`, for any strides. If `beta` is 0, `c` is not read.
    fn gemm<T: Scalar>(&self, a: Left<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) -> Result<()>;
}
