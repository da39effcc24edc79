//! A sparse matrix times a dense matrix.

use super::multiplication::Multiplication;
use super::staging::Staging;
use crate::algebra::semiring::Semiring;
use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// `c = alpha * a * b + beta * c`, for any shapes that fit and any strides. Without a `beta`, `c` is not read. Its cells
/// outside the mask stay as they are.
pub(crate) struct SpmmProblem<'a, T, S> {
    pub(crate) a: Operand<'a, T>,
    pub(crate) b: DenseView<'a, T>,
    pub(crate) beta: Option<T>,
    pub(crate) how: Multiplication<'a, T, S>,
}

impl<T: Scalar, S> SpmmProblem<'_, T, S> {
    /// Gives `job` both dense matrices, each copied and stored by rows unless it `suits`.
    pub(super) fn staged(
        &self,
        backend: &impl Staging,
        c: DenseViewMut<T>,
        [b_suits, c_suits]: [bool; 2],
        job: impl FnOnce(DenseView<T>, DenseViewMut<T>) -> Result<()>,
    ) -> Result<()> {
        let is_read = self.beta.is_some() || self.how.mask.is_some();
        backend.reading(self.b, b_suits, |b| backend.updating(c, c_suits, is_read, |c| job(b, c)))
    }
}

pub(crate) trait Spmm {
    /// Views that are stored by rows are quickest.
    fn spmm<T: Scalar, S: Semiring>(&self, problem: &SpmmProblem<T, S>, c: DenseViewMut<T>) -> Result<()>;
}
