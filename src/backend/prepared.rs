//! Products with a matrix that is laid out once. Each sum has a fixed order, so results repeat bit for bit.
//!
//! The operand of each problem is `rows`, perhaps conjugated. Its layouts are made on first use, and stay with it.

use super::gemv::{Prior, Problem};
use super::spmm::SpmmProblem;
use crate::algebra::semiring::Semiring;
use crate::data::compressed::Compressed;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

pub(crate) trait PreparedProducts {
    /// Makes every layout now, and gives their size in bytes.
    fn lay_out<T: Scalar>(&self, rows: &Compressed<T>) -> Result<usize>;

    /// As `gemv_dense`, for a dense `x`.
    fn prepared_gemv<T: Scalar, S: Semiring>(
        &self,
        rows: &Compressed<T>,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()>;

    fn prepared_spmm<T: Scalar, S: Semiring>(
        &self,
        rows: &Compressed<T>,
        problem: &SpmmProblem<T, S>,
        c: DenseViewMut<T>,
    ) -> Result<()>;
}
