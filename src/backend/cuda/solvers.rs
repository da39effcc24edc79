//! [`Solvers`]: `kernels/solvers.cu`, and cuSPARSE's ILU(0).
//!
//! NVIDIA has deprecated that factorization. It is the only such call here, and is looked up before use.

use sparring_sys::cusparse::cusparseSolvePolicy_t;

use super::Cuda;
use super::descriptors::{SparseArrays, check_countable};
use super::tuning::REDUCTION_BLOCK;
use crate::backend::solvers::{Demand, Solvers, imaginary_slack};
use crate::data::compressed::Compressed;
use crate::data::operand::Storage;
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cusparse::{cusparse, library, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::kernels::solvers::{AXPY_AND_SQUARE, FIND_UNFIT, STEP_AND_TURN, SolversCu};
use crate::runtime::cuda::launch::Grid;
use crate::runtime::cuda::library::{Owned, by_type};
use crate::runtime::cuda::readback::{capacity, read_back};
use crate::runtime::cuda::source::{Source, constants};
use crate::runtime::cuda::twin::ByValue;
use crate::scalar::Scalar;

/// The demands, as `solvers.cu` names them.
const NONZERO: u32 = Demand::Nonzero as u32;
const POSITIVE: u32 = Demand::Positive as u32;

pub(super) fn source<T: Scalar>() -> Source<SolversCu, T> {
    Source::with_values("").with(constants![NONZERO, POSITIVE])
}

impl Solvers for Cuda {
    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, demand: Demand) -> Result<Option<usize>> {
        let count = values.len();
        let mut first = self.upload(&[u32::MAX])?;
        let arguments = (values.gpu(), count as u32, demand as u32, imaginary_slack::<T>(), &mut first);
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&source::<T>(), FIND_UNFIT, count, arguments)? };
        Ok(Some(self.item(&first, 0)? as usize).filter(|&position| position < count))
    }

    fn incomplete_lu<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>> {
        if library()?.cusparseCreateCsrilu02Info.is_err() {
            let advice = "this cuSPARSE no longer has ILU(0); install that of CUDA 12 or 13, or use Jacobi";
            return Err(Error::Unavailable(advice.into()));
        }
        let arrays = SparseArrays::read(self, Storage::Compressed(matrix))?;
        check_countable(arrays.nnz)?;
        let mut factors = self.slice(matrix.values.gpu(), 0..arrays.nnz)?;
        let values = self.write(&mut factors)?;
        let policy = cusparseSolvePolicy_t::CUSPARSE_SOLVE_POLICY_USE_LEVEL;

        // SAFETY: the matrix is square and canonical, and only the copy of its values is written. The
        // workspace has the size asked for, and it and the analysis outlive the wait for the factors.
        with_cusparse(self, |handle| unsafe {
            let general = Owned::new(
                self,
                |out| cusparse!(cusparseCreateMatDescr(out)),
                |raw| cusparse!(cusparseDestroyMatDescr(raw)),
            )?;
            let analysis = Owned::new(
                self,
                |out| cusparse!(cusparseCreateCsrilu02Info(out)),
                |raw| cusparse!(cusparseDestroyCsrilu02Info(raw)),
            )?;
            // All steps start with the same eight arguments.
            macro_rules! step {
                ($names:tt($($last:expr),*)) => {
                    by_type!(T, cusparse, $names(
                        handle, arrays.shape.0 as i32, arrays.nnz as i32, general.raw(), values.raw(),
                        arrays.rows.raw(), arrays.cols.raw(), analysis.raw(), $($last),*
                    ))
                };
            }
            let bytes = output(|out| {
                step! {[
                    cusparseScsrilu02_bufferSize, cusparseDcsrilu02_bufferSize,
                    cusparseCcsrilu02_bufferSize, cusparseZcsrilu02_bufferSize
                ](out)}
            })?;
            let mut workspace = self.alloc::<u8>(workspace_bytes(bytes)?)?;
            let space = self.write(&mut workspace)?.raw();
            step! {[
                cusparseScsrilu02_analysis, cusparseDcsrilu02_analysis,
                cusparseCcsrilu02_analysis, cusparseZcsrilu02_analysis
            ](policy, space)}?;
            step! {[cusparseScsrilu02, cusparseDcsrilu02, cusparseCcsrilu02, cusparseZcsrilu02](policy, space)}?;
            self.synchronize()
        })?;
        Ok(factors.into())
    }

    fn axpy_and_square<T: Scalar>(&self, alpha: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<f64> {
        let program = self.program(&source::<T>())?;
        let count = x.len();
        let blocks = count.div_ceil(REDUCTION_BLOCK).min(capacity::<f64>());
        // SAFETY: both vectors have that length, and each block writes one part of the sum.
        let parts: Vec<f64> = unsafe {
            read_back(self, blocks, |parts| {
                let arguments = (ByValue(alpha), x.gpu(), y.gpu_mut(), count as u32, parts);
                self.launch(program, AXPY_AND_SQUARE, Grid::new(blocks, REDUCTION_BLOCK), arguments)
            })?
        };
        Ok(parts.into_iter().sum())
    }

    fn step_and_turn<T: Scalar>(
        &self,
        step: T,
        turn: T,
        z: &Buffer<T>,
        p: &mut Buffer<T>,
        x: &mut Buffer<T>,
    ) -> Result<()> {
        let arguments = (ByValue(step), ByValue(turn), z.gpu(), p.gpu_mut(), x.gpu_mut(), z.len() as u32);
        // SAFETY: all three vectors have that length.
        unsafe { self.for_each(&source::<T>(), STEP_AND_TURN, z.len(), arguments) }
    }
}

/// cuSPARSE states the size of this workspace in an `int`, which a huge matrix overflows.
fn workspace_bytes(stated: i32) -> Result<usize> {
    stated.try_into().map_err(|_| Error::InvalidInput("the matrix is too large for cuSPARSE's ILU(0)".into()))
}
