//! Device arrays that other code made, copied and checked on the GPU.
//!
//! Only indices that fail the check go to the host, whose own check then names the cause and place.

use super::construct::{Axis, checked_indices, checked_offsets};
use super::raw::RawAccess;
use crate::backend::cuda::selection::{narrow_indices, narrow_offsets};
use crate::backend::structure::{Indices, Structure};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::{Coo, Triplets};
use crate::data::dense::DenseMatrix;
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::{Result, check_dimensions, check_size};
use crate::runtime::buffer::Buffer;
use crate::scalar::{Index, Scalar};

impl RawAccess {
    /// Copies a vector from device memory.
    ///
    /// # Safety
    ///
    /// This holds for every import. Each pointer is to as many items as the sizes say, in memory that
    /// this GPU can read. Work that writes them has finished, or is enqueued on [`stream`](Self::stream).
    /// Their content may be anything: it is checked. Once the call returns, they may be freed.
    ///
    /// ```
    /// use sparring::{DenseVector, Device};
    ///
    /// let Ok(device) = Device::cuda(0) else { return Ok(()) };
    /// let x = DenseVector::new(&device, &[1.0f32, 2.0, 3.0])?;
    /// let raw = device.raw_access()?;
    /// // SAFETY: two values follow the first.
    /// let tail = unsafe { raw.import_vector(2, raw.vector(&x)?.wrapping_add(1))? };
    /// assert_eq!(tail.to_vec()?, [2.0, 3.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub unsafe fn import_vector<T: Scalar>(&self, len: usize, values: *const T) -> Result<DenseVector<T>> {
        check_size("the length of a vector", len)?;
        // SAFETY: as the caller promises.
        Ok(DenseVector { values: unsafe { self.cuda.import(values, len)? }.into() })
    }

    /// Copies a matrix that is stored row after row, without gaps.
    ///
    /// # Safety
    ///
    /// As for [`import_vector`](Self::import_vector).
    pub unsafe fn import_matrix<T: Scalar>(
        &self,
        shape: (usize, usize),
        cells: *const T,
    ) -> Result<DenseMatrix<T>> {
        check_dimensions(shape)?;
        // SAFETY: as the caller promises.
        Ok(DenseMatrix::from_rows(shape, unsafe { self.cuda.import(cells, shape.0 * shape.1)? }.into()))
    }

    /// [`SparseVector::new`], from `nnz` indices and values in device memory.
    ///
    /// # Safety
    ///
    /// As for [`import_vector`](Self::import_vector).
    pub unsafe fn import_sparse_vector<T: Scalar>(
        &self,
        len: usize,
        nnz: usize,
        indices: *const impl Index,
        values: *const T,
    ) -> Result<SparseVector<T>> {
        check_size("the length of a vector", len)?;
        // SAFETY: as the caller promises.
        let (cols, values) =
            unsafe { (self.indices(("vector", len), indices, nnz)?, self.cuda.import(values, nnz)?) };
        SparseVector::from_entries(len, cols, values.into())
    }

    /// [`Coo::from_triplets`], from `nnz` rows, columns and values in device memory.
    ///
    /// # Safety
    ///
    /// As for [`import_vector`](Self::import_vector).
    pub unsafe fn import_coo<T: Scalar, I: Index>(
        &self,
        shape: (usize, usize),
        nnz: usize,
        rows: *const I,
        cols: *const I,
        values: *const T,
    ) -> Result<Coo<T>> {
        check_dimensions(shape)?;
        // SAFETY: as the caller promises.
        let given = unsafe {
            let rows = self.indices(("row", shape.0), rows, nnz)?;
            let cols = self.indices(("column", shape.1), cols, nnz)?;
            Triplets { rows, cols, values: self.cuda.import(values, nnz)?.into() }
        };
        Ok(Coo::from_canonical(shape, self.cuda.canonical_triplets(shape, given)?))
    }

    /// [`Csr::from_compressed`], from arrays in device memory: an offset for each row and one more,
    /// and `nnz` indices and values.
    ///
    /// # Safety
    ///
    /// As for [`import_vector`](Self::import_vector).
    pub unsafe fn import_csr<T: Scalar>(
        &self,
        shape: (usize, usize),
        nnz: usize,
        offsets: *const impl Index,
        indices: *const impl Index,
        values: *const T,
    ) -> Result<Csr<T>> {
        check_dimensions(shape)?;
        // SAFETY: as the caller promises.
        unsafe {
            self.import_compressed([("row", shape.0), ("column", shape.1)], nnz, offsets, indices, values)
        }
        .map(Csr)
    }

    /// As [`import_csr`](Self::import_csr), with an offset for each column and a row for each entry.
    ///
    /// # Safety
    ///
    /// As for [`import_vector`](Self::import_vector).
    pub unsafe fn import_csc<T: Scalar>(
        &self,
        shape: (usize, usize),
        nnz: usize,
        offsets: *const impl Index,
        indices: *const impl Index,
        values: *const T,
    ) -> Result<Csc<T>> {
        check_dimensions(shape)?;
        // SAFETY: as the caller promises.
        unsafe {
            self.import_compressed([("column", shape.1), ("row", shape.0)], nnz, offsets, indices, values)
        }
        .map(Csc)
    }

    /// # Safety
    /// As for [`Self::import_csr`].
    unsafe fn import_compressed<T: Scalar>(
        &self,
        [major, minor]: [Axis; 2],
        nnz: usize,
        offsets: *const impl Index,
        indices: *const impl Index,
        values: *const T,
    ) -> Result<Compressed<T>> {
        let cuda = &self.cuda;
        // SAFETY: as the caller promises.
        let (cols, given, values) = unsafe {
            (
                self.indices(minor, indices, nnz)?,
                cuda.import(offsets, major.1 + 1)?,
                cuda.import(values, nnz)?,
            )
        };
        let offsets = match narrow_offsets(cuda, &given, nnz)? {
            Some(offsets) => offsets,
            None => checked_offsets(&self.device(), major, &Buffer::from(given).to_vec()?, nnz)?,
        };
        let rows = cuda.expand(&offsets, nnz)?;
        Compressed::from_entries((major.1, minor.1), Triplets { rows, cols, values: values.into() })
    }

    /// # Safety
    /// As for [`Self::import_vector`].
    unsafe fn indices(&self, axis: Axis, indices: *const impl Index, nnz: usize) -> Result<Indices> {
        check_size("the number of entries", nnz)?;
        // SAFETY: as the caller promises.
        let given = unsafe { self.cuda.import(indices, nnz)? };
        match narrow_indices(&self.cuda, &given, axis.1)? {
            Some(indices) => Ok(indices),
            None => checked_indices(&self.device(), axis, &Buffer::from(given).to_vec()?),
        }
    }
}
