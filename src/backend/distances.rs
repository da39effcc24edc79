//! Distances and nearest neighbors: what is asked of an [engine](super::engine), and what needs none.

use std::sync::Arc;

use super::structure::offsets_of;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::{Error, MAX_SIZE, Result};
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

/// A checked search. `first_self` and `excluded` name rows by the filter's numbering.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a, T> {
    /// From 1 to the number of the corpus's rows.
    pub(crate) k: usize,
    pub(crate) radius: Option<T>,
    /// A radius for each query, in place of `radius`. NaN stands for none.
    pub(crate) radii: Option<&'a Buffer<T>>,
    /// The corpus row that query 0 is, if each query is to leave itself out.
    pub(crate) first_self: Option<usize>,
    /// Rows to leave out, and the pattern's row for query 0.
    pub(crate) excluded: Option<(&'a Pattern, usize)>,
    /// The most neighbors that the result may hold, which is below 2^31.
    pub(crate) max_total: usize,
    pub(crate) filter: Filter<'a, T>,
}

/// What an index of segments asks of the engine of one. The engine's results keep its own row numbers.
#[derive(Clone, Copy)]
pub(crate) struct Filter<'a, T> {
    /// The index's number for each row, unless that is the engine's own. The sets below hold those numbers.
    pub(crate) numbering: Option<&'a Numbering>,
    pub(crate) removed: Option<&'a Bitmap>,
    pub(crate) among: Option<&'a Bitmap>,
    pub(crate) overlap: Option<Overlap<'a, T>>,
    /// Whether fewer than `k` rows may be left once the removed ones and the query's own are left out.
    pub(crate) may_run_short: bool,
}

/// Keeps the rows that share a nonzero column with the query.
#[derive(Clone, Copy)]
pub(crate) struct Overlap<'a, T> {
    pub(crate) queries: &'a Compressed<T>,
    pub(crate) rows: &'a Compressed<T>,
    /// Whether the engine works on shifted copies of these, which have other zeros.
    pub(crate) is_shifted: bool,
}

impl<T> Filter<'_, T> {
    /// Whether it neither renumbers a row nor leaves one out.
    pub(crate) fn is_idle(&self) -> bool {
        self.numbering.is_none() && self.removed.is_none() && self.among.is_none() && self.overlap.is_none()
    }

    /// Whether a row must share one of the engine's own entries with the query.
    pub(crate) fn needs_shared_entry(&self) -> bool {
        self.overlap.as_ref().is_some_and(|overlap| !overlap.is_shifted)
    }
}

impl<T> Request<'_, T> {
    /// The `k` nearest of all rows.
    pub(crate) fn nearest(k: usize) -> Self {
        let filter =
            Filter { numbering: None, removed: None, among: None, overlap: None, may_run_short: false };
        Self { k, radius: None, radii: None, first_self: None, excluded: None, max_total: MAX_SIZE, filter }
    }

    /// Whether a query may get fewer than `k` rows.
    pub(crate) fn is_ragged(&self) -> bool {
        let Filter { among, overlap, may_run_short, .. } = &self.filter;
        let is_filtered = self.excluded.is_some() || among.is_some() || overlap.is_some();
        self.radius.is_some() || self.radii.is_some() || is_filtered || *may_run_short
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

impl<T: Real> Request<'_, T> {
    /// The radius as the ranking takes it: NaN comes after every distance, and so keeps all rows.
    pub(crate) fn radius_or_nan(&self) -> T {
        self.radius.unwrap_or(T::constant(f64::NAN))
    }
}

/// Values are finite, column counts agree, and a corpus has at least one row.
pub(crate) trait Distances {
    /// The position of the first value that is not finite, or is below `floor`.
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>>;

    /// The distance for each entry of `pairs`, which has a row for each query. Here alone, the
    /// indices of a pattern's row may come in any order.
    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>>;
}
