//! The options of an iterative solve.

use std::fmt;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::preconditioner::Preconditioner;
use crate::data::vector::DenseVector;
use crate::error::{Result, ensure};
use crate::scalar::Scalar;

pub(super) const DEFAULT_RESTART: usize = 30;

/// The default tolerances. The first is also SciPy's, in any precision.
const SINGLE_TOLERANCE: f64 = 1e-5;
const DOUBLE_TOLERANCE: f64 = 1e-8;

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
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    pub(super) restart: Option<usize>,
    pub(super) watcher: Option<Watcher<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Watcher<'a>(pub(super) &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync));

// A callback's state is its caller's, so a panic leaves nothing of ours half changed.
impl UnwindSafe for Watcher<'_> {}
impl RefUnwindSafe for Watcher<'_> {}

impl fmt::Debug for Watcher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Watcher")
    }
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
        Self {
            method,
            preconditioner: None,
            initial_guess: None,
            tolerance: None,
            max_iterations: None,
            restart: None,
            watcher: None,
        }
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

    /// Stops once the norm of `b - A x` is at most this times that of `b`.
    ///
    /// The default is 1e-5 in single precision, and 1e-8 in double. If neither this nor the number of
    /// iterations is set, a solve that cannot reach 1e-8 still succeeds at 1e-5, which is SciPy's default.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Gives up after so many iterations. The default is 20 for each row under conjugate gradients, and 400
    /// under GMRES: twice what SciPy allows.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Restarts GMRES after so many iterations, by default 30. It keeps a vector for each. Conjugate
    /// gradients refuses this.
    pub fn restart(self, iterations: usize) -> Self {
        Self { restart: Some(iterations), ..self }
    }

    /// Calls `watcher` in each iteration, with its number from 1 and the method's estimate of the relative
    /// residual. `Break` ends the solve with [`Error::Cancelled`](crate::Error::Cancelled).
    ///
    /// ```
    /// # use std::{ops::ControlFlow, time::{Duration, Instant}};
    /// # use sparring::{Csr, DenseVector, Device, Solve};
    /// # let device = Device::auto();
    /// # let (a, b) = (Csr::identity(&device, 2)?, DenseVector::new(&device, &[6.0f64, 7.0])?);
    /// let deadline = Instant::now() + Duration::from_secs(3600);
    /// let watcher = |iteration, residual| {
    ///     println!("{iteration}: {residual:e}");
    ///     if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// };
    /// a.solve(&b, &Solve::cg().watch(&watcher))?;
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn watch(self, watcher: &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync)) -> Self {
        Self { watcher: Some(Watcher(watcher)), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let tolerance = self.wanted_tolerance();
        ensure!(
            tolerance.is_finite() && tolerance >= 0.0,
            "solve: the tolerance is {tolerance}, but must be 0 or more"
        );
        ensure!(self.restart != Some(0), "solve: restart must be at least 1");
        ensure!(
            self.restart.is_none() || matches!(self.method, Method::Gmres),
            "solve: restart is an option of gmres; leave it out for cg"
        );
        Ok(())
    }

    /// The relative residual at which the solve stops.
    pub(super) fn wanted_tolerance(&self) -> f64 {
        let is_single = size_of::<T::Magnitude>() == size_of::<f32>();
        self.tolerance.unwrap_or(if is_single { SINGLE_TOLERANCE } else { DOUBLE_TOLERANCE })
    }

    /// The relative residual that is a success once the solve can get no further.
    pub(super) fn accepted_tolerance(&self) -> f64 {
        match (self.tolerance, self.max_iterations) {
            (None, None) => SINGLE_TOLERANCE,
            _ => self.wanted_tolerance(),
        }
    }

    pub(super) fn most_iterations(&self, rows: usize) -> usize {
        let for_each_row = match self.method {
            Method::Cg => 20,
            Method::Gmres => 400,
        };
        self.max_iterations.unwrap_or(rows.saturating_mul(for_each_row).max(100))
    }
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cg => "cg",
            Self::Gmres => "gmres",
        }
    }
}
