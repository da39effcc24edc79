//! The loop of a solve: when it stops, when it restarts, and what it blames.

use std::cell::Cell;

use once_cell::sync::OnceCell;

use super::best::{BestSoFar, Quality};
use super::cause::Cause;
use super::cycle::{Cycle, Goal};
use super::methods;
use super::options::{Method, Solve};
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::ops::operator::checked::Checked;
use crate::ops::operator::composed::{Adjoint, Chain};
use crate::ops::operator::{Operator, columns, product};
use crate::scalar::{Scalar, epsilon};

/// Near the limit of precision, the residual falls only on the whole. A column has stalled after so many cycles that did
/// not lower its best residual by this share.
const MOST_FRUITLESS_CYCLES: usize = 10;
const LEAST_PROGRESS: f64 = 1e-6;

/// Steps of the power method that bound the norm of the matrix from below, for least squares.
const NORM_STEPS: usize = 2;

pub(super) struct System<'a, T: Scalar> {
    /// The matrix with any damping.
    a: &'a dyn Operator<T>,
    matrix: &'a Checked<'a, T>,
    preconditioner: Option<&'a Checked<'a, T>>,
    pub(super) options: &'a Solve<'a, T>,
    a_norm: Option<f64>,
    asymmetry: OnceCell<Option<Cause>>,
    /// The basis of the last cycle of GMRES, whose memory the next one uses again.
    pub(super) spare_blocks: Cell<Vec<DenseMatrix<T>>>,
}

/// What became of one block.
pub(super) struct SolvedBlock<'a, T> {
    pub(super) best: BestSoFar<'a, T>,
    pub(super) iterations: usize,
    /// The end of the error's sentence.
    pub(super) failure: Option<&'static str>,
}

/// How far one column has come.
#[derive(Clone, Default)]
struct ColumnProgress {
    /// The best before the latest cycle.
    best: Option<Quality>,
    /// The causes that the cycles since the best `x` have named. The first saw that `x`, so it knows best.
    causes: Vec<Cause>,
    failure: Option<Cause>,
}

impl<'a, T: Scalar> System<'a, T> {
    pub(super) fn new(
        a: &'a dyn Operator<T>,
        matrix: &'a Checked<'a, T>,
        preconditioner: Option<&'a Checked<'a, T>>,
        options: &'a Solve<'a, T>,
    ) -> Result<Self> {
        let a_norm = (options.method == Method::Lsmr).then(|| norm_bound(a)).transpose()?;
        Ok(Self {
            a,
            matrix,
            preconditioner,
            options,
            a_norm,
            asymmetry: OnceCell::new(),
            spare_blocks: Cell::default(),
        })
    }

    /// The preconditioner of a method that applies it by itself, which keeps the system Hermitian.
    pub(super) fn inner_preconditioner(&self) -> Option<&dyn Operator<T>> {
        self.preconditioner.filter(|_| self.options.method.needs_hermitian()).map(|m| m as _)
    }

    /// The preconditioner `M` of a method that solves `A M d = r`. Its residual is then the true one.
    pub(super) fn right_preconditioner(&self) -> Option<&dyn Operator<T>> {
        self.preconditioner.filter(|_| !self.options.method.needs_hermitian()).map(|m| m as _)
    }

    /// What is not Hermitian, but must be. A method often converges all the same, so that is only blamed for a failure.
    pub(super) fn asymmetry(&self) -> Result<Option<Cause>> {
        let find = || {
            let operands = [
                (Some(self.matrix), Cause::NotHermitian),
                (self.preconditioner, Cause::PreconditionerNotHermitian),
            ];
            for (operand, cause) in operands.into_iter().filter(|_| self.options.method.needs_hermitian()) {
                if !operand.map_or(Ok(true), Checked::is_hermitian)? {
                    return Ok(Some(cause));
                }
            }
            Ok(None)
        };
        self.asymmetry.get_or_try_init(find).copied()
    }

    /// Runs cycles until each column has reached the tolerance or failed.
    pub(super) fn solve<'b>(
        &'b self,
        b: &'b DenseMatrix<T>,
        guess: Option<DenseMatrix<T>>,
    ) -> Result<SolvedBlock<'b, T>> {
        let mut best = BestSoFar::new(self.a, self.a_norm, b)?;
        let (mut x, (mut r, mut qualities)) = match guess {
            None => (DenseMatrix::zeros(&b.device(), best.x.shape())?, best.start_at_zero()?),
            Some(guess) => {
                let x = columns::scaled(&guess, |column| (best.b_norms[column] > 0.0).then_some(1.0))?;
                let offered = best.offer(&x)?;
                (x, offered)
            }
        };
        let (tolerance, most) =
            (self.options.wanted_tolerance(), self.options.most_iterations(self.a.shape()));
        let chain = self.right_preconditioner().map(|m| Chain(self.a, m));
        let (mut progress, mut iterations) = (vec![ColumnProgress::default(); qualities.len()], 0);
        loop {
            let standings = progress.iter_mut().zip(&qualities).zip(&best.qualities);
            let goal = |((own, &now), &best): ((&mut ColumnProgress, _), _)| {
                own.next_goal::<T>(now, best, tolerance, iterations >= most)
            };
            let goals: Vec<Option<Goal>> = standings.map(goal).collect();
            log::debug!(
                "{}: the error is {:e} after {iterations} iterations",
                self.options.method.name(),
                qualities[0].error()
            );
            if goals.iter().all(Option::is_none) {
                break;
            }
            let unit = columns::scaled(&r, |column| Some(goals[column]?.scale.recip()))?;
            drop(r);
            let mut cycle = Cycle {
                system: self,
                a: chain.as_ref().map_or(self.a, |chain| chain),
                goals,
                most_iterations: most - iterations,
                earlier_iterations: iterations,
                x: &x,
                best: &mut best,
            };
            let outcome = methods::run(&mut cycle, unit)?;
            iterations += outcome.iterations;
            cycle.columns().for_each(|(column, _)| progress[column].causes.push(outcome.causes[column]));
            x = cycle.x_after(&outcome.step)?;
            (r, qualities) = best.offer(&x)?;
        }

        if progress.iter().any(|own| own.failure.is_some()) {
            best.offer_step_towards(x, r)?;
        }
        let mut failed = progress
            .iter()
            .zip(&best.qualities)
            .filter(|(_, best)| best.error() > self.options.accepted_tolerance());
        let failure =
            failed.find_map(|(own, best)| Some(self.blame(own.failure?, best.error()))).transpose()?;
        Ok(SolvedBlock { best, iterations, failure })
    }

    fn blame(&self, seen: Cause, error: f64) -> Result<&'static str> {
        // Rounding leaves about the precision times the condition number.
        let is_singular = seen == Cause::Rounding && error > epsilon::<T>().cbrt();
        let cause = self.asymmetry()?.unwrap_or(if is_singular { Cause::Singular } else { seen });
        Ok(cause.describe(self.options.method, self.preconditioner.is_some()))
    }
}

impl ColumnProgress {
    /// The goal of the next cycle, unless the column is finished.
    fn next_goal<T: Scalar>(
        &mut self,
        now: Quality,
        best: Quality,
        tolerance: f64,
        is_late: bool,
    ) -> Option<Goal> {
        if best.error() <= tolerance || self.failure.is_some() {
            return None;
        }
        let is_final =
            |&cause: &Cause| !cause.allows_another_cycle() || (is_late && cause == Cause::Singular);
        let failure = (self.causes.last().copied().filter(is_final))
            .or((!now.residual.is_finite()).then_some(Cause::Overflow))
            .or(is_late.then_some(Cause::OutOfIterations));
        if self.best.replace(best).is_some_and(|before| best.beats::<T>(before, LEAST_PROGRESS)) {
            self.causes.clear();
        }
        self.failure = failure.or((self.causes.len() == MOST_FRUITLESS_CYCLES).then(|| self.causes[0]));
        let factor = |figure: f64| (tolerance / figure).max(epsilon::<T>());
        let goal = Goal {
            scale: now.residual,
            residual: factor(now.relative_residual),
            gradient: factor(now.gradient),
        };
        self.failure.is_none().then_some(goal)
    }
}

/// A lower bound on the spectral norm.
fn norm_bound<T: Scalar>(a: &dyn Operator<T>) -> Result<f64> {
    let mut x = columns::random(&a.device(), (a.shape().1, 1), 0)?;
    let mut norm = columns::norms(&x)?[0];
    for factor in [a, &Adjoint(a)].repeat(NORM_STEPS) {
        x = product(factor, columns::scaled(&x, |_| (norm > 0.0).then(|| norm.recip()))?.view())?;
        norm = columns::norms(&x)?[0];
    }
    Ok(norm)
}
