//! A caller's operator, made ready for the many products of one job.

use std::sync::atomic::{AtomicUsize, Ordering};

use num_complex::Complex64;

use super::{Operator, Stored, columns, product};
use crate::backend::dispatch;
use crate::backend::values::Elementwise;
use crate::data::dense::DenseMatrix;
use crate::data::operand::{Operand, Storage};
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result, check_dimensions};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::{Scalar, epsilon, magnitude};

/// On the CPU, laying a matrix out costs about a third as much as this many products with a vector, so it waits for them.
const PRODUCTS_BEFORE_LAYOUT: usize = 32;

/// Any entries that it stores are finite, and a sparse matrix is laid out once that pays.
pub(crate) struct Checked<'a, T> {
    given: &'a dyn Operator<T>,
    pub(crate) stored: Stored<'a, T>,
    shape: (usize, usize),
    device: Device,
    products: AtomicUsize,
}

impl<'a, T: Scalar> Checked<'a, T> {
    pub(crate) fn new(operation: &str, name: &str, given: &'a dyn Operator<T>) -> Result<Self> {
        let (shape, stored) = (given.shape(), given.stored()?);
        check_dimensions(shape)?;
        match &stored {
            Stored::Nothing => {}
            Stored::Sparse(matrix) => check_sparse(operation, name, matrix.operand())?,
            Stored::Prepared(matrix) => check_sparse(operation, name, matrix.operand())?,
            Stored::Dense(cells) => check_dense(operation, name, *cells)?,
        }
        Ok(Self { given, stored, shape, device: given.device(), products: AtomicUsize::new(0) })
    }

    fn for_product(&self, width: usize) -> &dyn Operator<T> {
        let is_early = || self.products.fetch_add(1, Ordering::Relaxed) < PRODUCTS_BEFORE_LAYOUT;
        match &self.stored {
            Stored::Sparse(matrix) if self.device.is_cuda() || width > 1 || !is_early() => matrix,
            _ => self.given,
        }
    }

    /// Whether a square operator equals its adjoint, but for rounding, as two pairs of random vectors show.
    pub(crate) fn is_hermitian(&self) -> Result<bool> {
        let [x, y] = [1, 2].map(|seed| columns::random(&self.device, (self.shape.0, 2), seed));
        let (x, y) = (x?, y?);
        let images = [product(self, x.view())?, product(self, y.view())?];
        let (one_way, other_way) = (columns::dots(&y, &images[0])?, columns::dots(&images[1], &x)?);
        // An operator of the caller's own may be as inexact as an inner solve.
        let slack = epsilon::<T>().powf(if matches!(self.stored, Stored::Nothing) { 0.5 } else { 2.0 / 3.0 });
        let size =
            columns::norms(&images[0])?.into_iter().chain(columns::norms(&images[1])?).fold(0.0, f64::max);
        let differs = |(one, other): (&Complex64, Complex64)| magnitude(one - other) > slack * size;
        Ok(!one_way.iter().zip(other_way).any(differs))
    }
}

impl<T: Scalar> Operator<T> for Checked<'_, T> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn device(&self) -> Device {
        self.device.clone()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.for_product(x.shape().1).apply(x, y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.for_product(x.shape().1).apply_adjoint(x, y)
    }
}

fn first_not_finite<T: Scalar>(values: &Buffer<T>) -> Result<Option<usize>> {
    dispatch!(values.device(), |backend| backend.first_unfit(values, false))
}

fn refusal(operation: &str, name: &str, value: impl Scalar, (row, column): (usize, Option<usize>)) -> Error {
    let column = column.map_or_else(String::new, |column| format!(", column {column}"));
    Error::InvalidInput(format!("{operation}: {name} holds {value} at row {row}{column} (counted from 0)"))
}

/// Refuses NaN and infinity, with their place.
pub(crate) fn check_sparse<T: Scalar>(operation: &str, name: &str, a: Operand<T>) -> Result<()> {
    let Some(entry) = first_not_finite(a.storage.values())? else { return Ok(()) };
    let (major, minor) = match a.storage {
        Storage::Compressed(matrix) => matrix.pattern.cell_of(entry)?,
        Storage::Coo(matrix) => {
            (matrix.entries.rows.item(entry)? as usize, matrix.entries.cols.item(entry)? as usize)
        }
    };
    let (row, column) = if a.transposed { (minor, major) } else { (major, minor) };
    Err(refusal(operation, name, a.storage.values().item(entry)?, (row, Some(column))))
}

/// Refuses NaN and infinity, with their place.
pub(crate) fn check_dense<T: Scalar>(operation: &str, name: &str, cells: DenseView<T>) -> Result<()> {
    if first_not_finite(cells.cells)?.is_none() {
        return Ok(());
    }
    let DenseMatrix { cells, window } = cells.to_matrix()?;
    let Some(at) = first_not_finite(&cells)? else { return Ok(()) };
    Err(refusal(
        operation,
        name,
        cells.item(at)?,
        (at / window.cols, (window.cols > 1).then(|| at % window.cols)),
    ))
}
