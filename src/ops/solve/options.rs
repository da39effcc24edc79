//! The options of an iterative solve.

use std::fmt;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use crate::data::vector::DenseVector;
use crate::data::view::DenseView;
use crate::error::{Error, Result, ensure};
use crate::ops::operator::Operator;
use crate::ops::watcher::Watcher;
use crate::scalar::{Scalar, is_single};

const DEFAULT_RESTART: usize = 30;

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
///     let factor = a.ic0()?; // or a.multigrid(), and more
///     let solved = a.solve(&b, &Solve::cg().preconditioner(&factor).tolerance(1e-12))?; // or Solve::gmres(), and more
///     assert_eq!(solved.iterations(), 1);
///     assert!((solved.x().to_vec()?[1] - 2.0).abs() < 1e-12);
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Solve<'a, T: Scalar> {
    pub(super) method: Method,
    pub(super) preconditioner: Option<Inverse<'a, T>>,
    pub(super) initial_guess: Option<DenseView<'a, T>>,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    restart: Option<usize>,
    pub(super) damping: Option<f64>,
    pub(super) watcher: Watcher<'a>,
}

/// An operator that is near the matrix's inverse.
#[derive(Clone, Copy)]
pub(super) struct Inverse<'a, T>(pub(super) &'a dyn Operator<T>);

// An operator's state is its owner's, so a panic leaves nothing of ours half changed.
impl<T> UnwindSafe for Inverse<'_, T> {}
impl<T> RefUnwindSafe for Inverse<'_, T> {}

impl<T: Scalar> fmt::Debug for Inverse<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operator").field("shape", &self.0.shape()).finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    Cg,
    Minres,
    Gmres,
    Bicgstab,
    Lsmr,
    Refinement,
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

    /// MINRES, for a Hermitian matrix that may be indefinite. The preconditioner must be Hermitian and positive definite.
    pub fn minres() -> Self {
        Self::by(Method::Minres)
    }

    /// BiCGSTAB, for any matrix that is not singular. It keeps only a few vectors, and is often quicker than GMRES, but can
    /// break down or diverge.
    pub fn bicgstab() -> Self {
        Self::by(Method::Bicgstab)
    }

    /// LSMR, which finds the least squares for a matrix of any shape and rank. Of several solutions it gives the one
    /// nearest to the initial guess, unless there is a preconditioner.
    ///
    /// Beside the usual [`tolerance`](Self::tolerance), it stops once the norm of `A^H r` is at most that share of the norm
    /// of `A` times that of the residual `r`.
    ///
    /// ```
    /// # use sparring::{Csr, DenseVector, Device, Solve};
    /// # let device = Device::auto();
    /// let ones = Csr::from_triplets(&device, (2, 1), &[0, 1], &[0, 0], &[1.0f64, 1.0])?;
    /// let b = DenseVector::new(&device, &[1.0, 5.0])?;
    /// assert!((ones.solve(&b, &Solve::lsmr())?.x().to_vec()?[0] - 3.0).abs() < 1e-9);
    /// assert!((ones.solve(&b, &Solve::lsmr().damping(2.0))?.x().to_vec()?[0] - 1.0).abs() < 1e-9);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn lsmr() -> Self {
        Self::by(Method::Lsmr)
    }

    /// Iterative refinement: each iteration adds `inverse` times the residual to `x`. With a direct factorization, that
    /// gives its solution with a checked residual, mostly in one iteration.
    pub fn refinement(inverse: &'a impl Operator<T>) -> Self {
        Self::by(Method::Refinement).preconditioner(inverse)
    }

    fn by(method: Method) -> Self {
        Self {
            method,
            preconditioner: None,
            initial_guess: None,
            tolerance: None,
            max_iterations: None,
            restart: None,
            damping: None,
            watcher: Watcher::default(),
        }
    }

    /// Takes fewer iterations, by an operator that is near the matrix's inverse, such as a
    /// [`Preconditioner`](crate::Preconditioner). It does not change what the tolerance means.
    pub fn preconditioner(self, preconditioner: &'a impl Operator<T>) -> Self {
        Self { preconditioner: Some(Inverse(preconditioner)), ..self }
    }

    /// Starts from this `x`, and not from zeros.
    pub fn initial_guess(self, x: &'a DenseVector<T>) -> Self {
        self.initial_guesses(x.as_column())
    }

    /// An [`initial_guess`](Self::initial_guess) with a column for each right-hand side.
    pub fn initial_guesses(self, x: impl Into<DenseView<'a, T>>) -> Self {
        Self { initial_guess: Some(x.into()), ..self }
    }

    /// Has LSMR minimize `|b - A x|^2 + damping^2 |x|^2`. The other methods refuse this.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping: Some(damping), ..self }
    }

    /// Stops once the norm of `b - A x` is at most this times that of `b`.
    ///
    /// The default is 1e-5 in single precision, and 1e-8 in double. If neither this nor the number of
    /// iterations is set, a solve that cannot reach 1e-8 still succeeds at 1e-5, which is SciPy's default.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Gives up after so many iterations. The default is 400 for each row under GMRES, and else 20: at least twice
    /// what SciPy allows.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Restarts GMRES after so many iterations, by default 30. It keeps a vector for each. The other
    /// methods refuse this.
    pub fn restart(self, iterations: usize) -> Self {
        Self { restart: Some(iterations), ..self }
    }

    /// Calls `watcher` in each iteration, with its number from 1 and the method's estimate of the relative
    /// residual. `Break` ends the solve with [`Error::Cancelled`].
    ///
    /// A GPU runs up to 64 iterations ahead, so the calls then come in bursts. Right-hand sides are solved 16 at a time: the
    /// watcher gets the largest of their estimates, and the numbers start again for the next 16.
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
        Self { watcher: Watcher(Some(watcher)), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let tolerance = self.wanted_tolerance();
        ensure!(
            tolerance.is_finite() && tolerance >= 0.0,
            "solve: the tolerance is {tolerance}, but must be 0 or more"
        );
        ensure!(self.restart != Some(0), "solve: restart must be at least 1");
        let (method, damping) = (self.method.name(), self.damping.unwrap_or(0.0));
        ensure!(
            self.restart.is_none() || self.method == Method::Gmres,
            "solve: restart is an option of gmres; leave it out for {method}"
        );
        ensure!(
            self.damping.is_none() || self.method == Method::Lsmr,
            "solve: damping is an option of lsmr; leave it out for {method}"
        );
        ensure!(
            damping.is_finite() && damping >= 0.0,
            "solve: the damping is {damping}, but must be 0 or more"
        );
        Ok(())
    }

    pub(super) fn restart_length(&self) -> usize {
        self.restart.unwrap_or(DEFAULT_RESTART)
    }

    /// The relative residual at which the solve stops.
    pub(super) fn wanted_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(if is_single::<T>() { SINGLE_TOLERANCE } else { DOUBLE_TOLERANCE })
    }

    /// The relative residual that is a success once the solve can get no further.
    pub(super) fn accepted_tolerance(&self) -> f64 {
        match (self.tolerance, self.max_iterations) {
            (None, None) => SINGLE_TOLERANCE,
            _ => self.wanted_tolerance(),
        }
    }

    pub(super) fn most_iterations(&self, (rows, cols): (usize, usize)) -> usize {
        let for_each_row = if self.method == Method::Gmres { 400 } else { 20 };
        self.max_iterations.unwrap_or(rows.min(cols).saturating_mul(for_each_row).max(100))
    }
}

/// The methods by name: `cg`, `minres`, `gmres`, `bicgstab` and `lsmr`.
impl<T: Scalar> FromStr for Solve<'_, T> {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Method::Cg, Method::Minres, Method::Gmres, Method::Bicgstab, Method::Lsmr];
        all.into_iter().find(|method| method.name().eq_ignore_ascii_case(name)).map(Self::by).ok_or_else(
            || {
                let names = all.map(Method::name).join(", ");
                Error::InvalidInput(format!("{name:?} is not a method; the iterative ones are {names}"))
            },
        )
    }
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cg => "cg",
            Self::Minres => "minres",
            Self::Gmres => "gmres",
            Self::Bicgstab => "bicgstab",
            Self::Lsmr => "lsmr",
            Self::Refinement => "refinement",
        }
    }

    pub(super) fn needs_hermitian(self) -> bool {
        matches!(self, Self::Cg | Self::Minres)
    }
}
