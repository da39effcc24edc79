//! What iterative solvers and their preconditioners need beside products and triangular solves.

use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// What a value must be. Each demand includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Demand {
    Finite,
    Nonzero,
    /// Positive, and real within [`imaginary_slack`].
    Positive,
}

/// The relative spacing of the numbers of a type.
pub(crate) fn epsilon<T: Scalar>() -> f64 {
    if size_of::<T::Magnitude>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Rounding leaves the pivots of a Hermitian matrix an imaginary part. Up to this share of the real part, it
/// is taken for that: half the digits may have cancelled.
pub(crate) fn imaginary_slack<T: Scalar>() -> f64 {
    epsilon::<T>().sqrt()
}

pub(crate) trait Solvers {
    /// The position of the first of at most 2^31 - 1 values that fails a demand.
    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, demand: Demand) -> Result<Option<usize>>;

    /// ILU(0) of a square matrix that has rows, and stores its whole diagonal. The values are those of L
    /// below the diagonal, and those of U elsewhere. The rows after a zero pivot are arbitrary.
    fn incomplete_lu<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>>;

    /// `y += alpha * x`. Returns the sum of the squared magnitudes of the new `y`.
    fn axpy_and_square<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<f64>;

    /// `x += step * p`, and then `p = z + turn * p`, in one pass.
    fn step_and_turn<T: Scalar>(
        &self,
        step: T,
        turn: T,
        z: &Buffer<T>,
        p: &mut Buffer<T>,
        x: &mut Buffer<T>,
    ) -> Result<()>;
}
