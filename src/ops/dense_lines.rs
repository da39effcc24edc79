//! The rows and columns of a dense matrix, to and from vectors. Nothing leaves the device.

use super::example::example;
use crate::backend::dispatch;
use crate::backend::structure::Structure;
use crate::data::dense::{DenseMatrix, check_cells};
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::{Result, check_shapes, check_size, ensure};
use crate::scalar::Scalar;

impl<T: Scalar> DenseVector<T> {
    /// A view of the vector as a matrix of one column.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.as_column().transpose().gemv(&dense)?.to_vec()?, [100.0]);")]
    pub fn as_column(&self) -> DenseView<'_, T> {
        DenseView { cells: &self.values, window: Window::row_major((self.len(), 1)) }
    }

    /// As [`as_column`](Self::as_column), for an operation to write to.
    pub fn as_column_mut(&mut self) -> DenseViewMut<'_, T> {
        DenseViewMut { window: Window::row_major((self.len(), 1)), cells: &mut self.values }
    }

    /// The entries as the cells of a matrix, row after row. None is copied.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.into_matrix((1, 3))?.into_vector()?.to_vec()?, [0.0, 6.0, 8.0]);")]
    pub fn into_matrix(self, shape: (usize, usize)) -> Result<DenseMatrix<T>> {
        check_cells(shape, self.len()).map(|()| DenseMatrix::from_rows(shape, self.values))
    }
}

impl<T: Scalar> DenseViewMut<'_, T> {
    /// A shorter loan of the same cells, for an operation that takes the view.
    pub fn reborrow(&mut self) -> DenseViewMut<'_, T> {
        DenseViewMut { cells: self.cells, window: self.window }
    }

    /// Overwrites the cells with those of a matrix of the same shape and device.
    pub fn copy_from<'a>(&mut self, cells: impl Into<DenseView<'a, T>>) -> Result<()> {
        let cells = cells.into();
        self.device().check_same("copy", &cells.device())?;
        check_shapes(
            "copy",
            self.shape(),
            cells.shape(),
            self.shape() == cells.shape(),
            "both need one shape",
        )?;
        dispatch!(self.device(), |backend| backend.copy_matrix(cells, self.reborrow()))
    }

    /// The vector, if the view is all of one.
    pub(super) fn as_vector_mut(&mut self) -> Option<&mut DenseVector<T>> {
        (self.shape() == (self.cells.len(), 1)).then(|| DenseVector::from_buffer_mut(self.cells))
    }
}

impl<'a, T: Scalar> DenseView<'a, T> {
    /// The vector, if the view is all of one.
    pub(super) fn as_vector(self) -> Option<&'a DenseVector<T>> {
        (self.shape() == (self.cells.len(), 1)).then(|| DenseVector::from_buffer(self.cells))
    }
}

impl<T: Scalar> DenseView<'_, T> {
    /// A copy of one row.
    pub fn row(&self, row: usize) -> Result<DenseVector<T>> {
        line("row", self.transpose(), row)
    }

    /// A copy of one column.
    pub fn column(&self, column: usize) -> Result<DenseVector<T>> {
        line("column", *self, column)
    }
}

impl<T: Scalar> DenseMatrix<T> {
    /// The cells as a vector, row after row. They are copied only if they are stored by columns.
    pub fn into_vector(self) -> Result<DenseVector<T>> {
        check_size("the number of cells", self.cells.len())?;
        let by_rows = if self.window.row_pitch().is_some() { self } else { self.view().to_matrix()? };
        Ok(DenseVector { values: by_rows.cells })
    }

    /// A copy of one row.
    ///
    #[doc = example!(DenseMatrix,
        "assert_eq!([a.row(1)?.to_vec()?, a.column(1)?.to_vec()?], [[3.0, 4.0], [2.0, 4.0]]);")]
    pub fn row(&self, row: usize) -> Result<DenseVector<T>> {
        self.view().row(row)
    }

    /// A copy of one column.
    pub fn column(&self, column: usize) -> Result<DenseVector<T>> {
        self.view().column(column)
    }

    /// Overwrites one row.
    ///
    #[doc = example!(DenseMatrix,
        "let mut a = a;"
        "a.set_row(0, &a.column(1)?)?;"
        "assert_eq!(a.to_vec()?, [2.0, 4.0, 3.0, 4.0]);")]
    pub fn set_row(&mut self, row: usize, values: &DenseVector<T>) -> Result<()> {
        check_line("set_row", self.view(), self.shape().1, values)?;
        set_line("row", self.view_mut().transpose(), row, values)
    }

    /// Overwrites one column.
    pub fn set_column(&mut self, column: usize, values: &DenseVector<T>) -> Result<()> {
        check_line("set_column", self.view(), self.shape().0, values)?;
        set_line("column", self.view_mut(), column, values)
    }
}

fn check_line<T: Scalar>(
    operation: &'static str,
    matrix: DenseView<T>,
    cells: usize,
    values: &DenseVector<T>,
) -> Result<()> {
    matrix.device().check_same(operation, &values.device())?;
    check_shapes(
        operation,
        matrix.shape(),
        (values.len(), 1),
        values.len() == cells,
        "each cell needs one value",
    )
}

fn check_number(axis: &str, number: usize, count: usize) -> Result<()> {
    ensure!(number < count, "there is no {axis} {number}: the matrix has {count}, counted from 0");
    Ok(())
}

/// A column of the view, which messages call by the name of its `axis`.
fn line<T: Scalar>(axis: &str, view: DenseView<T>, number: usize) -> Result<DenseVector<T>> {
    let (rows, cols) = view.shape();
    check_number(axis, number, cols)?;
    Ok(DenseVector { values: view.slice(0..rows, number..number + 1)?.to_matrix()?.cells })
}

fn set_line<T: Scalar>(
    axis: &str,
    view: DenseViewMut<T>,
    number: usize,
    values: &DenseVector<T>,
) -> Result<()> {
    let (rows, cols) = view.shape();
    check_number(axis, number, cols)?;
    let target = view.slice(0..rows, number..number + 1)?;
    dispatch!(values.device(), |backend| backend.copy_matrix(values.as_column(), target))
}
