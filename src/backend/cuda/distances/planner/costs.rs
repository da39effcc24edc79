//! The cost model: what one query costs each engine, in *products*, the time in which the postings engine
//! adds one posting. The constants were fitted on an H200.

use super::profile::Profile;
use crate::backend::cuda::distances::shapes::BoundsShape;
use crate::backend::cuda::distances::tuning::WARP;
use crate::runtime::cuda::{GpuLimits, twin};

/// Our kernel and cuBLAS do this many multiplications of the head in the time of one product.
const OWN_CELLS_PER_PRODUCT: f64 = 220.0;
const CUBLAS_CELLS_PER_PRODUCT: f64 = 440.0;

/// The postings engine's sweep of one row, and the bounds engine's writing and screening of one bucket.
const ROW_COST: f64 = 0.5;
const BUCKET_COST: f64 = 2.3;

/// Finding the postings of one entry of a query in one tile.
const LOOKUP_COST: f64 = 70.0;

/// A product in the tail, whose postings are smaller than those of the postings engine.
const TAIL_PRODUCT_COST: f64 = 0.8;

/// A product of the postings engine where it only counts a shared column.
const COUNTED_PRODUCT_COST: f64 = 0.75;

/// Scoring one entry of a row exactly.
const SCORED_ENTRY_COST: f64 = 3.0;

/// Readying a query for bounds.
const QUERY_COST: f64 = 24_000.0;

/// About this many buckets are scored for each neighbor, and this many more for each product that the
/// other rows of a bucket add to its bound.
const BUCKETS_PER_NEIGHBOR: f64 = 3.0;
const BUCKETS_PER_STRAY_PRODUCT: f64 = 0.35;

/// A block takes a whole query, so the longest hold up each pass. That doubles the cost of the tail at this
/// *skew*: the length of the mean entry's row, over that of the mean row. The delay grows with its square.
const SKEW_THAT_DOUBLES: f64 = 2.75;

/// One query may score for this share of the time that its pass should take.
const SHARE_OF_A_PASS: f64 = 0.125;

/// It may score this many entries more, as deferring it takes time too.
const SPARE_ENTRIES: f64 = 500_000.0;

/// A query may always have this many postings in the tail.
const SPARE_POSTINGS: f64 = 3e6;

/// A batch may run over the cost of the postings engine by this share, before all its queries are deferred.
const HEAD_START: f64 = 0.125;

/// The costs of a corpus with bounds of one shape, for queries of any length.
#[derive(Clone, Copy)]
pub(crate) struct CostModel {
    /// What a query costs the postings engine, and what each of its entries adds.
    postings: [f64; 2],
    /// The same for bounds, before any row is scored.
    bounding: [f64; 2],
    scoring_per_neighbor: f64,
    postings_tiles: f64,
    bounds_tiles: f64,
    /// How many queries the bounds engine runs at once. A block takes a whole query.
    wave: f64,
}

impl CostModel {
    pub(super) fn new(limits: &GpuLimits, corpus: &Profile, shape: BoundsShape) -> Self {
        let rows = corpus.statistics.rows as f64;
        let entries = corpus.statistics.entries.max(1) as f64;
        let length = entries / rows;
        // Long rows have the highest bounds, so a scored row is about as long as the mean entry's row.
        let scored_length = corpus.statistics.found.squared_lengths as f64 / entries;
        let skew = scored_length / length;
        // Terms in f64 take twice the loads and additions wherever they are exact.
        let width = if corpus.precision.is_wide() { 2.0 } else { 1.0 };
        let counts = corpus.precision.layout.counts;

        let product_cost = if counts { COUNTED_PRODUCT_COST } else { width };
        let postings_tiles = (rows / corpus.postings.tile_rows() as f64).ceil();
        let adding = product_cost * corpus.tail(0).cost / length + postings_tiles * LOOKUP_COST;

        let buckets = (shape.tiles * shape.tile_buckets()) as f64;
        let cells_per_product =
            if shape.by_cublas { CUBLAS_CELLS_PER_PRODUCT } else { OWN_CELLS_PER_PRODUCT };
        let head = buckets * (shape.bucket * shape.head) as f64 / cells_per_product;
        let tail = corpus.tail(shape.head).products;
        let walking = tail * TAIL_PRODUCT_COST / length + shape.tiles as f64 * LOOKUP_COST;

        // Long queries and long rows meet in far more products than the mean pair.
        let stray_products = (shape.bucket - 1) as f64 * tail / rows * skew * skew;
        let scored_buckets = BUCKETS_PER_NEIGHBOR + BUCKETS_PER_STRAY_PRODUCT * stray_products;
        // By counts, a query's neighbors have about its length, and the tiles of shorter rows come first.
        let detour = if counts { skew * skew } else { 1.0 };
        let bucket_entries = shape.bucket as f64 * (scored_length + WARP as f64);

        Self {
            postings: [width * rows * ROW_COST, adding],
            bounding: [
                QUERY_COST + head + buckets * BUCKET_COST,
                walking * (1.0 + (skew / SKEW_THAT_DOUBLES).powi(2)),
            ],
            scoring_per_neighbor: detour * width * scored_buckets * bucket_entries * SCORED_ENTRY_COST,
            postings_tiles,
            bounds_tiles: shape.tiles as f64,
            wave: (limits.multiprocessors * shape.blocks) as f64,
        }
    }

    /// The costs of finding `k` neighbors for queries of this mean length.
    pub(super) fn of_call(self, length: f64, k: usize) -> CallCosts {
        let [postings, bounding] = [self.postings, self.bounding].map(|[fixed, each]| fixed + length * each);
        CallCosts { model: self, postings, bounding, scoring: k as f64 * self.scoring_per_neighbor }
    }
}

/// What the mean query of one call should cost.
#[derive(Clone, Copy)]
pub(crate) struct CallCosts {
    model: CostModel,
    postings: f64,
    bounding: f64,
    scoring: f64,
}

impl CallCosts {
    /// How many times as quick as the postings engine bounds should be, for this many queries. Fewer than
    /// a wave leave part of the GPU idle, where the postings engine would split them.
    pub(super) fn speedup(self, queries: usize) -> f64 {
        self.postings / (self.bounding + self.scoring) * (queries as f64 / self.model.wave).min(1.0)
    }

    /// The same call, in which no query is deferred for its work.
    pub(super) fn without_budget(self) -> Self {
        Self { postings: f64::INFINITY, bounding: f64::INFINITY, ..self }
    }

    /// The work that a pass over this many tiles allows each of this many queries.
    pub(crate) fn budget(self, queries: usize, tiles: usize) -> WorkBudget {
        let model = self.model;
        let batch = queries as f64 / model.wave * (self.bounding + self.scoring);
        let pass = batch * tiles as f64 / model.bounds_tiles;
        // The postings engine would split a deferred query by tiles, and take as long as one of those does.
        let scoring = self.scoring + SHARE_OF_A_PASS * pass + self.postings / model.postings_tiles;
        WorkBudget {
            postings: batch.max(SPARE_POSTINGS) as u32,
            entries: (SPARE_ENTRIES + scoring / SCORED_ENTRY_COST).min(i32::MAX.into()) as u32,
            break_even: (self.postings / SCORED_ENTRY_COST) as u32,
            head_start: (HEAD_START * queries as f64).ceil() as u32,
        }
    }
}

twin! {
    /// `WorkBudget` of `bounds_search.cu`.
    pub(crate) struct WorkBudget {
        postings: u32,
        entries: u32,
        break_even: u32,
        head_start: u32,
    }
}
