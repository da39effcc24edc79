//! Every test body runs on each device. Those for a GPU are ignored unless asked for, and fail
//! without one: `cargo test -- --include-ignored`.

#[macro_use]
mod support;
#[macro_use]
mod reference;

mod blas;
mod blocks;
mod cluster;
mod concurrency;
mod decompose;
mod distances;
mod elementwise;
mod entries;
mod everyday;
mod formats;
mod gemv;
mod graph;
mod host;
mod index;
#[cfg(any(feature = "cudarc-0-19", feature = "ndarray-0-17", feature = "sprs-0-11"))]
mod interop;
#[cfg(feature = "io")]
mod io;
#[cfg(feature = "text")]
mod link;
mod masked;
mod memory;
mod pairs;
mod precision;
mod prepared;
mod product_options;
mod raw;
mod solve;
mod solve_methods;
mod spgemm;
mod spmm;
mod stack;
#[cfg(feature = "text")]
mod text;
mod top_products;
mod triangular;
#[cfg(feature = "text")]
mod vectorizer;
mod vectors;
mod weights;
mod wide;
