//! Why a solve stopped short of its tolerance, and what to try.

use super::options::Method;

/// Of two that a recurrence suspects, the later one is blamed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    OutOfIterations = 1,
    Overflow,
    Rounding,
    Stagnation,
    Singular,
    Breakdown,
    Divergence,
    NotHermitian,
    PreconditionerNotHermitian,
    IndefinitePreconditioner,
    IndefiniteMatrix,
}

impl Cause {
    /// The cause that a register holds, if a recurrence can end with it.
    pub(super) fn numbered(number: f64) -> Option<Self> {
        use Cause::*;
        let all =
            [Overflow, Rounding, Singular, Breakdown, Divergence, IndefinitePreconditioner, IndefiniteMatrix];
        all.into_iter().find(|&cause| f64::from(cause as u8) == number)
    }

    /// Whether another cycle might still gain something.
    pub(super) fn allows_another_cycle(self) -> bool {
        matches!(self, Self::Rounding | Self::Stagnation | Self::Singular | Self::Breakdown)
    }

    /// The end of the error's sentence.
    pub(super) fn describe(self, method: Method, is_preconditioned: bool) -> &'static str {
        match self {
            Self::OutOfIterations if is_preconditioned => "no more are allowed; allow more",
            Self::OutOfIterations => "no more are allowed; allow more, or use a preconditioner",
            Self::Overflow => "the values overflowed, or an operator gave NaN; scale the matrix",
            Self::Rounding => {
                "rounding keeps it from falling, so the tolerance is past this precision; loosen it, or use double precision"
            }
            Self::Stagnation if is_preconditioned => {
                "it stagnates between restarts; restart less often, or use a stronger preconditioner or a direct solve"
            }
            Self::Stagnation => {
                "it stagnates between restarts; restart less often, or use a preconditioner or a direct solve"
            }
            Self::Singular if is_preconditioned && method != Method::Refinement => {
                "it has stopped falling, because the preconditioned matrix is singular or nearly so; \
                 use another preconditioner or a direct solve, or lsmr for least squares"
            }
            Self::Singular => {
                "it has stopped falling, because the matrix is singular or nearly so; use lsmr for least squares, \
                 or a direct solve if it is only badly scaled"
            }
            Self::Breakdown => "it broke down by dividing by zero, and restarts did not help; use gmres",
            Self::Divergence if method == Method::Bicgstab => {
                "it then diverged, as it can if the matrix is indefinite or singular; use gmres, or a direct solve"
            }
            Self::Divergence => {
                "it then diverged, because the matrix is singular or nearly so; use lsmr for least squares"
            }
            Self::NotHermitian => "the matrix is not Hermitian (if real, symmetric); use gmres",
            Self::PreconditionerNotHermitian => {
                "the preconditioner is not Hermitian (if real, symmetric); use gmres"
            }
            Self::IndefinitePreconditioner => {
                "the preconditioner is not positive definite; use another, or gmres"
            }
            Self::IndefiniteMatrix => {
                "the matrix is singular or indefinite, but must be positive definite; use minres"
            }
        }
    }
}
