//! The filters that an index puts on a search: removed rows, a set of rows, and overlap.

use crate::algebra::number::Real;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Filter, Overlap};

/// A [`Filter`] with its value type erased.
pub(super) trait RowTest {
    /// The index's number for a row of the engine.
    fn number_of(&self, row: u32) -> u32;

    fn passes(&self, query: usize, row: u32, number: u32) -> bool;

    /// Whether a row must share one of the engine's own entries with the query.
    fn needs_shared_entry(&self) -> bool;
}

impl<T: Real> RowTest for Filter<'_, T> {
    fn number_of(&self, row: u32) -> u32 {
        self.numbering.map_or(row, |numbering| numbering.of(row))
    }

    fn passes(&self, query: usize, row: u32, number: u32) -> bool {
        !self.removed.is_some_and(|removed| removed.contains(number))
            && self.among.is_none_or(|among| among.contains(number))
            && self.overlap.is_none_or(|overlap| share_a_column(overlap, query, row as usize))
    }

    fn needs_shared_entry(&self) -> bool {
        Filter::needs_shared_entry(self)
    }
}

/// Looks each entry of the shorter row up in the longer one.
fn share_a_column<T: Real>(overlap: Overlap<T>, query: usize, row: usize) -> bool {
    let mut rows =
        [CompressedView::new(overlap.queries).row(query), CompressedView::new(overlap.rows).row(row)];
    rows.sort_unstable_by_key(|(columns, _)| columns.len());
    let [(columns, values), (other_columns, other_values)] = rows;
    columns.iter().zip(values).any(|(column, value)| {
        !value.is_zero() && other_columns.binary_search(column).is_ok_and(|at| !other_values[at].is_zero())
    })
}
