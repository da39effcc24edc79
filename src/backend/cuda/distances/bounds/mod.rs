//! The bounds engine bounds the frequent columns on tensor cores, walks only the others, and scores exactly
//! the few rows that could still rank. Its kernels are `kernels/bounds_*.cu`.

mod head;
mod index;
mod queries;
mod sources;

use self::head::HeadProduct;
pub(super) use self::index::BoundsIndex;
use self::queries::BoundedQueries;
use self::sources::search_source;
pub(super) use self::sources::{head_sources, sources};
#[cfg(test)]
pub(super) use self::{index::RawBoundsIndex, index::RawHeadColumns, queries::RawBoundedQueries};
use super::batch::Batch;
use super::planner::{CallCosts, WorkBudget};
use super::sink::Sink;
use super::sorted_rows::mean_length;
use super::tuning::{
    BATCH_ENTRIES, BOUNDED_QUERIES, BYTES_PER_BATCH_ENTRY, ENTRIES_PER_ROUND, GROUP_BYTES, SCRATCH_BYTES,
    WARP,
};
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_search::SEARCH;
use crate::runtime::cuda::{Argument, GpuBuffer, Grid, Ptr, Session, twin};

impl BoundsIndex {
    /// The most queries in a batch: each needs its head, and the products of a tile.
    pub(super) fn most_queries<T: Real>(&self, sink: &Sink<T>) -> usize {
        let each = self.shape.head + self.shape.tile_buckets();
        (spare_halves(sink, BATCH_ENTRIES) / each).clamp(1, BOUNDED_QUERIES.min(sink.most_queries()))
    }

    /// Finds the neighbors of a batch, in passes over as many tiles as there is room for the products of.
    /// If any query was deferred, returns 1 for each of those and 0 for the others.
    pub(super) fn search<T: Real>(
        &self,
        session: &Session,
        batch: &Batch<T>,
        costs: CallCosts,
        request: &Request<T>,
        sink: &mut Sink<T>,
    ) -> Result<Option<GpuBuffer<u32>>> {
        let shape = self.shape;
        let count = batch.count();
        let queries = BoundedQueries::new(session, self, batch)?;

        let halves = spare_halves(sink, batch.entries.len()).saturating_sub(queries.heads.len());
        let passes = shape.tiles.div_ceil((halves / (count * shape.tile_buckets())).max(1));
        let tiles_per_pass = shape.tiles.div_ceil(passes);
        let mut products = session.alloc::<u16>(count * tiles_per_pass * shape.tile_buckets())?;
        let products = session.write(&mut products)?;

        let bucket_entries = shape.bucket * mean_length(batch.rows.pattern()).max(1);
        let quota = (ENTRIES_PER_ROUND / bucket_entries).clamp(1, WARP / shape.bucket);
        // The first threshold comes from about one and a half times as many buckets as neighbors are wanted.
        let first_quota = (3 * request.k).div_ceil(2 * shape.threads / WARP).min(quota);
        let (way, way_size) = shape.held.raw();

        let program = batch.rows.kernels.program(session, search_source(&session.gpu.limits, sink.list()))?;
        let shared_bytes =
            shape.threads * GROUP_BYTES + shape.held.shared_bytes() + sink.shared_bytes(shape.threads);
        let grid = Grid::new(count, shape.threads).shared(shared_bytes);
        let sink = sink.bind(session, count)?;
        let selection = request.lower(session)?;
        for first_tile in (0..shape.tiles).step_by(tiles_per_pass) {
            let tiles = tiles_per_pass.min(shape.tiles - first_tile);
            let rows = session.read(&self.heads)?.skip(first_tile * shape.tile_halves());
            let heads = HeadProduct {
                shape,
                queries: session.read(&queries.heads)?,
                count,
                rows,
                tiles,
                out: products,
            };
            let pass = Pass {
                products,
                first_tile: first_tile as u32,
                tiles: tiles as u32,
                first_quota: first_quota as u32,
                quota: quota as u32,
                way,
                way_size,
                budget: costs.budget(count, tiles),
            };
            // SAFETY: the products have room for the pass. The batch and its queries are prepared for this
            // index, the sink has room for them, and each block has the shared memory that it needs.
            unsafe {
                heads.compute(session)?;
                session.launch(program, SEARCH, grid, (batch, self, &queries, pass, selection, sink))?;
            }
        }
        queries.into_deferred(session)
    }
}

/// The scratch that is left for heads and products, beside a sink and a batch with this many entries.
fn spare_halves<T: Real>(sink: &Sink<T>, entries: usize) -> usize {
    SCRATCH_BYTES.saturating_sub(sink.scratch_bytes() + entries * BYTES_PER_BATCH_ENTRY) / size_of::<u16>()
}

twin! {
    /// `Pass` of `bounds_search.cu`.
    pub(super) struct Pass<'a> as Pass {
        products: Ptr<'a, u16>,
        first_tile: u32,
        tiles: u32,
        first_quota: u32,
        quota: u32,
        way: u32,
        way_size: u32,
        budget: WorkBudget,
    }
}
