//! Works through queries in blocks, so that memory does not grow with the output.
//!
//! How many rows lie within a radius is not known beforehand. So the first block is small enough
//! for every row to match, and later ones grow while their results stay few. A block that turns out
//! to have too many is refused before they are allocated, and is tried again smaller.

use std::ops::Range;

use anyhow::Result;
use sparring::{Csr, Error, NeighborIndex, Real};

use crate::progress::Progress;

/// The most results that a block may hold, unless one query has more.
const MAX_RESULTS: usize = 1 << 23;

/// This many queries fill the device, and still keep the progress bar moving.
const MAX_GPU_QUERIES: usize = 16_384;
const MAX_CPU_QUERIES: usize = 2_048;

/// A corpus that waits in host memory is copied to the GPU for each block, so blocks are larger then.
const MAX_QUERIES_FOR_TURNS: usize = 1 << 18;

/// All queries, and the index that they are for.
pub struct Queries<T> {
    /// On any device. Without them, the queries are the index's own rows.
    rows: Option<Csr<T>>,
    index: NeighborIndex<T>,
}

impl<T: Real> Queries<T> {
    pub fn new(rows: Option<Csr<T>>, index: &NeighborIndex<T>) -> Self {
        Self { rows, index: index.clone() }
    }

    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.index.shape(), Csr::shape).0
    }

    fn slice(&self, range: Range<usize>) -> sparring::Result<Csr<T>> {
        match &self.rows {
            Some(rows) => rows.slice_rows(range)?.to_device(&self.index.device()),
            None => self.index.slice_rows(range),
        }
    }

    fn most_in_a_block(&self) -> usize {
        match self.index.waiting_bytes() {
            0 if self.index.device().is_cuda() => MAX_GPU_QUERIES,
            0 => MAX_CPU_QUERIES,
            _ => MAX_QUERIES_FOR_TURNS,
        }
    }
}

/// Some neighboring queries.
pub struct Block<T> {
    /// The row number of the first.
    pub first: usize,
    pub queries: Csr<T>,
    /// With more results than this, the work must fail with [`Error::TooLarge`] and write nothing.
    pub max_results: usize,
}

/// Calls `work`, which returns its number of results, with each block. No queries make one empty block.
///
/// Shows a progress bar on a terminal, unless the results are `printed` to one.
pub fn for_each<T: Real>(
    queries: &Queries<T>,
    most_results_per_query: usize,
    printed: bool,
    mut work: impl FnMut(&Block<T>) -> Result<usize>,
) -> Result<()> {
    let rows = queries.len();
    let mut height = Height::new(most_results_per_query, queries.most_in_a_block());
    let max_results = MAX_RESULTS.max(most_results_per_query);

    let mut progress = Progress::new(rows, printed)?;
    let mut first = 0;
    loop {
        let end = rows.min(first + height.next);
        match work(&Block { first, queries: queries.slice(first..end)?, max_results }) {
            Ok(_) if end == rows => return Ok(()),
            Ok(results) => {
                height.adapt(end - first, results);
                first = end;
            }
            Err(error) => match error.downcast_ref() {
                Some(&Error::TooLarge { size, .. }) if end - first > height.safe => {
                    log::debug!("queries {first}..{end} have {size} results, so fewer are tried");
                    height.adapt(end - first, size as usize);
                }
                _ => return Err(error),
            },
        }
        progress.reach(first);
    }
}

/// The number of queries in a block.
struct Height {
    next: usize,
    /// So many queries fit, even if each has as many results as it can.
    safe: usize,
    most: usize,
}

impl Height {
    fn new(most_results_per_query: usize, most: usize) -> Self {
        let safe = (MAX_RESULTS / most_results_per_query.max(1)).clamp(1, most);
        Self { next: safe, safe, most }
    }

    /// Aims at half the limit, given the last block, so that a slight rise is not refused.
    ///
    /// Blocks at most double. If they leapt back to the full height, they would run into the same
    /// crowded queries again and again, and each try would search those in vain.
    fn adapt(&mut self, queries: usize, results: usize) {
        let fitting = queries.saturating_mul(MAX_RESULTS / 2) / results.max(1);
        self.next = fitting.min(2 * queries).clamp(self.safe, self.most);
    }
}

#[cfg(test)]
mod tests {
    use sparring::{Device, Metric, Search};

    use super::*;

    const CORPUS_ROWS: usize = 1 << 20;

    /// Runs over queries of which the `crowded` ones match every row, and the others one. Gives the
    /// blocks that were accepted, and the number of queries that were searched in vain.
    fn run(rows: usize, crowded: Range<usize>) -> (Vec<Range<usize>>, usize) {
        let queries = Csr::<f32>::from_triplets::<u32>(&Device::cpu(), (rows, 1), &[], &[], &[]).unwrap();
        let queries = Queries::new(None, &NeighborIndex::new(&queries, Metric::Manhattan).unwrap());
        let mut accepted = Vec::new();
        let mut in_vain = 0;
        for_each(&queries, CORPUS_ROWS, false, |block| {
            let range = block.first..block.first + block.queries.shape().0;
            let results = range.clone().map(|row| if crowded.contains(&row) { CORPUS_ROWS } else { 1 }).sum();
            if results > block.max_results {
                in_vain += range.len();
                return Err(refusal(results).into());
            }
            accepted.push(range);
            Ok(results)
        })
        .unwrap();
        (accepted, in_vain)
    }

    /// Only the library can make its errors.
    fn refusal(results: usize) -> Error {
        let row = Csr::<f32>::from_triplets::<u32>(&Device::cpu(), (1, 1), &[], &[], &[]).unwrap();
        let index = NeighborIndex::new(&row, Metric::Manhattan).unwrap();
        let mut error = index.search(&row, &Search::nearest(1).max_total(0)).unwrap_err();
        if let Error::TooLarge { size, .. } = &mut error {
            *size = results as u64;
        }
        error
    }

    #[test]
    fn blocks_grow_to_the_full_height_while_results_are_few() {
        let (blocks, in_vain) = run(20_000, 0..0);
        assert_eq!((blocks.len(), blocks[8].len(), in_vain), (17, MAX_CPU_QUERIES, 0));
    }

    #[test]
    fn crowded_queries_after_sparse_ones_are_each_taken_once_and_waste_little() {
        let (blocks, in_vain) = run(20_000, 9_000..11_000);
        assert!(blocks.into_iter().flatten().eq(0..20_000));
        assert!((1..3 * MAX_CPU_QUERIES).contains(&in_vain), "{in_vain}");
    }
}
