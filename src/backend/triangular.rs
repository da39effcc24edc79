//! Solving with a triangular matrix.

use std::ops::RangeInclusive;

use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// The part of a square matrix that a [`TriangularSolver`](crate::TriangularSolver) uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal, and the entries below it.
    Lower,
    /// The diagonal, and the entries above it.
    Upper,
    /// Ones on the diagonal, whatever is stored there, and the entries below it.
    UnitLower,
    /// Ones on the diagonal, whatever is stored there, and the entries above it.
    UnitUpper,
}

impl Triangle {
    pub(crate) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(crate) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    /// The values of column less row at which it reads the matrix.
    pub(crate) fn band(self) -> RangeInclusive<i32> {
        let gap = i32::from(self.is_unit());
        if self.is_lower() { i32::MIN..=-gap } else { gap..=i32::MAX }
    }
}

/// A square matrix with entries only in the triangle's band, and no zero on the diagonal.
#[derive(Clone)]
pub(crate) struct System<T> {
    pub(crate) matrix: Compressed<T>,
    pub(crate) triangle: Triangle,
}

pub(crate) trait Triangular {
    /// Solves `A x = b`, without reading `x`.
    fn solve<T: Scalar>(&self, system: &System<T>, b: &Buffer<T>, x: &mut Buffer<T>) -> Result<()>;

    /// Solves `A X = B`.
    fn solve_matrix<T: Scalar>(&self, system: &System<T>, b: DenseView<T>) -> Result<DenseMatrix<T>>;
}
