//! The sums, minima and maxima of a sparse matrix. An empty cell counts as 0.

use num_complex::Complex64;

use super::example::example;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::extremes::{Extreme, Extremes};
use crate::backend::structure::Structure;
use crate::backend::values::Elementwise;
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::Operand;
use crate::data::vector::DenseVector;
use crate::error::{Result, ensure};
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

macro_rules! reductions {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The sum of all entries, added in double precision. It waits for the GPU.
            ///
            #[doc = example!($format, "assert_eq!(a.sum()?, 12.0);")]
            pub fn sum(&self) -> Result<T> {
                let values = self.operand().storage.values();
                if T::IS_COMPLEX { sum_as::<T, Complex64>(values) } else { sum_as::<T, f64>(values) }
            }

            /// The sum of each row, added in double precision.
            ///
            #[doc = example!($format, "assert_eq!(a.row_sums()?.to_vec()?, [5.0, 7.0]);")]
            pub fn row_sums(&self) -> Result<DenseVector<T>> {
                row_sums(self.operand())
            }

            /// The sum of each column, added in double precision.
            ///
            #[doc = example!($format, "assert_eq!(a.column_sums()?.to_vec()?, [7.0, 5.0]);")]
            pub fn column_sums(&self) -> Result<DenseVector<T>> {
                row_sums(self.operand().transpose())
            }
        }

        impl<T: Real> $format<T> {
            /// The smallest value of each row, or NaN if it holds one. An empty cell counts as 0.
            ///
            #[doc = example!($format,
                "assert_eq!(a.row_minima()?.to_vec()?, [0.0, 0.0]);"
                "assert_eq!(a.column_maxima()?.to_vec()?, [7.0, 5.0]);")]
            pub fn row_minima(&self) -> Result<DenseVector<T>> {
                row_extremes(self.operand(), Extreme::Smallest)
            }

            /// As [`row_minima`](Self::row_minima), for the largest value.
            pub fn row_maxima(&self) -> Result<DenseVector<T>> {
                row_extremes(self.operand(), Extreme::Largest)
            }

            /// As [`row_minima`](Self::row_minima), for each column.
            pub fn column_minima(&self) -> Result<DenseVector<T>> {
                row_extremes(self.operand().transpose(), Extreme::Smallest)
            }

            /// As [`row_maxima`](Self::row_maxima), for each column.
            pub fn column_maxima(&self) -> Result<DenseVector<T>> {
                row_extremes(self.operand().transpose(), Extreme::Largest)
            }
        }
    )*};
}

reductions!(Csr, Csc, Coo);

fn sum_as<T: Scalar, Wide: Scalar>(values: &Buffer<T>) -> Result<T> {
    let wide = DenseVector { values: dispatch!(values.device(), |backend| backend.cast::<T, Wide>(values))? };
    Ok(T::from_complex(wide.sum()?.to_complex()))
}

fn row_sums<T: Scalar>(a: Operand<T>) -> Result<DenseVector<T>> {
    Ok(DenseVector { values: dispatch!(a.device(), |backend| backend.row_sums(&backend.by_rows(a)?))? })
}

fn row_extremes<T: Real>(a: Operand<T>, which: Extreme) -> Result<DenseVector<T>> {
    ensure!(a.shape().1 > 0, "an axis of length 0 has no smallest or largest value");
    Ok(DenseVector {
        values: dispatch!(a.device(), |backend| backend.row_extremes(&backend.by_rows(a)?, which))?,
    })
}
