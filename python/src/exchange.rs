//! Copies data from and to Python's arrays: some arrays of indices, and one of values.
//!
//! Nothing is shared. Input may change later, so it is copied and then checked. A result goes into
//! arrays that its consumer allocated, so it lives as long as they need.

use pyo3::prelude::*;
use sparring::raw::RawAccess;
use sparring::{Csr, DenseMatrix, DenseVector, Device, Index, Real, Result, SparseVector};

use crate::data::{Content, Data};
use crate::errors::{invalid, to_python};
use crate::lent::{ArrayItem, ArrayPlace, LentArray};
use crate::{devices, jobs};

type Shape = (usize, usize);

const NO_ARRAYS: &str = "a prepared matrix has no arrays to give";

/// With `on_gpu`, the arrays lie on the device already. With `is_wide`, the indices have 64 bits.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn upload(
    py: Python,
    layout: &str,
    shape: Shape,
    indices: Vec<Bound<PyAny>>,
    values: Bound<PyAny>,
    is_wide: bool,
    is_double: bool,
    on_gpu: bool,
    device: &str,
) -> PyResult<Data> {
    let device = devices::named(py, device)?;
    let place = ArrayPlace::new(&device, on_gpu)?;
    typed!(is_double, {
        let values = LentArray::<T>::new(&values, place)?;
        let source = ArraySource { layout, shape, values: &values, place, device: &device };
        if is_wide { source.copy::<i64>(py, &indices) } else { source.copy::<i32>(py, &indices) }
    })
}

struct ArraySource<'a, T> {
    layout: &'a str,
    shape: Shape,
    values: &'a LentArray<T>,
    place: ArrayPlace,
    device: &'a Device,
}

impl<T: Real + ArrayItem> ArraySource<'_, T> {
    fn copy<I: Index + ArrayItem>(&self, py: Python, indices: &[Bound<PyAny>]) -> PyResult<Data> {
        let indices = LentArray::<I>::all(indices, self.place)?;
        jobs::run_to_end(py, self.device, || match self.place {
            ArrayPlace::Host => self.copy_from_host(&indices).map(Data::from),
            ArrayPlace::Gpu(_) => self.copy_on_gpu(&indices).map(Data::from),
        })
    }

    fn copy_from_host<I: Index + ArrayItem>(&self, indices: &[LentArray<I>]) -> Result<Content<T>> {
        let Self { device, shape, .. } = *self;
        let values = self.values.host();
        match (self.layout, indices) {
            ("csr", [offsets, cols]) => {
                Csr::from_compressed(device, shape, offsets.host(), cols.host(), values).map(Content::Sparse)
            }
            ("coo", [rows, cols]) => {
                Csr::from_triplets(device, shape, rows.host(), cols.host(), values).map(Content::Sparse)
            }
            ("dense", []) => DenseMatrix::new(device, shape, values).map(Content::Dense),
            ("sparse_vector", [at]) => {
                SparseVector::new(device, shape.1, at.host(), values).map(Content::SparseVector)
            }
            ("dense_vector", []) => DenseVector::new(device, values).map(Content::DenseVector),
            _ => Err(self.misfit()),
        }
    }

    fn copy_on_gpu<I: Index + ArrayItem>(&self, indices: &[LentArray<I>]) -> Result<Content<T>> {
        let raw = self.device.raw_access()?;
        let shape = self.shape;
        let count = self.values.len();
        let values = self.values.gpu();
        // SAFETY: each guard checks the lengths that its import reads, and DLPack has ordered the
        // stream after the work that writes the arrays.
        unsafe {
            match (self.layout, indices) {
                ("csr", [offsets, cols]) if offsets.len() > shape.0 && cols.len() == count => {
                    raw.import_csr(shape, count, offsets.gpu(), cols.gpu(), values).map(Content::Sparse)
                }
                ("coo", [rows, cols]) if rows.len() == count && cols.len() == count => raw
                    .import_coo(shape, count, rows.gpu(), cols.gpu(), values)?
                    .to_csr()
                    .map(Content::Sparse),
                ("dense", []) if shape.0.checked_mul(shape.1) == Some(count) => {
                    raw.import_matrix(shape, values).map(Content::Dense)
                }
                ("sparse_vector", [at]) if at.len() == count => {
                    raw.import_sparse_vector(shape.1, count, at.gpu(), values).map(Content::SparseVector)
                }
                ("dense_vector", []) => raw.import_vector(count, values).map(Content::DenseVector),
                _ => Err(self.misfit()),
            }
        }
    }

    fn misfit(&self) -> sparring::Error {
        let (rows, cols) = self.shape;
        invalid(format!("the lengths of the arrays do not fit a {rows} x {cols} {} matrix", self.layout))
    }
}

/// Fills arrays of exactly the right lengths; those of indices are `int32`, and the offsets may be left
/// out. With `on_gpu`, they lie on the data's device, and the copy has run when this returns, so any stream
/// may read them.
#[pyfunction]
pub fn download(
    py: Python,
    data: &Data,
    indices: Vec<Bound<PyAny>>,
    values: Bound<PyAny>,
    on_gpu: bool,
) -> PyResult<()> {
    let place = ArrayPlace::new(&data.device, on_gpu)?;
    let indices = LentArray::<i32>::all(&indices, place)?;
    typed!(data.is_double, {
        let values = LentArray::<T>::new(&values, place)?;
        if data.device.is_cuda() {
            return jobs::run_to_end(py, &data.device, || copy_from_gpu(data, &indices, &values));
        }
        let (own_indices, own_values) = data.content().and_then(on_host).map_err(to_python)?;
        for (array, own) in indices.iter().rev().zip(own_indices.iter().rev()) {
            array.fill(py, bytemuck::cast_slice(own))?;
        }
        values.fill(py, own_values)
    })
}

/// The arrays of a result that is on the CPU. Its dense matrices are stored by rows.
fn on_host<T: Real>(content: &Content<T>) -> Result<(Vec<&[u32]>, &[T])> {
    let compressed = |(offsets, indices, values)| (vec![offsets, indices], values);
    let arrays = match content {
        Content::Sparse(matrix) => matrix.as_slices().map(compressed),
        Content::Neighbors(found) => found.as_slices().map(compressed),
        Content::SparseVector(vector) => vector.as_slices().map(|(indices, values)| (vec![indices], values)),
        Content::Dense(matrix) => matrix.as_slice().map(|cells| (vec![], cells)),
        Content::DenseVector(vector) => vector.as_slice().map(|values| (vec![], values)),
        Content::Prepared(_) => None,
    };
    arrays.ok_or_else(|| invalid(NO_ARRAYS))
}

fn copy_from_gpu<T: Real + ArrayItem>(
    data: &Data,
    indices: &[LentArray<i32>],
    values: &LentArray<T>,
) -> Result<()> {
    let raw = data.device.raw_access()?;
    let (own_indices, own_values) = locate(&raw, data)?;
    let own_indices = &own_indices[own_indices.len().saturating_sub(indices.len())..];
    let lengths_agree = own_indices.iter().map(|&(_, len)| len).eq(indices.iter().map(LentArray::len));
    if !lengths_agree || values.len() != data.size {
        return Err(invalid("the lengths of the arrays do not fit the result"));
    }
    // SAFETY: the lengths were just checked, and both sides outlive the wait below.
    let enqueued = unsafe {
        let mut pairs = own_indices.iter().zip(indices);
        pairs
            .try_for_each(|(&(own, _), array)| array.fill_from_gpu(&raw, own))
            .and_then(|()| values.fill_from_gpu(&raw, own_values))
    };
    enqueued.and(data.device.synchronize())
}

/// The start and the length of an array of indices on the GPU.
type GpuIndices = (*const i32, usize);

fn locate<T: Real>(raw: &RawAccess, data: &Data) -> Result<(Vec<GpuIndices>, *const T)> {
    let arrays = match data.content()? {
        Content::Sparse(matrix) => raw.csr(matrix)?,
        Content::Neighbors(found) => raw.neighbors(found)?,
        Content::SparseVector(vector) => {
            let arrays = raw.sparse_vector(vector)?;
            return Ok((vec![(arrays.indices.cast(), data.size)], arrays.values));
        }
        Content::Dense(matrix) => return Ok((vec![], raw.matrix(matrix)?.cells)),
        Content::DenseVector(vector) => return Ok((vec![], raw.vector(vector)?)),
        Content::Prepared(_) => return Err(invalid(NO_ARRAYS)),
    };
    Ok((vec![(arrays.offsets.cast(), data.shape.0 + 1), (arrays.indices.cast(), data.size)], arrays.values))
}
