//! NumPy's `.npy`, and SciPy's `.npz`: a zip archive of such arrays.

mod array;
pub(super) mod npy;
pub(super) mod npz;
