//! The CPU back end, on rayon.

mod distances;
mod gemv;
mod masked;
mod sparsify;
mod spmm;
mod structure;
mod values;
mod views;

/// The back end of [`Device::cpu`](crate::runtime::device::Device::cpu).
pub(crate) struct Cpu;
