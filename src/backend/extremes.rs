//! The smallest and the largest of real values.

use super::structure::Indices;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// Which of some values is wanted. Either is NaN if one of the values is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extreme {
    Smallest,
    Largest,
}

pub(crate) trait Extremes {
    /// Of each two values at one position.
    fn pair_extremes<T: Real>(&self, a: &Buffer<T>, b: &Buffer<T>, which: Extreme) -> Result<Buffer<T>>;

    /// Of each row, whose empty cells count as 0. The matrix has a column.
    fn row_extremes<T: Real>(&self, matrix: &Compressed<T>, which: Extreme) -> Result<Buffer<T>>;

    /// The positions, rising, of the `k` largest entries of each row. Ties go to the lower column, and NaN comes last.
    fn find_largest<T: Real>(&self, matrix: &Compressed<T>, k: usize) -> Result<Indices>;
}
