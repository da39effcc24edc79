//! Searches from one vertex of a graph, whose cell `(u, v)` is an edge from `u` to `v`.
//!
//! A level of a breadth-first search is an or-and product of the frontier, masked by the vertices not yet reached. It is
//! taken by a *push* along the frontier's edges, or by a *pull* in which each open vertex stops at its first reached
//! neighbor (Beamer, Asanović and Patterson's direction-optimizing search).

use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// A pull reads about one in this many of the edges that are left, once the frontier has that share of them.
const EDGES_PER_PULLED: usize = 8;

/// A pull also looks at every vertex, and this many of those cost as much as pushing along one edge.
const VERTICES_PER_EDGE: usize = 4;

/// A breadth-first search in progress. Each step gives the number of edges that leave the new frontier.
pub(crate) trait LevelSearch<T> {
    fn push(&mut self, level: u32) -> Result<usize>;

    /// `incoming` is the graph's transpose.
    fn pull(&mut self, level: u32, incoming: &Pattern) -> Result<usize>;

    /// The level of each vertex, or infinity.
    fn into_levels(self) -> Buffer<T>;
}

pub(crate) trait Traversal {
    /// A search whose frontier is the source.
    fn start_search<'a, T: Real>(
        &'a self,
        graph: &'a Pattern,
        source: usize,
    ) -> Result<impl LevelSearch<T> + 'a>;

    /// The distance to each vertex, or infinity. Every weight is finite, and none is negative.
    fn shortest_paths<T: Real>(&self, graph: &Compressed<T>, source: usize) -> Result<Buffer<T>>;

    /// The level of each vertex, or infinity. It asks for the transpose at the first level that a pull would speed up.
    fn breadth_first<T: Real>(
        &self,
        graph: &Pattern,
        source: usize,
        transpose: impl FnOnce() -> Result<Option<Pattern>>,
    ) -> Result<Buffer<T>> {
        let mut search = self.start_search(graph, source)?;
        let (mut transpose, mut incoming) = (Some(transpose), None);
        let mut left = graph.nnz();
        // The source's own edges are always pushed.
        let mut leaving = search.push(1)?;
        for level in 2.. {
            if leaving == 0 {
                break;
            }
            left -= leaving;
            let wants_pull = leaving > left / EDGES_PER_PULLED + graph.rows() / VERTICES_PER_EDGE;
            if let Some(transpose) = transpose.take_if(|_| wants_pull) {
                incoming = transpose()?;
            }
            leaving = match incoming.as_ref().filter(|_| wants_pull) {
                Some(incoming) => {
                    log::debug!(
                        "breadth_first: pulling level {level}, as {leaving} edges leave the frontier"
                    );
                    search.pull(level, incoming)?
                }
                None => search.push(level)?,
            };
        }
        Ok(search.into_levels())
    }
}
