//! What passes between the loop of a solve and a method, for one cycle.

use super::best::BestSoFar;
use super::cause::Cause;
use super::cycles::System;
use crate::backend::passes::HISTORY;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::ops::operator::{Operator, columns, product};
use crate::scalar::Scalar;

/// What a cycle is to reach in one column. The method gets that column's residual over its norm, so no square overflows.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// The norm of the true residual.
    pub(super) scale: f64,
    /// The factor by which the residual is to fall.
    pub(super) residual: f64,
    /// In least squares, it is enough if the gradient falls by this factor.
    pub(super) gradient: f64,
}

/// A method finds a *step* `d` with `A d = r`, starting from zeros.
pub(super) struct Cycle<'a, 'b, T: Scalar> {
    pub(super) system: &'a System<'a, T>,
    /// It includes the preconditioner, unless the method applies that itself.
    pub(super) a: &'a dyn Operator<T>,
    /// A column that is finished has none.
    pub(super) goals: Vec<Option<Goal>>,
    pub(super) most_iterations: usize,
    pub(super) earlier_iterations: usize,
    pub(super) x: &'a DenseMatrix<T>,
    pub(super) best: &'a mut BestSoFar<'b, T>,
}

/// How a cycle ended.
pub(super) struct Outcome<T> {
    pub(super) step: DenseMatrix<T>,
    pub(super) iterations: usize,
    /// For each column that had a goal, what is to blame if it gets no further.
    pub(super) causes: Vec<Cause>,
}

impl<T: Scalar> Cycle<'_, '_, T> {
    /// The columns that have a goal.
    pub(super) fn columns(&self) -> impl Iterator<Item = (usize, Goal)> {
        self.goals.iter().enumerate().filter_map(|(column, goal)| Some((column, (*goal)?)))
    }

    /// Tells the watcher of an iteration of this cycle, given the factor by which each column's residual has fallen.
    pub(super) fn report(&self, iteration: usize, factors: &[f64]) -> Result<()> {
        let relative =
            |(column, goal): (usize, Goal)| factors[column] * goal.scale / self.best.b_norms[column];
        let largest = self.columns().map(relative).fold(0.0, f64::max);
        self.system.options.watcher.report(self.earlier_iterations + iteration, largest)
    }

    /// The iterations to run before the host looks again. A GPU would idle meanwhile, so it gets half of those that seem
    /// to be left, at the pace so far.
    pub(super) fn iterations_unseen(&self, done: usize, factors: &[f64]) -> usize {
        if !self.a.device().is_cuda() {
            return 1;
        }
        let left = |(column, goal): (usize, Goal)| match factors[column] {
            factor if factor < 1.0 => goal.residual.ln() / factor.ln() - 1.0,
            _ => f64::INFINITY,
        };
        let share = self.columns().map(left).fold(0.0, f64::max).min(2.0) / 2.0;
        ((share * done.max(4) as f64) as usize).clamp(1, HISTORY)
    }

    /// The `x` that a step leads to.
    pub(super) fn x_after(&self, step: &DenseMatrix<T>) -> Result<DenseMatrix<T>> {
        let mapped = self.system.right_preconditioner().map(|m| product(m, step.view())).transpose()?;
        let mut x = self.x.view().to_matrix()?;
        columns::combine(&mut x, mapped.as_ref().unwrap_or(step), |column| {
            Some([1.0, self.goals[column]?.scale])
        })?;
        Ok(x)
    }

    /// Offers the `x` of a step on the way, since the last one need not be the best.
    pub(super) fn offer(&mut self, step: &DenseMatrix<T>) -> Result<()> {
        let x = self.x_after(step)?;
        self.best.offer(&x).map(drop)
    }
}
