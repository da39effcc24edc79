//! A pass takes some blocks of queries through all segments of an index, so that a segment that waits in host
//! memory is loaded once for all of them.

use std::ops::Range;

use once_cell::sync::OnceCell;

use super::join::{JoinIndex, JoinPlan};
use super::neighbor_index::NeighborIndex;
use super::queries::{CheckedQueries, Queries};
use super::radius::inclusive;
use super::search::Search;
use super::segment::{Segment, Setup};
use super::segment_search::{OwnEngine, SegmentSearch};
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Overlap, Request};
use crate::backend::lists::Lists;
use crate::backend::values::Elementwise;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::{Error, Result, ensure};
use crate::ops::distances::zero_diagonal;

/// A set with at most one of this many live rows is searched through an index of its own. With a larger
/// one, the whole index is searched, and about this many times `k` rows are scored for a list.
const ROWS_PER_MEMBER: usize = 8;

/// A pass holds about this many entries of queries, and at most this many neighbors beside its first block's.
pub(super) const ITEMS_PER_PASS: usize = 1 << 25;

/// Some neighboring queries, by their positions among all, and their rows.
pub(super) type QueryBlock<T> = (Range<usize>, Compressed<T>);

/// Takes how many queries' worth of a pass is done. Its error ends the pass.
pub(super) type Report<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// A search that was checked against its queries and their index.
pub(super) struct SearchJob<T> {
    pub(super) queries: CheckedQueries<T>,
    pub(super) search: Search,
    /// The index's segments, or their parts that a small set leaves or a join has room for.
    pub(super) segments: Vec<Segment<T>>,
    is_restricted: bool,
    pub(super) join: Option<JoinPlan>,
    /// The join's postings, if there is only one segment and that stays loaded.
    kept_postings: OnceCell<JoinIndex>,
    /// One for each segment.
    own_engines: Vec<OwnEngine<T>>,
}

impl<T: Real> SearchJob<T> {
    pub(super) fn new(index: &NeighborIndex<T>, queries: Queries<T>, search: &Search) -> Result<Self> {
        let queries = CheckedQueries::new("search", index, queries, search.first_query_row.unwrap_or(0))?;
        let measure = &index.setup.measure;
        search.check(queries.count, index.shape.0, index.live_rows())?;
        if let Some(radius) = search.radius.filter(|_| index.metric.is_some() && !measure.similarity) {
            let name = &measure.name;
            ensure!(radius >= 0.0, "the radius is {radius}, but {name} is a distance, and so never negative");
        }
        let filters =
            [search.excluded.as_ref().map(Pattern::device), search.among.as_ref().map(|set| set.device())];
        filters.iter().flatten().try_for_each(|device| index.device().check_same("search", device))?;
        queries.check_can_be_rows(search)?;

        let small_set = search.among.as_ref().filter(|set| set.len() * ROWS_PER_MEMBER <= index.live_rows());
        let mut segments = match small_set {
            None => index.segments.clone(),
            Some(set) => {
                let parts = index.segments.iter().map(|segment| set.restrict(segment, &index.setup));
                parts.filter_map(Result::transpose).collect::<Result<_>>()?
            }
        };
        let join = JoinPlan::choose(&queries, search, &segments)?;
        if let Some(plan) = &join {
            segments = plan.fit(segments, index)?;
        }
        let is_restricted = small_set.is_some();
        Ok(Self {
            search: search.clone(),
            own_engines: segments.iter().map(|_| OnceCell::new()).collect(),
            segments,
            is_restricted,
            join,
            kept_postings: OnceCell::new(),
            queries,
        })
    }

    /// Whether each pass must build something for a segment, which many blocks should then share.
    pub(super) fn builds_in_each_pass(&self) -> bool {
        self.segments.iter().any(|segment| segment.engine().is_none())
            || (self.join.is_some() && self.segments.len() > 1)
    }

    /// The most rows that a list can have.
    pub(super) fn longest_list(&self) -> usize {
        self.search.k.unwrap_or(usize::MAX).min(self.queries.index.live_rows())
    }

    /// The lists of the first few blocks: as many as have at most `max_total` neighbors each, and fit a pass
    /// together. If the first block has more, that is [`Error::TooLarge`].
    pub(super) fn pass(
        &self,
        blocks: &[QueryBlock<T>],
        max_total: usize,
        report: Report,
    ) -> Result<Vec<Neighbors<T>>> {
        let index = &self.queries.index;
        let requests: Vec<_> = blocks.iter().map(|block| self.request(block, max_total)).collect();
        if !requests[0].is_ragged() {
            requests[0].check_result_size(blocks[0].0.len() * requests[0].k)?;
        }
        let mut lists: Vec<Option<Neighbors<T>>> = blocks.iter().map(|_| None).collect();
        let segments = if blocks[0].0.is_empty() { &[] } else { &self.segments[..] };
        // A join seldom needs the engine of a segment that it loads.
        let setup = Setup { is_lazy: index.setup.is_lazy || self.join.is_some(), ..index.setup.clone() };
        index.budget.visit_loaded(segments, &setup, |visited, segment| {
            let passing_postings = OnceCell::new();
            let postings = if self.builds_in_each_pass() { &passing_postings } else { &self.kept_postings };
            let with_postings = |plan| {
                Result::Ok((plan, postings.get_or_try_init(|| JoinPlan::index(plan, segment.rows()))?))
            };
            let join = self.join.as_ref().map(with_postings).transpose()?;
            let (mut held, mut done) = (0, 0);
            let all: usize = blocks[..lists.len()].iter().map(|block| block.0.len()).sum();
            for (at, (positions, queries)) in blocks.iter().enumerate().take(lists.len()) {
                let (is_alone, request) = (segments.len() == 1, requests[at]);
                let first_query = request.first_self.filter(|_| self.search.is_of_pairs);
                let has_room = join.is_none() && index.budget.limit.is_none();
                let own_engine = has_room.then_some((&self.own_engines[visited], self.queries.count));
                let search = SegmentSearch {
                    index,
                    segment,
                    is_alone,
                    join,
                    own_engine,
                    queries,
                    request,
                    first_query,
                };
                let best = match search.improve(lists[at].take()) {
                    Err(Error::TooLarge { .. }) if at > 0 => None,
                    best => Some(best?).filter(|best| at == 0 || held + best.total() <= ITEMS_PER_PASS),
                };
                let Some(best) = best else {
                    lists.truncate(at);
                    break;
                };
                (held, done) = (held + best.total(), done + positions.len());
                lists[at] = Some(best);
                report((visited * all + done) / segments.len())?;
            }
            Ok(())
        })?;

        let mut finished = Vec::new();
        for (((positions, queries), request), found) in blocks.iter().zip(requests).zip(lists) {
            let found = found
                .map_or_else(|| Neighbors::none(&index.setup.device, (positions.len(), index.shape.0)), Ok)?;
            let found = self.queries.place_own_rows(&self.search, (positions, queries), found)?;
            match request.check_result_size(found.total()) {
                Err(_) if !finished.is_empty() => break,
                fits => fits.map(|()| finished.push(found))?,
            }
        }
        Ok(finished)
    }

    /// Each segment is still to fill in its own part of the filter.
    fn request<'a>(&'a self, (positions, queries): &'a QueryBlock<T>, max_total: usize) -> Request<'a, T> {
        let search = &self.search;
        let mut request = Request {
            radius: search.radius.map(|radius| inclusive(radius, &self.queries.index.setup.measure)),
            first_self: search.exclude_self.then(|| search.numbers_of(positions).start),
            excluded: search.excluded_from(positions.start, self.queries.count),
            max_total,
            ..Request::nearest(self.longest_list())
        };
        request.filter.among = search.among.as_ref().filter(|_| !self.is_restricted).map(|set| set.bitmap());
        request.filter.overlap =
            search.overlapping.then_some(Overlap { queries, rows: queries, is_shifted: false });
        request
    }
}

impl<T: Real> CheckedQueries<T> {
    /// The distances from one block of queries to all rows.
    pub(super) fn distances(
        &self,
        (positions, queries): &QueryBlock<T>,
        report: Report,
    ) -> Result<DenseMatrix<T>> {
        let index = &self.index;
        let shape = (positions.len(), index.shape.0);
        let cells = match &index.segments[..] {
            _ if shape.0 == 0 || shape.1 == 0 => return DenseMatrix::zeros(&index.device(), shape),
            [alone] if alone.live() == shape.1 => {
                alone.loaded(&index.setup)?.loaded_engine().distances(queries)?
            }
            segments => dispatch!(index.device(), |backend| {
                let mut cells = backend.filled(shape.0 * shape.1, index.worst_distance())?;
                index.budget.visit_loaded(segments, &index.setup, |visited, segment| {
                    let own = segment.loaded_engine().distances(queries)?;
                    backend.spread(&own, segment.numbering(), index.removed.as_ref(), &mut cells)?;
                    report((visited + 1) * shape.0 / segments.len())
                })?;
                cells
            }),
        };
        let mut distances = DenseMatrix::from_rows(shape, cells);
        if self.are_own_rows() && index.setup.measure.hints.needs_direction {
            zero_diagonal(distances.view_mut().slice(0..shape.0, positions.clone())?)?;
        }
        Ok(distances)
    }
}
