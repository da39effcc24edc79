//! Whether a search goes through the prefix filter or through the segments' engines.
//!
//! An engine's time follows the pairs of a query and a row. The filter's follows its build, the postings that meet and
//! the candidates. No statistic tells the last two, so a search that is large enough first joins a sample.

use super::scaled::{Scaling, largest_norm};
use crate::algebra::hints::RowForm;
use crate::algebra::number::Real;
use crate::backend::compaction::is_mostly_empty;
use crate::backend::dispatch;
use crate::backend::distances::Request;
use crate::backend::join::{Join, JoinRequest, MOST_COLUMNS, Threshold};
use crate::data::compressed::{Compressed, Csr};
use crate::error::Result;
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::pass::ITEMS_PER_PASS;
use crate::ops::index::queries::CheckedQueries;
use crate::ops::index::search::Search;
use crate::ops::index::segment::{Segment, most_bytes};
use crate::runtime::device::Device;

/// A sample of the corpus has about this many entries, in this many rows at least and at most. That of the queries has
/// a quarter of the rows.
const SAMPLED_ENTRIES: usize = 1 << 16;
const SAMPLED_ROWS: [usize; 2] = [64, 2048];

/// Engines must promise to take this many times as long as a sample, which is wasted if they win.
const SEARCH_PER_SAMPLE: f64 = 20.0;

/// The most memory that the filter takes for each entry of both sides, with the scratch of its build.
const BYTES_PER_ENTRY: usize = 96;

/// Without room for this many of the corpus's entries at a time, the queries would be sorted too often.
const FEWEST_ENTRIES_AT_A_TIME: usize = 1 << 20;

/// Times in nanoseconds: on an H200, and on one core of a CPU. `docs/joins.md` says how they were measured.
#[derive(Clone, Copy)]
pub(super) struct JoinCosts {
    /// An engine's search, for each pair of a query and a row.
    searched_pair: f64,
    sample: f64,
    /// The filter's build, for each entry.
    built_entry: f64,
    met_posting: f64,
    /// For each entry of the two rows of a candidate, and of a pair whose distance is computed.
    verified_entry: f64,
    computed_entry: f64,
}

impl JoinCosts {
    pub(super) const GPU: Self = Self {
        searched_pair: 0.002,
        sample: 8e5,
        built_entry: 0.4,
        met_posting: 0.0005,
        verified_entry: 0.012,
        computed_entry: 0.06,
    };
    pub(super) const CPU: Self = Self {
        searched_pair: 0.8,
        sample: 1.5e7,
        built_entry: 90.0,
        met_posting: 0.6,
        verified_entry: 4.5,
        computed_entry: 25.0,
    };

    /// Each part of the corpus has its own ranks, so the queries are sorted once for each.
    fn in_parts(self, parts: usize) -> Self {
        Self { built_entry: self.built_entry * (1 + parts) as f64 / 2.0, ..self }
    }
}

/// The queries or the corpus.
#[derive(Clone, Copy, Debug)]
pub(super) struct JoinSide {
    pub(super) rows: usize,
    pub(super) entries: usize,
}

/// The [counts](crate::backend::join::JoinCounts) of a sample's join, for each pair of a query and a row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct JoinShares {
    pub(super) met: f64,
    pub(super) verified: f64,
    pub(super) found: f64,
}

/// The forecast times of the filter and of the engines. With `each_pair_once`, the filter verifies half of the pairs.
pub(super) fn forecast(
    costs: JoinCosts,
    sides: [JoinSide; 2],
    shares: JoinShares,
    each_pair_once: bool,
) -> [f64; 2] {
    let pairs = sides[0].rows as f64 * sides[1].rows as f64;
    let pair_entries: f64 = sides.iter().map(|side| side.entries as f64 / side.rows.max(1) as f64).sum();
    let build = (sides[0].entries + sides[1].entries) as f64 * costs.built_entry;
    let decided = shares.verified * costs.verified_entry + shares.found * pair_entries * costs.computed_entry;
    let each_pair = shares.met * costs.met_posting + if each_pair_once { decided / 2.0 } else { decided };
    [build + pairs * each_pair, pairs * costs.searched_pair]
}

/// Whether a search is large enough that a sample is worth its time.
pub(super) fn is_worth_a_sample(costs: JoinCosts, sides: [JoinSide; 2]) -> bool {
    let [build, engines] = forecast(costs, sides, JoinShares::default(), false);
    engines >= build.max(SEARCH_PER_SAMPLE * costs.sample)
}

/// How a search goes through the prefix filter.
pub(in crate::ops::index) struct JoinPlan {
    pub(super) scaling: Scaling,
    pub(super) threshold: Threshold,
    pub(super) share_found: f64,
    /// The most entries of the corpus that the filter has room for at a time.
    room: usize,
    /// The forecast nanoseconds for each query.
    pub(in crate::ops::index) query_cost: f64,
}

impl JoinPlan {
    /// A plan, if the filter can serve this search and promises to be quicker.
    pub(in crate::ops::index) fn choose<T: Real>(
        queries: &CheckedQueries<T>,
        search: &Search,
        segments: &[Segment<T>],
    ) -> Result<Option<Self>> {
        let setup = &queries.index.setup;
        let entries = |segment: &&Segment<T>| segment.rows().pattern.nnz();
        let (Some(radius), Some(product), Some(largest)) =
            (search.radius, setup.measure.hints.as_product, segments.iter().max_by_key(entries))
        else {
            return Ok(None);
        };
        let corpus = JoinSide {
            rows: segments.iter().map(Segment::len).sum(),
            entries: segments.iter().map(|segment| entries(&segment)).sum(),
        };
        let sides = [JoinSide { rows: queries.count, entries: queries.entries }, corpus];
        let costs = if setup.device.is_cuda() { JoinCosts::GPU } else { JoinCosts::CPU };
        let is_forced = setup.forced_join.is_some();
        let is_narrow = setup.width < MOST_COLUMNS && !is_mostly_empty(setup.width, corpus.entries);
        let is_large = is_forced || is_worth_a_sample(costs.in_parts(segments.len()), sides);
        if queries.count == 0 || !is_narrow || !is_large {
            return Ok(None);
        }

        let mut largest_norms = [1.0; 2];
        if product.form == RowForm::Unchanged {
            largest_norms =
                [largest_norm(queries.matrices())?, largest_norm(segments.iter().map(Segment::rows))?];
        }
        let hints = setup.measure.hints;
        let pairs_empty_rows = hints.zero_if_equal && !hints.needs_direction && !search.overlapping;
        let scaling = Scaling { form: product.form, largest_norms, pairs_empty_rows };
        // Within this range, neither a norm nor its reciprocal loses digits in `f32`.
        let is_moderate = largest_norms.iter().all(|norm| (1e-30..1e30).contains(norm));
        let least = (product.least)(radius) / (largest_norms[0] * largest_norms[1]);
        let Some(threshold) = Threshold::new(least).filter(|_| is_moderate) else {
            log::debug!("no join: the radius leaves too little to filter by");
            return Ok(None);
        };
        let free = || room_for_corpus(&setup.device, entries(&largest), queries.entries.min(ITEMS_PER_PASS));
        let Some(room) = setup.forced_join.map_or_else(free, |room| Ok(Some(room)))? else {
            log::debug!("no join: the GPU has too little free memory");
            return Ok(None);
        };
        let costs =
            costs.in_parts(segments.iter().map(|segment| entries(&segment).div_ceil(room).max(1)).sum());

        let plan = Self { scaling, threshold, room, share_found: 0.0, query_cost: 0.0 };
        let some_queries =
            queries.matrices().max_by_key(|matrix| matrix.pattern.rows()).expect("there are queries");
        let shares = plan.sample([some_queries, largest.rows()], &setup.device, setup.width)?;
        let [join, engines] = forecast(costs, sides, shares, search.is_of_pairs);
        log::debug!(
            "a join should take {:.1} ms and the engines {:.1} ms, from {shares:?}",
            join / 1e6,
            engines / 1e6
        );
        let plan = Self { share_found: shares.found, query_cost: join / queries.count as f64, ..plan };
        Ok((is_forced || join < engines).then_some(plan))
    }

    /// The same rows, in segments that the filter has room for. The pieces of a larger one wait in host memory.
    pub(in crate::ops::index) fn fit<T: Real>(
        &self,
        segments: Vec<Segment<T>>,
        index: &NeighborIndex<T>,
    ) -> Result<Vec<Segment<T>>> {
        let mut fitting = Vec::new();
        for segment in segments {
            if segment.rows().pattern.nnz() <= self.room {
                fitting.push(segment);
                continue;
            }
            log::debug!("the join takes a segment in pieces, as it has room for {} entries", self.room);
            for piece in
                segment.pieces_within(most_bytes::<T>(0, self.room), &index.setup, index.removed.as_ref())?
            {
                fitting.push(piece?.unloaded(&Device::cpu())?);
            }
        }
        Ok(fitting)
    }

    fn sample<T: Real>(
        &self,
        [queries, corpus]: [&Compressed<T>; 2],
        device: &Device,
        width: usize,
    ) -> Result<JoinShares> {
        let mean_length = corpus.pattern.nnz().div_ceil(corpus.pattern.rows()).max(1);
        let count = (SAMPLED_ENTRIES / mean_length).clamp(SAMPLED_ROWS[0], SAMPLED_ROWS[1]);
        let (count, query_count) =
            (count.min(corpus.pattern.rows()), (count / 4).min(queries.pattern.rows()));
        // Multiples of two irrational numbers spread evenly, and follow neither each other nor a period in the rows.
        let spread = |matrix: &Compressed<T>, count: usize, step: f64| -> Result<Compressed<T>> {
            let height = matrix.pattern.rows();
            let rows: Vec<usize> =
                (1..=count).map(|at| ((at as f64 * step).fract() * height as f64) as usize).collect();
            Ok(Csr(matrix.clone()).select_rows(&rows)?.0.to_device(device)?.with_cols(width))
        };
        let index = self.index(&spread(corpus, count, std::f64::consts::SQRT_2)?)?;
        let queries = self.prefixes_of(&spread(queries, query_count, std::f64::consts::E)?, &index)?;
        let join = JoinRequest {
            queries: Some(&queries),
            corpus: &index.prefixes,
            threshold: self.threshold,
            request: &Request { max_total: count * query_count, ..Request::nearest(count) },
            first_query: None,
            expected: 0,
        };
        let (counts, _) = dispatch!(device, |backend| backend.join(join))?;
        let share = |part: u64| part as f64 / (count * query_count) as f64;
        Ok(JoinShares {
            met: share(counts.met),
            verified: share(counts.verified),
            found: share(counts.found),
        })
    }
}

/// How many entries of the corpus the filter can take at a time beside those of a block of queries, if that is enough.
fn room_for_corpus(device: &Device, wanted: usize, of_queries: usize) -> Result<Option<usize>> {
    const SURELY_FREE: usize = 1 << 29;
    let Some(gpu) = device.gpu().filter(|_| (wanted + of_queries) * BYTES_PER_ENTRY > SURELY_FREE) else {
        return Ok(Some(usize::MAX));
    };
    // Half is left to other work, such as the second of the two joins that match names.
    let free = gpu.free_bytes()? / BYTES_PER_ENTRY;
    let room = free.saturating_sub(of_queries).min(free / 2);
    Ok(Some(room).filter(|&room| room >= wanted.clamp(1, FEWEST_ENTRIES_AT_A_TIME)))
}
