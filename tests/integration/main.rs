//! Every test body runs on each device. Those for a GPU are ignored unless asked for, and fail
//! without one: `cargo test -- --include-ignored`.

#[macro_use]
mod support;
#[macro_use]
mod reference;

mod concurrency;
mod distances;
mod formats;
mod gemv;
#[cfg(feature = "io")]
mod io;
mod masked;
mod spmm;
