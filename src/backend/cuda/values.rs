//! [`Elementwise`]: `elementwise.cu`, `map.cu`, `cast.cu`, `norms.cu` and `relax.cu` of `kernels/`.

use super::Cuda;
use super::semiring::semiring_program;
use super::structure::marked_positions;
use super::tuning::WARP;
use crate::algebra::mapping::{self, Mapping};
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::algebra::symbolic::Code;
use crate::backend::structure::Indices;
use crate::backend::values::{Elementwise, Map, Norm, mixed};
use crate::data::compressed::Compressed;
use crate::data::vector::SparseVector;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::cast::CastCu;
use crate::runtime::cuda::kernels::elementwise::ElementwiseCu;
use crate::runtime::cuda::kernels::map::MapCu;
use crate::runtime::cuda::kernels::norms::NormsCu;
use crate::runtime::cuda::kernels::relax::RelaxCu;
use crate::runtime::cuda::kernels::{self, elementwise};
use crate::runtime::cuda::{ByValue, Grid, Session, Source, constants};
use crate::scalar::{Element, Scalar};

/// The norms, as `norms.cu` names them.
const L1_NORM: u32 = Norm::L1 as u32;
const MAX_NORM: u32 = Norm::Max as u32;

pub(super) fn relax_source<T: Scalar>(semiring: &Code) -> Source<RelaxCu, T> {
    Source::with_values(&semiring.text)
}

pub(super) fn source<T: Scalar>() -> Source<ElementwiseCu, T> {
    Source::with_values("")
}

pub(super) fn map_source<T: Real>(mapping: &Code) -> Source<MapCu, T> {
    Source::with_values(&mapping.text)
}

pub(super) fn cast_source<T: Scalar, U: Scalar>() -> Source<CastCu, T> {
    Source::with_values(&format!("typedef {} Converted;", U::CUDA_TYPE))
}

pub(super) fn norms_source<T: Scalar>() -> Source<NormsCu, T> {
    Source::with_values(&format!("typedef {} Magnitude;", T::Magnitude::CUDA_TYPE))
        .with(constants![L1_NORM, MAX_NORM])
}

/// Multiplies each cell by `beta`. If that is 0, the cells are not read.
pub(super) fn scale_matrix<T: Scalar>(session: &Session, beta: T, matrix: DenseViewMut<T>) -> Result<()> {
    let cells = matrix.window.rows * matrix.window.cols;
    // SAFETY: the kernel stays inside the view.
    unsafe { session.for_each(&source::<T>(), elementwise::SCALE_MATRIX, cells, (matrix, ByValue(beta))) }
}

impl Elementwise for Cuda {
    fn random<T: Scalar>(&self, len: usize, seed: u64) -> Result<Buffer<T>> {
        let mut items = self.alloc::<T>(len)?;
        // SAFETY: the count is the array's own.
        unsafe {
            self.for_each(
                &source::<T>(),
                elementwise::FILL_RANDOM,
                len,
                (&mut items, len as u64, mixed(seed)),
            )?
        };
        Ok(items.into())
    }

    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, are_zeros_unfit: bool) -> Result<Option<usize>> {
        let (len, mut first) = (values.len(), self.upload(&[u64::MAX])?);
        let arguments = (values.gpu(), len as u64, u32::from(are_zeros_unfit), &mut first);
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&source::<T>(), elementwise::FIND_UNFIT, len, arguments)? };
        Ok(Some(self.item(&first, 0)? as usize).filter(|&position| position < len))
    }

    fn filled<T: Scalar>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut items = self.alloc::<T>(len)?;
        // SAFETY: the count is the array's own.
        unsafe {
            self.for_each(&source::<T>(), elementwise::FILL, len, (&mut items, len as u64, ByValue(value)))?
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
                    self.for_each(source, elementwise::SCALE, len, (values, count, ByValue(factor), out))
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
        let rows = matrix.pattern.rows();
        let mut norms = self.alloc::<T::Magnitude>(rows)?;
        let arguments = (matrix, norm as u32, &mut norms);
        // SAFETY: it writes a magnitude for each row.
        unsafe { self.for_each(&norms_source(), kernels::norms::ROW_NORMS, rows * WARP, arguments)? };
        Ok(norms.into())
    }

    fn normalize_rows<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T>> {
        let threads = matrix.pattern.rows() * WARP;
        let mut values = self.alloc::<T>(matrix.pattern.nnz())?;
        let arguments = (matrix, norm as u32, &mut values);
        // SAFETY: it writes a value for each entry.
        unsafe { self.for_each(&norms_source(), kernels::norms::NORMALIZE_ROWS, threads, arguments)? };
        Ok(values.into())
    }

    fn scatter_vector<T: Scalar>(
        &self,
        alpha: Option<T>,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let adds = u32::from(alpha.is_some());
        let alpha = ByValue(alpha.unwrap_or_default());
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
        let (program, ring) = semiring_program(self, relax_source::<T>, semiring)?;
        let mut marks = self.alloc::<u32>(x.nnz() + 1)?;
        let arguments = (ring, x.indices.gpu(), x.values.gpu(), x.nnz() as u32, y.gpu_mut(), &mut marks);
        // SAFETY: the indices are distinct and below the length of y. Each mark is 0 or 1.
        unsafe { self.launch(program, kernels::relax::RELAX, Grid::over(x.nnz() + 1), arguments)? };
        marked_positions(self, marks)
    }
}
