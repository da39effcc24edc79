//! The options of k-means.

use std::ops::ControlFlow;

use crate::algebra::number::Real;
use crate::data::vector::DenseVector;
use crate::data::view::DenseView;
use crate::error::{Result, ensure};
use crate::ops::watcher::Watcher;

/// How to cluster the rows of a matrix by k-means.
///
/// ```
/// use sparring::{Csr, Device, KMeans};
///
/// let rows = Csr::from_triplets(&Device::auto(), (3, 2), &[0, 1, 2], &[0, 0, 1], &[3.0f32, 4.0, 9.0])?;
/// let clusters = rows.k_means(&KMeans::new(2))?;
/// let labels = clusters.labels();
/// assert!(labels[0] == labels[1] && labels[1] != labels[2]);
/// assert_eq!(clusters.centers().row(labels[0] as usize)?.to_vec()?, [3.5, 0.0]);
/// assert_eq!(rows.nearest_centers(clusters.centers())?.0, labels);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct KMeans<'a, T: Real> {
    pub(super) k: usize,
    pub(super) seed: u64,
    pub(super) runs: usize,
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
    pub(super) is_spherical: bool,
    pub(super) is_seeded_at_random: bool,
    pub(super) weights: Option<&'a DenseVector<T>>,
    pub(super) initial_centers: Option<DenseView<'a, T>>,
    pub(super) watcher: Watcher<'a>,
}

impl<'a, T: Real> KMeans<'a, T> {
    /// For `k` clusters, from 1 to the number of rows. They start from greedy k-means++.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            seed: 0,
            runs: 1,
            tolerance: 1e-5,
            max_iterations: 300,
            is_spherical: false,
            is_seeded_at_random: false,
            weights: None,
            initial_centers: None,
            watcher: Watcher::default(),
        }
    }

    /// Chooses other first centers. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs so many times from different first centers, and keeps the least inertia. The default is 1.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// Stops once an iteration lowers the inertia by at most this share, by default 1e-5, or changes no label.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Gives up after so many iterations, by default 300. That is [`Error::NotConverged`](crate::Error::NotConverged), which
    /// holds the clusters so far.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Clusters by cosine: rows and centers are scaled to norm 1, and the inertia adds up 1 less each row's cosine.
    pub fn spherical(self) -> Self {
        Self { is_spherical: true, ..self }
    }

    /// Counts each row as often as its weight says. No weight may be negative.
    pub fn weights(self, weights: &'a DenseVector<T>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Starts from distinct rows that are drawn at random. That is quicker than k-means++, and mostly ends worse.
    pub fn random_centers(self) -> Self {
        Self { is_seeded_at_random: true, ..self }
    }

    /// Starts from these `k` rows, and so runs only once.
    pub fn initial_centers(self, centers: impl Into<DenseView<'a, T>>) -> Self {
        Self { initial_centers: Some(centers.into()), ..self }
    }

    /// Calls `watcher` with 0 for each first center that is chosen, and then with the number of each iteration, from 1. It
    /// also gets the inertia. `Break` ends the work with [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn watch(self, watcher: &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync)) -> Self {
        Self { watcher: Watcher(Some(watcher)), ..self }
    }

    pub(super) fn check(&self, rows: usize) -> Result<()> {
        let Self { k, tolerance, .. } = *self;
        ensure!(
            (1..=rows).contains(&k),
            "k-means: k is {k}, but must be from 1 to the number of rows, which is {rows}"
        );
        ensure!(
            tolerance.is_finite() && tolerance >= 0.0,
            "k-means: the tolerance is {tolerance}, but must be 0 or more"
        );
        ensure!(
            self.runs > 0 && self.max_iterations > 0,
            "k-means: the runs and the iterations must be at least 1"
        );
        Ok(())
    }
}
