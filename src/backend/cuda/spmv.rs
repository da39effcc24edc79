//! A sparse matrix times a dense vector, through cuSPARSE.

use sparring_sys::cusparse::{cusparseOperation_t, cusparseSpMVAlg_t};

use super::descriptors::{
    AS_STORED, MOST_ENTRIES, SparseArrays, SparseDescriptor, describe_vector, operation,
};
use crate::data::operand::Operand;
use crate::error::Result;
use crate::runtime::cuda::cusparse::{cusparse, data_type, library, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::Aligned;
use crate::runtime::cuda::memory::GpuBuffer;
use crate::runtime::cuda::session::Session;
use crate::scalar::Scalar;

/// Stays with the matrix that it describes. The workspace holds what cuSPARSE learned of it.
struct Plan {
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
    let operation = operation(&a).expect("the caller asked `spmv_takes`");
    let (arrays, (rows, cols)) = (SparseArrays::read(session, a.storage)?, a.shape());
    let (x, y) = (describe_vector(session.read(x)?, cols)?, describe_vector(session.write(y)?, rows)?);
    let [alpha, beta] = scalars.map(Aligned);

    with_cusparse(session, |handle| {
        macro_rules! step {
            ($name:ident($matrix:expr, $last:expr)) => {
                cusparse!($name(
                    handle,
                    operation,
                    alpha.as_ptr(),
                    $matrix.raw(),
                    x.raw(),
                    beta.as_ptr(),
                    y.raw(),
                    data_type::<T>(),
                    cusparseSpMVAlg_t::CUSPARSE_SPMV_ALG_DEFAULT,
                    $last,
                ))
            };
        }
        let create = || {
            let matrix = arrays.describe()?;
            // SAFETY: the operands are live and their shapes fit; the workspace has the size
            // asked for, and serves this descriptor alone.
            unsafe {
                let mut workspace =
                    session.alloc(output(|out| step!(cusparseSpMV_bufferSize(matrix, out)))?)?;
                if arrays.compressed && operation == AS_STORED && library()?.cusparseSpMV_preprocess.is_ok() {
                    step!(cusparseSpMV_preprocess(matrix, session.write(&mut workspace)?.raw()))?;
                }
                Ok(Plan { operation, matrix, workspace })
            }
        };
        // SAFETY: as above. The plan was made of this matrix's arrays, which never change.
        let multiply = |plan: &mut Plan| unsafe {
            step!(cusparseSpMV(plan.matrix, session.write(&mut plan.workspace)?.raw()))
        };
        a.storage.plans().borrow(|plan: &Plan| plan.operation == operation, create, multiply)
    })
}
