//! Devices, buffers, streams and the kernel compiler. Nothing here knows a matrix.

pub(crate) mod buffer;
pub(crate) mod choice;
mod concurrent;
pub(crate) mod cuda;
pub(crate) mod device;
pub(crate) mod host;
pub(crate) mod plans;
mod prefetch;
