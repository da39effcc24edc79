//! The public operations: each checks its arguments, then hands over to the device's back end.

mod construct;
mod convert;
mod distances;
mod example;
mod gemv;
pub(crate) mod masked;
pub(crate) mod options;
pub(crate) mod search;
mod sparsify;
mod spmm;
