//! A sparse matrix times a dense vector, through cuSPARSE.

use sparring_sys::cusparse::{cusparseOperation_t, cusparseSpMVAlg_t};

use super::descriptors::{
    AS_STORED, MOST_ENTRIES, SparseArrays, SparseDescriptor, describe_vector, operation,
};
use crate::data::operand::Operand;
use crate::error::Result;
use crate::runtime::cuda::cusparse::{cusparse, data_type, library, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{AlignedScalar, Owned};
use crate::runtime::cuda::{GpuBuffer, Session};
use crate::scalar::Scalar;

/// Stays with the matrix that it describes. The workspace holds what cuSPARSE learned of it.
struct SpmvPlan {
    operation: cusparseOperation_t,
    matrix: SparseDescriptor,
    workspace: GpuBuffer<u8>,
}

/// Whether cuSPARSE has this product. Before CUDA 13, it gets empty matrices wrong.
pub(super) fn spmv_takes<T: Scalar>(a: &Operand<T>) -> bool {
    (1..=MOST_ENTRIES).contains(&a.nnz()) && operation(a).is_some()
}

/// `y = alpha * a * x + beta * y`, for a matrix that [`spmv_takes`].
pub(super) fn spmv<T: Scalar>(
    session: &Session,
    a: Operand<T>,
    x: &GpuBuffer<T>,
    scalars: [T; 2],
    y: &mut GpuBuffer<T>,
) -> Result<()> {
    let op_a = operation(&a).expect("the caller asked `spmv_takes`");
    let arrays = SparseArrays::read(session, a.storage)?;
    let plans = a.storage.plans();
    let (rows, cols) = a.shape();
    let vectors = [
        describe_vector(session, session.read(x)?, cols)?,
        describe_vector(session, session.write(y)?, rows)?,
    ];
    let [x, y] = vectors.each_ref().map(Owned::raw);
    let scalars = scalars.map(AlignedScalar);
    let [alpha, beta] = scalars.each_ref().map(AlignedScalar::as_ptr);
    let kind = data_type::<T>();
    let algorithm = cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT;

    // SAFETY: the operands are live and their shapes fit. A plan was made of this matrix's arrays, which
    // never change; its workspace has the size asked for, and serves its descriptor alone.
    with_cusparse(session, |handle| unsafe {
        let create = || {
            let matrix = arrays.describe(session)?;
            let a = matrix.raw();
            let bytes = output(|out| {
                cusparse!(cusparseSpMV_bufferSize(handle, op_a, alpha, a, x, beta, y, kind, algorithm, out))
            })?;
            let mut workspace = session.alloc(bytes)?;
            if arrays.compressed && op_a == AS_STORED && library()?.cusparseSpMV_preprocess.is_ok() {
                let space = session.write(&mut workspace)?.raw();
                cusparse!(cusparseSpMV_preprocess(
                    handle, op_a, alpha, a, x, beta, y, kind, algorithm, space
                ))?;
            }
            Ok(SpmvPlan { operation: op_a, matrix, workspace })
        };
        let multiply = |plan: &mut SpmvPlan| {
            let a = plan.matrix.raw();
            let space = session.write(&mut plan.workspace)?.raw();
            cusparse!(cusparseSpMV(handle, op_a, alpha, a, x, beta, y, kind, algorithm, space))
        };
        plans.borrow(|plan: &SpmvPlan| plan.operation == op_a, create, multiply)
    })
}
