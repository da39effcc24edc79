//! Conversions between formats. All run on the device that holds the data.

use std::ops::Range;

use super::example::example;
use crate::backend::dispatch;
use crate::backend::staging::Staging;
use crate::backend::structure::{Indices, Structure};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::{Coo, Triplets};
use crate::data::dense::DenseMatrix;
use crate::data::pattern::Pattern;
use crate::data::vector::{DenseVector, SparseVector};
use crate::data::view::{DenseView, Window, check_range};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

impl<T: Scalar> Csr<T> {
    /// The same matrix, held by columns.
    #[doc = example!(Csr, "assert_eq!(a.to_csc()?.to_host()?.values(), [7.0, 5.0]);")]
    pub fn to_csc(&self) -> Result<Csc<T>> {
        dispatch!(self.device(), |backend| backend.transpose(&self.0)).map(Csc)
    }

    /// The same matrix as triplets.
    #[doc = example!(Csr, "assert_eq!(a.to_coo()?.to_host()?.rows(), [0, 1]);")]
    pub fn to_coo(&self) -> Result<Coo<T>> {
        let pattern = self.pattern();
        let device = self.device();
        let rows = dispatch!(device, |backend| backend.rows_of(pattern))?;
        let cols = pattern.indices().to_device(&device)?;
        let values = self.0.values.to_device(&device)?;
        Ok(Coo::from_canonical(self.shape(), Triplets { rows, cols, values }))
    }

    /// The same matrix with every cell stored.
    #[doc = example!(Csr, "assert_eq!(a.to_dense()?.to_vec()?, [0.0, 5.0, 7.0, 0.0]);")]
    pub fn to_dense(&self) -> Result<DenseMatrix<T>> {
        let rows = dispatch!(self.device(), |backend| backend.rows_of(self.pattern()))?;
        dense(self.shape(), &rows, self.pattern().indices(), &self.0.values)
    }

    /// A copy of some neighboring rows.
    #[doc = example!(Csr, "assert_eq!(a.slice_rows(1..2)?.to_dense()?.to_vec()?, [7.0, 0.0]);")]
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<Self> {
        check_range("rows", &rows, self.shape().0)?;
        dispatch!(self.device(), |backend| backend.slice_rows(&self.0, rows)).map(Self)
    }
}

impl Pattern {
    /// A copy of some neighboring rows.
    #[doc = example!(Csr, "assert_eq!(a.pattern().slice_rows(1..2)?.to_host()?.indices(), [0]);")]
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<Self> {
        check_range("rows", &rows, self.rows())?;
        Ok(dispatch!(self.device(), |backend| backend.slice_pattern(self, rows))?.0)
    }
}

impl<T: Scalar> Csc<T> {
    /// Which cells are stored. A [`Pattern`] is held by rows, so this takes a sort. That of the
    /// transpose, `transpose().pattern()`, is free.
    #[doc = example!(Csc, "assert_eq!(a.pattern()?.to_host()?.indices(), [1, 0]);")]
    pub fn pattern(&self) -> Result<Pattern> {
        Ok(self.to_csr()?.pattern().clone())
    }

    /// The same matrix, held by rows.
    #[doc = example!(Csc, "assert_eq!(a.to_csr()?.to_host()?.values(), [5.0, 7.0]);")]
    pub fn to_csr(&self) -> Result<Csr<T>> {
        Ok(self.transpose().to_csc()?.transpose())
    }

    /// The same matrix as triplets.
    #[doc = example!(Csc, "assert_eq!(a.to_coo()?.to_host()?.values(), [5.0, 7.0]);")]
    pub fn to_coo(&self) -> Result<Coo<T>> {
        self.transpose().to_coo()?.to_transpose()
    }

    /// The same matrix with every cell stored.
    #[doc = example!(Csc, "assert_eq!(a.to_dense()?.to_vec()?, [0.0, 5.0, 7.0, 0.0]);")]
    pub fn to_dense(&self) -> Result<DenseMatrix<T>> {
        let cols = dispatch!(self.device(), |backend| backend.rows_of(&self.0.pattern))?;
        dense(self.shape(), self.0.pattern.indices(), &cols, &self.0.values)
    }
}

impl<T: Scalar> Coo<T> {
    /// Which cells are stored.
    #[doc = example!(Coo, "assert_eq!(a.pattern()?.to_host()?.indices(), [1, 0]);")]
    pub fn pattern(&self) -> Result<Pattern> {
        Ok(self.to_csr()?.pattern().clone())
    }

    /// The same matrix, held by rows.
    #[doc = example!(Coo, "assert_eq!(a.to_csr()?.to_host()?.offsets(), [0, 1, 2]);")]
    pub fn to_csr(&self) -> Result<Csr<T>> {
        let Triplets { rows, cols, values } = &*self.entries;
        let device = self.device();
        let offsets = dispatch!(device, |backend| backend.compress(rows, self.shape().0))?;
        let pattern = Pattern::from_canonical(self.shape().1, offsets, cols.to_device(&device)?);
        Ok(Csr(Compressed::new(pattern, values.to_device(&device)?)))
    }

    /// The same matrix, held by columns.
    #[doc = example!(Coo, "assert_eq!(a.to_csc()?.to_host()?.values(), [7.0, 5.0]);")]
    pub fn to_csc(&self) -> Result<Csc<T>> {
        Ok(self.to_transpose()?.to_csr()?.transpose())
    }

    /// The transpose. Unlike that of the compressed formats, it takes a sort.
    #[doc = example!(Coo, "assert_eq!(a.to_transpose()?.to_host()?.values(), [7.0, 5.0]);")]
    pub fn to_transpose(&self) -> Result<Self> {
        let Triplets { rows, cols, values } = &*self.entries;
        let (height, width) = self.shape();
        let entries =
            dispatch!(self.device(), |backend| backend.transpose_entries(rows, cols, values, width))?;
        Ok(Self::from_canonical((width, height), entries))
    }

    /// The same matrix with every cell stored.
    #[doc = example!(Coo, "assert_eq!(a.to_dense()?.to_vec()?, [0.0, 5.0, 7.0, 0.0]);")]
    pub fn to_dense(&self) -> Result<DenseMatrix<T>> {
        dense(self.shape(), &self.entries.rows, &self.entries.cols, &self.entries.values)
    }
}

impl<T: Scalar> SparseVector<T> {
    /// The same vector with every entry stored. [`SparseVector::new`] has an example.
    pub fn to_dense(&self) -> Result<DenseVector<T>> {
        let mut dense = DenseVector::zeros(&self.device(), self.len())?;
        dense.scatter(self).map(|()| dense)
    }

    /// The matrix that has this vector as its only row.
    #[doc = example!(vectors, "assert_eq!(sparse.to_row()?.to_dense()?.to_vec()?, [3.0, 0.0, 4.0]);")]
    pub fn to_row(&self) -> Result<Csr<T>> {
        let device = self.device();
        let offsets = Buffer::from_slice(&device, &[0, self.nnz() as u32])?;
        let pattern = Pattern::from_canonical(self.len(), offsets, self.indices.to_device(&device)?);
        Ok(Csr(Compressed::new(pattern, self.values.clone())))
    }
}

impl<T: Scalar> DenseView<'_, T> {
    /// A copy of the cells, stored by rows.
    pub fn to_matrix(&self) -> Result<DenseMatrix<T>> {
        dispatch!(self.device(), |backend| backend.copy_by_rows(*self))
    }

    /// Reads the cells back, row after row.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let Window { start, rows, cols, .. } = self.window;
        if self.window == (Window { start, ..Window::row_major((rows, cols)) }) {
            return self.cells.read(start..start + rows * cols);
        }
        self.to_matrix()?.cells.to_vec()
    }
}

impl<T: Scalar> DenseMatrix<T> {
    /// Reads the cells back, row after row, however they are stored.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

/// A matrix of zeros but for the given distinct cells.
fn dense<T: Scalar>(
    shape: (usize, usize),
    rows: &Indices,
    cols: &Indices,
    values: &Buffer<T>,
) -> Result<DenseMatrix<T>> {
    let mut matrix = DenseMatrix::zeros(&values.device(), shape)?;
    dispatch!(values.device(), |backend| backend.scatter(rows, cols, values, matrix.view_mut()))?;
    Ok(matrix)
}
