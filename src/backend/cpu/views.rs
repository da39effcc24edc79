//! The library's storage as plain slices.
#![allow(dead_code)]

use std::ops::Range;

use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::scalar::Scalar;

#[derive(Clone, Copy)]
pub(super) struct PatternView<'a> {
    offsets: &'a [u32],
    indices: &'a [u32],
}

impl<'a> PatternView<'a> {
    pub(super) fn new(pattern: &'a Pattern) -> Self {
        Self { offsets: pattern.offsets().host(), indices: pattern.indices().host() }
    }

    /// The positions of a row's entries.
    #[inline]
    pub(super) fn entries(self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The columns of a row's entries.
    #[inline]
    pub(super) fn row(self, row: usize) -> &'a [u32] {
        &self.indices[self.entries(row)]
    }
}

#[derive(Clone, Copy)]
pub(super) struct CompressedView<'a, T> {
    pub(super) pattern: PatternView<'a>,
    values: &'a [T],
}

impl<'a, T: Scalar> CompressedView<'a, T> {
    pub(super) fn new(matrix: &'a Compressed<T>) -> Self {
        Self { pattern: PatternView::new(&matrix.pattern), values: matrix.values.host() }
    }

    /// The columns and the values of a row's entries.
    #[inline]
    pub(super) fn row(self, row: usize) -> (&'a [u32], &'a [T]) {
        (self.pattern.row(row), &self.values[self.pattern.entries(row)])
    }
}
