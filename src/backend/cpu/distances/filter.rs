//! The filters that an index puts on a search: removed rows, a set of rows, and overlap.

use crate::algebra::number::Real;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Filter, Overlap};

/// A [`Filter`] with its value type erased.
pub(super) trait RowTest {
    /// The index's number for a row of the engine.
    fn number_of(&self, row: u32) -> u32;

    /// Whether a row of this number is neither removed nor outside the set.
    fn passes(&self, number: u32) -> bool;

    /// Whether a row of the engine overlaps the query, or need not.
    fn overlaps(&self, query: usize, row: u32) -> bool;
}

impl<T: Real> RowTest for Filter<'_, T> {
    fn number_of(&self, row: u32) -> u32 {
        self.numbering.map_or(row, |numbering| numbering.of(row))
    }

    fn passes(&self, number: u32) -> bool {
        !self.removed.is_some_and(|removed| removed.contains(number))
            && self.among.is_none_or(|among| among.contains(number))
    }

    fn overlaps(&self, query: usize, row: u32) -> bool {
        self.overlap.is_none_or(|Overlap { queries, rows, .. }| {
            share_a_column([
                CompressedView::new(queries).row(query),
                CompressedView::new(rows).row(row as usize),
            ])
        })
    }
}

/// Looks each entry of the shorter row up in the longer one.
pub(super) fn share_a_column<T: Real>(mut rows: [(&[u32], &[T]); 2]) -> bool {
    rows.sort_unstable_by_key(|(columns, _)| columns.len());
    let [(columns, values), (other_columns, other_values)] = rows;
    columns.iter().zip(values).any(|(column, value)| {
        !value.is_zero() && other_columns.binary_search(column).is_ok_and(|at| !other_values[at].is_zero())
    })
}
