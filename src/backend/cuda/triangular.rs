//! [`Triangular`], through cuSPARSE. The first solve analyses the matrix, and the analysis stays with it.

use sparring_sys::cusparse::{
    cusparseDiagType_t, cusparseFillMode_t, cusparseSpMatAttribute_t, cusparseSpSMAlg_t, cusparseSpSMDescr,
    cusparseSpSVAlg_t, cusparseSpSVDescr,
};

use super::Cuda;
use super::descriptors::{
    AS_STORED, MatrixDescriptor, Order, SparseArrays, SparseDescriptor, VectorDescriptor, describe_matrix,
    describe_vector,
};
use crate::backend::staging::Staging;
use crate::backend::triangular::{System, Triangle, Triangular};
use crate::data::dense::DenseMatrix;
use crate::data::operand::Storage;
use crate::data::view::{DenseView, Window};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{Aligned, Owned};
use crate::runtime::cuda::memory::GpuBuffer;
use crate::runtime::cuda::session::Session;
use crate::scalar::Scalar;

/// An analysis, with everything that it may point to.
struct Analysis<State, Dense> {
    state: Owned<State>,
    matrix: SparseDescriptor,
    /// Each solve points them at its own arrays.
    b: Dense,
    x: Dense,
    workspace: GpuBuffer<u8>,
}

type VectorAnalysis = Analysis<cusparseSpSVDescr, VectorDescriptor>;

/// An analysis suits one number of right-hand sides. Only the latest is kept.
type MatrixAnalysis = Option<(usize, Analysis<cusparseSpSMDescr, MatrixDescriptor>)>;

impl Triangular for Cuda {
    fn solve<T: Scalar>(&self, system: &System<T>, b: &Buffer<T>, x: &mut Buffer<T>) -> Result<()> {
        let arrays = SparseArrays::read(self, Storage::Compressed(&system.matrix))?;
        if arrays.nnz == 0 {
            return x.write(0, b);
        }
        let (size, one) = (b.len(), Aligned(T::from_real(1.0)));
        let (b, x) = (self.read(b.gpu())?, self.write(x.gpu_mut())?);

        // SAFETY: the operands are live and their shapes fit. The workspace has the size asked for,
        // and stays untouched between solves; the matrix never changes.
        with_cusparse(self, |handle| unsafe {
            macro_rules! step {
                ($name:ident($analysis:ident $(, $last:expr)?)) => {
                    cusparse!($name(
                        handle, AS_STORED, one.as_ptr(), $analysis.matrix.raw(), $analysis.b.raw(), $analysis.x.raw(),
                        data_type::<T>(), cusparseSpSVAlg_t::CUSPARSE_SPSV_ALG_DEFAULT, $analysis.state.raw() $(, $last)?
                    ))
                };
            }
            let analyse = || {
                let mut new = Analysis {
                    state: Owned::new(
                        |out| cusparse!(cusparseSpSV_createDescr(out)),
                        |raw| cusparse!(cusparseSpSV_destroyDescr(raw)),
                    )?,
                    matrix: describe_triangle(arrays, system.triangle)?,
                    b: describe_vector(b, size)?,
                    x: describe_vector(x, size)?,
                    workspace: self.alloc(0)?,
                };
                new.workspace = self.alloc(output(|out| step!(cusparseSpSV_bufferSize(new, out)))?)?;
                step!(cusparseSpSV_analysis(new, self.write(&mut new.workspace)?.raw())).map(|()| new)
            };
            let solve = |known: &mut VectorAnalysis| {
                self.write(&mut known.workspace)?;
                cusparse!(cusparseDnVecSetValues(known.b.raw(), b.raw()))?;
                cusparse!(cusparseDnVecSetValues(known.x.raw(), x.raw()))?;
                step!(cusparseSpSV_solve(known))
            };
            system.matrix.plans.borrow(|_| true, analyse, solve)
        })
    }

    fn solve_matrix<T: Scalar>(&self, system: &System<T>, b: DenseView<T>) -> Result<DenseMatrix<T>> {
        let (shape, window) = (b.shape(), Window::row_major(b.shape()));
        if system.matrix.pattern.nnz() == 0 || shape.1 == 0 {
            return self.copy_by_rows(b);
        }
        // Some releases read the output.
        let mut x = DenseMatrix::zeros(&b.device(), shape)?;
        self.reading(b, b.window == window, |b| {
            solve_by_rows(self, system, window, b.cells.gpu(), x.cells.gpu_mut())
        })?;
        Ok(x)
    }
}

/// Solves for arrays whose cells both lie in this window, which is stored by rows from the start.
fn solve_by_rows<T: Scalar>(
    session: &Session,
    system: &System<T>,
    window: Window,
    b: &GpuBuffer<T>,
    x: &mut GpuBuffer<T>,
) -> Result<()> {
    let arrays = SparseArrays::read(session, Storage::Compressed(&system.matrix))?;
    let (one, b, x) = (Aligned(T::from_real(1.0)), session.read(b)?, session.write(x)?);

    // SAFETY: as for a vector; an analysis is used only for the window that it was made for.
    with_cusparse(session, |handle| unsafe {
        macro_rules! step {
            ($name:ident($analysis:ident $(, $last:expr)?)) => {
                cusparse!($name(
                    handle, AS_STORED, AS_STORED, one.as_ptr(), $analysis.matrix.raw(), $analysis.b.raw(),
                    $analysis.x.raw(), data_type::<T>(), cusparseSpSMAlg_t::CUSPARSE_SPSM_ALG_DEFAULT,
                    $analysis.state.raw() $(, $last)?
                ))
            };
        }
        let analyse = || {
            let mut new = Analysis {
                state: Owned::new(
                    |out| cusparse!(cusparseSpSM_createDescr(out)),
                    |raw| cusparse!(cusparseSpSM_destroyDescr(raw)),
                )?,
                matrix: describe_triangle(arrays, system.triangle)?,
                b: describe_matrix(b, window, Order::Rows)?,
                x: describe_matrix(x, window, Order::Rows)?,
                workspace: session.alloc(0)?,
            };
            new.workspace = session.alloc(output(|out| step!(cusparseSpSM_bufferSize(new, out)))?)?;
            step!(cusparseSpSM_analysis(new, session.write(&mut new.workspace)?.raw())).map(|()| new)
        };
        let solve = |kept: &mut MatrixAnalysis| {
            let suited = kept.take().filter(|(width, _)| *width == window.cols);
            let mut known = suited.map_or_else(analyse, |(_, known)| Ok(known))?;
            session.write(&mut known.workspace)?;
            cusparse!(cusparseDnMatSetValues(known.b.raw(), b.raw()))?;
            cusparse!(cusparseDnMatSetValues(known.x.raw(), x.raw()))?;
            step!(cusparseSpSM_solve(known))?;
            *kept = Some((window.cols, known));
            Ok(())
        };
        system.matrix.plans.borrow(|_| true, || Ok(None), solve)
    })
}

fn describe_triangle<T: Scalar>(arrays: SparseArrays<T>, triangle: Triangle) -> Result<SparseDescriptor> {
    let fill = match triangle.is_lower() {
        true => cusparseFillMode_t::CUSPARSE_FILL_MODE_LOWER,
        false => cusparseFillMode_t::CUSPARSE_FILL_MODE_UPPER,
    };
    let diagonal = match triangle.is_unit() {
        true => cusparseDiagType_t::CUSPARSE_DIAG_TYPE_UNIT,
        false => cusparseDiagType_t::CUSPARSE_DIAG_TYPE_NON_UNIT,
    };
    let matrix = arrays.describe()?;
    for (attribute, mut value) in [
        (cusparseSpMatAttribute_t::CUSPARSE_SPMAT_FILL_MODE, fill.0),
        (cusparseSpMatAttribute_t::CUSPARSE_SPMAT_DIAG_TYPE, diagonal.0),
    ] {
        // SAFETY: the descriptor is live, and the value has the attribute's type and the stated size.
        unsafe {
            cusparse!(cusparseSpMatSetAttribute(
                matrix.raw(),
                attribute,
                (&raw mut value).cast(),
                size_of_val(&value)
            ))?
        };
    }
    Ok(matrix)
}
