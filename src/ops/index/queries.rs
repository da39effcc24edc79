//! The queries of a search, and their checks.

use std::ops::Range;

use super::neighbor_index::NeighborIndex;
use super::search::Search;
use super::segment::Segment;
use crate::algebra::number::Real;
use crate::data::compressed::{Compressed, Csr};
use crate::error::{Result, ensure};
use crate::ops::distances::{check_columns, check_values};
use crate::runtime::device::Device;

/// So many queries at each end are compared with the rows that they are said to be.
const COMPARED_ROWS: usize = 64;

/// What [`NeighborIndex::search_blocks`] takes as its queries: a `&Csr`, a `Vec<Csr>` whose rows follow each
/// other, or [the index's own rows](Self::own_rows).
///
/// Matrices are on the index's device or on the CPU. From there, only the blocks in work go to a GPU.
#[derive(Clone, Debug)]
pub struct Queries<T: Real> {
    matrices: Option<Vec<Csr<T>>>,
}

impl<T: Real> Queries<T> {
    /// The rows of the index that is searched. A removed one gets an empty list. Any other is at distance 0 from
    /// itself, even if it has no direction under `cosine` or `correlation`.
    pub fn own_rows() -> Self {
        Self { matrices: None }
    }

    /// Those of the matrices that were given.
    pub(super) fn shapes(&self) -> Vec<(usize, usize)> {
        self.matrices.iter().flatten().map(Csr::shape).collect()
    }
}

impl<T: Real> From<&Csr<T>> for Queries<T> {
    fn from(matrix: &Csr<T>) -> Self {
        vec![matrix.clone()].into()
    }
}

impl<T: Real> From<Vec<Csr<T>>> for Queries<T> {
    fn from(matrices: Vec<Csr<T>>) -> Self {
        Self { matrices: Some(matrices) }
    }
}

/// Queries that were checked against an index and weighed for it, and a snapshot of that index.
pub(super) struct CheckedQueries<T> {
    pub(super) index: NeighborIndex<T>,
    /// Absent for the index's own rows.
    matrices: Option<Vec<Csr<T>>>,
    pub(super) count: usize,
    pub(super) entries: usize,
}

impl<T: Real> CheckedQueries<T> {
    /// `first_row` is the number that messages give the first query.
    pub(super) fn new(
        operation: &'static str,
        index: &NeighborIndex<T>,
        queries: Queries<T>,
        first_row: usize,
    ) -> Result<Self> {
        let Some(mut matrices) = queries.matrices else {
            ensure!(first_row == 0, "an index's own rows start at row 0, not at first_query_row");
            ensure!(
                index.weighs_both_alike(),
                "a bm25 index holds weights, but takes counts as queries, so it cannot be its own queries"
            );
            let entries = index.segments.iter().map(|segment| segment.rows().pattern.nnz()).sum();
            return Ok(Self { index: index.clone(), matrices: None, count: index.shape.0, entries });
        };
        let mut count = 0;
        for matrix in &mut matrices {
            if matrix.device().is_cuda() {
                matrix.device().check_same(operation, &index.device())?;
            }
            check_columns(operation, matrix.shape(), index.shape)?;
            let first_row = first_row.saturating_add(count);
            if let Some(weights) = &index.weights {
                *matrix = weights.to_device(&matrix.device())?.weigh_queries(matrix, first_row)?;
            }
            if !index.segments.iter().any(|segment| segment.holds(matrix)) {
                check_values(matrix, &index.setup.measure, "the queries", first_row)?;
            }
            count += matrix.shape().0;
        }
        let entries = matrices.iter().map(Csr::nnz).sum();
        Ok(Self { index: index.clone(), matrices: Some(matrices), count, entries })
    }

    pub(super) fn are_own_rows(&self) -> bool {
        self.matrices.is_none()
    }

    /// The matrices that hold the queries, and for the index's own rows some removed ones too.
    pub(super) fn matrices(&self) -> impl Iterator<Item = &Compressed<T>> {
        let own = self.index.segments.iter().map(Segment::rows).filter(|_| self.are_own_rows());
        self.matrices.iter().flatten().map(|matrix| &matrix.0).chain(own)
    }

    /// Up to `most` queries from position `first` on. They are on the index's device, and as wide as its engines.
    pub(super) fn block(&self, first: usize, most: usize) -> Result<(Range<usize>, Compressed<T>)> {
        let rows = self.rows(first, most)?.0.to_device(&self.index.setup.device)?;
        Ok((first..first + rows.pattern.rows(), rows.with_cols(self.index.setup.width)))
    }

    /// They are fewer than `most` at the end of a matrix.
    fn rows(&self, first: usize, most: usize) -> Result<Csr<T>> {
        let Some(matrices) = &self.matrices else {
            return self.index.slice_rows(first..self.count.min(first.saturating_add(most)));
        };
        let mut start = first;
        for matrix in matrices {
            let height = matrix.shape().0;
            match start {
                0 if (1..=most).contains(&height) => return Ok(matrix.clone()),
                _ if start < height => {
                    return matrix.slice_rows(start..height.min(start.saturating_add(most)));
                }
                _ => start -= height,
            }
        }
        Compressed::empty(&self.index.setup.device, (0, self.index.shape.1)).map(Csr)
    }

    /// Refuses a search that takes each query for a row of the corpus, if the queries cannot be those rows.
    pub(super) fn check_can_be_rows(&self, search: &Search) -> Result<()> {
        let option = match (search.exclude_self, search.self_first) {
            (false, false) => return Ok(()),
            (true, _) => "exclude_self",
            (_, true) => "self_first",
        };
        let rows = self.index.shape.0;
        let numbers = search.numbers_of(&(0..self.count));
        ensure!(
            numbers.end <= rows,
            "{option} takes the queries for rows {numbers:?} of the corpus, but that has only {rows} rows"
        );
        if search.first_query_row.is_some() || self.are_own_rows() || self.is_first_segment() {
            return Ok(());
        }
        // A mistake, such as another file or a shuffled or filtered copy, shows at one end or the other.
        for first in [0, self.count.saturating_sub(COMPARED_ROWS)] {
            let given = self.rows(first, COMPARED_ROWS)?.to_device(&Device::cpu())?.without_zeros()?;
            let numbers = first..first + given.shape().0;
            let own = self.index.slice_rows(numbers.clone())?.to_device(&Device::cpu())?.without_zeros()?;
            for number in numbers.filter(|&number| self.index.contains(number)) {
                ensure!(
                    self.can_be_same([&given, &own].map(|matrix| host_row(matrix, number - first))),
                    "{option} takes query i for row i of the corpus, but query {number} differs from that row \
                     (a program can say which rows the queries stand for, with first_query_row)"
                );
            }
        }
        Ok(())
    }

    fn is_first_segment(&self) -> bool {
        let segment = self.index.segments.first().filter(|segment| segment.numbering().first() == 0);
        matches!((self.matrices.as_deref(), segment), (Some([matrix]), Some(segment)) if segment.holds(matrix))
    }

    /// A query may be its row in another form, such as normalized or weighed. That keeps its columns. But the
    /// columns of a full row say nothing, so its values must then be in proportion.
    fn can_be_same(&self, [(columns, values), (own_columns, own_values)]: [(&[u32], &[T]); 2]) -> bool {
        let ratio = |at: usize| values[at].into() / own_values[at].into();
        let is_in_proportion = || (0..values.len()).all(|at| (ratio(at) / ratio(0) - 1.0).abs() < 1e-2);
        let is_full = columns.len() == self.index.shape.1;
        columns == own_columns && (!is_full || !self.index.weighs_both_alike() || is_in_proportion())
    }
}

/// The columns and the values of a row of a matrix on the CPU.
fn host_row<T: Real>(matrix: &Csr<T>, row: usize) -> (&[u32], &[T]) {
    let offsets = matrix.pattern().offsets().host();
    let entries = offsets[row] as usize..offsets[row + 1] as usize;
    (&matrix.pattern().indices().host()[entries.clone()], &matrix.0.values.host()[entries])
}
