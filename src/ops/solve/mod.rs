//! Iterative solves of `A x = b`, and of least squares.
//!
//! A method only ever improves `x` for one *cycle*, by its own estimate of the residual. The loop in `cycles` then
//! computes `b - A x` afresh, and decides by that alone whether to stop, go on or give up. Right-hand sides are the
//! columns of [blocks](crate::backend::passes), and each has its own numbers.

mod best;
mod cause;
mod cycle;
mod cycles;
mod methods;
pub(crate) mod options;
mod recorder;
mod recurrence;
pub(crate) mod solution;

use std::ops::Range;

use super::operator::Operator;
use super::operator::checked::{Checked, check_dense};
use super::operator::composed::Damped;
use super::precompiled::precompiled;
use crate::backend::passes::WIDEST_BLOCK;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::data::view::DenseView;
use crate::error::{Error, Result, check_shapes, check_size, ensure};
use crate::scalar::Scalar;
use cycles::System;
use num_complex::{Complex32, Complex64};
use options::{Method, Solve};
use solution::Solution;

/// The best solution, and the end of the error's sentence if that is not good enough.
type Attempt<T> = (Solution<T, DenseMatrix<T>>, Option<&'static str>);

pub(super) fn for_vector<T: Scalar>(
    a: &dyn Operator<T>,
    b: &DenseVector<T>,
    options: &Solve<T>,
) -> Result<Solution<T>> {
    let (solution, failure) = attempt(a, b.as_column(), options)?;
    conclude(solution.into_vector()?, failure, options)
}

pub(super) fn for_matrix<T: Scalar>(
    a: &dyn Operator<T>,
    b: DenseView<T>,
    options: &Solve<T>,
) -> Result<Solution<T, DenseMatrix<T>>> {
    let (solution, failure) = attempt(a, b, options)?;
    conclude(solution, failure, options)
}

fn conclude<T: Scalar, X: Send + Sync + 'static>(
    best: Solution<T, X>,
    failure: Option<&'static str>,
    options: &Solve<T>,
) -> Result<Solution<T, X>> {
    let Some(cause) = failure else { return Ok(best) };
    let (iterations, relative_residual) = (best.iterations(), best.relative_residual());
    Err(Error::NotConverged {
        method: options.method.name(),
        iterations,
        relative_residual,
        cause,
        best: Box::new(best),
    })
}

fn attempt<T: Scalar>(a: &dyn Operator<T>, b: DenseView<T>, options: &Solve<T>) -> Result<Attempt<T>> {
    precompiled!(solve_all for f32, f64, Complex32, Complex64 =>
        fn(&dyn Operator<T>, DenseView<T>, &Solve<T>) -> Result<Attempt<T>>)(a, b, options)
}

fn solve_all<T: Scalar>(a: &dyn Operator<T>, b: DenseView<T>, options: &Solve<T>) -> Result<Attempt<T>> {
    options.check()?;
    let matrix = Checked::new("solve", "the matrix", a)?;
    let preconditioner =
        options.preconditioner.map(|m| Checked::new("solve", "the preconditioner", m.0)).transpose()?;
    check_operands(&matrix, preconditioner.as_ref(), b, options)?;
    let damped = options
        .damping
        .filter(|&damping| damping > 0.0)
        .map(|damping| Damped::new(&matrix, damping))
        .transpose()?;
    let a = damped.as_ref().map_or(&matrix as &dyn Operator<T>, |damped| damped);
    check_size("the number of rows and columns of a damped system", a.shape().0)?;
    let system = System::new(a, &matrix, preconditioner.as_ref(), options)?;

    let ((rows, cols), sides) = (a.shape(), b.shape().1);
    let mut solution = Solution::new(DenseMatrix::for_overwrite(&a.device(), (cols, sides))?);
    let mut failure = None;
    for (columns, width) in blocks(sides) {
        let block = |given: DenseView<T>, height: usize| {
            let (mut block, own) = (DenseMatrix::zeros(&a.device(), (height, width))?, 0..given.shape().0);
            let part = given.slice(own.clone(), columns.clone())?;
            block.view_mut().slice(own, 0..columns.len())?.copy_from(part).map(|()| block)
        };
        let guess = options.initial_guess.map(|guess| block(guess, cols)).transpose()?;
        let sides = block(b, rows)?;
        let solved = system.solve(&sides, guess)?;
        solution.take(columns, &solved.best, solved.iterations)?;
        failure = failure.or(solved.failure);
    }
    Ok((solution, failure))
}

/// Cuts the right-hand sides into blocks, and gives the width of each. Zeros fill up at most a quarter of one.
fn blocks(sides: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut first = 0;
    std::iter::from_fn(move || {
        let left = (sides - first).min(WIDEST_BLOCK);
        let width = 1 << (left + left / 3).checked_ilog2()?.min(WIDEST_BLOCK.ilog2());
        let columns = first..first + left.min(width);
        first = columns.end;
        Some((columns, width))
    })
}

fn check_operands<T: Scalar>(
    a: &Checked<T>,
    preconditioner: Option<&Checked<T>>,
    b: DenseView<T>,
    options: &Solve<T>,
) -> Result<()> {
    let (rows, cols) = a.shape();
    ensure!(
        rows == cols || options.method == Method::Lsmr,
        "solve: the matrix must be square, but is {rows} x {cols}; use lsmr for least squares"
    );
    let check = |device, shape, wanted, rule| {
        a.device().check_same("solve", &device)?;
        check_shapes("solve", a.shape(), shape, shape == wanted, rule)
    };
    check(b.device(), b.shape(), (rows, b.shape().1), "b needs an entry for each row of the matrix")?;
    check_dense("solve", "b", b)?;
    if let Some(guess) = options.initial_guess {
        let rule =
            "the initial guess needs an entry for each column of the matrix, and for each right-hand side";
        check(guess.device(), guess.shape(), (cols, b.shape().1), rule)?;
        check_dense("solve", "the initial guess", guess)?;
    }
    let rule = "the preconditioner needs a row and a column for each column of the matrix";
    preconditioner.map_or(Ok(()), |m| check(m.device(), m.shape(), (cols, cols), rule))
}
