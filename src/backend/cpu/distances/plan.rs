//! Chooses the head, from how often a sample of the rows has each column.
//!
//! A column that a share `d` of the rows have is in about that share of the queries. For each row
//! and query, it costs `d^2` postings in the tail, `d` cells in the head, and one cell in a matrix
//! product. The plan with the least total wins.

use std::cmp::Reverse;

use super::cells::SHORT_HEAD;
use super::columns::ColumnNumbers;
use super::rows::nonzeros;
use super::scratch;
use super::tuning::{
    GEMM_CELL_COST, GROUP, GROUPS_PER_STRIP, HEAD_COST, POSTING_COST, SHORT_CELL_COST, STREAMED_CELL_COST,
    WIDE_CELL_COST,
};
use crate::algebra::number::Real;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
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

#[derive(Default)]
pub(super) struct HeadPlan {
    /// The numbers of the head's columns, rising.
    pub(super) head: Vec<u32>,
    pub(super) by_gemm: bool,
    /// The products in the head, for each row and query.
    pub(super) head_products: f64,
}

impl HeadPlan {
    /// `rows` are the distinct rows. The choice is `Auto`, `Bounds` or `Gemm`.
    pub(super) fn new<T: Real>(
        corpus: &Corpus<T>,
        rows: &[u32],
        numbers: &ColumnNumbers,
        choice: Choice,
    ) -> Result<Self> {
        if choice == Choice::Auto && rows.len() < FEWEST_ROWS {
            return Ok(Self::default());
        }
        let columns = densities(corpus, rows, numbers)?;
        let (size, by_gemm) = match choice {
            Choice::Bounds { head, .. } => (head, false),
            Choice::Gemm { head } => (head, true),
            _ => cheapest(&columns, affordable_head(corpus, rows.len(), numbers)),
        };
        let chosen = &columns[..size.min(columns.len()).min(LARGEST_HEAD)];
        let mut head = scratch::collect(chosen.iter().map(|&(column, _)| column))?;
        head.sort_unstable();
        let products =
            |columns: &[(u32, f64)]| columns.iter().fold(0.0, |sum, (_, density)| sum + density * density);
        log::debug!(
            "the {} most frequent columns hold {:.2} of a pair's {:.2} products",
            head.len(),
            products(chosen),
            products(&columns)
        );
        Ok(Self { by_gemm: by_gemm && !head.is_empty(), head, head_products: products(chosen) })
    }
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

/// The largest head that keeps the index within three times the corpus's bytes, and 16 bytes a row.
fn affordable_head<T: Real>(corpus: &Corpus<T>, distinct_rows: usize, numbers: &ColumnNumbers) -> usize {
    let pattern = &corpus.rows.pattern;
    let allowed =
        3 * (pattern.nnz() * (size_of::<u32>() + size_of::<T>()) + pattern.rows() * size_of::<u32>());
    // A corpus that was centred also keeps a copy of its values.
    let may_be_centred =
        corpus.measure.estimator.as_ref().is_some_and(|estimator| estimator.layout().shift_free);
    let entry_bytes = ENTRY_BYTES + if may_be_centred { size_of::<T>() } else { 0 };
    let taken = pattern.nnz() * entry_bytes + distinct_rows * ROW_BYTES + numbers.len() * COLUMN_BYTES;
    (allowed + 16 * distinct_rows).saturating_sub(taken)
        / (distinct_rows.next_multiple_of(GROUP * GROUPS_PER_STRIP) * size_of::<i16>())
}

/// The size of the head that saves the most time, and whether it goes by a matrix product.
fn cheapest(columns: &[(u32, f64)], largest: usize) -> (usize, bool) {
    let mut best = (0, false);
    let mut best_saving = HEAD_COST;
    let mut products = 0.0;
    let mut entries = 0.0;
    for (size, &(_, density)) in (1..=largest).zip(columns) {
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
