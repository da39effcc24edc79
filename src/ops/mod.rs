//! The public operations: each checks its arguments, then hands over to the device's back end.

mod blas;
mod construct;
mod convert;
mod diagonal;
mod distances;
mod entries;
pub(crate) mod example;
mod gemv;
mod import;
pub(crate) mod index;
pub(crate) mod interop;
pub(crate) mod job_size;
pub(crate) mod masked;
pub(crate) mod matmul;
pub(crate) mod options;
mod precompiled;
pub(crate) mod raw;
mod select;
mod slices;
pub(crate) mod solve;
mod sparsify;
mod spgemm;
mod spmm;
mod stack;
pub(crate) mod triangular;
mod vectors;
pub(crate) mod weights;
