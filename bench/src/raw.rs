//! SpMV, SpMM and SpGEMM as bare cuSPARSE calls: the yardstick for their safe forms.
//!
//! Whatever can be kept between runs is made before the clock starts, workspaces included.

use std::ffi::c_void;
use std::ptr::{self, null_mut};

use anyhow::{Result, anyhow};
use sparring::raw::RawAccess;
use sparring::sys::cusparse::{
    self, cudaDataType, cusparseHandle_t, cusparseIndexBase_t, cusparseIndexType_t, cusparseOperation_t,
    cusparseOrder_t, cusparseSpGEMMAlg_t, cusparseSpMMAlg_t, cusparseSpMVAlg_t, cusparseSpMatDescr_t,
    cusparseStatus_t,
};
use sparring::{Csr, DenseMatrix, DenseVector};

use crate::timing::median_ms;

const F32: cudaDataType = cudaDataType::CUDA_R_32F;
const I32: cusparseIndexType_t = cusparseIndexType_t::CUSPARSE_INDEX_32I;
const AS_STORED: cusparseOperation_t = cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;
const ONE: *const c_void = ptr::from_ref(&1.0f32).cast();
const ZERO: *const c_void = ptr::from_ref(&0.0f32).cast();

/// Calls cuSPARSE, and turns its status into a `Result`.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        match cusparse::library()?.$name($($argument),*) {
            cusparseStatus_t::CUSPARSE_STATUS_SUCCESS => Ok(()),
            status => Err(anyhow!("{} returned {}", stringify!($name), status.0)),
        }
    };
}

/// Times `y = a * x`, preprocessed.
pub fn time_spmv(
    a: &Csr<f32>,
    x: &DenseVector<f32>,
    y: &mut DenseVector<f32>,
    algorithm: cusparseSpMVAlg_t,
) -> Result<f64> {
    let raw = a.device().raw_access()?;
    let mut workspace = Memory::default();
    // SAFETY: each descriptor states its array's own size, and cuSPARSE checks that the shapes fit.
    // The workspace has the size asked for. All work has run when the timing returns.
    raw.with_cusparse(|handle| unsafe {
        let matrix = describe(&raw, a)?;
        let mut from = null_mut();
        let mut to = null_mut();
        let mut bytes = 0;
        call!(cusparseCreateDnVec(&mut from, x.len() as i64, raw.vector(x)?.cast_mut().cast(), F32))?;
        call!(cusparseCreateDnVec(&mut to, y.len() as i64, raw.vector_mut(y)?.cast(), F32))?;
        macro_rules! step {
            ($name:ident($last:expr)) => {
                call!($name(handle, AS_STORED, ONE, matrix, from, ZERO, to, F32, algorithm, $last))
            };
        }
        step!(cusparseSpMV_bufferSize(&mut bytes))?;
        let workspace = workspace.reserve(&raw, bytes)?;
        if cusparse::library()?.cusparseSpMV_preprocess.is_ok() {
            step!(cusparseSpMV_preprocess(workspace))?;
        }
        let (ms, ()) = median_ms(&raw.device(), || step!(cusparseSpMV(workspace)))?;

        call!(cusparseDestroySpMat(matrix))?;
        [from, to].into_iter().try_for_each(|vector| call!(cusparseDestroyDnVec(vector)))?;
        Ok(ms)
    })?
}

/// Times `c = a * b`, for row-major `b` and `c`. Gives the time before preprocessing, and after.
pub fn time_spmm(
    a: &Csr<f32>,
    b: &DenseMatrix<f32>,
    c: &mut DenseMatrix<f32>,
    algorithm: cusparseSpMMAlg_t,
) -> Result<[f64; 2]> {
    let raw = a.device().raw_access()?;
    let mut workspace = Memory::default();
    let order = cusparseOrder_t::CUSPARSE_ORDER_ROW;
    // SAFETY: as in `time_spmv`.
    raw.with_cusparse(|handle| unsafe {
        let describe_dense = |(rows, cols): (usize, usize), cells: *mut f32| {
            let mut descriptor = null_mut();
            let rows = rows as i64;
            let cols = cols as i64;
            call!(cusparseCreateDnMat(&mut descriptor, rows, cols, cols, cells.cast(), F32, order))?;
            anyhow::Ok(descriptor)
        };
        let matrix = describe(&raw, a)?;
        let mut bytes = 0;
        let from = describe_dense(b.shape(), raw.matrix(b)?.cells.cast_mut())?;
        let to = describe_dense(c.shape(), raw.matrix_mut(c)?.cells)?;
        macro_rules! step {
            ($name:ident($last:expr)) => {
                call!($name(handle, AS_STORED, AS_STORED, ONE, matrix, from, ZERO, to, F32, algorithm, $last))
            };
        }
        step!(cusparseSpMM_bufferSize(&mut bytes))?;
        let workspace = workspace.reserve(&raw, bytes)?;
        let (before, ()) = median_ms(&raw.device(), || step!(cusparseSpMM(workspace)))?;
        step!(cusparseSpMM_preprocess(workspace))?;
        let (after, ()) = median_ms(&raw.device(), || step!(cusparseSpMM(workspace)))?;

        call!(cusparseDestroySpMat(matrix))?;
        [from, to].into_iter().try_for_each(|dense| call!(cusparseDestroyDnMat(dense)))?;
        Ok([before, after])
    })?
}

/// Times `a * b`, and returns the product too.
pub fn time_spgemm(a: &Csr<f32>, b: &Csr<f32>) -> Result<(f64, Csr<f32>)> {
    let raw = a.device().raw_access()?;
    let mut memory = SpgemmMemory::default();
    let shape = (a.shape().0, b.shape().1);
    // SAFETY: the operands outlive their descriptors, and the import reads the last run's result.
    raw.with_cusparse(|handle| unsafe {
        let factors = [describe(&raw, a)?, describe(&raw, b)?];
        let (ms, (nnz, [offsets, indices, values])) =
            median_ms(&raw.device(), || memory.multiply(&raw, handle, factors, shape))?;
        factors.into_iter().try_for_each(|factor| call!(cusparseDestroySpMat(factor)))?;
        Ok((ms, raw.import_csr(shape, nnz, offsets.cast::<i32>(), indices.cast::<i32>(), values.cast())?))
    })?
}

/// The offsets, indices and values of a CSR matrix.
type Arrays = [*mut c_void; 3];

#[derive(Default)]
struct SpgemmMemory {
    estimation: Memory,
    computation: Memory,
    offsets: Memory,
    indices: Memory,
    values: Memory,
}

impl SpgemmMemory {
    /// The product's number of entries, and its arrays, which last until the next call.
    ///
    /// # Safety
    /// The handle is `raw`'s, and `a` and `b` describe live matrices whose product has this shape.
    unsafe fn multiply(
        &mut self,
        raw: &RawAccess,
        handle: cusparseHandle_t,
        [a, b]: [cusparseSpMatDescr_t; 2],
        shape: (usize, usize),
    ) -> Result<(usize, Arrays)> {
        let algorithm = cusparseSpGEMMAlg_t::CUSPARSE_SPGEMM_DEFAULT;
        let offsets = self.offsets.reserve(raw, (shape.0 + 1) * size_of::<i32>())?;
        let c = describe_arrays(shape, 0, [offsets, null_mut(), null_mut()])?;
        let mut state = null_mut();
        let mut estimation_bytes = 0;
        let mut computation_bytes = 0;
        let mut nnz = 0;
        // SAFETY: as the caller promises, and every array has the size that cuSPARSE asked for.
        unsafe {
            call!(cusparseSpGEMM_createDescr(&mut state))?;
            macro_rules! step {
                ($name:ident($($last:expr),*)) => {
                    call!($name(handle, AS_STORED, AS_STORED, ONE, a, b, ZERO, c, F32, algorithm, state $(, $last)*))
                };
            }
            step!(cusparseSpGEMM_workEstimation(&mut estimation_bytes, null_mut()))?;
            let workspace = self.estimation.reserve(raw, estimation_bytes)?;
            step!(cusparseSpGEMM_workEstimation(&mut estimation_bytes, workspace))?;
            step!(cusparseSpGEMM_compute(&mut computation_bytes, null_mut()))?;
            let workspace = self.computation.reserve(raw, computation_bytes)?;
            step!(cusparseSpGEMM_compute(&mut computation_bytes, workspace))?;

            call!(cusparseSpMatGetSize(c, &mut 0, &mut 0, &mut nnz))?;
            let nnz = nnz as usize;
            let indices = self.indices.reserve(raw, nnz * size_of::<i32>())?;
            let values = self.values.reserve(raw, nnz * size_of::<f32>())?;
            call!(cusparseCsrSetPointers(c, offsets, indices, values))?;
            step!(cusparseSpGEMM_copy())?;
            call!(cusparseSpGEMM_destroyDescr(state))?;
            call!(cusparseDestroySpMat(c))?;
            Ok((nnz, [offsets, indices, values]))
        }
    }
}

/// Device memory that only grows, so that after the warm-up nothing is allocated.
#[derive(Default)]
struct Memory(Option<DenseVector<f64>>);

impl Memory {
    fn reserve(&mut self, raw: &RawAccess, bytes: usize) -> Result<*mut c_void> {
        let len = bytes / size_of::<f64>() + 1;
        let vector = match self.0.take().filter(|vector| vector.len() >= len) {
            Some(vector) => vector,
            None => DenseVector::zeros(&raw.device(), len)?,
        };
        Ok(raw.vector_mut(self.0.insert(vector))?.cast())
    }
}

fn describe(raw: &RawAccess, matrix: &Csr<f32>) -> Result<cusparseSpMatDescr_t> {
    let arrays = raw.csr(matrix)?;
    assert_eq!([arrays.offset_type, arrays.index_type], [I32; 2]);
    let pointers = [arrays.offsets, arrays.indices, arrays.values.cast()].map(<*const c_void>::cast_mut);
    describe_arrays(matrix.shape(), matrix.nnz(), pointers)
}

fn describe_arrays(shape: (usize, usize), nnz: usize, arrays: Arrays) -> Result<cusparseSpMatDescr_t> {
    let [rows, cols, nnz] = [shape.0, shape.1, nnz].map(|n| n as i64);
    let [offsets, indices, values] = arrays;
    let mut matrix = null_mut();
    let base = cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;
    // SAFETY: the call only records the pointers, and writes the descriptor to a live variable.
    unsafe {
        call!(cusparseCreateCsr(&mut matrix, rows, cols, nnz, offsets, indices, values, I32, I32, base, F32))?
    };
    Ok(matrix)
}
