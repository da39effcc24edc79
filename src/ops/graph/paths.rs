//! Paths from one vertex to all others.

use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::sync::OnceCell;
use rayon::prelude::*;

use super::checks::{check_source, check_weights, first_invalid};
use super::negative_edges;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::traversal::Traversal;
use crate::data::compressed::Csr;
use crate::data::pattern::Pattern;
use crate::data::vector::DenseVector;
use crate::error::{Result, check_dimensions, ensure};
use crate::ops::any_format::SparseMatrix;
use crate::ops::construct::checked_indices;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::Index;

/// The graph of some edges. Of several between the same two vertices it keeps the lightest, which is the one that a
/// path takes. [`Csr::from_triplets`] would add them up.
pub fn from_edges<T: Real, I: Index>(
    device: &Device,
    vertices: usize,
    from: &[I],
    to: &[I],
    weights: &[T],
) -> Result<Csr<T>> {
    check_dimensions((vertices, vertices))?;
    let lengths @ [starts, ends, count] = [from.len(), to.len(), weights.len()];
    ensure!(lengths == [count; 3], "from_edges: there are {starts} starts, {ends} ends and {count} weights");
    let checked = |ends| checked_indices(&Device::cpu(), ("vertex", vertices), ends);
    let (from, to) = (checked(from)?, checked(to)?);
    let mut edges = host::tabulate(count, |at| ([from.host()[at], to.host()[at]], weights[at]))?;
    edges.par_sort_unstable_by_key(|&(ends, _)| ends);
    edges.dedup_by(|(ends, weight), (kept_ends, kept)| {
        // NaN stays, so that it is refused and not lost.
        if ends == kept_ends && (weight < kept || !weight.equals(*weight)) {
            *kept = *weight;
        }
        ends == kept_ends
    });
    let end = |end: usize| host::tabulate(edges.len(), |at| edges[at].0[end]);
    let weights = host::tabulate(edges.len(), |at| edges[at].1)?;
    Csr::from_triplets(device, (vertices, vertices), &end(0)?, &end(1)?, &weights)
}

/// The transpose of a graph's pattern, which stays with the graph. Making it costs more than it saves in one search, so
/// that waits until a second search wants it.
#[derive(Default)]
struct IncomingEdges {
    was_wanted: AtomicBool,
    pattern: OnceCell<Pattern>,
}

/// The fewest edges that lead from the source to each vertex, or infinity if none do. Weights are not read.
///
/// Each level is found by pushing along the frontier's edges or, where that reads less, by having the other vertices
/// pull from it. Pulling needs the incoming edges. A [`Csc`] has them. A [`Csr`] gets them at its second search that would
/// pull, and keeps them, in 4 bytes for each edge and vertex.
///
/// [`Csc`]: crate::data::compressed::Csc
pub fn breadth_first<T: Real>(graph: &impl SparseMatrix<T>, source: usize) -> Result<DenseVector<T>> {
    check_source("breadth_first", graph, source)?;
    let (stored, is_transposed) = graph.either_way()?;
    let rows = if is_transposed { graph.in_csr()? } else { stored.clone() };
    let transpose = || {
        if is_transposed {
            return Ok(Some(stored.pattern().clone()));
        }
        let IncomingEdges { was_wanted, pattern } = &*rows.0.plans.shared(|| Ok(IncomingEdges::default()))?;
        if was_wanted.swap(true, Ordering::Relaxed) && pattern.get().is_none() {
            let _ = pattern.set(rows.to_csc()?.0.pattern);
        }
        Ok(pattern.get().cloned())
    };
    let values =
        dispatch!(rows.device(), |backend| backend.breadth_first(rows.pattern(), source, transpose))?;
    Ok(DenseVector { values })
}

/// The least sum of weights on a path from the source to each vertex, or infinity if there is no path.
///
/// Weights must be finite. They may be negative, but a negative cycle that the source reaches is an error. A graph with a
/// negative weight is searched by one thread of the host.
pub fn shortest_paths<T: Real>(graph: &impl SparseMatrix<T>, source: usize) -> Result<DenseVector<T>> {
    check_source("shortest_paths", graph, source)?;
    let (graph, values) = (graph.in_csr()?, |values| DenseVector { values });
    let device = graph.device();
    if first_invalid(&graph.0.values, 0.0)?.is_none() {
        return dispatch!(device, |backend| backend.shortest_paths(&graph.0, source)).map(values);
    }
    check_weights("shortest_paths", &graph, f64::NEG_INFINITY)?;
    let distances = negative_edges::shortest_paths(&graph.to_device(&Device::cpu())?, source)?;
    Buffer::from_vec(&device, distances).map(values)
}
