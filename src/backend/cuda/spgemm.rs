//! The primitives of [`Spgemm`], through cuSPARSE.

use std::ptr::null_mut;

use sparring_sys::cusparse::{cusparseHandle_t, cusparseSpGEMMAlg_t, cusparseStatus_t};

use super::Cuda;
use super::descriptors::{AS_STORED, SparseArrays};
use super::tuning::SPGEMM_FRACTION;
use crate::backend::spgemm::Spgemm;
use crate::data::compressed::Compressed;
use crate::data::operand::Storage;
use crate::data::pattern::Pattern;
use crate::error::{Error, Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{Aligned, Owned, by_type};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::session::Session;
use crate::scalar::Scalar;

/// How cuSPARSE says that a product has more than 2^31 terms, or needs too much memory.
const OVERWHELMED: [cusparseStatus_t; 2] = [
    cusparseStatus_t::CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
    cusparseStatus_t::CUSPARSE_STATUS_ALLOC_FAILED,
];

impl Spgemm for Cuda {
    fn try_spgemm<T: Scalar>(&self, a: &Compressed<T>, b: &Compressed<T>) -> Result<Option<Compressed<T>>> {
        match with_cusparse(self, |handle| multiply(self, handle, a, b)) {
            Err(Error::OutOfMemory { .. }) => Ok(None),
            Err(Error::Cuda { call, status, .. })
                if call.starts_with("cusparseSpGEMM")
                    && OVERWHELMED.iter().any(|known| status == known.0.into()) =>
            {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn add<T: Scalar>(
        &self,
        alpha: T,
        a: &Compressed<T>,
        beta: T,
        b: &Compressed<T>,
    ) -> Result<Compressed<T>> {
        let (a, b) = (arrays_of(self, a)?, arrays_of(self, b)?);
        let [m, n, a_nnz, b_nnz] = [a.shape.0, a.shape.1, a.nnz, b.nnz].map(|size| size as i32);
        let ([alpha, beta], mut offsets) = ([alpha, beta].map(Aligned), self.alloc::<u32>(a.shape.0 + 1)?);
        let c_rows = self.write(&mut offsets)?;

        // SAFETY: the operands are live, canonical and of one shape. The workspace and the result
        // have the sizes that cuSPARSE asked for.
        let (indices, values) = with_cusparse(self, |handle| unsafe {
            let general = Owned::new(
                |out| cusparse!(cusparseCreateMatDescr(out)),
                |raw| cusparse!(cusparseDestroyMatDescr(raw)),
            )?;
            let kind = general.raw();
            macro_rules! step {
                ($names:tt($cols:expr, $values:expr, $last:expr)) => {
                    by_type!(
                        T,
                        cusparse,
                        $names(
                            handle,
                            m,
                            n,
                            alpha.as_ptr().cast(),
                            kind,
                            a_nnz,
                            a.values.raw(),
                            a.rows.raw(),
                            a.cols.raw(),
                            beta.as_ptr().cast(),
                            kind,
                            b_nnz,
                            b.values.raw(),
                            b.rows.raw(),
                            b.cols.raw(),
                            kind,
                            $values,
                            c_rows.raw(),
                            $cols,
                            $last
                        )
                    )
                };
            }
            let bytes = output(|out| {
                step!([
                    cusparseScsrgeam2_bufferSizeExt,
                    cusparseDcsrgeam2_bufferSizeExt,
                    cusparseCcsrgeam2_bufferSizeExt,
                    cusparseZcsrgeam2_bufferSizeExt
                ](null_mut(), null_mut(), out))
            })?;
            let mut workspace = self.alloc::<u8>(bytes)?;
            let workspace = self.write(&mut workspace)?.raw();
            let nnz = output(|out| {
                cusparse!(cusparseXcsrgeam2Nnz(
                    handle,
                    m,
                    n,
                    kind,
                    a_nnz,
                    a.rows.raw(),
                    a.cols.raw(),
                    kind,
                    b_nnz,
                    b.rows.raw(),
                    b.cols.raw(),
                    kind,
                    c_rows.raw(),
                    out,
                    workspace
                ))
            })? as usize;
            let (mut indices, mut values) = (self.alloc::<u32>(nnz)?, self.alloc::<T>(nnz)?);
            let (c_cols, c_values) = (self.write(&mut indices)?, self.write(&mut values)?);
            step!([cusparseScsrgeam2, cusparseDcsrgeam2, cusparseCcsrgeam2, cusparseZcsrgeam2](
                c_cols.raw(),
                c_values.raw(),
                workspace
            ))?;
            Ok((indices, values))
        })?;
        Ok(assemble(a.shape.1, offsets, indices, values))
    }
}

fn arrays_of<'a, T: Scalar>(session: &'a Session, matrix: &'a Compressed<T>) -> Result<SparseArrays<'a, T>> {
    SparseArrays::read(session, Storage::Compressed(matrix))
}

fn spgemm_workspace(session: &Session, bytes: usize) -> Result<GpuBuffer<u8>> {
    if bytes > session.gpu.total_bytes / SPGEMM_FRACTION {
        return Err(Error::OutOfMemory { device: session.gpu.to_string(), bytes: bytes as u128 });
    }
    session.alloc(bytes)
}

fn multiply<T: Scalar>(
    session: &Session,
    handle: cusparseHandle_t,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    let shape = (a.pattern.rows(), b.pattern.cols());
    let (a, b) = (arrays_of(session, a)?.describe()?, arrays_of(session, b)?.describe()?);
    let mut offsets = session.alloc::<u32>(shape.0 + 1)?;
    let rows = session.write(&mut offsets)?;
    let c = SparseArrays::<T> { shape, nnz: 0, compressed: true, rows, cols: Ptr::NULL, values: Ptr::NULL }
        .describe()?;
    let [one, zero] = [1.0, 0.0].map(T::from_real).map(Aligned);

    // SAFETY: the operands are live and canonical, and their shapes fit. The workspaces and the
    // result have the sizes that cuSPARSE asked for, and are freed only after the last step.
    unsafe {
        let state = Owned::new(
            |out| cusparse!(cusparseSpGEMM_createDescr(out)),
            |raw| cusparse!(cusparseSpGEMM_destroyDescr(raw)),
        )?;
        macro_rules! step {
            ($name:ident($($last:expr),*)) => {
                cusparse!($name(
                    handle, AS_STORED, AS_STORED, one.as_ptr(), a.raw(), b.raw(), zero.as_ptr(), c.raw(),
                    data_type::<T>(), cusparseSpGEMMAlg_t::CUSPARSE_SPGEMM_DEFAULT, state.raw(), $($last),*
                ))
            };
        }
        let mut bytes = output(|out| step!(cusparseSpGEMM_workEstimation(out, null_mut())))?;
        let mut first = spgemm_workspace(session, bytes)?;
        step!(cusparseSpGEMM_workEstimation(&mut bytes, session.write(&mut first)?.raw()))?;
        let mut bytes = output(|out| step!(cusparseSpGEMM_compute(out, null_mut())))?;
        let mut second = spgemm_workspace(session, bytes)?;
        step!(cusparseSpGEMM_compute(&mut bytes, session.write(&mut second)?.raw()))?;

        let nnz = output(|out| cusparse!(cusparseSpMatGetSize(c.raw(), &mut 0, &mut 0, out)))? as usize;
        check_size("the number of entries", nnz)?;
        if nnz == 0 {
            return Compressed::empty(&Buffer::from(offsets).device(), shape);
        }
        let (mut indices, mut values) = (session.alloc::<u32>(nnz)?, session.alloc::<T>(nnz)?);
        let (cols, sums) = (session.write(&mut indices)?, session.write(&mut values)?);
        cusparse!(cusparseCsrSetPointers(c.raw(), rows.raw(), cols.raw(), sums.raw()))?;
        step!(cusparseSpGEMM_copy())?;
        Ok(assemble(shape.1, offsets, indices, values))
    }
}

/// cuSPARSE sorts each row of a sum or a product, so the arrays are canonical.
fn assemble<T: Scalar>(
    cols: usize,
    offsets: GpuBuffer<u32>,
    indices: GpuBuffer<u32>,
    values: GpuBuffer<T>,
) -> Compressed<T> {
    Compressed::new(Pattern::from_canonical(cols, offsets.into(), indices.into()), Buffer::from(values))
}
