//! [`Traversal`]: `kernels/traversal.cu`. Each round is one launch, after which the host reads the frontier's size.

use super::Cuda;
use super::tuning::WARP;
use crate::algebra::number::Real;
use crate::backend::traversal::{LevelSearch, Traversal};
use crate::backend::values::Elementwise;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::traversal::{PULL_LEVEL, PUSH_LEVEL, RELAX_EDGES, START, TraversalCu};
use crate::runtime::cuda::{GpuBuffer, Grid, Program, Ptr, Source, twin};

pub(super) fn source<T: Real>() -> Source<TraversalCu, T> {
    Source::with_values("")
}

impl Traversal for Cuda {
    fn start_search<'a, T: Real>(
        &'a self,
        graph: &'a Pattern,
        source: usize,
    ) -> Result<impl LevelSearch<T> + 'a> {
        Rounds::start(self, graph, source)
    }

    fn shortest_paths<T: Real>(&self, graph: &Compressed<T>, source: usize) -> Result<Buffer<T>> {
        let mut search = Rounds::start(self, &graph.pattern, source)?;
        let mut round = 0u32;
        while search.edges > 0 {
            round += 1;
            let (program, grid) = (search.program, Grid::over(search.edges));
            search.step(|now, rounds, distances, next| {
                // SAFETY: the arrays are those of a search through this graph, which has no negative weight.
                unsafe {
                    self.launch(program, RELAX_EDGES, grid, (graph, now, round, rounds, distances, next))
                }
            })?;
        }
        Ok(search.distances)
    }
}

struct Frontier {
    vertices: GpuBuffer<u32>,
    starts: GpuBuffer<u32>,
    size: GpuBuffer<u64>,
}

twin! {
    /// `Frontier` of `traversal.cu`.
    pub(super) struct RawFrontier<'a> as Frontier {
        vertices: Ptr<'a, u32>,
        starts: Ptr<'a, u32>,
        size: Ptr<'a, u64>,
    }
}

impl Frontier {
    fn new(cuda: &Cuda, vertices: usize) -> Result<Self> {
        Ok(Self { vertices: cuda.alloc(vertices)?, starts: cuda.alloc(vertices)?, size: cuda.zeros(1)? })
    }

    fn raw<'a>(&'a mut self, cuda: &'a Cuda) -> Result<RawFrontier<'a>> {
        let Self { vertices, starts, size } = self;
        Ok(RawFrontier {
            vertices: cuda.write(vertices)?,
            starts: cuda.write(starts)?,
            size: cuda.write(size)?,
        })
    }
}

/// A search in progress. Each array has an item for each vertex of its graph, which is square.
struct Rounds<'a, T> {
    cuda: &'a Cuda,
    program: Program<TraversalCu, T>,
    graph: &'a Pattern,
    rounds: GpuBuffer<u32>,
    distances: Buffer<T>,
    /// This round's, and room for the next.
    frontiers: [Frontier; 2],
    /// The number of edges that leave the frontier.
    edges: usize,
}

impl<'a, T: Real> Rounds<'a, T> {
    fn start(cuda: &'a Cuda, graph: &'a Pattern, from: usize) -> Result<Self> {
        let (program, vertices) = (cuda.program(&source::<T>())?, graph.rows());
        let mut rounds = cuda.alloc(vertices)?;
        cuda.fill_bytes(&mut rounds, u8::MAX)?;
        let distances = cuda.filled(vertices, T::constant(f64::INFINITY))?;
        let frontiers = [Frontier::new(cuda, vertices)?, Frontier::new(cuda, vertices)?];
        let mut search = Self { cuda, program, graph, rounds, distances, frontiers, edges: 0 };
        search.step(|_, rounds, distances, next| {
            // SAFETY: the source is a vertex of the graph.
            unsafe {
                cuda.launch(program, START, Grid::new(1, WARP), (graph, from as u32, rounds, distances, next))
            }
        })?;
        Ok(search)
    }

    /// Has `launch` fill the next frontier, and moves on to that. Gives the number of its edges.
    fn step(
        &mut self,
        launch: impl FnOnce(RawFrontier, Ptr<u32>, Ptr<T>, RawFrontier) -> Result<()>,
    ) -> Result<usize> {
        let (cuda, [now, next]) = (self.cuda, &mut self.frontiers);
        cuda.fill_bytes(&mut next.size, 0)?;
        launch(
            now.raw(cuda)?,
            cuda.write(&mut self.rounds)?,
            cuda.write(self.distances.gpu_mut())?,
            next.raw(cuda)?,
        )?;
        self.edges = cuda.item(&next.size, 0)? as u32 as usize;
        std::mem::swap(now, next);
        Ok(self.edges)
    }
}

impl<T: Real> LevelSearch<T> for Rounds<'_, T> {
    fn push(&mut self, level: u32) -> Result<usize> {
        let Self { cuda, program, graph, edges, .. } = *self;
        self.step(|now, rounds, levels, next| {
            // SAFETY: the arrays are those of a search through this graph.
            unsafe {
                cuda.launch(program, PUSH_LEVEL, Grid::over(edges), (graph, now, level, rounds, levels, next))
            }
        })
    }

    fn pull(&mut self, level: u32, incoming: &Pattern) -> Result<usize> {
        let Self { cuda, program, graph, .. } = *self;
        self.step(|_, rounds, levels, next| {
            let arguments = (graph, incoming, level, rounds, levels, next);
            // SAFETY: the arrays are those of a search through this graph, and its transpose has its shape.
            unsafe { cuda.launch(program, PULL_LEVEL, Grid::over(graph.rows()), arguments) }
        })
    }

    fn into_levels(self) -> Buffer<T> {
        self.distances
    }
}
