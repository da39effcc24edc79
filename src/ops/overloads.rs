//! `+`, `-` and `*` on references. Each gives a `Result`, and `*` between matrices is their product.

use std::ops::{Add, Mul, Neg, Sub};

use num_complex::{Complex32, Complex64};

use super::any_format::SparseMatrix;
use super::prepared::Prepared;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::Result;
use crate::scalar::Scalar;

/// Implements `&left * &right` by a method of the left type.
macro_rules! multiply {
    ($left:ident: $($right:ident -> $output:ident by $method:ident),*) => {$(
        impl<T: Scalar> Mul<&$right<T>> for &$left<T> {
            type Output = Result<$output<T>>;

            fn mul(self, right: &$right<T>) -> Self::Output {
                self.$method(right)
            }
        }
    )*};
}

multiply!(Prepared: DenseVector -> DenseVector by gemv, DenseMatrix -> DenseMatrix by spmm);
multiply!(DenseMatrix: DenseVector -> DenseVector by gemv, DenseMatrix -> DenseMatrix by gemm);

macro_rules! sparse_operators {
    ($($format:ident),*) => {$(
        multiply!($format: DenseVector -> DenseVector by gemv, SparseVector -> SparseVector by gemv);
        multiply!($format: DenseMatrix -> DenseMatrix by spmm);
        multiply!($format: Csr -> $format by matmul, Csc -> $format by matmul, Coo -> $format by matmul);
        sparse_operators!(@scale $format by f32, f64, Complex32, Complex64);

        impl<T: Scalar, M: SparseMatrix<T>> Add<&M> for &$format<T> {
            type Output = Result<$format<T>>;

            fn add(self, other: &M) -> Self::Output {
                $format::add(self, T::from_real(1.0), other, T::from_real(1.0))
            }
        }

        impl<T: Scalar, M: SparseMatrix<T>> Sub<&M> for &$format<T> {
            type Output = Result<$format<T>>;

            fn sub(self, other: &M) -> Self::Output {
                $format::add(self, T::from_real(1.0), other, T::from_real(-1.0))
            }
        }

        impl<T: Scalar> Neg for &$format<T> {
            type Output = Result<$format<T>>;

            fn neg(self) -> Self::Output {
                self.scaled(T::from_real(-1.0))
            }
        }
    )*};
    (@scale $format:ident by $($value:ty),*) => {$(
        impl Mul<$value> for &$format<$value> {
            type Output = Result<$format<$value>>;

            fn mul(self, factor: $value) -> Self::Output {
                self.scaled(factor)
            }
        }
    )*};
}

sparse_operators!(Csr, Csc, Coo);
