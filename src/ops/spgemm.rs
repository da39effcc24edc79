//! The product and the sum of two sparse matrices.

use super::example::example;
use super::spmm::check_factors;
use crate::backend::dispatch;
use crate::backend::spgemm::Spgemm;
use crate::backend::squeeze::{self, is_mostly_empty};
use crate::backend::values::Map;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::error::{Result, check_shapes, check_size};
use crate::scalar::Scalar;

macro_rules! arithmetic {
    ($($format:ident: $product:ident, |$own:ident| $storage:expr, $from_storage:expr;)*) => {$(
        impl<T: Scalar> $format<T> {
            /// The product with another sparse matrix. Entries whose terms cancel stay, as zeros.
            ///
            /// If the GPU lacks room for all the intermediate terms, the rows are taken in parts.
            ///
            #[doc = example!($format, "",
                "assert_eq!(a.spgemm(&a)?.to_dense()?.to_vec()?, [35.0, 0.0, 0.0, 35.0]);")]
            pub fn spgemm(&self, other: &Self) -> Result<Self> {
                check_factors("spgemm", (&self.device(), self.shape()), (&other.device(), other.shape()))?;
                $product(self, other)
            }

            /// `alpha * self + beta * other`. It stores every cell that either matrix stores, even
            /// where the sum is 0. Together they may have at most 2^31 - 1 entries.
            ///
            #[doc = example!($format, "",
                "let difference = a.add(1.0, &a.spgemm(&a)?, -1.0)?;"
                "assert_eq!(difference.to_dense()?.to_vec()?, [-35.0, 5.0, 7.0, -35.0]);")]
            pub fn add(&self, alpha: T, other: &Self, beta: T) -> Result<Self> {
                self.device().check_same("add", &other.device())?;
                check_shapes("add", self.shape(), other.shape(), self.shape() == other.shape(), "they must be equal")?;
                check_size("the number of entries in both terms", self.nnz() + other.nnz())?;
                add(alpha, &self.by_majors()?, beta, &other.by_majors()?).and_then($from_storage)
            }

            fn by_majors(&self) -> Result<Compressed<T>> {
                let $own = self;
                Ok($storage)
            }
        }
    )*};
}

arithmetic! {
    Csr: csr_product, |own| own.0.clone(), |storage| Ok(Csr(storage));
    Csc: csc_product, |own| own.0.clone(), |storage| Ok(Csc(storage));
    Coo: coo_product, |own| own.to_csr()?.0, |storage| Csr(storage).to_coo();
}

fn csr_product<T: Scalar>(a: &Csr<T>, b: &Csr<T>) -> Result<Csr<T>> {
    dispatch!(a.device(), |backend| squeeze::spgemm(backend, &a.0, &b.0)).map(Csr)
}

/// The transpose of a product has the factors swapped.
fn csc_product<T: Scalar>(a: &Csc<T>, b: &Csc<T>) -> Result<Csc<T>> {
    Ok(csr_product(&b.transpose(), &a.transpose())?.transpose())
}

fn coo_product<T: Scalar>(a: &Coo<T>, b: &Coo<T>) -> Result<Coo<T>> {
    if [a, b].iter().any(|factor| is_mostly_empty(factor.shape().0, factor.nnz())) {
        return dispatch!(a.device(), |backend| squeeze::coo_product(backend, a, b));
    }
    csr_product(&a.to_csr()?, &b.to_csr()?)?.to_coo()
}

fn add<T: Scalar>(alpha: T, a: &Compressed<T>, beta: T, b: &Compressed<T>) -> Result<Compressed<T>> {
    match (a.pattern.nnz(), b.pattern.nnz()) {
        (_, 0) => a.map(Map::Scale(alpha)),
        (0, _) => b.map(Map::Scale(beta)),
        _ => dispatch!(a.device(), |backend| backend.add(alpha, a, beta, b)),
    }
}
