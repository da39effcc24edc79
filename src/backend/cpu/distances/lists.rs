//! Shares a search's queries among threads, in batches that keep its memory bounded, and assembles
//! the lists.
//!
//! Lists of unknown length are first counted, so that the result is sized, or refused, before it is
//! allocated. Short ones are kept meanwhile; the others are searched again.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::ranking::{Collector, Key, oriented};
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::PatternView;
use crate::backend::distances::{Corpus, Request};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{MAX_SIZE, Result};
use crate::runtime::host;

/// The batches of all threads together take at most this much, unless one query alone needs more.
/// With [`KEPT_NEIGHBORS`], a search stays within 256 MB.
const BATCH_BYTES: usize = 176 << 20;

/// What a thread takes whatever its batch: the sums of a tile, and the panels of a matrix product.
const THREAD_BYTES: usize = 2 << 20;

/// What a query takes for each of its entries.
const ENTRY_BYTES: usize = 32;

/// Counted lists are kept up to this many neighbors in all. One list may take twice its share of
/// those, or [`KEPT_LIST`] if that is more.
const KEPT_NEIGHBORS: usize = 1 << 22;
const KEPT_LIST: usize = 2048;

/// How an engine likes its queries.
#[derive(Clone, Copy)]
pub(super) struct Batching {
    pub(super) most_queries: usize,
    /// More batches even out the threads' work, and fewer share more of it.
    pub(super) batches_per_thread: usize,
    /// What a query takes beside its entries and its list.
    pub(super) query_bytes: usize,
}

/// One thread's way to fill the collectors of a batch.
pub(super) trait Searcher {
    fn search(&mut self, collectors: &mut [&mut Collector]) -> Result<()>;
}

/// Some neighboring queries, and their lists if those are known.
struct QueryBatch {
    queries: Range<usize>,
    bytes: usize,
    kept: Option<Vec<Key>>,
}

/// A search of one engine.
pub(super) struct ListSearch<'a, T> {
    pub(super) queries: &'a Compressed<T>,
    pub(super) corpus: &'a Corpus<T>,
    pub(super) request: &'a Request<'a, T>,
    pub(super) batching: Batching,
}

impl<'a, T: Real> ListSearch<'a, T> {
    pub(super) fn search<S: Searcher>(
        &self,
        searcher: impl Fn() -> Result<S> + Sync,
    ) -> Result<Neighbors<T>> {
        let count = self.queries.pattern.rows();
        let mut lengths = host::tabulate(count, |_| self.request.k as u32)?;
        let counted = match self.request.is_ragged() {
            true => self.count(&mut lengths, &searcher)?,
            false => vec![QueryBatch { queries: 0..count, bytes: 0, kept: None }],
        };
        let offsets = self.request.list_offsets(lengths.iter().map(|&length| length as usize))?;

        let mut batches = Vec::new();
        for batch in counted {
            match batch.kept {
                Some(_) => scratch::push(&mut batches, batch)?,
                None => self.plan(
                    batch.queries,
                    |query| Collector::room_for(lengths[query] as usize),
                    &mut batches,
                )?,
            }
        }
        let mut ids = host::zeros(offsets[count] as usize)?;
        let mut distances = host::zeros(ids.len())?;
        let ends =
            scratch::collect([0].into_iter().chain(batches.iter().map(|batch| offsets[batch.queries.end])))?;
        let threads = threads_for(&batches);
        let tasks =
            batches.into_iter().zip(host::cut(&mut ids, &ends)?).zip(host::cut(&mut distances, &ends)?);
        scratch::share(tasks, threads, &searcher, |searcher, ((batch, ids), distances)| {
            self.fill(searcher, batch, &lengths, ids, distances)
        })?;
        let corpus_rows = self.corpus.rows.pattern.rows();
        Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
    }

    /// Cuts queries into batches, given how many keys each query may hold.
    fn plan(
        &self,
        queries: Range<usize>,
        room: impl Fn(usize) -> usize,
        batches: &mut Vec<QueryBatch>,
    ) -> Result<()> {
        let pattern = &self.queries.pattern;
        let threads = rayon::current_num_threads();
        let parts = threads * self.batching.batches_per_thread;
        let most_queries = pattern.rows().div_ceil(parts).min(self.batching.most_queries);
        let most_entries = pattern.nnz() / parts * 2;
        let most_bytes = (BATCH_BYTES / threads).max(2 * THREAD_BYTES) - THREAD_BYTES;
        let mut batch = QueryBatch { queries: queries.start..queries.start, bytes: 0, kept: None };
        let mut entries = 0;
        for query in queries {
            let length = PatternView::new(pattern).entries(query).len();
            // A vector that grows by doubling may take twice its keys.
            let bytes = self.batching.query_bytes + length * ENTRY_BYTES + 2 * room(query) * size_of::<Key>();
            let is_full = batch.queries.len() == most_queries
                || entries > most_entries
                || batch.bytes + bytes > most_bytes;
            if is_full && !batch.queries.is_empty() {
                let next = QueryBatch { queries: query..query, bytes: 0, kept: None };
                scratch::push(batches, std::mem::replace(&mut batch, next))?;
                entries = 0;
            }
            batch.queries.end += 1;
            batch.bytes += bytes;
            entries += length;
        }
        scratch::push(batches, batch)
    }

    /// Finds the length of each list. It stops as soon as they are too many for the caller's own limit.
    fn count<S: Searcher>(
        &self,
        lengths: &mut [u32],
        searcher: impl Fn() -> Result<S> + Sync,
    ) -> Result<Vec<QueryBatch>> {
        let k = self.request.k;
        let room = Collector::room_for(k).min(KEPT_LIST.max(2 * KEPT_NEIGHBORS / lengths.len()));
        let mut batches = Vec::new();
        self.plan(0..lengths.len(), |_| room, &mut batches)?;
        let ends =
            scratch::collect([0].into_iter().chain(batches.iter().map(|batch| batch.queries.end as u32)))?;
        let found = AtomicUsize::new(0);
        let held = AtomicUsize::new(0);
        let threads = threads_for(&batches);
        scratch::share(
            batches.iter_mut().zip(host::cut(lengths, &ends)?),
            threads,
            searcher,
            |searcher, (batch, lengths)| {
                let mut collectors =
                    scratch::collect(batch.queries.clone().map(|query| self.collector(query, k, room)))?;
                self.search_batch(searcher, &mut collectors)?;
                lengths.iter_mut().zip(&collectors).for_each(|(length, list)| *length = list.len() as u32);
                let total = collectors.iter().map(Collector::len).sum();
                if self.request.max_total < MAX_SIZE {
                    self.request.check_result_size(found.fetch_add(total, Ordering::Relaxed) + total)?;
                }
                if collectors.iter_mut().all(|collector| collector.sorted().is_some())
                    && held.fetch_add(total, Ordering::Relaxed) + total <= KEPT_NEIGHBORS
                {
                    let kept = batch.kept.insert(host::with_capacity(total)?);
                    collectors.iter_mut().filter_map(Collector::sorted).for_each(|keys| kept.extend(keys));
                }
                Ok(())
            },
        )?;
        Ok(batches)
    }

    /// Writes a batch's part of the result.
    fn fill(
        &self,
        searcher: &mut impl Searcher,
        batch: QueryBatch,
        lengths: &[u32],
        ids: &mut [u32],
        distances: &mut [T],
    ) -> Result<()> {
        let mut places = ids.iter_mut().zip(distances);
        let mut write = |keys: &[Key]| {
            for (key, (id, distance)) in keys.iter().zip(&mut places) {
                *id = key.row();
                *distance = oriented(T::constant(key.cost()), self.corpus.measure.similarity);
            }
        };
        if let Some(keys) = batch.kept {
            write(&keys);
            return Ok(());
        }
        let wanted = batch.queries.map(|query| (query, lengths[query] as usize)).filter(|&(_, k)| k > 0);
        let mut collectors = scratch::collect(wanted.map(|(query, k)| self.collector(query, k, usize::MAX)))?;
        self.search_batch(searcher, &mut collectors)?;
        collectors.iter_mut().filter_map(Collector::sorted).for_each(write);
        Ok(())
    }

    /// Fills a batch's collectors. Its empty queries all take their rows from one search.
    fn search_batch(&self, searcher: &mut impl Searcher, collectors: &mut [Collector]) -> Result<()> {
        let pattern = PatternView::new(&self.queries.pattern);
        let mut empty = host::with_capacity(collectors.len())?;
        let mut others = host::with_capacity(collectors.len())?;
        for collector in collectors {
            let is_shared = pattern.entries(collector.query).is_empty()
                && collector.is_unfiltered()
                && collector.k <= KEPT_LIST;
            if is_shared { &mut empty } else { &mut others }.push(collector);
        }
        searcher.search(&mut others)?;
        // One more row makes up for a query's own.
        let Some(mut shared) =
            empty.iter().max_by_key(|collector| collector.k).map(|longest| longest.unfiltered(longest.k + 1))
        else {
            return Ok(());
        };
        // Each query may have a radius of its own.
        shared.threshold = empty.iter().map(|collector| collector.threshold).fold(shared.threshold, Key::max);
        searcher.search(&mut [&mut shared])?;
        let keys = shared.sorted().unwrap_or_default();
        empty.into_iter().try_for_each(|collector| keys.iter().try_for_each(|&key| collector.offer(key)))
    }

    fn collector(&self, query: usize, k: usize, room: usize) -> Collector<'a> {
        Collector::new(self.request, self.corpus.measure.similarity, query, k, room)
    }
}

/// As many threads as the largest batch leaves memory for.
fn threads_for(batches: &[QueryBatch]) -> usize {
    let largest = batches.iter().map(|batch| batch.bytes).max().unwrap_or(0);
    (BATCH_BYTES / (THREAD_BYTES + largest)).clamp(1, rayon::current_num_threads())
}
