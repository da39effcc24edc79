//! A sparse matrix times a vector.

use super::example::example;
use super::options::Gemv;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::gemv::{Prior, Problem};
use crate::backend::{compaction, dispatch};
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::{AnyVector, Operand, Vector};
use crate::data::vector::DenseVector;
use crate::error::{Result, check_shapes};
use crate::scalar::Scalar;

macro_rules! gemv {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The product with a vector: sparse for a sparse `x`, dense for a dense one.
            ///
            /// A sparse result holds every row that met an entry of `x`, in rising order, even if
            /// its terms cancel. On a GPU, the last bits of a sum may differ from run to run.
            ///
            /// # Sparse or dense?
            ///
            /// A sparse `x` pays with a [`Csc`], or a transposed [`Csr`]: only the columns that it
            /// chooses are read. That wins while up to about a tenth of `x` is set. As it fills
            /// further, a dense `x` takes the lead; it also need not wait for the GPU to
            /// report a size. In the other formats all entries are read, whatever `x` is.
            ///
            #[doc = example!($format,
                "let x = SparseVector::new(&device, 2, &[1], &[2.0])?;"
                "assert_eq!(a.gemv(&x)?.to_host()?.into_parts(), (vec![0], vec![10.0]));"
                "assert_eq!(a.gemv(&DenseVector::new(&device, &[1.0, 2.0])?)?.to_vec()?, [10.0, 7.0]);")]
            pub fn gemv<V: Vector<T>>(&self, x: &V) -> Result<V> {
                self.gemv_with(x, &Gemv::new())
            }

            /// [`gemv`](Self::gemv) with a factor, a transpose, a mask or a semiring.
            ///
            #[doc = example!($format,
                "let x = DenseVector::new(&device, &[1.0, 2.0])?;"
                "assert_eq!(a.gemv_with(&x, &Gemv::new().transpose().alpha(2.0))?.to_vec()?, [28.0, 10.0]);"
                "assert_eq!(a.gemv_with(&x, &Gemv::new().semiring(MinPlus))?.to_vec()?, [7.0, 8.0]);")]
            pub fn gemv_with<V: Vector<T>, S: Semiring>(&self, x: &V, options: &Gemv<T, S>) -> Result<V> {
                gemv(&checked(options.product.orient(self.operand()), x.as_either(), options)?)
            }

            /// `y = beta * y + alpha * op(A) * x`, in the semiring of the options. If `beta` is the
            /// semiring's zero, `y` is not read. Repeating a call allocates no array, unless `x` is sparse and
            /// millions of columns are empty.
            ///
            #[doc = example!($format,
                "let x = DenseVector::new(&device, &[1.0, 2.0])?;"
                "let mut y = DenseVector::new(&device, &[1.0; 2])?;"
                "a.gemv_into(&x, -1.0, &mut y, &Gemv::new())?;"
                "assert_eq!(y.to_vec()?, [9.0, 6.0]);")]
            pub fn gemv_into<S: Semiring>(
                &self,
                x: &impl Vector<T>,
                beta: T,
                y: &mut DenseVector<T>,
                options: &Gemv<T, S>,
            ) -> Result<()> {
                gemv_into(&checked(options.product.orient(self.operand()), x.as_either(), options)?, beta, y)
            }
        }
    )*};
}

gemv!(Csr, Csc, Coo);

/// The product of `a`, which the options have oriented, and `x`.
pub(super) fn checked<'a, T: Scalar, S>(
    a: Operand<'a, T>,
    x: AnyVector<'a, T>,
    options: &'a Gemv<T, S>,
) -> Result<Problem<'a, T, S>> {
    check_vector(a, x, a.shape().1, "x needs an entry for each column of the matrix")?;
    if let Some(mask) = options.mask {
        check_vector(a, mask.vector, a.shape().0, "the mask needs an entry for each row of the matrix")?;
    }
    Ok(Problem { a, x, alpha: options.product.alpha, mask: options.mask, semiring: &options.semiring })
}

fn check_vector<T: Scalar>(
    a: Operand<T>,
    vector: AnyVector<T>,
    len: usize,
    rule: &'static str,
) -> Result<()> {
    a.device().check_same("gemv", &vector.device())?;
    check_shapes("gemv", a.shape(), (vector.len(), 1), vector.len() == len, rule)
}

fn gemv<T: Scalar, S: Semiring, V: Vector<T>>(problem: &Problem<T, S>) -> Result<V> {
    let device = problem.a.device();
    V::make_either(
        || dispatch!(device, |backend| compaction::gemv_sparse(backend, problem)),
        || {
            let mut y = DenseVector::for_overwrite(&device, problem.a.shape().0)?;
            dispatch!(device, |backend| compaction::gemv_dense(
                backend,
                problem,
                Prior::Absent,
                &mut y.values
            ))?;
            Ok(y)
        },
    )
}

fn gemv_into<T: Scalar, S: Semiring>(problem: &Problem<T, S>, beta: T, y: &mut DenseVector<T>) -> Result<()> {
    let prior = checked_prior(problem, beta, y)?;
    dispatch!(y.device(), |backend| compaction::gemv_dense(backend, problem, prior, &mut y.values))
}

/// What becomes of the values of `y`, if that fits the product.
pub(super) fn checked_prior<T: Scalar>(
    problem: &Problem<T, impl Semiring>,
    beta: T,
    y: &DenseVector<T>,
) -> Result<Prior<T>> {
    let a = problem.a;
    check_vector(a, AnyVector::Dense(y), a.shape().0, "y needs an entry for each row of the matrix")?;
    Ok(if beta == problem.semiring.identity() { Prior::Overwritten } else { Prior::Scaled(beta) })
}
