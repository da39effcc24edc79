//! Shortest paths where some weights are negative, by Bellman, Ford and Moore's queue.
//!
//! Each vertex remembers the one before it on its path. Those form a cycle only if that is negative, so looking for one
//! now and then ends the search long before the rounds could run out.

use std::collections::VecDeque;

use crate::algebra::number::Real;
use crate::data::compressed::Csr;
use crate::error::{Error, Result};
use crate::runtime::host;

const NONE: u32 = u32::MAX;

/// A path must be shorter by this share of its terms. Otherwise rounding could make a cycle of weight 0 negative.
const MARGIN: f64 = 8.0 * f64::EPSILON;

/// The graph is on the CPU, and its weights are finite.
pub(super) fn shortest_paths<T: Real>(graph: &Csr<T>, source: usize) -> Result<Vec<T>> {
    let (offsets, neighbors, weights) = graph.as_slices().expect("the graph is on the CPU");
    let vertices = graph.shape().0;
    let mut distances = host::tabulate(vertices, |_| f64::INFINITY)?;
    let mut parents = host::tabulate(vertices, |_| NONE)?;
    let mut is_waiting = host::tabulate(vertices, |_| false)?;
    let mut queue = VecDeque::from(host::with_capacity(vertices)?);
    distances[source] = 0.0;
    queue.push_back(source);

    let mut changes = 0;
    while let Some(from) = queue.pop_front() {
        is_waiting[from] = false;
        for entry in offsets[from] as usize..offsets[from + 1] as usize {
            let (to, start, weight): (_, _, f64) =
                (neighbors[entry] as usize, distances[from], weights[entry].into());
            if start + weight + MARGIN * (start.abs() + weight.abs()) < distances[to] {
                (distances[to], parents[to]) = (start + weight, from as u32);
                changes += 1;
                if !std::mem::replace(&mut is_waiting[to], true) {
                    queue.push_back(to);
                }
            }
        }
        if changes >= vertices || queue.is_empty() {
            changes = 0;
            refuse_cycle(&parents)?;
        }
    }
    host::tabulate(vertices, |vertex| T::constant(distances[vertex]))
}

fn refuse_cycle(parents: &[u32]) -> Result<()> {
    // For each vertex, the start of the walk that passed it.
    let mut walks = host::tabulate(parents.len(), |_| NONE)?;
    for start in 0..parents.len() as u32 {
        let mut vertex = start;
        while vertex != NONE && walks[vertex as usize] == NONE {
            walks[vertex as usize] = start;
            vertex = parents[vertex as usize];
        }
        if vertex != NONE && walks[vertex as usize] == start {
            return Err(Error::InvalidInput(format!(
                "shortest_paths: the source reaches a negative cycle, which has the edge from {} to {vertex}",
                parents[vertex as usize]
            )));
        }
    }
    Ok(())
}
