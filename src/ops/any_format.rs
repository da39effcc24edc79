//! What lets an operation take a sparse matrix of any format.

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
    /// The rows of the matrix, or else of its transpose if those are at hand, and whether they are the latter.
    #[doc(hidden)]
    fn either_way(&self) -> Result<(Csr<T>, bool)>;
}

/// Takes a format, the method that gives it as it is, and the conversions behind the other two.
macro_rules! any_format {
    ($format:ident: $own:ident, $($method:ident -> $other:ident = $conversion:ident),*; |$matrix:ident| $either_way:expr) => {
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

            fn either_way(&self) -> Result<(Csr<T>, bool)> {
                let $matrix = self;
                Ok($either_way)
            }
        }

        impl<T: Scalar> $format<T> {
            /// Another matrix in this format.
            pub(super) fn converted(other: &impl SparseMatrix<T>) -> Result<Self> {
                other.$own()
            }
        }
    };
}

any_format!(Csr: in_csr, in_csc -> Csc = to_csc, in_coo -> Coo = to_coo; |a| (a.clone(), false));
any_format!(Csc: in_csc, in_csr -> Csr = to_csr, in_coo -> Coo = to_coo; |a| (a.transpose(), true));
any_format!(Coo: in_coo, in_csr -> Csr = to_csr, in_csc -> Csc = to_csc; |a| (a.to_csr()?, false));
