//! Distances and nearest neighbors: what is asked of an [engine](super::engine), and what needs none.

use std::sync::Arc;

use super::structure::offsets_of;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;

/// Checked rows, and the metric to measure against them by.
#[derive(Clone)]
pub(crate) struct Corpus<T> {
    pub(crate) rows: Compressed<T>,
    pub(crate) measure: Arc<Measure>,
}

/// What an index is built for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Rows are sorted by a statistic, so that whole groups of them can be ruled out.
    Search,
    /// Rows keep their order, which is that of the output.
    AllDistances,
}

/// A checked search.
pub(crate) struct Request<'a, T> {
    /// From 1 to the number of the corpus's rows.
    pub(crate) k: usize,
    pub(crate) radius: Option<T>,
    /// The corpus row that query 0 is, if each query is to leave itself out.
    pub(crate) first_self: Option<usize>,
    /// Rows to leave out, and the pattern's row for query 0.
    pub(crate) excluded: Option<(&'a Pattern, usize)>,
    /// The most neighbors that the result may hold, which is below 2^31.
    pub(crate) max_total: usize,
}

impl<T> Request<'_, T> {
    /// Whether a query may get fewer than `k` rows.
    pub(crate) fn is_ragged(&self) -> bool {
        self.radius.is_some() || self.excluded.is_some()
    }

    /// Refuses a result of this many neighbors if it is too large. It comes before the allocation.
    pub(crate) fn check_result_size(&self, total: usize) -> Result<()> {
        if total > self.max_total {
            let what =
                "the number of neighbors in one result (search fewer queries at a time, or for fewer rows)";
            return Err(Error::TooLarge { what, size: total as u64, limit: self.max_total as u64 });
        }
        Ok(())
    }

    /// The offsets of the result's lists, given their lengths, unless the result is too large.
    pub(super) fn list_offsets(&self, lengths: impl ExactSizeIterator<Item = usize>) -> Result<Vec<u32>> {
        offsets_of(lengths, |total| self.check_result_size(total))
    }
}

/// Values are finite, column counts agree, and a corpus has at least one row.
pub(crate) trait Distances {
    /// The position of the first value that is not finite, or is below `floor`.
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>>;

    /// The distance for each entry of `pairs`, which has a row for each query.
    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>>;
}
