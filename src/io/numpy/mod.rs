//! NumPy's `.npy`, and SciPy's `.npz`: a zip archive of such arrays.

mod array;
mod header;
pub(super) mod npy;
pub(super) mod npz;
