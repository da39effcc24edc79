//! The product of two sparse matrices of any formats.

use super::example::example;
use super::spmm::check_factors;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::error::Result;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// A [`Csr`], a [`Csc`] or a [`Coo`].
pub trait SparseMatrix<T: Scalar>: AnyFormat<T> {}

/// What the library needs of a [`SparseMatrix`]. Other crates cannot name it, which seals `SparseMatrix`.
pub trait AnyFormat<T> {
    #[doc(hidden)]
    fn device_and_shape(&self) -> (Device, (usize, usize));
    #[doc(hidden)]
    fn in_csr(&self) -> Result<Csr<T>>;
    #[doc(hidden)]
    fn in_csc(&self) -> Result<Csc<T>>;
    #[doc(hidden)]
    fn in_coo(&self) -> Result<Coo<T>>;
}

/// Takes a format, the method that gives it as it is, and the conversions behind the other two.
macro_rules! matmul {
    ($format:ident: $own:ident, $($method:ident -> $other:ident = $conversion:ident),*) => {
        impl<T: Scalar> SparseMatrix<T> for $format<T> {}

        impl<T: Scalar> AnyFormat<T> for $format<T> {
            fn device_and_shape(&self) -> (Device, (usize, usize)) {
                (self.device(), self.shape())
            }

            fn $own(&self) -> Result<Self> {
                Ok(self.clone())
            }

            $(fn $method(&self) -> Result<$other<T>> {
                self.$conversion()
            })*
        }

        impl<T: Scalar> $format<T> {
            /// [`spgemm`](Self::spgemm) with a matrix of any format, which is first converted to this one.
            /// So a [`Csr`] times its transpose is `a.matmul(&a.transpose())`.
            ///
            #[doc = example!($format,
                "let b = Csr::from_triplets(&device, (1, 2), &[0], &[1], &[2.0])?;"
                "assert_eq!(a.matmul(&b.transpose())?.to_dense()?.to_vec()?, [10.0, 0.0]);")]
            pub fn matmul(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                let (device, shape) = other.device_and_shape();
                check_factors("matmul", (&self.device(), self.shape()), (&device, shape))?;
                self.spgemm(&other.$own()?)
            }
        }
    };
}

matmul!(Csr: in_csr, in_csc -> Csc = to_csc, in_coo -> Coo = to_coo);
matmul!(Csc: in_csc, in_csr -> Csr = to_csr, in_coo -> Coo = to_coo);
matmul!(Coo: in_coo, in_csr -> Csr = to_csr, in_csc -> Csc = to_csc);
