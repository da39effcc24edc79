//! Rows as the prefix filter takes them: in `f32`, with norms of at most 1, and such that near rows have a large
//! inner product.

use crate::algebra::hints::RowForm;
use crate::algebra::mapping::Mapping;
use crate::algebra::number::{Number, Real};
use crate::algebra::weighting::Presence;
use crate::backend::dispatch;
use crate::backend::values::{Elementwise, Norm};
use crate::data::compressed::{Compressed, Csr};
use crate::data::vector::DenseVector;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Scaling {
    pub(super) form: RowForm,
    /// For [`RowForm::Unchanged`], the largest norm of a query and of a corpus row, which they are divided by.
    pub(super) largest_norms: [f64; 2],
    /// Whether two empty rows are a pair. They then meet in one more column, which only empty rows have.
    pub(super) pairs_empty_rows: bool,
}

impl Scaling {
    pub(super) fn of_queries<T: Real>(self, rows: &Compressed<T>) -> Result<Compressed<f32>> {
        self.apply(&Csr(rows.clone()), self.largest_norms[0])
    }

    pub(super) fn of_corpus<T: Real>(self, rows: &Compressed<T>) -> Result<Compressed<f32>> {
        self.apply(&Csr(rows.clone()), self.largest_norms[1])
    }

    /// Whether a row becomes the same on either side.
    pub(super) fn is_alike(self) -> bool {
        self.largest_norms[0] == self.largest_norms[1]
    }

    fn apply<T: Real>(self, rows: &Csr<T>, largest_norm: f64) -> Result<Compressed<f32>> {
        let scaled = match self.form {
            RowForm::Unchanged => rows.scaled(T::constant(largest_norm.recip()))?,
            RowForm::Direction => rows.normalized_rows(Norm::L2)?,
            RowForm::RootOfShares => rows.normalized_rows(Norm::L1)?.map(SquareRoot)?,
            RowForm::Set => rows.map(Presence)?.normalized_rows(Norm::L2)?,
        };
        let scaled: Csr<f32> = scaled.cast()?;
        if !self.pairs_empty_rows {
            return Ok(scaled.0);
        }
        let largest = scaled.row_norms(Norm::Max)?.values;
        let values = dispatch!(rows.device(), |backend| backend.map_by(&largest, &Absence))?;
        let empty = DenseVector { values }.to_sparse()?;
        if empty.nnz() == 0 {
            return Ok(scaled.0.with_cols(rows.shape().1 + 1));
        }
        Ok(Csr::stack_columns([&scaled, &empty.to_row()?.transpose().to_csr()?])?.0)
    }
}

/// The largest norm of any row of some matrices.
pub(super) fn largest_norm<'a, T: Real>(
    matrices: impl IntoIterator<Item = &'a Compressed<T>>,
) -> Result<f64> {
    matrices.into_iter().try_fold(0.0, |largest, matrix| {
        let norms = Csr(matrix.clone()).row_norms(Norm::L2)?.to_vec()?;
        Ok(norms.into_iter().map(Into::into).fold(largest, f64::max))
    })
}

struct SquareRoot;

impl Mapping for SquareRoot {
    fn apply<N: Number>(&self, value: N) -> N {
        value.sqrt()
    }
}

struct Absence;

impl Mapping for Absence {
    fn apply<N: Number>(&self, value: N) -> N {
        N::select(value.is_zero(), N::one(), N::zero())
    }
}
