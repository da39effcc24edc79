//! Matrices of chosen rows or columns. Choosing along a format's own axis copies only what is chosen, and
//! choosing along the other one also takes two sorts.

use super::construct::checked_indices;
use super::example::example;
use crate::backend::dispatch;
use crate::backend::selection::Selection;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::error::{Result, check_size};
use crate::scalar::{Index, Scalar};

impl<T: Scalar> Csr<T> {
    /// A matrix of the listed rows. They may come in any order, and more than once.
    ///
    #[doc = example!(Csr, "assert_eq!(a.select_rows(&[1, 1, 0])?.to_host()?.values(), [7.0, 7.0, 5.0]);")]
    pub fn select_rows(&self, rows: &[impl Index]) -> Result<Self> {
        check_size("the number of rows", rows.len())?;
        select(&self.0, "row", rows).map(Self)
    }

    /// A matrix of the listed columns. They may come in any order, and more than once.
    ///
    #[doc = example!(Csr, "assert_eq!(a.select_columns(&[1, 1])?.to_host()?.values(), [5.0, 5.0]);")]
    pub fn select_columns(&self, columns: &[impl Index]) -> Result<Self> {
        self.to_csc()?.select_columns(columns)?.to_csr()
    }
}

impl<T: Scalar> Csc<T> {
    /// As [`Csr::select_rows`].
    pub fn select_rows(&self, rows: &[impl Index]) -> Result<Self> {
        self.to_csr()?.select_rows(rows)?.to_csc()
    }

    /// As [`Csr::select_columns`].
    pub fn select_columns(&self, columns: &[impl Index]) -> Result<Self> {
        check_size("the number of columns", columns.len())?;
        select(&self.0, "column", columns).map(Self)
    }
}

impl<T: Scalar> Coo<T> {
    /// As [`Csr::select_rows`].
    pub fn select_rows(&self, rows: &[impl Index]) -> Result<Self> {
        self.to_csr()?.select_rows(rows)?.to_coo()
    }

    /// As [`Csr::select_columns`].
    pub fn select_columns(&self, columns: &[impl Index]) -> Result<Self> {
        self.to_csc()?.select_columns(columns)?.to_coo()
    }
}

/// Chosen rows of the storage, which messages call by the name of their `axis`.
fn select<T: Scalar>(
    matrix: &Compressed<T>,
    axis: &'static str,
    chosen: &[impl Index],
) -> Result<Compressed<T>> {
    let chosen = checked_indices(&matrix.device(), (axis, matrix.pattern.rows()), chosen)?;
    dispatch!(matrix.device(), |backend| backend.select_rows(matrix, &chosen))
}
