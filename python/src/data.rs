//! One Python type for whatever lives on a device.

use std::any::Any;
use std::sync::Arc;

use pyo3::prelude::*;
use sparring::{Csr, DenseMatrix, DenseVector, Device, Neighbors, Prepared, Real, Result, SparseVector};

use crate::errors::invalid;

pub enum Content<T> {
    Sparse(Csr<T>),
    Prepared(Prepared<T>),
    /// It is stored by rows.
    Dense(DenseMatrix<T>),
    SparseVector(SparseVector<T>),
    DenseVector(DenseVector<T>),
    Neighbors(Neighbors<T>),
}

/// A matrix, a vector or the lists of a search. It never changes, so clones share it.
#[pyclass(frozen, from_py_object, module = "sparring._native")]
#[derive(Clone)]
pub struct Data {
    /// A [`Content`] of `f32` or `f64`.
    content: Arc<dyn Any + Send + Sync>,
    pub device: Device,
    #[pyo3(get)]
    pub is_double: bool,
    /// A vector is one row. The lists of a search have a row for each query, and state no columns.
    #[pyo3(get)]
    pub shape: (usize, usize),
    /// The number of stored values.
    #[pyo3(get)]
    pub size: usize,
}

impl<T: Real> From<Content<T>> for Data {
    fn from(content: Content<T>) -> Self {
        let (device, shape, size) = match &content {
            Content::Sparse(matrix) => (matrix.device(), matrix.shape(), matrix.nnz()),
            Content::Prepared(matrix) => (matrix.device(), matrix.shape(), matrix.nnz()),
            Content::Dense(matrix) => (matrix.device(), matrix.shape(), matrix.shape().0 * matrix.shape().1),
            Content::SparseVector(vector) => (vector.device(), (1, vector.len()), vector.nnz()),
            Content::DenseVector(vector) => (vector.device(), (1, vector.len()), vector.len()),
            Content::Neighbors(found) => (found.device(), (found.len(), 0), found.total()),
        };
        let is_double = size_of::<T>() == size_of::<f64>();
        Self { content: Arc::new(content), device, is_double, shape, size }
    }
}

impl<T: Real> From<Csr<T>> for Data {
    fn from(matrix: Csr<T>) -> Self {
        Content::Sparse(matrix).into()
    }
}

impl<T: Real> From<DenseMatrix<T>> for Data {
    fn from(matrix: DenseMatrix<T>) -> Self {
        Content::Dense(matrix).into()
    }
}

impl<T: Real> From<DenseVector<T>> for Data {
    fn from(vector: DenseVector<T>) -> Self {
        Content::DenseVector(vector).into()
    }
}

impl Data {
    pub fn content<T: Real>(&self) -> Result<&Content<T>> {
        self.content.downcast_ref().ok_or_else(|| invalid("the operands differ in their value types"))
    }

    pub fn sparse<T: Real>(&self) -> Result<&Csr<T>> {
        match self.content()? {
            Content::Sparse(matrix) => Ok(matrix),
            _ => Err(invalid("an operand is not a sparse matrix")),
        }
    }

    pub fn dense<T: Real>(&self) -> Result<&DenseMatrix<T>> {
        match self.content()? {
            Content::Dense(matrix) => Ok(matrix),
            _ => Err(invalid("an operand is not a dense matrix")),
        }
    }

    pub fn vector<T: Real>(&self) -> Result<&DenseVector<T>> {
        match self.content()? {
            Content::DenseVector(vector) => Ok(vector),
            _ => Err(invalid("an operand is not a dense vector")),
        }
    }
}

#[pymethods]
impl Data {
    #[getter(device)]
    fn device_name(&self) -> String {
        self.device.to_string()
    }
}
