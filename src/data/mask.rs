//! The operands of masked products.

use super::compressed::Csr;
use super::debug_summary;
use super::dense::DenseMatrix;
use super::pattern::Pattern;
use super::view::DenseView;
use crate::algebra::number::Real;
use crate::algebra::predicate::{Keep, Predicate};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// Which cells of a product are wanted. [`masked_product`] has an example.
///
/// [`masked_product`]: crate::ops::masked::masked_product
#[derive(Clone)]
#[must_use]
pub struct Mask<'a, T> {
    pub(crate) cells: MaskCells<'a, T>,
    pub(crate) complement: bool,
}

#[derive(Clone)]
pub(crate) enum MaskCells<'a, T> {
    Dense(DenseView<'a, T>, Keep<T>),
    Pattern(&'a Pattern),
}

debug_summary!([T: Real] Mask<'_, T>: shape, device);

impl<'a, T: Real> Mask<'a, T> {
    /// The cells of a dense matrix whose values a predicate keeps.
    pub fn dense(values: impl Into<DenseView<'a, T>>, predicate: impl Predicate) -> Self {
        Self { cells: MaskCells::Dense(values.into(), Keep::new(predicate)), complement: false }
    }

    /// The cells of a pattern.
    pub fn pattern(pattern: &'a Pattern) -> Self {
        Self { cells: MaskCells::Pattern(pattern), complement: false }
    }

    /// All the other cells.
    pub fn complement(self) -> Self {
        Self { complement: !self.complement, ..self }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        match &self.cells {
            MaskCells::Dense(values, _) => values.shape(),
            MaskCells::Pattern(pattern) => pattern.shape(),
        }
    }

    pub(crate) fn device(&self) -> Device {
        match &self.cells {
            MaskCells::Dense(values, _) => values.device(),
            MaskCells::Pattern(pattern) => pattern.device(),
        }
    }
}

/// A factor of [`sampled_product`]: a `&Csr`, a `&DenseMatrix` or a [`DenseView`].
///
/// [`sampled_product`]: crate::ops::masked::sampled_product
pub trait Factor<'a, T>: IntoRows<'a, T> {}

/// Other crates cannot name this, which seals [`Factor`].
pub trait IntoRows<'a, T> {
    #[doc(hidden)]
    fn into_rows(self) -> FactorRows<'a, T>;
}

/// The rows of a factor.
#[derive(Clone, Copy)]
pub enum FactorRows<'a, T> {
    Dense(DenseView<'a, T>),
    Sparse(&'a Csr<T>),
}

impl<T: Scalar> FactorRows<'_, T> {
    pub(crate) fn shape(self) -> (usize, usize) {
        match self {
            Self::Dense(view) => view.shape(),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }

    pub(crate) fn device(self) -> Device {
        match self {
            Self::Dense(view) => view.device(),
            Self::Sparse(matrix) => matrix.device(),
        }
    }
}

macro_rules! factors {
    ($($type:ty => $variant:ident),*) => {$(
        impl<'a, T: Scalar> Factor<'a, T> for $type {}

        impl<'a, T: Scalar> IntoRows<'a, T> for $type {
            fn into_rows(self) -> FactorRows<'a, T> {
                FactorRows::$variant(self.into())
            }
        }
    )*};
}

factors!(&'a Csr<T> => Sparse, &'a DenseMatrix<T> => Dense, DenseView<'a, T> => Dense);
