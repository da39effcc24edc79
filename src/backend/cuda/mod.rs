//! The CUDA back end, on our own kernels, cuSPARSE and cuBLAS.

mod arnoldi;
mod blas;
#[cfg(test)]
mod catalog;
mod clustering;
mod descriptors;
mod distances;
mod extremes;
mod gemv;
mod graphs;
mod held_rows;
mod join;
mod lists;
mod long_columns;
mod masked;
mod multigrid;
mod passes;
mod pieces;
mod piecewise_spmm;
mod prepared;
mod primitives;
mod product_options;
pub(crate) mod selection;
mod semiring;
mod semiring_spgemm;
mod slices;
mod sparsify;
mod spgemm;
mod spmm;
mod spmv;
mod structure;
mod traversal;
mod triangular;
mod tuning;
mod values;
mod views;

use std::ops::Deref;

use crate::error::Result;
use crate::runtime::cuda::{Gpu, Session};

/// The back end of a GPU, for the length of one operation. It allocates, copies and launches through
/// its [`Session`]; a helper that needs no more than that takes a `&Session`.
pub(crate) struct Cuda(Session);

impl Cuda {
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        Session::new(gpu).map(Self)
    }
}

impl Deref for Cuda {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}
