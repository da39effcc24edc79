//! [`Graphs`]: `kernels/graphs.cu`.

use super::Cuda;
use super::tuning::REDUCTION_BLOCK;
use crate::backend::graphs::Graphs;
use crate::backend::structure::{Indices, Structure};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::graphs::{
    COUNT_INCOMING, FIND_ROOTS, GraphsCu, JOIN_ENDS, ORIENT_EDGES, SUM_RANKS, UPDATE_RANKS,
};
use crate::runtime::cuda::readback::{capacity, read_back};
use crate::runtime::cuda::{Grid, Source};

pub(super) fn source() -> Source<GraphsCu> {
    Source::new("")
}

impl Graphs for Cuda {
    fn components(&self, graph: &Pattern) -> Result<Vec<u32>> {
        let (vertices, edges) = (graph.rows(), graph.nnz());
        let (mut parents, mut roots) = (self.sequence(vertices)?, self.alloc::<u32>(vertices)?);
        // SAFETY: the graph is square, and each vertex has a root and a parent, which is itself or a lower vertex.
        unsafe {
            self.for_each(&source(), JOIN_ENDS, edges, (graph, edges as u32, parents.gpu_mut()))?;
            self.for_each(&source(), FIND_ROOTS, vertices, (parents.gpu_mut(), vertices as u32, &mut roots))?;
        }
        self.download(&roots, 0..vertices)
    }

    fn orient_edges(&self, graph: &Pattern) -> Result<[Indices; 2]> {
        let edges = graph.nnz();
        let mut incoming = self.zeros::<u32>(graph.rows())?;
        let (mut from, mut to) = (self.alloc::<u32>(edges)?, self.alloc::<u32>(edges)?);
        // SAFETY: the graph is square, each vertex has a count, and each edge has a place in both lists.
        unsafe {
            self.for_each(&source(), COUNT_INCOMING, edges, (graph, edges as u32, &mut incoming))?;
            self.for_each(
                &source(),
                ORIENT_EDGES,
                edges,
                (graph, edges as u32, &incoming, &mut from, &mut to),
            )?;
        }
        Ok([from.into(), to.into()])
    }

    fn update_ranks(
        &self,
        followed: &Buffer<f64>,
        damping: f64,
        jumps: &Buffer<f64>,
        ranks: &mut Buffer<f64>,
    ) -> Result<f64> {
        let program = self.program(&source())?;
        let blocks = ranks.len().div_ceil(REDUCTION_BLOCK).min(capacity::<f64>());
        let (grid, vertices) = (Grid::new(blocks, REDUCTION_BLOCK), ranks.len() as u32);
        let mut sums = self.alloc::<f64>(blocks)?;
        // SAFETY: the three vectors have that length, and each block writes one sum and one change.
        let changes: Vec<f64> = unsafe {
            self.launch(program, SUM_RANKS, grid, (followed.gpu(), vertices, &mut sums))?;
            read_back(self, blocks, |changes| {
                let arguments =
                    (followed.gpu(), vertices, &sums, damping, jumps.gpu(), ranks.gpu_mut(), changes);
                self.launch(program, UPDATE_RANKS, grid, arguments)
            })?
        };
        Ok(changes.iter().sum())
    }
}
