//! A file's entries as triplets of the type that was asked for, and the sums of its duplicates.

use std::borrow::Cow;

use num_complex::Complex64;
use rayon::prelude::*;

use super::contents::{Contents, FileLayout, FileValues};
use crate::error::{Error, Result, check_size};
use crate::runtime::host;
use crate::scalar::Scalar;

/// Entries by the matrix's own rows and columns.
pub(super) struct FileTriplets<'a, T: Scalar> {
    pub rows: Cow<'a, [u32]>,
    pub cols: Cow<'a, [u32]>,
    pub values: Cow<'a, [T]>,
}

impl<'a, T: Scalar> FileTriplets<'a, T> {
    /// The entries in the file's order, given its rounded values. A dense file's zeros are left out.
    pub fn new(contents: &'a Contents, values: Cow<'a, [T]>) -> Result<Self> {
        let stored = match &contents.layout {
            FileLayout::Triplets { rows, cols } => Self { rows: rows.into(), cols: cols.into(), values },
            FileLayout::Compressed { offsets, indices } => {
                let mut rows = host::with_capacity(indices.len())?;
                (0..).zip(&offsets[1..]).for_each(|(row, &end)| rows.resize(end, row));
                Self { rows: rows.into(), cols: indices.into(), values }
            }
            FileLayout::Dense => Self::nonzeros(&values, contents.shape.1)?,
        };
        let (rows, cols) = contents.orient((stored.rows, stored.cols));
        Ok(Self { rows, cols, values: stored.values })
    }

    /// One entry for each cell of a sparse file. Its duplicates are summed in double precision, in
    /// the file's order, and then rounded. `too_large` makes the error for a cell and its sum's size.
    pub fn summed(contents: &Contents, too_large: impl Fn((usize, usize), f64) -> Error) -> Result<Self> {
        let mut order = host::tabulate(contents.values.len(), |position| {
            let (row, col) = contents.cell(position);
            [row as u32, col as u32, position as u32]
        })?;
        order.par_sort_unstable();
        let cells = order.chunk_by(|a, b| a[..2] == b[..2]);

        let mut summed = Self::with_capacity(cells.clone().count())?;
        for duplicates in cells {
            let [row, col, _] = duplicates[0];
            let mut terms = duplicates.iter().map(|&[.., position]| contents.values.get(position as usize));
            let mut sum = terms.clone().reduce(|sum, term| sum + term).unwrap_or_default();
            if matches!(contents.values, FileValues::Boolean(_)) {
                sum.re = sum.re.min(1.0);
            }
            let rounded = T::from_complex(sum);
            if !rounded.to_complex().is_finite() && terms.all(Complex64::is_finite) {
                return Err(too_large((row as usize, col as usize), sum.norm()));
            }
            summed.push(row, col, rounded);
        }
        Ok(summed)
    }

    fn nonzeros(cells: &[T], width: usize) -> Result<Self> {
        let nonzeros = cells.iter().enumerate().filter(|&(_, &value)| value != T::default());
        let count = nonzeros.clone().count();
        check_size("the number of entries", count)?;
        let mut triplets = Self::with_capacity(count)?;
        for (position, &value) in nonzeros {
            triplets.push((position / width) as u32, (position % width) as u32, value);
        }
        Ok(triplets)
    }

    fn with_capacity(count: usize) -> Result<Self> {
        Ok(Self {
            rows: host::with_capacity(count)?.into(),
            cols: host::with_capacity(count)?.into(),
            values: host::with_capacity(count)?.into(),
        })
    }

    fn push(&mut self, row: u32, col: u32, value: T) {
        self.rows.to_mut().push(row);
        self.cols.to_mut().push(col);
        self.values.to_mut().push(value);
    }
}
