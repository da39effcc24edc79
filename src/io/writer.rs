//! What can be written, whole or in blocks of rows.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use num_complex::{Complex32, Complex64};

use super::contents::{FileValues, ValueType};
use super::file::MatrixFile;
use super::options::Options;
use super::output::{FileWriter, WriteRequest};
use crate::algebra::number::Real;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::vector::DenseVector;
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

impl Options {
    /// Gives the rows of a LIBSVM file that is written the labels of one that was read. It does nothing if that
    /// file has another format, or was transposed.
    #[must_use]
    pub fn labels_of(mut self, file: &MatrixFile) -> Self {
        let own = file.libsvm.as_ref().filter(|_| !file.contents.transposed);
        self.labels = own.map(|own| own.labels.clone()).or(self.labels);
        self
    }

    /// Like [`write`](super::write), with these options.
    ///
    /// ```
    /// # use sparring::{DenseMatrix, Device, io::{IndexBase, Options}};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("cells.svm");
    /// let matrix = DenseMatrix::new(&Device::auto(), (1, 1), &[0.5])?;
    /// Options::new().index_base(IndexBase::Zero).write(&path, &matrix)?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "0 0:0.5\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write(&self, path: impl AsRef<Path>, matrix: &impl Writable) -> Result<()> {
        matrix.write_to(path.as_ref(), self)
    }

    /// Starts a file of this shape, to be written in blocks of rows. [`Writer`] has an example.
    pub fn writer<T: Scalar>(&self, path: impl AsRef<Path>, shape: (usize, usize)) -> Result<Writer<T>> {
        let output = WriteRequest::new::<T>(path.as_ref(), self, shape).open()?;
        Ok(Writer { output, values: PhantomData })
    }
}

/// Writes a matrix in blocks of rows, so that all of it is never in memory.
///
/// The file appears on [`finish`](Self::finish); dropping the writer leaves nothing. Matrix Market
/// is written in coordinate form, since its arrays go by column.
///
/// ```
/// use sparring::{Csr, DenseMatrix, Device, io};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("rows.npy");
///
/// let device = Device::auto();
/// let mut writer = io::Options::new().writer(&path, (2, 2))?;
/// writer.append(&Csr::from_triplets(&device, (1, 2), &[0], &[1], &[5.0f32])?)?;
/// writer.append_dense(&DenseMatrix::new(&device, (1, 2), &[7.0, 8.0])?)?;
/// writer.finish()?;
///
/// assert_eq!(io::read(&path)?.to_dense::<f32>(&device)?.to_vec()?, [0.0, 5.0, 7.0, 8.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer<T> {
    output: FileWriter,
    values: PhantomData<T>,
}

impl<T: Scalar> Writer<T> {
    /// Writes the next rows. Stored zeros stay entries.
    pub fn append(&mut self, rows: &Csr<T>) -> Result<()> {
        self.output.append_sparse(&rows.to_coo()?)
    }

    /// Writes the next rows. Sparse formats leave out their zeros.
    pub fn append_dense(&mut self, rows: &DenseMatrix<T>) -> Result<()> {
        self.output.append_dense(rows.shape(), &rows.to_vec()?)
    }

    /// Completes the file and gives it its name. It is an error if rows are missing.
    pub fn finish(self) -> Result<()> {
        self.output.finish()
    }
}

impl<T: Real> Writer<T> {
    /// Writes the next rows of a graph of queries by corpus rows. Each row stays nearest first, as UMAP and
    /// scikit-learn take it, except in LIBSVM, whose indices must rise. A neighbor at distance 0 is a stored zero,
    /// so `.npy` is refused.
    pub fn append_neighbors(&mut self, lists: &Neighbors<T>) -> Result<()> {
        self.output.append_neighbors(lists)
    }
}

impl<T> fmt::Debug for Writer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}

/// What [`write`](super::write) takes: [`Csr`], [`Csc`], [`Coo`], [`DenseMatrix`] or [`MatrixFile`]; or a
/// [`DenseVector`], which is one column, or in `.npy` an array of one dimension.
pub trait Writable: WriteTo {}

/// What the library needs of a [`Writable`]. Other crates cannot name it, which seals `Writable`.
pub trait WriteTo {
    #[doc(hidden)]
    fn write_to(&self, path: &Path, options: &Options) -> Result<()>;
}

impl<T: Scalar> Writable for Csr<T> {}
impl<T: Scalar> Writable for Csc<T> {}
impl<T: Scalar> Writable for Coo<T> {}
impl<T: Scalar> Writable for DenseMatrix<T> {}
impl<T: Scalar> Writable for DenseVector<T> {}
impl Writable for MatrixFile {}

impl<T: Scalar> WriteTo for Csr<T> {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        self.to_coo()?.write_to(path, options)
    }
}

impl<T: Scalar> WriteTo for Csc<T> {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        self.to_coo()?.write_to(path, options)
    }
}

impl<T: Scalar> WriteTo for Coo<T> {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        WriteRequest::new::<T>(path, options, self.shape()).write_sparse(self)
    }
}

impl<T: Scalar> WriteTo for DenseMatrix<T> {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        WriteRequest::new::<T>(path, options, self.shape()).write_dense(&self.to_vec()?)
    }
}

impl<T: Scalar> WriteTo for DenseVector<T> {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        let request = WriteRequest::new::<T>(path, options, (self.len(), 1));
        WriteRequest { is_vector: true, ..request }.write_dense(&self.to_vec()?)
    }
}

impl WriteTo for MatrixFile {
    fn write_to(&self, path: &Path, options: &Options) -> Result<()> {
        match self.value_type() {
            ValueType::Integer | ValueType::F64 => self.write_as::<f64>(path, options),
            ValueType::F32 => self.write_as::<f32>(path, options),
            ValueType::Complex32 => self.write_as::<Complex32>(path, options),
            ValueType::Complex64 => self.write_as::<Complex64>(path, options),
        }
    }
}

impl MatrixFile {
    fn write_as<T: Scalar>(&self, path: &Path, options: &Options) -> Result<()> {
        let options = &options.clone().labels_of(self);
        let request = WriteRequest {
            path,
            options,
            shape: self.shape(),
            value_type: self.value_type(),
            is_vector: false,
        };
        if let FileValues::Integer(integers) = &self.contents.values {
            self.check_integers(integers)?;
        }
        if self.is_dense() {
            return request.write_dense(&self.to_dense::<T>(&Device::cpu())?.to_vec()?);
        }
        let summed = self.to_coo::<T>(&Device::cpu())?;
        self.check_integers(summed.entries.values.host())?;
        request.write_sparse(&summed)
    }

    /// Refuses to pass off integers that were rounded on reading as exact.
    fn check_integers<T: Scalar>(&self, values: &[T]) -> Result<()> {
        const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        let exact = |value: &T| value.to_complex().re.abs() < FIRST_INEXACT;
        ensure!(
            self.value_type() != ValueType::Integer || values.iter().all(exact),
            "{}: integers of size 2^53 or more cannot be converted exactly",
            self.path.display()
        );
        Ok(())
    }
}
