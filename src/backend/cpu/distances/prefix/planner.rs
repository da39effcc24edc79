//! Whether a search goes by the prefix filter. Its time follows how near a query's `k`-th row is, which no statistic
//! tells. So a few queries are swept, and then taken through the filter of a sample of the rows at the distances found.

use rayon::prelude::*;

use super::index::{LEVELS, PrefixIndex};
use super::probe::{Prober, is_moderate};
use crate::algebra::hints::RowForm;
use crate::algebra::number::Real;
use crate::backend::cpu::distances::index::InvertedIndex;
use crate::backend::cpu::distances::ranking::Collector;
use crate::backend::cpu::distances::sweep::Sweep;
use crate::backend::cpu::distances::tuning::{
    DIRECT_ENTRY_COST, HEAD_COST, POSTING_COST, PREFIX_ENTRY_COST, PREFIX_ROW_COST, SHORT_CELL_COST,
    STREAMED_CELL_COST,
};
use crate::backend::cpu::join::prefixes::column_ranks;
use crate::backend::cpu::scratch;
use crate::backend::cpu::values::wide_row_norms;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Corpus, Request};
use crate::backend::engine::Choice;
use crate::backend::values::Norm;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// The last row of a longer list is seldom near enough to filter by.
const LONGEST_LIST: usize = 32;

/// Rows with more entries on average fill all buckets of their sketches, which then bound nothing.
const LONGEST_MEAN_ROW: usize = 128;

const TRIAL_QUERIES: usize = 48;

/// The sample has one of this many rows.
const ROWS_PER_SAMPLED: usize = 32;

/// A query is given up once it has cost this many times what a sweep would.
const BUDGET_IN_SWEEPS: f64 = 2.0;

/// A forecast is rough, so the filter must promise to take at most this share of the sweeps' time.
const LARGEST_SHARE: f64 = 0.85;

/// How one search goes by the prefix filter.
pub(in crate::backend::cpu::distances) struct PrefixPlan {
    pub(super) index: PrefixIndex,
    /// The most nanoseconds that a query may cost.
    pub(super) budget: f64,
}

impl PrefixPlan {
    /// A plan, if the filter can serve a search of `count` queries like these, and promises to be quicker.
    pub(in crate::backend::cpu::distances) fn choose<T: Real>(
        (corpus, index): (&Corpus<T>, &InvertedIndex),
        (queries, count): (&Compressed<T>, usize),
        request: &Request<T>,
        choice: Choice,
    ) -> Result<Option<Self>> {
        let pattern = &corpus.rows.pattern;
        let form = corpus.measure.hints.as_product.map(|product| product.form);
        let is_forced = choice == Choice::Prefix;
        let is_narrow = pattern.cols() * LEVELS <= pattern.nnz().max(1 << 22);
        let is_short = request.k <= LONGEST_LIST && pattern.nnz() <= LONGEST_MEAN_ROW * pattern.rows();
        let build = pattern.nnz() as f64 * PREFIX_ENTRY_COST + index.ids.len() as f64 * PREFIX_ROW_COST;
        // No sweep is likely to take longer than a posting for each row.
        let may_repay = index.head.is_some() && (count * index.ids.len()) as f64 * POSTING_COST > 4.0 * build;
        if !(matches!(form, Some(RowForm::Direction | RowForm::Unchanged))
            && is_narrow
            && is_short
            && (is_forced || (choice == Choice::Auto && may_repay)))
        {
            return Ok(None);
        }
        let Some(divisors) = divisors(&corpus.rows, form == Some(RowForm::Unchanged))? else {
            return Ok(None);
        };

        let view = CompressedView::new(&corpus.rows);
        let ranks = column_ranks(pattern)?;
        let mut rows = host::copy(&index.ids)?;
        rows.par_sort_unstable();
        let mut budget = f64::INFINITY;
        if !is_forced {
            let sample = scratch::collect(rows.iter().copied().step_by(ROWS_PER_SAMPLED))?;
            let sample = PrefixIndex::new(view, sample, host::copy(&ranks)?, &divisors)?;
            let [filtering, sweeping] = trial((corpus, index, &sample), queries, request)?;
            let [by_filter, by_sweeps] = [build + count as f64 * filtering, count as f64 * sweeping];
            log::debug!(
                "the prefix engine should take {:.1} ms and sweeps {:.1} ms, on one core",
                by_filter / 1e6,
                by_sweeps / 1e6
            );
            if by_filter > LARGEST_SHARE * by_sweeps {
                return Ok(None);
            }
            budget = BUDGET_IN_SWEEPS * sweeping;
        }
        Ok(Some(Self { index: PrefixIndex::new(view, rows, ranks, &divisors)?, budget }))
    }
}

/// What to divide each row by: its norm or, if all must be `alike`, the largest. There are none if a norm is extreme.
fn divisors<T: Real>(rows: &Compressed<T>, alike: bool) -> Result<Option<Vec<f64>>> {
    let mut norms = wide_row_norms(rows, Norm::L2)?;
    let largest = norms.iter().copied().fold(0.0, f64::max);
    norms.iter_mut().filter(|norm| alike || **norm == 0.0).for_each(|norm| *norm = largest);
    Ok(norms.iter().copied().all(is_moderate).then_some(norms))
}

/// The mean nanoseconds of a query by the filter, and by a sweep.
fn trial<T: Real>(
    (corpus, index, sample): (&Corpus<T>, &InvertedIndex, &PrefixIndex),
    queries: &Compressed<T>,
    request: &Request<T>,
) -> Result<[f64; 2]> {
    let height = queries.pattern.rows();
    let collector = |query| Collector::new(request, corpus.measure.similarity, query, request.k, usize::MAX);
    let mut collectors =
        scratch::collect((0..height).step_by(height.div_ceil(TRIAL_QUERIES)).map(collector))?;
    let count = collectors.len() as f64;
    let mut sweep = Sweep::new(queries, corpus, index)?;
    sweep.pass(&mut scratch::collect(collectors.iter_mut())?, 1)?;

    let mut work = sweep.scorer.work as f64 * POSTING_COST;
    for collector in &collectors {
        let probe = sweep.scorer.probe(collector.query)?;
        let cells = probe.head.map_or(0, |head| head.weights.len()) as f64 * SHORT_CELL_COST;
        let streamed = index.head.as_ref().map_or(0, |head| head.columns.len()) as f64 * STREAMED_CELL_COST;
        work += index.postings.remaining(&probe.cursors) as f64 * POSTING_COST;
        work += index.ids.len() as f64 * (HEAD_COST + cells + streamed);
    }
    let sweeping = work / count;

    let budget = BUDGET_IN_SWEEPS * sweeping;
    let pair_entries = 2.0 * corpus.rows.pattern.nnz() as f64 / corpus.rows.pattern.rows() as f64;
    let mut prober = Prober::new(sample, queries, corpus, &index.copies)?;
    let mut work = 0.0;
    for collector in &collectors {
        // Its threshold is now that of its last row.
        let is_answered = prober.candidates(collector, budget / ROWS_PER_SAMPLED as f64)?.is_some();
        let scoring = collector.len() as f64 * pair_entries * DIRECT_ENTRY_COST;
        work +=
            budget.min(prober.work * ROWS_PER_SAMPLED as f64) + if is_answered { scoring } else { sweeping };
    }
    Ok([work / count, sweeping])
}
