//! The answer of a solve, which is the `x` with the lowest residual, whether or not that is low enough.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::best::BestSoFar;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::scalar::Scalar;

/// The answer of a solve: a vector, or a matrix with a column for each right-hand side. [`Solve`](crate::Solve) has an
/// example.
pub struct Solution<T, X = DenseVector<T>> {
    x: X,
    iterations: usize,
    residuals: Vec<f64>,
    relative_residual: f64,
    values: PhantomData<T>,
}

impl<T: Scalar, X> Solution<T, X> {
    /// The solution.
    pub fn x(&self) -> &X {
        &self.x
    }

    /// The solution, without a copy.
    pub fn into_x(self) -> X {
        self.x
    }

    /// The steps taken, for the right-hand side that took the most. Each has one product with the matrix, or two under
    /// BiCGSTAB and LSMR.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The Euclidean norm of `b - A x`, computed from `x` itself. Of several, it is the largest. Under damping, the norm of
    /// `x` times that counts too.
    pub fn residual(&self) -> f64 {
        self.residuals.iter().copied().fold(0.0, f64::max)
    }

    /// The [`residual`](Self::residual) of each right-hand side.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// The residual over the norm of `b`, or 0 if that is 0. Of several, it is the largest.
    pub fn relative_residual(&self) -> f64 {
        self.relative_residual
    }
}

impl<T: Scalar> Solution<T, DenseMatrix<T>> {
    pub(super) fn new(x: DenseMatrix<T>) -> Self {
        Self { x, iterations: 0, residuals: Vec::new(), relative_residual: 0.0, values: PhantomData }
    }

    /// Takes the next columns from a block.
    pub(super) fn take(
        &mut self,
        columns: Range<usize>,
        best: &BestSoFar<T>,
        iterations: usize,
    ) -> Result<()> {
        let rows = 0..self.x.shape().0;
        for quality in &best.qualities[..columns.len()] {
            self.residuals.push(quality.residual);
            self.relative_residual = self.relative_residual.max(quality.relative_residual);
        }
        self.iterations = self.iterations.max(iterations);
        let own = best.x.view().slice(rows.clone(), 0..columns.len())?;
        self.x.view_mut().slice(rows, columns)?.copy_from(own)
    }

    pub(super) fn into_vector(self) -> Result<Solution<T>> {
        let Self { x, iterations, residuals, relative_residual, values } = self;
        Ok(Solution { x: x.into_vector()?, iterations, residuals, relative_residual, values })
    }
}

impl<T: Scalar, X: fmt::Debug> fmt::Debug for Solution<T, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = f.debug_struct("Solution");
        summary
            .field("x", &self.x)
            .field("iterations", &self.iterations)
            .field("residual", &self.residual())
            .finish()
    }
}
