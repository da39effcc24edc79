//! [`Values`]: `elementwise.cu`, `map.cu`, `cast.cu`, `norms.cu` and `relax.cu` of `kernels/`.

use bytemuck::Pod;

use super::Cuda;
use super::selection::marked_positions;
use super::semiring::semiring_program;
use super::tuning::WARP;
use super::typed_source;
use crate::algebra::mapping::{self, Mapping};
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::algebra::symbolic::Code;
use crate::backend::structure::Indices;
use crate::backend::values::{Map, Norm, Values};
use crate::data::compressed::Compressed;
use crate::data::vector::SparseVector;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::{self, Kernel, elementwise, types};
use crate::runtime::cuda::launch::Grid;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::{Source, constants};
use crate::runtime::cuda::twin::Value;
use crate::scalar::{Element, Scalar};

const RELAX_FILE: &str = "relax.cu";

/// The norms, as `norms.cu` names them.
const L1_NORM: u32 = Norm::L1 as u32;
const MAX_NORM: u32 = Norm::Max as u32;

pub(super) fn relax_source<T: Scalar>(semiring: &Code) -> Source {
    typed_source::<T>(RELAX_FILE, &semiring.text)
}

pub(super) fn source<T: Scalar>() -> Source {
    typed_source::<T>("elementwise.cu", "")
}

pub(super) fn map_source<T: Real>(mapping: &Code) -> Source {
    typed_source::<T>("map.cu", &mapping.text)
}

pub(super) fn cast_source<T: Scalar, U: Scalar>() -> Source {
    typed_source::<T>("cast.cu", &format!("typedef {} Converted;", U::CUDA_TYPE))
}

pub(super) fn norms_source<T: Scalar>() -> Source {
    typed_source::<T>("norms.cu", &format!("typedef {} Magnitude;", T::Magnitude::CUDA_TYPE))
        .with(constants![L1_NORM, MAX_NORM])
}

/// Multiplies each cell by `beta`. If that is 0, the cells are not read.
pub(super) fn scale_matrix<T: Scalar>(session: &Session, beta: T, matrix: DenseViewMut<T>) -> Result<()> {
    let cells = matrix.window.rows * matrix.window.cols;
    // SAFETY: the kernel stays inside the view.
    unsafe { session.for_each(&source::<T>(), elementwise::SCALE_MATRIX, cells, (matrix, Value(beta))) }
}

/// # Safety
/// The kernel of `norms.cu` writes `len` items of the type `O`.
unsafe fn with_norms<T: Scalar, O: Pod>(
    session: &Session,
    kernel: Kernel<(types::Compressed, types::u32, types::Pointer)>,
    matrix: &Compressed<T>,
    norm: Norm,
    len: usize,
) -> Result<Buffer<O>> {
    let mut out = session.alloc::<O>(len)?;
    let threads = matrix.pattern.rows() * WARP;
    // SAFETY: as the caller promises.
    unsafe { session.for_each(&norms_source::<T>(), kernel, threads, (matrix, norm as u32, &mut out))? };
    Ok(out.into())
}

impl Values for Cuda {
    fn filled<T: Scalar>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut items = self.alloc::<T>(len)?;
        // SAFETY: the count is the array's own.
        unsafe {
            self.for_each(&source::<T>(), elementwise::FILL, len, (&mut items, len as u64, Value(value)))?
        };
        Ok(items.into())
    }

    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>> {
        let source = &source::<T>();
        let len = values.len();
        let values = values.gpu();
        let mut mapped = self.alloc::<T>(len)?;
        let out = &mut mapped;
        let count = len as u64;
        // SAFETY: the values, their indices or own factors and `out` have that length, and the indices are
        // in range.
        unsafe {
            match map {
                Map::Scale(factor) => {
                    self.for_each(source, elementwise::SCALE, len, (values, count, Value(factor), out))
                }
                Map::ScaleBy { factors, indices } => {
                    let arguments = (values, count, factors.gpu(), indices.gpu(), out);
                    self.for_each(source, elementwise::SCALE_BY, len, arguments)
                }
                Map::Times(factors) => {
                    self.for_each(source, elementwise::MULTIPLY, len, (values, count, factors.gpu(), out))
                }
                Map::Conjugate => {
                    self.for_each(source, elementwise::CONJUGATE_ALL, len, (values, count, out))
                }
                Map::ImaginaryPart => {
                    self.for_each(source, elementwise::IMAGINARY_PARTS, len, (values, count, out))
                }
                Map::Reciprocal => self.for_each(source, elementwise::RECIPROCALS, len, (values, count, out)),
            }?
        };
        Ok(mapped.into())
    }

    fn map_by<T: Real>(&self, values: &Buffer<T>, mapping: &impl Mapping) -> Result<Buffer<T>> {
        let code = mapping::code(mapping);
        let len = values.len();
        let mut out = self.alloc::<T>(len)?;
        let arguments = (code.parameters, values.gpu(), len as u64, &mut out);
        // SAFETY: both arrays have that length.
        unsafe { self.for_each(&map_source::<T>(&code), kernels::map::MAP_VALUES, len, arguments)? };
        Ok(out.into())
    }

    fn cast<T: Scalar, U: Scalar>(&self, values: &Buffer<T>) -> Result<Buffer<U>> {
        let len = values.len();
        let mut out = self.alloc::<U>(len)?;
        let arguments = (values.gpu(), len as u64, &mut out);
        // SAFETY: both arrays have that length, and the prelude has their types.
        unsafe { self.for_each(&cast_source::<T, U>(), kernels::cast::CAST_VALUES, len, arguments)? };
        Ok(out.into())
    }

    fn row_sums<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = matrix.pattern.rows();
        let mut sums = self.alloc::<T>(rows)?;
        // SAFETY: it writes a value for each row.
        unsafe {
            self.for_each(&norms_source::<T>(), kernels::norms::ROW_SUMS, rows * WARP, (matrix, &mut sums))?
        };
        Ok(sums.into())
    }

    fn row_norms<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T::Magnitude>> {
        // SAFETY: it writes a magnitude for each row.
        unsafe { with_norms(self, kernels::norms::ROW_NORMS, matrix, norm, matrix.pattern.rows()) }
    }

    fn normalize_rows<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T>> {
        // SAFETY: it writes a value for each entry.
        unsafe { with_norms(self, kernels::norms::NORMALIZE_ROWS, matrix, norm, matrix.pattern.nnz()) }
    }

    fn scatter_vector<T: Scalar>(
        &self,
        alpha: Option<T>,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let adds = u32::from(alpha.is_some());
        let alpha = Value(alpha.unwrap_or_default());
        let arguments = (x.indices.gpu(), x.values.gpu(), x.nnz() as u32, adds, alpha, y.gpu_mut());
        // SAFETY: the indices are distinct, and below the length of y.
        unsafe { self.for_each(&source::<T>(), elementwise::SCATTER_VECTOR, x.nnz(), arguments) }
    }

    fn pair_up<T: Scalar>(&self, x: &SparseVector<T>, y: &SparseVector<T>) -> Result<[Buffer<T>; 2]> {
        let mut left = self.alloc::<T>(x.nnz())?;
        let mut right = self.alloc::<T>(x.nnz())?;
        let [a, b] = [x, y].map(|vector| (vector.indices.gpu(), vector.values.gpu(), vector.nnz() as u32));
        let arguments = (a.0, a.1, a.2, b.0, b.1, b.2, &mut left, &mut right);
        // SAFETY: the counts are the vectors' own, and both outputs have an item for each entry of x.
        unsafe { self.for_each(&source::<T>(), elementwise::PAIR_UP, x.nnz(), arguments)? };
        Ok([left.into(), right.into()])
    }

    fn relax<T: Real>(
        &self,
        semiring: &impl Semiring,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<Indices> {
        let (program, ring) = semiring_program::<T, _>(self, RELAX_FILE, relax_source::<T>, semiring)?;
        let mut marks = self.alloc::<u32>(x.nnz() + 1)?;
        let arguments = (ring, x.indices.gpu(), x.values.gpu(), x.nnz() as u32, y.gpu_mut(), &mut marks);
        // SAFETY: the indices are distinct and below the length of y. Each mark is 0 or 1.
        unsafe { self.launch(program, kernels::relax::RELAX, Grid::over(x.nnz() + 1), arguments)? };
        marked_positions(self, marks)
    }
}
