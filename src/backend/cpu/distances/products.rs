//! The products of a batch's heads with the cells of one tile, and their *peak* in each group.
//!
//! Short heads are multiplied strip by strip, and only the peaks are kept: the few groups that pass
//! the screen are multiplied again. Long, full heads go through one matrix product in `f32`.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use std::ops::Range;

use multiversion::multiversion;

use super::cells::{self, Conversion, StripColumn, peak_of};
use super::groups::{BAND, GroupSet};
use super::head::{HeadIndex, QueryHead};
use super::tuning::{GROUP, GROUPS_PER_STRIP, LONG_TILE, SHORT_TILE};
use crate::backend::cpu::scratch;
use crate::error::Result;

const STRIP: usize = GROUP * GROUPS_PER_STRIP;

/// A smaller batch does not repay the packing that a matrix product starts with.
const FEWEST_FOR_GEMM: usize = 6;

/// A smaller batch reads too little of a strip to fetch all of the next one ahead.
const FEWEST_TO_SHARE: usize = 16;

/// A smaller batch is through a strip so soon that it fetches this many ahead.
const STRIPS_AHEAD: usize = 4;

/// Cells become `f32` in panels of this many columns and rows, which fit the second-level cache.
const PANEL_COLUMNS: usize = 256;
const PANEL_ROWS: usize = 4 * STRIP;

/// Each query's products lie this far apart: a tile, and a little more so that they use different
/// sets of the cache.
const PITCH: usize = SHORT_TILE + GROUP;

/// One thread's scratch. Queries are numbered by their place in the batch.
#[derive(Default)]
pub(super) struct Products {
    /// The peaks of each query lie `peak_pitch` apart.
    peaks: Vec<f32>,
    peak_pitch: usize,
    by_gemm: bool,
    /// For a matrix product: each query's fraction at each place of the head, and the two other matrices.
    fractions: Vec<f32>,
    panel: Vec<f32>,
    products: Vec<f32>,
}

impl Products {
    /// What a query of a batch takes.
    pub(super) fn query_bytes(head: &HeadIndex) -> usize {
        let floats =
            if head.by_gemm { SHORT_TILE / GROUP + head.columns.len() + PITCH } else { LONG_TILE / GROUP };
        floats * size_of::<f32>()
    }

    /// No tile has more than `groups` groups.
    pub(super) fn start_batch<'a>(
        &mut self,
        head: &HeadIndex,
        groups: usize,
        queries: impl ExactSizeIterator<Item = Option<&'a QueryHead>>,
    ) -> Result<()> {
        // An odd number of cache lines keeps the queries in different sets of the cache.
        self.peak_pitch = groups.next_multiple_of(BAND) + BAND / 2;
        scratch::resize(&mut self.peaks, queries.len() * self.peak_pitch)?;
        self.by_gemm = head.by_gemm && queries.len() >= FEWEST_FOR_GEMM;
        if !self.by_gemm {
            return Ok(());
        }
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

    /// Finds the peaks of some queries in the `wanted` ones of a tile's groups.
    pub(super) fn multiply(
        &mut self,
        head: &HeadIndex,
        groups: Range<usize>,
        wanted: &GroupSet,
        queries: &[(usize, &QueryHead)],
    ) {
        if queries.is_empty() {
            return;
        }
        let first_strip = groups.start / GROUPS_PER_STRIP;
        let strips = groups.len().div_ceil(GROUPS_PER_STRIP);
        if !self.by_gemm {
            let wanted =
                (0..strips).filter(|strip| wanted.has_any(strip * GROUPS_PER_STRIP, GROUPS_PER_STRIP));
            // Many queries share the fetching of a whole strip ahead. Few fetch only their own columns.
            let share =
                (queries.len() >= FEWEST_TO_SHARE).then(|| head.columns.len().div_ceil(queries.len()));
            let mut later = wanted.clone().skip(if share.is_some() { 1 } else { STRIPS_AHEAD });
            for strip in wanted {
                let ahead = later.next().map_or(&[][..], |later| head.cells.strip(first_strip + later));
                self.multiply_strip(head.cells.strip(first_strip + strip), strip, queries, ahead, share);
            }
        } else {
            self.gemm(head, first_strip, strips * STRIP);
            for &(number, _) in queries {
                let peaks = &mut self.peaks[number * self.peak_pitch..][..groups.len()];
                peaks_of(self.products[number * PITCH..].as_chunks().0, peaks);
            }
        }
    }

    /// Meanwhile each query fetches its `share` of the columns of a strip `ahead`, or else its own.
    #[inline(always)]
    fn multiply_strip(
        &mut self,
        cells: &[StripColumn],
        in_tile: usize,
        queries: &[(usize, &QueryHead)],
        ahead: &[StripColumn],
        share: Option<usize>,
    ) {
        for (nth, &(number, query)) in queries.iter().enumerate() {
            if let Some(share) = share {
                ahead.iter().skip(nth * share).take(share).flatten().for_each(scratch::prefetch);
            } else {
                let columns = query.weights.iter().filter_map(|weight| ahead.get(usize::from(weight.place)));
                columns.flatten().for_each(scratch::prefetch);
            }
            self.peaks[number * self.peak_pitch..].as_chunks_mut().0[in_tile] =
                cells::peaks(&query.weights, cells);
        }
    }

    fn gemm(&mut self, head: &HeadIndex, first_strip: usize, rows: usize) {
        assert!(rows <= SHORT_TILE);
        let width = head.columns.len();
        let queries = self.fractions.len() / width;
        for first_row in (0..rows).step_by(PANEL_ROWS) {
            let rows = PANEL_ROWS.min(rows - first_row);
            for first_column in (0..width).step_by(PANEL_COLUMNS) {
                let columns = PANEL_COLUMNS.min(width - first_column);
                for row in (0..rows).step_by(STRIP) {
                    let cells = head.cells.strip(first_strip + (first_row + row) / STRIP);
                    widen(&cells[first_column..][..columns], &mut self.panel[row..]);
                }
                let fractions = &self.fractions[first_column..];
                let fractions = MatRef::from_row_major_slice_with_stride(fractions, queries, columns, width);
                let panel = MatRef::from_row_major_slice_with_stride(&self.panel, columns, rows, PANEL_ROWS);
                let products = &mut self.products[first_row..];
                let products =
                    MatMut::from_column_major_slice_with_stride_mut(products, rows, queries, PITCH);
                let mode = if first_column == 0 { Accum::Replace } else { Accum::Add };
                matmul(products, mode, panel.transpose(), fractions.transpose(), 1.0, Par::Seq);
            }
        }
    }

    /// What turns a query's peaks and products into bounds of its gain with a head of norm 1.
    pub(super) fn conversion(&self, query: &QueryHead) -> Conversion {
        let to_cosine = if self.by_gemm { Conversion::of_wide_products } else { Conversion::of_products };
        to_cosine(query.weights.len()).times(query.norm)
    }

    pub(super) fn peaks(&self, number: usize) -> &[f32] {
        &self.peaks[number * self.peak_pitch..][..self.peak_pitch]
    }

    /// A query's products with a group of the tile that was multiplied last. They may be put in `room`.
    #[inline(always)]
    pub(super) fn of_group<'a>(
        &'a self,
        head: &HeadIndex,
        number: usize,
        query: &QueryHead,
        group: usize,
        room: &'a mut [f32; GROUP],
    ) -> &'a [f32; GROUP] {
        if self.by_gemm {
            return &self.products[number * PITCH..].as_chunks().0[group % (SHORT_TILE / GROUP)];
        }
        cells::products(
            &query.weights,
            head.cells.strip(group / GROUPS_PER_STRIP),
            group % GROUPS_PER_STRIP,
            room,
        );
        room
    }
}

/// Writes each column's cells at the start of a row of the panel.
#[multiversion(targets = "simd")]
fn widen(cells: &[StripColumn], panel: &mut [f32]) {
    for (cells, row) in cells.iter().zip(panel.chunks_mut(PANEL_ROWS)) {
        for (wide, &cell) in row[..STRIP].iter_mut().zip(cells.as_flattened()) {
            *wide = cell.into();
        }
    }
}

#[multiversion(targets = "simd")]
fn peaks_of(products: &[[f32; GROUP]], peaks: &mut [f32]) {
    for (peak, products) in peaks.iter_mut().zip(products) {
        *peak = peak_of(scratch::one_at_a_time(products));
    }
}
