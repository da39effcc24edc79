//! The options of products.

use crate::algebra::number::Real;
use crate::algebra::semiring::{PlusTimes, Semiring};
use crate::backend::gemv::VectorMask;
use crate::backend::multiplication::{Multiplication, PatternMask};
use crate::data::operand::{Operand, Vector};
use crate::data::pattern::Pattern;
use crate::error::{Result, check_shapes};
use crate::runtime::device::Device;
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

/// Options of a product of matrices, or of a dense matrix and a vector: `alpha * op(A) * B`. Where `A` is sparse, it may
/// also have a semiring and a mask.
///
/// ```
/// use sparring::{Csr, DenseMatrix, Device, MinPlus, Product};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (1, 2), &[0], &[1], &[3.0f32])?;
/// let (b, mut c) = (DenseMatrix::new(&device, (1, 1), &[5.0])?, DenseMatrix::zeros(&device, (2, 1))?);
/// a.spmm_into(&b, 0.0, &mut c, &Product::new().transpose().alpha(2.0))?;
/// assert_eq!(c.to_vec()?, [0.0, 30.0]);
///
/// // The shortest way round each edge by two others.
/// let edges = Csr::from_triplets(&device, (3, 3), &[0, 0, 1], &[1, 2, 2], &[1.0, 5.0, 2.0])?;
/// let detours = edges.spgemm_with(&edges, &Product::new().semiring(MinPlus).mask(edges.pattern()))?;
/// assert_eq!(detours.values()?.to_vec()?, [3.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Product<T, S = PlusTimes, M = Unmasked> {
    pub(super) alpha: Option<T>,
    pub(super) transposed: bool,
    pub(super) conjugated: bool,
    semiring: S,
    mask: M,
}

/// Which cells of a [`Product`] are computed: [`Unmasked`] or [`Masked`].
pub trait ProductMask: WantedCells {}

/// What the library needs of a [`ProductMask`]. Other crates cannot name it, which seals `ProductMask`.
pub trait WantedCells {
    #[doc(hidden)]
    fn wanted(&self) -> Option<PatternMask<'_>>;
}

/// A [`Product`] of which every cell is computed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Unmasked;

/// A [`Product`] that has a [`mask`](Product::mask).
#[derive(Clone, Copy, Debug)]
pub struct Masked<'a>(PatternMask<'a>);

impl ProductMask for Unmasked {}
impl ProductMask for Masked<'_> {}

impl WantedCells for Unmasked {
    fn wanted(&self) -> Option<PatternMask<'_>> {
        None
    }
}

impl WantedCells for Masked<'_> {
    fn wanted(&self) -> Option<PatternMask<'_>> {
        Some(self.0)
    }
}

impl<T: Scalar> Product<T> {
    /// The plain product.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn factor(&self) -> T {
        self.alpha.unwrap_or(T::from_real(1.0))
    }
}

impl<T: Scalar, S: Semiring, M: ProductMask> Product<T, S, M> {
    shared_options!();

    /// Computes only the cells of a pattern that has the product's shape.
    ///
    /// Other cells are missing from a sparse result, hold the semiring's zero in a new dense one, and are left as they
    /// were by `spmm_into`. A later mask replaces an earlier one.
    pub fn mask(self, cells: &Pattern) -> Product<T, S, Masked<'_>> {
        self.changed(|semiring, _| (semiring, Masked(PatternMask { cells, complement: false })))
    }

    /// Computes only the cells that [`mask`](Self::mask) would leave out.
    pub fn mask_complement(self, cells: &Pattern) -> Product<T, S, Masked<'_>> {
        self.changed(|semiring, _| (semiring, Masked(PatternMask { cells, complement: true })))
    }

    /// Adds and multiplies in another semiring. Only real values have one.
    pub fn semiring<R: Semiring>(self, semiring: R) -> Product<T, R, M>
    where
        T: Real,
    {
        self.changed(|_, mask| (semiring, mask))
    }

    fn changed<R, N>(self, change: impl FnOnce(S, M) -> (R, N)) -> Product<T, R, N> {
        let Self { alpha, transposed, conjugated, semiring, mask } = self;
        let (semiring, mask) = change(semiring, mask);
        Product { alpha, transposed, conjugated, semiring, mask }
    }

    fn product(&mut self) -> &mut Self {
        self
    }

    /// `op(A)`.
    pub(super) fn orient<'a>(&self, a: Operand<'a, T>) -> Operand<'a, T> {
        let a = if self.transposed { a.transpose() } else { a };
        if self.conjugated { a.conjugate() } else { a }
    }

    /// The other options, for a product on this device and of this shape. Refuses a mask that does not fit.
    pub(super) fn multiplication(
        &self,
        operation: &'static str,
        device: &Device,
        shape: (usize, usize),
    ) -> Result<Multiplication<'_, T, S>> {
        let mask = self.mask.wanted();
        if let Some(PatternMask { cells, .. }) = mask {
            device.check_same(operation, &cells.device())?;
            check_shapes(
                operation,
                shape,
                cells.shape(),
                shape == cells.shape(),
                "the mask needs the product's shape",
            )?;
        }
        Ok(Multiplication { alpha: self.alpha, mask, semiring: &self.semiring })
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
