//! A sparse matrix times a dense matrix.

use super::example::example;
use super::options::{Product, ProductMask};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::dispatch;
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::backend::values::Elementwise;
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
                self.spmm_with(b, &Product::new())
            }

            /// [`spmm`](Self::spmm) with a factor, a transpose, a mask or a semiring.
            ///
            #[doc = example!($format,
                "let b = DenseMatrix::new(&device, (2, 1), &[1.0, 2.0])?;"
                "assert_eq!(a.spmm_with(&b, &Product::new().semiring(MinPlus))?.to_vec()?, [7.0, 8.0]);")]
            pub fn spmm_with<'b>(
                &self,
                b: impl Into<DenseView<'b, T>>,
                options: &Product<T, impl Semiring, impl ProductMask>,
            ) -> Result<DenseMatrix<T>> {
                let problem = checked(options.orient(self.operand()), b.into(), None, options)?;
                let mut c = new_result(&problem)?;
                dispatch!(self.device(), |backend| backend.spmm(&problem, c.view_mut())).map(|()| c)
            }

            /// `C = beta * C + alpha * op(A) * B`, in the semiring of the options. If `beta` is the semiring's zero,
            /// `C` is not read.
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
                options: &Product<T, impl Semiring, impl ProductMask>,
            ) -> Result<()> {
                let c = c.into();
                let problem = checked(options.orient(self.operand()), b.into(), Some((beta, &c)), options)?;
                dispatch!(self.device(), |backend| backend.spmm(&problem, c))
            }
        }
    )*};
}

spmm!(Csr, Csc, Coo);

/// The product of `a`, which the options have oriented, and `b`. It is to be added to any `beta` times `c`.
pub(super) fn checked<'a, T: Scalar, S: Semiring>(
    a: Operand<'a, T>,
    b: DenseView<'a, T>,
    prior: Option<(T, &DenseViewMut<T>)>,
    options: &'a Product<T, S, impl ProductMask>,
) -> Result<SpmmProblem<'a, T, S>> {
    let device = a.device();
    match prior {
        Some((_, c)) => check_product("spmm", &device, a.shape(), b, c)?,
        None => check_factors("spmm", (&device, a.shape()), (&b.device(), b.shape()))?,
    }
    let how = options.multiplication("spmm", &device, (a.shape().0, b.shape().1))?;
    let beta = prior.map(|(beta, _)| beta).filter(|&beta| beta != how.semiring.identity());
    Ok(SpmmProblem { a, b, beta, how })
}

/// Room for the result. Under a mask, it holds the semiring's zero.
pub(super) fn new_result<T: Scalar>(problem: &SpmmProblem<T, impl Semiring>) -> Result<DenseMatrix<T>> {
    let (device, shape) = (problem.a.device(), (problem.a.shape().0, problem.b.shape().1));
    if problem.how.mask.is_none() {
        return DenseMatrix::for_overwrite(&device, shape);
    }
    let zero = problem.how.semiring.identity();
    let cells = dispatch!(device, |backend| backend.filled(shape.0.saturating_mul(shape.1), zero))?;
    Ok(DenseMatrix::from_rows(shape, cells))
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
