//! k-means, and the distances from rows to centers. Dense rows are compressed first, so there is one method.

mod lloyd;
pub(crate) mod options;
mod seeding;

use super::operator::checked::{check_dense, check_sparse};
use super::precompiled::precompiled;
use crate::algebra::mapping::Mapping;
use crate::algebra::number::{Number, Real};
use crate::algebra::predicate::Nonzero;
use crate::backend::clustering::{Centers, Clustering};
use crate::backend::dispatch;
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Norm, mixed};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::operand::Operand;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::{Error, Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use options::KMeans;

const OPERATION: &str = "k-means";

/// The outcome of k-means. [`KMeans`] has an example.
///
/// No cluster is empty, so there are fewer than `k` if fewer distinct rows have a weight. A warning is logged then.
pub struct Clusters<T> {
    labels: Vec<u32>,
    centers: DenseMatrix<T>,
    inertia: f64,
    iterations: usize,
}

debug_summary!([T: Real] Clusters<T>: centers, inertia, iterations);

impl<T: Real> Clusters<T> {
    /// For each row, its nearest center. Among equals that is the lowest.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// A row for each cluster.
    pub fn centers(&self) -> &DenseMatrix<T> {
        &self.centers
    }

    /// The weighted sum of the rows' squared distances to their centers.
    pub fn inertia(&self) -> f64 {
        self.inertia
    }

    /// How often the centers moved, in the run that was kept.
    pub fn iterations(&self) -> usize {
        self.iterations
    }
}

macro_rules! clustering {
    ($($format:ident: |$matrix:ident| $rows:expr;)*) => {$(
        impl<T: Real> $format<T> {
            /// Clusters the rows by k-means. [`KMeans`] has an example.
            pub fn k_means(&self, options: &KMeans<T>) -> Result<Clusters<T>> {
                let $matrix = self;
                precompiled!(k_means: fn(Csr<T>, &KMeans<T>) -> Result<Clusters<T>>)($rows, options)
            }

            /// For each row, the nearest row of `centers`, which is the lowest among equals, and its squared distance.
            pub fn nearest_centers<'c>(&self, centers: impl Into<DenseView<'c, T>>) -> Result<(Vec<u32>, Vec<f64>)> {
                let $matrix = self;
                let rows = $rows;
                nearest(&rows.0, &checked_centers(&rows, centers.into())?)
            }

            /// The Euclidean distance from each row to each row of `centers`.
            pub fn distances_to_centers<'c>(&self, centers: impl Into<DenseView<'c, T>>) -> Result<DenseMatrix<T>> {
                let $matrix = self;
                let rows = $rows;
                distances(&rows.0, &checked_centers(&rows, centers.into())?)
            }
        }
    )*};
}

clustering! {
    Csr: |matrix| checked_rows(matrix.operand())?;
    Csc: |matrix| checked_rows(matrix.operand())?;
    Coo: |matrix| checked_rows(matrix.operand())?;
    DenseMatrix: |matrix| {
        check_dense(OPERATION, "the matrix", matrix.view())?;
        Pattern::from_dense(matrix, Nonzero)?.gather(matrix)?
    };
}

/// The rows to cluster, with what every run needs of them.
struct Points<T> {
    rows: Csr<T>,
    columns: Compressed<T>,
    weights: Vec<f64>,
    weights_on_device: Buffer<f64>,
}

fn k_means<T: Real>(rows: Csr<T>, options: &KMeans<T>) -> Result<Clusters<T>> {
    options.check(rows.shape().0)?;
    let (device, weights) = (rows.device(), checked_weights(&rows, options)?);
    let rows = if options.is_spherical { rows.normalized_rows(Norm::L2)? } else { rows };
    let columns = dispatch!(device, |backend| backend.by_rows(rows.operand().transpose()))?;
    let points = Points { rows, columns, weights_on_device: Buffer::from_slice(&device, &weights)?, weights };

    let best = if let Some(given) = options.initial_centers {
        let rule = "there must be an initial center for each cluster";
        check_shapes(
            OPERATION,
            (options.k, points.rows.shape().1),
            given.shape(),
            given.shape().0 == options.k,
            rule,
        )?;
        lloyd::run(&points, checked_centers(&points.rows, given)?, options)?
    } else {
        let order = seeding::canonical_order(&points)?;
        let run = |run: u64| {
            lloyd::run(
                &points,
                seeding::centers(&points, &order, mixed(options.seed) ^ run, options)?,
                options,
            )
        };
        // Runs that found the same clusters differ only in their rounding.
        (1..options.runs as u64).try_fold(run(0)?, |best, number| {
            run(number)
                .map(|other| if other.0.inertia < (1.0 - 1e-9) * best.0.inertia { other } else { best })
        })?
    };

    let (mut clusters, last_gain) = best;
    clusters.inertia /= if options.is_spherical { 2.0 } else { 1.0 };
    let (found, k) = (clusters.centers.shape().0, options.k);
    if found < k {
        log::warn!("k-means found only {found} of {k} clusters, since there are no more distinct rows");
    }
    let Some(relative_residual) = last_gain else { return Ok(clusters) };
    let (iterations, cause) = (clusters.iterations, "the inertia is still falling by that share; allow more");
    Err(Error::NotConverged {
        method: OPERATION,
        iterations,
        relative_residual,
        cause,
        best: Box::new(clusters),
    })
}

fn checked_rows<T: Real>(a: Operand<T>) -> Result<Csr<T>> {
    check_sparse(OPERATION, "the matrix", a)?;
    dispatch!(a.device(), |backend| backend.by_rows(a)).map(Csr)
}

fn checked_weights<T: Real>(rows: &Csr<T>, options: &KMeans<T>) -> Result<Vec<f64>> {
    let Some(given) = options.weights else { return host::tabulate(rows.shape().0, |_| 1.0) };
    rows.device().check_same(OPERATION, &given.device())?;
    check_shapes(
        OPERATION,
        rows.shape(),
        (given.len(), 1),
        given.len() == rows.shape().0,
        "each row needs a weight",
    )?;
    let weights = given.cast::<f64>()?.to_vec()?;
    if let Some(row) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        let weight = weights[row];
        let message = format!(
            "{OPERATION}: the weight of row {row} (counted from 0) is {weight}, but must be 0 or more"
        );
        return Err(Error::InvalidInput(message));
    }
    ensure!(weights.iter().any(|&weight| weight > 0.0), "{OPERATION}: all weights are zero");
    Ok(weights)
}

fn checked_centers<T: Real>(rows: &Csr<T>, given: DenseView<T>) -> Result<Centers<T>> {
    rows.device().check_same(OPERATION, &given.device())?;
    let fit = given.shape().0 > 0 && given.shape().1 == rows.shape().1;
    check_shapes(
        OPERATION,
        rows.shape(),
        given.shape(),
        fit,
        "there must be a center, with the columns of the rows",
    )?;
    check_dense(OPERATION, "the matrix of centers", given)?;
    centers_of(given.transpose().to_matrix()?)
}

/// The centers are the columns.
fn centers_of<T: Real>(cells: DenseMatrix<T>) -> Result<Centers<T>> {
    dispatch!(cells.device(), |backend| backend.centers(cells))
}

fn nearest<T: Real>(rows: &Compressed<T>, centers: &Centers<T>) -> Result<(Vec<u32>, Vec<f64>)> {
    let (labels, distances) = dispatch!(rows.device(), |backend| backend.nearest_centers(rows, centers))?;
    let distances = distances.to_vec()?;
    ensure!(
        distances.iter().all(|distance| distance.is_finite()),
        "{OPERATION}: a squared distance overflows; scale the rows"
    );
    Ok((labels.to_vec()?, distances))
}

fn distances<T: Real>(rows: &Compressed<T>, centers: &Centers<T>) -> Result<DenseMatrix<T>> {
    struct SquareRoot;

    impl Mapping for SquareRoot {
        fn apply<N: Number>(&self, value: N) -> N {
            value.sqrt()
        }
    }

    dispatch!(rows.device(), |backend| {
        let squares = backend.squared_distances(rows, centers, None)?;
        Ok(DenseMatrix::from_rows(
            squares.shape(),
            backend.cast(&backend.map_by(&squares.cells, &SquareRoot)?)?,
        ))
    })
}
