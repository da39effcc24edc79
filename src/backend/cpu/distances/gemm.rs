//! The products of a batch's heads with those of a tile, by one dense matrix product in `f32`.

use multiversion::multiversion;

use super::head::{Cells, Head, QueryHead};
use super::scratch;
use super::tuning::{GROUP, GROUPS_PER_TILE, TILE};
use crate::error::Result;

/// Cells become `f32` in panels of this many columns and rows, which fit the second-level cache.
const PANEL_COLUMNS: usize = 256;
const PANEL_ROWS: usize = 256;

/// Each query's products lie this far apart: a tile, and a cache line so that they use different sets.
const PITCH: usize = TILE + GROUP;

#[derive(Default)]
pub(super) struct Products {
    /// For each query, its fraction at each place of the head.
    fractions: Vec<f32>,
    panel: Vec<f32>,
    products: Vec<f32>,
}

impl Products {
    /// What a query of a batch takes.
    pub(super) fn query_bytes(head: &Head) -> usize {
        (head.columns.len() + PITCH) * size_of::<f32>()
    }

    pub(super) fn start_batch<'a>(
        &mut self,
        head: &Head,
        queries: impl ExactSizeIterator<Item = Option<&'a QueryHead>>,
    ) -> Result<()> {
        let width = head.columns.len();
        scratch::resize(&mut self.panel, PANEL_COLUMNS.min(width) * PANEL_ROWS)?;
        scratch::resize(&mut self.products, queries.len() * PITCH)?;
        self.fractions.clear();
        scratch::resize(&mut self.fractions, queries.len() * width)?;
        for (fractions, query) in self.fractions.chunks_mut(width).zip(queries) {
            for weight in query.iter().flat_map(|query| &query.weights) {
                fractions[usize::from(weight.place)] = weight.fraction;
            }
        }
        Ok(())
    }

    /// Multiplies by the tile's first `groups` groups.
    pub(super) fn multiply(&mut self, head: &Head, tile: usize, groups: usize) {
        let width = head.columns.len();
        let queries = self.fractions.len() / width;
        for first_row in (0..groups * GROUP).step_by(PANEL_ROWS) {
            let rows = PANEL_ROWS.min(groups * GROUP - first_row);
            for first_column in (0..width).step_by(PANEL_COLUMNS) {
                let columns = PANEL_COLUMNS.min(width - first_column);
                for row in (0..rows).step_by(GROUP) {
                    let cells = head.cells(tile * GROUPS_PER_TILE + (first_row + row) / GROUP);
                    widen(&cells[first_column..][..columns], &mut self.panel[row..]);
                }
                let fractions = self.fractions[first_column..].as_ptr();
                let products = self.products[first_row..].as_mut_ptr();
                let kept = if first_column == 0 { 0.0 } else { 1.0 };
                // SAFETY: the three matrices are stored by rows, at these pitches, in separate vectors
                // that `start_batch` sized for `queries` rows, and for a panel.
                unsafe {
                    matrixmultiply::sgemm(
                        queries,
                        columns,
                        rows,
                        1.0,
                        fractions,
                        width as isize,
                        1,
                        self.panel.as_ptr(),
                        PANEL_ROWS as isize,
                        1,
                        kept,
                        products,
                        PITCH as isize,
                        1,
                    );
                }
            }
        }
    }

    /// A query's products with each group of the tile.
    pub(super) fn of_query(&self, query: usize) -> &[[f32; GROUP]] {
        self.products[query * PITCH..][..TILE].as_chunks().0
    }
}

/// Writes each column's cells at the start of a row of the panel.
#[multiversion(targets = "simd")]
fn widen(cells: &[Cells], panel: &mut [f32]) {
    for (cells, row) in cells.iter().zip(panel.chunks_mut(PANEL_ROWS)) {
        for (wide, &cell) in row[..GROUP].iter_mut().zip(cells) {
            *wide = cell.into();
        }
    }
}
