//! The engine that searches through an [`InvertedIndex`].

use std::sync::atomic::{AtomicUsize, Ordering};

use super::head::{Head, TOGETHER};
use super::index::InvertedIndex;
use super::lists::{self, Batching, ListSearch};
use super::products::Products;
use super::ranking::Collector;
use super::sweep::Sweep;
use super::tuning::BATCH;
use crate::algebra::estimator::Estimator;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Purpose, Request};
use crate::backend::engine::{Choice, Engine};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A head is tried out by searching for this many of the corpus's rows, and this many neighbors.
const TRIAL_QUERIES: usize = 8;
const TRIAL_NEIGHBORS: usize = 10;

/// What a query takes in a batch, beside its entries, its list and its head.
const QUERY_BYTES: usize = 512;

pub(super) struct IndexEngine<T> {
    corpus: Corpus<T>,
    index: InvertedIndex,
}

impl<T: Real> IndexEngine<T> {
    pub(super) fn new(
        corpus: &Corpus<T>,
        estimator: &dyn Estimator,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Self> {
        let engine =
            Self { corpus: corpus.clone(), index: InvertedIndex::build(corpus, estimator, purpose, choice)? };
        let name = &corpus.measure.name;
        let Some(head) = &engine.index.head else {
            log::debug!("{name} adds all postings");
            return Ok(engine);
        };
        if choice == Choice::Auto && !engine.head_pays(head)? {
            log::debug!("{name} gives up its head, whose bounds leave too many rows to score");
            drop(engine);
            return Self::new(corpus, estimator, purpose, Choice::Postings);
        }
        let way = if head.by_gemm { "a matrix product" } else { "16-bit products" };
        log::debug!(
            "{name} bounds a head of {} columns by {way}, and adds the other postings",
            head.columns.len()
        );
        Ok(engine)
    }

    /// Whether the rows that a few searches leave to score cost under half of the postings that the
    /// head saves. They do not if the lift is loose, or if rows differ by less than the cells' error.
    fn head_pays(&self, head: &Head) -> Result<bool> {
        let ids = &self.index.ids;
        let request = Request::<T>::nearest(TRIAL_NEIGHBORS);
        let work = AtomicUsize::new(0);
        let new_sweep = || Sweep::new(&self.corpus.rows, &self.corpus, &self.index);
        lists::share(0..TRIAL_QUERIES, rayon::current_num_threads(), new_sweep, |sweep, trial| {
            let row = ids[(2 * trial + 1) * ids.len() / (2 * TRIAL_QUERIES)] as usize;
            sweep.pass(&mut [&mut Collector::new(&request, false, row, request.k, usize::MAX)], 1)?;
            work.fetch_add(std::mem::take(&mut sweep.scorer.work), Ordering::Relaxed);
            Ok(())
        })?;
        let scoring = (work.into_inner() / TRIAL_QUERIES) as f64;
        let saved = head.saved_products * ids.len() as f64;
        log::debug!("a trial query scores rows worth {scoring:.0} postings, and saves {saved:.0}");
        Ok(scoring < saved / 2.0)
    }

    fn batching(&self) -> Batching {
        let Some(head) = &self.index.head else {
            return Batching { most_queries: BATCH / 4, batches_per_thread: 8, query_bytes: QUERY_BYTES };
        };
        let query_bytes = QUERY_BYTES + head.columns.len() * size_of::<f64>() + Products::query_bytes(head);
        Batching { most_queries: BATCH, batches_per_thread: if head.by_gemm { 1 } else { 2 }, query_bytes }
    }
}

impl<T: Real> Engine<T> for IndexEngine<T> {
    fn bytes(&self) -> usize {
        self.index.bytes()
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let lists = ListSearch { queries, corpus: &self.corpus, request, batching: self.batching() };
        lists.search(|| Sweep::new(queries, &self.corpus, &self.index))
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = self.corpus.rows.pattern.rows();
        let mut out = host::zeros(queries.pattern.rows() * rows)?;
        let threads = rayon::current_num_threads();
        let together = (queries.pattern.rows() / threads).clamp(1, TOGETHER);
        lists::share(
            out.chunks_mut(together * rows).enumerate(),
            threads,
            || Sweep::new(queries, &self.corpus, &self.index),
            |sweep, (task, lines)| {
                sweep.distances(task * together..task * together + lines.len() / rows, lines)
            },
        )?;
        Ok(out.into())
    }
}
