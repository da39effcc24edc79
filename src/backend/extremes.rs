//! The smallest and the largest of real values.

use super::structure::Indices;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// Which of some values is wanted. Either is NaN if one of the values is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extreme {
    Smallest,
    Largest,
}

/// A key that rises with a cell's magnitude in single precision, and then falls with its row. It is odd for a negative cell.
#[inline]
pub(super) fn dominance(cell: f64, row: u32) -> u64 {
    u64::from((cell.abs() as f32).to_bits()) << 32 | u64::from(!row << 1 | u32::from(cell < 0.0))
}

pub(crate) trait Extremes {
    /// Of each two values at one position.
    fn pair_extremes<T: Real>(&self, a: &Buffer<T>, b: &Buffer<T>, which: Extreme) -> Result<Buffer<T>>;

    /// Of each row, whose empty cells count as 0. The matrix has a column.
    fn row_extremes<T: Real>(&self, matrix: &Compressed<T>, which: Extreme) -> Result<Buffer<T>>;

    /// For each column of a matrix that is stored by rows, the largest [`dominance`] of its cells. It has a row and a column.
    fn column_dominance<T: Real>(&self, matrix: &DenseMatrix<T>) -> Result<Vec<u64>>;

    /// The positions, rising, of the `k` largest entries of each row. Ties go to the lower column, and NaN comes last.
    fn find_largest<T: Real>(&self, matrix: &Compressed<T>, k: usize) -> Result<Indices>;
}
