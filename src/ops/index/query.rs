//! Searching an index: each segment's engine finds its own lists, and those are merged on the device.
//!
//! Engines choose their arithmetic by their own rows, so two of them may differ in a distance's last
//! digits. Lists that are to be merged therefore get their distances again by the direct path, which
//! depends on the two rows alone. So identical rows tie, whatever their segments.

use std::sync::Arc;

use super::neighbor_index::NeighborIndex;
use super::search::Search;
use super::segment::Segment;
use crate::algebra::metric::Metric;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Corpus, Distances, Filter, Overlap, Request};
use crate::backend::engine::Engine;
use crate::backend::lists::{Lists, Slack};
use crate::backend::structure::Structure;
use crate::backend::values::Elementwise;
use crate::data::compressed::{Compressed, Csr};
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::data::vector::SparseVector;
use crate::error::{Error, Result};
use crate::ops::distances::{check_columns, check_values};
use crate::ops::example::example;
use crate::runtime::buffer::Buffer;

/// A set with at most one of this many live rows is searched through an index of its own. With a larger
/// one, the whole index is searched, and about this many times `k` rows are scored for a list.
const ROWS_PER_MEMBER: usize = 8;

impl<T: Real> NeighborIndex<T> {
    /// The neighbors of each row of `queries`. One result holds at most 2^31 - 1 of them.
    pub fn search(&self, queries: &Csr<T>, search: &Search) -> Result<Neighbors<T>> {
        let count = queries.shape().0;
        let queries = &self.checked_queries("search", queries, search.first_query_row.unwrap_or(0))?;
        let mut request = search.request(queries, self.shape.0, self.live_rows())?;
        search.warn_of_negative_radius(&self.setup.measure);
        if !request.is_ragged() {
            request.check_result_size(count * request.k)?;
        }

        let mut restricted = Vec::new();
        let mut segments = &self.segments;
        if let Some(set) = search.among.as_ref().filter(|set| set.len() * ROWS_PER_MEMBER <= self.live_rows())
        {
            for segment in &self.segments {
                restricted.extend(set.restrict(segment, &self.setup)?);
            }
            segments = &restricted;
            request.filter.among = None;
        }
        match &segments[..] {
            _ if count == 0 => self.no_neighbors(count),
            [] => self.no_neighbors(count),
            [alone] => {
                let alone = alone.loaded(&self.setup)?;
                self.renumber(&alone, self.search_segment(&alone, queries, request)?)
            }
            several => self.search_each(several, queries, request),
        }
    }

    /// [`search`](Self::search) for one query, which is list 0 of the result.
    ///
    #[doc = example!(Csr,
        "let query = SparseVector::new(&device, 2, &[0], &[1.0])?;"
        "let found = NeighborIndex::new(&a, Metric::Cosine)?.search_vector(&query, &Search::nearest(1))?;"
        "assert_eq!(found.to_host()?.ids(0), [1]);")]
    pub fn search_vector(&self, query: &SparseVector<T>, search: &Search) -> Result<Neighbors<T>> {
        self.search(&query.to_row()?, search)
    }

    /// The distance from each row of `queries` to each row of the corpus: the way to take a large
    /// result in blocks of rows. A removed row is infinitely far; under a similarity, at minus infinity.
    pub fn distances(&self, queries: &Csr<T>) -> Result<DenseMatrix<T>> {
        let shape = (queries.shape().0, self.shape.0);
        let queries = &self.checked_queries("distances", queries, 0)?;
        if shape.0 == 0 || shape.1 == 0 {
            return DenseMatrix::zeros(&self.device(), shape);
        }
        if let [alone] = &self.segments[..]
            && alone.live() == shape.1
        {
            return Ok(DenseMatrix::from_rows(
                shape,
                engine_of(&alone.loaded(&self.setup)?).distances(queries)?,
            ));
        }
        let worst =
            T::constant(if self.setup.measure.similarity { f64::NEG_INFINITY } else { f64::INFINITY });
        let mut cells = dispatch!(self.device(), |backend| backend.filled(shape.0 * shape.1, worst))?;
        self.budget.take_turns(&self.segments, &self.setup, |segment| {
            let own = engine_of(segment).distances(queries)?;
            let removed = self.removed.as_ref();
            dispatch!(self.device(), |backend| backend.spread(&own, segment.numbering(), removed, &mut cells))
        })?;
        Ok(DenseMatrix::from_rows(shape, cells))
    }

    /// The queries, as wide as the engines. `first_row` is the number that messages give the first.
    fn checked_queries(
        &self,
        operation: &'static str,
        queries: &Csr<T>,
        first_row: usize,
    ) -> Result<Compressed<T>> {
        queries.device().check_same(operation, &self.device())?;
        check_columns(operation, queries.shape(), self.shape)?;
        if !self.segments.iter().any(|segment| Arc::ptr_eq(&queries.0.values, &segment.rows().values)) {
            check_values(queries, &self.setup.measure, "the queries", first_row)?;
        }
        Ok(queries.0.clone().with_cols(self.setup.width))
    }

    fn no_neighbors(&self, count: usize) -> Result<Neighbors<T>> {
        let device = &self.setup.device;
        Ok(Neighbors {
            corpus_rows: self.shape.0,
            offsets: Buffer::zeros(device, count + 1)?,
            ids: Buffer::zeros(device, 0)?,
            distances: Buffer::zeros(device, 0)?,
        })
    }

    /// Merges each segment's lists into the best so far. A full list then limits the next segment's search.
    fn search_each(
        &self,
        segments: &[Segment<T>],
        queries: &Compressed<T>,
        request: Request<T>,
    ) -> Result<Neighbors<T>> {
        let slack = self.slack();
        let loose = Request { radius: request.radius.map(|radius| loosened(radius, slack)), ..request };
        let mut best = self.no_neighbors(queries.pattern.rows())?;
        self.budget.take_turns(segments, &self.setup, |segment| {
            let attempt = |request: Request<T>, slack| {
                let may_be_full = best.total() >= request.k;
                let radii = || dispatch!(self.device(), |backend| backend.radii(&best, &request, slack));
                let radii = may_be_full.then(radii).transpose()?;
                self.search_segment(segment, queries, Request { radii: radii.as_ref(), ..request })
            };
            let found = match attempt(loose, slack) {
                // The rows just past the radius must not be the reason for a refusal.
                Err(Error::TooLarge { .. }) if request.radius.is_some() => attempt(request, Slack::NONE),
                found => found,
            }?;
            if found.total() > 0 {
                let found = self.renumber(segment, self.recompute(segment, queries, found)?)?;
                let similarity = self.setup.measure.similarity;
                best =
                    dispatch!(self.device(), |backend| backend.merge([&best, &found], &request, similarity))?;
            }
            Ok(())
        })?;
        Ok(best)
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
            removed: self.removed.as_ref().filter(|_| segment.removed > 0),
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

    /// The same lists with the direct path's distances, and so perhaps no longer in order.
    fn recompute(
        &self,
        segment: &Segment<T>,
        queries: &Compressed<T>,
        found: Neighbors<T>,
    ) -> Result<Neighbors<T>> {
        let device = self.device();
        let pairs = Pattern::from_canonical(
            segment.len(),
            found.offsets.to_device(&device)?,
            found.ids.to_device(&device)?,
        );
        let corpus = Corpus { rows: segment.rows().clone(), measure: self.setup.measure.clone() };
        let distances = dispatch!(device, |backend| backend.pair_distances(queries, &corpus, &pairs))?;
        Ok(Neighbors { distances, ..found })
    }

    /// A segment's lists in the index's row numbers.
    fn renumber(&self, segment: &Segment<T>, found: Neighbors<T>) -> Result<Neighbors<T>> {
        let numbering = segment.numbering();
        let ids = match (numbering.listed(), numbering.first()) {
            (None, 0) => found.ids,
            (None, first) => dispatch!(self.device(), |backend| backend.shift_up(found.ids, first as usize))?,
            (Some(numbers), _) => {
                dispatch!(self.device(), |backend| backend.gather_indices(numbers, &found.ids))?
            }
        };
        Ok(Neighbors { ids, corpus_rows: self.shape.0, ..found })
    }

    /// How far an engine's distance may lie from the direct one: the accuracy of `docs/metrics.md`.
    fn slack(&self) -> Slack {
        use Metric::{Correlation, Cosine, Hellinger, JensenShannon, KlDivergence};

        let [relative, absolute] =
            if size_of::<T>() == size_of::<f32>() { [1e-4, 1e-5] } else { [1e-10, 1e-12] };
        let may_add =
            matches!(self.metric, Some(Cosine | Correlation | Hellinger | JensenShannon | KlDivergence));
        let outward = if self.setup.measure.similarity { -1.0 } else { 1.0 };
        Slack { relative: outward * relative, absolute: if may_add { absolute } else { 0.0 } }
    }
}

fn engine_of<T: Real>(segment: &Segment<T>) -> &dyn Engine<T> {
    segment.engine().expect("a segment is loaded before it is searched")
}

/// A radius within which an engine finds every row that is within `radius` by the direct path. It is
/// not taken up to 1, where many metrics have all the rows that share no column with the query.
fn loosened<T: Real>(radius: T, slack: Slack) -> T {
    let loose = slack.loosen(radius);
    if radius < T::one() && loose >= T::one() { radius } else { loose }
}
