//! Iterative solves. Complex operands come and go as two of real values: their real and imaginary parts.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use sparring::{Complex32, Complex64, Csr, DenseVector, Error, Preconditioner, Real, Result, Scalar, Solve};

use crate::data::{Content, Data};
use crate::errors::invalid;
use crate::jobs;

/// A real part, and an imaginary one if the system is complex.
type Parts = (Data, Option<Data>);

/// A value type of a system.
trait Field: Scalar<Magnitude: Real> {
    const ONE: Self;
    /// The imaginary unit, if the type has it.
    const I: Option<Self>;
}

macro_rules! fields {
    ($($type:ty: $one:expr, $unit:expr;)*) => {$(
        impl Field for $type {
            const ONE: Self = $one;
            const I: Option<Self> = $unit;
        }
    )*};
}

fields! {
    f32: 1.0, None;
    f64: 1.0, None;
    Complex32: Self::ONE, Some(Self::I);
    Complex64: Self::ONE, Some(Self::I);
}

/// A square matrix and its preconditioner, ready for any number of right-hand sides.
#[pyclass(frozen, module = "sparring._native")]
pub struct System(Arc<dyn Solvable>);

struct Prepared<T> {
    a: Csr<T>,
    preconditioner: Option<Preconditioner<T>>,
}

#[derive(FromPyObject)]
struct Settings {
    method: String,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    restart: Option<usize>,
}

/// The solution, the iterations, the residual, the relative residual, and the message of a failure.
type Answer = (Parts, usize, f64, f64, Option<String>);

trait Solvable: Send + Sync {
    fn solve(
        &self,
        b: &Parts,
        guess: Option<&Parts>,
        settings: &Settings,
        cancelled: &AtomicBool,
    ) -> Result<Answer>;
}

#[pymethods]
impl System {
    #[new]
    fn new(py: Python, a: Parts, preconditioner: Option<String>) -> PyResult<Self> {
        let prepare = match (a.0.is_double, a.1.is_some()) {
            (false, false) => prepare::<f32>,
            (true, false) => prepare::<f64>,
            (false, true) => prepare::<Complex32>,
            (true, true) => prepare::<Complex64>,
        };
        jobs::run_aside(py, move || prepare(&a, preconditioner.as_deref()))
    }

    fn solve(&self, py: Python, b: Parts, guess: Option<Parts>, settings: Settings) -> PyResult<Answer> {
        let system = self.0.clone();
        jobs::run_cancellable(py, move |cancelled| system.solve(&b, guess.as_ref(), &settings, &cancelled))
    }
}

fn prepare<T: Field>((real, imaginary): &Parts, preconditioner: Option<&str>) -> Result<System> {
    let mut a: Csr<T> = real.sparse::<T::Magnitude>()?.cast()?;
    if let Some((part, unit)) = imaginary.as_ref().zip(T::I) {
        a = a.add(T::ONE, &part.sparse::<T::Magnitude>()?.cast()?, unit)?;
    }
    let factor = |name| match name {
        "jacobi" => a.jacobi(),
        "ilu0" => a.ilu0(),
        "ic0" => a.ic0(),
        _ => Err(invalid(format!("{name:?} is not a preconditioner; choose from jacobi, ilu0 and ic0"))),
    };
    let preconditioner = preconditioner.map(factor).transpose()?;
    Ok(System(Arc::new(Prepared { a, preconditioner })))
}

impl<T: Field> Solvable for Prepared<T> {
    fn solve(
        &self,
        b: &Parts,
        guess: Option<&Parts>,
        settings: &Settings,
        cancelled: &AtomicBool,
    ) -> Result<Answer> {
        let guess = guess.map(joined).transpose()?;
        let options = match settings.method.as_str() {
            "cg" => Solve::cg(),
            "gmres" => Solve::gmres(),
            name => return Err(invalid(format!("{name:?} is not a method; choose from cg and gmres"))),
        };
        let options = self.preconditioner.iter().fold(options, Solve::preconditioner);
        let options = guess.iter().fold(options, Solve::initial_guess);
        let options = settings.tolerance.into_iter().fold(options, Solve::tolerance);
        let options = settings.max_iterations.into_iter().fold(options, Solve::max_iterations);
        let options = settings.restart.into_iter().fold(options, Solve::restart);
        let watcher = |_, _| {
            if cancelled.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };

        let outcome = self.a.solve(&joined(b)?, &options.watch(&watcher));
        let Some(solved) = outcome.as_ref().map_or_else(Error::best_solution, Some) else {
            return Err(outcome.expect_err("a success has a solution"));
        };
        let failure = outcome.as_ref().err().map(Error::to_string);
        let wrap = |part| Data::from(Content::DenseVector(part));
        let imaginary = T::I.map(|_| solved.x().imaginary_parts().map(wrap)).transpose()?;
        let x = (wrap(solved.x().real_parts()?), imaginary);
        Ok((x, solved.iterations(), solved.residual(), solved.relative_residual(), failure))
    }
}

fn joined<T: Field>((real, imaginary): &Parts) -> Result<DenseVector<T>> {
    let cast = |part: &Data| match part.content::<T::Magnitude>()? {
        Content::DenseVector(vector) => vector.cast::<T>(),
        _ => Err(invalid("an operand is not a dense vector")),
    };
    let mut vector = cast(real)?;
    if let Some((part, unit)) = imaginary.as_ref().zip(T::I) {
        vector.axpy(unit, &cast(part)?)?;
    }
    Ok(vector)
}
