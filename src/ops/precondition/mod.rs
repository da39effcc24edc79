//! Operators that are near the inverse of a square matrix, and quick to apply.

mod incomplete;
mod multigrid;
pub(super) mod scaling;
mod threshold;

use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use once_cell::sync::OnceCell;

use super::operator::checked::check_sparse;
use super::operator::composed::Adjoint;
use super::operator::{Operator, product};
use super::precompiled::precompiled;
use super::prepared::Prepared;
use super::spmm::check_product;
use super::triangular::TriangularSolver;
use crate::backend::dispatch;
use crate::backend::multigrid::{Multigrid, Smoothing};
use crate::backend::staging::Staging;
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Map};
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::operand::Operand;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result, ensure};
use crate::ops::entries::map;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;
use multigrid::Hierarchy;

/// The drop tolerance of an ILUT that is asked for by name.
const USUAL_DROP_TOLERANCE: f64 = 1e-4;

/// An approximation `M` of a square matrix that is quick to solve with. Make one by [`Csr::jacobi`], [`Csr::ic0`],
/// [`Csr::ilu0`], [`Csr::ilut`] or [`Csr::multigrid`], and use it for any number of solves. As an [`Operator`], it is the
/// inverse of `M`. Clones share its arrays. [`Solve`](crate::Solve) has an example.
#[derive(Clone)]
pub struct Preconditioner<T> {
    parts: Arc<Parts<T>>,
    size: usize,
    device: Device,
}

enum Parts<T> {
    InverseDiagonal(Buffer<T>),
    Factors(Factors<T>),
    Multigrid(Hierarchy<T>),
}

/// `M = L U Q^-1`, where any `Q` permutes and scales.
struct Factors<T> {
    triangles: [TriangularSolver<T>; 2],
    columns: Option<Prepared<T>>,
    /// `U^H` and `L^H`, once they are needed.
    adjoints: OnceCell<[TriangularSolver<T>; 2]>,
}

#[derive(Clone, Copy)]
enum Kind {
    Jacobi,
    Ic0,
    Ilu0,
    Ilut(f64),
    Multigrid,
}

debug_summary!([T: Scalar] Preconditioner<T>: shape, device);

macro_rules! preconditioners {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The diagonal, as a preconditioner. A zero there is [`Error::Pivot`].
            pub fn jacobi(&self) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::Jacobi)
            }

            /// The incomplete LU factorization: `L U` equals the matrix wherever that stores an entry, and
            /// the factors have no other entries. A zero or missing pivot is [`Error::Pivot`].
            pub fn ilu0(&self) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::Ilu0)
            }

            /// The incomplete Cholesky factorization of the Hermitian matrix that has this one's lower
            /// triangle. If a pivot is not positive, it starts again with a larger diagonal. Entries that show the matrix
            /// not to be positive definite are [`Error::Pivot`].
            pub fn ic0(&self) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::Ic0)
            }

            /// The incomplete LU factorization with pivoting that drops small entries: those below this share of their row's
            /// largest, once rows and columns are scaled. The diagonal may have zeros. 1e-4 is a usual tolerance, and a
            /// smaller one gives larger factors and fewer iterations.
            pub fn ilut(&self, drop_tolerance: f64) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::Ilut(drop_tolerance))
            }

            /// One V-cycle of algebraic multigrid, by smoothed aggregation. On the matrices of diffusion, and on graph
            /// Laplacians, the iterations then hardly grow with the size. A zero on the diagonal is [`Error::Pivot`].
            pub fn multigrid(&self) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::Multigrid)
            }

            /// The preconditioner of this name: `jacobi`, `ic0`, `ilu0`, `multigrid`, or `ilut` with a tolerance of 1e-4.
            pub fn preconditioner(&self, name: &str) -> Result<Preconditioner<T>> {
                Preconditioner::new(self.operand(), Kind::named(name)?)
            }
        }
    )*};
}

preconditioners!(Csr, Csc, Coo);

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Jacobi => "jacobi",
            Self::Ic0 => "ic0",
            Self::Ilu0 => "ilu0",
            Self::Ilut(_) => "ilut",
            Self::Multigrid => "multigrid",
        }
    }

    fn named(name: &str) -> Result<Self> {
        let all = [Self::Jacobi, Self::Ic0, Self::Ilu0, Self::Ilut(USUAL_DROP_TOLERANCE), Self::Multigrid];
        all.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::InvalidInput(format!(
                "{name:?} is not a preconditioner; choose from {}",
                all.map(Self::name).join(", ")
            ))
        })
    }
}

impl<T: Scalar> Preconditioner<T> {
    fn new(a: Operand<T>, kind: Kind) -> Result<Self> {
        let a = checked_square(kind.name(), a)?;
        let parts = precompiled!(parts_of for f32, f64, Complex32, Complex64 => fn(&Csr<T>, Kind) -> Result<Parts<T>>);
        Ok(Self { parts: Arc::new(parts(&a, kind)?), size: a.shape().0, device: a.device() })
    }

    /// Rows and columns, which are equally many.
    pub fn shape(&self) -> (usize, usize) {
        (self.size, self.size)
    }

    /// Where it lives.
    pub fn device(&self) -> Device {
        self.device.clone()
    }

    /// The `z` with `M z = r`, for an iterative method of your own.
    pub fn solve(&self, r: &DenseVector<T>) -> Result<DenseVector<T>> {
        product(self, r.as_column())?.into_vector()
    }

    fn checked_product(&self, is_adjoint: bool, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        check_product("solve", &self.device, self.shape(), x, &y)?;
        if self.size == 0 || x.shape().1 == 0 {
            return Ok(());
        }
        precompiled!(multiply for f32, f64, Complex32, Complex64 =>
            fn(&Parts<T>, bool, DenseView<T>, DenseViewMut<T>) -> Result<()>)(
            &self.parts, is_adjoint, x, y
        )
    }
}

impl<T: Scalar> Operator<T> for Preconditioner<T> {
    fn shape(&self) -> (usize, usize) {
        self.shape()
    }

    fn device(&self) -> Device {
        self.device()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.checked_product(false, x, y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.checked_product(true, x, y)
    }
}

fn parts_of<T: Scalar>(a: &Csr<T>, kind: Kind) -> Result<Parts<T>> {
    match kind {
        Kind::Jacobi => {
            map(&checked_diagonal("jacobi", a)?.values, Map::Reciprocal).map(Parts::InverseDiagonal)
        }
        Kind::Ic0 => incomplete::cholesky(a).map(Parts::Factors),
        Kind::Ilu0 => incomplete::lu(a).map(Parts::Factors),
        Kind::Ilut(tolerance) => threshold::lu(a, tolerance).map(Parts::Factors),
        Kind::Multigrid => Hierarchy::new(a).map(Parts::Multigrid),
    }
}

fn multiply<T: Scalar>(
    parts: &Parts<T>,
    is_adjoint: bool,
    x: DenseView<T>,
    y: DenseViewMut<T>,
) -> Result<()> {
    match parts {
        Parts::Factors(factors) => factors.multiply(is_adjoint, x, y),
        Parts::InverseDiagonal(scales) => {
            let conjugates =
                (is_adjoint && T::IS_COMPLEX).then(|| map(scales, Map::Conjugate)).transpose()?;
            let scales = conjugates.as_ref().unwrap_or(scales);
            on_whole_blocks(x, y, |b, x| {
                smooth(&Smoothing { weight: T::from_real(1.0), scales, b, product: None }, x)
            })
        }
        Parts::Multigrid(hierarchy) => {
            ensure!(!is_adjoint, "multigrid has no adjoint, so it cannot precondition lsmr");
            let width = x.shape().1;
            on_whole_blocks(x, y, |b, x| hierarchy.cycle(b, x, width))
        }
    }
}

impl<T: Scalar> Factors<T> {
    fn multiply(&self, is_adjoint: bool, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        let through = |[first, second]: &[TriangularSolver<T>; 2], x: DenseView<T>| match x.as_vector() {
            Some(x) => second.solve(&first.solve(x)?)?.into_matrix((x.len(), 1)),
            None => second.solve_matrix(&first.solve_matrix(x)?),
        };
        let adjoints = || Result::Ok([self.triangles[1].adjoint()?, self.triangles[0].adjoint()?]);
        let triangles = if is_adjoint { self.adjoints.get_or_try_init(adjoints)? } else { &self.triangles };
        match &self.columns {
            Some(columns) if is_adjoint => {
                let x = product(&Adjoint(columns), x)?;
                y.copy_from(&through(triangles, x.view())?)
            }
            Some(columns) => columns.apply(through(triangles, x)?.view(), y),
            None => y.copy_from(&through(triangles, x)?),
        }
    }
}

fn smooth<T: Scalar>(step: &Smoothing<T>, x: &mut Buffer<T>) -> Result<()> {
    dispatch!(x.device(), |backend| backend.smooth(step, x))
}

/// Gives `job` the cells of both views, row after row.
fn on_whole_blocks<T: Scalar>(
    x: DenseView<T>,
    y: DenseViewMut<T>,
    job: impl FnOnce(&Buffer<T>, &mut Buffer<T>) -> Result<()>,
) -> Result<()> {
    let is_whole = [x.window.fills(x.cells.len()), y.window.fills(y.cells.len())];
    dispatch!(x.device(), |backend| {
        backend
            .reading(x, is_whole[0], |x| backend.updating(y, is_whole[1], false, |y| job(x.cells, y.cells)))
    })
}

/// The matrix by rows, if it is square and finite.
pub(super) fn checked_square<T: Scalar>(operation: &str, a: Operand<T>) -> Result<Csr<T>> {
    let (rows, cols) = a.shape();
    ensure!(rows == cols, "{operation}: the matrix must be square, but is {rows} x {cols}");
    check_sparse(operation, "the matrix", a)?;
    dispatch!(a.device(), |backend| backend.by_rows(a)).map(Csr)
}

/// The diagonal, if it has no zero.
fn checked_diagonal<T: Scalar>(method: &'static str, a: &Csr<T>) -> Result<DenseVector<T>> {
    let diagonal = a.diagonal()?;
    match dispatch!(a.device(), |backend| backend.first_unfit(&diagonal.values, true))? {
        Some(row) => Err(Error::Pivot { method, row, cause: "is 0; use ilut, which pivots".into() }),
        None => Ok(diagonal),
    }
}
