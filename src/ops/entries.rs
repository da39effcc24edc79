//! Everyday changes to the values of a sparse matrix. Each gives a new matrix on the same device.

use super::example::example;
use crate::algebra::mapping::Mapping;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::selection::{EntryFilter, Selection};
use crate::backend::values::{Elementwise, Map, Norm};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::{Coo, Triplets};
use crate::data::operand::{Operand, Storage};
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::{Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// Gives each format the same methods. They rest on its own `revalued`.
macro_rules! helpers {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// A copy of the stored values, in the order in which the format holds them.
            ///
            #[doc = example!($format, "assert_eq!(a.values()?.sum()?, 12.0);")]
            pub fn values(&self) -> Result<DenseVector<T>> {
                Ok(DenseVector { values: self.operand().storage.values().to_device(&self.device())? })
            }

            /// The same cells with other values, which come in the order of [`values`](Self::values).
            ///
            #[doc = example!($format,
                "let ones = DenseVector::filled(&device, a.nnz(), 1.0f32)?;"
                "assert_eq!(a.with_values(&ones)?.to_dense()?.to_vec()?, [0.0, 1.0, 1.0, 0.0]);")]
            pub fn with_values<U: Scalar>(&self, values: &DenseVector<U>) -> Result<$format<U>> {
                self.device().check_same("with_values", &values.device())?;
                let (entries, given) = (self.nnz(), values.len());
                ensure!(given == entries, "with_values: the matrix has {entries} entries, but {given} values were given");
                self.revalued(values.try_clone()?.values)
            }

            /// The main diagonal, with zeros where nothing is stored.
            ///
            #[doc = example!($format, "assert_eq!(a.spgemm(&a)?.diagonal()?.to_vec()?, [35.0, 35.0]);")]
            pub fn diagonal(&self) -> Result<DenseVector<T>> {
                diagonal(self.operand().storage)
            }

            /// The matrix times a number.
            ///
            #[doc = example!($format, "assert_eq!(a.scaled(2.0)?.to_dense()?.to_vec()?, [0.0, 10.0, 14.0, 0.0]);")]
            pub fn scaled(&self, factor: T) -> Result<Self> {
                self.revalued(map(self.operand().storage.values(), Map::Scale(factor))?)
            }

            /// Each row times its own factor.
            ///
            #[doc = example!($format,
                "let scaled = a.scaled_rows(&DenseVector::new(&device, &[2.0, 3.0])?)?;"
                "assert_eq!(scaled.to_dense()?.to_vec()?, [0.0, 10.0, 21.0, 0.0]);")]
            pub fn scaled_rows(&self, factors: &DenseVector<T>) -> Result<Self> {
                self.revalued(scale_along(Along::Rows, self.operand(), factors)?)
            }

            /// Each column times its own factor.
            ///
            #[doc = example!($format,
                "let scaled = a.scaled_columns(&DenseVector::new(&device, &[2.0, 3.0])?)?;"
                "assert_eq!(scaled.to_dense()?.to_vec()?, [0.0, 15.0, 14.0, 0.0]);")]
            pub fn scaled_columns(&self, factors: &DenseVector<T>) -> Result<Self> {
                self.revalued(scale_along(Along::Columns, self.operand(), factors)?)
            }

            /// The complex conjugate of each entry. A real matrix is its own.
            ///
            /// ```
            #[doc = concat!("# use sparring::{Complex64, Device, ", stringify!($format), "};")]
            #[doc = concat!("let a = ", stringify!($format), "::from_triplets(&Device::auto(), (1, 1), &[0], &[0], &[Complex64::I])?;")]
            /// assert_eq!(a.conjugated()?.to_host()?.values(), [-Complex64::I]);
            /// # Ok::<(), sparring::Error>(())
            /// ```
            pub fn conjugated(&self) -> Result<Self> {
                if !T::IS_COMPLEX {
                    return Ok(self.clone());
                }
                self.revalued(map(self.operand().storage.values(), Map::Conjugate)?)
            }

            /// The same matrix with values of another type. Each is rounded to the nearest, and one that is
            /// too large becomes infinite. Complex values cannot become real.
            ///
            #[doc = example!($format, "assert_eq!(a.cast::<f32>()?.to_dense()?.to_vec()?, [0.0f32, 5.0, 7.0, 0.0]);")]
            pub fn cast<U: Scalar>(&self) -> Result<$format<U>> {
                self.revalued(cast(self.operand().storage.values())?)
            }
        }

        impl<T: Real> $format<T> {
            /// Applies a formula to each stored value, stored zeros included. Other cells stay empty.
            /// [`Mapping`] has an example.
            pub fn map(&self, mapping: impl Mapping) -> Result<Self> {
                let values = self.operand().storage.values();
                self.revalued(dispatch!(self.device(), |backend| backend.map_by(values, &mapping))?)
            }
        }
    )*};
}

helpers!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    /// The norm of each row: 0 for an empty one, and NaN for one that holds NaN.
    ///
    #[doc = example!(Csr, "assert_eq!(a.row_norms(Norm::L2)?.to_vec()?, [5.0, 7.0]);")]
    pub fn row_norms(&self, norm: Norm) -> Result<DenseVector<T::Magnitude>> {
        Ok(DenseVector { values: dispatch!(self.device(), |backend| backend.row_norms(&self.0, norm))? })
    }

    /// Each row divided by its norm. A row whose norm is 0 stays as it is.
    ///
    #[doc = example!(Csr, "assert_eq!(a.normalized_rows(Norm::L1)?.to_host()?.values(), [1.0, 1.0]);")]
    pub fn normalized_rows(&self, norm: Norm) -> Result<Self> {
        self.revalued(dispatch!(self.device(), |backend| backend.normalize_rows(&self.0, norm))?)
    }

    fn revalued<U: Scalar>(&self, values: Buffer<U>) -> Result<Csr<U>> {
        self.0.replace_values(values).map(Csr)
    }
}

impl<T: Scalar> Csc<T> {
    fn revalued<U: Scalar>(&self, values: Buffer<U>) -> Result<Csc<U>> {
        self.0.replace_values(values).map(Csc)
    }
}

impl<T: Scalar> Compressed<T> {
    pub(super) fn map(&self, change: Map<T>) -> Result<Self> {
        self.replace_values(map(&self.values, change)?)
    }

    fn replace_values<U: Scalar>(&self, values: Buffer<U>) -> Result<Compressed<U>> {
        Ok(Compressed::new(self.pattern.clone(), values))
    }
}

impl<T: Scalar> Coo<T> {
    fn revalued<U: Scalar>(&self, values: Buffer<U>) -> Result<Coo<U>> {
        let rows = self.entries.rows.to_device(&self.device())?;
        let cols = self.entries.cols.to_device(&self.device())?;
        Ok(Coo::from_canonical(self.shape(), Triplets { rows, cols, values }))
    }
}

pub(super) fn map<T: Scalar>(values: &Buffer<T>, change: Map<T>) -> Result<Buffer<T>> {
    dispatch!(values.device(), |backend| backend.map(values, change))
}

pub(super) fn cast<T: Scalar, U: Scalar>(values: &Buffer<T>) -> Result<Buffer<U>> {
    ensure!(U::IS_COMPLEX || !T::IS_COMPLEX, "cast: a real type would lose the imaginary parts");
    dispatch!(values.device(), |backend| backend.cast(values))
}

pub(super) fn diagonal<T: Scalar>(storage: Storage<T>) -> Result<DenseVector<T>> {
    let (rows, cols) = storage.shape();
    let entries =
        dispatch!(storage.values().device(), |backend| backend.filter(storage, EntryFilter::Band(0..=0)))?;
    SparseVector::from_canonical(rows.min(cols), entries.cols, entries.values).to_dense()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Along {
    Rows,
    Columns,
}

/// The values, each times the factor of its row or its column.
fn scale_along<T: Scalar>(along: Along, a: Operand<T>, factors: &DenseVector<T>) -> Result<Buffer<T>> {
    let (operation, count, rule) = match along {
        Along::Rows => ("scaled_rows", a.shape().0, "each row needs one factor"),
        Along::Columns => ("scaled_columns", a.shape().1, "each column needs one factor"),
    };
    a.device().check_same(operation, &factors.device())?;
    check_shapes(operation, a.shape(), (factors.len(), 1), factors.len() == count, rule)?;
    let scale = |indices: &_| map(a.storage.values(), Map::ScaleBy { factors: &factors.values, indices });
    if (along == Along::Columns) != a.transposed {
        return scale(a.storage.cols());
    }
    dispatch!(a.device(), |backend| backend.with_rows(a.storage, scale))
}
