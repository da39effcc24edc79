//! [`Elementwise`], in time linear in the entries.

use rayon::prelude::*;

use super::Cpu;
use super::views::CompressedView;
use crate::algebra::mapping::Mapping;
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::backend::structure::Indices;
use crate::backend::values::{Elementwise, Map, Norm, random_at};
use crate::data::compressed::Compressed;
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::{Element, Scalar, divide};

impl Elementwise for Cpu {
    fn random<T: Scalar>(&self, len: usize, seed: u64) -> Result<Buffer<T>> {
        host::tabulate(len, |at| T::from_real(random_at(seed, at as u64))).map(Buffer::from)
    }

    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, are_zeros_unfit: bool) -> Result<Option<usize>> {
        let is_unfit =
            |&value: &T| !value.to_complex().is_finite() | (are_zeros_unfit & (value == T::default()));
        let has_one = |part: &[T]| part.iter().fold(false, |any, value| any | is_unfit(value));
        let first =
            values.host().par_chunks(host::GRAIN).position_first(has_one).map(|part| part * host::GRAIN);
        Ok(first.and_then(|first| Some(first + values.host()[first..].iter().position(is_unfit)?)))
    }

    fn filled<T: Scalar>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        host::tabulate(len, |_| value).map(Buffer::from)
    }

    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>> {
        let values = values.host();
        let mapped = |at: usize| match map {
            Map::Scale(factor) => factor * values[at],
            Map::ScaleBy { factors, indices } => factors.host()[indices.host()[at] as usize] * values[at],
            Map::Times(factors) => factors.host()[at] * values[at],
            Map::Conjugate => values[at].conjugate(),
            Map::ImaginaryPart => T::from_real(values[at].to_complex().im),
            Map::Reciprocal => divide(T::from_real(1.0), values[at]),
        };
        host::tabulate(values.len(), mapped).map(Buffer::from)
    }

    fn map_by<T: Real>(&self, values: &Buffer<T>, mapping: &impl Mapping) -> Result<Buffer<T>> {
        let values = values.host();
        host::tabulate(values.len(), |at| mapping.apply(values[at])).map(Buffer::from)
    }

    fn cast<T: Scalar, U: Scalar>(&self, values: &Buffer<T>) -> Result<Buffer<U>> {
        let values = values.host();
        host::tabulate(values.len(), |at| U::from_complex(values[at].to_complex())).map(Buffer::from)
    }

    fn row_sums<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>> {
        let rows = CompressedView::new(matrix);
        let sum = |row: usize| T::from_complex(rows.row(row).1.iter().map(|value| value.to_complex()).sum());
        let mut sums = host::zeros(matrix.pattern.rows())?;
        sums.par_iter_mut().enumerate().for_each(|(row, out)| *out = sum(row));
        Ok(sums.into())
    }

    fn row_norms<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T::Magnitude>> {
        let norms = wide_row_norms(matrix, norm)?;
        host::tabulate(norms.len(), |row| T::Magnitude::from_real(norms[row])).map(Buffer::from)
    }

    fn normalize_rows<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T>> {
        let rows = CompressedView::new(matrix);
        let mut normalized = host::for_overwrite(matrix.values.len())?;
        host::cut(&mut normalized, matrix.pattern.offsets().host())?.into_par_iter().enumerate().for_each(
            |(row, out)| {
                let values = rows.row(row).1;
                match norm_of(values, norm) {
                    0.0 => out.copy_from_slice(values),
                    norm => out
                        .iter_mut()
                        .zip(values)
                        .for_each(|(out, value)| *out = T::from_complex(value.to_complex() / norm)),
                }
            },
        );
        Ok(normalized.into())
    }

    fn scatter_vector<T: Scalar>(
        &self,
        alpha: Option<T>,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        for (&index, &value) in x.indices.host().iter().zip(x.values.host()) {
            let target = &mut y.host_mut()[index as usize];
            *target = alpha.map_or(value, |alpha| *target + alpha * value);
        }
        Ok(())
    }

    fn pair_up<T: Scalar>(&self, x: &SparseVector<T>, y: &SparseVector<T>) -> Result<[Buffer<T>; 2]> {
        let mut left = host::zeros(x.nnz())?;
        let mut right = host::zeros(x.nnz())?;
        for (at, index) in x.indices.host().iter().enumerate() {
            if let Ok(other) = y.indices.host().binary_search(index) {
                (left[at], right[at]) = (x.values.host()[at], y.values.host()[other]);
            }
        }
        Ok([left.into(), right.into()])
    }

    fn relax<T: Real>(
        &self,
        semiring: &impl Semiring,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<Indices> {
        let y = y.host_mut();
        let mut changed = host::with_capacity(x.nnz())?;
        for (at, (&index, &value)) in x.indices.host().iter().zip(x.values.host()).enumerate() {
            let old = y[index as usize];
            let new = semiring.add(y[index as usize], value);
            if new != old && (new.equals(new) || old.equals(old)) {
                y[index as usize] = new;
                changed.push(at as u32);
            }
        }
        Ok(changed.into())
    }
}

pub(super) fn wide_row_norms<T: Scalar>(matrix: &Compressed<T>, norm: Norm) -> Result<Vec<f64>> {
    let rows = CompressedView::new(matrix);
    let mut norms = host::zeros(matrix.pattern.rows())?;
    norms.par_iter_mut().enumerate().for_each(|(row, out)| *out = norm_of(rows.row(row).1, norm));
    Ok(norms)
}

/// NaN if any value is. Squares are taken of ratios to the largest magnitude, so they cannot overflow.
pub(super) fn norm_of<T: Scalar>(values: &[T], norm: Norm) -> f64 {
    let magnitude =
        |value: &T| if T::IS_COMPLEX { value.to_complex().norm() } else { value.to_complex().re.abs() };
    let magnitudes = || values.iter().map(magnitude);
    let largest = magnitudes().fold(0.0, |most, next| if next > most || next.is_nan() { next } else { most });
    match norm {
        _ if largest == 0.0 || !largest.is_finite() => largest,
        Norm::L1 => magnitudes().sum(),
        Norm::L2 => largest * magnitudes().map(|size| (size / largest).powi(2)).sum::<f64>().sqrt(),
        Norm::Max => largest,
    }
}
