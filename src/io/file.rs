//! A file's matrix, between being read and being put on a device.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use super::contents::{Contents, FileLayout, Rounded, ValueType};
use super::libsvm::{Annotations, IndexBase};
use super::triplets::FileTriplets;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::error::{Error, MAX_SIZE, Result, check_size, ensure};
use crate::ops::example::example;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// A matrix that was read and checked, in host memory, at the file's own precision.
///
/// The `to_` methods put it on a device. They sort the entries, sum duplicates in double precision,
/// and round the values to `T`. A value too large for `T`, or a complex file for a real `T`, is an error.
///
/// Handing it to [`write`](super::write) converts the file to another format, and keeps its value
/// type and, from LIBSVM to LIBSVM, its labels.
///
#[doc = example!(file,
    "assert_eq!((file.shape(), file.value_type()), ((2, 3), sparring::io::ValueType::F64));"
    "assert!(!file.is_dense());"
    "sparring::io::write(path.with_extension(\"npz\"), &file)?;"
)]
pub struct MatrixFile {
    pub(super) path: PathBuf,
    pub(super) contents: Contents,
    pub(super) libsvm: Option<Annotations>,
    /// The number that messages give the first row. It is 0 unless this is a block of a file.
    pub(super) first_row: usize,
}

impl MatrixFile {
    /// Rows and columns. An array of one dimension is one row.
    pub fn shape(&self) -> (usize, usize) {
        self.contents.orient(self.contents.shape)
    }

    /// The type of the file's values.
    pub fn value_type(&self) -> ValueType {
        self.contents.values.value_type()
    }

    /// Whether single precision holds each value as it is.
    pub fn is_exact_in_f32(&self) -> bool {
        self.contents.values.are_exact_in_f32()
    }

    /// For a LIBSVM file, the index base that it was read with.
    pub fn index_base(&self) -> Option<IndexBase> {
        self.libsvm.as_ref().map(|annotations| annotations.base)
    }

    /// How many values the file holds, with its duplicates, zeros and mirror images. The matrix has
    /// at most as many entries.
    pub fn stored_values(&self) -> usize {
        self.contents.values.len()
    }

    /// Whether the file stores every cell. Its zeros are then not entries of a sparse matrix.
    pub fn is_dense(&self) -> bool {
        matches!(self.contents.layout, FileLayout::Dense)
    }

    /// Swaps rows and columns, without moving any data.
    ///
    #[doc = example!(file, "assert_eq!(file.into_transpose().shape(), (3, 2));")]
    #[must_use]
    pub fn into_transpose(mut self) -> Self {
        self.contents.transposed = !self.contents.transposed;
        self
    }

    /// Gives a LIBSVM file at least this many columns, since that format leaves out empty ones at the
    /// end. They are the file's own columns, also after a transpose. Other formats keep their shape.
    ///
    #[doc = example!(file, "assert_eq!(file.widen(10)?.shape(), (2, 10));")]
    pub fn widen(mut self, cols: usize) -> Result<Self> {
        check_size("the number of columns", cols)?;
        if self.libsvm.is_some() {
            self.contents.shape.1 = self.contents.shape.1.max(cols);
        }
        Ok(self)
    }

    /// The matrix as CSR.
    ///
    #[doc = example!(file, "assert_eq!(file.to_csr::<f32>(&device)?.to_host()?.values(), [5.0, 7.0]);")]
    pub fn to_csr<T: Scalar>(&self, device: &Device) -> Result<Csr<T>> {
        self.compress(device, false)
    }

    /// The matrix as CSC.
    ///
    #[doc = example!(file, "assert_eq!(file.to_csc::<f32>(&device)?.to_host()?.values(), [7.0, 5.0]);")]
    pub fn to_csc<T: Scalar>(&self, device: &Device) -> Result<Csc<T>> {
        Ok(self.compress(device, true)?.transpose())
    }

    /// The matrix as COO, which takes no memory for empty rows or columns.
    ///
    #[doc = example!(file, "assert_eq!(file.to_coo::<f64>(&device)?.to_host()?.cols(), [2, 0]);")]
    pub fn to_coo<T: Scalar>(&self, device: &Device) -> Result<Coo<T>> {
        let build = |FileTriplets { rows, cols, values }| {
            Coo::from_triplets(device, self.shape(), &rows, &cols, &values)
        };
        match self.if_distinct(|values| build(FileTriplets::new(&self.contents, values)?), Coo::nnz)? {
            Some(matrix) => Ok(matrix),
            None => build(self.summed()?),
        }
    }

    /// The matrix with every cell stored.
    ///
    #[doc = example!(file, "assert_eq!(file.to_dense::<f32>(&device)?.to_vec()?, [0.0, 0.0, 5.0, 7.0, 0.0, 0.0]);")]
    pub fn to_dense<T: Scalar>(&self, device: &Device) -> Result<DenseMatrix<T>> {
        match (self.is_dense(), self.contents.transposed) {
            (true, false) => DenseMatrix::new(device, self.shape(), &self.cells()?),
            (true, true) => DenseMatrix::from_column_major(device, self.shape(), &self.cells()?),
            (false, _) => self.to_coo(device)?.to_dense(),
        }
    }

    /// The CSR of the matrix, or of its transpose.
    fn compress<'a, T: Scalar>(&'a self, device: &Device, transpose: bool) -> Result<Csr<T>> {
        let (height, width) = self.shape();
        let build = |FileTriplets { rows, cols, values }| match transpose {
            false => Csr::from_checked_triplets(device, (height, width), &rows, &cols, &values),
            true => Csr::from_checked_triplets(device, (width, height), &cols, &rows, &values),
        };
        let as_stored = |values: Cow<'a, [T]>| match &self.contents.layout {
            FileLayout::Compressed { offsets, indices } if self.contents.transposed == transpose => {
                Csr::from_compressed(device, self.contents.shape, offsets, indices, &values)
            }
            _ => build(FileTriplets::new(&self.contents, values)?),
        };
        match self.if_distinct(as_stored, Csr::nnz)? {
            Some(matrix) => Ok(matrix),
            None => build(self.summed()?),
        }
    }

    /// The quick way to a sparse matrix: round each value, then `build`. That is right only if no
    /// cell is given twice, which the number of `entries` reveals. Otherwise this gives `None`.
    fn if_distinct<'a, T: Scalar, M>(
        &'a self,
        build: impl FnOnce(Cow<'a, [T]>) -> Result<M>,
        entries: fn(&M) -> usize,
    ) -> Result<Option<M>> {
        if self.is_dense() {
            return build(self.cells()?).map(Some);
        }
        let Rounded { values, overflow: None } = self.round()? else { return Ok(None) };
        Ok(Some(build(values)?).filter(|matrix| entries(matrix) == self.stored_values()))
    }

    fn summed<T: Scalar>(&self) -> Result<FileTriplets<'_, T>> {
        FileTriplets::summed(&self.contents, |cell, size| self.too_large(cell, size))
    }

    /// The values of a dense file.
    fn cells<T: Scalar>(&self) -> Result<Cow<'_, [T]>> {
        let Rounded { values, overflow } = self.round()?;
        match overflow {
            None => Ok(values),
            Some(at) => Err(self.too_large(self.contents.cell(at), self.contents.values.get(at).norm())),
        }
    }

    fn round<T: Scalar>(&self) -> Result<Rounded<'_, T>> {
        ensure!(
            T::IS_COMPLEX || !self.value_type().is_complex(),
            "{}: the values are complex, but real ones are needed",
            self.path.display()
        );
        ensure!(
            self.is_dense() || self.stored_values() <= MAX_SIZE,
            "{}: the number of entries is {}, past the limit of {MAX_SIZE} for one matrix",
            self.path.display(),
            self.stored_values()
        );
        self.contents.values.round()
    }

    fn too_large(&self, (row, col): (usize, usize), size: f64) -> Error {
        let cause = match size.is_finite() {
            true => format!("has size {size:e}, too large for f32; use f64"),
            false => "is too large even for f64".into(),
        };
        let path = self.path.display();
        let row = self.first_row + row;
        Error::InvalidInput(format!("{path}: the value at row {row}, column {col} (counted from 0) {cause}"))
    }
}

impl fmt::Debug for MatrixFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatrixFile")
            .field("path", &self.path)
            .field("shape", &self.shape())
            .field("value_type", &self.value_type())
            .finish()
    }
}
