//! The search of one batch, in passes over as many tiles as the scratch has room for the products of.

use super::forecast::{Forecast, Patience};
use super::head::Product;
use super::index::Index;
use super::screens::{Outcome, Screens};
use super::shape::{Shape, mean_length, way_to_hold};
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::backend::cuda::distances::sink::{List, Sink};
use crate::backend::cuda::distances::sorted_rows::SortedRows;
use crate::backend::cuda::distances::tuning::{
    BATCH_ENTRIES, BOUNDED_QUERIES, BYTES_PER_BATCH_ENTRY, ENTRIES_PER_ROUND, GROUP_BYTES, SCRATCH_BYTES,
    WARP,
};
use crate::backend::distances::Request;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_search::SEARCH;
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::Ptr;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::twin;

/// What all batches of one search share.
pub(super) struct Passes<'a, T> {
    pub(super) session: &'a Session,
    pub(super) rows: &'a SortedRows<T>,
    pub(super) index: &'a Index,
    pub(super) shape: Shape,
    pub(super) request: &'a Request<'a, T>,
    /// What these queries should cost. Without it, no query gives up however much it scores.
    pub(super) forecast: Option<Forecast>,
}

impl<T: Real> Passes<'_, T> {
    /// The most queries in a batch: each needs its head, and the products of a tile.
    pub(super) fn most_queries(&self, sink: &Sink<T>) -> usize {
        let each = size_of::<u16>() * (self.shape.head + self.shape.tile_buckets());
        (room(sink, BATCH_ENTRIES) / each).clamp(1, BOUNDED_QUERIES.min(sink.most_blocks()))
    }

    pub(super) fn search(&self, batch: &Batch<T>, sink: &mut Sink<T>) -> Result<Outcome> {
        let Self { session, rows, index, shape, .. } = *self;
        let count = batch.count();
        let prepare = rows.design.program::<_, T>(session, Shape::prepare_source())?;
        let screens = Screens::new(session, prepare, index, shape.head, batch)?;

        let halves = (room(sink, batch.entries.len()) / size_of::<u16>()).saturating_sub(screens.heads.len());
        let passes = shape.tiles.div_ceil((halves / (count * shape.tile_buckets())).max(1));
        let tiles_per_pass = shape.tiles.div_ceil(passes);
        let mut products = session.alloc::<u16>(count * tiles_per_pass * shape.tile_buckets())?;
        let products = session.write(&mut products)?;

        let list = sink.list();
        let held = way_to_hold(rows.pattern());
        let program = rows.design.program::<_, T>(session, shape.search_source(list, rows.pattern()))?;
        let shared_bytes =
            shape.threads * GROUP_BYTES + held.shared_bytes() + sink.shared_bytes(shape.threads);
        let grid = Grid::new(count, shape.threads).shared(shared_bytes);
        let sink = sink.bind(session, count)?;
        let selection = self.request.lower(session)?;
        for first_tile in (0..shape.tiles).step_by(tiles_per_pass) {
            let tiles = tiles_per_pass.min(shape.tiles - first_tile);
            let queries = session.read(&screens.heads)?;
            let heads = session.read(&index.heads)?.skip(first_tile * shape.tile_halves());
            let pass = self.pass(products, first_tile, tiles, count, list);
            // SAFETY: the products have room for the pass. The batch and its screens are prepared for this
            // index, the sink has room for their queries, and each block has the shared memory that it needs.
            unsafe {
                Product { shape, queries, count, rows: heads, tiles, out: products }.compute(session)?;
                session.launch(program, SEARCH, grid, (batch, index, &screens, pass, selection, sink))?;
            }
        }
        screens.into_outcome(session)
    }

    fn pass<'p>(
        &self,
        products: Ptr<'p, u16>,
        first_tile: usize,
        tiles: usize,
        count: usize,
        list: List,
    ) -> Pass<'p> {
        let bucket_entries = self.shape.bucket * mean_length(self.rows.pattern());
        let quota = (ENTRIES_PER_ROUND / bucket_entries).clamp(1, WARP / self.shape.bucket);
        // The first limit comes from about one and a half times as many buckets as neighbors are wanted.
        let first_quota = (3 * self.request.k).div_ceil(2 * self.shape.threads / WARP).min(quota);
        let limits = &self.session.gpu.limits;
        let patience =
            self.forecast.map_or(Patience::ENDLESS, |forecast| forecast.patience(limits, count, tiles, list));
        Pass {
            products,
            first_tile: first_tile as u32,
            tiles: tiles as u32,
            first_quota: first_quota as u32,
            quota: quota as u32,
            patience,
        }
    }
}

/// The scratch that is left for heads and products, beside a sink and a batch with this many entries.
fn room<T: Real>(sink: &Sink<T>, entries: usize) -> usize {
    SCRATCH_BYTES.saturating_sub(sink.scratch_bytes() + entries * BYTES_PER_BATCH_ENTRY)
}

twin! {
    /// `Pass` of `bounds_search.cu`.
    pub(super) struct Pass<'a> as Pass {
        products: Ptr<'a, u16>,
        first_tile: u32,
        tiles: u32,
        first_quota: u32,
        quota: u32,
        patience: Patience,
    }
}
