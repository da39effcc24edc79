//! A sparse matrix times a dense matrix.

use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

pub(crate) trait Spmm {
    /// `c = alpha * a * b + beta * c`, for any shapes that fit and any strides. If `beta` is 0, `c`
    /// is not read. Views that are stored by rows are quickest.
    fn spmm<T: Scalar>(
        &self,
        alpha: T,
        a: Operand<T>,
        b: DenseView<T>,
        beta: T,
        c: DenseViewMut<T>,
    ) -> Result<()>;
}
