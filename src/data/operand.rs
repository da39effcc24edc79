//! The operands of a product, whatever their format.

use super::compressed::{Compressed, Csc, Csr};
use super::coo::Coo;
use super::vector::{DenseVector, SparseVector};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

/// Entries that are sorted by row and then by column.
#[derive(Clone, Copy)]
pub(crate) enum Storage<'a, T> {
    Compressed(&'a Compressed<T>),
    Coo(&'a Coo<T>),
}

impl<'a, T: Scalar> Storage<'a, T> {
    pub(crate) fn shape(self) -> (usize, usize) {
        match self {
            Self::Compressed(matrix) => matrix.pattern.shape(),
            Self::Coo(matrix) => matrix.shape(),
        }
    }

    /// The column of each entry.
    pub(crate) fn cols(self) -> &'a Buffer<u32> {
        match self {
            Self::Compressed(matrix) => matrix.pattern.indices(),
            Self::Coo(matrix) => &matrix.entries.cols,
        }
    }

    pub(crate) fn values(self) -> &'a Buffer<T> {
        match self {
            Self::Compressed(matrix) => &matrix.values,
            Self::Coo(matrix) => &matrix.entries.values,
        }
    }

    pub(crate) fn plans(self) -> &'a Plans {
        match self {
            Self::Compressed(matrix) => &matrix.plans,
            Self::Coo(matrix) => &matrix.plans,
        }
    }
}

/// A sparse matrix as a product sees it: some storage, and how to read it.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a, T> {
    pub(crate) storage: Storage<'a, T>,
    pub(crate) transposed: bool,
    /// Never set for real values.
    pub(crate) conjugated: bool,
}

impl<'a, T: Scalar> Operand<'a, T> {
    pub(crate) fn new(storage: Storage<'a, T>) -> Self {
        Self { storage, transposed: false, conjugated: false }
    }

    pub(crate) fn transpose(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    pub(crate) fn conjugate(self) -> Self {
        Self { conjugated: T::IS_COMPLEX && !self.conjugated, ..self }
    }

    pub(crate) fn shape(self) -> (usize, usize) {
        let (rows, cols) = self.storage.shape();
        if self.transposed { (cols, rows) } else { (rows, cols) }
    }

    pub(crate) fn nnz(self) -> usize {
        self.storage.values().len()
    }

    pub(crate) fn device(self) -> Device {
        self.storage.values().device()
    }
}

impl<T: Scalar> Csr<T> {
    pub(crate) fn operand(&self) -> Operand<'_, T> {
        Operand::new(Storage::Compressed(&self.0))
    }
}

impl<T: Scalar> Csc<T> {
    pub(crate) fn operand(&self) -> Operand<'_, T> {
        Operand::new(Storage::Compressed(&self.0)).transpose()
    }
}

impl<T: Scalar> Coo<T> {
    pub(crate) fn operand(&self) -> Operand<'_, T> {
        Operand::new(Storage::Coo(self))
    }
}

/// A [`SparseVector`] or a [`DenseVector`].
pub trait Vector<T: Scalar>: EitherVector<T> {}

/// What the library needs of a [`Vector`]. Other crates cannot name it, which seals `Vector`.
pub trait EitherVector<T: Scalar>: Sized {
    #[doc(hidden)]
    fn as_either(&self) -> AnyVector<'_, T>;

    /// A vector that stores the same entries as this one, with a new value for each.
    #[doc(hidden)]
    fn with_values_of(&self, values: DenseVector<T>) -> Self;

    /// Calls the function that makes this kind of vector.
    #[doc(hidden)]
    fn make_either(
        sparse: impl FnOnce() -> Result<SparseVector<T>>,
        dense: impl FnOnce() -> Result<DenseVector<T>>,
    ) -> Result<Self>;
}

impl<T: Scalar> Vector<T> for SparseVector<T> {}

impl<T: Scalar> EitherVector<T> for SparseVector<T> {
    fn as_either(&self) -> AnyVector<'_, T> {
        AnyVector::Sparse(self)
    }

    fn with_values_of(&self, values: DenseVector<T>) -> Self {
        Self::from_canonical(self.len(), self.indices.clone(), values.values)
    }

    fn make_either(
        sparse: impl FnOnce() -> Result<Self>,
        _: impl FnOnce() -> Result<DenseVector<T>>,
    ) -> Result<Self> {
        sparse()
    }
}

impl<T: Scalar> Vector<T> for DenseVector<T> {}

impl<T: Scalar> EitherVector<T> for DenseVector<T> {
    fn as_either(&self) -> AnyVector<'_, T> {
        AnyVector::Dense(self)
    }

    fn with_values_of(&self, values: Self) -> Self {
        values
    }

    fn make_either(
        _: impl FnOnce() -> Result<SparseVector<T>>,
        dense: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        dense()
    }
}

/// A borrowed vector of either kind.
#[derive(Clone, Copy, Debug)]
pub enum AnyVector<'a, T: Scalar> {
    Sparse(&'a SparseVector<T>),
    Dense(&'a DenseVector<T>),
}

impl<'a, T: Scalar> AnyVector<'a, T> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Sparse(vector) => vector.len(),
            Self::Dense(vector) => vector.len(),
        }
    }

    /// The stored values.
    pub(crate) fn values(self) -> &'a Buffer<T> {
        match self {
            Self::Sparse(vector) => &vector.values,
            Self::Dense(vector) => &vector.values,
        }
    }

    pub(crate) fn device(self) -> Device {
        self.values().device()
    }
}
