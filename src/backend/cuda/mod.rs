//! The CUDA back end: each trait is implemented for a [`Session`](crate::runtime::cuda::session::Session).

mod blas;
#[cfg(test)]
mod catalog;
mod descriptors;
mod distances;
mod gemv;
mod masked;
mod primitives;
mod row_engine;
mod selection;
mod semiring;
mod sparsify;
mod spgemm;
mod spmm;
mod spmv;
mod structure;
mod triangular;
mod tuning;
mod values;
mod views;

use crate::runtime::cuda::compiler::Source;
use crate::scalar::Scalar;

/// A kernel file for values of one type, which it knows as `Value`, after some generated text.
fn typed_source<T: Scalar>(file: &'static str, generated: &str) -> Source {
    Source::new(file, format!("#include \"lib/complex.cuh\"\ntypedef {} Value;\n{generated}", T::CUDA_TYPE))
}
