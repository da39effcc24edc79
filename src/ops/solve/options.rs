//! The options of an iterative solve.

use super::preconditioner::Preconditioner;
use crate::data::vector::DenseVector;
use crate::error::{Result, ensure};
use crate::scalar::Scalar;

const DEFAULT_RESTART: usize = 30;

/// How to solve `A x = b`: a method, a preconditioner, and when to stop.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Solve};
///
/// fn main() -> sparring::Result<()> {
///     let device = Device::auto();
///     let a = Csr::from_triplets(&device, (2, 2), &[0u32, 0, 1, 1], &[0, 1, 0, 1], &[4.0f64, 1.0, 1.0, 3.0])?;
///     let b = DenseVector::new(&device, &[6.0, 7.0])?;
///     let factor = a.ic0()?; // also ilu0
///     let solved = a.solve(&b, &Solve::cg().preconditioner(&factor).tolerance(1e-12))?; // also Solve::gmres()
///     assert_eq!(solved.iterations(), 1);
///     assert!((solved.x().to_vec()?[1] - 2.0).abs() < 1e-12);
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Solve<'a, T: Scalar> {
    pub(super) method: Method,
    pub(super) preconditioner: Option<&'a Preconditioner<T>>,
    pub(super) initial_guess: Option<&'a DenseVector<T>>,
    pub(super) tolerance: f64,
    pub(super) max_iterations: Option<usize>,
    pub(super) restart: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Cg,
    Gmres,
}

impl<'a, T: Scalar> Solve<'a, T> {
    /// Conjugate gradients. The matrix and the preconditioner must be Hermitian (if real, symmetric) and
    /// positive definite.
    pub fn cg() -> Self {
        Self::by(Method::Cg)
    }

    /// Restarted GMRES, for any matrix that is not singular.
    pub fn gmres() -> Self {
        Self::by(Method::Gmres)
    }

    fn by(method: Method) -> Self {
        let tolerance = if size_of::<T::Magnitude>() == size_of::<f32>() { 1e-5 } else { 1e-8 };
        let restart = DEFAULT_RESTART;
        Self { method, preconditioner: None, initial_guess: None, tolerance, max_iterations: None, restart }
    }

    /// Takes fewer iterations, by an approximate inverse of the matrix. It does not change what the
    /// tolerance means.
    pub fn preconditioner(self, preconditioner: &'a Preconditioner<T>) -> Self {
        Self { preconditioner: Some(preconditioner), ..self }
    }

    /// Starts from this `x`, and not from zeros.
    pub fn initial_guess(self, x: &'a DenseVector<T>) -> Self {
        Self { initial_guess: Some(x), ..self }
    }

    /// Stops once the norm of `b - A x` is at most this times that of `b`. The default is 1e-5 in single
    /// precision, and 1e-8 in double.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Gives up after so many iterations. The default is ten for each row, and at least 100.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Restarts GMRES after so many iterations, by default 30. It keeps a vector for each. Conjugate
    /// gradients has no use for this.
    pub fn restart(self, iterations: usize) -> Self {
        Self { restart: iterations, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let tolerance = self.tolerance;
        ensure!(
            tolerance.is_finite() && tolerance >= 0.0,
            "solve: the tolerance is {tolerance}, but must be 0 or more"
        );
        ensure!(self.restart > 0, "solve: restart must be at least 1");
        Ok(())
    }
}

pub(super) fn default_iterations(rows: usize) -> usize {
    rows.saturating_mul(10).max(100)
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cg => "cg",
            Self::Gmres => "gmres",
        }
    }

    /// What to tell a user when a whole cycle has not lowered the residual.
    pub(super) fn why_stalled(self) -> &'static str {
        match self {
            Self::Cg => {
                "it has stopped falling, so the tolerance is past this precision, or the matrix is not \
                 Hermitian and positive definite"
            }
            Self::Gmres => {
                "it has stopped falling, so the tolerance is past this precision, the restart is too \
                 short, or the matrix is singular"
            }
        }
    }
}
