//! Distances computed directly, by merging two sorted rows. A pair costs the entries of both.

use rayon::prelude::*;

use super::lists::{Batching, ListSearch, Searcher};
use super::ranking::{Collector, Key, oriented};
use super::scratch;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Corpus, Request};
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A thread takes this many of a query's direct distances.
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
        scratch::reserve(&mut self.columns, columns.len())?;
        scratch::reserve(&mut self.values, columns.len())?;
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
    /// The query whose entries are in `a`.
    loaded: Option<usize>,
    a: RowEntries,
    b: RowEntries,
    aligned: Vec<[f64; 2]>,
}

impl<'a, T: Real> DirectScorer<'a, T> {
    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>) -> Self {
        Self {
            queries: CompressedView::new(queries),
            corpus: CompressedView::new(&corpus.rows),
            shape: corpus.rows.pattern.shape(),
            measure: &corpus.measure,
            loaded: None,
            a: RowEntries::default(),
            b: RowEntries::default(),
            aligned: Vec::new(),
        }
    }

    pub(super) fn distance(&mut self, query: usize, row: usize) -> Result<T> {
        // Most close pairs are a row and itself, or a copy of it. Only a constant row can lack a direction.
        let (_, values) = self.queries.row(query);
        let common = values.first().filter(|_| values.len() == self.shape.1).copied().unwrap_or(T::zero());
        if self.measure.hints.zero_if_equal
            && self.queries.row(query) == self.corpus.row(row)
            && values.iter().any(|&value| value != common)
        {
            return Ok(T::zero());
        }
        if self.loaded.take() != Some(query) {
            self.a.load(self.queries, query)?;
        }
        self.loaded = Some(query);
        self.b.load(self.corpus, row)?;
        align(&self.a, &self.b, &mut self.aligned)?;
        let columns = self.shape.1 as f64;
        let distance =
            self.measure.definition.distance(&self.a.values, &self.b.values, &mut self.aligned, columns);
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
    scratch::reserve(aligned, a.values.len() + b.values.len())?;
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
                if collector.allows(row) {
                    collector.offer(self.key(collector.query, row)?)?;
                }
            }
        }
        Ok(())
    }
}

/// Fills `line` with the query's distances to the rows `partner(0), partner(1), ...`.
pub(super) fn fill_directly<T: Real>(
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    query: usize,
    line: &mut [T],
    partner: impl Fn(usize) -> usize + Sync,
) -> Result<()> {
    line.par_chunks_mut(PAIRS_PER_TASK).enumerate().try_for_each(|(task, part)| {
        let mut direct = DirectScorer::new(queries, corpus);
        for (at, distance) in (task * PAIRS_PER_TASK..).zip(part) {
            *distance = direct.distance(query, partner(at))?;
        }
        Ok(())
    })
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
        let lines = out.par_chunks_mut(rows).enumerate();
        lines.try_for_each(|(query, line)| fill_directly(queries, &self.0, query, line, |at| at))?;
        Ok(out.into())
    }
}
