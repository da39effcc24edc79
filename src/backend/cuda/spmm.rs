//! [`Spmm`]: through cuSPARSE, or by our own kernel under a mask or in a semiring.

use sparring_sys::cusparse::cusparseSpMMAlg_t;

use super::descriptors::{
    AS_STORED, MOST_COLUMNS, Order, SparseArrays, SparseDescriptor, describe_matrix, operation,
};
use super::tuning::{NARROW_SPMM_COLUMNS, SHORT_SPMM_ROW, WIDEST_PREPROCESSED_SPMM};
use super::values::scale_matrix;
use super::{Cuda, piecewise_spmm};
use crate::algebra::semiring::Semiring;
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Map};
use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::cuda::GpuBuffer;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{AlignedScalar, Owned};
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

const PREPROCESSED: cusparseSpMMAlg_t = cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG3;

/// A preprocessed one stays with the matrix that it describes. The workspace holds what cuSPARSE learned of it.
struct SpmmPlan {
    cols: usize,
    matrix: SparseDescriptor,
    workspace: GpuBuffer<u8>,
}

impl Spmm for Cuda {
    fn spmm<T: Scalar, S: Semiring>(&self, problem: &SpmmProblem<T, S>, c: DenseViewMut<T>) -> Result<()> {
        let SpmmProblem { a, b, .. } = *problem;
        if !problem.how.is_ordinary() {
            return piecewise_spmm::multiply(self, &self.by_rows(a)?, problem, c);
        }
        let (alpha, beta) =
            (problem.how.alpha.unwrap_or(T::from_real(1.0)), problem.beta.unwrap_or_default());
        if a.nnz() == 0 || c.window.cols == 0 {
            return scale_matrix(self, beta, c);
        }
        let suit = |order: Order| [b.window, c.window].map(|window| order.pitch::<T>(window).is_some());
        // Rows are much the quicker order, so mixed operands are brought to that.
        let order = match [suit(Order::Rows), suit(Order::Columns)] {
            [[false, _] | [_, false], [true, true]] => Order::Columns,
            _ => Order::Rows,
        };
        let suit = suit(order);
        problem.staged(self, c, suit, |b, c| spmm_in_order(self, a, b, [alpha, beta], c, order))
    }
}

fn spmm_in_order<T: Scalar>(
    cuda: &Cuda,
    a: Operand<T>,
    b: DenseView<T>,
    scalars: [T; 2],
    c: DenseViewMut<T>,
    order: Order,
) -> Result<()> {
    let mut arrays = SparseArrays::read(cuda, a.storage)?;
    let conjugates;
    if operation(&a).is_none() {
        conjugates = cuda.map(a.storage.values(), Map::Conjugate)?;
        arrays.values = cuda.read(conjugates.gpu())?;
    }
    let op_a = operation(&a).unwrap_or(AS_STORED);
    let algorithm = match arrays.compressed && op_a == AS_STORED && order == Order::Rows {
        // Without the operation, the values are a copy that a plan must not keep.
        true if operation(&a).is_some() && suits_preprocessing(arrays.shape.0, arrays.nnz, c.window.cols) => {
            PREPROCESSED
        }
        true => cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG2,
        false => cusparseSpMMAlg_t::CUSPARSE_SPMM_ALG_DEFAULT,
    };
    let plans = if algorithm == PREPROCESSED { a.storage.plans().clone() } else { Plans::default() };
    let scalars = scalars.map(AlignedScalar);
    let [alpha, beta] = scalars.each_ref().map(AlignedScalar::as_ptr);
    let kind = data_type::<T>();
    let from = cuda.read(b.cells.gpu())?;
    let to = cuda.write(c.cells.gpu_mut())?;

    with_cusparse(cuda, |handle| {
        (0..c.window.cols).step_by(MOST_COLUMNS).try_for_each(|first| {
            let cols = MOST_COLUMNS.min(c.window.cols - first);
            let part = |window: Window| Window { cols, start: window.position(0, first), ..window };
            let input = describe_matrix(cuda, from, part(b.window), order)?;
            let result = describe_matrix(cuda, to, part(c.window), order)?;
            let [b, c] = [&input, &result].map(Owned::raw);
            // SAFETY: the operands are live and their shapes fit. A plan was made of this matrix's arrays, which never change,
            // for as many columns; its workspace has the size asked for, and serves its descriptor alone.
            unsafe {
                macro_rules! step {
                    ($name:ident($matrix:expr, $last:expr)) => {
                        cusparse!($name(
                            handle,
                            op_a,
                            AS_STORED,
                            alpha,
                            $matrix.raw(),
                            b,
                            beta,
                            c,
                            kind,
                            algorithm,
                            $last
                        ))
                    };
                }
                let create = || {
                    let matrix = arrays.describe(cuda)?;
                    let mut workspace =
                        cuda.alloc(output(|out| step!(cusparseSpMM_bufferSize(matrix, out)))?)?;
                    if algorithm == PREPROCESSED {
                        let space = cuda.write(&mut workspace)?.raw();
                        step!(cusparseSpMM_preprocess(matrix, space))?;
                    }
                    Ok(SpmmPlan { cols, matrix, workspace })
                };
                // One plan is kept, whatever widths come.
                plans.borrow(
                    |_| true,
                    create,
                    |plan: &mut SpmmPlan| {
                        if plan.cols != cols {
                            *plan = create()?;
                        }
                        let space = cuda.write(&mut plan.workspace)?.raw();
                        step!(cusparseSpMM(plan.matrix, space))
                    },
                )
            }
        })
    })
}

/// That algorithm is up to 4.5 times as quick as the next, but loses on a wide product of very short rows.
fn suits_preprocessing(rows: usize, entries: usize, cols: usize) -> bool {
    cols <= NARROW_SPMM_COLUMNS || (cols <= WIDEST_PREPROCESSED_SPMM && entries >= SHORT_SPMM_ROW * rows)
}
