//! Which singular triplets or eigenpairs are wanted, and how exactly.

use std::ops::ControlFlow;

use crate::error::{Result, ensure};
use crate::ops::watcher::Watcher;

/// Which singular triplets to find.
///
/// ```
/// use sparring::{Csr, Device, Svd};
///
/// let a = Csr::from_triplets(&Device::auto(), (3, 2), &[0, 1, 2], &[0, 0, 1], &[3.0f64, 4.0, 2.0])?;
/// let svd = a.svd(&Svd::largest(1))?; // or Svd::largest(1).centered(), for a PCA
/// assert!((svd.values().to_vec()?[0] - 5.0).abs() < 1e-12);
/// assert_eq!((svd.left().shape(), svd.right().shape()), ((3, 1), (2, 1)));
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Svd<'a> {
    pub(super) request: Request<'a>,
    pub(super) is_centered: bool,
}

/// Which eigenpairs of a symmetric matrix to find.
///
/// ```
/// use sparring::{Csr, Device, Eigen};
///
/// let a = Csr::from_triplets(&Device::auto(), (2, 2), &[0, 1], &[1, 0], &[2.0f64, 2.0])?;
/// assert!((a.eigen(&Eigen::smallest(1))?.values().to_vec()?[0] + 2.0).abs() < 1e-12);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Eigen<'a> {
    pub(super) request: Request<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request<'a> {
    pub(super) k: usize,
    pub(super) end: End,
    pub(super) tolerance: Option<f64>,
    pub(super) max_iterations: Option<usize>,
    pub(super) seed: u64,
    pub(super) watcher: Watcher<'a>,
}

/// Where in the spectrum the wanted values lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    Largest,
    Smallest,
    LargestMagnitude,
}

impl End {
    /// It is larger for a value that is more wanted.
    pub(super) fn merit(self, value: f64) -> f64 {
        match self {
            Self::Largest => value,
            Self::Smallest => -value,
            Self::LargestMagnitude => value.abs(),
        }
    }
}

impl Request<'_> {
    fn new(k: usize, end: End) -> Self {
        Self { k, end, tolerance: None, max_iterations: None, seed: 0, watcher: Watcher::default() }
    }

    pub(super) fn check(&self, operation: &str, (rows, cols): (usize, usize)) -> Result<()> {
        let (k, most) = (self.k, rows.min(cols));
        ensure!(
            (1..=most).contains(&k),
            "{operation}: k is {k}, but must be from 1 to {most} for a {rows} x {cols} matrix"
        );
        let tolerance = self.tolerance.unwrap_or(0.0);
        ensure!(
            (0.0..1.0).contains(&tolerance),
            "{operation}: the tolerance is {tolerance}, but must be 0 or more, and below 1"
        );
        Ok(())
    }
}

macro_rules! shared_options {
    () => {
        /// The largest residual of a result, over its value. By default that is the square root of the precision: 3e-4 in
        /// `f32`, and 1.5e-8 in `f64`. The error of a value is then about its square.
        ///
        /// A residual of 100 roundings of the matrix's norm is always enough.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.request.tolerance = Some(tolerance);
            self
        }

        /// Gives up after about so many products with a block of vectors. The default is 100,000.
        pub fn max_iterations(mut self, iterations: usize) -> Self {
            self.request.max_iterations = Some(iterations);
            self
        }

        /// Chooses other random vectors to start from. The default is 0.
        pub fn seed(mut self, seed: u64) -> Self {
            self.request.seed = seed;
            self
        }

        /// Calls `watcher` in each iteration, with its number from 1 and the latest estimate of the largest relative
        /// residual, which starts at 1. `Break` ends the work with [`Error::Cancelled`](crate::Error::Cancelled).
        pub fn watch(mut self, watcher: &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync)) -> Self {
            self.request.watcher = Watcher(Some(watcher));
            self
        }
    };
}

impl<'a> Svd<'a> {
    /// The `k` largest, where `k` runs from 1 to the smaller side of the matrix.
    pub fn largest(k: usize) -> Self {
        Self { request: Request::new(k, End::Largest), is_centered: false }
    }

    /// Those of the matrix less the mean of each column, which is never formed. The right vectors are then the principal
    /// components. [`Centered`](crate::Centered) also has the means.
    pub fn centered(self) -> Self {
        Self { is_centered: true, ..self }
    }

    shared_options!();
}

impl<'a> Eigen<'a> {
    /// The `k` largest values, falling.
    pub fn largest(k: usize) -> Self {
        Self { request: Request::new(k, End::Largest) }
    }

    /// The `k` smallest values, rising. Negative ones come before 0.
    pub fn smallest(k: usize) -> Self {
        Self { request: Request::new(k, End::Smallest) }
    }

    /// The `k` values of the largest magnitude, by falling magnitude.
    pub fn largest_magnitude(k: usize) -> Self {
        Self { request: Request::new(k, End::LargestMagnitude) }
    }

    shared_options!();
}
