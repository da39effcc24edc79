//! The primitives of [`Spgemm`], through cuSPARSE where that has them.

use std::ptr::null_mut;

use sparring_sys::cusparse::{cusparseHandle_t, cusparseSpGEMMAlg_t, cusparseStatus_t};

use super::descriptors::{AS_STORED, MOST_ENTRIES, SparseArrays, check_countable};
use super::tuning::SPGEMM_FRACTION;
use super::{Cuda, semiring_spgemm};
use crate::algebra::semiring::Semiring;
use crate::backend::multiplication::Multiplication;
use crate::backend::spgemm::Spgemm;
use crate::backend::structure::{Indices, check_entries};
use crate::backend::values::{Elementwise, Map};
use crate::data::compressed::Compressed;
use crate::data::operand::Storage;
use crate::data::pattern::Pattern;
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{AlignedScalar, Owned, by_type};
use crate::runtime::cuda::{GpuBuffer, Ptr, Session};
use crate::scalar::Scalar;

/// The quickest algorithm. It runs out of resources on wide operands, however few their rows.
const QUICK: cusparseSpGEMMAlg_t = cusparseSpGEMMAlg_t::CUSPARSE_SPGEMM_DEFAULT;

/// The algorithm that works out how much memory it needs.
const THRIFTY: cusparseSpGEMMAlg_t = cusparseSpGEMMAlg_t::CUSPARSE_SPGEMM_ALG2;

impl Spgemm for Cuda {
    fn try_spgemm<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        first_row: usize,
        b: &Compressed<T>,
        how: &Multiplication<T, S>,
    ) -> Result<Option<Compressed<T>>> {
        if !how.is_ordinary() {
            return match semiring_spgemm::expanded_product(self, (a, first_row), b, how) {
                Err(Error::OutOfMemory { .. }) if a.pattern.rows() > 1 => Ok(None),
                outcome => outcome,
            };
        }
        let attempt = |algorithm| with_cusparse(self, |handle| multiply(self, handle, algorithm, a, b));
        let outcome = match attempt(QUICK) {
            Err(error) if has_status(&error, cusparseStatus_t::CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) => {
                log::debug!("spgemm: trying cuSPARSE's second algorithm, as {error}");
                attempt(THRIFTY)
            }
            outcome => outcome,
        };
        match (outcome, how.alpha) {
            (Err(error), _) if fewer_rows_may_help(&error) => Ok(None),
            (Ok(Some(product)), Some(alpha)) => {
                Ok(Some(Compressed::new(product.pattern, self.map(&product.values, Map::Scale(alpha))?)))
            }
            (outcome, _) => outcome,
        }
    }

    fn spgemm_at<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        cells: &Pattern,
        how: &Multiplication<T, S>,
    ) -> Result<(Buffer<T>, Indices)> {
        semiring_spgemm::product_at(self, a, b, cells, how)
    }

    fn add<T: Scalar>(
        &self,
        alpha: T,
        a: &Compressed<T>,
        beta: T,
        b: &Compressed<T>,
    ) -> Result<Compressed<T>> {
        // The sum may have the entries of both terms.
        check_countable(a.pattern.nnz() + b.pattern.nnz())?;
        let cols = a.pattern.cols();
        let mut offsets = self.alloc::<u32>(a.pattern.rows() + 1)?;
        let c_rows = self.write(&mut offsets)?.raw();
        let [m, n, a_nnz, b_nnz] =
            [a.pattern.rows(), cols, a.pattern.nnz(), b.pattern.nnz()].map(|size| size as i32);
        let terms = [arrays_of(self, a)?, arrays_of(self, b)?];
        let [a_rows, b_rows] = terms.map(|term| term.rows.raw());
        let [a_cols, b_cols] = terms.map(|term| term.cols.raw());
        let [a, b] = terms.map(|term| term.values);
        let scalars = [alpha, beta].map(AlignedScalar);
        let [alpha, beta] = scalars.each_ref().map(AlignedScalar::as_ptr);

        // SAFETY: the operands are live, canonical and of one shape. The workspace and the result
        // have the sizes that cuSPARSE asked for.
        let (indices, values) = with_cusparse(self, |handle| unsafe {
            let general = Owned::new(
                self,
                |out| cusparse!(cusparseCreateMatDescr(out)),
                |raw| cusparse!(cusparseDestroyMatDescr(raw)),
            )?;
            let kind = general.raw();
            let bytes = output(|out| {
                by_type! {
                    T, cusparse,
                    [
                        cusparseScsrgeam2_bufferSizeExt, cusparseDcsrgeam2_bufferSizeExt,
                        cusparseCcsrgeam2_bufferSizeExt, cusparseZcsrgeam2_bufferSizeExt
                    ](
                        handle, m, n,
                        alpha.cast(), kind, a_nnz, a.raw(), a_rows, a_cols,
                        beta.cast(), kind, b_nnz, b.raw(), b_rows, b_cols,
                        kind, null_mut(), c_rows, null_mut(), out
                    )
                }
            })?;
            let mut workspace = self.alloc::<u8>(bytes)?;
            let space = self.write(&mut workspace)?.raw();
            let nnz = output(|out| {
                cusparse!(cusparseXcsrgeam2Nnz(
                    handle, m, n, kind, a_nnz, a_rows, a_cols, kind, b_nnz, b_rows, b_cols, kind, c_rows,
                    out, space
                ))
            })?;
            let mut indices = self.alloc::<u32>(nnz as usize)?;
            let mut values = self.alloc::<T>(nnz as usize)?;
            by_type! {
                T, cusparse, [cusparseScsrgeam2, cusparseDcsrgeam2, cusparseCcsrgeam2, cusparseZcsrgeam2](
                    handle, m, n,
                    alpha.cast(), kind, a_nnz, a.raw(), a_rows, a_cols,
                    beta.cast(), kind, b_nnz, b.raw(), b_rows, b_cols,
                    kind, self.write(&mut values)?.raw(), c_rows, self.write(&mut indices)?.raw(), space
                )
            }?;
            Ok((indices, values))
        })?;
        Ok(assemble(cols, offsets, indices, values))
    }
}

fn has_status(error: &Error, known: cusparseStatus_t) -> bool {
    matches!(error, Error::Cuda { call, status, .. } if call.starts_with("cusparseSpGEMM") && *status == known.0.into())
}

/// Whether the product needs too much memory, or has more terms than cuSPARSE's 32 bits can count.
fn fewer_rows_may_help(error: &Error) -> bool {
    matches!(error, Error::OutOfMemory { .. })
        || has_status(error, cusparseStatus_t::CUSPARSE_STATUS_INSUFFICIENT_RESOURCES)
        || has_status(error, cusparseStatus_t::CUSPARSE_STATUS_ALLOC_FAILED)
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

/// `a * b`, or `None` if it has too many terms.
fn multiply<T: Scalar>(
    session: &Session,
    handle: cusparseHandle_t,
    algorithm: cusparseSpGEMMAlg_t,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Option<Compressed<T>>> {
    let shape = (a.pattern.rows(), b.pattern.cols());
    let a = arrays_of(session, a)?.describe(session)?;
    let b = arrays_of(session, b)?.describe(session)?;
    let mut offsets = session.alloc::<u32>(shape.0 + 1)?;
    let rows = session.write(&mut offsets)?;
    let c = SparseArrays::<T> { shape, nnz: 0, compressed: true, rows, cols: Ptr::NULL, values: Ptr::NULL }
        .describe(session)?;
    let [one, zero] = [1.0, 0.0].map(T::from_real).map(AlignedScalar);

    // SAFETY: the operands are live and canonical, and their shapes fit. The workspaces and the
    // result have the sizes that cuSPARSE asked for, and are freed only after the last step.
    unsafe {
        let state = Owned::new(
            session,
            |out| cusparse!(cusparseSpGEMM_createDescr(out)),
            |raw| cusparse!(cusparseSpGEMM_destroyDescr(raw)),
        )?;
        // All steps start with the same eleven arguments.
        macro_rules! step {
            ($name:ident($($last:expr),*)) => {
                cusparse!($name(
                    handle, AS_STORED, AS_STORED, one.as_ptr(), a.raw(), b.raw(), zero.as_ptr(), c.raw(),
                    data_type::<T>(), algorithm, state.raw(), $($last),*
                ))
            };
        }
        let mut bytes = output(|out| step!(cusparseSpGEMM_workEstimation(out, null_mut())))?;
        let mut first = spgemm_workspace(session, bytes)?;
        step!(cusparseSpGEMM_workEstimation(&mut bytes, session.write(&mut first)?.raw()))?;
        let mut bytes = 0;
        if algorithm == QUICK {
            step!(cusparseSpGEMM_compute(&mut bytes, null_mut()))?;
        } else {
            let terms = output(|out| cusparse!(cusparseSpGEMM_getNumProducts(state.raw(), out)))?;
            if !(0..=MOST_ENTRIES as i64).contains(&terms) {
                return Ok(None);
            }
            // Only the third algorithm reads the share of the terms to take at a time.
            let share = 1.0;
            let mut size =
                output(|out| step!(cusparseSpGEMM_estimateMemory(share, out, null_mut(), null_mut())))?;
            let mut scratch = spgemm_workspace(session, size)?;
            step!(cusparseSpGEMM_estimateMemory(
                share,
                &mut size,
                session.write(&mut scratch)?.raw(),
                &mut bytes
            ))?;
        }
        let mut second = spgemm_workspace(session, bytes)?;
        step!(cusparseSpGEMM_compute(&mut bytes, session.write(&mut second)?.raw()))?;

        let nnz = output(|out| cusparse!(cusparseSpMatGetSize(c.raw(), &mut 0, &mut 0, out)))? as usize;
        check_entries(nnz)?;
        if nnz == 0 {
            return Compressed::empty(&Buffer::from(offsets).device(), shape).map(Some);
        }
        let mut indices = session.alloc::<u32>(nnz)?;
        let mut values = session.alloc::<T>(nnz)?;
        let cols = session.write(&mut indices)?;
        let sums = session.write(&mut values)?;
        cusparse!(cusparseCsrSetPointers(c.raw(), rows.raw(), cols.raw(), sums.raw()))?;
        step!(cusparseSpGEMM_copy())?;
        Ok(Some(assemble(shape.1, offsets, indices, values)))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::cuda::mock;

    #[test]
    fn a_sum_that_cusparse_could_not_count_is_refused() -> Result<()> {
        let cuda = Cuda::new(mock::gpu())?;
        let entries = MOST_ENTRIES / 2 + 1;
        let term = assemble::<f32>(entries, cuda.alloc(2)?, cuda.alloc(entries)?, cuda.alloc(entries)?);
        assert!(matches!(cuda.add(1.0, &term, 1.0, &term), Err(Error::TooLarge { .. })));
        Ok(())
    }
}
