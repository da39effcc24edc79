//! The product and the sum of two sparse matrices.

use super::example::example;
use super::spmm::check_factors;
use crate::backend::compaction::{self, is_mostly_empty};
use crate::backend::dispatch;
use crate::backend::spgemm::Spgemm;
use crate::backend::values::Map;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::error::{Result, check_shapes, check_size};
use crate::scalar::Scalar;

/// Gives each format the same methods. They rest on its own `product` and `sum`.
macro_rules! arithmetic {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The product with another sparse matrix. Entries whose terms cancel stay, as zeros.
            ///
            /// If the GPU lacks room for all the intermediate terms, the rows are taken in parts.
            ///
            #[doc = example!($format,
                "assert_eq!(a.spgemm(&a)?.to_dense()?.to_vec()?, [35.0, 0.0, 0.0, 35.0]);")]
            pub fn spgemm(&self, other: &Self) -> Result<Self> {
                check_factors("spgemm", (&self.device(), self.shape()), (&other.device(), other.shape()))?;
                self.product(other)
            }

            /// `alpha * self + beta * other`. It stores every cell that either matrix stores, even
            /// where the sum is 0. Together they may have at most 2^31 - 1 entries.
            ///
            #[doc = example!($format,
                "let difference = a.add(1.0, &a.spgemm(&a)?, -1.0)?;"
                "assert_eq!(difference.to_dense()?.to_vec()?, [-35.0, 5.0, 7.0, -35.0]);")]
            pub fn add(&self, alpha: T, other: &Self, beta: T) -> Result<Self> {
                self.device().check_same("add", &other.device())?;
                check_shapes("add", self.shape(), other.shape(), self.shape() == other.shape(), "they must be equal")?;
                check_size("the number of entries in both terms", self.nnz() + other.nnz())?;
                self.sum(alpha, other, beta)
            }
        }
    )*};
}

arithmetic!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    fn product(&self, other: &Self) -> Result<Self> {
        dispatch!(self.device(), |backend| compaction::spgemm(backend, &self.0, &other.0)).map(Self)
    }

    fn sum(&self, alpha: T, other: &Self, beta: T) -> Result<Self> {
        add(alpha, &self.0, beta, &other.0).map(Self)
    }
}

impl<T: Scalar> Csc<T> {
    /// The transpose of a product has the factors swapped.
    fn product(&self, other: &Self) -> Result<Self> {
        Ok(other.transpose().product(&self.transpose())?.transpose())
    }

    fn sum(&self, alpha: T, other: &Self, beta: T) -> Result<Self> {
        add(alpha, &self.0, beta, &other.0).map(Self)
    }
}

impl<T: Scalar> Coo<T> {
    fn product(&self, other: &Self) -> Result<Self> {
        if [self, other].iter().any(|factor| is_mostly_empty(factor.shape().0, factor.nnz())) {
            return dispatch!(self.device(), |backend| compaction::coo_product(backend, self, other));
        }
        self.to_csr()?.product(&other.to_csr()?)?.to_coo()
    }

    fn sum(&self, alpha: T, other: &Self, beta: T) -> Result<Self> {
        self.to_csr()?.sum(alpha, &other.to_csr()?, beta)?.to_coo()
    }
}

fn add<T: Scalar>(alpha: T, a: &Compressed<T>, beta: T, b: &Compressed<T>) -> Result<Compressed<T>> {
    match (a.pattern.nnz(), b.pattern.nnz()) {
        (_, 0) => a.map(Map::Scale(alpha)),
        (0, _) => b.map(Map::Scale(beta)),
        _ => dispatch!(a.device(), |backend| backend.add(alpha, a, beta, b)),
    }
}
