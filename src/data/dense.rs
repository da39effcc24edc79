//! A matrix that stores every cell.

use super::debug_summary;
use super::view::{DenseView, DenseViewMut, Window};
use crate::error::{Result, check_dimensions, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// A matrix that stores every cell, by rows or by columns. Results are stored by rows.
///
/// Each dimension is at most 2^31 - 1; the number of cells is limited only by memory.
///
/// ```
/// use sparring::{DenseMatrix, Device};
///
/// let device = Device::auto();
/// let by_rows = DenseMatrix::new(&device, (2, 2), &[1.0f32, 2.0, 3.0, 4.0])?;
/// let by_columns = DenseMatrix::from_column_major(&device, (2, 2), &[1.0f32, 3.0, 2.0, 4.0])?;
/// assert_eq!(by_rows.to_vec()?, by_columns.to_vec()?);
/// # Ok::<(), sparring::Error>(())
/// ```
pub struct DenseMatrix<T> {
    /// Exactly the window's cells.
    pub(crate) cells: Buffer<T>,
    pub(crate) window: Window,
}

debug_summary!([T: Scalar] DenseMatrix<T>: shape, device);

impl<T: Scalar> DenseMatrix<T> {
    /// Copies cells to a device. They are given row after row.
    pub fn new(device: &Device, shape: (usize, usize), cells: &[T]) -> Result<Self> {
        check_cells(shape, cells.len())?;
        Ok(Self::from_rows(shape, Buffer::from_slice(device, cells)?))
    }

    /// Copies cells to a device. They are given, and stay, column after column.
    pub fn from_column_major(device: &Device, (rows, cols): (usize, usize), cells: &[T]) -> Result<Self> {
        check_cells((rows, cols), cells.len())?;
        Ok(Self::from_rows((cols, rows), Buffer::from_slice(device, cells)?).into_transpose())
    }

    /// A matrix of zeros.
    pub fn zeros(device: &Device, shape: (usize, usize)) -> Result<Self> {
        check_dimensions(shape)?;
        Ok(Self::from_rows(shape, Buffer::zeros(device, shape.0.saturating_mul(shape.1))?))
    }

    /// A matrix of arbitrary content, stored by rows. The dimensions are within the limit.
    pub(crate) fn for_overwrite(device: &Device, shape: (usize, usize)) -> Result<Self> {
        Ok(Self::from_rows(shape, Buffer::for_overwrite(device, shape.0.saturating_mul(shape.1))?))
    }

    pub(crate) fn from_rows(shape: (usize, usize), cells: Buffer<T>) -> Self {
        assert_eq!(cells.len(), shape.0 * shape.1, "each cell has one value");
        Self { cells, window: Window::row_major(shape) }
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.window.shape()
    }

    /// Where the cells live.
    pub fn device(&self) -> Device {
        self.cells.device()
    }

    /// The transpose. No cell moves: storage by rows becomes storage by columns.
    pub fn into_transpose(self) -> Self {
        Self { window: self.window.transpose(), ..self }
    }

    /// A copy on a device, which may be this matrix's own.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(Self { cells: self.cells.to_device(device)?, window: self.window })
    }

    /// A view of all cells, to narrow or transpose.
    pub fn view(&self) -> DenseView<'_, T> {
        DenseView { cells: &self.cells, window: self.window }
    }

    /// A view of all cells that an operation may write to.
    pub fn view_mut(&mut self) -> DenseViewMut<'_, T> {
        DenseViewMut { cells: &mut self.cells, window: self.window }
    }
}

pub(crate) fn check_cells((rows, cols): (usize, usize), given: usize) -> Result<()> {
    check_dimensions((rows, cols))?;
    let needed = rows as u64 * cols as u64;
    ensure!(given as u64 == needed, "a {rows} x {cols} matrix has {needed} cells, but {given} were given");
    Ok(())
}

impl<'a, T: Scalar> From<&'a DenseMatrix<T>> for DenseView<'a, T> {
    fn from(matrix: &'a DenseMatrix<T>) -> Self {
        matrix.view()
    }
}

impl<'a, T: Scalar> From<&'a mut DenseMatrix<T>> for DenseViewMut<'a, T> {
    fn from(matrix: &'a mut DenseMatrix<T>) -> Self {
        matrix.view_mut()
    }
}
