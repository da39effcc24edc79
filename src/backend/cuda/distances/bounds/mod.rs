//! The bounds engine bounds the frequent columns on tensor cores, walks only the others, and scores exactly
//! the few rows that could still rank. Its kernels are `kernels/bounds_*.cu`.
//!
//! It leaves to the postings engine whatever that does better: all distances, a few queries, long lists,
//! and queries whose bounds rule out too little. Both give the same bits.

mod forecast;
mod head;
mod index;
mod passes;
mod screens;
mod shape;
mod surveyed;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use once_cell::sync::OnceCell;

pub(super) use self::forecast::Forecast;
use self::index::Index;
use self::passes::Passes;
pub(super) use self::shape::Shape;
pub(super) use self::surveyed::Surveyed;
use super::batch::{Batch, Part, batches};
use super::postings::Postings;
use super::search::search;
use super::sink::Sink;
use super::sorted_rows::SortedRows;
use super::survey::Survey;
use super::tuning::BATCHES_OF_REST;
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::distances::Request;
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::cublas;

pub(super) struct Bounds<T> {
    rows: Arc<SortedRows<T>>,
    shape: Shape,
    /// Absent if a test forced this engine, which then answers every query that it can.
    forecast: Option<Forecast>,
    index: Index,
    /// Built by the first call that needs it.
    postings: OnceCell<Postings<T>>,
    /// After bounds have lost to the postings engine, this many batches go straight there.
    rest: AtomicUsize,
}

impl<T: Real> Bounds<T> {
    /// The survey counted the columns, the rows are sorted, and their formula has a lift and a bound.
    pub(super) fn build(
        session: &Cuda,
        rows: Arc<SortedRows<T>>,
        survey: &Survey,
        shape: Shape,
        forecast: Option<Forecast>,
    ) -> Result<Self> {
        let index = Index::build(session, &rows, survey, shape)?;
        Ok(Self { rows, shape, forecast, index, postings: OnceCell::new(), rest: AtomicUsize::new(0) })
    }

    fn postings(&self) -> Result<&Postings<T>> {
        self.postings.get_or_try_init(|| Postings::build(&Cuda::new(self.rows.gpu)?, self.rows.clone()))
    }

    /// Why the postings engine should take a whole search, if it should.
    fn reason_to_decline(&self, forecast: Forecast, queries: usize) -> Option<&'static str> {
        if !forecast.pays(&self.rows.gpu.limits, queries) {
            return Some("the queries are few or short, or their lists long");
        }
        (self.shape.by_cublas && cublas::library().is_err()).then_some("cuBLAS is missing")
    }

    fn scan_batch(
        &self,
        passes: &Passes<T>,
        queries: &Compressed<T>,
        part: Part,
        sink: &mut Sink<T>,
    ) -> Result<()> {
        let Passes { session, request, forecast, .. } = *passes;
        let range = part.rows.clone();
        if self.rest.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |rest| rest.checked_sub(1)).is_ok() {
            log::debug!("search: the postings engine answers, as bounds ruled out too little of late");
            return self.postings()?.scan(session, queries, range, None, request, sink);
        }
        let mark = match sink {
            Sink::Places(_) => None,
            Sink::Collected(found) => Some(found.mark(session)?),
        };
        let count = range.len();
        let outcome = passes.search(&Batch::new(session, &self.rows, queries, part)?, sink)?;
        log::debug!(
            "search: bounds left {} entries a query to score, and deferred {} of {count} queries",
            outcome.scored_entries / count,
            outcome.deferred_queries
        );

        // What was collected for one query cannot be taken back, so its whole batch is done again.
        let mark = mark.filter(|_| outcome.any_unfinished);
        let redone = if mark.is_some() { 1.0 } else { outcome.deferred_share };
        if forecast.is_some_and(|forecast| forecast.has_lost(outcome.scored_entries / count, redone)) {
            self.rest.store(BATCHES_OF_REST, Ordering::Relaxed);
        }
        if outcome.deferred_queries == 0 {
            return Ok(());
        }
        let mut wanted = Some(&outcome.is_deferred);
        if let (Sink::Collected(found), Some(mark)) = (&mut *sink, mark) {
            found.rewind(session, &mark, range.clone())?;
            wanted = None;
        }
        self.postings()?.scan(session, queries, range, wanted, request, sink)
    }
}

impl<T: Real> Engine<T> for Bounds<T> {
    fn bytes(&self) -> usize {
        self.rows.bytes() + self.index.bytes() + self.postings.get().map_or(0, Postings::own_bytes)
    }

    fn bytes_to_come(&self) -> usize {
        self.forecast.filter(|_| self.postings.get().is_none()).map_or(0, |forecast| forecast.postings_bytes)
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let count = queries.pattern.rows();
        let forecast = self.forecast.map(|forecast| forecast.for_search(&queries.pattern, request));
        if let Some(reason) = forecast.and_then(|forecast| self.reason_to_decline(forecast, count)) {
            log::debug!("search: the postings engine answers, as {reason}");
            return self.postings()?.search(queries, request);
        }
        let session = &Cuda::new(self.rows.gpu)?;
        let passes =
            Passes { session, rows: &self.rows, index: &self.index, shape: self.shape, request, forecast };
        search(session, &self.rows.corpus, count, request, |range, sink| {
            let parts = batches(&queries.pattern, range, passes.most_queries(sink))?;
            parts.into_iter().try_for_each(|part| self.scan_batch(&passes, queries, part, sink))
        })
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        self.postings()?.distances(queries)
    }
}

/// The structs that only this engine's kernels take.
#[cfg(test)]
pub(super) fn twins() -> [crate::runtime::cuda::layout::Listed; 4] {
    use crate::runtime::cuda::layout::listed;
    [
        listed::<index::RawIndex>(),
        listed::<index::RawHead>(),
        listed::<screens::RawScreens>(),
        listed::<passes::Pass>(),
    ]
}
