//! LIBSVM: a row on each line, as a label and `index:value` pairs.

mod preamble;
mod read;
mod rows;
mod write;

pub use preamble::IndexBase;
pub(super) use read::{Annotations, Unbased};
pub(super) use rows::Labels;
pub(super) use write::LibsvmEncoder;
