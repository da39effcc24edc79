//! DBSCAN, in memory that follows the rows and not the pairs. The core rows are [grouped](super::groups) by the join, and each
//! other row then looks for them.

use super::cancellation::Cancellation;
use super::groups::Grouping;
use super::neighbor_index::NeighborIndex;
use super::queries::Queries;
use super::search::Search;
use crate::algebra::number::Real;
use crate::data::components::Components;
use crate::error::{Result, ensure};
use crate::ops::precompiled::precompiled;
use crate::runtime::host;

/// The clusters that DBSCAN finds. [`NeighborIndex::dbscan`] has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DenseRegions {
    labels: Vec<Option<u32>>,
    cores: Vec<u32>,
}

impl DenseRegions {
    /// Each row's cluster, or `None` for noise and for a removed row. Clusters count from 0 in the order of their lowest core
    /// rows, and a row that borders on several is in the first.
    pub fn labels(&self) -> &[Option<u32>] {
        &self.labels
    }

    /// The core rows, rising.
    pub fn cores(&self) -> &[u32] {
        &self.cores
    }
}

struct DensityRule<'a> {
    radius: f64,
    min_rows: usize,
    weights: Option<&'a [f64]>,
    cancellation: Cancellation,
}

impl<T: Real> NeighborIndex<T> {
    /// Clusters the rows by DBSCAN, with the labels that scikit-learn gives. A *core* row has at least `min_rows` rows within
    /// the radius, itself included. A cluster is the core rows that a chain of such pairs connects, and the rows near them.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex};
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (4, 1), &[0, 1, 2, 3], &[0; 4], &[1.0f32, 2.0, 3.0, 9.0])?;
    /// let found = NeighborIndex::new(&points, Metric::Euclidean)?.dbscan(1.0, 3)?;
    /// assert_eq!((found.labels(), found.cores()), (&[Some(0), Some(0), Some(0), None][..], &[1][..]));
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn dbscan(&self, radius: impl Into<f64>, min_rows: usize) -> Result<DenseRegions> {
        self.dbscan_with(radius, min_rows, None, || false)
    }

    /// As [`dbscan`](Self::dbscan), where each row counts as often as any weight of its says. It asks `is_cancelled` after each
    /// step, and ends with [`Error::Cancelled`](crate::Error::Cancelled) once that is true.
    pub fn dbscan_with(
        &self,
        radius: impl Into<f64>,
        min_rows: usize,
        weights: Option<&[f64]>,
        is_cancelled: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<DenseRegions> {
        let rule = DensityRule {
            radius: radius.into(),
            min_rows,
            weights,
            cancellation: Cancellation::when(is_cancelled),
        };
        precompiled!(find_regions: fn(&NeighborIndex<T>, DensityRule) -> Result<DenseRegions>)(self, rule)
    }
}

fn find_regions<T: Real>(index: &NeighborIndex<T>, rule: DensityRule) -> Result<DenseRegions> {
    let (size, radius) = (index.shape().0, rule.radius);
    let is_core = find_cores(index, &rule)?;
    let live = (0..size as u32).filter(|&row| index.contains(row as usize));
    let (cores, others): (Vec<u32>, Vec<u32>) = live.partition(|&row| is_core[row as usize]);
    let (mut labels, mut components) = (host::tabulate(size, |_| None)?, Components::new(size)?);
    if cores.is_empty() {
        return Ok(DenseRegions { labels, cores });
    }

    let mut grouping =
        Grouping { index, radius, components: &mut components, cancellation: &rule.cancellation };
    grouping.connect(&cores)?;
    let mut clusters = 0..;
    for &row in &cores {
        let lowest = grouping.components.lowest(row);
        labels[row as usize] = if lowest == row { clusters.next() } else { labels[lowest as usize] };
    }
    if !others.is_empty() {
        let (of_cores, queries) = (grouping.index_of(&cores)?, grouping.matrices_of(&others)?.into());
        rule.cancellation.for_each_list(&of_cores, queries, &Search::within(radius), |query, ids| {
            labels[others[query] as usize] =
                ids.iter().filter_map(|&id| labels[cores[id as usize] as usize]).min();
        })?;
    }
    Ok(DenseRegions { labels, cores })
}

/// Without weights, a row needs to find only the first `min_rows` of its neighbors.
fn find_cores<T: Real>(index: &NeighborIndex<T>, rule: &DensityRule) -> Result<Vec<bool>> {
    let size = index.shape().0;
    ensure!(rule.min_rows > 0, "dbscan: min_rows must be at least 1");
    if let Some(weights) = rule.weights {
        ensure!(weights.len() == size, "dbscan: there are {} weights for {size} rows", weights.len());
        ensure!(weights.iter().all(|weight| weight.is_finite()), "dbscan: a weight is NaN or infinite");
    }
    let weight = |row: usize| rule.weights.map_or(1.0, |weights| weights[row]);
    let search = if rule.weights.is_some() {
        Search::within(rule.radius)
    } else {
        Search::nearest(rule.min_rows).radius(rule.radius)
    };
    let mut is_core = host::tabulate(size, |_| false)?;
    // A row counts for itself even if it has no direction, and so is far from itself by cosine.
    rule.cancellation.for_each_list(index, Queries::own_rows(), &search, |row, ids| {
        let others = ids.iter().map(|&id| id as usize).filter(|&id| id != row);
        is_core[row] = weight(row) + others.map(weight).sum::<f64>() >= rule.min_rows as f64;
    })?;
    Ok(is_core)
}
