//! Borrowed, strided parts of a dense matrix.

use std::ops::Range;

use super::debug_summary;
use crate::error::{MAX_SIZE, Result, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// Where the cells of a matrix lie in a buffer. No two cells share a position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) start: usize,
    pub(crate) row_stride: usize,
    pub(crate) col_stride: usize,
}

impl Window {
    pub(crate) fn row_major((rows, cols): (usize, usize)) -> Self {
        Self { rows, cols, start: 0, row_stride: cols.max(1), col_stride: 1 }
    }

    pub(crate) fn shape(self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    #[inline]
    pub(crate) fn position(self, row: usize, col: usize) -> usize {
        self.start + row * self.row_stride + col * self.col_stride
    }

    /// The distance between rows, if it is within the limit of size and each row's cells lie side by side.
    pub(crate) fn row_pitch(self) -> Option<usize> {
        let pitch = if self.rows > 1 { self.row_stride } else { self.cols };
        ((self.cols <= 1 || self.col_stride == 1) && pitch <= MAX_SIZE).then_some(pitch.max(1))
    }

    /// Whether the cells are all of a buffer of this length, row after row.
    pub(crate) fn fills(self, len: usize) -> bool {
        self.rows * self.cols == len && self.row_pitch() == Some(self.cols)
    }

    pub(crate) fn transpose(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    fn slice(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        check_range("rows", &rows, self.rows)?;
        check_range("columns", &cols, self.cols)?;
        let start =
            if rows.is_empty() || cols.is_empty() { 0 } else { self.position(rows.start, cols.start) };
        Ok(Self { rows: rows.len(), cols: cols.len(), start, ..self })
    }

    fn step_by(self, row_step: usize, col_step: usize) -> Result<Self> {
        ensure!(row_step > 0 && col_step > 0, "steps must be at least 1, not {row_step} and {col_step}");
        let row_step = row_step.min(self.rows.max(1));
        let col_step = col_step.min(self.cols.max(1));
        Ok(Self {
            rows: self.rows.div_ceil(row_step),
            cols: self.cols.div_ceil(col_step),
            row_stride: self.row_stride * row_step,
            col_stride: self.col_stride * col_step,
            ..self
        })
    }
}

/// Refuses a range that runs backward, or past `len`.
pub(crate) fn check_range(what: &str, range: &Range<usize>, len: usize) -> Result<()> {
    ensure!(
        range.start <= range.end && range.end <= len,
        "the {what} {range:?} are not a range within 0..{len}"
    );
    Ok(())
}

/// Some cells of a [`DenseMatrix`], borrowed for reading. Operations that take a view also take a
/// `&DenseMatrix`.
///
/// ```
/// use sparring::{DenseMatrix, Device};
///
/// let matrix = DenseMatrix::new(&Device::auto(), (2, 3), &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// let corners = matrix.view().step_by(1, 2)?.transpose();
/// assert_eq!(corners.to_vec()?, [1.0, 4.0, 3.0, 6.0]);
/// assert_eq!(matrix.view().slice(1..2, 1..3)?.to_vec()?, [5.0, 6.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// [`DenseMatrix`]: super::dense::DenseMatrix
#[derive(Clone, Copy)]
pub struct DenseView<'a, T> {
    pub(crate) cells: &'a Buffer<T>,
    pub(crate) window: Window,
}

/// A [`DenseView`] that an operation may write to. Operations that take one also take a
/// `&mut DenseMatrix`.
pub struct DenseViewMut<'a, T> {
    pub(crate) cells: &'a mut Buffer<T>,
    pub(crate) window: Window,
}

macro_rules! shared_methods {
    ($view:ident) => {
        debug_summary!([T: Scalar] $view<'_, T>: shape, device);

        impl<T: Scalar> $view<'_, T> {
            /// Rows and columns.
            pub fn shape(&self) -> (usize, usize) {
                self.window.shape()
            }

            /// Where the cells live.
            pub fn device(&self) -> Device {
                self.cells.device()
            }

            /// The same cells with rows and columns swapped.
            pub fn transpose(self) -> Self {
                Self { window: self.window.transpose(), ..self }
            }

            /// The cells in these rows and columns.
            pub fn slice(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
                Ok(Self { window: self.window.slice(rows, cols)?, ..self })
            }

            /// Every `row_step`-th row and every `col_step`-th column, from the first on.
            pub fn step_by(self, row_step: usize, col_step: usize) -> Result<Self> {
                Ok(Self { window: self.window.step_by(row_step, col_step)?, ..self })
            }
        }
    };
}

shared_methods!(DenseView);
shared_methods!(DenseViewMut);
