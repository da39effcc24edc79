//! The planner chooses the CPU's engine, once for a corpus: which columns go into the head, if any, and how
//! it is multiplied. It goes by how often a sample of the rows has each column, and logs its reasons.
//!
//! A column that a share `d` of the rows have is in about that share of the queries. For each row
//! and query, it costs `d^2` postings in the tail, `d` cells in the head, and one cell in a matrix
//! product. The plan with the least total wins.
//!
//! Where rows seldom share a column, a query goes by the rows that it touches, and not by tiles.

use std::cmp::Reverse;

use super::cells::SHORT_HEAD;
use super::columns::ColumnNumbers;
use super::rows::nonzeros;
use super::tuning::{
    GEMM_CELL_COST, GROUP, GROUPS_PER_STRIP, HEAD_COST, POSTING_COST, SHORT_CELL_COST, SHORT_TILE,
    STREAMED_CELL_COST, WIDE_CELL_COST,
};
use crate::algebra::hints::Lift;
use crate::algebra::number::Real;
use crate::algebra::split::Layout;
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Corpus, Purpose};
use crate::backend::engine::Choice;
use crate::error::Result;
use crate::runtime::host;

/// The sample has about this many entries, and at least [`FEWEST_SAMPLED_ROWS`] rows.
const SAMPLED_ENTRIES: usize = 1 << 17;
const FEWEST_SAMPLED_ROWS: usize = 256;

/// A smaller corpus is searched quickly either way.
const FEWEST_ROWS: usize = 1024;

/// A place in the head is a `u16`.
const LARGEST_HEAD: usize = u16::MAX as usize;

/// The most that the index takes beside the head's cells, for each entry, distinct row and column.
const ENTRY_BYTES: usize = 12;
const ROW_BYTES: usize = 40;
const COLUMN_BYTES: usize = 9;

/// The mean products of a pair are estimated from the pairs of this many rows.
const PAIRED_ROWS: usize = 512;

/// A query with this few products is quickest without an index, however small the corpus.
const FEW_PRODUCTS: f64 = 4096.0;

/// With at most one posting for this many rows, a query is quicker by rows than by tiles.
const ROWS_PER_POSTING: usize = 64;

/// Tiles cannot tell a row that shares nothing from one whose sum is 0, which slows them if only overlapping
/// rows are wanted.
const ROWS_PER_OVERLAPPING_POSTING: usize = 4;

/// Under `euclidean` and `manhattan`, short rows rank without sharing a column. A sweep meets them first, and
/// skips this many other rows in the time that it takes to descend to them.
const DESCENT_ROWS: usize = 24 * SHORT_TILE;

/// Whether a search is for inner products, and its queries have too few to repay an index.
pub(super) fn suits_gustavson<T: Real>(
    corpus: &Corpus<T>,
    layout: Layout,
    purpose: Purpose,
    choice: Choice,
) -> Result<bool> {
    let is_inner_product = corpus.measure.similarity && layout.lift == Some(Lift::Identity);
    if !is_inner_product || purpose != Purpose::Search || choice != Choice::Auto {
        return Ok(false);
    }
    let products = products_of_a_pair(corpus)?;
    let suits =
        products * POSTING_COST <= HEAD_COST || products * corpus.rows.pattern.rows() as f64 <= FEW_PRODUCTS;
    if suits {
        log::debug!(
            "{} goes through the gustavson engine, as a pair has {products:.1e} products",
            corpus.measure.name
        );
    }
    Ok(suits)
}

/// How many columns two different rows of a sample share, on average.
fn products_of_a_pair<T: Real>(corpus: &Corpus<T>) -> Result<f64> {
    let view = CompressedView::new(&corpus.rows);
    let rows = corpus.rows.pattern.rows();
    let step =
        rows.div_ceil(PAIRED_ROWS).max(corpus.rows.pattern.nnz() / SAMPLED_ENTRIES).min(rows.div_ceil(2));
    let sample = (0..rows).step_by(step);
    let pairs = |count: usize| count as f64 * (count as f64 - 1.0);
    let all_pairs = pairs(sample.len()).max(1.0);
    let mut columns = scratch::collect(sample.flat_map(|row| nonzeros(view, row)).map(|(column, _)| column))?;
    columns.sort_unstable();
    Ok(columns.chunk_by(u32::eq).map(|same| pairs(same.len())).sum::<f64>() / all_pairs)
}

/// A query without a head [goes by rows](super::touched) if it has fewer postings than a limit. No limit admits
/// a dense column.
pub(super) struct PostingsLimits {
    any: usize,
    overlapping: usize,
}

impl PostingsLimits {
    pub(super) fn new(layout: Layout, rows: usize, choice: Choice) -> Self {
        let goes_by_norms = choice == Choice::Auto && layout.shift_free && layout.screen.is_some();
        let any =
            rows.saturating_sub(if goes_by_norms { DESCENT_ROWS } else { 0 }).div_ceil(ROWS_PER_POSTING);
        let overlapping = rows.div_ceil(ROWS_PER_OVERLAPPING_POSTING);
        log::debug!(
            "a query goes by rows if it has under {any} postings, or {overlapping} if rows must overlap"
        );
        Self { any, overlapping }
    }

    pub(super) fn admit(&self, postings: usize, only_overlapping: bool) -> bool {
        postings < if only_overlapping { self.overlapping } else { self.any }
    }
}

#[derive(Default)]
pub(super) struct HeadPlan {
    /// The numbers of the head's columns, rising.
    pub(super) head: Vec<u32>,
    pub(super) by_gemm: bool,
    /// The products in the head, for each row and query.
    pub(super) head_products: f64,
}

impl HeadPlan {
    /// `rows` are the distinct rows.
    pub(super) fn new<T: Real>(
        corpus: &Corpus<T>,
        layout: Layout,
        rows: &[u32],
        numbers: &ColumnNumbers,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Self> {
        let metric = &corpus.measure.name;
        if let Some(reason) = reason_against_a_head(layout, rows.len(), purpose, choice) {
            log::debug!("{metric} goes through the postings engine, as {reason}");
            return Ok(Self::default());
        }
        let columns = densities(corpus, rows, numbers)?;
        let pattern = &corpus.rows.pattern;
        let size = CorpusSize {
            rows: pattern.rows(),
            distinct_rows: rows.len(),
            used_columns: numbers.len(),
            entries: pattern.nnz(),
            value_bytes: size_of::<T>(),
        };
        let (width, by_gemm) = match choice {
            Choice::Bounds { head, .. } => (head, false),
            Choice::Gemm { head } => (head, true),
            _ => cheapest(columns.iter().map(|&(_, density)| density), size.affordable_head(layout)),
        };
        let chosen = &columns[..width.min(columns.len()).min(LARGEST_HEAD)];
        if chosen.is_empty() {
            log::debug!("{metric} goes through the postings engine, as no head would save time");
            return Ok(Self::default());
        }
        let mut head = scratch::collect(chosen.iter().map(|&(column, _)| column))?;
        head.sort_unstable();
        let [head_products, products] = [chosen, &columns]
            .map(|columns| columns.iter().map(|(_, density)| density * density).sum::<f64>());
        log::debug!(
            "{metric} goes through the {} engine, as {} columns hold \
             {head_products:.2} of a pair's {products:.2} products",
            if by_gemm { "gemm" } else { "bounds" },
            head.len()
        );
        Ok(Self { head, by_gemm, head_products })
    }
}

fn reason_against_a_head(
    layout: Layout,
    distinct_rows: usize,
    purpose: Purpose,
    choice: Choice,
) -> Option<&'static str> {
    if purpose != Purpose::Search {
        Some("all distances are wanted")
    } else if layout.screen.is_none() {
        Some("the metric has no upper bound")
    } else if matches!(choice, Choice::Auto | Choice::Prefix) {
        (distinct_rows < FEWEST_ROWS).then_some("the corpus is small")
    } else {
        (choice == Choice::Postings).then_some("it was asked for")
    }
}

/// Whether to keep a head that saves a query this many postings, if in a trial it left rows to score that
/// cost this many. It fails if the lift is loose, or if rows differ by less than the cells' error.
pub(super) fn head_pays(saved: f64, scoring: f64) -> bool {
    let pays = scoring < saved / 2.0;
    let verdict = if pays { "stays" } else { "is given up" };
    log::debug!(
        "the head {verdict}, as it saves {saved:.0} postings a query \
         and leaves rows worth {scoring:.0} to score"
    );
    pays
}

/// The columns of a sample with the share of its rows that have them, the most frequent first.
fn densities<T: Real>(corpus: &Corpus<T>, rows: &[u32], numbers: &ColumnNumbers) -> Result<Vec<(u32, f64)>> {
    let view = CompressedView::new(&corpus.rows);
    let step = (corpus.rows.pattern.nnz() / SAMPLED_ENTRIES).min(rows.len() / FEWEST_SAMPLED_ROWS).max(1);
    let sample = rows.iter().step_by(step);
    let size = sample.len();
    let mut counts = host::zeros::<u32>(numbers.len())?;
    let mut frequent = Vec::new();
    // A column in under a thousandth of the rows is never worth a place in the head.
    let enough = size.div_ceil(1000) as u32;
    for (column, _) in sample.flat_map(|&row| nonzeros(view, row as usize)) {
        let number = numbers.of(column);
        counts[number] += 1;
        if counts[number] == enough {
            scratch::push(&mut frequent, number as u32)?;
        }
    }
    frequent.sort_unstable_by_key(|&column| (Reverse(counts[column as usize]), column));
    scratch::collect(
        frequent.into_iter().map(|column| (column, f64::from(counts[column as usize]) / size as f64)),
    )
}

struct CorpusSize {
    rows: usize,
    distinct_rows: usize,
    used_columns: usize,
    entries: usize,
    value_bytes: usize,
}

impl CorpusSize {
    /// The largest head that keeps the index within three times the corpus's bytes, and 16 bytes a row.
    fn affordable_head(self, layout: Layout) -> usize {
        let Self { rows, distinct_rows, used_columns, entries, value_bytes } = self;
        let allowed = 3 * (size_of::<u32>() * (entries + rows) + value_bytes * entries) + 16 * distinct_rows;
        // A corpus that was centred also keeps a copy of its values.
        let entry_bytes = ENTRY_BYTES + if layout.shift_free { value_bytes } else { 0 };
        let taken = entries * entry_bytes + distinct_rows * ROW_BYTES + used_columns * COLUMN_BYTES;
        allowed.saturating_sub(taken)
            / (distinct_rows.next_multiple_of(GROUP * GROUPS_PER_STRIP) * size_of::<i16>())
    }
}

/// The size of the head that saves the most time, and whether it goes by a matrix product.
fn cheapest(falling_densities: impl Iterator<Item = f64>, largest: usize) -> (usize, bool) {
    let mut best = (0, false);
    let mut best_saving = HEAD_COST;
    let mut products = 0.0;
    let mut entries = 0.0;
    for (size, density) in (1..=largest).zip(falling_densities) {
        products += density * density;
        entries += density;
        // Most queries must have a short head, not just the mean one.
        let cell_cost = if entries < 0.75 * SHORT_HEAD as f64 { SHORT_CELL_COST } else { WIDE_CELL_COST };
        let by_strips = entries * cell_cost + size as f64 * STREAMED_CELL_COST;
        for (cost, by_gemm) in [(by_strips, false), (size as f64 * GEMM_CELL_COST, true)] {
            let saving = products * POSTING_COST - cost;
            if saving > best_saving {
                best_saving = saving;
                best = (size, by_gemm);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::metric::{IntoMeasure, Metric};
    use crate::backend::engine::workloads::{SAMPLES, Workload};
    use crate::{Csr, Device};

    fn layout(metric: Metric) -> Layout {
        metric.into_measure(true).unwrap().estimator.as_ref().unwrap().layout()
    }

    #[test]
    fn each_workload_keeps_its_head() {
        let choose = |name| {
            let Workload { rows, columns, entries, counts, .. } = Workload::named(name);
            let size =
                CorpusSize { rows, distinct_rows: rows, used_columns: columns, entries, value_bytes: 4 };
            let densities = counts
                .into_iter()
                .rev()
                .flat_map(|(count, columns)| vec![count as f64 / SAMPLES as f64; columns]);
            cheapest(densities, size.affordable_head(layout(Metric::Cosine)))
        };
        let choices = [
            ("gcide", (100, false)),
            ("names", (355, false)),
            ("wordnet", (0, false)),
            ("ratings", (547, false)),
            ("cells", (3926, true)),
            ("molecules", (245, false)),
            ("dense", (50, false)),
        ];
        assert_eq!(choices.map(|(name, _)| (name, choose(name))), choices);
    }

    #[test]
    fn only_inner_products_of_rows_that_seldom_share_a_column_go_without_an_index() {
        let suits = |metric, columns: usize, choice| {
            let rows: Vec<_> = (0..20_000).collect();
            let links: Vec<_> = rows.iter().map(|row| row * row % 19_997 % columns).collect();
            let shape = (rows.len(), columns);
            let matrix = Csr::from_triplets(&Device::cpu(), shape, &rows, &links, &vec![1.0f32; shape.0]);
            let corpus = Corpus::new(&matrix.unwrap(), metric).unwrap();
            suits_gustavson(&corpus, layout(metric), Purpose::Search, choice).unwrap()
        };
        assert!(suits(Metric::InnerProduct, 1000, Choice::Auto));
        assert!(!suits(Metric::InnerProduct, 2, Choice::Auto));
        assert!(!suits(Metric::InnerProduct, 1000, Choice::Postings));
        assert!(!suits(Metric::Cosine, 1000, Choice::Auto));
    }

    #[test]
    fn a_query_goes_by_rows_if_it_has_few_postings_and_never_with_a_dense_column() {
        let limits = |metric, rows| PostingsLimits::new(layout(metric), rows, Choice::Auto);
        let cosine = limits(Metric::Cosine, 50_000);
        assert!(cosine.admit(100, false) && !cosine.admit(10_000, false) && cosine.admit(10_000, true));
        assert!(!limits(Metric::Euclidean, 50_000).admit(100, false));
        assert!(limits(Metric::Euclidean, 500_000).admit(100, false));
        assert!((1..100).all(|rows| !limits(Metric::Cosine, rows).admit(rows, true)));
    }

    #[test]
    fn only_a_search_of_a_large_corpus_by_a_metric_with_an_upper_bound_may_get_a_head() {
        let may = |metric, rows, purpose| {
            reason_against_a_head(layout(metric), rows, purpose, Choice::Auto).is_none()
        };
        assert!(may(Metric::Cosine, 5000, Purpose::Search));
        assert!(!may(Metric::Cosine, 500, Purpose::Search));
        assert!(!may(Metric::Canberra, 5000, Purpose::Search));
        assert!(!may(Metric::Cosine, 5000, Purpose::AllDistances));
    }
}
