//! A sparse matrix times a vector, over any semiring.
//!
//! Both back ends add terms into a workspace that stays with the matrix: a sum for each row of the
//! result, and a bit that says whether the row got a term. Reading the result out leaves the
//! workspace clean, so no call has to clear it.

use crate::algebra::semiring::Semiring;
use crate::data::operand::{AnyVector, Operand};
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// `alpha * (a * x)`, at the rows that the mask allows.
pub(crate) struct Problem<'a, T: Scalar, S> {
    pub(crate) a: Operand<'a, T>,
    pub(crate) x: AnyVector<'a, T>,
    pub(crate) alpha: Option<T>,
    pub(crate) mask: Option<VectorMask<'a, T>>,
    pub(crate) semiring: &'a S,
}

/// The stored entries of a sparse vector or the nonzero ones of a dense vector, or all the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorMask<'a, T: Scalar> {
    pub(crate) vector: AnyVector<'a, T>,
    pub(crate) complement: bool,
}

/// What becomes of the values that a dense output holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prior<T> {
    /// The output is new. Rows that the mask excludes get the semiring's zero.
    Absent,
    /// The old values are not read.
    Overwritten,
    /// The old values are multiplied by this factor, and added to the product.
    Scaled(T),
}

impl<T> Prior<T> {
    pub(crate) fn factor(self) -> Option<T> {
        if let Self::Scaled(beta) = self { Some(beta) } else { None }
    }
}

pub(crate) trait VectorProduct {
    /// The rows that got a term.
    fn gemv_sparse<T: Scalar, S: Semiring>(&self, problem: &Problem<T, S>) -> Result<SparseVector<T>>;

    /// Writes every row that the mask allows.
    fn gemv_dense<T: Scalar, S: Semiring>(
        &self,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()>;
}
