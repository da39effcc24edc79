//! The library's storage as plain slices.

use std::ops::Range;

use super::scratch;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::scalar::Scalar;

/// The function from a row and a column to the cell's value.
#[inline]
pub(super) fn cell_reader<T: Scalar>(view: DenseView<'_, T>) -> impl Fn(usize, usize) -> T + Sync {
    let cells = view.cells.host();
    move |row, col| cells[view.window.position(row, col)]
}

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

    /// Asks for the start of a row ahead of its use.
    #[inline(always)]
    pub(super) fn prefetch(self, row: usize) {
        let (columns, values) = self.row(row);
        scratch::prefetch_start(columns, 2);
        scratch::prefetch_start(values, 2);
    }

    /// The columns and the values of a row's entries.
    #[inline]
    pub(super) fn row(self, row: usize) -> (&'a [u32], &'a [T]) {
        (self.pattern.row(row), &self.values[self.pattern.entries(row)])
    }
}
