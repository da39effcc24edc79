//! Exact nearest neighbors, in an index that can change. `docs/living-index.md` explains the segments.

mod merging;
pub(crate) mod neighbor_index;
pub(crate) mod options;
mod placement;
mod query;
pub(crate) mod row_set;
mod rows;
pub(crate) mod search;
mod segment;
#[cfg(test)]
mod tests;
mod update;
