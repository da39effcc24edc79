//! How a query finds the postings of a column in a tile.

use crate::backend::structure::{Indices, Structure};
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// Where an index keeps the postings of each column in each tile. A *run* is those of one column in
/// one tile. Only columns and runs that have postings take memory.
pub(super) struct Directory {
    /// The columns that have postings, rising.
    pub(super) columns: Indices,
    /// Where the runs of each of those start, and then their count.
    pub(super) column_runs: Indices,
    /// The tile of each run, rising within a column.
    pub(super) run_tiles: Indices,
    /// Where the postings of each run start, and then their count.
    pub(super) run_starts: Indices,
}

impl Directory {
    /// From the column and the tile of each posting, sorted by both.
    pub(super) fn new(backend: &impl Structure, columns: &Indices, tiles: &Indices) -> Result<Self> {
        let without_end = |starts: &Indices| starts.slice(0..starts.len() - 1);
        let run_starts = backend.find_runs(columns, tiles)?;
        let firsts = without_end(&run_starts)?;
        let (run_columns, run_tiles) =
            (backend.gather_indices(columns, &firsts)?, backend.gather_indices(tiles, &firsts)?);
        let column_runs = backend.find_runs(&run_columns, &run_columns)?;
        let columns = backend.gather_indices(&run_columns, &without_end(&column_runs)?)?;
        Ok(Self { columns, column_runs, run_tiles, run_starts })
    }

    pub(super) fn bytes(&self) -> usize {
        let lengths = [&self.columns, &self.column_runs, &self.run_tiles, &self.run_starts].map(Buffer::len);
        size_of::<u32>() * lengths.iter().sum::<usize>()
    }
}
