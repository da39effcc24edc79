//! A file's matrix, between being read and being put on a device.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use super::contents::{Contents, Layout, ValueType};
use super::libsvm::Labels;
use crate::backend::cpu::assemble::assemble;
use crate::backend::cpu::structure::expand;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::error::{Error, Result, check_size, ensure};
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::Scalar;

/// Writes a doc example that starts with `file`, a 2 x 3 matrix.
macro_rules! example {
    ($($line:literal),*) => {
        concat!(
            "```\n",
            "# let (folder, device) = (tempfile::tempdir()?, sparring::Device::auto());\n",
            "# let path = folder.path().join(\"counts.svm\");\n",
            "std::fs::write(&path, \"0 3:5\\n0 1:7\\n\")?;\n",
            "let file = sparring::io::read(&path)?;\n",
            $($line, "\n",)*
            "# Ok::<(), Box<dyn std::error::Error>>(())\n```"
        )
    };
}

/// A matrix that was read and checked, in host memory, at the file's own precision.
///
/// The `to_` methods put it on a device. They sort the entries, sum duplicates and round the values
/// to `T`. A value too large for `T`, or a complex file for a real `T`, is an error.
///
/// Handing it to [`write`](super::write) converts the file to another format, and keeps its value
/// type and, from LIBSVM to LIBSVM, its labels.
///
#[doc = example!(
    "assert_eq!((file.shape(), file.value_type()), ((2, 3), sparring::io::ValueType::F64));",
    "assert!(!file.is_dense());",
    "sparring::io::write(path.with_extension(\"npz\"), &file)?;"
)]
pub struct MatrixFile {
    pub(super) path: PathBuf,
    pub(super) contents: Contents,
    /// Present for a LIBSVM file.
    pub(super) labels: Option<Labels>,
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

    /// Whether the file stores every cell. Its zeros are then not entries of a sparse matrix.
    pub fn is_dense(&self) -> bool {
        matches!(self.contents.layout, Layout::Dense)
    }

    /// Swaps rows and columns, without moving any data.
    ///
    #[doc = example!("assert_eq!(file.into_transpose().shape(), (3, 2));")]
    #[must_use]
    pub fn into_transpose(mut self) -> Self {
        self.contents.transposed = !self.contents.transposed;
        self
    }

    /// Gives a LIBSVM file at least this many columns, since that format leaves out empty ones at the
    /// end. They are the file's own columns, also after a transpose. Other formats keep their shape.
    ///
    #[doc = example!("assert_eq!(file.widen(10)?.shape(), (2, 10));")]
    pub fn widen(mut self, cols: usize) -> Result<Self> {
        check_size("the number of columns", cols)?;
        if self.labels.is_some() {
            self.contents.shape.1 = self.contents.shape.1.max(cols);
        }
        Ok(self)
    }

    /// The matrix as CSR.
    ///
    #[doc = example!("assert_eq!(file.to_csr::<f32>(&device)?.to_host()?.values(), [5.0, 7.0]);")]
    pub fn to_csr<T: Scalar>(&self, device: &Device) -> Result<Csr<T>> {
        self.compress(device, false)
    }

    /// The matrix as CSC.
    ///
    #[doc = example!("assert_eq!(file.to_csc::<f32>(&device)?.to_host()?.values(), [7.0, 5.0]);")]
    pub fn to_csc<T: Scalar>(&self, device: &Device) -> Result<Csc<T>> {
        Ok(self.compress(device, true)?.transpose())
    }

    /// The matrix as COO, which takes no memory for empty rows or columns.
    ///
    #[doc = example!("assert_eq!(file.to_coo::<f64>(&device)?.to_host()?.cols(), [2, 0]);")]
    pub fn to_coo<T: Scalar>(&self, device: &Device) -> Result<Coo<T>> {
        let (rows, cols, values) = self.triplets()?;
        Coo::from_triplets(device, self.shape(), &rows, &cols, &values)
    }

    /// The matrix with every cell stored.
    ///
    #[doc = example!("assert_eq!(file.to_dense::<f32>(&device)?.to_vec()?, [0.0, 0.0, 5.0, 7.0, 0.0, 0.0]);")]
    pub fn to_dense<T: Scalar>(&self, device: &Device) -> Result<DenseMatrix<T>> {
        match (self.is_dense(), self.contents.transposed) {
            (true, false) => DenseMatrix::new(device, self.shape(), &self.values()?),
            (true, true) => DenseMatrix::from_column_major(device, self.shape(), &self.values()?),
            (false, _) => self.to_coo(device)?.to_dense(),
        }
    }

    /// The CSR of the matrix, or of its transpose.
    fn compress<T: Scalar>(&self, device: &Device, transpose: bool) -> Result<Csr<T>> {
        let Contents { shape, layout, transposed, .. } = &self.contents;
        if let Layout::Compressed { offsets, indices } = layout
            && *transposed == transpose
        {
            return Csr::from_compressed(device, *shape, offsets, indices, &self.values()?);
        }
        let ((rows, cols, values), (height, width)) = (self.triplets()?, self.shape());
        let build = |shape, rows, cols| match device.is_cuda() {
            true => Csr::from_triplets(device, shape, rows, cols, &values),
            // The reader has checked every index, so its arrays need no copy.
            false => assemble(shape, rows, cols, &values).map(Csr),
        };
        match transpose {
            false => build((height, width), &rows, &cols),
            true => build((width, height), &cols, &rows),
        }
    }

    fn triplets<T: Scalar>(&self) -> Result<Triplets<'_, T>> {
        let values = self.values()?;
        let (rows, cols, values) = match &self.contents.layout {
            Layout::Triplets { rows, cols } => (rows.into(), cols.into(), values),
            Layout::Compressed { offsets, indices } => (expand(offsets)?.into(), indices.into(), values),
            Layout::Dense => nonzeros(&values, self.contents.shape.1)?,
        };
        let (rows, cols) = self.contents.orient((rows, cols));
        Ok((rows, cols, values))
    }

    pub(super) fn values<T: Scalar>(&self) -> Result<Cow<'_, [T]>> {
        let path = self.path.display();
        ensure!(
            T::IS_COMPLEX || !self.value_type().is_complex(),
            "{path}: the values are complex, but real ones are needed"
        );
        self.contents.values.cast().map_err(|(position, size)| {
            let (row, col) = self.contents.cell(position);
            Error::InvalidInput(format!(
                "{path}: the value at row {row}, column {col} (counted from 0) has size {size:e}, \
                 too large for f32; use f64"
            ))
        })
    }
}

type Triplets<'a, T> = (Cow<'a, [u32]>, Cow<'a, [u32]>, Cow<'a, [T]>);

fn nonzeros<T: Scalar>(cells: &[T], width: usize) -> Result<Triplets<'static, T>> {
    let nonzeros = cells.iter().enumerate().filter(|&(_, &value)| value != T::default());
    let count = nonzeros.clone().count();
    check_size("the number of entries", count)?;
    let (mut rows, mut cols, mut values) =
        (host::with_capacity(count)?, host::with_capacity(count)?, host::with_capacity(count)?);
    for (position, &value) in nonzeros {
        rows.push((position / width) as u32);
        cols.push((position % width) as u32);
        values.push(value);
    }
    Ok((rows.into(), cols.into(), values.into()))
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
