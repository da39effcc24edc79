//! The CUDA runtime, from the bottom up: the driver's functions, then streams and the GPU that owns
//! them, then memory, and last the session through which an operation copies and launches.

pub(crate) mod compiler;
pub(crate) mod cublas;
pub(crate) mod cusparse;
pub(crate) mod driver;
pub(crate) mod gpu;
pub(crate) mod launch;
pub(crate) mod library;
pub(crate) mod mailbox;
pub(crate) mod memory;
pub(crate) mod program;
pub(crate) mod session;
pub(crate) mod stream;
