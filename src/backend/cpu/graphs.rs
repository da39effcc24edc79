//! [`Graphs`], each in about linear time. No result depends on the number of threads.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Cpu;
use super::structure::expand;
use super::views::PatternView;
use crate::backend::graphs::Graphs;
use crate::backend::structure::Indices;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};

/// A thread joins the edges of at least this many vertices at a time.
const VERTICES_PER_TASK: usize = 1024;

impl Graphs for Cpu {
    fn components(&self, graph: &Pattern) -> Result<Vec<u32>> {
        let forest = SharedForest(host::tabulate(graph.rows(), |vertex| AtomicU32::new(vertex as u32))?);
        let edges = PatternView::new(graph);
        (0..graph.rows()).into_par_iter().with_min_len(VERTICES_PER_TASK).for_each(|vertex| {
            edges.row(vertex).iter().fold(vertex as u32, |root, &neighbor| forest.join(root, neighbor));
        });
        host::tabulate(graph.rows(), |vertex| forest.root(vertex as u32))
    }

    fn orient_edges(&self, graph: &Pattern) -> Result<[Indices; 2]> {
        let edges = PatternView::new(graph);
        let mut degrees = host::tabulate(graph.rows(), |vertex| edges.entries(vertex).len() as u32)?;
        graph.indices().host().iter().for_each(|&vertex| degrees[vertex as usize] += 1);
        let rank = |vertex: u32| u64::from(degrees[vertex as usize]) << 32 | u64::from(vertex);
        let (mut from, mut to) = (expand(graph.offsets().host())?, graph.indices().to_vec()?);
        (&mut from, &mut to).into_par_iter().with_min_len(GRAIN).for_each(|(from, to)| {
            let (one, other) = (rank(*from), rank(*to));
            (*from, *to) = if one == other {
                (graph.rows() as u32, 0)
            } else {
                (one.min(other) as u32, one.max(other) as u32)
            };
        });
        Ok([from.into(), to.into()])
    }

    fn update_ranks(
        &self,
        followed: &Buffer<f64>,
        damping: f64,
        jumps: &Buffer<f64>,
        ranks: &mut Buffer<f64>,
    ) -> Result<f64> {
        let followed = followed.host().par_chunks(GRAIN);
        let sums: Vec<f64> = followed.clone().map(|part| part.iter().sum()).collect();
        let lacking = (1.0 - damping * sums.iter().sum::<f64>()).max(0.0);
        let update = |((ranks, followed), jumps): ((&mut [f64], &[f64]), &[f64])| {
            let new = followed.iter().zip(jumps).map(|(followed, jump)| damping * followed + lacking * jump);
            ranks.iter_mut().zip(new).map(|(rank, new)| (std::mem::replace(rank, new) - new).abs()).sum()
        };
        let parts = ranks.host_mut().par_chunks_mut(GRAIN).zip(followed).zip(jumps.host().par_chunks(GRAIN));
        Ok(parts.map(update).collect::<Vec<f64>>().iter().sum())
    }
}

/// A union-find that threads share. Each vertex points to a lower one, or to itself.
struct SharedForest(Vec<AtomicU32>);

impl SharedForest {
    /// Halves the path as it goes. Another thread may change a parent meanwhile, but only to one of its ancestors.
    #[inline]
    fn root(&self, mut vertex: u32) -> u32 {
        loop {
            let parent = self.0[vertex as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if grandparent == parent {
                return parent;
            }
            self.0[vertex as usize].store(grandparent, Relaxed);
            vertex = grandparent;
        }
    }

    /// Gives the root that both then had.
    #[inline]
    fn join(&self, mut one: u32, mut other: u32) -> u32 {
        loop {
            (one, other) = (self.root(one), self.root(other));
            let (low, high) = (one.min(other), one.max(other));
            if low == high || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return low;
            }
        }
    }
}
