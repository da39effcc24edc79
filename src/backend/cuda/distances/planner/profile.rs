//! What a corpus's statistics say of the work and the memory of each engine.

use crate::backend::cuda::distances::shapes::{BoundsShape, PostingsShape, Precision};
use crate::backend::cuda::distances::survey::Statistics;
use crate::backend::cuda::distances::tuning::QUAD;

/// What a product costs in a column that few rows have, and in one that all have. The postings of the
/// latter fill their pieces, and add to different banks.
const RARE_PRODUCT_COST: f64 = 1.6;
const FULL_PRODUCT_COST: f64 = 0.55;

/// What some columns hold together.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnTotals {
    entries: f64,
    /// The products of one query that is like the corpus's rows, and what they cost.
    pub(super) products: f64,
    pub(super) cost: f64,
}

pub(super) struct Profile<'a> {
    pub(super) statistics: &'a Statistics,
    pub(super) precision: Precision,
    pub(super) postings: PostingsShape,
    /// For each frequency in the sample, falling: how many columns have it, and what each of them holds.
    classes: Vec<(usize, ColumnTotals)>,
}

impl<'a> Profile<'a> {
    /// The survey counted the columns.
    pub(super) fn new(statistics: &'a Statistics, precision: Precision, postings: PostingsShape) -> Self {
        let rows = statistics.rows as f64;
        let samples = statistics.samples() as f64;
        let class = |(count, columns): (usize, usize)| {
            // A column's share among the other sampled rows is free of the luck that put it in the sample.
            let share = (count - 1) as f64 / (samples - 1.0).max(1.0);
            let products = rows * share * count as f64 / samples;
            let cost = products * (RARE_PRODUCT_COST + (FULL_PRODUCT_COST - RARE_PRODUCT_COST) * share);
            (columns, ColumnTotals { entries: rows * share, products, cost })
        };
        Self { statistics, precision, postings, classes: statistics.column_counts().map(class).collect() }
    }

    /// What the columns after the `head` most frequent hold.
    pub(super) fn tail(&self, mut head: usize) -> ColumnTotals {
        let mut tail = ColumnTotals { entries: self.statistics.entries as f64, ..ColumnTotals::default() };
        for &(columns, each) in &self.classes {
            let in_head = columns.min(head);
            head -= in_head;
            // The sample misses rare columns, so their entries are what the head leaves of the total.
            tail.entries -= in_head as f64 * each.entries;
            tail.products += (columns - in_head) as f64 * each.products;
            tail.cost += (columns - in_head) as f64 * each.cost;
        }
        tail
    }

    /// About how many columns a set of this many rows has at most. Further rows bring new columns no faster
    /// than the sample's last did, which is the rate of those that were seen once (Good and Turing).
    fn columns_in(&self, rows: usize) -> usize {
        let seen: usize = self.classes.iter().map(|(columns, _)| columns).sum();
        let once = self.statistics.found.columns_by_count[0] as usize;
        let samples = self.statistics.samples();
        (seen + once * rows.saturating_sub(samples) / samples).min(self.statistics.columns)
    }

    /// About the most memory that the postings engine takes beside the sorted rows.
    pub(super) fn postings_bytes(&self) -> usize {
        let Statistics { rows, entries, .. } = *self.statistics;
        let postings = entries * (size_of::<u16>() + self.precision.work_bytes);
        let tile_rows = self.postings.tile_rows();
        let runs = (rows.div_ceil(tile_rows) * self.columns_in(tile_rows)).min(entries);
        let directory = 2 * size_of::<u32>() * (runs + self.columns_in(rows));
        postings + directory + rows * self.precision.summary_bytes() / 2
    }

    /// The memory that bounds may take. A whole index stays within 3 times the corpus's bytes and 16 bytes
    /// a row, which must leave room for the sorted rows and for the postings engine.
    pub(super) fn room_for_bounds(&self) -> f64 {
        let Statistics { rows, entries, value_bytes, ref found, .. } = *self.statistics;
        let limit = 3 * (size_of::<u32>() * (rows + entries) + value_bytes * entries) + 16 * rows;
        let sorted_rows = rows * (size_of::<u32>() + self.precision.summary_bytes());
        // A corpus whose full columns were centred is itself a copy of the values.
        let has_full_column = found.columns_by_count[self.statistics.samples() - 1] > 0;
        let copy =
            if self.precision.layout.shift_free && has_full_column { value_bytes * entries } else { 0 };
        limit as f64 - (sorted_rows + self.postings_bytes() + copy) as f64
    }

    /// About the most memory that the bounds of this shape take.
    pub(super) fn bounds_bytes(&self, shape: BoundsShape) -> f64 {
        let halves = shape.tiles * shape.tile_halves() + self.statistics.fold();
        let filled_lists =
            shape.lists().min(shape.tiles * self.columns_in(shape.tile_buckets() * shape.bucket));
        let words = shape.lists() + filled_lists * QUAD / 2 + 2 * self.statistics.rows;
        let values = self.statistics.entries * self.precision.work_bytes;
        let postings = size_of::<u32>() as f64 * self.tail(shape.head).entries.max(0.0);
        (size_of::<u16>() * halves + size_of::<u32>() * words + values) as f64 + postings
    }
}
