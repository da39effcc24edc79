//! Iterative solves of `A x = b`.
//!
//! A method only ever improves `x` for one *cycle*, by its own estimate of the residual. The loop here then
//! computes `b - A x` afresh, and decides by that alone whether to stop, go on or give up.

mod cg;
mod cycle;
mod gmres;
pub(crate) mod options;
pub(crate) mod preconditioner;
pub(crate) mod solution;

use super::example::example;
use crate::backend::dispatch;
use crate::backend::solvers::{Demand, Solvers, epsilon};
use crate::backend::structure::Structure;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::Operand;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;
use cycle::{Cause, Cycle};
use options::{DEFAULT_RESTART, Method, Solve};
use solution::{BestSoFar, Solution};

/// Near the limit of precision, the residual falls only on the whole. A solve has stalled after so many
/// cycles without a new lowest one.
const MOST_FRUITLESS_CYCLES: usize = 10;

macro_rules! solve {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// Solves `A x = b` by an iterative method. Missing the tolerance is [`Error::NotConverged`],
            /// which holds the [best `x`](Error::best_solution).
            ///
            #[doc = example!($format,
                "let solved = a.solve(&DenseVector::new(&device, &[10.0f64, 7.0])?, &Solve::gmres())?;"
                "assert!((solved.x().to_vec()?[1] - 2.0).abs() < 1e-12);")]
            pub fn solve(&self, b: &DenseVector<T>, options: &Solve<T>) -> Result<Solution<T>> {
                solve(&checked_square("solve", self.operand())?, b, options)
            }
        }
    )*};
}

solve!(Csr, Csc, Coo);

fn solve<T: Scalar>(a: &Csr<T>, b: &DenseVector<T>, options: &Solve<T>) -> Result<Solution<T>> {
    options.check()?;
    check_vector(a, "b", b)?;
    if let Some(guess) = options.initial_guess {
        check_vector(a, "the initial guess", guess)?;
    }
    if let Some(preconditioner) = options.preconditioner {
        check_operand(
            a,
            &preconditioner.device(),
            preconditioner.shape(),
            "the preconditioner needs the matrix's size",
        )?;
    }
    let b_norm: f64 = b.norm()?.into();
    ensure!(b_norm.is_finite(), "solve: the norm of b is too large for its value type");
    let x = match options.initial_guess {
        Some(guess) if b_norm > 0.0 => guess.try_clone()?,
        _ => DenseVector::zeros(&a.device(), b.len())?,
    };
    let mut best = BestSoFar::new(a, b, b_norm, x.try_clone()?);
    let failure = iterate(a, x, options, &mut best)?;
    let best = best.solution;
    match failure {
        Some(cause) if best.residual > options.accepted_tolerance() * b_norm => Err(Error::NotConverged {
            method: options.method.name(),
            iterations: best.iterations,
            relative_residual: best.relative_residual(),
            cause: cause.describe(options.preconditioner.is_some()),
            best: Box::new(best),
        }),
        _ => Ok(best),
    }
}

/// Runs cycles from `x` until the tolerance is reached, or else returns why it was not.
fn iterate<T: Scalar>(
    a: &Csr<T>,
    mut x: DenseVector<T>,
    options: &Solve<T>,
    best: &mut BestSoFar<T>,
) -> Result<Option<Cause>> {
    let b_norm = best.solution.b_norm;
    let goal = options.wanted_tolerance() * b_norm;
    let most = options.most_iterations(x.len());
    // The causes that the cycles since the best `x` have named. The first saw that `x`, so it knows best.
    let mut causes: Vec<Cause> = Vec::new();
    loop {
        let Solution { iterations, residual: lowest, .. } = best.solution;
        let (mut r, residual) = best.offer(&x)?;
        log::debug!("{}: the residual is {residual:e} after {iterations} iterations", options.method.name());
        if residual <= goal {
            return Ok(None);
        }
        let failure = (causes.last().copied().filter(|cause| !cause.allows_another_cycle()))
            .or((!residual.is_finite()).then_some(Cause::Overflow))
            .or((iterations >= most).then_some(Cause::OutOfIterations));
        if residual < lowest {
            causes.clear();
        }
        if let Some(cause) = failure.or((causes.len() == MOST_FRUITLESS_CYCLES).then(|| causes[0])) {
            best.offer_step_towards(x, r)?;
            return Ok(Some(cause));
        }

        r.scale(T::from_real(residual.recip()))?;
        let cycle = Cycle {
            a,
            preconditioner: options.preconditioner,
            scale: residual,
            goal: (goal / residual).max(epsilon::<T>()),
            iterations: most - iterations,
            watcher: options.watcher,
            earlier_iterations: iterations,
            b_norm,
        };
        let outcome = match options.method {
            Method::Cg => cg::improve(&cycle, r, &mut x)?,
            Method::Gmres => gmres::improve(&cycle, options.restart.unwrap_or(DEFAULT_RESTART), r, &mut x)?,
        };
        best.solution.iterations += outcome.iterations;
        causes.push(outcome.cause);
        if let Some(earlier) = outcome.earlier_x {
            best.offer(&earlier)?;
        }
    }
}

/// The matrix by rows, if it is square and finite.
fn checked_square<T: Scalar>(operation: &str, a: Operand<T>) -> Result<Csr<T>> {
    let (rows, cols) = a.shape();
    ensure!(rows == cols, "{operation}: the matrix must be square, but is {rows} x {cols}");
    let matrix = dispatch!(a.device(), |backend| backend.by_rows(a))?;
    let Some(entry) = first_unfit(&matrix.values, Demand::Finite)? else { return Ok(Csr(matrix)) };
    let (row, column) = matrix.pattern.cell_of(entry)?;
    Err(Error::InvalidInput(format!(
        "{operation}: the matrix holds {} at row {row}, column {column} (counted from 0)",
        matrix.values.item(entry)?
    )))
}

fn check_vector<T: Scalar>(a: &Csr<T>, name: &str, vector: &DenseVector<T>) -> Result<()> {
    check_operand(
        a,
        &vector.device(),
        (vector.len(), 1),
        "a vector needs an entry for each row of the matrix",
    )?;
    let Some(row) = first_unfit(&vector.values, Demand::Finite)? else { return Ok(()) };
    let value = vector.values.item(row)?;
    Err(Error::InvalidInput(format!("solve: {name} holds {value} at row {row} (counted from 0)")))
}

fn check_operand<T: Scalar>(
    a: &Csr<T>,
    device: &Device,
    shape: (usize, usize),
    rule: &'static str,
) -> Result<()> {
    a.device().check_same("solve", device)?;
    check_shapes("solve", a.shape(), shape, shape.0 == a.shape().0, rule)
}

fn first_unfit<T: Scalar>(values: &Buffer<T>, demand: Demand) -> Result<Option<usize>> {
    dispatch!(values.device(), |backend| backend.first_unfit(values, demand))
}
