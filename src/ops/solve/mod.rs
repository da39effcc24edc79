//! Iterative solves of `A x = b`.
//!
//! A method only ever improves `x` for one *cycle*, by its own estimate of the residual. The loop here then
//! computes `b - A x` afresh, and decides by that alone whether to stop, go on or give up.

mod cg;
mod gmres;
pub(crate) mod options;
pub(crate) mod preconditioner;

use super::example::example;
use super::options::Gemv;
use crate::backend::dispatch;
use crate::backend::solvers::{Demand, Solvers, epsilon};
use crate::backend::structure::Structure;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::operand::Operand;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;
use options::{Method, Solve};
use preconditioner::Preconditioner;

/// The answer of a solve that reached its tolerance. [`Solve`] has an example.
pub struct Solution<T> {
    x: DenseVector<T>,
    iterations: usize,
    residual: f64,
    b_norm: f64,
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

    /// The residual over the norm of `b`, or 0 if that is 0. It is at most the tolerance.
    pub fn relative_residual(&self) -> f64 {
        if self.b_norm == 0.0 { 0.0 } else { self.residual / self.b_norm }
    }
}

macro_rules! solve {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// Solves `A x = b` by an iterative method. Missing the tolerance is [`Error::NotConverged`].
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

/// What a method gets for one cycle.
struct Cycle<'a, T> {
    a: &'a Csr<T>,
    preconditioner: Option<&'a Preconditioner<T>>,
    /// The norm of the true residual. The method gets that residual over this, so no square overflows.
    scale: f64,
    /// The cycle ends once its residual has fallen by this factor, or after so many iterations.
    goal: f64,
    iterations: usize,
}

fn solve<T: Scalar>(a: &Csr<T>, b: &DenseVector<T>, options: &Solve<T>) -> Result<Solution<T>> {
    let size = a.shape().0;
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
    let goal = options.tolerance * b_norm;
    let most = options.max_iterations.unwrap_or(options::default_iterations(size));
    let mut x = match options.initial_guess {
        Some(guess) if b_norm > 0.0 => guess.try_clone()?,
        _ => DenseVector::zeros(&a.device(), size)?,
    };
    let mut iterations = 0;
    let mut before = f64::INFINITY;
    loop {
        let one = T::from_real(1.0);
        let mut r = b.try_clone()?;
        a.gemv_into(&x, one, &mut r, &Gemv::new().alpha(-one))?;
        let residual: f64 = r.norm()?.into();
        log::debug!("{}: the residual is {residual:e} after {iterations} iterations", options.method.name());
        let give_up = |cause| {
            let method = options.method.name();
            Err(Error::NotConverged { method, iterations, relative_residual: residual / b_norm, cause })
        };
        // An entry of `x` whose column is empty could be NaN without showing in the residual.
        if !residual.is_finite() || first_unfit(&x.values, Demand::Finite)?.is_some() {
            return give_up("the values overflowed");
        } else if residual <= goal {
            return Ok(Solution { x, iterations, residual, b_norm });
        } else if iterations >= most {
            return give_up("no more are allowed; allow more, or use a preconditioner");
        } else if residual >= before {
            return give_up(options.method.why_stalled());
        }

        before = residual;
        r.scale(T::from_real(residual.recip()))?;
        let cycle = Cycle {
            a,
            preconditioner: options.preconditioner,
            scale: residual,
            goal: (goal / residual).max(epsilon::<T>()),
            iterations: most - iterations,
        };
        iterations += match options.method {
            Method::Cg => cg::improve(&cycle, r, &mut x)?,
            Method::Gmres => gmres::improve(&cycle, options.restart, r, &mut x)?,
        };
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
