//! A sparse matrix times a dense matrix.

use super::example::example;
use super::options::Product;
use crate::backend::dispatch;
use crate::backend::spmm::Spmm;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::data::operand::Operand;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Result, check_shapes};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

macro_rules! spmm {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The product with a dense matrix, or a view of one. It is quickest for a [`Csr`] and
            /// cells that are stored by rows.
            ///
            #[doc = example!($format,
                "let b = DenseMatrix::new(&device, (2, 2), &[1.0, 2.0, 3.0, 4.0])?;"
                "assert_eq!(a.spmm(&b)?.to_vec()?, [15.0, 20.0, 7.0, 14.0]);")]
            pub fn spmm<'b>(&self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
                let b = b.into();
                let mut c = new_product("spmm", &self.device(), self.shape(), b)?;
                self.spmm_into(b, T::default(), &mut c, &Product::new()).map(|()| c)
            }

            /// `C = beta * C + alpha * op(A) * B`. If `beta` is 0, `C` is not read.
            ///
            #[doc = example!($format,
                "let b = DenseMatrix::new(&device, (2, 1), &[1.0, 2.0])?;"
                "let mut c = DenseMatrix::new(&device, (2, 2), &[1.0; 4])?;"
                "a.spmm_into(&b, 1.0, c.view_mut().slice(0..2, 1..2)?, &Product::new().transpose())?;"
                "assert_eq!(c.to_vec()?, [1.0, 15.0, 1.0, 6.0]);")]
            pub fn spmm_into<'b, 'c>(
                &self,
                b: impl Into<DenseView<'b, T>>,
                beta: T,
                c: impl Into<DenseViewMut<'c, T>>,
                options: &Product<T>,
            ) -> Result<()> {
                spmm(options.factor(), options.orient(self.operand()), b.into(), beta, c.into())
            }
        }
    )*};
}

spmm!(Csr, Csc, Coo);

fn spmm<T: Scalar>(alpha: T, a: Operand<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) -> Result<()> {
    check_product("spmm", &a.device(), a.shape(), b, &c)?;
    dispatch!(a.device(), |backend| backend.spmm(alpha, a, b, beta, c))
}

/// Refuses a right factor that does not go with a left one of this device and shape.
pub(super) fn check_factors(
    operation: &'static str,
    (device, left): (&Device, (usize, usize)),
    (other, right): (&Device, (usize, usize)),
) -> Result<()> {
    device.check_same(operation, other)?;
    let rule = "the right factor needs a row for each column of the left one";
    check_shapes(operation, left, right, left.1 == right.0, rule)
}

/// Room for the product of a matrix of this device and shape with `b`.
pub(super) fn new_product<T: Scalar>(
    operation: &'static str,
    device: &Device,
    shape: (usize, usize),
    b: DenseView<T>,
) -> Result<DenseMatrix<T>> {
    check_factors(operation, (device, shape), (&b.device(), b.shape()))?;
    DenseMatrix::for_overwrite(device, (shape.0, b.shape().1))
}

/// Refuses to put the product of a matrix of this device and shape with `b` into `c`, unless all fit.
pub(super) fn check_product<T: Scalar>(
    operation: &'static str,
    device: &Device,
    shape: (usize, usize),
    b: DenseView<T>,
    c: &DenseViewMut<T>,
) -> Result<()> {
    check_factors(operation, (device, shape), (&b.device(), b.shape()))?;
    device.check_same(operation, &c.device())?;
    let product = (shape.0, b.shape().1);
    check_shapes(operation, product, c.shape(), product == c.shape(), "the output needs the product's shape")
}
