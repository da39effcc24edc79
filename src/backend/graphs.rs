//! The steps of graph algorithms that are no product and no search. A graph is a square pattern.

use super::structure::Indices;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

pub(crate) trait Graphs {
    /// For each vertex, the lowest that edges of either direction connect it to.
    fn components(&self, graph: &Pattern) -> Result<Vec<u32>>;

    /// The two ends of each edge: first that of lower degree, or among equals the lower one. A loop becomes an edge from
    /// one more vertex to the first, which closes no triangle.
    fn orient_edges(&self, graph: &Pattern) -> Result<[Indices; 2]>;

    /// `ranks = damping * followed + (what that lacks of a sum of 1) * jumps`. Gives the L1 norm of the change.
    fn update_ranks(
        &self,
        followed: &Buffer<f64>,
        damping: f64,
        jumps: &Buffer<f64>,
        ranks: &mut Buffer<f64>,
    ) -> Result<f64>;
}
