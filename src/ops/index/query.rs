//! The calls that search an index.

use super::blocks::{self, Blocks};
use super::neighbor_index::NeighborIndex;
use super::pass::SearchJob;
use super::queries::{CheckedQueries, Queries};
use super::search::Search;
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::data::compressed::Csr;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::vector::SparseVector;
use crate::error::{Result, ensure};
use crate::ops::example::example;
use crate::ops::precompiled::precompiled;

impl<T: Real> NeighborIndex<T> {
    /// The neighbors of each row of `queries`, as one result. That holds at most 2^31 - 1 of them, and
    /// [`search_blocks`](Self::search_blocks) any number.
    pub fn search(&self, queries: &Csr<T>, search: &Search) -> Result<Neighbors<T>> {
        queries.device().check_same("search", &self.device())?;
        self.search_all(queries.into(), search)
    }

    /// [`search`](Self::search) with [the index's own rows](Queries::own_rows) as the queries.
    ///
    #[doc = example!(Csr,
        "let nearest = NeighborIndex::new(&a, Metric::Cosine)?.search_self(&Search::nearest(1).exclude_self())?;"
        "assert_eq!(nearest.to_host()?.ids(0), [1]);")]
    pub fn search_self(&self, search: &Search) -> Result<Neighbors<T>> {
        self.search_all(Queries::own_rows(), search)
    }

    /// All pairs of the index's rows within a radius. Each stands once, in the list of its lower row, nearest first.
    /// With [`Search::pairs`], they can be filtered or taken in blocks. `docs/joins.md` says when this is quick.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex};
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (4, 1), &[0, 1, 2, 3], &[0; 4], &[1.0f32, 9.0, 3.0, 2.0])?;
    /// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
    /// let pairs = index.pairs(1.0)?.to_host()?;
    /// assert_eq!([0, 1, 2, 3].map(|row| pairs.ids(row)), [&[3][..], &[], &[3], &[]]);
    /// assert_eq!(index.groups(1.0)?, [0, 1, 0, 0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn pairs(&self, radius: impl Into<f64>) -> Result<Neighbors<T>> {
        self.search_self(&Search::pairs(radius))
    }

    fn search_all(&self, queries: Queries<T>, search: &Search) -> Result<Neighbors<T>> {
        let run =
            precompiled!(search_whole: fn(&NeighborIndex<T>, Queries<T>, &Search) -> Result<Neighbors<T>>);
        run(self, queries, search)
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

    /// A search of any size, as a stream of blocks of queries and their lists. All arguments are checked now.
    ///
    /// A block holds at most 2^23 neighbors, or one query's, and at most [`Search::max_total`]. Rows past the
    /// index's [memory limit](crate::IndexOptions::memory_limit) are loaded once for many blocks, so give it all
    /// your queries at once.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex, Queries, Search};
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32, 2.0, 5.0])?;
    /// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
    /// for block in index.search_blocks(Queries::own_rows(), &Search::within(3.0).exclude_self())? {
    ///     let (queries, found) = block?;
    ///     for (query, (ids, distances)) in queries.zip(found.to_host()?.iter()) {
    ///         println!("{query}: {ids:?} at {distances:?}");
    ///     }
    /// }
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn search_blocks(
        &self,
        queries: impl Into<Queries<T>>,
        search: &Search,
    ) -> Result<Blocks<Neighbors<T>>> {
        let start = precompiled!(search_in_blocks: fn(&NeighborIndex<T>, Queries<T>, &Search) -> Result<Blocks<Neighbors<T>>>);
        start(self, queries.into(), search)
    }

    /// The distance from each row of `queries` to each row of the corpus. A removed row is at the
    /// [worst distance](Self::worst_distance).
    pub fn distances(&self, queries: &Csr<T>) -> Result<DenseMatrix<T>> {
        precompiled!(distances_whole: fn(&NeighborIndex<T>, &Csr<T>) -> Result<DenseMatrix<T>>)(self, queries)
    }

    /// [`distances`](Self::distances) of any size, as a stream of blocks of at most 2^25 cells, or of one row.
    ///
    #[doc = example!(Csr,
        "for block in NeighborIndex::new(&a, Metric::Manhattan)?.distance_blocks(&a)? {"
        "    let (queries, distances) = block?;"
        "    assert_eq!(distances.shape(), (queries.len(), 2));"
        "}")]
    pub fn distance_blocks(&self, queries: impl Into<Queries<T>>) -> Result<Blocks<DenseMatrix<T>>> {
        let start = precompiled!(distances_in_blocks: fn(&NeighborIndex<T>, Queries<T>) -> Result<Blocks<DenseMatrix<T>>>);
        start(self, queries.into())
    }
}

/// The job of [`search_in_blocks`], with all queries in one block wherever that can be.
fn search_whole<T: Real>(
    index: &NeighborIndex<T>,
    queries: Queries<T>,
    search: &Search,
) -> Result<Neighbors<T>> {
    let job = SearchJob::new(index, queries, search)?;
    if job.queries.are_own_rows() && index.segments.len() > 1 {
        // The rows may be too many for one matrix, or for the device.
        let (mut parts, mut total) = (Vec::new(), 0);
        for block in blocks::of_search(job) {
            let (_, found) = block?;
            total += found.total();
            Request::<T> { max_total: search.max_total, ..Request::nearest(1) }.check_result_size(total)?;
            parts.push(found);
        }
        return Neighbors::joined(parts);
    }
    let all = job.queries.block(0, usize::MAX)?;
    Ok(job.pass(&[all], search.max_total, &mut |_| Ok(()))?.remove(0))
}

fn search_in_blocks<T: Real>(
    index: &NeighborIndex<T>,
    queries: Queries<T>,
    search: &Search,
) -> Result<Blocks<Neighbors<T>>> {
    SearchJob::new(index, queries, search).map(blocks::of_search)
}

fn distances_whole<T: Real>(index: &NeighborIndex<T>, queries: &Csr<T>) -> Result<DenseMatrix<T>> {
    queries.device().check_same("distances", &index.device())?;
    let queries = CheckedQueries::new("distances", index, queries.into(), 0)?;
    queries.distances(&queries.block(0, usize::MAX)?, &mut |_| Ok(()))
}

fn distances_in_blocks<T: Real>(
    index: &NeighborIndex<T>,
    queries: Queries<T>,
) -> Result<Blocks<DenseMatrix<T>>> {
    let queries = CheckedQueries::new("distances", index, queries, 0)?;
    let is_whole = index.live_rows() == index.shape.0;
    ensure!(
        is_whole || !queries.are_own_rows(),
        "an index that lost rows has no distances from each of its own"
    );
    Ok(blocks::of_distances(queries))
}
