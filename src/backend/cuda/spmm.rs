//! [`Spmm`]: through cuSPARSE, or by our own kernel under a mask or in a semiring.

use sparring_sys::cusparse::cusparseSpMMAlg_t;

use super::descriptors::{AS_STORED, MOST_COLUMNS, Order, SparseArrays, describe_matrix, operation};
use super::values::scale_matrix;
use super::{Cuda, piecewise_spmm};
use crate::algebra::semiring::Semiring;
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Map};
use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{AlignedScalar, Owned};
use crate::scalar::Scalar;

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
    let matrix = arrays.describe(cuda)?;
    let op_a = operation(&a).unwrap_or(AS_STORED);
    let algorithm = match arrays.compressed && op_a == AS_STORED && order == Order::Rows {
        true => cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG2,
        false => cusparseSpMMAlg_t::CUSPARSE_SPMM_ALG_DEFAULT,
    };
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
            let a = matrix.raw();
            let [b, c] = [&input, &result].map(Owned::raw);
            // SAFETY: the operands are live and their shapes fit, and the workspace has the size asked for.
            unsafe {
                let bytes = output(|out| {
                    cusparse!(cusparseSpMM_bufferSize(
                        handle, op_a, AS_STORED, alpha, a, b, beta, c, kind, algorithm, out
                    ))
                })?;
                let mut workspace = cuda.alloc::<u8>(bytes)?;
                let space = cuda.write(&mut workspace)?.raw();
                cusparse!(cusparseSpMM(handle, op_a, AS_STORED, alpha, a, b, beta, c, kind, algorithm, space))
            }
        })
    })
}
