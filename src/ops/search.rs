//! Exact nearest neighbors.

use crate::algebra::measure::Measure;
use crate::algebra::metric::IntoMetric;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Corpus, Purpose, Request};
use crate::backend::engine::{Choice, Engine};
use crate::backend::structure::Structure;
use crate::backend::values::Norm;
use crate::data::compressed::{Compressed, Csr};
use crate::data::coo::Triplets;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::{MAX_SIZE, Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;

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
    first_query_row: Option<usize>,
    max_total: usize,
}

impl Search {
    const EVERYTHING: Self = Self {
        k: None,
        radius: None,
        exclude_self: false,
        excluded: None,
        first_query_row: None,
        max_total: MAX_SIZE,
    };

    /// The `k` nearest rows. Without a radius, `k` runs from 1 to the corpus's rows (less one with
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

    /// Checks the search against its queries and the number of the corpus's rows.
    fn request<T: Real>(&self, queries: &Csr<T>, rows: usize) -> Result<Request<'_, T>> {
        let count = queries.shape().0;
        let k = self.k.unwrap_or(usize::MAX);
        let first_query_row = self.first_query_row.unwrap_or(0);
        ensure!(k > 0, "k must be at least 1");
        ensure!(!self.radius.is_some_and(f64::is_nan), "the radius is NaN");
        let (candidates, less) =
            if self.exclude_self { (rows.saturating_sub(1), ", less the query itself") } else { (rows, "") };
        ensure!(
            self.radius.is_some() || k <= candidates,
            "k = {k} is more than the corpus has: {rows} rows{less}"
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
        Ok(Request { k: k.min(rows), radius, first_self, excluded, max_total: self.max_total })
    }

    /// Warns of a radius that was probably meant for a similarity, once for queries in blocks.
    fn warn_of_negative_radius(&self, measure: &Measure) {
        let is_first_block = self.first_query_row.unwrap_or(0) == 0;
        if self.radius.is_some_and(|radius| radius < 0.0) && !measure.similarity && is_first_block {
            log::warn!("the radius is negative, but {} is a distance, so no row is that near", measure.name);
        }
    }
}

/// The rows of a matrix, ready to be searched under one metric. Build it once, and search it many
/// times, from any thread.
///
/// Search is exact: rows that share no column with a query compete too. No queries x corpus matrix
/// is ever stored.
///
/// ```
/// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
///
/// // Three points on a line: 1, 2 and 5.
/// let points = Csr::from_triplets(&Device::auto(), (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32, 2.0, 5.0])?;
/// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
///
/// let found = index.search(&points, &Search::nearest(2).exclude_self())?.to_host()?;
/// assert_eq!((found.ids(2), found.distances(2)), (&[1, 0][..], &[3.0, 4.0][..]));
///
/// let graph = index.search(&points, &Search::within(1.0))?.to_csr()?;
/// assert_eq!(graph.to_host()?.values(), [0.0, 1.0, 1.0, 0.0, 0.0]);
///
/// let last_row = index.distances(&points.slice_rows(2..3)?)?;
/// assert_eq!(last_row.to_vec()?, [4.0, 3.0, 0.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub struct NeighborIndex<T> {
    corpus: Corpus<T>,
    engine: Box<dyn Engine<T>>,
}

debug_summary!([T: Real] NeighborIndex<T>: shape, device, memory_bytes);

impl<T: Real> NeighborIndex<T> {
    /// Builds the index on the corpus's device. It shares the corpus's arrays.
    pub fn new(corpus: &Csr<T>, metric: impl IntoMetric) -> Result<Self> {
        Self::with_engine(corpus, metric, Choice::Auto)
    }

    pub(crate) fn with_engine(corpus: &Csr<T>, metric: impl IntoMetric, choice: Choice) -> Result<Self> {
        let checked = Corpus::new(corpus, metric)?;
        warn_of_empty_rows(corpus, &checked.measure)?;
        let engine = checked.engine(Purpose::Search, choice)?;
        Ok(Self { corpus: checked, engine })
    }

    /// Rows and columns of the corpus.
    pub fn shape(&self) -> (usize, usize) {
        self.corpus.rows.pattern.shape()
    }

    /// Where the index lives.
    pub fn device(&self) -> Device {
        self.corpus.rows.device()
    }

    /// The memory that the index takes beside the corpus.
    pub fn memory_bytes(&self) -> usize {
        self.engine.bytes()
    }

    /// The neighbors of each row of `queries`. One result holds at most 2^31 - 1 of them.
    pub fn search(&self, queries: &Csr<T>, search: &Search) -> Result<Neighbors<T>> {
        let device = self.device();
        let count = queries.shape().0;
        let corpus_rows = self.shape().0;
        self.corpus.check_queries("search", queries, search.first_query_row.unwrap_or(0))?;
        let request = search.request(queries, corpus_rows)?;
        search.warn_of_negative_radius(&self.corpus.measure);
        if !request.is_ragged() {
            request.check_result_size(count * request.k)?;
        }
        if count == 0 || corpus_rows == 0 {
            let offsets = Buffer::zeros(&device, count + 1)?;
            let ids = Buffer::zeros(&device, 0)?;
            return Ok(Neighbors { corpus_rows, offsets, ids, distances: Buffer::zeros(&device, 0)? });
        }
        self.engine.search(&queries.0, &request)
    }

    /// The distance from each row of `queries` to each row of the corpus: the way to take a large
    /// result in blocks of rows.
    pub fn distances(&self, queries: &Csr<T>) -> Result<DenseMatrix<T>> {
        self.corpus.check_queries("distances", queries, 0)?;
        self.corpus.distances(&*self.engine, queries)
    }
}

/// The metrics that divide by a row's size. Only a convention puts two empty rows at distance 0.
const RELATIVE_METRICS: [&str; 8] =
    ["cosine", "correlation", "braycurtis", "jaccard", "dice", "hellinger", "jensenshannon", "kl_divergence"];

/// Counts the rows without a nonzero, if the warning would be shown.
fn warn_of_empty_rows<T: Real>(corpus: &Csr<T>, measure: &Measure) -> Result<()> {
    if !(log::log_enabled!(log::Level::Warn) && RELATIVE_METRICS.contains(&measure.name.as_str())) {
        return Ok(());
    }
    let rows = corpus.shape().0;
    let empty = rows - corpus.row_norms(Norm::Max)?.to_sparse()?.nnz();
    if empty > 0 {
        log::warn!(
            "empty rows in the corpus: {empty} of {rows}; under {}, they are at distance 0 from any \
             empty query, and look like perfect matches",
            measure.name
        );
    }
    Ok(())
}

impl<T: Real> Neighbors<T> {
    /// The graph with a row for each query, a column for each row of the corpus, and an entry for
    /// each neighbor. Zero distances are stored. [`NeighborIndex`] has an example.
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
