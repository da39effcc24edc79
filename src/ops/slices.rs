//! Borrowing the arrays of what lives on the CPU. On a GPU, each method gives `None`.

use super::example::example;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::dense::DenseMatrix;
use crate::data::neighbors::Neighbors;
use crate::data::vector::{DenseVector, SparseVector};
use crate::data::view::Window;
use crate::scalar::Scalar;

impl<T: Scalar> DenseVector<T> {
    /// The values, if they are on the CPU.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.to_device(&Device::cpu())?.as_slice().unwrap(), [0.0, 6.0, 8.0]);")]
    pub fn as_slice(&self) -> Option<&[T]> {
        self.values.as_slice()
    }

    /// The values to change, if they are on the CPU.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        self.values.as_mut_slice()
    }
}

impl<T: Scalar> DenseMatrix<T> {
    /// The cells, if they are on the CPU and stored row after row.
    pub fn as_slice(&self) -> Option<&[T]> {
        self.cells.as_slice().filter(|_| self.is_row_after_row())
    }

    /// The cells to change, if they are on the CPU and stored row after row.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        self.is_row_after_row().then(|| self.cells.as_mut_slice()).flatten()
    }

    fn is_row_after_row(&self) -> bool {
        let (rows, cols) = self.shape();
        rows.min(cols) <= 1 || self.window == Window::row_major((rows, cols))
    }
}

impl<T: Scalar> SparseVector<T> {
    /// The indices and the values, if they are on the CPU.
    pub fn as_slices(&self) -> Option<(&[u32], &[T])> {
        self.indices.as_slice().zip(self.values.as_slice())
    }
}

impl<T: Scalar> Csr<T> {
    /// The offsets, the columns and the values, if they are on the CPU.
    ///
    #[doc = example!(Csr,
        "let a = a.to_device(&Device::cpu())?;"
        "assert_eq!(a.as_slices(), Some((&[0, 1, 2][..], &[1, 0][..], &[5.0, 7.0][..])));")]
    pub fn as_slices(&self) -> Option<(&[u32], &[u32], &[T])> {
        slices(&self.0)
    }
}

impl<T: Scalar> Csc<T> {
    /// The offsets, the rows and the values, if they are on the CPU.
    pub fn as_slices(&self) -> Option<(&[u32], &[u32], &[T])> {
        slices(&self.0)
    }
}

impl<T: Scalar> Coo<T> {
    /// The rows, the columns and the values, if they are on the CPU.
    pub fn as_slices(&self) -> Option<(&[u32], &[u32], &[T])> {
        let entries = &self.entries;
        Some((entries.rows.as_slice()?, entries.cols.as_slice()?, entries.values.as_slice()?))
    }
}

impl<T: Scalar> Neighbors<T> {
    /// The offsets, the row numbers and the distances, if they are on the CPU.
    pub fn as_slices(&self) -> Option<(&[u32], &[u32], &[T])> {
        Some((self.offsets.as_slice()?, self.ids.as_slice()?, self.distances.as_slice()?))
    }
}

fn slices<T: Scalar>(Compressed { pattern, values, .. }: &Compressed<T>) -> Option<(&[u32], &[u32], &[T])> {
    Some((pattern.offsets().as_slice()?, pattern.indices().as_slice()?, values.as_slice()?))
}
