//! The options of products.

use crate::algebra::number::Real;
use crate::algebra::semiring::{PlusTimes, Semiring};
use crate::backend::gemv::VectorMask;
use crate::data::operand::{Operand, Vector};
use crate::scalar::Scalar;

/// The options that every product has, for a type that holds them in its `product()`.
macro_rules! shared_options {
    () => {
        /// Multiplies the product by `alpha`. In a semiring, that is its multiplication, from the left.
        pub fn alpha(mut self, alpha: T) -> Self {
            self.product().alpha = Some(alpha);
            self
        }

        /// Uses the transpose of `A`, without making it.
        pub fn transpose(self) -> Self {
            self.transposed(false)
        }

        /// Uses the conjugate transpose of `A`. For real values that is the transpose.
        pub fn adjoint(self) -> Self {
            self.transposed(T::IS_COMPLEX)
        }

        fn transposed(mut self, conjugated: bool) -> Self {
            self.product().transposed = true;
            self.product().conjugated = conjugated;
            self
        }
    };
}

/// Options of a product with a dense operand: `alpha * op(A) * B`.
///
/// ```
/// use sparring::{Csr, DenseMatrix, Device, Product};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (1, 2), &[0], &[1], &[3.0f32])?;
/// let (b, mut c) = (DenseMatrix::new(&device, (1, 1), &[5.0])?, DenseMatrix::zeros(&device, (2, 1))?);
/// a.spmm_into(&b, 0.0, &mut c, &Product::new().transpose().alpha(2.0))?;
/// assert_eq!(c.to_vec()?, [0.0, 30.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Product<T> {
    pub(super) alpha: Option<T>,
    pub(super) transposed: bool,
    pub(super) conjugated: bool,
}

impl<T: Scalar> Product<T> {
    /// The plain product.
    pub fn new() -> Self {
        Self::default()
    }

    shared_options!();

    fn product(&mut self) -> &mut Self {
        self
    }

    /// `op(A)`.
    pub(super) fn orient<'a>(&self, a: Operand<'a, T>) -> Operand<'a, T> {
        let a = if self.transposed { a.transpose() } else { a };
        if self.conjugated { a.conjugate() } else { a }
    }

    pub(super) fn factor(&self) -> T {
        self.alpha.unwrap_or(T::from_real(1.0))
    }
}

/// Options of a sparse matrix's `gemv`: `alpha * op(A) * x` in a semiring, at the rows of a mask.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Gemv, OrAnd, SparseVector};
///
/// let device = Device::auto();
/// let edges = Csr::from_triplets(&device, (3, 3), &[1, 1], &[0, 2], &[1.0f32; 2])?; // 1 -> 0, 1 -> 2
/// let frontier = SparseVector::new(&device, 3, &[1], &[1.0])?;
/// let visited = DenseVector::new(&device, &[1.0, 1.0, 0.0])?;
///
/// let step = Gemv::new().transpose().semiring(OrAnd).mask_complement(&visited);
/// assert_eq!(edges.gemv_with(&frontier, &step)?.to_host()?.indices(), [2]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gemv<'a, T: Scalar, S = PlusTimes> {
    pub(super) product: Product<T>,
    pub(super) mask: Option<VectorMask<'a, T>>,
    pub(super) semiring: S,
}

impl<T: Scalar> Gemv<'_, T> {
    /// The plain product.
    pub fn new() -> Self {
        Self { product: Product::new(), mask: None, semiring: PlusTimes }
    }
}

impl<T: Scalar> Default for Gemv<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Scalar, S: Semiring> Gemv<'a, T, S> {
    shared_options!();

    fn product(&mut self) -> &mut Product<T> {
        &mut self.product
    }

    /// Computes only the rows that a sparse `mask` stores, or where a dense one is not 0.
    ///
    /// Other rows are missing from a sparse result, hold the semiring's zero in a new dense one,
    /// and are left as they were by `gemv_into`. A later mask replaces an earlier one.
    pub fn mask(self, mask: &'a impl Vector<T>) -> Self {
        Self { mask: Some(VectorMask { vector: mask.as_either(), complement: false }), ..self }
    }

    /// Computes only the rows that [`mask`](Self::mask) would leave out.
    pub fn mask_complement(self, mask: &'a impl Vector<T>) -> Self {
        Self { mask: Some(VectorMask { vector: mask.as_either(), complement: true }), ..self }
    }

    /// Adds and multiplies in another semiring. Only real values have one.
    pub fn semiring<R: Semiring>(self, semiring: R) -> Gemv<'a, T, R>
    where
        T: Real,
    {
        Gemv { product: self.product, mask: self.mask, semiring }
    }
}
