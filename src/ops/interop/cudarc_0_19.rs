//! Copies between this crate's arrays and cudarc 0.19's, on the GPU and in the order of your stream.
//!
//! ```no_run
//! use cudarc::driver::CudaContext;
//! use sparring::cudarc_0_19::Bridge;
//!
//! let stream = CudaContext::new(0)?.new_stream()?;
//! let bridge = Bridge::new(&stream)?;
//! let mut x = bridge.import_vector(&stream.clone_htod(&[1.0f32, 2.0])?)?;
//! x.scale(3.0)?;
//! assert_eq!(stream.clone_dtoh(&bridge.export_vector(&x)?)?, [3.0, 6.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, DevicePtr, DevicePtrMut, DeviceRepr, DriverError, SyncOnDrop,
};
use num_complex::{Complex32, Complex64};

use crate::data::compressed::Csr;
use crate::data::dense::DenseMatrix;
use crate::data::vector::{DenseVector, SparseVector};
use crate::data::view::{DenseView, Window};
use crate::error::{Error, Result, check_dimensions, ensure};
use crate::ops::raw::RawAccess;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::gpu::Gpu;
use crate::runtime::device::{Device, Kind};
use crate::scalar::{Index, Scalar};

/// A [`Scalar`], and the type that stands for it in a `CudaSlice`. cudarc has no complex numbers, so those
/// are pairs with the real part first.
pub trait Value: Scalar {
    /// `f32`, `f64`, `[f32; 2]` or `[f64; 2]`.
    type Item: Item<Value = Self>;
}

/// What a `CudaSlice` of values holds: `f32`, `f64`, `[f32; 2]` or `[f64; 2]`.
pub trait Item: DeviceRepr + Pod + sealed::Sealed {
    /// The value that it stands for.
    type Value: Value<Item = Self>;
}

macro_rules! values {
    ($($value:ty: $item:ty),*) => {$(
        impl Value for $value {
            type Item = $item;
        }

        impl Item for $item {
            type Value = $value;
        }

        impl sealed::Sealed for $item {}
    )*};
}

values!(f32: f32, f64: f64, Complex32: [f32; 2], Complex64: [f64; 2]);

/// A `CudaSlice`, or a `CudaView` of part of one. Any crate may implement cudarc's own `DevicePtr`, so that
/// cannot be trusted with an address.
pub trait Array<I>: DevicePtr<I> + sealed::Sealed {}

impl<I> Array<I> for CudaSlice<I> {}
impl<I> Array<I> for CudaView<'_, I> {}

mod sealed {
    pub trait Sealed {}

    impl<I> Sealed for super::CudaSlice<I> {}
    impl<I> Sealed for super::CudaView<'_, I> {}
}

/// Copies arrays between one of your streams and this crate.
///
/// An import sees all that was enqueued on the stream before it, checks indices as the constructors do, and
/// returns once the copy is made. An export does not wait: work that is enqueued on the stream after it sees
/// the result. The thread's CUDA context stays as it was.
#[derive(Clone)]
pub struct Bridge {
    stream: Arc<CudaStream>,
    gpu: &'static Gpu,
}

crate::data::debug_summary!([] Bridge: device);

impl Bridge {
    /// The stream must be of a GPU's primary context, which is what `CudaContext::new` gives.
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        let gpu = Gpu::get(stream.context().ordinal())?;
        ensure!(
            stream.context().cu_ctx() == gpu.context.raw(),
            "the stream is not of its GPU's primary context"
        );
        Ok(Self { stream: stream.clone(), gpu })
    }

    /// The stream's GPU.
    pub fn device(&self) -> Device {
        Device(Kind::Cuda(self.gpu))
    }

    /// A copy of the values.
    pub fn import_vector<I: Item>(&self, values: &impl Array<I>) -> Result<DenseVector<I::Value>> {
        let crossing = self.cross()?;
        let (address, _reading) = crossing.lend(values)?;
        // SAFETY: the array has that length, and our stream waits for its writers.
        unsafe { crossing.raw.import_vector(values.len(), address.cast()) }
    }

    /// A matrix of cells that lie row after row.
    pub fn import_matrix<I: Item>(
        &self,
        shape: (usize, usize),
        cells: &impl Array<I>,
    ) -> Result<DenseMatrix<I::Value>> {
        check_dimensions(shape)?;
        check_length("cells", cells.len(), shape.0 * shape.1)?;
        let crossing = self.cross()?;
        let (address, _reading) = crossing.lend(cells)?;
        // SAFETY: the array has a value for each cell, and our stream waits for its writers.
        unsafe { crossing.raw.import_matrix(shape, address.cast()) }
    }

    /// As [`SparseVector::new`].
    pub fn import_sparse_vector<N: Index, I: Item>(
        &self,
        len: usize,
        indices: &impl Array<N>,
        values: &impl Array<I>,
    ) -> Result<SparseVector<I::Value>> {
        let entries = indices.len();
        check_length("values", values.len(), entries)?;
        let crossing = self.cross()?;
        let (indices, _reading_indices) = crossing.lend(indices)?;
        let (values, _reading_values) = crossing.lend(values)?;
        // SAFETY: both arrays have that many items, and our stream waits for their writers.
        unsafe { crossing.raw.import_sparse_vector(len, entries, indices, values.cast()) }
    }

    /// As [`Csr::from_compressed`]. For a [`Csc`](crate::Csc), import its transpose.
    pub fn import_csr<O: Index, N: Index, I: Item>(
        &self,
        shape: (usize, usize),
        offsets: &impl Array<O>,
        indices: &impl Array<N>,
        values: &impl Array<I>,
    ) -> Result<Csr<I::Value>> {
        let entries = indices.len();
        check_dimensions(shape)?;
        check_length("offsets", offsets.len(), shape.0 + 1)?;
        check_length("values", values.len(), entries)?;
        let crossing = self.cross()?;
        let (offsets, _reading_offsets) = crossing.lend(offsets)?;
        let (indices, _reading_indices) = crossing.lend(indices)?;
        let (values, _reading_values) = crossing.lend(values)?;
        // SAFETY: the arrays have the lengths that were just checked, and our stream waits for their writers.
        unsafe { crossing.raw.import_csr(shape, entries, offsets, indices, values.cast()) }
    }

    /// A copy of the values.
    pub fn export_vector<T: Value>(&self, vector: &DenseVector<T>) -> Result<CudaSlice<T::Item>> {
        self.export(&vector.values)
    }

    /// A copy of the cells of a matrix or a view, row after row.
    pub fn export_matrix<'a, T: Value>(
        &self,
        matrix: impl Into<DenseView<'a, T>>,
    ) -> Result<CudaSlice<T::Item>> {
        let view = matrix.into();
        let (rows, cols) = view.shape();
        if view.window == Window::row_major((rows, cols)) && view.cells.len() == rows * cols {
            return self.export(view.cells);
        }
        self.export(&view.to_matrix()?.cells)
    }

    /// Copies of the indices and the values.
    pub fn export_sparse_vector<T: Value>(
        &self,
        vector: &SparseVector<T>,
    ) -> Result<(CudaSlice<u32>, CudaSlice<T::Item>)> {
        Ok((self.export(&vector.indices)?, self.export(&vector.values)?))
    }

    /// Copies of the offsets, the columns and the values. For a [`Csc`](crate::Csc), export its transpose.
    #[expect(clippy::type_complexity)]
    pub fn export_csr<T: Value>(
        &self,
        matrix: &Csr<T>,
    ) -> Result<(CudaSlice<u32>, CudaSlice<u32>, CudaSlice<T::Item>)> {
        let pattern = matrix.pattern();
        Ok((self.export(pattern.offsets())?, self.export(pattern.indices())?, self.export(&matrix.0.values)?))
    }

    fn export<T: Pod, I: DeviceRepr + Pod>(&self, buffer: &Buffer<T>) -> Result<CudaSlice<I>> {
        const { assert!(size_of::<T>() == size_of::<I>()) };
        self.device().check_same("export", &buffer.device())?;
        let Crossing { raw, ours, theirs } = &self.cross()?;
        let from = raw.read(buffer)?;
        // SAFETY: the copy below writes every item, and any bytes are a `Pod`.
        let mut slice =
            unsafe { theirs.alloc::<I>(buffer.len()) }.map_err(failed("allocating a CudaSlice"))?;
        let (to, writing) = slice.device_ptr_mut(theirs);
        ours.join(theirs).map_err(failed(ORDERING))?;
        // SAFETY: both arrays have that length. Our stream has waited for the allocation, and the slice's
        // stream waits for the copy, or else the host does, before the slice can be read or freed.
        unsafe { raw.copy(from, to as *mut T, buffer.len())? };
        if let Err(error) = theirs.join(ours) {
            return raw.cuda.synchronize().and(Err(failed(ORDERING)(error)));
        }
        drop(writing);
        theirs.context().check_err().map_err(failed(ORDERING))?;
        Ok(slice)
    }

    fn cross(&self) -> Result<Crossing<'_>> {
        let raw = RawAccess::new(self.gpu)?;
        // SAFETY: our stream is of that context, and is never destroyed.
        let ours = unsafe { self.stream.context().wrap_borrowed_stream(raw.stream().cast()) };
        Ok(Crossing { ours, raw, theirs: &self.stream })
    }
}

/// The two streams, for the length of one copy. Meanwhile their context is current.
struct Crossing<'a> {
    ours: Arc<CudaStream>,
    raw: RawAccess,
    theirs: &'a Arc<CudaStream>,
}

impl Crossing<'_> {
    /// The address of an array, which our stream may read from now on, and cudarc's record of that reading.
    fn lend<'a, I>(&'a self, array: &'a impl Array<I>) -> Result<(*const I, SyncOnDrop<'a>)> {
        let home = array.stream();
        ensure!(
            home.context() == self.theirs.context(),
            "an array is of another context than the bridge's stream"
        );
        let (address, reading) = array.device_ptr(self.theirs);
        self.ours.join(self.theirs).and_then(|()| self.ours.join(home)).map_err(failed(ORDERING))?;
        home.context().check_err().map_err(failed(ORDERING))?;
        Ok((address as *const I, reading))
    }
}

const ORDERING: &str = "ordering with a CudaStream";

fn failed(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Cuda { call, status: error.0 as i64, message: error.to_string() }
}

fn check_length(name: &str, given: usize, needed: usize) -> Result<()> {
    ensure!(given == needed, "{needed} {name} are needed, but the array has {given}");
    Ok(())
}
