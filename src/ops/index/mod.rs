//! Exact nearest neighbors, in an index that can change. `docs/living-index.md` explains the segments.
//!
//! A search goes from `search.rs`, which has its options, through `queries.rs` and `blocks.rs`, which check
//! the queries and cut them into blocks, to `pass.rs`, which takes blocks through the segments. In each,
//! `segment_search.rs` asks the segment's engine or, for a search by radius, a `join`.

pub(crate) mod blocks;
pub(crate) mod cancellation;
pub(crate) mod dbscan;
mod groups;
mod join;
mod lazy_engine;
mod merging;
pub(crate) mod neighbor_index;
pub(crate) mod options;
mod own_rows;
mod pass;
mod placement;
pub(crate) mod queries;
mod query;
mod radius;
mod results;
pub(crate) mod row_set;
mod rows;
pub(crate) mod search;
mod segment;
mod segment_search;
#[cfg(test)]
mod tests;
pub(crate) mod top_products;
mod update;
