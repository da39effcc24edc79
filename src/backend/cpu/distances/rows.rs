//! Distances computed directly from two sorted rows: by merging them, unless they are [lopsided](super::lopsided).

use rayon::prelude::*;

use super::filter::share_a_column;
use super::lists::{Batching, ListSearch, Searcher};
use super::lopsided::{self, LoadedRow, is_lopsided};
use super::ranking::{Collector, Key, oriented};
use crate::algebra::estimator::Estimator;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::{CompressedView, PatternView};
use crate::backend::distances::{Corpus, Request};
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A thread takes at least this many direct distances.
const PAIRS_PER_TASK: usize = 256;

/// The columns and the values of a row's nonzero entries.
#[inline]
pub(super) fn nonzeros<T: Real>(
    matrix: CompressedView<'_, T>,
    row: usize,
) -> impl Iterator<Item = (u32, f64)> {
    let (columns, values) = matrix.row(row);
    let entries = columns.iter().zip(values).map(|(&column, &value)| (column, value.into()));
    entries.filter(|&(_, value)| value != 0.0)
}

/// A copy of one row's nonzero entries.
#[derive(Default, PartialEq)]
pub(super) struct RowEntries {
    pub(super) columns: Vec<u32>,
    pub(super) values: Vec<f64>,
}

impl RowEntries {
    pub(super) fn load<T: Real>(&mut self, matrix: CompressedView<T>, row: usize) -> Result<()> {
        let (columns, values) = matrix.row(row);
        self.columns.clear();
        self.values.clear();
        host::reserve(&mut self.columns, columns.len())?;
        host::reserve(&mut self.values, columns.len())?;
        if values.iter().fold(false, |any, value| any | value.is_zero()) {
            self.columns.extend(nonzeros(matrix, row).map(|(column, _)| column));
            self.values.extend(nonzeros(matrix, row).map(|(_, value)| value));
        } else {
            self.columns.extend_from_slice(columns);
            self.values.extend(values.iter().map(|&value| value.into()));
        }
        Ok(())
    }
}

/// One thread's scratch for direct distances.
pub(super) struct DirectScorer<'a, T> {
    queries: CompressedView<'a, T>,
    corpus: CompressedView<'a, T>,
    shape: (usize, usize),
    measure: &'a Measure,
    /// The estimator for lopsided pairs, once one came.
    estimator: Option<Option<&'a dyn Estimator>>,
    /// The last query and the last row of the corpus.
    loaded: [LoadedRow; 2],
    aligned: Vec<[f64; 2]>,
}

impl<'a, T: Real> DirectScorer<'a, T> {
    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>) -> Self {
        Self {
            queries: CompressedView::new(queries),
            corpus: CompressedView::new(&corpus.rows),
            shape: corpus.rows.pattern.shape(),
            measure: &corpus.measure,
            estimator: None,
            loaded: Default::default(),
            aligned: Vec::new(),
        }
    }

    fn load(&mut self, query: usize, row: usize) -> Result<()> {
        for (loaded, (matrix, number)) in
            self.loaded.iter_mut().zip([(self.queries, query), (self.corpus, row)])
        {
            if loaded.number.take() != Some(number) {
                loaded.summary = None;
                loaded.entries.load(matrix, number)?;
            }
            loaded.number = Some(number);
        }
        Ok(())
    }

    pub(super) fn share_a_column(&self, query: usize, row: u32) -> bool {
        share_a_column([self.queries.row(query), self.corpus.row(row as usize)])
    }

    /// A lopsided pair costs its shorter row, if the pair before it had the same long one.
    fn distance(&mut self, query: usize, row: usize) -> Result<T> {
        self.load(query, row)?;
        let [a, b] = self.loaded.each_ref().map(|row| row.entries.values.len());
        let narrow = size_of::<T>() == size_of::<f32>();
        if is_lopsided(a.max(b), a.min(b))
            && let Some(estimator) =
                *self.estimator.get_or_insert_with(|| lopsided::faithful_estimator(self.measure))
            && let Some(cost) =
                lopsided::cost(estimator, &mut self.loaded, self.shape.1 as f64, narrow, &mut self.aligned)?
        {
            return Ok(oriented(T::constant(cost), self.measure.similarity));
        }
        self.merged(query, row)
    }

    /// The distance by the metric's definition, at the cost of both rows.
    pub(super) fn merged(&mut self, query: usize, row: usize) -> Result<T> {
        // Most close pairs are a row and itself, or a copy of it. Only a constant row can lack a direction.
        let (_, values) = self.queries.row(query);
        let common = values.first().filter(|_| values.len() == self.shape.1).copied().unwrap_or(T::zero());
        if self.measure.hints.zero_if_equal
            && self.queries.row(query) == self.corpus.row(row)
            && values.iter().any(|&value| value != common)
        {
            return Ok(T::zero());
        }
        self.load(query, row)?;
        let [a, b] = self.loaded.each_ref().map(|row| &row.entries);
        align(a, b, &mut self.aligned)?;
        let distance =
            self.measure.definition.distance(&a.values, &b.values, &mut self.aligned, self.shape.1 as f64);
        // Adding zero turns -0 into 0.
        Ok(T::constant(distance) + T::zero())
    }

    pub(super) fn key(&mut self, query: usize, row: u32) -> Result<Key> {
        Ok(Key::new(oriented(self.distance(query, row as usize)?, self.measure.similarity), row))
    }
}

/// Lists both values of each column where either row has one.
fn align(a: &RowEntries, b: &RowEntries, aligned: &mut Vec<[f64; 2]>) -> Result<()> {
    aligned.clear();
    host::reserve(aligned, a.values.len() + b.values.len())?;
    let mut in_a = 0;
    let mut in_b = 0;
    while let (Some(a_column), Some(b_column)) = (a.columns.get(in_a), b.columns.get(in_b)) {
        let takes = [a_column <= b_column, b_column <= a_column];
        aligned
            .push([if takes[0] { a.values[in_a] } else { 0.0 }, if takes[1] { b.values[in_b] } else { 0.0 }]);
        in_a += usize::from(takes[0]);
        in_b += usize::from(takes[1]);
    }
    aligned.extend(a.values[in_a..].iter().map(|&value| [value, 0.0]));
    aligned.extend(b.values[in_b..].iter().map(|&value| [0.0, value]));
    Ok(())
}

impl<T: Real> Searcher for DirectScorer<'_, T> {
    fn search(&mut self, collectors: &mut [&mut Collector]) -> Result<()> {
        for collector in collectors {
            for row in 0..self.shape.0 as u32 {
                if collector.allows(row) && collector.overlaps(row) {
                    collector.offer(self.key(collector.query, row)?)?;
                }
            }
        }
        Ok(())
    }
}

/// Fills `out` with the distances of some pairs, each a query and a row. `pairs` lists them from a place of
/// `out` on, and has `None` for one to leave out. A thread takes a long run of them, and so seldom changes rows.
fn fill_directly<T: Real, Pairs: Iterator<Item = Option<[usize; 2]>>>(
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    out: &mut [T],
    pairs: impl Fn(usize) -> Pairs + Sync,
) -> Result<()> {
    let new_scorer = || DirectScorer::new(queries, corpus);
    out.par_chunks_mut(PAIRS_PER_TASK).enumerate().try_for_each_init(new_scorer, |direct, (task, part)| {
        for (distance, pair) in part.iter_mut().zip(pairs(task * PAIRS_PER_TASK)) {
            if let Some([query, row]) = pair {
                *distance = direct.distance(query, row)?;
            }
        }
        Ok(())
    })
}

/// The distance for each entry of `pairs`. Those whose long row is the corpus's are taken last, in the order of
/// those rows.
pub(super) fn pair_distances<T: Real>(
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    pairs: &Pattern,
) -> Result<Vec<T>> {
    let [of_queries, of_corpus, partners] =
        [&queries.pattern, &corpus.rows.pattern, pairs].map(PatternView::new);
    let comes_last =
        |[query, row]: [usize; 2]| is_lopsided(of_corpus.entries(row).len(), of_queries.entries(query).len());
    let pairs_from = |entry: usize| {
        let first = pairs.offsets().host().partition_point(|&offset| offset as usize <= entry) - 1;
        (first..pairs.rows()).flat_map(move |query| {
            let done = entry.saturating_sub(partners.entries(query).start);
            partners.row(query)[done..].iter().map(move |&row| [query, row as usize])
        })
    };
    let mut out = host::zeros(pairs.nnz())?;
    if out.is_empty() {
        return Ok(out);
    }
    fill_directly(queries, corpus, &mut out, |entry| {
        pairs_from(entry).map(|pair| (!comes_last(pair)).then_some(pair))
    })?;

    let last = pairs_from(0).enumerate().filter(|&(_, pair)| comes_last(pair));
    let mut last =
        scratch::collect(last.map(|(entry, [query, row])| [row, query, entry].map(|at| at as u32)))?;
    last.par_sort_unstable();
    let mut distances = host::zeros(last.len())?;
    fill_directly(queries, corpus, &mut distances, |first| {
        last[first..].iter().map(|&[row, query, _]| Some([query as usize, row as usize]))
    })?;
    last.iter().zip(distances).for_each(|(&[.., entry], distance)| out[entry as usize] = distance);
    Ok(out)
}

/// The engine without an index.
pub(super) struct DirectEngine<T>(pub(super) Corpus<T>);

impl<T: Real> Engine<T> for DirectEngine<T> {
    fn bytes(&self) -> usize {
        0
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let batching = Batching { most_queries: 16, batches_per_thread: 8, query_bytes: 0 };
        ListSearch { queries, corpus: &self.0, request, batching }
            .search(|| Ok(DirectScorer::new(queries, &self.0)))
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = self.0.rows.pattern.rows();
        let mut out = host::zeros(queries.pattern.rows() * rows)?;
        fill_directly(queries, &self.0, &mut out, |first| {
            (first..).map(move |at| Some([at / rows, at % rows]))
        })?;
        Ok(out.into())
    }
}
