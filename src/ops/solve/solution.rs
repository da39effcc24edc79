//! The answer of a solve, which is the `x` with the lowest residual, whether or not that is low enough.

use super::first_unfit;
use crate::backend::solvers::Demand;
use crate::data::compressed::Csr;
use crate::data::debug_summary;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result};
use crate::ops::options::Gemv;
use crate::scalar::Scalar;

/// The answer of a solve. [`Solve`](crate::Solve) has an example.
pub struct Solution<T> {
    x: DenseVector<T>,
    pub(super) iterations: usize,
    pub(super) residual: f64,
    pub(super) b_norm: f64,
}

debug_summary!([T: Scalar] Solution<T>: x, iterations, residual);

impl<T: Scalar> Solution<T> {
    /// The solution.
    pub fn x(&self) -> &DenseVector<T> {
        &self.x
    }

    /// The solution, without a copy.
    pub fn into_x(self) -> DenseVector<T> {
        self.x
    }

    /// The steps taken. Each has one product with the matrix.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The Euclidean norm of `b - A x`, computed from `x` itself.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// The residual over the norm of `b`, or 0 if that is 0.
    pub fn relative_residual(&self) -> f64 {
        if self.b_norm == 0.0 { 0.0 } else { self.residual / self.b_norm }
    }
}

impl Error {
    /// The best `x` of a solve in `T` that did not converge, with its figures. Any other error has none.
    ///
    /// ```
    /// # use sparring::{Csr, DenseVector, Device, Solve};
    /// # let device = Device::auto();
    /// let singular = Csr::from_triplets(&device, (2, 2), &[0u32], &[0], &[2.0f64])?;
    /// let error = singular.solve(&DenseVector::new(&device, &[4.0, 3.0])?, &Solve::gmres()).unwrap_err();
    /// let best = error.best_solution::<f64>().unwrap();
    /// assert!((best.x().to_vec()?[0] - 2.0).abs() < 1e-6 && (best.residual() - 3.0).abs() < 1e-6);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn best_solution<T: Scalar>(&self) -> Option<&Solution<T>> {
        match self {
            Self::NotConverged { best, .. } => best.downcast_ref(),
            Self::Job { cause, .. } => cause.best_solution(),
            _ => None,
        }
    }
}

/// A system, and the best `x` that has been offered for it.
pub(super) struct BestSoFar<'a, T> {
    a: &'a Csr<T>,
    b: &'a DenseVector<T>,
    pub(super) solution: Solution<T>,
}

impl<'a, T: Scalar> BestSoFar<'a, T> {
    pub(super) fn new(a: &'a Csr<T>, b: &'a DenseVector<T>, b_norm: f64, x: DenseVector<T>) -> Self {
        Self { a, b, solution: Solution { x, iterations: 0, residual: f64::INFINITY, b_norm } }
    }

    /// Keeps `x` if it is the best so far. Returns `b - A x` and its norm, which is finite only if `x` is.
    pub(super) fn offer(&mut self, x: &DenseVector<T>) -> Result<(DenseVector<T>, f64)> {
        let r = self.residual_of(x)?;
        // An entry of `x` whose column is empty could be NaN without showing in the residual.
        let is_finite = first_unfit(&x.values, Demand::Finite)?.is_none();
        let residual = if is_finite { r.norm()?.into() } else { f64::INFINITY };
        if residual < self.solution.residual {
            self.solution.x.copy_from(x)?;
            self.solution.residual = residual;
        }
        Ok((r, residual))
    }

    /// Offers the point with the lowest residual on the line from the best `x` to `other`, whose residual is
    /// `r`. Conjugate gradients can come nearer to the solution while its residual rises, and this keeps
    /// some of that gain.
    pub(super) fn offer_step_towards(
        &mut self,
        mut other: DenseVector<T>,
        mut r: DenseVector<T>,
    ) -> Result<()> {
        let one = T::from_real(1.0);
        let best_r = self.residual_of(&self.solution.x)?;
        r.axpy(-one, &best_r)?;
        let share = -r.conjugate_dot(&best_r)? / r.conjugate_dot(&r)?;
        other.scale(share)?;
        other.axpy(one - share, &self.solution.x)?;
        self.offer(&other).map(drop)
    }

    fn residual_of(&self, x: &DenseVector<T>) -> Result<DenseVector<T>> {
        let one = T::from_real(1.0);
        let mut r = self.b.try_clone()?;
        self.a.gemv_into(x, one, &mut r, &Gemv::new().alpha(-one))?;
        Ok(r)
    }
}
