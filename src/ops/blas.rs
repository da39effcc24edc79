//! Products of a dense matrix.

use super::example::example;
use super::options::Product;
use super::spmm::{check_factors, check_product, new_product};
use crate::backend::blas::{Blas, Left};
use crate::backend::dispatch;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Result, check_shapes};
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// Gives a matrix and a view the same products.
macro_rules! products {
    ($($name:ident $(<$lifetime:lifetime>)?),*) => {$(
        impl<T: Scalar> $name<$($lifetime,)? T> {
            /// The product with a vector.
            ///
            #[doc = example!($name, "assert_eq!(a.gemv(&DenseVector::new(&device, &[1.0, 1.0])?)?.to_vec()?, [3.0, 7.0]);")]
            pub fn gemv(&self, x: &DenseVector<T>) -> Result<DenseVector<T>> {
                let mut y = DenseVector { values: Buffer::for_overwrite(&self.device(), self.shape().0)? };
                self.gemv_into(x, T::default(), &mut y, &Product::new()).map(|()| y)
            }

            /// `y = beta * y + alpha * op(A) * x`. If `beta` is 0, `y` is not read.
            ///
            #[doc = example!($name,
                "let x = DenseVector::new(&device, &[1.0; 2])?;"
                "let mut y = DenseVector::new(&device, &[1.0; 2])?;"
                "a.gemv_into(&x, 1.0, &mut y, &Product::new().transpose())?;"
                "assert_eq!(y.to_vec()?, [5.0, 7.0]);")]
            pub fn gemv_into(&self, x: &DenseVector<T>, beta: T, y: &mut DenseVector<T>, options: &Product<T>) -> Result<()> {
                gemv(left(self.as_view(), options), x, beta, y)
            }

            /// The product with another dense matrix, or a view of one.
            ///
            #[doc = example!($name,
                "let b = DenseMatrix::new(&device, (2, 2), &[0.0, 1.0, 1.0, 0.0])?;"
                "assert_eq!(a.gemm(&b)?.to_vec()?, [2.0, 1.0, 4.0, 3.0]);")]
            pub fn gemm<'b>(&self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
                let b = b.into();
                let mut c = new_product("gemm", &self.device(), self.shape(), b)?;
                self.gemm_into(b, T::default(), &mut c, &Product::new()).map(|()| c)
            }

            /// `C = beta * C + alpha * op(A) * B`. If `beta` is 0, `C` is not read.
            ///
            #[doc = example!($name,
                "let b = DenseMatrix::new(&device, (2, 1), &[1.0; 2])?;"
                "let mut c = DenseMatrix::zeros(&device, (2, 1))?;"
                "a.gemm_into(&b, 0.0, &mut c, &Product::new().alpha(2.0))?;"
                "assert_eq!(c.to_vec()?, [6.0, 14.0]);")]
            pub fn gemm_into<'b, 'c>(
                &self,
                b: impl Into<DenseView<'b, T>>,
                beta: T,
                c: impl Into<DenseViewMut<'c, T>>,
                options: &Product<T>,
            ) -> Result<()> {
                gemm(left(self.as_view(), options), b.into(), beta, c.into())
            }
        }
    )*};
}

products!(DenseMatrix, DenseView<'_>);

impl<T: Scalar> DenseMatrix<T> {
    fn as_view(&self) -> DenseView<'_, T> {
        self.view()
    }
}

impl<T: Scalar> DenseView<'_, T> {
    fn as_view(&self) -> DenseView<'_, T> {
        *self
    }
}

fn left<'a, T: Scalar>(view: DenseView<'a, T>, options: &Product<T>) -> Left<'a, T> {
    let view = if options.transposed { view.transpose() } else { view };
    Left { alpha: options.factor(), view, conjugated: options.conjugated }
}

fn gemv<T: Scalar>(a: Left<T>, x: &DenseVector<T>, beta: T, y: &mut DenseVector<T>) -> Result<()> {
    let device = a.view.device();
    let shape = a.view.shape();
    check_factors("gemv", (&device, shape), (&x.device(), (x.len(), 1)))?;
    device.check_same("gemv", &y.device())?;
    check_shapes(
        "gemv",
        shape,
        (y.len(), 1),
        y.len() == shape.0,
        "y needs an entry for each row of the matrix",
    )?;
    dispatch!(device, |backend| backend.dense_gemv(a, &x.values, beta, &mut y.values))
}

fn gemm<T: Scalar>(a: Left<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) -> Result<()> {
    check_product("gemm", &a.view.device(), a.view.shape(), b, &c)?;
    dispatch!(b.device(), |backend| backend.gemm(a, b, beta, c))
}
