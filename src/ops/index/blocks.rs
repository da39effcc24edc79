//! Cutting queries into blocks. This is the one place that does so, for Rust, Python and the command.
//!
//! A block's height follows from sizes and never from the clock, so the same call gives the same bits.

use std::collections::VecDeque;
use std::fmt;
use std::ops::{ControlFlow, Range};

use super::join::JoinPlan;
use super::pass::{ITEMS_PER_PASS, Report, SearchJob};
use super::queries::CheckedQueries;
use super::segment::Segment;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::error::{Error, Result};
use crate::runtime::device::Device;

/// The most neighbors in a block, and the most cells in a block of distances, unless one query has more.
const NEIGHBORS_PER_BLOCK: usize = 1 << 23;
const CELLS_PER_BLOCK: usize = 1 << 25;

/// A block of a product has about this many terms, which take a core about a second.
const TERMS_PER_BLOCK: usize = 1 << 29;

/// A block of a join on the CPU should take about this many nanoseconds of one core.
const JOIN_BLOCK_COST: f64 = 1.6e10;

/// How many queries suit a device.
struct Heights {
    /// With this many, the fixed costs of a block no longer show.
    enough: usize,
    /// With fewer, a block would mostly pay for reading the index.
    fewest: usize,
    /// At worst each query reads a whole segment. Between the two heights, a block reads this much of one, which
    /// takes about a second, so that progress shows and a cancellation is seen.
    bytes_read: usize,
}

impl Heights {
    /// A join reads little for a query, but sorts each block's, and the more meet a posting the better. If all rows of the
    /// corpus are one block, each pair is even met only once.
    fn of(device: &Device, join: Option<&JoinPlan>) -> Self {
        let fixed = |height| Self { enough: height, fewest: height, bytes_read: 0 };
        match (device.is_cuda(), join) {
            (true, None) => Self { enough: 1 << 16, fewest: 1 << 13, bytes_read: 1 << 40 },
            (false, None) => Self { enough: 1 << 12, fewest: 1 << 10, bytes_read: 1 << 37 },
            (true, Some(_)) => fixed(1 << 20),
            (false, Some(plan)) => {
                fixed(((JOIN_BLOCK_COST / plan.query_cost) as usize).clamp(1 << 14, 1 << 20))
            }
        }
    }

    /// The most queries in a block, given that the results of so many `fit`.
    fn full<T: Real>(self, queries: &CheckedQueries<T>, segments: &[Segment<T>], fit: usize) -> usize {
        let largest = segments.iter().map(Segment::rows_bytes).max().unwrap_or(0);
        let by_time = (self.bytes_read / largest.max(1)).max(self.fewest);
        let by_entries = ITEMS_PER_PASS / (queries.entries / queries.count.max(1)).max(1);
        self.enough.min(by_time).min(by_entries).min(fit).max(1)
    }
}

/// Loading a segment costs little beside the work on this many blocks.
const BLOCKS_PER_PASS: usize = 64;

/// Computes the blocks that start at a query: at least one.
type NextBlocks<B> = Box<dyn FnMut(usize, Report) -> Result<Vec<(Range<usize>, B)>> + Send>;

type BlockWatcher = Box<dyn FnMut(usize) -> ControlFlow<()> + Send>;

/// The results of [`search_blocks`] or [`distance_blocks`]: for each block of queries, their positions among all
/// and their result.
///
/// Blocks come in order and leave out no query, and no queries make one empty block. Work is done only when a
/// block is asked for, on a snapshot of the index. After an error there are no more blocks.
///
/// [`search_blocks`]: crate::NeighborIndex::search_blocks
/// [`distance_blocks`]: crate::NeighborIndex::distance_blocks
#[must_use]
pub struct Blocks<B> {
    next_blocks: NextBlocks<B>,
    ready: VecDeque<(Range<usize>, B)>,
    /// The first query that is in no block yet. Absent at the end.
    next_query: Option<usize>,
    queries: usize,
    watcher: BlockWatcher,
}

impl<B> Blocks<B> {
    fn new(queries: usize, next_blocks: NextBlocks<B>) -> Self {
        let watcher = Box::new(|_| ControlFlow::Continue(()));
        Self { next_blocks, ready: VecDeque::new(), next_query: Some(0), queries, watcher }
    }

    /// The number of queries in all blocks together.
    pub fn queries(&self) -> usize {
        self.queries
    }

    /// Calls `watcher` after each step of the work, with how many queries' worth of it is done. If that breaks,
    /// the next item is [`Error::Cancelled`].
    ///
    /// Steps are short even if blocks are not: an index past its memory limit finishes many blocks at once.
    pub fn watch(self, watcher: impl FnMut(usize) -> ControlFlow<()> + Send + 'static) -> Self {
        Self { watcher: Box::new(watcher), ..self }
    }

    fn compute(&mut self, first: usize) -> Result<()> {
        let watcher = &mut self.watcher;
        let mut report = |done: usize| watcher(first + done).continue_value().ok_or(Error::Cancelled);
        let blocks = (self.next_blocks)(first, &mut report)?;
        let end = blocks.last().map_or(self.queries, |(positions, _)| positions.end);
        report(end - first)?;
        self.next_query = Some(end).filter(|&end| end < self.queries);
        self.ready = blocks.into();
        if self.next_query.is_none() {
            // The job's postings are freed before the caller works on the last blocks.
            self.next_blocks = Box::new(|_, _| Ok(Vec::new()));
        }
        Ok(())
    }
}

impl<B: 'static> Blocks<B> {
    /// The same blocks, each as `change` leaves it. None was taken yet.
    pub(super) fn map_each(mut self, change: impl Fn(B) -> Result<B> + Send + 'static) -> Self {
        let next_blocks = move |first: usize, report: Report| {
            let blocks = (self.next_blocks)(first, report)?.into_iter();
            blocks.map(|(positions, block)| Ok((positions, change(block)?))).collect()
        };
        Self::new(self.queries, Box::new(next_blocks))
    }
}

impl<B> Iterator for Blocks<B> {
    type Item = Result<(Range<usize>, B)>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty() {
            let first = self.next_query.take()?;
            if let Err(error) = self.compute(first) {
                return Some(Err(error));
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl<B> fmt::Debug for Blocks<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blocks").field("queries", &self.queries).finish_non_exhaustive()
    }
}

/// How many rows lie within a radius is not known beforehand. So blocks start low, grow while they have few
/// neighbors, and shrink when one has too many. A join's sample has shown that it finds few, so it starts at full height.
pub(super) fn of_search<T: Real>(job: SearchJob<T>) -> Blocks<Neighbors<T>> {
    let max_total = job.search.max_total.min(NEIGHBORS_PER_BLOCK.max(job.longest_list()));
    let safe_height = (max_total / job.longest_list().max(1)).max(1);
    let known_length = if job.search.radius.is_some() { 0 } else { job.longest_list() };
    let heights = Heights::of(&job.queries.index.setup.device, job.join.as_ref());
    let first_height = if job.join.is_some() { heights.enough } else { heights.fewest };
    let full_height = heights.full(&job.queries, &job.segments, max_total / known_length.max(1));
    let is_shared = job.builds_in_each_pass();
    let mut height = first_height.max(safe_height).min(full_height);

    let queries = job.queries.count;
    let next_blocks = move |first: usize, report: Report| loop {
        let (mut blocks, mut items, mut next) = (Vec::new(), 0, first);
        while blocks.is_empty()
            || (is_shared && next < queries && items < ITEMS_PER_PASS && blocks.len() < BLOCKS_PER_PASS)
        {
            let (positions, rows) = job.queries.block(next, height)?;
            items += rows.pattern.nnz() + positions.len() * known_length;
            next = positions.end;
            blocks.push((positions, rows));
        }
        let tried = blocks[0].0.len();
        match job.pass(&blocks, max_total, report) {
            Err(Error::TooLarge { size, .. }) if tried > safe_height => {
                log::debug!(
                    "{tried} queries from {first} on have {size} neighbors or more, so fewer are tried"
                );
                height = fitting_height(tried, size as usize, max_total).min(tried / 2).max(safe_height);
            }
            lists => {
                let lists = lists?;
                let most = lists.iter().map(Neighbors::total).max().unwrap_or(0);
                // A leap back to the full height would run into the same crowded queries again and again.
                height =
                    fitting_height(tried, most, max_total).min(2 * height).max(safe_height).min(full_height);
                return Ok(blocks.into_iter().map(|(positions, _)| positions).zip(lists).collect());
            }
        }
    };
    Blocks::new(queries, Box::new(next_blocks))
}

pub(super) fn of_distances<T: Real>(queries: CheckedQueries<T>) -> Blocks<DenseMatrix<T>> {
    let heights = Heights::of(&queries.index.setup.device, None);
    let height =
        heights.full(&queries, &queries.index.segments, CELLS_PER_BLOCK / queries.index.shape.0.max(1));
    let count = queries.count;
    let next_blocks = move |first: usize, report: Report| {
        let block = queries.block(first, height)?;
        let distances = queries.distances(&block, report)?;
        Ok(vec![(block.0, distances)])
    };
    Blocks::new(count, Box::new(next_blocks))
}

/// Blocks of the best `n` values in each row of a product, given how many terms each row has.
pub(super) fn of_products<T: Real>(
    queries: CheckedQueries<T>,
    terms: Vec<u32>,
    n: usize,
    multiply: impl Fn(&Compressed<T>, &[u32]) -> Result<Neighbors<T>> + Send + 'static,
) -> Blocks<Neighbors<T>> {
    let count = queries.count;
    let next_blocks = move |first: usize, _: Report| {
        let (mut work, mut room) = (0, 0);
        let fits = |&&terms: &&u32| {
            (work, room) = (work + terms as usize, room + n.min(terms as usize));
            work <= TERMS_PER_BLOCK && room <= NEIGHBORS_PER_BLOCK
        };
        let (positions, rows) =
            queries.block(first, terms[first..].iter().take_while(fits).count().max(1))?;
        Ok(vec![(positions.clone(), multiply(&rows, &terms[positions])?)])
    };
    Blocks::new(count, Box::new(next_blocks))
}

/// The height at which queries like the last ones fill a quarter of a block. A rise is then not refused, and a GPU
/// still collects the neighbors in one pass.
fn fitting_height(queries: usize, neighbors: usize, max_total: usize) -> usize {
    queries.saturating_mul(max_total / 4) / neighbors.max(1)
}
