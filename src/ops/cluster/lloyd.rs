//! Lloyd's iterations: each center moves to the mean of its rows, and each row to its nearest center.

use super::options::KMeans;
use super::{Clusters, Points, centers_of, nearest};
use crate::algebra::number::Real;
use crate::backend::clustering::{Centers, Clustering};
use crate::backend::dispatch;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// Each row with its nearest center.
struct Assignment {
    labels: Vec<u32>,
    distances: Vec<f64>,
    inertia: f64,
    /// For each cluster, its rows that have a weight, and the sum of those weights.
    members: Vec<usize>,
    weights: Vec<f64>,
}

/// Also gives the share by which the last iteration lowered the inertia, if it has not converged.
pub(super) fn run<T: Real>(
    points: &Points<T>,
    mut centers: Centers<T>,
    options: &KMeans<T>,
) -> Result<(Clusters<T>, Option<f64>)> {
    let mut now = Assignment::new(points, &centers)?;
    let mut iterations = 0;
    let last_gain = loop {
        now.fill_empty_clusters(&points.weights);
        centers = moved(points, centers.cells, &now, options.is_spherical)?;
        iterations += 1;
        let before = std::mem::replace(&mut now, Assignment::new(points, &centers)?);
        options.watcher.report(iterations, now.inertia)?;
        let gain = if now.inertia < before.inertia { 1.0 - now.inertia / before.inertia } else { 0.0 };
        let has_settled = now.labels == before.labels || gain <= options.tolerance;
        // While the inertia falls, an empty cluster can still be filled.
        let can_fill = now.members.contains(&0)
            && gain > 0.0
            && iterations < options.max_iterations.saturating_add(options.k);
        if !can_fill && (has_settled || iterations >= options.max_iterations) {
            break (!has_settled).then_some(gain);
        }
    };

    let kept = Vec::from_iter((0..centers.count()).filter(|&cluster| now.members[cluster] > 0));
    if kept.len() < centers.count() {
        let mut cells =
            DenseMatrix::for_overwrite(&points.rows.device(), (centers.cells.shape().0, kept.len()))?;
        kept.iter()
            .enumerate()
            .try_for_each(|(at, &cluster)| cells.set_column(at, &centers.cells.column(cluster)?))?;
        centers = centers_of(cells)?;
        now = Assignment::new(points, &centers)?;
    }
    let Assignment { labels, inertia, .. } = now;
    Ok((Clusters { labels, centers: centers.cells.into_transpose(), inertia, iterations }, last_gain))
}

/// The means of the clusters, or their directions.
fn moved<T: Real>(
    points: &Points<T>,
    mut cells: DenseMatrix<T>,
    now: &Assignment,
    is_spherical: bool,
) -> Result<Centers<T>> {
    let device = points.rows.device();
    let labels = Buffer::from_slice(&device, &now.labels)?;
    let members = (&labels, &points.weights_on_device);
    dispatch!(device, |backend| {
        backend.move_centers(&points.columns, members, &now.weights, &mut cells)?;
        let mut means = backend.centers(cells)?;
        if !is_spherical {
            return Ok(means);
        }
        let squares = means.squares.to_vec()?;
        let norms = squares.iter().step_by(2).map(|square| square.sqrt());
        let divisors = Vec::from_iter(
            norms.zip(&now.weights).map(|(norm, weight)| if norm > 0.0 { norm * weight } else { *weight }),
        );
        backend.move_centers(&points.columns, members, &divisors, &mut means.cells)?;
        backend.centers(means.cells)
    })
}

impl Assignment {
    fn new<T: Real>(points: &Points<T>, centers: &Centers<T>) -> Result<Self> {
        let (labels, distances) = nearest(&points.rows.0, centers)?;
        let (mut members, mut weights, mut inertia) =
            (host::zeros(centers.count())?, host::zeros(centers.count())?, 0.0);
        for ((&label, distance), &weight) in labels.iter().zip(&distances).zip(&points.weights) {
            members[label as usize] += usize::from(weight > 0.0);
            weights[label as usize] += weight;
            inertia += weight * distance;
        }
        Ok(Self { labels, distances, inertia, members, weights })
    }

    /// Gives each empty cluster the row that is farthest from its center, of those whose cluster has another.
    fn fill_empty_clusters(&mut self, weights: &[f64]) {
        let empty = Vec::from_iter((0..self.members.len()).filter(|&cluster| self.members[cluster] == 0));
        if empty.is_empty() {
            return;
        }
        let mut rows =
            Vec::from_iter((0..weights.len()).filter(|&row| weights[row] > 0.0 && self.distances[row] > 0.0));
        rows.sort_by(|&one, &other| self.distances[other].total_cmp(&self.distances[one]));
        let mut rows = rows.into_iter();
        for cluster in empty {
            let Some(row) = rows.find(|&row| self.members[self.labels[row] as usize] > 1) else { break };
            self.members[std::mem::replace(&mut self.labels[row], cluster as u32) as usize] -= 1;
            self.members[cluster] = 1;
        }
        self.weights.fill(0.0);
        self.labels.iter().zip(weights).for_each(|(&label, weight)| self.weights[label as usize] += weight);
    }
}
