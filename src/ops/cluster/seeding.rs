//! The first centers, by greedy k-means++: each is the best of a few rows, which are drawn in proportion to their squared
//! distances from the centers so far.

use rayon::prelude::*;

use super::options::KMeans;
use super::{OPERATION, Points, centers_of};
use crate::algebra::number::Real;
use crate::backend::clustering::{Centers, Clustering};
use crate::backend::dispatch;
use crate::backend::structure::{Indices, Structure};
use crate::backend::values::{Elementwise, mixed};
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::{Result, ensure};
use crate::ops::operator::columns;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::epsilon;

/// The rows in an order that depends only on their content. Drawing from that gives the same centers however the rows are
/// sorted, and whether a row is repeated or has a weight.
pub(super) struct RowOrder {
    rows: Vec<u32>,
    on_device: Indices,
    weights: Vec<f64>,
}

pub(super) fn canonical_order<T: Real>(points: &Points<T>) -> Result<RowOrder> {
    let (device, (size, width)) = (points.rows.device(), points.rows.shape());
    let keys = squared_distances(points, columns::random(&device, (width, 1), 0)?, None)?.to_vec()?;
    let mut keyed = host::tabulate(size, |row| (keys[row].to_bits(), row as u32))?;
    keyed.par_sort_unstable();
    let rows = host::tabulate(size, |at| keyed[at].1)?;
    let weights = host::tabulate(size, |at| points.weights[rows[at] as usize])?;
    Ok(RowOrder { on_device: Buffer::from_slice(&device, &rows)?, rows, weights })
}

/// There are fewer than `k` if every row that has a weight is one of them by then.
pub(super) fn centers<T: Real>(
    points: &Points<T>,
    order: &RowOrder,
    seed: u64,
    options: &KMeans<T>,
) -> Result<Centers<T>> {
    let (device, size) = (points.rows.device(), order.rows.len());
    // scikit-learn's number of trials, rounded up to what one pass over the rows takes anyway.
    let trials = if options.is_seeded_at_random {
        1
    } else {
        (2 + (options.k as f64).ln() as usize).next_multiple_of(4)
    };
    let (mut chosen, mut state) = (Vec::new(), seed);
    let (mut closest, mut running_sums) = (None::<DenseVector<f64>>, host::for_overwrite::<f64>(size)?);
    while chosen.len() < options.k {
        let distances = dispatch!(device, |backend| match &closest {
            Some(closest) => backend.gather(&closest.values, &order.on_device)?.to_vec()?,
            None => backend.filled(size, 1.0)?.to_vec()?,
        });
        let mut total = 0.0;
        for ((sum, weight), distance) in running_sums.iter_mut().zip(&order.weights).zip(distances) {
            total += weight * if options.is_seeded_at_random { f64::from(distance > 0.0) } else { distance };
            *sum = total;
        }
        ensure!(total.is_finite(), "{OPERATION}: a squared distance overflows; scale the rows");
        if total == 0.0 {
            break;
        }
        let mut draw = |_| {
            state = mixed(state);
            let point = ((state >> 11) as f64 / (1u64 << 53) as f64 * total).min(total.next_down());
            order.rows[running_sums.partition_point(|&sum| sum <= point)]
        };
        let candidates = Vec::from_iter((0..if chosen.is_empty() { 1 } else { trials }).map(&mut draw));

        let distances = squared_distances(points, as_columns(points, &candidates)?, closest.as_ref())?;
        let inertias = DenseVector::from_buffer(&points.weights_on_device)
            .as_column()
            .transpose()
            .gemm(&distances)?
            .to_vec()?;
        // Two rows that are each other's nearest are equally good, and rounding must not choose between them.
        let least = inertias.iter().copied().fold(f64::INFINITY, f64::min);
        let best = inertias
            .iter()
            .position(|&inertia| inertia <= least * (1.0 + 100.0 * epsilon::<T>()))
            .unwrap_or(0);
        chosen.push(candidates[best]);
        closest = Some(distances.column(best)?);
        options.watcher.report(0, least)?;
    }
    centers_of(as_columns(points, &chosen)?)
}

fn as_columns<T: Real>(points: &Points<T>, rows: &[u32]) -> Result<DenseMatrix<T>> {
    let cells = points.rows.select_rows(rows)?.transpose().to_dense()?;
    if cells.window.fills(cells.cells.len()) { Ok(cells) } else { cells.view().to_matrix() }
}

fn squared_distances<T: Real>(
    points: &Points<T>,
    centers: DenseMatrix<T>,
    caps: Option<&DenseVector<f64>>,
) -> Result<DenseMatrix<f64>> {
    let (centers, caps) = (centers_of(centers)?, caps.map(|caps| &caps.values));
    dispatch!(points.rows.device(), |backend| backend.squared_distances(&points.rows.0, &centers, caps))
}
