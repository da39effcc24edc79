//! The steps of k-means. Its centers are the columns of a dense matrix that is stored by rows.
//!
//! A squared distance is first estimated as `|x|^2 + |c|^2 - 2 x.c`, in the value type. Where cancellation leaves that
//! in doubt, it is computed exactly: the squared differences at the row's entries, plus what those leave of `|c|^2`.

use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// An estimate serves as a distance if it is this many times its possible error.
pub(crate) const TRUSTED_RATIO: usize = 1000;

/// An estimate for a row of `n` entries is within `(ROUNDINGS + 4 sqrt(n))` roundings of `|x|^2 + |c|^2`.
pub(crate) const ROUNDINGS: usize = 8;

pub(crate) struct Centers<T> {
    /// It has a row for each column of the data, and at least one column.
    pub(crate) cells: DenseMatrix<T>,
    /// The squared norm of each center, as a rounded sum and then the error of that.
    pub(crate) squares: Buffer<f64>,
}

impl<T: Real> Centers<T> {
    pub(crate) fn count(&self) -> usize {
        self.cells.shape().1
    }
}

pub(crate) trait Clustering {
    fn centers<T: Real>(&self, cells: DenseMatrix<T>) -> Result<Centers<T>>;

    /// Each row's nearest center, which is the lowest among equals, and its squared distance.
    fn nearest_centers<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
    ) -> Result<(Buffer<u32>, Buffer<f64>)>;

    /// The squared distance from each row to each center, or the row's cap if that is less.
    fn squared_distances<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
        caps: Option<&Buffer<f64>>,
    ) -> Result<DenseMatrix<f64>>;

    /// Sets each center to the weighted sum of its rows, over its divisor. It is added in double precision, in a fixed
    /// order. `columns` holds the transpose of the data, and each label is that of a center.
    fn move_centers<T: Real>(
        &self,
        columns: &Compressed<T>,
        labels_and_weights: (&Buffer<u32>, &Buffer<f64>),
        divisors: &[f64],
        cells: &mut DenseMatrix<T>,
    ) -> Result<()>;
}
