//! What a search looks for, and its result as a graph.

use super::row_set::RowSet;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Overlap, Request};
use crate::backend::structure::Structure;
use crate::data::compressed::{Compressed, Csr};
use crate::data::coo::Triplets;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::{MAX_SIZE, Result, check_shapes, ensure};

/// What a search looks for.
///
/// ```
/// use sparring::Search;
///
/// let graph = Search::nearest(10).exclude_self();
/// let duplicates = Search::within(0.1);
/// let best_matches = Search::nearest(3).radius(0.4);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    k: Option<usize>,
    radius: Option<f64>,
    exclude_self: bool,
    excluded: Option<Pattern>,
    pub(super) among: Option<RowSet>,
    overlapping: bool,
    pub(super) first_query_row: Option<usize>,
    max_total: usize,
}

impl Search {
    const EVERYTHING: Self = Self {
        k: None,
        radius: None,
        exclude_self: false,
        excluded: None,
        among: None,
        overlapping: false,
        first_query_row: None,
        max_total: MAX_SIZE,
    };

    /// The `k` nearest rows. Without a radius, `k` runs from 1 to the index's live rows (less one with
    /// [`exclude_self`](Self::exclude_self)); with a radius it is only a cap.
    pub fn nearest(k: usize) -> Self {
        Self { k: Some(k), ..Self::EVERYTHING }
    }

    /// All rows within a [`radius`](Self::radius).
    pub fn within(radius: impl Into<f64>) -> Self {
        Self::EVERYTHING.radius(radius)
    }

    /// Only rows at this distance or nearer; for a similarity, with this value or a larger one.
    /// The radius is first rounded to the matrix's value type.
    pub fn radius(self, radius: impl Into<f64>) -> Self {
        Self { radius: Some(radius.into()), ..self }
    }

    /// Leaves out, for each query, the corpus row with the query's own row number.
    pub fn exclude_self(self) -> Self {
        Self { exclude_self: true, ..self }
    }

    /// Leaves out corpus row `j` for query `i` wherever the pattern has cell `(i, j)`, before the
    /// best `k` are chosen. The pattern has a row for each query given or, for queries in blocks,
    /// for the queries of all blocks.
    pub fn exclude(self, rows: &Pattern) -> Self {
        Self { excluded: Some(rows.clone()), ..self }
    }

    /// Only rows of this set, for every query, before the best `k` are chosen. A list is shorter than
    /// `k` if the set has too few live rows. [`RowSet`] has an example.
    pub fn among(self, rows: &RowSet) -> Self {
        Self { among: Some(rows.clone()), ..self }
    }

    /// Only rows that share a nonzero column with the query, as in a sparse product. So no list is
    /// filled up with rows that have nothing in common with its query, and an empty row matches none.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
    ///
    /// let rows = Csr::from_triplets(&Device::auto(), (3, 2), &[0, 1, 2], &[0, 1, 0], &[1.0f32, 1.0, -2.0])?;
    /// let index = NeighborIndex::new(&rows, Metric::InnerProduct)?;
    /// assert_eq!(index.search(&rows, &Search::nearest(3).overlapping())?.to_host()?.ids(0), [0, 2]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn overlapping(self) -> Self {
        Self { overlapping: true, ..self }
    }

    /// Says that the queries are a block that starts at this row of a larger matrix. Then
    /// [`exclude_self`](Self::exclude_self), [`exclude`](Self::exclude) and error messages count
    /// queries from there.
    pub fn first_query_row(self, row: usize) -> Self {
        Self { first_query_row: Some(row), ..self }
    }

    /// Refuses a result of more neighbors than this, those of all queries together, before it is
    /// allocated. This bounds the memory of a search by radius: try many queries at once, and fewer
    /// if they are refused. The error is [`TooLarge`](crate::Error::TooLarge), whose size may count
    /// only the neighbors found until the search stopped.
    pub fn max_total(self, neighbors: usize) -> Self {
        Self { max_total: neighbors.min(MAX_SIZE), ..self }
    }

    /// Checks the search against its queries and an index that has issued `rows` numbers, of which some
    /// are `live`. Each segment is still to fill in its own part of the filter.
    pub(super) fn request<'a, T: Real>(
        &'a self,
        queries: &'a Compressed<T>,
        rows: usize,
        live: usize,
    ) -> Result<Request<'a, T>> {
        let count = queries.pattern.rows();
        let k = self.k.unwrap_or(usize::MAX);
        let first_query_row = self.first_query_row.unwrap_or(0);
        ensure!(k > 0, "k must be at least 1");
        ensure!(!self.radius.is_some_and(f64::is_nan), "the radius is NaN");
        let (candidates, less) =
            if self.exclude_self { (live.saturating_sub(1), ", less the query itself") } else { (live, "") };
        let kind = if live < rows { "rows that were not removed" } else { "rows" };
        ensure!(
            self.radius.is_some() || k <= candidates,
            "k = {k} is more than the corpus has: {live} {kind}{less}"
        );

        let mut excluded = None;
        if let Some(pattern) = &self.excluded {
            queries.device().check_same("search", &pattern.device())?;
            let first = if pattern.rows() == count { 0 } else { first_query_row };
            let covers = pattern.rows() >= first.saturating_add(count) && pattern.cols() == rows;
            let rule =
                "the pattern to exclude needs a row for each query and a column for each row of the corpus";
            check_shapes("search", pattern.shape(), (first.saturating_add(count), rows), covers, rule)?;
            if pattern.rows() > count && self.first_query_row.is_none() {
                log::warn!(
                    "the pattern to exclude has {} rows for {count} queries, so its first rows are used; \
                     for a block of queries, set Search::first_query_row",
                    pattern.rows()
                );
            }
            excluded = Some((pattern, first));
        }
        let radius = self.radius.map(T::constant);
        let first_self = self.exclude_self.then_some(first_query_row);
        let mut request = Request {
            radius,
            first_self,
            excluded,
            max_total: self.max_total,
            ..Request::nearest(k.min(live))
        };
        if let Some(set) = &self.among {
            queries.device().check_same("search", &set.device())?;
            request.filter.among = Some(set.bitmap());
        }
        request.filter.overlap =
            self.overlapping.then_some(Overlap { queries, rows: queries, is_shifted: false });
        Ok(request)
    }

    /// Warns of a radius that was probably meant for a similarity, once for queries in blocks.
    pub(super) fn warn_of_negative_radius(&self, measure: &Measure) {
        let is_first_block = self.first_query_row.unwrap_or(0) == 0;
        if self.radius.is_some_and(|radius| radius < 0.0) && !measure.similarity && is_first_block {
            log::warn!("the radius is negative, but {} is a distance, so no row is that near", measure.name);
        }
    }
}

impl<T: Real> Neighbors<T> {
    /// The graph with a row for each query, a column for each row of the corpus, and an entry for
    /// each neighbor. Zero distances are stored. [`NeighborIndex`](crate::NeighborIndex) has an example.
    ///
    /// As in every [`Csr`], a row's entries are in order of column, not of distance.
    pub fn to_csr(&self) -> Result<Csr<T>> {
        let device = self.device();
        let rows = dispatch!(device, |backend| backend.expand(&self.offsets, self.total()))?;
        let cols = self.ids.to_device(&device)?;
        let values = self.distances.to_device(&device)?;
        Compressed::from_entries((self.len(), self.corpus_rows), Triplets { rows, cols, values }).map(Csr)
    }
}
