//! What a search looks for.

use std::ops::Range;

use super::row_set::RowSet;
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
    pub(super) k: Option<usize>,
    pub(super) radius: Option<f64>,
    pub(super) exclude_self: bool,
    pub(super) self_first: bool,
    pub(super) is_of_pairs: bool,
    pub(super) excluded: Option<Pattern>,
    pub(super) among: Option<RowSet>,
    pub(super) overlapping: bool,
    pub(super) first_query_row: Option<usize>,
    pub(super) max_total: usize,
}

impl Search {
    const EVERYTHING: Self = Self {
        k: None,
        radius: None,
        exclude_self: false,
        self_first: false,
        is_of_pairs: false,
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

    /// Each pair of the corpus's rows within a [`radius`](Self::radius), once: a query gets only the rows that have a
    /// higher number than its own. The queries must be rows of the corpus, as for [`exclude_self`](Self::exclude_self).
    /// It is [`NeighborIndex::pairs`](crate::NeighborIndex::pairs), for filters and for blocks.
    pub fn pairs(radius: impl Into<f64>) -> Self {
        Self { is_of_pairs: true, exclude_self: true, ..Self::within(radius) }
    }

    /// Only rows at this distance or nearer; for a similarity, with this value or a larger one.
    /// A row exactly at the radius is kept, whatever the rounding. Under a built-in distance, a negative
    /// radius is an error.
    pub fn radius(self, radius: impl Into<f64>) -> Self {
        Self { radius: Some(radius.into()), ..self }
    }

    /// Leaves out, for each query, the corpus row with the query's own row number.
    ///
    /// The queries must be the corpus's rows or its first ones, as they are or scaled. Other queries are an error,
    /// unless [`first_query_row`](Self::first_query_row) says which rows of the corpus they stand for.
    pub fn exclude_self(self) -> Self {
        Self { exclude_self: true, ..self }
    }

    /// Starts each list with the query's own row, even among its copies, as UMAP and scikit-learn take a graph.
    /// The exceptions are a row that a filter leaves out, and one that another row outranks, as under
    /// `inner_product`. The queries must be rows of the corpus, as for [`exclude_self`](Self::exclude_self).
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
    ///
    /// let copies = Csr::from_triplets(&Device::auto(), (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32; 3])?;
    /// let index = NeighborIndex::new(&copies, Metric::Euclidean)?;
    /// assert_eq!(index.search(&copies, &Search::nearest(2).self_first())?.to_host()?.ids(2), [2, 0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn self_first(self) -> Self {
        Self { self_first: true, ..self }
    }

    /// Leaves out corpus row `j` for query `i` wherever the pattern has cell `(i, j)`, before the
    /// best `k` are chosen. The pattern has a row for each query given or, with
    /// [`first_query_row`](Self::first_query_row), for the queries of all blocks.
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

    /// The most neighbors that one result may hold, those of all its queries together. This bounds the memory
    /// of a search by radius. [`search`](crate::NeighborIndex::search) refuses a larger result with
    /// [`TooLarge`](crate::Error::TooLarge), whose size may count only the neighbors found until it stopped.
    /// [`search_blocks`](crate::NeighborIndex::search_blocks) makes its blocks small enough.
    pub fn max_total(self, neighbors: usize) -> Self {
        Self { max_total: neighbors.min(MAX_SIZE), ..self }
    }

    /// Checks the search against `count` queries and an index that has issued `rows` numbers, of which some
    /// are `live`.
    pub(super) fn check(&self, count: usize, rows: usize, live: usize) -> Result<()> {
        let k = self.k.unwrap_or(usize::MAX);
        ensure!(k > 0, "k must be at least 1");
        ensure!(!self.radius.is_some_and(f64::is_nan), "the radius is NaN");
        ensure!(!(self.exclude_self && self.self_first), "exclude_self and self_first contradict each other");
        let (candidates, less) =
            if self.exclude_self { (live.saturating_sub(1), ", less the query itself") } else { (live, "") };
        let kind = if live < rows { "rows that were not removed" } else { "rows" };
        ensure!(
            self.radius.is_some() || k <= candidates,
            "k = {k} is more than the corpus has: {live} {kind}{less}"
        );

        let Some(pattern) = &self.excluded else { return Ok(()) };
        let end = self.numbers_of(&(0..count)).end;
        let is_of_all_blocks = self.first_query_row.is_some() && pattern.rows() >= end;
        let fits = (pattern.rows() == count || is_of_all_blocks) && pattern.cols() == rows;
        let rule = "the pattern to exclude needs a row for each query and a column for each row of the corpus; \
                    for a block of queries, give first_query_row";
        check_shapes("search", pattern.shape(), (end, rows), fits, rule)
    }

    /// The row numbers that the queries at some positions stand for.
    pub(super) fn numbers_of(&self, positions: &Range<usize>) -> Range<usize> {
        let first = self.first_query_row.unwrap_or(0);
        first.saturating_add(positions.start)..first.saturating_add(positions.end)
    }

    /// The pattern to exclude, and its row for the query at a position among `count`.
    pub(super) fn excluded_from(&self, position: usize, count: usize) -> Option<(&Pattern, usize)> {
        let pattern = self.excluded.as_ref()?;
        let skipped = if pattern.rows() == count { 0 } else { self.first_query_row.unwrap_or(0) };
        Some((pattern, skipped + position))
    }
}
