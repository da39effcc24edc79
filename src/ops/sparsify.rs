//! From dense to sparse, on the device: first the pattern, then as often as needed the values.

use crate::algebra::number::Real;
use crate::algebra::predicate::{Keep, Predicate};
use crate::backend::dispatch;
use crate::backend::sparsify::Sparsify;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::dense::DenseMatrix;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::{Result, check_shapes};
use crate::scalar::Scalar;

impl Pattern {
    /// The cells of a dense matrix whose values a predicate keeps. For the pattern of the
    /// transpose, pass `matrix.view().transpose()`, which copies nothing.
    ///
    /// ```
    /// use sparring::{DenseMatrix, Device, MagnitudeAbove, Pattern};
    ///
    /// let weights = DenseMatrix::new(&Device::auto(), (2, 2), &[0.01f32, -3.0, 0.02, 0.0])?;
    /// let large = Pattern::from_dense(weights.view().transpose(), MagnitudeAbove(0.1))?;
    /// assert_eq!(large.to_host()?.into_parts(), (vec![0, 0, 1], vec![0]));
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_dense<'a, T: Real>(
        values: impl Into<DenseView<'a, T>>,
        predicate: impl Predicate,
    ) -> Result<Self> {
        kept_cells(values.into(), &Keep::new(predicate))
    }

    /// The values of a dense matrix at these cells, as a sparse matrix that shares this pattern.
    /// Nothing is rebuilt, and the host does not wait.
    ///
    /// ```
    /// use sparring::{DenseMatrix, Device, Pattern};
    ///
    /// let device = Device::auto();
    /// let diagonal = Pattern::from_coordinates(&device, (2, 2), &[0, 1], &[0, 1])?;
    /// let values = DenseMatrix::new(&device, (2, 2), &[1.0f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(diagonal.gather(&values)?.to_host()?.values(), [1.0, 4.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn gather<'a, T: Scalar>(&self, values: impl Into<DenseView<'a, T>>) -> Result<Csr<T>> {
        let values = values.into();
        let device = self.device();
        device.check_same("gather", &values.device())?;
        let rule = "the pattern and the matrix need one shape";
        check_shapes("gather", self.shape(), values.shape(), self.shape() == values.shape(), rule)?;
        Ok(Csr(Compressed::new(self.clone(), dispatch!(device, |backend| backend.values_at(values, self))?)))
    }
}

impl<T: Scalar> DenseMatrix<T> {
    /// The cells that are not 0, held by rows.
    ///
    /// ```
    /// use sparring::{DenseMatrix, Device};
    ///
    /// let dense = DenseMatrix::new(&Device::auto(), (2, 2), &[0.0f32, 5.0, 7.0, 0.0])?;
    /// assert_eq!(dense.to_csr()?.to_host()?.values(), [5.0, 7.0]);
    /// assert_eq!(dense.to_csc()?.to_host()?.values(), [7.0, 5.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn to_csr(&self) -> Result<Csr<T>> {
        nonzeros(self.view())
    }

    /// The cells that are not 0, held by columns. [`to_csr`](Self::to_csr) has an example.
    pub fn to_csc(&self) -> Result<Csc<T>> {
        Ok(nonzeros(self.view().transpose())?.transpose())
    }
}

fn kept_cells<T: Scalar>(values: DenseView<T>, keep: &Keep<T>) -> Result<Pattern> {
    dispatch!(values.device(), |backend| backend.kept_cells(values, keep))
}

fn nonzeros<T: Scalar>(values: DenseView<T>) -> Result<Csr<T>> {
    kept_cells(values, &Keep::nonzero())?.gather(values)
}
