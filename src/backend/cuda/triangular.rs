//! [`Triangular`], through cuSPARSE. The first solve analyses the matrix, and the analysis stays with it.

use sparring_sys::cusparse::{
    cusparseDiagType_t, cusparseDnMatDescr, cusparseDnVecDescr, cusparseFillMode_t, cusparseSpMatAttribute_t,
    cusparseSpMatDescr, cusparseSpSMAlg_t, cusparseSpSMDescr, cusparseSpSVAlg_t, cusparseSpSVDescr,
};

use super::Cuda;
use super::descriptors::{
    AS_STORED, MOST_COLUMNS, Order, SparseArrays, SparseDescriptor, describe_matrix, describe_vector,
};
use crate::backend::staging::Staging;
use crate::backend::structure::Structure;
use crate::backend::triangular::{System, Triangle, Triangular};
use crate::data::dense::DenseMatrix;
use crate::data::operand::Storage;
use crate::data::view::{DenseView, Window};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cusparse::{cusparse, data_type, with_cusparse};
use crate::runtime::cuda::driver::output;
use crate::runtime::cuda::library::{AlignedScalar, Owned};
use crate::runtime::cuda::{GpuBuffer, Session};
use crate::scalar::Scalar;

/// An analysis, with everything that it may point to.
struct Analysis<State, Dense> {
    state: Owned<State>,
    matrix: SparseDescriptor,
    /// Each solve points them at its own arrays.
    b: Owned<Dense>,
    x: Owned<Dense>,
    workspace: GpuBuffer<u8>,
}

impl<State, Dense> Analysis<State, Dense> {
    /// The matrix, `b`, `x` and the state, as cuSPARSE takes them.
    fn raw(&self) -> (*mut cusparseSpMatDescr, *mut Dense, *mut Dense, *mut State) {
        (self.matrix.raw(), self.b.raw(), self.x.raw(), self.state.raw())
    }
}

/// An analysis suits one number of right-hand sides. Only the latest is kept.
type LatestAnalysis = Option<(usize, Analysis<cusparseSpSMDescr, cusparseDnMatDescr>)>;

impl Triangular for Cuda {
    fn solve<T: Scalar>(&self, system: &System<T>, b: &Buffer<T>, x: &mut Buffer<T>) -> Result<()> {
        if system.matrix.pattern.nnz() == 0 {
            return x.write(0, b);
        }
        solve_vector(self, system, b.gpu(), x.gpu_mut())
    }

    fn solve_matrix<T: Scalar>(&self, system: &System<T>, b: DenseView<T>) -> Result<DenseMatrix<T>> {
        let (rows, cols) = b.shape();
        if system.matrix.pattern.nnz() == 0 || cols == 0 {
            return self.copy_by_rows(b);
        }
        if cols > MOST_COLUMNS {
            let mut x = DenseMatrix::for_overwrite(&b.device(), b.shape())?;
            for first in (0..cols).step_by(MOST_COLUMNS) {
                let columns = first..cols.min(first + MOST_COLUMNS);
                let part = self.solve_matrix(system, b.slice(0..rows, columns.clone())?)?;
                self.copy_matrix(part.view(), x.view_mut().slice(0..rows, columns)?)?;
            }
            return Ok(x);
        }
        // Some releases read the output, so it starts as zeros.
        let mut x = DenseMatrix::zeros(&b.device(), b.shape())?;
        let window = Window::row_major(b.shape());
        self.reading(b, b.window == window, |b| {
            solve_by_rows(self, system, window, b.cells.gpu(), x.cells.gpu_mut())
        })?;
        Ok(x)
    }
}

fn solve_vector<T: Scalar>(
    session: &Session,
    system: &System<T>,
    b: &GpuBuffer<T>,
    x: &mut GpuBuffer<T>,
) -> Result<()> {
    let size = b.len();
    let arrays = SparseArrays::read(session, Storage::Compressed(&system.matrix))?;
    let b = session.read(b)?;
    let x = session.write(x)?;
    let unit = AlignedScalar(T::from_real(1.0));
    let one = unit.as_ptr();
    let kind = data_type::<T>();
    let algorithm = cusparseSpSVAlg_t::CUSPARSE_SPSV_ALG_DEFAULT;

    // SAFETY: the operands are live, and have the shapes that the analysis was made for. The workspace
    // has the size asked for, and stays untouched between solves; the matrix never changes.
    with_cusparse(session, |handle| unsafe {
        let analyse = || {
            let mut new = Analysis {
                state: Owned::new(
                    session,
                    |out| cusparse!(cusparseSpSV_createDescr(out)),
                    |raw| cusparse!(cusparseSpSV_destroyDescr(raw)),
                )?,
                matrix: describe_triangle(session, arrays, system.triangle)?,
                b: describe_vector(session, b, size)?,
                x: describe_vector(session, x, size)?,
                workspace: session.alloc(0)?,
            };
            let (a, b, x, state) = new.raw();
            let bytes = output(|out| {
                cusparse!(cusparseSpSV_bufferSize(
                    handle, AS_STORED, one, a, b, x, kind, algorithm, state, out
                ))
            })?;
            new.workspace = session.alloc(bytes)?;
            let space = session.write(&mut new.workspace)?.raw();
            cusparse!(cusparseSpSV_analysis(handle, AS_STORED, one, a, b, x, kind, algorithm, state, space))?;
            Ok(new)
        };
        let solve = |known: &mut Analysis<cusparseSpSVDescr, cusparseDnVecDescr>| {
            session.write(&mut known.workspace)?;
            cusparse!(cusparseDnVecSetValues(known.b.raw(), b.raw()))?;
            cusparse!(cusparseDnVecSetValues(known.x.raw(), x.raw()))?;
            let (a, b, x, state) = known.raw();
            cusparse!(cusparseSpSV_solve(handle, AS_STORED, one, a, b, x, kind, algorithm, state))
        };
        system.matrix.plans.borrow(|_| true, analyse, solve)
    })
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
    let b = session.read(b)?;
    let x = session.write(x)?;
    let unit = AlignedScalar(T::from_real(1.0));
    let one = unit.as_ptr();
    let kind = data_type::<T>();
    let algorithm = cusparseSpSMAlg_t::CUSPARSE_SPSM_ALG_DEFAULT;

    // SAFETY: the operands are live, and have the shapes that the analysis was made for. The workspace
    // has the size asked for, and stays untouched between solves; the matrix never changes.
    with_cusparse(session, |handle| unsafe {
        let analyse = || {
            let mut new = Analysis {
                state: Owned::new(
                    session,
                    |out| cusparse!(cusparseSpSM_createDescr(out)),
                    |raw| cusparse!(cusparseSpSM_destroyDescr(raw)),
                )?,
                matrix: describe_triangle(session, arrays, system.triangle)?,
                b: describe_matrix(session, b, window, Order::Rows)?,
                x: describe_matrix(session, x, window, Order::Rows)?,
                workspace: session.alloc(0)?,
            };
            let (a, b, x, state) = new.raw();
            let bytes = output(|out| {
                cusparse!(cusparseSpSM_bufferSize(
                    handle, AS_STORED, AS_STORED, one, a, b, x, kind, algorithm, state, out
                ))
            })?;
            new.workspace = session.alloc(bytes)?;
            let space = session.write(&mut new.workspace)?.raw();
            cusparse!(cusparseSpSM_analysis(
                handle, AS_STORED, AS_STORED, one, a, b, x, kind, algorithm, state, space
            ))?;
            Ok(new)
        };
        let solve = |known: &mut Analysis<cusparseSpSMDescr, cusparseDnMatDescr>| {
            session.write(&mut known.workspace)?;
            cusparse!(cusparseDnMatSetValues(known.b.raw(), b.raw()))?;
            cusparse!(cusparseDnMatSetValues(known.x.raw(), x.raw()))?;
            let (a, b, x, state) = known.raw();
            cusparse!(cusparseSpSM_solve(handle, AS_STORED, AS_STORED, one, a, b, x, kind, algorithm, state))
        };
        let solve_with_latest = |latest: &mut LatestAnalysis| {
            let suited = latest.take().filter(|(width, _)| *width == window.cols);
            let mut known = suited.map_or_else(analyse, |(_, known)| Ok(known))?;
            solve(&mut known)?;
            *latest = Some((window.cols, known));
            Ok(())
        };
        system.matrix.plans.borrow(|_| true, || Ok(None), solve_with_latest)
    })
}

fn describe_triangle<T: Scalar>(
    session: &Session,
    arrays: SparseArrays<T>,
    triangle: Triangle,
) -> Result<SparseDescriptor> {
    let fill = match triangle.is_lower() {
        true => cusparseFillMode_t::CUSPARSE_FILL_MODE_LOWER,
        false => cusparseFillMode_t::CUSPARSE_FILL_MODE_UPPER,
    };
    let diagonal = match triangle.is_unit() {
        true => cusparseDiagType_t::CUSPARSE_DIAG_TYPE_UNIT,
        false => cusparseDiagType_t::CUSPARSE_DIAG_TYPE_NON_UNIT,
    };
    let matrix = arrays.describe(session)?;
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
