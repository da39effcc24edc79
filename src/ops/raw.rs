//! Mixing safe objects with raw CUDA calls. [`Device::raw_access`] is the way in.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use sparring_sys::cublas::cublasHandle_t;
use sparring_sys::cusparse::{cudaStream_t, cusparseHandle_t, cusparseIndexType_t};

use crate::backend::cuda::Cuda;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::neighbors::Neighbors;
use crate::data::vector::{DenseVector, SparseVector};
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cublas::new_cublas;
use crate::runtime::cuda::cusparse::new_cusparse;
use crate::runtime::cuda::gpu::Gpu;
use crate::runtime::cuda::library::Owned;
use crate::runtime::device::{Device, Kind};
use crate::scalar::Scalar;

const INDEX_TYPE: cusparseIndexType_t = cusparseIndexType_t::CUSPARSE_INDEX_32I;

/// A stretch of raw work on a GPU: it gives out the stream, library handles and device pointers.
///
/// Getting a pointer is safe, and orders the stream after earlier work on that array. Using it is
/// sound if you:
///
/// - enqueue the work on [`stream`](Self::stream) before this value is dropped;
/// - keep the object borrowed until then, in the way that you passed it;
/// - write only through `*mut` pointers, and stay inside the arrays.
///
/// Later operations, on any stream, then wait for your work, and so does freeing.
///
/// ```
/// use sparring::sys::cublas::{self, cublasStatus_t};
/// use sparring::{DenseVector, Device};
///
/// let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let mut x = DenseVector::new(&device, &[1.0f32, 2.0])?;
/// {
///     let raw = device.raw_access()?;
///     let values = raw.vector_mut(&mut x)?;
///     // SAFETY: the vector has two values, and is left alone until `raw` is dropped.
///     let status = raw.with_cublas(|handle| unsafe {
///         cublas::library().unwrap().cublasSscal_v2(handle, 2, &3.0, values, 1)
///     })?;
///     assert_eq!(status, cublasStatus_t::CUBLAS_STATUS_SUCCESS);
/// }
/// assert_eq!(x.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub struct RawAccess {
    pub(super) cuda: Cuda,
    /// The GPU's context is current on one thread.
    thread: PhantomData<*const ()>,
}

/// The arrays of a [`Csr`], a [`Csc`] or some [`Neighbors`]. Indices count from 0.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawCompressed<T> {
    /// Where each row (in CSC, column) starts, and then the number of entries.
    pub offsets: *const c_void,
    /// The column (in CSC, the row) of each entry.
    pub indices: *const c_void,
    /// The value of each entry.
    pub values: *const T,
    /// The type of an offset. Read it: a later version may choose a wider one.
    pub offset_type: cusparseIndexType_t,
    /// The type of an index.
    pub index_type: cusparseIndexType_t,
}

/// The arrays of a [`Coo`]. Indices count from 0.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawCoo<T> {
    /// The row of each entry.
    pub rows: *const c_void,
    /// The column of each entry.
    pub cols: *const c_void,
    /// The value of each entry.
    pub values: *const T,
    /// The type of a row or a column.
    pub index_type: cusparseIndexType_t,
}

/// The arrays of a [`SparseVector`]. Indices count from 0.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawSparseVector<T> {
    /// The index of each entry.
    pub indices: *const c_void,
    /// The value of each entry.
    pub values: *const T,
    /// The type of an index.
    pub index_type: cusparseIndexType_t,
}

/// The cells of a dense matrix or a view. `P` is a `*const` or a `*mut` pointer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawMatrix<P> {
    /// The first cell.
    pub cells: P,
    /// From a cell to the one below it, in cells.
    pub row_stride: usize,
    /// From a cell to the one on its right, in cells.
    pub col_stride: usize,
}

impl<P> RawMatrix<P> {
    fn new(cells: P, window: Window) -> Self {
        Self { cells, row_stride: window.row_stride, col_stride: window.col_stride }
    }
}

impl Device {
    /// Starts raw work on this GPU, and makes its primary context current on this thread, where it
    /// stays: every other call leaves the thread's context as it was. Fails on the CPU. [`RawAccess`]
    /// has an example.
    pub fn raw_access(&self) -> Result<RawAccess> {
        let gpu =
            self.gpu().ok_or_else(|| Error::InvalidInput("raw access needs a GPU, not the CPU".into()))?;
        gpu.context.bind()?;
        RawAccess::new(gpu)
    }
}

/// A handle for callers, apart from the library's own, which they could misconfigure.
struct Lent<X>(Owned<X>);

impl RawAccess {
    /// Dropping it gives the thread its earlier context back.
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self { cuda: Cuda::new(gpu)?, thread: PhantomData })
    }

    /// The GPU.
    pub fn device(&self) -> Device {
        Device(Kind::Cuda(self.cuda.gpu))
    }

    /// The stream to enqueue on. It is not ordered with the null stream.
    pub fn stream(&self) -> cudaStream_t {
        self.cuda.stream().cast()
    }

    /// Lends `job` a cuSPARSE handle that is set to the stream. Later calls may get it again, so
    /// undo any setting that you change.
    pub fn with_cusparse<R>(&self, job: impl FnOnce(cusparseHandle_t) -> R) -> Result<R> {
        self.cuda.gpu.context.bind()?;
        self.cuda.borrow(|| new_cusparse(&self.cuda).map(Lent), |handle| Ok(job(handle.0.raw())))
    }

    /// As [`with_cusparse`](Self::with_cusparse), for cuBLAS.
    pub fn with_cublas<R>(&self, job: impl FnOnce(cublasHandle_t) -> R) -> Result<R> {
        self.cuda.gpu.context.bind()?;
        self.cuda.borrow(|| new_cublas(&self.cuda).map(Lent), |handle| Ok(job(handle.0.raw())))
    }

    /// The arrays of a matrix, to read.
    pub fn csr<T: Scalar>(&self, matrix: &Csr<T>) -> Result<RawCompressed<T>> {
        self.compressed(&matrix.0)
    }

    /// The arrays of a matrix, to read.
    pub fn csc<T: Scalar>(&self, matrix: &Csc<T>) -> Result<RawCompressed<T>> {
        self.compressed(&matrix.0)
    }

    /// The arrays of a matrix, to read.
    pub fn coo<T: Scalar>(&self, matrix: &Coo<T>) -> Result<RawCoo<T>> {
        let rows = self.read(&matrix.entries.rows)?.cast();
        let cols = self.read(&matrix.entries.cols)?.cast();
        Ok(RawCoo { rows, cols, values: self.read(&matrix.entries.values)?, index_type: INDEX_TYPE })
    }

    /// The lists of a search, to read: a row for each query, whose indices are its neighbors, nearest
    /// first, and whose values are their distances.
    pub fn neighbors<T: Scalar>(&self, found: &Neighbors<T>) -> Result<RawCompressed<T>> {
        Ok(RawCompressed {
            offsets: self.read(&found.offsets)?.cast(),
            indices: self.read(&found.ids)?.cast(),
            values: self.read(&found.distances)?,
            offset_type: INDEX_TYPE,
            index_type: INDEX_TYPE,
        })
    }

    /// The arrays of a vector, to read.
    pub fn sparse_vector<T: Scalar>(&self, vector: &SparseVector<T>) -> Result<RawSparseVector<T>> {
        let indices = self.read(&vector.indices)?.cast();
        let values = self.read(&vector.values)?;
        Ok(RawSparseVector { indices, values, index_type: INDEX_TYPE })
    }

    /// The values of a vector, to read.
    pub fn vector<T: Scalar>(&self, vector: &DenseVector<T>) -> Result<*const T> {
        self.read(&vector.values)
    }

    /// The values of a vector, to read and write.
    pub fn vector_mut<T: Scalar>(&self, vector: &mut DenseVector<T>) -> Result<*mut T> {
        self.write(&mut vector.values)
    }

    /// The cells of a matrix or a view, to read.
    pub fn matrix<'a, T: Scalar>(&self, matrix: impl Into<DenseView<'a, T>>) -> Result<RawMatrix<*const T>> {
        let DenseView { cells, window } = matrix.into();
        Ok(RawMatrix::new(self.read(cells)?.wrapping_add(window.start), window))
    }

    /// The cells of a matrix or a view, to read and write.
    pub fn matrix_mut<'a, T: Scalar>(
        &self,
        matrix: impl Into<DenseViewMut<'a, T>>,
    ) -> Result<RawMatrix<*mut T>> {
        let DenseViewMut { cells, window } = matrix.into();
        Ok(RawMatrix::new(self.write(cells)?.wrapping_add(window.start), window))
    }

    /// Enqueues a copy of `len` items on the [`stream`](Self::stream). It is the way to hand a result
    /// to an array that other code owns.
    ///
    /// # Safety
    ///
    /// Both pointers are to that many items in this GPU's memory, and the two ranges do not overlap.
    /// Until the copy has run, both stay allocated, and no other stream writes either or reads `to`.
    pub unsafe fn copy<T: Copy>(&self, from: *const T, to: *mut T, len: usize) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let gpu = self.cuda.gpu;
        gpu.context.bind()?;
        let bytes = len * size_of::<T>();
        // SAFETY: as the caller promises.
        unsafe { gpu.driver.cuMemcpyDtoDAsync_v2(to as u64, from as u64, bytes, self.cuda.stream()) }
    }

    /// Copies items from this GPU into a slice, and waits for that. A large copy uses all threads.
    ///
    /// # Safety
    ///
    /// The pointer is to as many items in this GPU's memory as the slice has, and no other stream writes them.
    pub unsafe fn download<T: bytemuck::Pod>(&self, from: *const T, to: &mut [T]) -> Result<()> {
        self.cuda.gpu.context.bind()?;
        // SAFETY: as the caller promises.
        unsafe { self.cuda.download_bytes(from as u64, bytemuck::cast_slice_mut(to)) }
    }

    fn compressed<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<RawCompressed<T>> {
        Ok(RawCompressed {
            offsets: self.read(matrix.pattern.offsets())?.cast(),
            indices: self.read(matrix.pattern.indices())?.cast(),
            values: self.read(&matrix.values)?,
            offset_type: INDEX_TYPE,
            index_type: INDEX_TYPE,
        })
    }

    pub(super) fn read<T: bytemuck::Pod>(&self, buffer: &Buffer<T>) -> Result<*const T> {
        self.admit(buffer)?;
        Ok(self.cuda.read(buffer.gpu())?.raw())
    }

    fn write<T: bytemuck::Pod>(&self, buffer: &mut Buffer<T>) -> Result<*mut T> {
        self.admit(buffer)?;
        Ok(self.cuda.write(buffer.gpu_mut())?.raw())
    }

    /// Checks the device, and binds it again: the thread may have used another GPU meanwhile.
    fn admit<T: bytemuck::Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.device().check_same("raw access", &buffer.device())?;
        self.cuda.gpu.context.bind()
    }
}

impl fmt::Debug for RawAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawAccess").field("device", &self.device()).finish()
    }
}
