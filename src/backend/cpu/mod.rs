//! The CPU back end, on rayon.

mod arnoldi;
pub(crate) mod assemble;
mod blas;
mod clustering;
mod distances;
mod extremes;
mod gemm;
mod gemv;
mod graphs;
mod join;
mod lists;
mod masked;
mod masked_spgemm;
mod multigrid;
mod passes;
mod prepared;
pub(crate) mod scratch;
mod selection;
pub(crate) mod short_sort;
mod sparsify;
mod spgemm;
mod spmm;
mod spmv;
pub(crate) mod structure;
pub(crate) mod top_products;
pub(crate) mod transpose;
mod traversal;
mod triangular;
mod values;
mod views;

/// The back end of [`Device::cpu`](crate::runtime::device::Device::cpu).
pub(crate) struct Cpu;
