//! From a dense matrix to a sparse one, in two steps.

use crate::algebra::predicate::Keep;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

pub(crate) trait Sparsify {
    /// The cells whose values are kept.
    fn kept_cells<T: Scalar>(&self, values: DenseView<T>, keep: &Keep<T>) -> Result<Pattern>;

    /// The value at each entry of a pattern of the same shape.
    fn values_at<T: Scalar>(&self, values: DenseView<T>, pattern: &Pattern) -> Result<Buffer<T>>;
}

pub(super) fn check_kept(count: usize) -> Result<()> {
    check_size("the number of cells kept", count)
}
