//! What passes between the loop of a solve and a method, for one cycle.

use super::options::Watcher;
use super::preconditioner::Preconditioner;
use crate::data::compressed::Csr;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result};

/// What a method gets for one cycle.
pub(super) struct Cycle<'a, T> {
    pub(super) a: &'a Csr<T>,
    pub(super) preconditioner: Option<&'a Preconditioner<T>>,
    /// The norm of the true residual. The method gets that residual over this, so no square overflows.
    pub(super) scale: f64,
    /// The cycle ends once its residual has fallen by this factor, or after so many iterations.
    pub(super) goal: f64,
    pub(super) iterations: usize,
    pub(super) watcher: Option<Watcher<'a>>,
    pub(super) earlier_iterations: usize,
    pub(super) b_norm: f64,
}

impl<T> Cycle<'_, T> {
    /// Tells the watcher of an iteration of this cycle, and of the factor by which its residual has fallen.
    pub(super) fn report(&self, iteration: usize, residual: f64) -> Result<()> {
        let Some(Watcher(watch)) = self.watcher else { return Ok(()) };
        let decision = watch(self.earlier_iterations + iteration, residual * self.scale / self.b_norm);
        if decision.is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// How a cycle ended.
pub(super) struct Outcome<T> {
    pub(super) iterations: usize,
    /// What is to blame if the solve gets no further.
    pub(super) cause: Cause,
    /// An `x` that the method passed on its way, and that may be better than its last.
    pub(super) earlier_x: Option<DenseVector<T>>,
}

/// Why a solve stopped short of its tolerance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    OutOfIterations,
    Overflow,
    Rounding,
    Stagnation,
    Singular,
    NotHermitian,
    IndefiniteMatrix,
    IndefinitePreconditioner,
    Divergence,
}

impl Cause {
    /// Whether another cycle might still gain something.
    pub(super) fn allows_another_cycle(self) -> bool {
        matches!(self, Self::Rounding | Self::Stagnation | Self::Singular)
    }

    /// The end of the error's sentence.
    pub(super) fn describe(self, is_preconditioned: bool) -> &'static str {
        match self {
            Self::OutOfIterations if is_preconditioned => "no more are allowed; allow more",
            Self::OutOfIterations => "no more are allowed; allow more, or use a preconditioner",
            Self::Overflow => "the values overflowed",
            Self::Rounding => "rounding keeps it from falling, so the tolerance is past this precision",
            Self::Stagnation if is_preconditioned => "it stagnates between restarts; restart less often",
            Self::Stagnation => "it stagnates between restarts; restart less often, or use a preconditioner",
            Self::Singular if is_preconditioned => {
                "it has stopped falling, because the preconditioned matrix is singular or nearly so"
            }
            Self::Singular => "it has stopped falling, because the matrix is singular or nearly so",
            Self::NotHermitian => "the matrix is not Hermitian (if real, symmetric); use gmres",
            Self::IndefiniteMatrix => "the matrix is singular or indefinite, but must be positive definite",
            Self::IndefinitePreconditioner => "the preconditioner is not positive definite",
            Self::Divergence => "it then diverged, because the matrix is singular or nearly so",
        }
    }
}
