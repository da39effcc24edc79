//! What the decompositions give.

use crate::algebra::number::Real;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;

/// The largest singular values of `A` and their vectors, with `A right = left diag(values)`. [`Svd`](crate::Svd) has an
/// example.
///
/// The entry of the largest magnitude in each right vector is positive, as in scikit-learn.
pub struct SingularTriplets<T> {
    pub(super) pairs: Eigenpairs<T>,
    pub(super) left: DenseMatrix<T>,
}

/// Some eigenvalues of `A` and their vectors, with `A vectors = vectors diag(values)`. [`Eigen`](crate::Eigen) has an
/// example.
///
/// The entry of the largest magnitude in each vector is positive.
pub struct Eigenpairs<T> {
    pub(super) values: DenseVector<T>,
    pub(super) vectors: DenseMatrix<T>,
    pub(super) residuals: Vec<f64>,
    pub(super) iterations: usize,
}

debug_summary!([T: Real] SingularTriplets<T>: left, right, iterations);
debug_summary!([T: Real] Eigenpairs<T>: vectors, iterations);

impl<T: Real> SingularTriplets<T> {
    /// The values, falling. One that is lost in the rounding of the first is 0.
    pub fn values(&self) -> &DenseVector<T> {
        self.pairs.values()
    }

    /// The left vectors, as orthonormal columns.
    pub fn left(&self) -> &DenseMatrix<T> {
        &self.left
    }

    /// The right vectors, as orthonormal columns.
    pub fn right(&self) -> &DenseMatrix<T> {
        self.pairs.vectors()
    }

    /// For each triplet, the larger norm of `A v - s u` and `A^T u - s v`, computed from the vectors themselves.
    pub fn residuals(&self) -> &[f64] {
        self.pairs.residuals()
    }

    /// The products with a block of vectors, each of which was by both the matrix and its transpose.
    pub fn iterations(&self) -> usize {
        self.pairs.iterations()
    }

    /// The left vectors, the values and the right vectors, without a copy.
    pub fn into_parts(self) -> (DenseMatrix<T>, DenseVector<T>, DenseMatrix<T>) {
        (self.left, self.pairs.values, self.pairs.vectors)
    }
}

impl<T: Real> Eigenpairs<T> {
    /// The values, the most wanted first.
    pub fn values(&self) -> &DenseVector<T> {
        &self.values
    }

    /// The vectors, as orthonormal columns.
    pub fn vectors(&self) -> &DenseMatrix<T> {
        &self.vectors
    }

    /// For each pair, the norm of `A v - value v`, computed from the vector itself.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// The products with a block of vectors.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The values and the vectors, without a copy.
    pub fn into_parts(self) -> (DenseVector<T>, DenseMatrix<T>) {
        (self.values, self.vectors)
    }
}
