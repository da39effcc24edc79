//! ILU(0) and IC(0), on one thread of the host. For each entry below the diagonal, it looks the shorter of two rows up in
//! the longer one, so a full row or column does not make it quadratic.
//!
//! ILU(0) of a Hermitian matrix is `L D L^H`, which is IC(0) without its square roots. So one factorization serves both.

use std::ops::Range;

use once_cell::sync::OnceCell;

use super::Factors;
use crate::backend::triangular::Triangle;
use crate::data::compressed::{Compressed, Csr};
use crate::error::{Error, Result};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::{Scalar, divide, epsilon, magnitude};

/// IC(0) first enlarges the diagonal by this share, and doubles that until every pivot is positive, as Manteuffel does.
const FIRST_SHIFT: f64 = 1e-3;

/// A square matrix on the host that stores its whole diagonal.
struct HostRows<'a, T> {
    offsets: &'a [u32],
    cols: &'a [u32],
    values: &'a [T],
    /// The position of each row's entry there.
    diagonal: Vec<usize>,
}

pub(super) fn lu<T: Scalar>(a: &Csr<T>) -> Result<Factors<T>> {
    let on_host = a.to_device(&Device::cpu())?;
    let rows = HostRows::new("ilu0", &on_host)?;
    let mut values = host::copy(rows.values)?;
    if let Some(row) =
        rows.eliminate(&mut values, |_, pivot| pivot != T::default() && magnitude(pivot).is_finite())
    {
        let cause = format!(
            "is {}, but must be finite and not zero; use ilut, which pivots",
            values[rows.diagonal[row]]
        );
        return Err(Error::Pivot { method: "ilu0", row, cause });
    }
    factors(a, values)
}

pub(super) fn cholesky<T: Scalar>(a: &Csr<T>) -> Result<Factors<T>> {
    let one = T::from_real(1.0);
    let a = a.lower_triangle(0)?.add(one, &a.lower_triangle(-1)?.conjugated()?.transpose(), one)?;
    let on_host = a.to_device(&Device::cpu())?;
    let rows = HostRows::new("ic0", &on_host)?;
    rows.check_definite()?;
    let is_positive = |row: usize, pivot: T| {
        pivot.to_complex().re > 8.0 * epsilon::<T>() * magnitude(rows.values[rows.diagonal[row]])
    };
    let mut shift = 0.0;
    loop {
        let mut values = host::copy(rows.values)?;
        rows.diagonal
            .iter()
            .for_each(|&at| values[at] = T::from_real((1.0 + shift) * values[at].to_complex().re));
        match rows.eliminate(&mut values, is_positive) {
            None => return factors(&a, values),
            // By now the diagonal outweighs the rest of each row.
            Some(row) if shift > rows.diagonal.len() as f64 => {
                return Err(Error::Pivot {
                    method: "ic0",
                    row,
                    cause: "has overflowed; scale the matrix".into(),
                });
            }
            Some(row) => log::debug!("ic0: with a shift of {shift}, the pivot of row {row} is not positive"),
        }
        shift = (2.0 * shift).max(FIRST_SHIFT);
    }
}

/// The values are those of `L` below the diagonal, and those of `U` elsewhere.
fn factors<T: Scalar>(a: &Csr<T>, values: Vec<T>) -> Result<Factors<T>> {
    let both = Csr(Compressed::new(a.pattern().clone(), Buffer::from_vec(&a.device(), values)?));
    let triangles = [both.triangular(Triangle::UnitLower)?, both.triangular(Triangle::Upper)?];
    Ok(Factors { triangles, columns: None, adjoints: OnceCell::new() })
}

impl<'a, T: Scalar> HostRows<'a, T> {
    fn new(method: &'static str, a: &'a Csr<T>) -> Result<Self> {
        let (offsets, cols, values) = a.as_slices().expect("it is on the host");
        let mut rows = Self { offsets, cols, values, diagonal: host::with_capacity(a.shape().0)? };
        for row in 0..a.shape().0 {
            let missing = |_| Error::Pivot {
                method,
                row,
                cause: "is missing from the diagonal; use ilut, which pivots".into(),
            };
            rows.diagonal.push(
                offsets[row] as usize
                    + cols[rows.entries(row)].binary_search(&(row as u32)).map_err(missing)?,
            );
        }
        Ok(rows)
    }

    fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// Refuses a Hermitian matrix if one or two of its rows show that it is not positive definite. No shift would help.
    fn check_definite(&self) -> Result<()> {
        let pivot = |row: usize| self.values[self.diagonal[row]];
        // Rounding may leave the diagonal an imaginary part.
        let slack = epsilon::<T>().sqrt();
        let root = |row: usize| pivot(row).to_complex().re.sqrt();
        for row in 0..self.diagonal.len() {
            let is_too_large = |&at: &usize| {
                magnitude(self.values[at]) > (1.0 + slack) * root(row) * root(self.cols[at] as usize)
            };
            let cause = if pivot(row).to_complex().im.abs() >= slack * pivot(row).to_complex().re {
                format!("is {}, but must be real and positive", pivot(row))
            } else if let Some(at) = (self.entries(row).start..self.diagonal[row]).find(is_too_large) {
                format!(
                    "is too small beside the entry in column {}, so the matrix is not positive definite",
                    self.cols[at]
                )
            } else {
                continue;
            };
            return Err(Error::Pivot { method: "ic0", row, cause });
        }
        Ok(())
    }

    /// Turns values of this pattern into the factors. It stops at the first row whose pivot is not fit, and gives that.
    fn eliminate(&self, values: &mut [T], is_fit: impl Fn(usize, T) -> bool) -> Option<usize> {
        (0..self.diagonal.len()).find(|&row| {
            let entries = self.entries(row);
            for at in entries.start..self.diagonal[row] {
                let pivot_row = self.cols[at] as usize;
                let pivot = self.diagonal[pivot_row];
                let multiplier = divide(values[at], values[pivot]);
                values[at] = multiplier;
                let sources = pivot + 1..self.entries(pivot_row).end;
                for_shared_columns(self.cols, at + 1..entries.end, sources, |target, source| {
                    values[target] = values[target] - multiplier * values[source];
                });
            }
            !is_fit(row, values[self.diagonal[row]])
        })
    }
}

/// Calls `visit` with each position of `left` and of `right` that have the same column. Both are sorted.
fn for_shared_columns(
    cols: &[u32],
    left: Range<usize>,
    right: Range<usize>,
    mut visit: impl FnMut(usize, usize),
) {
    let find = |at: usize, among: &Range<usize>| {
        Some(among.start + cols[among.clone()].binary_search(&cols[at]).ok()?)
    };
    if left.len() <= right.len() {
        left.filter_map(|at| Some((at, find(at, &right)?))).for_each(|(left, right)| visit(left, right));
    } else {
        right.filter_map(|at| Some((find(at, &left)?, at))).for_each(|(left, right)| visit(left, right));
    }
}
