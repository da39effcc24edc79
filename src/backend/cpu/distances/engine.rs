//! The engine that searches through an [`InvertedIndex`].

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::head::TOGETHER;
use super::index::InvertedIndex;
use super::lists::{Batching, ListSearch};
use super::planner::head_pays;
use super::prefix::{PrefixPlan, PrefixSearcher};
use super::products::Products;
use super::ranking::Collector;
use super::sweep::Sweep;
use super::tuning::BATCH;
use crate::algebra::estimator::Estimator;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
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

#[derive(Clone)]
pub(super) struct IndexEngine<T> {
    corpus: Corpus<T>,
    index: Arc<InvertedIndex>,
    choice: Choice,
}

impl<T: Real> IndexEngine<T> {
    pub(super) fn new(
        corpus: &Corpus<T>,
        estimator: &dyn Estimator,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Self> {
        let index = Arc::new(InvertedIndex::build(corpus, estimator, purpose, choice)?);
        let engine = Self { corpus: corpus.clone(), index, choice };
        if let (Choice::Auto, Some(head)) = (choice, &engine.index.head)
            && !head_pays(head.saved_products * engine.index.ids.len() as f64, engine.trial_scoring()?)
        {
            drop(engine);
            return Self::new(corpus, estimator, purpose, Choice::Postings);
        }
        Ok(engine)
    }

    /// What scoring costs a search for one of the corpus's rows, in postings.
    fn trial_scoring(&self) -> Result<f64> {
        let ids = &self.index.ids;
        let request = Request::<T>::nearest(TRIAL_NEIGHBORS);
        let work = AtomicUsize::new(0);
        let new_sweep = || Sweep::new(&self.corpus.rows, &self.corpus, &self.index);
        scratch::share(0..TRIAL_QUERIES, rayon::current_num_threads(), new_sweep, |sweep, trial| {
            let row = ids[(2 * trial + 1) * ids.len() / (2 * TRIAL_QUERIES)] as usize;
            sweep.pass(&mut [&mut Collector::new(&request, false, row, request.k, usize::MAX)], 1)?;
            work.fetch_add(std::mem::take(&mut sweep.scorer.work), Ordering::Relaxed);
            Ok(())
        })?;
        Ok((work.into_inner() / TRIAL_QUERIES) as f64)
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

    fn for_search(
        &self,
        queries: &Compressed<T>,
        request: &Request<T>,
        count: usize,
    ) -> Result<Option<Box<dyn Engine<T>>>> {
        let plan = PrefixPlan::choose((&self.corpus, &self.index), (queries, count), request, self.choice)?;
        Ok(plan.map(|plan| Box::new(PrefixEngine { plan, sweeping: self.clone() }) as _))
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = self.corpus.rows.pattern.rows();
        let mut out = host::zeros(queries.pattern.rows() * rows)?;
        let threads = rayon::current_num_threads();
        let together = (queries.pattern.rows() / threads).clamp(1, TOGETHER);
        scratch::share(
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

/// Searches by the [prefix filter](super::prefix), and sweeps the index for the queries that do not suit it.
struct PrefixEngine<T> {
    plan: PrefixPlan,
    sweeping: IndexEngine<T>,
}

impl<T: Real> Engine<T> for PrefixEngine<T> {
    fn bytes(&self) -> usize {
        self.sweeping.bytes()
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let IndexEngine { corpus, index, .. } = &self.sweeping;
        let lists = ListSearch { queries, corpus, request, batching: self.sweeping.batching() };
        lists.search(|| PrefixSearcher::new(&self.plan, queries, corpus, index))
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        self.sweeping.distances(queries)
    }
}
