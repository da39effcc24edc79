//! The engine for inner products of rows that seldom share a column, as a graph's do. It multiplies row by row,
//! as Gustavson's algorithm does, and so needs only the transpose of the corpus. Summarizing and sorting the rows
//! for an [index](super::index) would take longer than such a search.

use rayon::prelude::*;

use super::accumulator::SparseAccumulator;
use super::columns::ColumnNumbers;
use super::lists::{Batching, ListSearch, Searcher};
use super::postings::{Cursor, Postings};
use super::ranking::{Collector, Key};
use super::rows::{DirectScorer, nonzeros};
use super::sums::Gains;
use super::tuning::BATCH;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
use crate::backend::cpu::top_products::LONGEST_PLAIN_SUM;
use crate::backend::cpu::transpose::shares_for;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Corpus, Request};
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

pub(super) struct GustavsonEngine<T> {
    corpus: Corpus<T>,
    numbers: ColumnNumbers,
    /// A position is a row's own number.
    postings: Postings,
}

impl<T: Real> GustavsonEngine<T> {
    pub(super) fn new(corpus: &Corpus<T>) -> Result<Self> {
        let pattern = &corpus.rows.pattern;
        let view = CompressedView::new(&corpus.rows);
        let numbers = ColumnNumbers::new(pattern)?;
        let shares = shares_for(pattern.nnz(), numbers.len());
        let entries_of = |share: usize| {
            let rows = share * pattern.rows() / shares..(share + 1) * pattern.rows() / shares;
            let numbers = &numbers;
            rows.flat_map(move |row| {
                nonzeros(view, row).map(move |(column, value)| (row, numbers.of(column), value))
            })
        };
        let mut counts = scratch::collect((0..shares).map(|_| Vec::new()))?;
        counts.par_iter_mut().enumerate().try_for_each(|(share, counts)| {
            *counts = host::zeros::<u32>(numbers.len())?;
            entries_of(share).for_each(|(_, column, _)| counts[column] += 1);
            Ok::<_, Error>(())
        })?;
        let mut postings = Postings::allocate(&mut counts, pattern.rows(), None)?;
        let writer = postings.writer();
        counts.par_iter_mut().enumerate().for_each(|(share, places)| {
            // SAFETY: these are the nonzeros that were counted, in this thread's own rows.
            entries_of(share)
                .for_each(|(row, column, value)| unsafe { writer.add(&mut places[column], row, value) });
        });
        Ok(Self { corpus: corpus.clone(), numbers, postings })
    }

    fn multiplier<'a>(&'a self, queries: &'a Compressed<T>) -> Result<RowMultiplier<'a, T>> {
        Ok(RowMultiplier {
            engine: self,
            queries: CompressedView::new(queries),
            corpus: CompressedView::new(&self.corpus.rows),
            direct: DirectScorer::new(queries, &self.corpus),
            accumulator: SparseAccumulator::default(),
            cursors: Vec::new(),
        })
    }
}

impl<T: Real> Engine<T> for GustavsonEngine<T> {
    fn bytes(&self) -> usize {
        self.numbers.bytes() + self.postings.bytes()
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let batching =
            Batching { most_queries: BATCH / 4, batches_per_thread: 8, query_bytes: size_of::<Collector>() };
        ListSearch { queries, corpus: &self.corpus, request, batching }.search(|| self.multiplier(queries))
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = self.corpus.rows.pattern.rows();
        let mut out = host::zeros(queries.pattern.rows() * rows)?;
        scratch::share(
            out.chunks_mut(rows).enumerate(),
            rayon::current_num_threads(),
            || self.multiplier(queries),
            |multiplier, (query, line)| {
                multiplier.multiply(query, |row, product| {
                    // Adding zero turns -0 into 0.
                    line[row as usize] = product + T::zero();
                    Ok(())
                })
            },
        )?;
        Ok(out.into())
    }
}

/// One thread's scratch.
struct RowMultiplier<'a, T> {
    engine: &'a GustavsonEngine<T>,
    queries: CompressedView<'a, T>,
    corpus: CompressedView<'a, T>,
    direct: DirectScorer<'a, T>,
    accumulator: SparseAccumulator,
    cursors: Vec<Cursor>,
}

impl<T: Real> RowMultiplier<'_, T> {
    /// Gives `take` each row that shares a column with the query, and their inner product.
    #[inline(always)]
    fn multiply(&mut self, query: usize, mut take: impl FnMut(u32, T) -> Result<()>) -> Result<()> {
        let GustavsonEngine { numbers, postings, .. } = self.engine;
        self.cursors.clear();
        host::reserve(&mut self.cursors, self.queries.pattern.entries(query).len())?;
        for (column, value) in nonzeros(self.queries, query) {
            if let Some(cursor) = numbers.find(column).and_then(|column| postings.cursor(column, value)) {
                self.cursors.push(cursor);
            }
        }
        let is_wide = size_of::<T>() == size_of::<f64>();
        let is_long_query = self.cursors.len() > LONGEST_PLAIN_SUM;
        while self.accumulator.add_window(postings, &mut self.cursors, Gains::Products)? {
            for (row, [sum, _]) in self.accumulator.drain() {
                let is_long =
                    || is_long_query && nonzeros(self.corpus, row as usize).nth(LONGEST_PLAIN_SUM).is_some();
                // A sum may overflow on its way to a result that does not.
                let product = match is_wide && (!sum.is_finite() || is_long()) {
                    true => self.direct.merged(query, row as usize)?,
                    false => T::constant(sum),
                };
                take(row, product)?;
            }
        }
        Ok(())
    }
}

impl<T: Real> Searcher for RowMultiplier<'_, T> {
    fn search(&mut self, collectors: &mut [&mut Collector]) -> Result<()> {
        // A column is seldom in the cache, so those of the whole batch are waited for at once.
        let GustavsonEngine { numbers, postings, .. } = self.engine;
        for collector in &*collectors {
            let columns = self.queries.pattern.row(collector.query).iter();
            columns
                .filter_map(|&column| numbers.find(column))
                .for_each(|column| postings.prefetch_column(column));
        }
        for collector in collectors {
            // Most rows fall short of the last in the list, which is quicker to see without their keys.
            let last_of =
                |collector: &Collector| (T::constant(-collector.threshold.cost()), collector.threshold.row());
            let mut last = last_of(collector);
            self.multiply(collector.query, |row, product| {
                if !((product < last.0) | (product == last.0) & (row > last.1)) {
                    collector.offer(Key::new(-product, row))?;
                    last = last_of(collector);
                }
                Ok(())
            })?;
            if collector.needs_shared_entry() {
                continue;
            }
            // All other rows tie at 0.
            for row in 0..postings.rows() as u32 {
                let key = Key::new(0.0, row);
                if key >= collector.threshold {
                    break;
                }
                if !self.direct.share_a_column(collector.query, row) {
                    collector.offer(key)?;
                }
            }
        }
        Ok(())
    }
}
