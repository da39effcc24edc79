//! The product of two sparse matrices.

use super::any_format::SparseMatrix;
use super::example::example;
use super::options::{Product, ProductMask};
use super::spmm::check_factors;
use crate::algebra::semiring::Semiring;
use crate::backend::compaction::{self, is_mostly_empty};
use crate::backend::dispatch;
use crate::backend::multiplication::Multiplication;
use crate::backend::structure::Structure;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::Operand;
use crate::error::Result;
use crate::scalar::Scalar;

/// Gives each format the same methods. They rest on its own `product`.
macro_rules! spgemm {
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

            /// [`spgemm`](Self::spgemm) with a matrix of any format, which is first converted to this one.
            /// So a [`Csr`] times its transpose is `a.matmul(&a.transpose())`.
            ///
            #[doc = example!($format,
                "let b = Csr::from_triplets(&device, (1, 2), &[0], &[1], &[2.0])?;"
                "assert_eq!(a.matmul(&b.transpose())?.to_dense()?.to_vec()?, [10.0, 0.0]);")]
            pub fn matmul(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                let (device, shape) = other.device_and_shape();
                check_factors("matmul", (&self.device(), self.shape()), (&device, shape))?;
                self.product(&Self::converted(other)?)
            }

            /// [`matmul`](Self::matmul) with a factor, a transpose, a mask or a semiring. The result stores each cell
            /// that has a term and that the mask allows. It is computed by rows, so a [`Csr`] is quickest.
            /// [`Product`] has an example.
            pub fn spgemm_with(
                &self,
                other: &impl SparseMatrix<T>,
                options: &Product<T, impl Semiring, impl ProductMask>,
            ) -> Result<Self> {
                Self::converted(&product_with(options.orient(self.operand()), other, options)?)
            }
        }
    )*};
}

spgemm!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    fn product(&self, other: &Self) -> Result<Self> {
        dispatch!(self.device(), |backend| compaction::spgemm(
            backend,
            &self.0,
            &other.0,
            &Multiplication::PLAIN
        ))
        .map(Self)
    }
}

impl<T: Scalar> Csc<T> {
    /// The transpose of a product has the factors swapped.
    fn product(&self, other: &Self) -> Result<Self> {
        Ok(other.transpose().product(&self.transpose())?.transpose())
    }
}

impl<T: Scalar> Coo<T> {
    fn product(&self, other: &Self) -> Result<Self> {
        if [self, other].iter().any(|factor| is_mostly_empty(factor.shape().0, factor.nnz())) {
            return dispatch!(self.device(), |backend| compaction::coo_product(backend, self, other));
        }
        self.to_csr()?.product(&other.to_csr()?)?.to_coo()
    }
}

/// The product of `a`, which the options have oriented, and `b`.
fn product_with<T: Scalar>(
    a: Operand<T>,
    b: &impl SparseMatrix<T>,
    options: &Product<T, impl Semiring, impl ProductMask>,
) -> Result<Csr<T>> {
    let (device, shape) = b.device_and_shape();
    check_factors("spgemm", (&a.device(), a.shape()), (&device, shape))?;
    let how = options.multiplication("spgemm", &device, (a.shape().0, shape.1))?;
    let rows = Csr(dispatch!(device, |backend| backend.by_rows(a))?);
    let (a, b) = (if a.conjugated { rows.conjugated()? } else { rows }, b.in_csr()?);
    dispatch!(device, |backend| compaction::spgemm(backend, &a.0, &b.0, &how)).map(Csr)
}
