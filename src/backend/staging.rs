//! Copies of dense operands whose strides a routine cannot take.

use super::structure::Structure;
use crate::data::dense::DenseMatrix;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

pub(crate) trait Staging: Structure {
    /// A copy of the cells, stored by rows.
    fn copy_by_rows<T: Scalar>(&self, view: DenseView<T>) -> Result<DenseMatrix<T>> {
        let mut copy = DenseMatrix::for_overwrite(&view.device(), view.shape())?;
        self.copy_matrix(view, copy.view_mut()).map(|()| copy)
    }

    /// Gives `job` the view if it `suits`, or else a copy that is stored by rows.
    fn reading<T: Scalar, O>(
        &self,
        view: DenseView<T>,
        suits: bool,
        job: impl FnOnce(DenseView<T>) -> Result<O>,
    ) -> Result<O> {
        if suits { job(view) } else { job(self.copy_by_rows(view)?.view()) }
    }

    /// As [`Self::reading`], and copies the cells back. They are copied in only if the job reads them.
    fn updating<T: Scalar>(
        &self,
        view: DenseViewMut<T>,
        suits: bool,
        is_read: bool,
        job: impl FnOnce(DenseViewMut<T>) -> Result<()>,
    ) -> Result<()> {
        if suits {
            return job(view);
        }
        let mut copy = match is_read {
            false => DenseMatrix::for_overwrite(&view.device(), view.shape())?,
            true => self.copy_by_rows(DenseView { cells: view.cells, window: view.window })?,
        };
        job(copy.view_mut())?;
        self.copy_matrix(copy.view(), view)
    }
}

impl<B: Structure> Staging for B {}
