//! The CPU back end, on rayon.

mod structure;
mod views;

/// The back end of [`Device::cpu`](crate::runtime::device::Device::cpu).
pub(crate) struct Cpu;
