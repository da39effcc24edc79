//! The CUDA runtime, from the bottom up: the driver's functions, then streams and the GPU that owns
//! them, then memory, and last the session through which an operation copies and launches.

pub(crate) mod compiler;
pub(crate) mod context;
pub(crate) mod cublas;
pub(crate) mod cusparse;
mod disk_cache;
pub(crate) mod driver;
mod forced;
pub(crate) mod gpu;
pub(crate) mod kernels;
pub(crate) mod launch;
#[cfg(test)]
pub(crate) mod layout;
pub(crate) mod library;
pub(crate) mod limits;
pub(crate) mod memory;
#[cfg(test)]
pub(crate) mod mock;
mod pinned;
pub(crate) mod program;
pub(crate) mod readback;
pub(crate) mod session;
pub(crate) mod source;
mod staged_copy;
pub(crate) mod stream;
#[cfg(test)]
mod tests;
pub(crate) mod twin;
mod upload_arena;

// What nearly every launch needs.
pub(crate) use self::gpu::Gpu;
pub(crate) use self::launch::{Argument, Grid};
pub(crate) use self::limits::GpuLimits;
pub(crate) use self::memory::{GpuBuffer, Ptr};
pub(crate) use self::program::Program;
pub(crate) use self::session::Session;
pub(crate) use self::source::{AnySource, Source, constants, define, sources};
pub(crate) use self::twin::{ByValue, twin};
