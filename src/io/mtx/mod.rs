//! Matrix Market: coordinate and array files, of every field and symmetry.

mod header;
mod read;
mod write;

pub(super) use read::read;
pub(super) use write::{MtxEncoder, write_array};
