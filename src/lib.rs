//! Safe GPU sparse linear algebra, with exact distances and nearest neighbors between sparse rows.
//!
//! Data lives on a [`Device`], a GPU or the CPU, and results stay there. Distances on both are
//! within the same bounds of the exact ones, so only their last digits and the order of near-ties may
//! differ. Building needs no CUDA toolkit: the libraries load at run time.
//!
//! ```
#![doc = include_str!("../examples/tour.rs")]
//! ```
//!
//! | to | start at |
//! |---|---|
//! | hold a matrix or a vector | [`Csr`], [`Csc`], [`Coo`], [`DenseMatrix`], [`SparseVector`], [`DenseVector`] |
//! | find nearest neighbors | [`NeighborIndex`], [`Search`], [`NeighborIndex::search_blocks`] |
//! | find all similar pairs, or group them | [`NeighborIndex::pairs`], [`NeighborIndex::groups`] |
//! | keep an index up to date, or filter it | [`NeighborIndex::add`], [`NeighborIndex::remove`], [`RowSet`], [`IndexOptions`] |
//! | weigh counts by TF-IDF or BM25 | [`NeighborIndex::weighted`], [`Weighting`], [`Weights`] |
//! | compute distances | [`Csr::distances`], [`Metric`], or your own [`Formula`] |
//! | multiply, in any [`Semiring`] | [`Csc::gemv`], [`Gemv`] |
//! | multiply by a matrix | [`Csr::spmm`], [`Csr::matmul`], [`Product`] |
//! | multiply by one matrix many times | [`Prepared`] |
//! | walk a graph, or rank its vertices | [`graph`] |
//! | keep the largest values of each row of a product | [`TopProducts`] |
//! | solve a system, or least squares | [`Csr::solve`], [`Solve`], [`Preconditioner`], [`Csr::triangular`] |
//! | find singular triplets, principal components or eigenpairs | [`Svd`], [`Centered`], [`Eigen`] |
//! | do either without forming a matrix | [`Operator`] |
//! | cluster rows | [`KMeans`], [`NeighborIndex::dbscan`] |
//! | compute only some cells of a product | [`masked_product`], [`sampled_product`] |
//! | leave a small job on the CPU | [`DeviceChoice`], [`JobSize`] |
//! | run jobs side by side | [`Device::concurrently`] |
//! | mix in raw CUDA calls | [`raw`], [`sys`] |
//!
//! The module `io` reads and writes files. It is behind the feature `io`, which is on by default.
//! The modules `text`, which matches names and vectorizes texts, and `cudarc_0_19` are behind the features `text` and `cudarc-0-19`.
//! The direct solves `lu` and `cholesky` are behind the feature `direct`.

// The tests' reference names the crate as a user does.
#[cfg(test)]
extern crate self as sparring;

mod algebra;
mod backend;
mod data;
mod error;
#[cfg(feature = "io")]
pub mod io;
mod ops;
mod runtime;
mod scalar;
#[cfg(feature = "text")]
pub mod text;

pub use algebra::formula::{Columns, Formula, Pair, Row};
pub use algebra::mapping::Mapping;
pub use algebra::metric::{IntoMetric, Metric};
pub use algebra::number::{Number, Real};
pub use algebra::predicate::{MagnitudeAbove, Nonzero, Predicate};
pub use algebra::semiring::{MaxMin, MinPlus, OrAnd, PlusTimes, Semiring};
pub use algebra::weighting::Weighting;
pub use backend::triangular::Triangle;
pub use backend::values::Norm;
pub use data::compressed::{Csc, Csr};
pub use data::coo::Coo;
pub use data::dense::DenseMatrix;
pub use data::host::{HostCompressed, HostCoo, HostPattern, HostSparseVector};
pub use data::mask::{Factor, Mask};
pub use data::neighbors::{HostNeighbors, Neighbors};
pub use data::operand::Vector;
pub use data::pattern::Pattern;
pub use data::vector::{DenseVector, SparseVector};
pub use data::view::{DenseView, DenseViewMut};
pub use error::{Error, Result};
pub use num_complex::{Complex32, Complex64};
pub use ops::any_format::SparseMatrix;
pub use ops::cluster::Clusters;
pub use ops::cluster::options::KMeans;
pub use ops::decompose::options::{Eigen, Svd};
pub use ops::decompose::results::{Eigenpairs, SingularTriplets};
#[cfg(feature = "direct")]
pub use ops::direct::Factorization;
pub use ops::graph;
pub use ops::index::blocks::Blocks;
pub use ops::index::dbscan::DenseRegions;
pub use ops::index::neighbor_index::NeighborIndex;
pub use ops::index::options::IndexOptions;
pub use ops::index::queries::Queries;
pub use ops::index::row_set::RowSet;
pub use ops::index::search::Search;
pub use ops::index::top_products::{RightFactor, TopProducts};
#[cfg(feature = "cudarc-0-19")]
pub use ops::interop::cudarc_0_19;
pub use ops::job_size::JobSize;
pub use ops::masked::{masked_product, masked_product_batch, sampled_product};
pub use ops::operator::Operator;
pub use ops::operator::centered::Centered;
pub use ops::options::{Gemv, Masked, Product, ProductMask, Unmasked};
pub use ops::precondition::Preconditioner;
pub use ops::prepared::Prepared;
pub use ops::solve::options::Solve;
pub use ops::solve::solution::Solution;
pub use ops::triangular::TriangularSolver;
pub use ops::weights::Weights;
pub use runtime::choice::{DeviceChoice, DeviceStart};
pub use runtime::device::{Device, GpuProperties};
pub use scalar::{Index, Scalar};
/// The raw bindings to cuSPARSE, cuBLAS and NVRTC.
pub use sparring_sys as sys;

/// Mixing safe objects with raw CUDA calls. [`Device::raw_access`] is the way in.
pub mod raw {
    pub use crate::ops::raw::{RawAccess, RawCompressed, RawCoo, RawMatrix, RawSparseVector};
}

/// Has `cargo test` run the README's Rust.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
