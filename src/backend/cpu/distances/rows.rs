//! Distances computed directly, by merging two sorted rows. A pair costs the entries of both.

use super::ranking::{Key, Selection, oriented};
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;

/// One thread's scratch for direct distances.
pub(super) struct Direct<'a, T> {
    queries: CompressedView<'a, T>,
    corpus: CompressedView<'a, T>,
    shape: (usize, usize),
    measure: &'a Measure,
    values: [Vec<f64>; 2],
    aligned: Vec<[f64; 2]>,
}

/// The columns and the values of a row's nonzero entries.
pub(super) fn nonzeros<T: Real>(
    matrix: CompressedView<'_, T>,
    row: usize,
) -> impl Iterator<Item = (u32, f64)> {
    let (columns, values) = matrix.row(row);
    columns
        .iter()
        .zip(values)
        .map(|(&column, &value)| (column, value.into()))
        .filter(|&(_, value)| value != 0.0)
}

impl<'a, T: Real> Direct<'a, T> {
    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>) -> Self {
        Self {
            queries: CompressedView::new(queries),
            corpus: CompressedView::new(&corpus.rows),
            shape: corpus.rows.pattern.shape(),
            measure: &corpus.measure,
            values: Default::default(),
            aligned: Vec::new(),
        }
    }

    pub(super) fn distance(&mut self, query: usize, row: usize) -> T {
        let mut rows = [nonzeros(self.queries, query), nonzeros(self.corpus, row)].map(Iterator::peekable);
        self.values.iter_mut().for_each(Vec::clear);
        self.aligned.clear();
        while let Some(next) = rows.iter_mut().filter_map(|entries| Some(entries.peek()?.0)).min() {
            self.aligned.push([0, 1].map(|side| {
                let value = rows[side].next_if(|&(column, _)| column == next).map(|(_, value)| value);
                self.values[side].extend(value);
                value.unwrap_or(0.0)
            }));
        }
        let [a, b] = &self.values;
        // Adding zero turns -0 into 0.
        T::constant(self.measure.definition.distance(a, b, &mut self.aligned, self.shape.1 as f64))
            + T::zero()
    }

    pub(super) fn key(&mut self, query: usize, row: u32) -> Key {
        Key::new(oriented(self.distance(query, row as usize), self.measure.similarity), row)
    }

    pub(super) fn search(&mut self, selection: &mut Selection) {
        for row in 0..self.shape.0 as u32 {
            if selection.allows(row) {
                selection.offer(self.key(selection.query, row));
            }
        }
    }
}
