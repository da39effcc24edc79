//! Searching one segment for one block of queries, and merging its lists with those found so far.
//!
//! Engines choose their arithmetic by their own rows, so two of them may differ in a distance's last
//! digits. Lists that are to be merged therefore get their distances again by the direct path, which
//! depends on the two rows alone. So identical rows tie, whatever their segments.

use once_cell::sync::OnceCell;

use super::join::{JoinIndex, JoinPlan};
use super::neighbor_index::NeighborIndex;
use super::radius::{Beyond, engine_slack, loosened};
use super::segment::Segment;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Filter, Overlap, Request};
use crate::backend::engine::Engine;
use crate::backend::lists::{Lists, Slack};
use crate::backend::selection::Selection;
use crate::backend::structure::{Indices, Structure};
use crate::backend::values::Elementwise;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{MAX_SIZE, Result};

/// A join finds all pairs before the best `k` are chosen. It leaves a block to the engine once it has found this many
/// for each neighbor that is wanted, or this many at least.
const PAIRS_PER_NEIGHBOR: usize = 8;
const PAIRS_ALWAYS_JOINED: usize = 1 << 24;

/// The engine that a segment has built for one search alone, once it is known whether that was worth it.
pub(super) type OwnEngine<T> = OnceCell<Option<Box<dyn Engine<T>>>>;

pub(super) struct SegmentSearch<'a, T> {
    pub(super) index: &'a NeighborIndex<T>,
    /// It is loaded.
    pub(super) segment: &'a Segment<T>,
    /// Whether the search visits no other.
    pub(super) is_alone: bool,
    pub(super) join: Option<(&'a JoinPlan, &'a JoinIndex)>,
    /// With the number of the search's queries. Absent if there is no room for one.
    pub(super) own_engine: Option<(&'a OwnEngine<T>, usize)>,
    pub(super) queries: &'a Compressed<T>,
    pub(super) request: Request<'a, T>,
    /// The number of query 0, if a row's number must be higher than its query's.
    pub(super) first_query: Option<usize>,
}

impl<T: Real> SegmentSearch<'_, T> {
    /// The best lists so far, once this segment was searched too.
    pub(super) fn improve(&self, best: Option<Neighbors<T>>) -> Result<Neighbors<T>> {
        let shape = (self.queries.pattern.rows(), self.index.shape.0);
        let found = match self.by_join()? {
            Some(found) if self.is_alone && !self.is_capped() => return self.renumber(found),
            Some(found) => self.renumber(found)?,
            None if self.is_alone => {
                return self.later_rows(self.renumber(self.settle_radius(self.by_engine(None)?)?)?);
            }
            None => self.later_rows(self.renumber(self.recompute(self.by_engine(best.as_ref())?)?)?)?,
        };
        let best = best.map_or_else(|| Neighbors::none(&self.index.setup.device, shape), Ok)?;
        if found.total() == 0 { Ok(best) } else { self.merge(&best, &found) }
    }

    /// Whether `k` may shorten a list.
    fn is_capped(&self) -> bool {
        self.request.k < self.index.live_rows()
    }

    /// The request in the segment's own terms. Rows that are dropped afterwards must not be the reason for a refusal.
    fn own_request(&self) -> Request<'_, T> {
        let Self { segment, request, .. } = self;
        let k = request.k.min(segment.len());
        let numbering = segment.numbering();
        let filter = Filter {
            numbering: (numbering.last() as usize >= numbering.len()).then_some(numbering),
            removed: self.index.removed.as_ref().filter(|_| segment.removed > 0),
            among: request.filter.among,
            overlap: request.filter.overlap.map(|overlap| Overlap { rows: segment.rows(), ..overlap }),
            may_run_short: k + usize::from(request.first_self.is_some()) > segment.live(),
        };
        let factor = if self.first_query.is_some() { 4 } else { 2 };
        let room = (factor * request.max_total).saturating_add(segment.len()).min(MAX_SIZE);
        Request {
            k,
            filter,
            max_total: if request.radius.is_some() { room } else { request.max_total },
            ..*request
        }
    }

    /// All rows within the radius, in order and with the direct path's distances, unless that is left to the engine.
    fn by_join(&self) -> Result<Option<Neighbors<T>>> {
        let Some((plan, index)) = self.join else { return Ok(None) };
        let mut request = self.own_request();
        if self.is_capped() {
            let wanted = self.queries.pattern.rows().saturating_mul(request.k);
            request.max_total =
                wanted.saturating_mul(PAIRS_PER_NEIGHBOR).clamp(PAIRS_ALWAYS_JOINED, MAX_SIZE);
        }
        match plan.search(
            (index, self.segment, &self.index.setup.measure),
            self.queries,
            &request,
            self.first_query,
        )? {
            Ok(found) => Ok(Some(found)),
            Err(_) if self.is_capped() => Ok(None),
            Err(found) => self.request.check_result_size(found).map(|()| None),
        }
    }

    /// The engine's lists, which may go a little past the radius. A full list among the `best` limits the search.
    fn by_engine(&self, best: Option<&Neighbors<T>>) -> Result<Neighbors<T>> {
        let slack = engine_slack::<T>(&self.index.setup.measure);
        let radii =
            |best| dispatch!(self.index.setup.device, |backend| backend.radii(best, &self.request, slack));
        let radii = best.filter(|best| best.total() >= self.request.k).map(radii).transpose()?;
        let radius = self.request.radius.map(|radius| loosened(radius, slack));
        let request = Request { radius, radii: radii.as_ref(), ..self.own_request() };
        if !request.is_ragged() {
            request.check_result_size(self.queries.pattern.rows() * request.k)?;
        }
        let engine = self.segment.loaded_engine();
        let build = |(own, count)| {
            OnceCell::get_or_try_init(own, || engine.for_search(self.queries, &request, count))
        };
        let own = self.own_engine.map(build).transpose()?.and_then(Option::as_deref);
        own.unwrap_or(engine).search(self.queries, &request)
    }

    /// The engine's lists, with each row past the radius computed again, and dropped if it is still past it.
    fn settle_radius(&self, found: Neighbors<T>) -> Result<Neighbors<T>> {
        let measure = &self.index.setup.measure;
        let Some(radius) = self.request.radius.filter(|_| engine_slack::<T>(measure) != Slack::NONE) else {
            return Ok(found);
        };
        let test = Beyond { radius: radius.into(), similarity: measure.similarity };
        let beyond = dispatch!(found.device(), |backend| backend
            .find_nonzeros(&backend.map_by(&found.distances, &test)?))?;
        if beyond.len() == 0 {
            Ok(found)
        } else {
            self.merge(&found, &self.recompute(found.items(&beyond)?)?)
        }
    }

    /// The same lists with the direct path's distances, and so perhaps no longer in order.
    fn recompute(&self, found: Neighbors<T>) -> Result<Neighbors<T>> {
        if found.total() == 0 {
            return Ok(found);
        }
        self.segment.scored(&self.index.setup.measure, self.queries, found.offsets, found.ids)
    }

    /// The segment's lists in the index's row numbers.
    fn renumber(&self, found: Neighbors<T>) -> Result<Neighbors<T>> {
        let numbering = self.segment.numbering();
        let device = found.device();
        let ids = match (numbering.listed(), numbering.first()) {
            (None, 0) => found.ids,
            (None, first) => dispatch!(device, |backend| backend.shift_up(found.ids, first as usize))?,
            (Some(numbers), _) => dispatch!(device, |backend| backend.gather_indices(numbers, &found.ids))?,
        };
        Ok(Neighbors { ids, corpus_rows: self.index.shape.0, ..found })
    }

    /// The same lists, less the rows that do not follow their query if only those are wanted.
    fn later_rows(&self, found: Neighbors<T>) -> Result<Neighbors<T>> {
        let Some(first) = self.first_query else { return Ok(found) };
        let later: Indices = dispatch!(found.device(), |backend| {
            backend.find_band(
                &backend.expand(&found.offsets, found.total())?,
                &found.ids,
                first as i32 + 1..=i32::MAX,
            )
        })?;
        found.items(&later)
    }

    fn merge(&self, sorted: &Neighbors<T>, others: &Neighbors<T>) -> Result<Neighbors<T>> {
        let request = Request { max_total: self.own_request().max_total, ..self.request };
        let similarity = self.index.setup.measure.similarity;
        dispatch!(sorted.device(), |backend| backend.merge([sorted, others], &request, similarity))
    }
}
