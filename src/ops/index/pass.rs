//! A pass takes some blocks of queries through all segments of an index, so that a segment that waits in host
//! memory is loaded once for all of them. Each engine finds its own lists, and those are merged on the device.
//!
//! Engines choose their arithmetic by their own rows, so two of them may differ in a distance's last
//! digits. Lists that are to be merged therefore get their distances again by the direct path, which
//! depends on the two rows alone. So identical rows tie, whatever their segments.

use std::ops::Range;

use super::neighbor_index::NeighborIndex;
use super::queries::{CheckedQueries, Queries};
use super::radius::{Beyond, engine_slack, inclusive, loosened};
use super::search::Search;
use super::segment::Segment;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Corpus, Filter, Overlap, Request};
use crate::backend::engine::Engine;
use crate::backend::lists::{Lists, Slack};
use crate::backend::selection::Selection;
use crate::backend::structure::Structure;
use crate::backend::values::Elementwise;
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::{Error, MAX_SIZE, Result, ensure};
use crate::ops::distances::zero_diagonal;
use crate::runtime::buffer::Buffer;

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
    /// The index's segments, or their parts that a small set leaves.
    pub(super) segments: Vec<Segment<T>>,
    is_restricted: bool,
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
        let segments = match small_set {
            None => index.segments.clone(),
            Some(set) => {
                let parts = index.segments.iter().map(|segment| set.restrict(segment, &index.setup));
                parts.filter_map(Result::transpose).collect::<Result<_>>()?
            }
        };
        Ok(Self { search: search.clone(), segments, is_restricted: small_set.is_some(), queries })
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
        index.budget.visit_loaded(segments, &index.setup, |visited, segment| {
            let (mut held, mut done) = (0, 0);
            let all: usize = blocks[..lists.len()].iter().map(|block| block.0.len()).sum();
            for (at, (positions, queries)) in blocks.iter().enumerate().take(lists.len()) {
                let best = match self.improve(lists[at].take(), segment, queries, requests[at]) {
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
            let found = found.map_or_else(|| self.no_neighbors(positions.len()), Ok)?;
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

    /// The best lists so far, once one more segment was searched. A full list limits that search.
    fn improve(
        &self,
        best: Option<Neighbors<T>>,
        segment: &Segment<T>,
        queries: &Compressed<T>,
        request: Request<T>,
    ) -> Result<Neighbors<T>> {
        let device = &self.queries.index.setup.device;
        let measure = &self.queries.index.setup.measure;
        let slack = engine_slack::<T>(measure);
        let full = best.as_ref().filter(|best| best.total() >= request.k);
        let radii =
            full.map(|best| dispatch!(device, |backend| backend.radii(best, &request, slack))).transpose()?;
        let mut loose = Request { radii: radii.as_ref(), ..request };
        let radius = request.radius.filter(|_| slack != Slack::NONE);
        if let Some(radius) = radius {
            // The rows just past the radius must not be the reason for a refusal.
            loose.max_total = (2 * request.max_total).saturating_add(segment.len()).min(MAX_SIZE);
            loose.radius = Some(loosened(radius, slack));
        }
        let found = self.search_segment(segment, queries, loose)?;

        let merge = |old: &Neighbors<T>, new: Neighbors<T>| {
            dispatch!(device, |backend| backend.merge([old, &new], &request, measure.similarity))
        };
        if self.segments.len() > 1 {
            let best = best.map_or_else(|| self.no_neighbors(found.len()), Ok)?;
            return match found.total() {
                0 => Ok(best),
                _ => merge(&best, self.renumber(segment, self.recompute(segment, queries, found)?)?),
            };
        }
        let doubtful = radius.map(|radius| self.beyond(radius, &found)).transpose()?.flatten();
        match doubtful {
            None => self.renumber(segment, found),
            Some(doubtful) => {
                self.renumber(segment, merge(&found, self.recompute(segment, queries, doubtful)?)?)
            }
        }
    }

    /// The lists of one loaded segment, in its own row numbers.
    fn search_segment(
        &self,
        segment: &Segment<T>,
        queries: &Compressed<T>,
        request: Request<T>,
    ) -> Result<Neighbors<T>> {
        let k = request.k.min(segment.len());
        let numbering = segment.numbering();
        let filter = Filter {
            numbering: (numbering.last() as usize >= numbering.len()).then_some(numbering),
            removed: self.queries.index.removed.as_ref().filter(|_| segment.removed > 0),
            among: request.filter.among,
            overlap: request.filter.overlap.map(|overlap| Overlap { rows: segment.rows(), ..overlap }),
            may_run_short: k + usize::from(request.first_self.is_some()) > segment.live(),
        };
        let request = Request { k, filter, ..request };
        if !request.is_ragged() {
            request.check_result_size(queries.pattern.rows() * k)?;
        }
        engine_of(segment).search(queries, &request)
    }

    /// The items of each list that lie beyond the radius, if there are any.
    fn beyond(&self, radius: T, found: &Neighbors<T>) -> Result<Option<Neighbors<T>>> {
        let test = Beyond { radius: radius.into(), similarity: self.queries.index.setup.measure.similarity };
        dispatch!(found.device(), |backend| {
            let items = backend.find_nonzeros(&backend.map_by(&found.distances, &test)?)?;
            if items.len() == 0 {
                return Ok(None);
            }
            let queries = backend.gather_indices(&backend.expand(&found.offsets, found.total())?, &items)?;
            Ok(Some(Neighbors {
                corpus_rows: found.corpus_rows,
                offsets: backend.compress(&queries, found.len())?,
                ids: backend.gather_indices(&found.ids, &items)?,
                distances: backend.gather(&found.distances, &items)?,
            }))
        })
    }

    /// The same lists with the direct path's distances, and so perhaps no longer in order.
    fn recompute(
        &self,
        segment: &Segment<T>,
        queries: &Compressed<T>,
        found: Neighbors<T>,
    ) -> Result<Neighbors<T>> {
        let device = found.device();
        let pairs = Pattern::from_canonical(
            segment.len(),
            found.offsets.to_device(&device)?,
            found.ids.to_device(&device)?,
        );
        let corpus =
            Corpus { rows: segment.rows().clone(), measure: self.queries.index.setup.measure.clone() };
        Ok(Neighbors { distances: corpus.pair_distances(queries, &pairs)?, ..found })
    }

    /// A segment's lists in the index's row numbers.
    fn renumber(&self, segment: &Segment<T>, found: Neighbors<T>) -> Result<Neighbors<T>> {
        let numbering = segment.numbering();
        let device = found.device();
        let ids = match (numbering.listed(), numbering.first()) {
            (None, 0) => found.ids,
            (None, first) => dispatch!(device, |backend| backend.shift_up(found.ids, first as usize))?,
            (Some(numbers), _) => dispatch!(device, |backend| backend.gather_indices(numbers, &found.ids))?,
        };
        Ok(Neighbors { ids, corpus_rows: self.queries.index.shape.0, ..found })
    }

    fn no_neighbors(&self, count: usize) -> Result<Neighbors<T>> {
        let index = &self.queries.index;
        Ok(Neighbors {
            corpus_rows: index.shape.0,
            offsets: Buffer::zeros(&index.setup.device, count + 1)?,
            ids: Buffer::zeros(&index.setup.device, 0)?,
            distances: Buffer::zeros(&index.setup.device, 0)?,
        })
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
                engine_of(&alone.loaded(&index.setup)?).distances(queries)?
            }
            segments => dispatch!(index.device(), |backend| {
                let mut cells = backend.filled(shape.0 * shape.1, index.worst_distance())?;
                index.budget.visit_loaded(segments, &index.setup, |visited, segment| {
                    let own = engine_of(segment).distances(queries)?;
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

fn engine_of<T: Real>(segment: &Segment<T>) -> &dyn Engine<T> {
    segment.engine().expect("a segment is loaded before it is searched")
}
