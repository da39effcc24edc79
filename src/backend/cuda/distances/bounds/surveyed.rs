//! What a survey says of a corpus's work and memory, for a [`Forecast`](super::forecast::Forecast).

use super::index::Lines;
use super::shape::Shape;
use crate::backend::cuda::distances::design::Design;
use crate::backend::cuda::distances::postings;
use crate::backend::cuda::distances::survey::Survey;
use crate::backend::cuda::distances::tuning::QUAD;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::limits::GpuLimits;

/// What a product costs in a column that few rows have, and in one that all have. The postings of the
/// latter fill their pieces, and add to different banks.
const RARE_PRODUCT_COST: f64 = 1.6;
const FULL_PRODUCT_COST: f64 = 0.55;

/// What some columns hold together.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    entries: f64,
    /// The products of one query that is like the corpus's rows, and what they cost.
    pub(super) products: f64,
    pub(super) cost: f64,
}

impl Load {
    fn plus(self, times: f64, other: Self) -> Self {
        Self {
            entries: self.entries + times * other.entries,
            products: self.products + times * other.products,
            cost: self.cost + times * other.cost,
        }
    }
}

/// Columns that equally many sampled rows have.
struct Stretch {
    /// How many columns are at least as frequent.
    end: usize,
    each: Load,
    /// What those columns hold.
    through: Load,
}

pub(in crate::backend::cuda::distances) struct Surveyed<'a> {
    pub(super) limits: &'a GpuLimits,
    pub(super) pattern: &'a Pattern,
    pub(super) design: &'a Design,
    value_bytes: usize,
    survey: &'a Survey,
    /// The columns by falling frequency.
    stretches: Vec<Stretch>,
}

impl<'a> Surveyed<'a> {
    /// The survey counted the columns.
    pub(in crate::backend::cuda::distances) fn new<T>(
        limits: &'a GpuLimits,
        pattern: &'a Pattern,
        design: &'a Design,
        survey: &'a Survey,
    ) -> Self {
        let rows = pattern.rows() as f64;
        let samples = survey.samples as f64;
        let mut end = 0;
        let mut through = Load::default();
        let stretch = |(count, columns): (usize, usize)| {
            // A column's share among the other sampled rows is free of the luck that put it in the sample.
            let share = (count - 1) as f64 / (samples - 1.0).max(1.0);
            let products = rows * share * count as f64 / samples;
            let cost = products * (RARE_PRODUCT_COST + (FULL_PRODUCT_COST - RARE_PRODUCT_COST) * share);
            let each = Load { entries: rows * share, products, cost };
            end += columns;
            through = through.plus(columns as f64, each);
            Stretch { end, each, through }
        };
        let stretches = survey.column_counts().map(stretch).collect();
        Self { limits, pattern, design, value_bytes: size_of::<T>(), survey, stretches }
    }

    pub(super) fn mean_length(&self) -> f64 {
        self.pattern.nnz() as f64 / self.pattern.rows() as f64
    }

    /// The mean length of the row that an entry is in. Long rows have the highest bounds, so this is about
    /// the length of a scored row.
    pub(super) fn length_by_entry(&self) -> f64 {
        self.survey.found.squared_lengths as f64 / self.pattern.nnz().max(1) as f64
    }

    pub(super) fn postings_tile_rows(&self) -> usize {
        postings::Shape::new(self.limits, self.design, false).tile_rows()
    }

    /// What the columns after the `head` most frequent hold.
    pub(super) fn tail(&self, head: usize) -> Load {
        let Some(last) = self.stretches.last() else { return Load::default() };
        let whole = Load { entries: self.pattern.nnz() as f64, ..last.through };
        let stretch =
            self.stretches.get(self.stretches.partition_point(|stretch| stretch.end < head)).unwrap_or(last);
        whole.plus(-1.0, stretch.through).plus(stretch.end.saturating_sub(head) as f64, stretch.each)
    }

    /// About how many columns a set of this many rows has at most. Further rows bring new columns no faster
    /// than the sample's last did, which is the rate of those that were seen once (Good and Turing).
    fn columns_in(&self, rows: usize) -> usize {
        let seen = self.stretches.last().map_or(0, |last| last.end);
        let once = self.survey.found.columns_by_count[0] as usize;
        let samples = self.survey.samples;
        (seen + once * rows.saturating_sub(samples) / samples).min(self.pattern.cols())
    }

    /// About the most memory that the postings engine takes beside the sorted rows.
    pub(super) fn postings_bytes(&self) -> usize {
        let rows = self.pattern.rows();
        let entries = self.pattern.nnz();
        let postings = entries * (size_of::<u16>() + self.design.work_bytes());
        let tile_rows = self.postings_tile_rows();
        let runs = (rows.div_ceil(tile_rows) * self.columns_in(tile_rows)).min(entries);
        let directory = 2 * size_of::<u32>() * (runs + self.columns_in(rows));
        let sets = rows * self.design.summary_bytes() / 2;
        postings + directory + sets
    }

    /// The memory that bounds may take. A whole index stays within 3 times the corpus's bytes and 16 bytes
    /// a row, which must leave room for the sorted rows and for the postings engine.
    pub(super) fn room(&self) -> f64 {
        let rows = self.pattern.rows();
        let entries = self.pattern.nnz();
        let limit = 3 * (size_of::<u32>() * (rows + entries) + self.value_bytes * entries) + 16 * rows;
        let sorted_rows = rows * (size_of::<u32>() + self.design.summary_bytes());
        // A corpus whose full columns were centred is itself a copy of the values.
        let has_full_column = self.survey.found.columns_by_count[self.survey.samples - 1] > 0;
        let copy =
            if self.design.layout.shift_free && has_full_column { self.value_bytes * entries } else { 0 };
        limit as f64 - (sorted_rows + self.postings_bytes() + copy) as f64
    }

    /// About the most memory that the bounds of this shape take.
    pub(super) fn bytes(&self, shape: Shape) -> f64 {
        let slots = self.survey.counts.as_ref().map_or(0, |counts| counts.len());
        let halves = shape.tiles * shape.tile_halves() + slots;
        let lists = Lines::new(self.pattern, self.survey, shape).lists(shape);
        let filled_lists = lists.min(shape.tiles * self.columns_in(shape.tile_buckets() * shape.bucket));
        let words = lists + filled_lists * QUAD / 2 + 2 * self.pattern.rows();
        let values = self.pattern.nnz() * self.design.work_bytes();
        let postings = size_of::<u32>() as f64 * self.tail(shape.head).entries.max(0.0);
        (size_of::<u16>() * halves + size_of::<u32>() * words + values) as f64 + postings
    }
}
