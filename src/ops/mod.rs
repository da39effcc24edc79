//! The public operations: each checks its arguments, then hands over to the device's back end.

mod construct;
mod convert;
mod example;
mod gemv;
pub(crate) mod options;
mod spmm;
