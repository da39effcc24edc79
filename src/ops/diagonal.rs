//! Identity and diagonal matrices.

use super::example::example;
use crate::backend::dispatch;
use crate::backend::structure::Structure;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::pattern::Pattern;
use crate::data::vector::DenseVector;
use crate::error::{Result, check_dimensions};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

macro_rules! identity {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The square matrix with ones on its diagonal.
            ///
            #[doc = example!(@call $format, "identity(&device, 2)?.spgemm(&a)?.to_host()?, a.to_host()?")]
            pub fn identity(device: &Device, size: usize) -> Result<Self> {
                check_dimensions((size, size))?;
                Self::from_diagonal(&DenseVector::filled(device, size, T::from_real(1.0))?)
            }
        }
    )*};
}

identity!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    /// The square matrix with these values on its diagonal. Zeros are stored too.
    ///
    #[doc = example!(vectors, "assert_eq!(Csr::from_diagonal(&dense)?.gemv(&dense)?.to_vec()?, [0.0, 36.0, 64.0]);")]
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        let size = diagonal.len();
        let pattern = dispatch!(diagonal.device(), |backend| {
            Pattern::from_canonical(size, backend.sequence(size + 1)?, backend.sequence(size)?)
        });
        Ok(Self(Compressed::new(pattern, diagonal.try_clone()?.values)))
    }
}

impl<T: Scalar> Csc<T> {
    /// As [`Csr::from_diagonal`].
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        Ok(Csr::from_diagonal(diagonal)?.transpose())
    }
}

impl<T: Scalar> Coo<T> {
    /// As [`Csr::from_diagonal`].
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        Csr::from_diagonal(diagonal)?.to_coo()
    }
}
