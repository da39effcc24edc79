//! The prefix filter: all pairs of rows whose inner product reaches a threshold `t`, without visiting most pairs
//! that share a column. No row has a norm above 1. `docs/joins.md` follows a pair through it.
//!
//! Columns are ranked from rarest to commonest, and each row is sorted by rank. An entry's *rest* is its row's
//! squared norm from that entry on. If two rows first meet at a column, their product is at most the square root of
//! their two rests. So only a row's *prefix*, the entries whose rest passes `t²`, needs postings.
//!
//! A posting has a *sketch* of its rest: its own magnitude, and the norm of the later entries in each of some
//! buckets of columns, all rounded up to bytes. By the Cauchy-Schwarz inequality in each bucket, the inner product of
//! two sketches bounds that of the two rests. The pairs that pass this bound are verified from their rows.

use super::distances::Request;
use super::structure::Indices;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// The bytes of a sketch. The first is the posting's own, and a later column of rank `r` counts in byte
/// `1 + r % (SKETCH_BYTES - 1)`, so the commonest columns never share one.
pub(crate) const SKETCH_BYTES: usize = 64;

/// The byte that stands for a norm of 1. With all bytes rounded up, a product of two sketches still fits 16 bits.
pub(crate) const SKETCH_UNIT: usize = 240;

/// A rest's *level* is its logarithm in this many steps from 1 down to `t²`, rounded down. Two postings can only
/// reach the threshold if their levels add up to less than this.
pub(crate) const LEVELS: usize = 32;

/// A posting's key is its column's rank and its level, in 32 bits.
pub(crate) const MOST_COLUMNS: usize = (u32::MAX as usize) / LEVELS;

/// Columns are ranked by about this many of a matrix's entries. A wrong order costs only time.
pub(crate) const COUNTED_ENTRIES: usize = 1 << 22;

/// The least inner product of a pair.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold(f64);

impl Threshold {
    /// A lower threshold would make nearly every entry a posting.
    pub(super) const LOWEST: f64 = 1e-3;

    /// Rows are rounded to `f32`, which moves a product by 2^-23 at most, and a distance that rounds to the radius
    /// may be as much beyond it. Sums are in `f64` or rounded up, and a level is off by far less than this.
    pub(super) const MARGIN: f64 = 1e-5;

    /// One that keeps every pair whose exact product is `least` or more, unless that is too low to filter by.
    pub(crate) fn new(least: f64) -> Option<Self> {
        (least >= Self::LOWEST).then_some(Self(least.min(1.0) - Self::MARGIN))
    }

    pub(crate) fn product(self) -> f64 {
        self.0
    }

    /// A posting's rest is larger than this.
    pub(crate) fn rest(self) -> f64 {
        self.0 * self.0
    }

    /// The factor from the natural logarithm of a rest to its level.
    pub(crate) fn levels_per_log(self) -> f64 {
        LEVELS as f64 / self.rest().ln()
    }

    /// The least product of two sketches, which is at least 1.
    pub(crate) fn sketch_product(self) -> u32 {
        (self.0 * (SKETCH_UNIT * SKETCH_UNIT) as f64) as u32
    }
}

/// The postings of some rows' prefixes, in the order of their keys.
pub(crate) struct Prefixes {
    /// The rows, with each column replaced by its rank.
    pub(crate) rows: Compressed<f32>,
    /// `rank * LEVELS + level`.
    pub(crate) keys: Indices,
    /// Each posting's row, and its position among the entries of `rows`.
    pub(crate) owners: Indices,
    pub(crate) entries: Indices,
    /// Each back end lays them out in its own way.
    pub(crate) sketches: Buffer<u8>,
}

/// What to join. Both sides have the same ranks and threshold.
#[derive(Clone, Copy)]
pub(crate) struct JoinRequest<'a> {
    /// Absent if the corpus is joined with itself. Each pair is then met once, and has its lower row as the query.
    pub(crate) queries: Option<&'a Prefixes>,
    pub(crate) corpus: &'a Prefixes,
    pub(crate) threshold: Threshold,
    /// Its filters apply, but for the overlap. The join stops soon after it has found more than its `max_total`.
    pub(crate) request: &'a Request<'a, f32>,
    /// The number of query 0, if a row's number must be higher than its query's.
    pub(crate) first_query: Option<usize>,
    /// About how many pairs there are.
    pub(crate) expected: usize,
}

/// How many pairs reached each step of a join.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct JoinCounts {
    /// Pairs of postings whose sketches were multiplied.
    pub(crate) met: u64,
    /// The entries in the two rows of each pair that passed the bound.
    pub(crate) verified: u64,
    pub(crate) found: u64,
}

/// The query and the row of each pair, in any order. They are absent if too many were found.
pub(crate) type Joined = (JoinCounts, Option<[Indices; 2]>);

pub(crate) trait Join {
    /// The rank of each column, of at most [`MOST_COLUMNS`].
    fn column_ranks(&self, pattern: &Pattern) -> Result<Indices>;

    fn prefixes(&self, rows: &Compressed<f32>, ranks: &Indices, threshold: Threshold) -> Result<Prefixes>;

    fn join(&self, join: JoinRequest) -> Result<Joined>;
}
