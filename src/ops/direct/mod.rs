//! Direct solves. The factors are made and kept on the host, in double precision, whatever the matrix's device and type.

mod factors;

use std::marker::PhantomData;
use std::sync::Arc;

use super::example::example;
use super::operator::checked::check_dense;
use super::operator::{Operator, product};
use super::precondition::checked_square;
use super::spmm::check_product;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::operand::Operand;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result};
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::{Scalar, epsilon};
use factors::{Inverse, Method};

/// The factors of a square matrix, for any number of right-hand sides. As an [`Operator`], it is the matrix's inverse.
/// Clones share the factors. It is behind the feature `direct`.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Solve};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (2, 2), &[0, 1], &[1, 0], &[5.0f64, 7.0])?;
/// let (b, lu) = (DenseVector::new(&device, &[10.0, 7.0])?, a.lu()?);
/// assert_eq!(lu.solve(&b)?.to_vec()?, [1.0, 2.0]);
/// // The same, with a residual that is checked against a tolerance.
/// assert!(a.solve(&b, &Solve::refinement(&lu))?.residual() < 1e-12);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone)]
pub struct Factorization<T> {
    inverse: Arc<dyn Inverse>,
    size: usize,
    device: Device,
    values: PhantomData<T>,
}

debug_summary!([T: Scalar] Factorization<T>: shape, device);

macro_rules! factorizations {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The LU factorization, with pivoting. A singular matrix is [`Error::Factorization`], and factors that might not
            /// fit the free memory are [`Error::OutOfMemory`].
            pub fn lu(&self) -> Result<Factorization<T>> {
                Factorization::new(self.operand(), Method::Lu)
            }

            /// The Cholesky factorization, which is smaller and quicker than [`lu`](Self::lu). A matrix that is not Hermitian
            /// and positive definite is [`Error::Factorization`].
            pub fn cholesky(&self) -> Result<Factorization<T>> {
                Factorization::new(self.operand(), Method::Cholesky)
            }

            /// [`cholesky`](Self::cholesky) if the matrix allows it, and else [`lu`](Self::lu).
            ///
            #[doc = example!($format,
                "assert_eq!(a.factorized()?.solve(&DenseVector::new(&device, &[10.0, 7.0])?)?.to_vec()?, [1.0, 2.0]);")]
            pub fn factorized(&self) -> Result<Factorization<T>> {
                self.cholesky().or_else(|error| match error {
                    Error::Factorization { .. } | Error::InvalidInput(_) => self.lu(),
                    other => Err(other),
                })
            }
        }
    )*};
}

factorizations!(Csr, Csc, Coo);

impl<T: Scalar> Factorization<T> {
    fn new(a: Operand<T>, method: Method) -> Result<Self> {
        let on_host = checked_square(method.name(), a)?.to_device(&Device::cpu())?;
        let inverse = match T::IS_COMPLEX {
            true => factors::of_complex(&on_host.cast()?, method, epsilon::<T>())?,
            false => factors::of_real(&on_host.cast()?, method, epsilon::<T>())?,
        };
        Ok(Self { inverse, size: a.shape().0, device: a.device(), values: PhantomData })
    }

    /// Rows and columns, which are equally many.
    pub fn shape(&self) -> (usize, usize) {
        (self.size, self.size)
    }

    /// Where right-hand sides and solutions live.
    pub fn device(&self) -> Device {
        self.device.clone()
    }

    /// The `x` with `A x = b`.
    pub fn solve(&self, b: &DenseVector<T>) -> Result<DenseVector<T>> {
        self.solve_matrix(b.as_column())?.into_vector()
    }

    /// The `X` with `A X = B`.
    pub fn solve_matrix<'b>(&self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
        let b = b.into();
        check_dense("solve", "b", b)?;
        let x = product(self, b)?;
        check_dense("solve", "the solution overflows, and", x.view()).map(|()| x)
    }

    fn multiply(&self, is_adjoint: bool, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        check_product("solve", &self.device, self.shape(), x, &y)?;
        let by_columns = x.transpose().to_vec()?;
        let mut cells = host::tabulate(by_columns.len(), |at| by_columns[at].to_complex())?;
        drop(by_columns);
        self.inverse.multiply(&mut cells, is_adjoint)?;
        let narrowed = host::tabulate(cells.len(), |at| T::from_complex(cells[at]))?;
        y.copy_from(&DenseMatrix::from_column_major(&self.device, x.shape(), &narrowed)?)
    }
}

impl<T: Scalar> Operator<T> for Factorization<T> {
    fn shape(&self) -> (usize, usize) {
        self.shape()
    }

    fn device(&self) -> Device {
        self.device()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.multiply(false, x, y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.multiply(true, x, y)
    }
}
