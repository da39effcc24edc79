//! NumPy's `.npy`, and SciPy's `.npz`: a zip archive of such arrays.

pub(super) mod archive;
pub(super) mod array;
pub(super) mod header;
pub(super) mod neighbors;
pub(super) mod npy;
pub(super) mod npz;
