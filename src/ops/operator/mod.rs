//! Linear maps that are known by their products. Solvers and decompositions are written once over them.

pub(crate) mod centered;
pub(super) mod checked;
pub(super) mod columns;
pub(super) mod composed;

use std::ops::Deref;
use std::sync::Arc;

use super::decompose::options::{Eigen, Svd};
use super::decompose::results::{Eigenpairs, SingularTriplets};
use super::options::{Gemv, Product};
use super::prepared::Prepared;
use super::solve::options::Solve;
use super::solve::solution::Solution;
use super::{decompose, solve};
use crate::algebra::number::Real;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// Writes the jobs of an operator, with the visibility and any further bounds that they are to have.
macro_rules! jobs {
    ($visibility:vis, $($bound:tt)*) => {
        /// Solves `A x = b` by an iterative method. Missing the tolerance is [`Error::NotConverged`], which holds the
        /// [best `x`](Error::best). [`Solve`] has an example.
        $visibility fn solve(&self, b: &DenseVector<T>, options: &Solve<T>) -> Result<Solution<T>> where $($bound)* {
            solve::for_vector(self, b, options)
        }

        /// [`solve`](Self::solve) for each column of `B`. They share each product with the matrix.
        $visibility fn solve_matrix<'b>(
            &self,
            b: impl Into<DenseView<'b, T>>,
            options: &Solve<T>,
        ) -> Result<Solution<T, DenseMatrix<T>>> where $($bound)* {
            solve::for_matrix(self, b.into(), options)
        }

        /// The largest singular values, with their vectors. [`Svd`] has an example.
        $visibility fn svd(&self, options: &Svd) -> Result<SingularTriplets<T>> where T: Real, $($bound)* {
            decompose::svd(self, options)
        }

        /// Some eigenvalues of a symmetric matrix, with their vectors. [`Eigen`] has an example.
        $visibility fn eigen(&self, options: &Eigen) -> Result<Eigenpairs<T>> where T: Real, $($bound)* {
            decompose::eigen(self, options)
        }
    };
}

/// A linear map that can multiply a block of vectors: a matrix of any format, a preconditioner, or a type of your own
/// that never forms its matrix.
///
/// ```
#[doc = include_str!("../../../examples/matrix_free.rs")]
/// ```
pub trait Operator<T: Scalar>: Sync {
    /// Rows and columns.
    fn shape(&self) -> (usize, usize);

    /// Where its operands must live.
    fn device(&self) -> Device;

    /// `y = A x`, for any number of columns. It must write every cell of `y`, whose values before mean nothing.
    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()>;

    /// `y = A^H x`, with the conjugate transpose. Only the SVD and least squares need it, and by default it is an error.
    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        let _ = (x, y);
        Err(Error::InvalidInput("the method multiplies by the adjoint of an operator that has none".into()))
    }

    #[doc(hidden)]
    fn stored(&self) -> Result<Stored<'_, T>> {
        Ok(Stored::Nothing)
    }

    jobs!(, Self: Sized);
}

/// The entries of an operator, which can be checked and laid out. Other crates cannot name it.
pub enum Stored<'a, T> {
    Nothing,
    Sparse(Prepared<T>),
    Prepared(&'a Prepared<T>),
    Dense(DenseView<'a, T>),
}

macro_rules! matrices {
    ($($format:ident: $vector_options:ident, $product:ident, |$matrix:ident| $stored:expr;)*) => {$(
        impl<T: Scalar> $format<T> {
            jobs!(pub,);
        }

        impl<T: Scalar> Operator<T> for $format<T> {
            fn shape(&self) -> (usize, usize) {
                self.shape()
            }

            fn device(&self) -> Device {
                self.device()
            }

            fn apply(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
                match x.as_vector().zip(y.as_vector_mut()) {
                    Some((x, y)) => self.gemv_into(x, T::default(), y, &$vector_options::new()),
                    None => self.$product(x, T::default(), y, &Product::new()),
                }
            }

            fn apply_adjoint(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
                match x.as_vector().zip(y.as_vector_mut()) {
                    Some((x, y)) => self.gemv_into(x, T::default(), y, &$vector_options::new().adjoint()),
                    None => self.$product(x, T::default(), y, &Product::new().adjoint()),
                }
            }

            fn stored(&self) -> Result<Stored<'_, T>> {
                let $matrix = self;
                Ok($stored)
            }
        }
    )*};
}

matrices! {
    Csr: Gemv, spmm_into, |matrix| Stored::Sparse(Prepared::lazy(matrix.operand())?);
    Csc: Gemv, spmm_into, |matrix| Stored::Sparse(Prepared::lazy(matrix.operand())?);
    Coo: Gemv, spmm_into, |matrix| Stored::Sparse(Prepared::lazy(matrix.operand())?);
    Prepared: Gemv, spmm_into, |matrix| Stored::Prepared(matrix);
    DenseMatrix: Product, gemm_into, |matrix| Stored::Dense(matrix.view());
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Scalar, O: Operator<T> + ?Sized> Operator<T> for $pointer where Self: Sync {
            fn shape(&self) -> (usize, usize) {
                O::shape(Deref::deref(self))
            }

            fn device(&self) -> Device {
                O::device(Deref::deref(self))
            }

            fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
                O::apply(Deref::deref(self), x, y)
            }

            fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
                O::apply_adjoint(Deref::deref(self), x, y)
            }

            fn stored(&self) -> Result<Stored<'_, T>> {
                O::stored(Deref::deref(self))
            }
        }
    )*};
}

pointers!(&O, Box<O>, Arc<O>);

/// `A x`, as a new matrix.
pub(super) fn product<T: Scalar>(a: &dyn Operator<T>, x: DenseView<T>) -> Result<DenseMatrix<T>> {
    let mut y = DenseMatrix::for_overwrite(&x.device(), (a.shape().0, x.shape().1))?;
    a.apply(x, y.view_mut()).map(|()| y)
}
