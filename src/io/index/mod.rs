//! The saved index: a zip archive of a JSON manifest and NumPy arrays. `docs/living-index.md` has the format.
//!
//! It holds the live rows and their numbers, and no postings. Opening checks it like any input, and builds
//! the index again.

mod manifest;
mod open;
mod save;

pub use manifest::IndexInfo;
