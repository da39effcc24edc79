//! The columns of a matrix that are long enough for `gemv` to add them in shared memory, and where each
//! enters each tile of rows. They are found once, and stay with the matrix.

use super::tuning::{BLOCK, ROWS_PER_LONG_ENTRY, SHORTEST_LONG_COLUMN, TILE_BYTES};
use crate::data::operand::Operand;
use crate::error::Result;
use crate::runtime::cuda::kernels::gemv::{CUT_LONG, FIND_LONG, GemvCu};
use crate::runtime::cuda::{GpuBuffer, Grid, Program, Ptr, Session, twin};
use crate::scalar::Scalar;

pub(super) struct LongColumns {
    /// Every column of at least this many entries is listed.
    pub(super) least: usize,
    pub(super) tiles: usize,
    /// There are at most as many as a block has threads.
    columns: GpuBuffer<u32>,
    /// For each tile and one more, the position of each column's first entry from that tile on.
    starts: GpuBuffer<u32>,
}

impl LongColumns {
    /// Those of a matrix that is held by columns, if it has any.
    pub(super) fn find<T: Scalar>(
        session: &Session,
        program: Program<GemvCu, T>,
        a: Operand<T>,
    ) -> Result<Option<Self>> {
        let (rows, cols) = a.shape();
        let mut least = (rows / ROWS_PER_LONG_ENTRY).max(SHORTEST_LONG_COLUMN);
        while least <= rows.min(a.nnz()) {
            let mut columns = session.alloc::<u32>(BLOCK)?;
            let mut counter = session.zeros::<u32>(1)?;
            let arguments = (a, least as u32, &mut counter, &mut columns);
            // SAFETY: the kernel counts all such columns, but lists no more than BLOCK.
            unsafe { session.launch(program, FIND_LONG, Grid::over(cols), arguments)? };
            let count = session.item(&counter, 0)? as usize;
            if count == 0 {
                break;
            } else if count > BLOCK {
                least *= 2;
                continue;
            }

            columns.truncate(count);
            let tiles = rows.div_ceil(TILE_BYTES / size_of::<T>());
            let mut starts = session.alloc::<u32>((tiles + 1) * count)?;
            let grid = Grid::over(starts.len());
            let arguments = (a, &columns, count as u32, tiles as u32, &mut starts);
            // SAFETY: the columns are the matrix's, and there is a start for each of them and each tile, and one more.
            unsafe { session.launch(program, CUT_LONG, grid, arguments)? };
            log::debug!("gemv: {count} columns have {least} entries or more, and are added by tiles");
            return Ok(Some(Self { least, tiles, columns, starts }));
        }
        Ok(None)
    }
}

twin! {
    /// `LongColumns` of `gemv.cu`.
    pub(super) struct RawLongColumns<'a> as LongColumns from long: &'a LongColumns {
        columns: Ptr<'a, u32> = &long.columns,
        starts: Ptr<'a, u32> = &long.starts,
        count: u32 = long.columns.len() as u32,
    }
}
