//! The inverted index, and how it is built. Time and memory are linear in the corpus's entries and rows.

use super::directory::Directory;
use super::sources::prepare_source;
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::distances::shapes::PostingsShape;
use crate::backend::cuda::distances::sorted_rows::{RawRowRanges, RowRanges, SortedRows, Teams};
use crate::backend::cuda::distances::tuning::PIECE;
use crate::backend::cuda::primitives::{exclusive_sum, sort_pairs};
use crate::backend::structure::key_bits;
use crate::error::Result;
use crate::runtime::cuda::kernels::postings_prepare::{FILL_POSTINGS, LIST_ENTRIES, MEASURE_SORTED_ROWS};
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, twin};

/// The fields are those of `Postings` in `postings.cuh`.
pub(crate) struct PostingsIndex {
    pub(super) shape: PostingsShape,
    directory: Directory,
    slots: GpuBuffer<u16>,
    /// An array of `Work`.
    values: GpuBuffer<u8>,
    groups: RowRanges,
    tiles: RowRanges,
}

impl PostingsIndex {
    pub(in super::super) fn build<T: Real>(
        session: &Cuda,
        rows: &SortedRows<T>,
        shape: PostingsShape,
    ) -> Result<Self> {
        let program = rows.kernels.program(session, prepare_source(shape))?;
        let pattern = rows.pattern();
        let entries = pattern.nnz();
        let work_bytes = rows.kernels.precision.work_bytes;

        let mut sorted_starts = None;
        if let Some(ids) = &rows.ids {
            let starts = sorted_starts.insert(session.alloc::<u32>(ids.len() + 1)?);
            let grid = Grid::over(starts.len());
            // SAFETY: the ids are a permutation of the rows, and there is a length for each, and one more.
            unsafe { session.launch(program, MEASURE_SORTED_ROWS, grid, (pattern, ids, &mut *starts))? };
            exclusive_sum(session, starts)?;
        }
        let starts = sorted_starts.as_ref().unwrap_or(pattern.offsets().gpu());

        let mut columns = session.alloc::<u32>(entries)?;
        let mut positions = session.alloc::<u32>(entries)?;
        let mut listed = session.alloc::<u8>(entries * work_bytes)?;
        let teams = Teams::of(pattern);
        let parameters = rows.kernels.code.parameters;
        let arguments =
            (parameters, &rows.corpus.rows, teams, rows, starts, &mut columns, &mut positions, &mut listed);
        // SAFETY: `starts` gives each row, in the index's order, room for its entries.
        unsafe { session.launch(program, LIST_ENTRIES, teams.grid(rows.count(), entries), arguments)? };
        let [sorted_columns, order] = sort_pairs(session, &columns, None, key_bits(pattern.cols() + 1))?;

        let mut posting_tiles = columns;
        let mut slots = session.alloc(entries.next_multiple_of(PIECE))?;
        let mut values = session.alloc(slots.len() * work_bytes)?;
        let arguments =
            (&order, entries as u32, &positions, &listed, &mut posting_tiles, &mut slots, &mut values);
        // SAFETY: every array has an item for each entry, and `order` is a permutation of them.
        unsafe { session.launch(program, FILL_POSTINGS, Grid::over(entries), arguments)? };
        drop((order, positions, listed));

        let groups = rows.sets(session, None, shape.group)?;
        let tiles = rows.sets(session, Some(&groups), shape.threads)?;
        let directory = Directory::new(session, &sorted_columns.into(), &posting_tiles.into())?;
        Ok(Self { shape, directory, slots, values, groups, tiles })
    }

    pub(super) fn tiles(&self) -> usize {
        self.tiles.count
    }

    pub(crate) fn bytes(&self) -> usize {
        let postings = size_of::<u16>() * self.slots.len() + self.values.len();
        self.directory.bytes() + postings + self.groups.bytes() + self.tiles.bytes()
    }
}

twin! {
    /// `Postings` of `postings.cuh`.
    pub(crate) struct RawPostingsIndex<'a> as Postings from index: &'a PostingsIndex {
        columns: Ptr<'a, u32> = index.directory.columns.gpu(),
        column_runs: Ptr<'a, u32> = index.directory.column_runs.gpu(),
        run_tiles: Ptr<'a, u32> = index.directory.run_tiles.gpu(),
        run_starts: Ptr<'a, u32> = index.directory.run_starts.gpu(),
        slots: Ptr<'a, u16> = &index.slots,
        values: Ptr<'a, u8> = &index.values,
        groups: RawRowRanges<'a> = &index.groups,
        tiles: RawRowRanges<'a> = &index.tiles,
        column_count: u32 = index.directory.columns.len() as u32,
    }
}
