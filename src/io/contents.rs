//! A matrix as a file stores it: every index is in range, but order and duplicates are the file's.

use std::any::Any;
use std::borrow::Cow;

use num_complex::{Complex32, Complex64};

use crate::scalar::Scalar;

#[derive(Debug)]
pub(super) struct Contents {
    /// Rows and columns of what `layout` describes.
    pub shape: (usize, usize),
    pub layout: Layout,
    pub values: Values,
    /// Whether the matrix is the transpose of what `layout` describes, as with CSC.
    pub transposed: bool,
}

#[derive(Debug)]
pub(super) enum Layout {
    Triplets {
        rows: Vec<u32>,
        cols: Vec<u32>,
    },
    Compressed {
        offsets: Vec<u32>,
        indices: Vec<u32>,
    },
    /// Every cell, row by row.
    Dense,
}

#[derive(Debug)]
pub(super) enum Values {
    /// Whole numbers, which are exact below 2^53.
    Integer(Vec<f64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Complex32(Vec<Complex32>),
    Complex64(Vec<Complex64>),
}

/// Evaluates the body with the vector inside [`Values`], whatever its type.
macro_rules! with_values {
    ($values:expr, |$vector:ident| $body:expr) => {
        match $values {
            Values::Integer($vector) | Values::F64($vector) => $body,
            Values::F32($vector) => $body,
            Values::Complex32($vector) => $body,
            Values::Complex64($vector) => $body,
        }
    };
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

impl Values {
    pub fn len(&self) -> usize {
        with_values!(self, |values| values.len())
    }

    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Integer(_) => ValueType::Integer,
            Self::F32(_) => ValueType::F32,
            Self::F64(_) => ValueType::F64,
            Self::Complex32(_) => ValueType::Complex32,
            Self::Complex64(_) => ValueType::Complex64,
        }
    }

    /// The values rounded to `T`, or the position and size of the first that is too large for it.
    pub fn cast<T: Scalar>(&self) -> Result<Cow<'_, [T]>, (usize, f64)> {
        with_values!(self, |values| cast(values))
    }
}

#[expect(clippy::ptr_arg, reason = "`Any` needs a sized type")]
fn cast<S: Scalar, T: Scalar>(values: &Vec<S>) -> Result<Cow<'_, [T]>, (usize, f64)> {
    if let Some(same) = (values as &dyn Any).downcast_ref::<Vec<T>>() {
        return Ok(Cow::Borrowed(same));
    }
    let rounded: Vec<T> = values.iter().map(|v| T::from_complex(v.to_complex())).collect();
    let overflow =
        |(wide, narrow): (&S, &T)| !narrow.to_complex().is_finite() && wide.to_complex().is_finite();
    match values.iter().zip(&rounded).position(overflow) {
        Some(position) => Err((position, values[position].to_complex().norm())),
        None => Ok(Cow::Owned(rounded)),
    }
}

impl Contents {
    /// Swaps a pair between the layout's order and the matrix's.
    pub fn orient<T>(&self, (first, second): (T, T)) -> (T, T) {
        if self.transposed { (second, first) } else { (first, second) }
    }

    /// The matrix's row and column for a position in `values`.
    pub fn cell(&self, position: usize) -> (usize, usize) {
        self.orient(match &self.layout {
            Layout::Triplets { rows, cols } => (rows[position] as usize, cols[position] as usize),
            Layout::Compressed { offsets, indices } => {
                let row = offsets.partition_point(|&start| start as usize <= position) - 1;
                (row, indices[position] as usize)
            }
            Layout::Dense => (position / self.shape.1, position % self.shape.1),
        })
    }
}
