//! A search by radius through the [prefix filter](crate::backend::join), in place of a segment's engine.
//!
//! The filter's postings depend on the radius, so each job builds its own. The filter finds pairs with a margin, and
//! the direct path then gives their distances and decides which are within the radius.

mod planner;
mod scaled;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(super) use self::planner::JoinPlan;
use super::segment::Segment;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Filter, Request};
use crate::backend::join::{Join, JoinCounts, JoinRequest, Prefixes};
use crate::backend::lists::Lists;
use crate::backend::structure::{Indices, Structure};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{MAX_SIZE, Result};

/// The postings of some rows, and the ranks of the columns by which queries must be sorted to meet them.
pub(super) struct JoinIndex {
    ranks: Indices,
    prefixes: Prefixes,
}

impl JoinPlan {
    /// The rows are on the device.
    pub(super) fn index<T: Real>(&self, rows: &Compressed<T>) -> Result<JoinIndex> {
        let rows = self.scaling.of_corpus(rows)?;
        dispatch!(rows.device(), |backend| {
            let ranks = backend.column_ranks(&rows.pattern)?;
            Ok(JoinIndex { prefixes: backend.prefixes(&rows, &ranks, self.threshold)?, ranks })
        })
    }

    fn prefixes_of<T: Real>(&self, queries: &Compressed<T>, index: &JoinIndex) -> Result<Prefixes> {
        let queries = self.scaling.of_queries(queries)?;
        dispatch!(queries.device(), |backend| backend.prefixes(&queries, &index.ranks, self.threshold))
    }

    /// Every row of a segment that is within the request's radius and passes its filters, whatever its `k`. With
    /// `first_query`, the number of query 0, a row's number must also be higher than its query's.
    ///
    /// If the filter finds more than the request's `max_total` pairs, this gives how many it had found by then.
    pub(super) fn search<T: Real>(
        &self,
        (index, segment, measure): (&JoinIndex, &Segment<T>, &Arc<Measure>),
        queries: &Compressed<T>,
        request: &Request<T>,
        first_query: Option<usize>,
    ) -> Result<Result<Neighbors<T>, usize>> {
        let count = queries.pattern.rows();
        let Filter { numbering, removed, among, .. } = request.filter;
        let filters = Request {
            first_self: request.first_self,
            excluded: request.excluded,
            max_total: request.max_total,
            filter: Filter { numbering, removed, among, overlap: None, may_run_short: true },
            ..Request::nearest(segment.len())
        };
        let is_same = Arc::ptr_eq(&queries.values, &segment.rows().values) && self.scaling.is_alike();
        let is_one_list = is_same && first_query == Some(0) && numbering.is_none();
        let own = (!is_same).then(|| self.prefixes_of(queries, index)).transpose()?;
        let join = JoinRequest {
            queries: (!is_one_list).then(|| own.as_ref().unwrap_or(&index.prefixes)),
            corpus: &index.prefixes,
            threshold: self.threshold,
            request: &filters,
            first_query,
            expected: (self.share_found * count as f64 * segment.len() as f64) as usize,
        };
        dispatch!(queries.device(), |backend| {
            let (JoinCounts { met, verified, found }, pairs) = backend.join(join)?;
            log::debug!(
                "the join of {count} queries meets {met} postings, verifies {verified} entries and finds {found}"
            );
            let Some([of_pairs, rows]) = pairs else { return Ok(Err(found as usize)) };
            drop(own);

            let sorted = backend.sort(&of_pairs, count)?;
            let (offsets, ids) =
                (backend.compress(&sorted.keys, count)?, backend.gather_indices(&rows, &sorted.order)?);
            let unsorted = segment.scored(measure, queries, offsets, ids)?;
            let within = Request { radius: request.radius, ..Request::nearest(MAX_SIZE) };
            let none = Neighbors::none(&unsorted.device(), (count, segment.len()))?;
            backend.merge([&none, &unsorted], &within, measure.similarity).map(Ok)
        })
    }
}
