//! Solves of a system, and of least squares.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use sparring::{Complex32, Complex64, Csr, Error, Factorization, Operator, Result, Solve};

use crate::errors::invalid;
use crate::jobs;
use crate::operators::{Field, GivenOperator, Parts, joined, joined_matrix, run_iterating, split};

/// A matrix and its preconditioner, ready for any number of right-hand sides.
#[pyclass(frozen, module = "sparring._native")]
pub struct System {
    system: Arc<dyn Solvable>,
    calls_back: bool,
}

struct TypedSystem<T> {
    a: Box<dyn Operator<T> + Send>,
    entries: Option<Csr<T>>,
    preconditioner: Option<Box<dyn Operator<T> + Send>>,
    /// The first direct solve makes them.
    factors: OnceLock<Factorization<T>>,
}

#[derive(FromPyObject)]
enum GivenPreconditioner {
    Name(String),
    Operator(GivenOperator),
}

#[derive(FromPyObject)]
struct Settings {
    method: String,
    sides: usize,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    restart: Option<usize>,
    damping: Option<f64>,
}

/// The solution, the iterations, the residual, the relative residual, and the message of a failure.
type Answer = (Parts, usize, f64, f64, Option<String>);

type Watcher<'a> = &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync);

trait Solvable: Send + Sync {
    fn solve(
        &self,
        b: &Parts,
        guess: Option<&Parts>,
        settings: &Settings,
        watcher: Watcher,
    ) -> Result<Answer>;
}

#[pymethods]
impl System {
    /// A matrix that `is_reused` is laid out for its products now.
    #[new]
    fn new(
        py: Python,
        a: GivenOperator,
        preconditioner: Option<GivenPreconditioner>,
        is_double: bool,
        is_complex: bool,
        is_reused: bool,
    ) -> PyResult<Self> {
        let prepare = match (is_double, is_complex) {
            (false, false) => prepare::<f32>,
            (true, false) => prepare::<f64>,
            (false, true) => prepare::<Complex32>,
            (true, true) => prepare::<Complex64>,
        };
        let calls_back = a.calls_back()
            || matches!(&preconditioner, Some(GivenPreconditioner::Operator(m)) if m.calls_back());
        Ok(Self { system: jobs::run_aside(py, move || prepare(&a, preconditioner, is_reused))?, calls_back })
    }

    /// The right-hand sides and the guesses are the cells of matrices, row after row.
    fn solve(
        &self,
        py: Python,
        b: Parts,
        guess: Option<Parts>,
        settings: Settings,
        watch: Option<Py<PyAny>>,
    ) -> PyResult<Answer> {
        let system = self.system.clone();
        run_iterating(py, self.calls_back, watch, move |watcher| {
            system.solve(&b, guess.as_ref(), &settings, watcher)
        })
    }
}

fn prepare<T: Field>(
    a: &GivenOperator,
    preconditioner: Option<GivenPreconditioner>,
    is_reused: bool,
) -> Result<Arc<dyn Solvable>> {
    let entries = if let GivenOperator::Matrix(parts) = a { Some(joined_matrix::<T>(parts)?) } else { None };
    let a: Box<dyn Operator<T> + Send> = match &entries {
        Some(matrix) if is_reused => Box::new(matrix.prepared()?),
        Some(matrix) => Box::new(matrix.clone()),
        None => a.of_any()?,
    };
    let mut system = TypedSystem { a, entries, preconditioner: None, factors: OnceLock::new() };
    system.preconditioner = match preconditioner {
        Some(GivenPreconditioner::Name(name)) => {
            Some(Box::new(system.entries_for(&name)?.preconditioner(&name)?))
        }
        Some(GivenPreconditioner::Operator(m)) => Some(m.of_any()?),
        None => None,
    };
    Ok(Arc::new(system))
}

impl<T: Field> TypedSystem<T> {
    fn entries_for(&self, name: &str) -> Result<&Csr<T>> {
        self.entries
            .as_ref()
            .ok_or_else(|| invalid(format!("{name} needs the entries of a matrix, not a LinearOperator")))
    }

    fn method(&self, name: &str) -> Result<Solve<'_, T>> {
        if !name.eq_ignore_ascii_case("direct") {
            return Ok(self.preconditioner.iter().fold(name.parse()?, Solve::preconditioner));
        }
        if self.preconditioner.is_some() {
            return Err(invalid("a direct solve takes no preconditioner"));
        }
        let factors = self.factors.get().cloned().map_or_else(|| self.entries_for(name)?.factorized(), Ok)?;
        Ok(Solve::refinement(self.factors.get_or_init(|| factors)))
    }
}

impl<T: Field> Solvable for TypedSystem<T> {
    fn solve(
        &self,
        b: &Parts,
        guess: Option<&Parts>,
        settings: &Settings,
        watcher: Watcher,
    ) -> Result<Answer> {
        let (rows, cols) = self.a.shape();
        let b = joined(b)?.into_matrix((rows, settings.sides))?;
        let guess = guess.map(|guess| joined(guess)?.into_matrix((cols, settings.sides))).transpose()?;
        let options = guess.iter().fold(self.method(&settings.method)?, Solve::initial_guesses);
        let options = settings.tolerance.into_iter().fold(options, Solve::tolerance);
        let options = settings.max_iterations.into_iter().fold(options, Solve::max_iterations);
        let options = settings.restart.into_iter().fold(options, Solve::restart);
        let options = settings.damping.into_iter().fold(options, Solve::damping);

        let (solved, failure) = Error::accept_best(self.a.solve_matrix(&b, &options.watch(watcher)))?;
        let figures = (solved.iterations(), solved.residual(), solved.relative_residual());
        Ok((split(solved.into_x())?, figures.0, figures.1, figures.2, failure))
    }
}
