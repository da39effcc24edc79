//! Predicts what each engine would cost, and so picks the head and the bucket, or no bounds.
//! Costs are for one query, in products of the postings engine. The constants were fitted on an H200.

use super::shape::{HEAD_STEP, Shape, way_to_hold};
use super::surveyed::Surveyed;
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    FREE_ENTRIES, PRODUCTS_PER_SCORED_ENTRY, WARP, WIDEST_OWN_HEAD,
};
use crate::backend::cuda::held_rows::Way;
use crate::backend::distances::Request;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::limits::GpuLimits;
use crate::runtime::cuda::source::NONE;
use crate::runtime::cuda::twin::twin;

/// The `k` that an index is planned for, and that a search by radius is taken to have.
const USUAL_K: usize = 10;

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

/// Readying a query for bounds.
const QUERY_COST: f64 = 24_000.0;

/// About this many buckets are scored for each neighbor, and this many more for each product that the
/// other rows of a bucket add to its bound.
const BUCKETS_PER_NEIGHBOR: f64 = 3.0;
const BUCKETS_PER_STRAY_PRODUCT: f64 = 0.35;

/// A block takes a whole query, so the longest hold up each pass. That doubles the cost of the tail at this
/// *skew*: the length of the mean entry's row, over that of the mean row. The delay grows with its square.
const SKEW_THAT_DOUBLES: f64 = 2.75;

/// A product of the postings engine costs this much where it only counts a shared column.
const COUNTED_PRODUCT_COST: f64 = 0.75;

/// The forecast is rough, so bounds must promise to be this many times as quick.
const LEAST_GAIN: f64 = 1.45;

/// A batch takes about this many times as long as the entries that it scored would say, since its queries
/// differ.
const UNEVENNESS: f64 = 1.2;

/// One query may score for this share of the time that its pass should take.
const STRAGGLING: f64 = 0.125;

/// It may score this many entries more, as deferring it takes time too. A bitmap is quick for a query of
/// any length, so there deferring pays later than with a hash table.
const BITMAP_PATIENCE: f64 = 500_000.0;
const HASHED_PATIENCE: f64 = 200_000.0;

/// Heads for cuBLAS grow by this factor, in multiples of this many columns, up to the widest.
const WIDE_GROWTH: f64 = 1.2;
const WIDE_STEP: usize = 256;
const WIDEST_HEAD: usize = 1 << 15;

/// A cost with a fixed part, and a part for each entry of the query.
#[derive(Clone, Copy, Debug)]
struct Cost {
    fixed: f64,
    per_entry: f64,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::backend::cuda::distances) struct Forecast {
    pub(in crate::backend::cuda::distances) shape: Shape,
    postings: Cost,
    postings_tiles: usize,
    pub(super) postings_bytes: usize,
    /// What bounds cost before any row is scored.
    bounding: Cost,
    scoring_per_neighbor: f64,
    least_patience: f64,
    /// The search that it is for: the entries of its mean query, and its neighbors.
    entries: f64,
    k: usize,
}

impl Forecast {
    /// The cheapest shape that fits the memory, if it clearly beats the postings engine.
    pub(in crate::backend::cuda::distances) fn best(corpus: &Surveyed) -> Option<Self> {
        let widest = corpus.pattern.cols().next_multiple_of(HEAD_STEP).clamp(HEAD_STEP, WIDEST_HEAD);
        let narrow = (HEAD_STEP.ilog2()..=WIDEST_OWN_HEAD.ilog2())
            .flat_map(|bits| [1, 2, 4].map(|bucket| (1 << bits, bucket)));
        let wider = |&head: &usize| {
            (head < widest).then(|| ((head as f64 * WIDE_GROWTH) as usize).next_multiple_of(WIDE_STEP))
        };
        let wide = std::iter::successors(Some(WIDEST_OWN_HEAD), wider).map(|head| (head, 1));
        let shape = |(head, bucket): (usize, usize)| {
            Shape::new(corpus.limits, corpus.pattern.rows(), head.min(widest), bucket)
        };

        let room = corpus.room();
        let fitting = narrow.chain(wide).map(shape).filter(|&shape| corpus.bytes(shape) <= room);
        let best =
            fitting.map(|shape| Self::new(corpus, shape)).min_by(|a, b| a.bounds().total_cmp(&b.bounds()))?;
        (best.gain() > LEAST_GAIN).then_some(best)
    }

    fn new(corpus: &Surveyed, shape: Shape) -> Self {
        let rows = corpus.pattern.rows();
        let entries = corpus.mean_length().max(f64::MIN_POSITIVE);
        let skew = corpus.length_by_entry() / entries;
        // Terms in f64 take twice the loads and additions wherever they are exact.
        let width = if corpus.design.is_wide() { 2.0 } else { 1.0 };
        let counts = corpus.design.layout.counts;
        let product_cost = if counts { COUNTED_PRODUCT_COST } else { width };
        let postings_tiles = rows.div_ceil(corpus.postings_tile_rows());
        let postings = Cost {
            fixed: width * rows as f64 * ROW_COST,
            per_entry: product_cost * corpus.tail(0).cost / entries + postings_tiles as f64 * LOOKUP_COST,
        };

        let buckets = (shape.tiles * shape.tile_buckets()) as f64;
        let cells_per_product =
            if shape.by_cublas { CUBLAS_CELLS_PER_PRODUCT } else { OWN_CELLS_PER_PRODUCT };
        let head = buckets * (shape.bucket * shape.head) as f64 / cells_per_product;
        let tail = corpus.tail(shape.head).products;
        let walk = tail * TAIL_PRODUCT_COST / entries + shape.tiles as f64 * LOOKUP_COST;
        let bounding = Cost {
            fixed: QUERY_COST + head + buckets * BUCKET_COST,
            per_entry: walk * (1.0 + (skew / SKEW_THAT_DOUBLES).powi(2)),
        };

        // Long queries and long rows meet in far more products than the mean pair.
        let stray_products = (shape.bucket - 1) as f64 * tail / rows as f64 * skew * skew;
        let scored_buckets = BUCKETS_PER_NEIGHBOR + BUCKETS_PER_STRAY_PRODUCT * stray_products;
        // By counts, a query's neighbors have about its length, and the tiles of shorter rows come first.
        let detour = if counts { skew * skew } else { 1.0 };
        let bucket_entries = shape.bucket as f64 * (corpus.length_by_entry() + WARP as f64);
        let scoring_per_neighbor =
            detour * width * scored_buckets * bucket_entries * PRODUCTS_PER_SCORED_ENTRY as f64;
        let is_bitmap = matches!(way_to_hold(corpus.pattern), Way::Dense { .. });
        Self {
            shape,
            postings,
            postings_tiles,
            postings_bytes: corpus.postings_bytes(),
            bounding,
            scoring_per_neighbor,
            least_patience: if is_bitmap { BITMAP_PATIENCE } else { HASHED_PATIENCE },
            entries,
            k: USUAL_K,
        }
    }

    /// The same forecast for other queries, of which there is at least one.
    pub(super) fn for_search<T>(self, queries: &Pattern, request: &Request<T>) -> Self {
        let k = if request.radius.is_some() { USUAL_K } else { request.k };
        Self { entries: queries.nnz() as f64 / queries.rows() as f64, k, ..self }
    }

    fn of(&self, cost: Cost) -> f64 {
        cost.fixed + self.entries * cost.per_entry
    }

    fn bounds(&self) -> f64 {
        self.of(self.bounding) + self.k as f64 * self.scoring_per_neighbor
    }

    /// How many times as quick as the postings engine bounds should be.
    pub(in crate::backend::cuda::distances) fn gain(&self) -> f64 {
        self.of(self.postings) / self.bounds()
    }

    /// How many times over this many queries fill the GPU. A block takes a whole query.
    fn waves(&self, limits: &GpuLimits, queries: usize) -> f64 {
        queries as f64 / (limits.multiprocessors * self.shape.blocks) as f64
    }

    /// Whether bounds are the quicker way for this many queries.
    pub(super) fn pays(&self, limits: &GpuLimits, queries: usize) -> bool {
        self.gain() * self.waves(limits, queries).min(1.0) > UNEVENNESS
    }

    /// When one of this many queries holds up a pass over this many tiles. Where rows are collected, deferring
    /// a query takes its whole batch along, so it may score for half as long as the batch should take.
    pub(super) fn patience(&self, limits: &GpuLimits, queries: usize, tiles: usize, list: List) -> Patience {
        let entry = PRODUCTS_PER_SCORED_ENTRY as f64;
        let batch = self.waves(limits, queries) * self.bounds();
        let half_a_batch = (batch / 2.0 / entry).max(FREE_ENTRIES as f64);
        let pass = batch * tiles as f64 / self.shape.tiles as f64;
        let usual = self.k as f64 * self.scoring_per_neighbor;
        let most_entries = match list {
            List::Open => half_a_batch,
            _ => self.least_patience + (usual + STRAGGLING * pass) / entry,
        };
        Patience {
            most_work: (2.0 * half_a_batch * entry) as u32,
            most_entries: most_entries.min(i32::MAX.into()) as u32,
            postings_tiles: self.postings_tiles as u32,
        }
    }

    /// Whether a batch cost more than the postings engine would, if its mean query scored this many entries
    /// and this share of its work had to be done again.
    pub(super) fn has_lost(&self, scored_entries: usize, redone: f64) -> bool {
        let spent = self.of(self.bounding) + (scored_entries * PRODUCTS_PER_SCORED_ENTRY) as f64;
        UNEVENNESS * spent > (1.0 - redone) * self.of(self.postings)
    }
}

twin! {
    /// `Patience` of `bounds_search.cu`.
    pub(super) struct Patience {
        most_work: u32,
        most_entries: u32,
        postings_tiles: u32,
    }
}

impl Patience {
    pub(super) const ENDLESS: Self = Self { most_work: NONE, most_entries: NONE, postings_tiles: 1 };
}
