//! A matrix as a file stores it: every index is in range, but order and duplicates are the file's.

use std::any::Any;
use std::borrow::Cow;

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use crate::error::Result;
use crate::runtime::host;
use crate::scalar::{Element, Scalar};

#[derive(Debug)]
pub(super) struct Contents {
    /// Rows and columns of what `layout` describes.
    pub shape: (usize, usize),
    pub layout: FileLayout,
    pub values: FileValues,
    /// Whether the matrix is the transpose of what `layout` describes, as with CSC.
    pub transposed: bool,
}

#[derive(Debug)]
pub(super) enum FileLayout {
    Triplets {
        rows: Vec<u32>,
        cols: Vec<u32>,
    },
    Compressed {
        offsets: Vec<usize>,
        indices: Vec<u32>,
    },
    /// Every cell, row by row.
    Dense,
}

#[derive(Debug)]
pub(super) enum FileValues {
    /// Zeros and ones. A cell that is given twice is still at most 1.
    Boolean(Vec<f64>),
    /// Whole numbers, which are exact below 2^53.
    Integer(Vec<f64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Complex32(Vec<Complex32>),
    Complex64(Vec<Complex64>),
}

/// The type of a file's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// Integers of any width, booleans, or a pattern's ones.
    Integer,
    /// `f32`, or half precision.
    F32,
    /// `f64`, or real numbers in text.
    F64,
    /// Pairs of `f32`.
    Complex32,
    /// Pairs of `f64`, or complex numbers in text.
    Complex64,
}

impl ValueType {
    pub(super) fn of<T: Scalar>() -> Self {
        match (T::IS_COMPLEX, size_of::<T::Magnitude>()) {
            (false, 4) => Self::F32,
            (false, _) => Self::F64,
            (true, 4) => Self::Complex32,
            (true, _) => Self::Complex64,
        }
    }

    pub(super) fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }
}

impl FileValues {
    pub fn len(&self) -> usize {
        match self {
            Self::Boolean(values) | Self::Integer(values) | Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
            Self::Complex32(values) => values.len(),
            Self::Complex64(values) => values.len(),
        }
    }

    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Boolean(_) | Self::Integer(_) => ValueType::Integer,
            Self::F32(_) => ValueType::F32,
            Self::F64(_) => ValueType::F64,
            Self::Complex32(_) => ValueType::Complex32,
            Self::Complex64(_) => ValueType::Complex64,
        }
    }

    pub fn are_exact_in_f32(&self) -> bool {
        let reals: &[f64] = match self {
            Self::Boolean(_) | Self::F32(_) | Self::Complex32(_) => return true,
            Self::Integer(values) | Self::F64(values) => values,
            Self::Complex64(values) => bytemuck::cast_slice(values),
        };
        let is_exact = |&value: &f64| f64::from(value as f32) == value || value.is_nan();
        reals.par_chunks(host::GRAIN).all(|values| values.iter().all(is_exact))
    }

    /// One value, in the type that holds any.
    pub fn get(&self, position: usize) -> Complex64 {
        match self {
            Self::Boolean(values) | Self::Integer(values) | Self::F64(values) => values[position].into(),
            Self::F32(values) => f64::from(values[position]).into(),
            Self::Complex32(values) => values[position].to_complex(),
            Self::Complex64(values) => values[position],
        }
    }

    /// The values at `position(0), position(1), ...`.
    pub fn select(&self, count: usize, position: impl Fn(usize) -> usize + Sync) -> Result<Self> {
        Ok(match self {
            Self::Boolean(values) => Self::Boolean(host::tabulate(count, |at| values[position(at)])?),
            Self::Integer(values) => Self::Integer(host::tabulate(count, |at| values[position(at)])?),
            Self::F32(values) => Self::F32(host::tabulate(count, |at| values[position(at)])?),
            Self::F64(values) => Self::F64(host::tabulate(count, |at| values[position(at)])?),
            Self::Complex32(values) => Self::Complex32(host::tabulate(count, |at| values[position(at)])?),
            Self::Complex64(values) => Self::Complex64(host::tabulate(count, |at| values[position(at)])?),
        })
    }

    pub fn round<T: Scalar>(&self) -> Result<Rounded<'_, T>> {
        match self {
            Self::Boolean(values) | Self::Integer(values) | Self::F64(values) => round(values),
            Self::F32(values) => round(values),
            Self::Complex32(values) => round(values),
            Self::Complex64(values) => round(values),
        }
    }
}

/// A file's values in the type that was asked for.
pub(super) struct Rounded<'a, T: Scalar> {
    pub values: Cow<'a, [T]>,
    /// The position of the first value that is too large for the type.
    pub overflow: Option<usize>,
}

#[expect(clippy::ptr_arg, reason = "`Any` needs a sized type")]
fn round<S: Scalar, T: Scalar>(values: &Vec<S>) -> Result<Rounded<'_, T>> {
    if let Some(same) = (values as &dyn Any).downcast_ref::<Vec<T>>() {
        return Ok(Rounded { values: same.into(), overflow: None });
    }
    let rounded = host::tabulate(values.len(), |at| T::from_complex(values[at].to_complex()))?;
    let overflows =
        |(wide, narrow): (&S, &T)| !narrow.to_complex().is_finite() && wide.to_complex().is_finite();
    let overflow = values.iter().zip(&rounded).position(overflows);
    Ok(Rounded { values: rounded.into(), overflow })
}

impl Contents {
    /// Swaps a pair between the layout's order and the matrix's.
    pub fn orient<T>(&self, (first, second): (T, T)) -> (T, T) {
        if self.transposed { (second, first) } else { (first, second) }
    }

    /// The matrix's row and column for a position in `values`.
    pub fn cell(&self, position: usize) -> (usize, usize) {
        self.orient(match &self.layout {
            FileLayout::Triplets { rows, cols } => (rows[position] as usize, cols[position] as usize),
            FileLayout::Compressed { offsets, indices } => {
                let row = offsets.partition_point(|&start| start <= position) - 1;
                (row, indices[position] as usize)
            }
            FileLayout::Dense => (position / self.shape.1, position % self.shape.1),
        })
    }
}
