//! Jacobi, ILU(0) and IC(0).
//!
//! ILU(0) of a Hermitian matrix is `L D L^H`, which is IC(0) without its square roots. So one factorization
//! serves both, and a pivot of IC(0) can be checked before any root is taken of it.

use std::sync::Arc;

use super::{checked_square, first_unfit};
use crate::backend::dispatch;
use crate::backend::solvers::{Demand, Solvers};
use crate::backend::triangular::Triangle;
use crate::backend::values::Map;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result};
use crate::ops::entries::map;
use crate::ops::triangular::TriangularSolver;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// An approximation `M` of a square matrix that is quick to solve with. Make one by [`Csr::jacobi`],
/// [`Csr::ilu0`] or [`Csr::ic0`], and use it for any number of solves. Clones share its arrays.
/// [`Solve`](crate::Solve) has an example.
#[derive(Clone)]
pub struct Preconditioner<T>(Factors<T>);

#[derive(Clone)]
enum Factors<T> {
    InverseDiagonal(Arc<DenseVector<T>>),
    Triangles { lower: TriangularSolver<T>, upper: TriangularSolver<T> },
}

debug_summary!([T: Scalar] Preconditioner<T>: shape, device);

macro_rules! preconditioners {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The diagonal, as a preconditioner. A zero there is [`Error::Pivot`].
            pub fn jacobi(&self) -> Result<Preconditioner<T>> {
                jacobi(&checked_square("jacobi", self.operand())?)
            }

            /// The incomplete LU factorization: `L U` equals the matrix wherever that stores an entry, and
            /// the factors have no other entries. A zero or missing pivot is [`Error::Pivot`].
            pub fn ilu0(&self) -> Result<Preconditioner<T>> {
                factor("ilu0", &checked_square("ilu0", self.operand())?, Demand::Nonzero)
            }

            /// The incomplete Cholesky factorization of the Hermitian matrix that has this one's lower
            /// triangle. A pivot that is not real and positive is [`Error::Pivot`].
            pub fn ic0(&self) -> Result<Preconditioner<T>> {
                factor("ic0", &hermitian(&checked_square("ic0", self.operand())?)?, Demand::Positive)
            }
        }
    )*};
}

preconditioners!(Csr, Csc, Coo);

impl<T: Scalar> Preconditioner<T> {
    /// Rows and columns, which are equally many.
    pub fn shape(&self) -> (usize, usize) {
        match &self.0 {
            Factors::InverseDiagonal(inverse) => (inverse.len(), inverse.len()),
            Factors::Triangles { lower, .. } => lower.shape(),
        }
    }

    /// Where it lives.
    pub fn device(&self) -> Device {
        match &self.0 {
            Factors::InverseDiagonal(inverse) => inverse.device(),
            Factors::Triangles { lower, .. } => lower.device(),
        }
    }

    /// The `z` with `M z = r`, for an iterative method of your own.
    pub fn solve(&self, r: &DenseVector<T>) -> Result<DenseVector<T>> {
        match &self.0 {
            Factors::InverseDiagonal(inverse) => inverse.elementwise_product(r),
            Factors::Triangles { lower, upper } => upper.solve(&lower.solve(r)?),
        }
    }
}

fn jacobi<T: Scalar>(a: &Csr<T>) -> Result<Preconditioner<T>> {
    let diagonal = a.diagonal()?;
    check_pivots("jacobi", &diagonal, Demand::Nonzero)?;
    let inverse = DenseVector { values: map(&diagonal.values, Map::Reciprocal)? };
    Ok(Preconditioner(Factors::InverseDiagonal(Arc::new(inverse))))
}

fn hermitian<T: Scalar>(a: &Csr<T>) -> Result<Csr<T>> {
    let one = T::from_real(1.0);
    a.lower_triangle(0)?.add(one, &a.lower_triangle(-1)?.conjugated()?.transpose().to_csr()?, one)
}

fn factor<T: Scalar>(method: &'static str, a: &Csr<T>, demand: Demand) -> Result<Preconditioner<T>> {
    let device = a.device();
    let with_values = |values| Csr(Compressed::new(a.pattern().clone(), values));
    let stored = with_values(DenseVector::filled(&device, a.nnz(), T::from_real(1.0))?.values).diagonal()?;
    if let Some(row) = first_unfit(&stored.values, Demand::Nonzero)? {
        return Err(Error::Pivot { method, row, cause: "is missing from the diagonal".into() });
    }
    let both = match a.shape().0 {
        0 => a.clone(),
        _ => with_values(dispatch!(device, |backend| backend.incomplete_lu(&a.0))?),
    };
    check_pivots(method, &both.diagonal()?, demand)?;
    let lower = both.triangular(Triangle::UnitLower)?;
    let upper = both.triangular(Triangle::Upper)?;
    Ok(Preconditioner(Factors::Triangles { lower, upper }))
}

fn check_pivots<T: Scalar>(method: &'static str, pivots: &DenseVector<T>, demand: Demand) -> Result<()> {
    let Some(row) = first_unfit(&pivots.values, demand)? else { return Ok(()) };
    let needed = if demand == Demand::Positive { "real and positive" } else { "finite and not zero" };
    Err(Error::Pivot { method, row, cause: format!("is {}, but must be {needed}", pivots.values.item(row)?) })
}
