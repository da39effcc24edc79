//! What an index knows of a row or a query, and what it can then say of a pair.

use super::number::Number;

/// What the index keeps of a row: its two statistics, its two own sums, and its length. An infinite
/// length marks a row that the estimate cannot be trusted with.
pub(crate) type Summary<N> = [N; FIELDS];
pub(crate) const FIELDS: usize = 5;
/// The place of the first own sum.
pub(crate) const OWN: usize = 2;
pub(crate) const LENGTH: usize = 4;

/// What is known of a query while it meets the corpus.
#[derive(Clone, Copy)]
pub(crate) struct Query<N> {
    pub(crate) summary: Summary<N>,
    /// No accumulated sum passes this magnitude. Infinite if the formula has no bound.
    pub(crate) bound: N,
    pub(crate) columns: N,
}

/// What the index can say of one pair, or of a query and a group of rows. A similarity is negated,
/// so that smaller is always nearer.
#[derive(Clone, Copy)]
pub(crate) struct Verdict<N: Number> {
    /// No result is below this. For one pair that is certain, it is the result.
    pub(crate) least: N,
    /// Whether the estimate is within the tolerance.
    pub(crate) certain: N::Condition,
}
