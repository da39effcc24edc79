//! [`Traversal`]. A small frontier stays on one thread. No result depends on the number of threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rayon::prelude::*;

use super::Cpu;
use super::scratch;
use super::views::{CompressedView, PatternView};
use crate::algebra::number::Real;
use crate::backend::traversal::{LevelSearch, Traversal};
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

const WORD: usize = u64::BITS as usize;

/// A thread takes this many vertices of a frontier at a time.
const VERTICES_PER_TASK: usize = 2048;

/// The edges of the vertex this far ahead in a frontier are fetched early.
const LOOKAHEAD: usize = 8;

/// A round of shortest paths takes the nearest of about every so many waiting vertices. A larger share would have more
/// of them taken again with a shorter distance, and a smaller one would look through the waiting ones more often.
const WAITING_PER_TAKEN: usize = 4;

/// The distance that parts the taken vertices from the others is read off a sample of this size.
const SAMPLE: usize = 63;

impl Traversal for Cpu {
    fn start_search<'a, T: Real>(
        &'a self,
        graph: &'a Pattern,
        source: usize,
    ) -> Result<impl LevelSearch<T> + 'a> {
        let mut search = Levels {
            edges: PatternView::new(graph),
            levels: host::tabulate(graph.rows(), |_| T::constant(f64::INFINITY))?,
            reached: host::tabulate(graph.rows().div_ceil(WORD), |_| AtomicU64::new(0))?,
            frontier: Vec::new(),
        };
        search.advance(0, vec![source as u32]);
        Ok(search)
    }

    /// This is ρ-stepping (Dong, Gu, Sun and Zhang), which needs no scale of the weights.
    fn shortest_paths<T: Real>(&self, graph: &Compressed<T>, source: usize) -> Result<Buffer<T>> {
        let (edges, count) = (CompressedView::new(graph), graph.pattern.rows());
        // Numbers that are not negative have the order of their bits.
        let distances = host::tabulate(count, |_| AtomicU64::new(f64::INFINITY.to_bits()))?;
        let is_waiting = host::tabulate(count, |_| AtomicBool::new(false))?;
        let distance = |vertex: u32| distances[vertex as usize].load(Relaxed);
        distances[source].store(0, Relaxed);

        let (mut waiting, mut taken) = (vec![source as u32], Vec::new());
        while !waiting.is_empty() {
            let mut sample: Vec<_> = waiting
                .iter()
                .step_by(waiting.len().div_ceil(SAMPLE))
                .map(|&vertex| distance(vertex))
                .collect();
            let rank = sample.len() / WAITING_PER_TAKEN;
            let farthest = *sample.select_nth_unstable(rank).1;
            taken.clear();
            host::reserve(&mut taken, waiting.len())?;
            taken.extend(waiting.extract_if(.., |vertex| distance(*vertex) <= farthest));
            taken.iter().for_each(|&vertex| is_waiting[vertex as usize].store(false, Relaxed));

            let shortened = gather(taken.len(), |at, shortened| {
                taken.get(at + LOOKAHEAD).inspect(|&&ahead| edges.prefetch(ahead as usize));
                let start = T::constant(f64::from_bits(distance(taken[at])));
                let (neighbors, weights) = edges.row(taken[at] as usize);
                neighbors.iter().zip(weights).try_for_each(|(&neighbor, &weight)| {
                    let offer = Into::<f64>::into(start + weight).to_bits();
                    let is_new = offer < distance(neighbor)
                        && offer < distances[neighbor as usize].fetch_min(offer, Relaxed)
                        && !is_waiting[neighbor as usize].swap(true, Relaxed);
                    if is_new { scratch::push(shortened, neighbor) } else { Ok(()) }
                })
            })?;
            host::reserve(&mut waiting, shortened.len())?;
            waiting.extend(shortened);
        }
        host::tabulate(count, |vertex| T::constant(f64::from_bits(distance(vertex as u32)))).map(Buffer::from)
    }
}

/// The vertices that `visit` lists for each number below `count`.
fn gather(count: usize, visit: impl Fn(usize, &mut Vec<u32>) -> Result<()> + Sync) -> Result<Vec<u32>> {
    let task = |first: usize| {
        let mut found = Vec::new();
        (first..count.min(first + VERTICES_PER_TASK)).try_for_each(|at| visit(at, &mut found)).map(|()| found)
    };
    if count <= VERTICES_PER_TASK {
        return task(0);
    }
    let parts: Vec<Vec<u32>> =
        (0..count).into_par_iter().step_by(VERTICES_PER_TASK).map(task).collect::<Result<_>>()?;
    let mut all = host::with_capacity(parts.iter().map(Vec::len).sum())?;
    parts.iter().for_each(|part| all.extend_from_slice(part));
    Ok(all)
}

struct Levels<'a, T> {
    edges: PatternView<'a>,
    levels: Vec<T>,
    /// A bit for each vertex, which the caches hold far better than its level.
    reached: Vec<AtomicU64>,
    frontier: Vec<u32>,
}

impl<T: Real> Levels<'_, T> {
    #[inline]
    fn is_reached(&self, vertex: u32) -> bool {
        self.reached[vertex as usize / WORD].load(Relaxed) >> (vertex as usize % WORD) & 1 == 1
    }

    /// Makes these vertices the frontier, and counts the edges that leave them.
    fn advance(&mut self, level: u32, vertices: Vec<u32>) -> usize {
        self.frontier = vertices;
        let reach = |&vertex: &u32| {
            let vertex = vertex as usize;
            self.levels[vertex] = T::constant(level.into());
            *self.reached[vertex / WORD].get_mut() |= 1 << (vertex % WORD);
            self.edges.entries(vertex).len()
        };
        self.frontier.iter().map(reach).sum()
    }
}

impl<T: Real> LevelSearch<T> for Levels<'_, T> {
    fn push(&mut self, level: u32) -> Result<usize> {
        let claim = |vertex: u32| {
            let bit = 1 << (vertex as usize % WORD);
            !self.is_reached(vertex) && self.reached[vertex as usize / WORD].fetch_or(bit, Relaxed) & bit == 0
        };
        let neighbors =
            |at: usize| self.frontier.get(at).map_or(&[][..], |&vertex| self.edges.row(vertex as usize));
        let found = gather(self.frontier.len(), |at, found| {
            scratch::prefetch_start(neighbors(at + LOOKAHEAD), 2);
            neighbors(at)
                .iter()
                .filter(|&&vertex| claim(vertex))
                .try_for_each(|&vertex| scratch::push(found, vertex))
        })?;
        Ok(self.advance(level, found))
    }

    fn pull(&mut self, level: u32, incoming: &Pattern) -> Result<usize> {
        let incoming = PatternView::new(incoming);
        let found = gather(self.levels.len(), |vertex, found| {
            let is_next = !self.is_reached(vertex as u32)
                && incoming.row(vertex).iter().any(|&from| self.is_reached(from));
            if is_next { scratch::push(found, vertex as u32) } else { Ok(()) }
        })?;
        Ok(self.advance(level, found))
    }

    fn into_levels(self) -> Buffer<T> {
        self.levels.into()
    }
}
