//! Numbers a corpus's columns, so that tables by column take memory in proportion to its entries,
//! however wide it is.

use rayon::prelude::*;

use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::host;

/// A matrix may have this many columns, and one for every two entries, before empty ones are left out.
const FREE_COLUMNS: usize = 1 << 15;

/// A look-up searches among about this many columns.
const COLUMNS_PER_BUCKET: usize = 16;

pub(super) enum ColumnNumbers {
    /// Each of this many columns is its own number.
    Plain(usize),
    /// A column's number is its place among those in use. `buckets` says where those that agree in
    /// the bits from `shift` up begin.
    Listed { used: Vec<u32>, buckets: Vec<u32>, shift: u32 },
}

impl ColumnNumbers {
    pub(super) fn new(pattern: &Pattern) -> Result<Self> {
        if pattern.cols() <= FREE_COLUMNS + pattern.nnz() / 2 {
            return Ok(Self::Plain(pattern.cols()));
        }
        let mut sorted = host::copy(pattern.indices().host())?;
        sorted.par_sort_unstable();
        sorted.dedup();
        let used = host::copy(&sorted)?;
        let shift = (pattern.cols() / (used.len() / COLUMNS_PER_BUCKET + 1)).ilog2();
        let start =
            |bucket: usize| used.partition_point(|&column| ((column >> shift) as usize) < bucket) as u32;
        let buckets = host::tabulate((pattern.cols() >> shift) + 2, start)?;
        Ok(Self::Listed { used, buckets, shift })
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Plain(count) => *count,
            Self::Listed { used, .. } => used.len(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Plain(_) => 0,
            Self::Listed { used, buckets, .. } => size_of_val(&used[..]) + size_of_val(&buckets[..]),
        }
    }

    /// The column's number, unless the corpus is known not to use it.
    #[inline]
    pub(super) fn find(&self, column: u32) -> Option<usize> {
        let Self::Listed { used, buckets, shift } = self else { return Some(column as usize) };
        let bucket = (column >> shift) as usize;
        let first = buckets[bucket] as usize;
        used[first..buckets[bucket + 1] as usize].binary_search(&column).ok().map(|at| first + at)
    }

    /// The number of a column of the corpus.
    #[inline]
    pub(super) fn of(&self, column: u32) -> usize {
        self.find(column).expect("every column of the corpus has a number")
    }
}
