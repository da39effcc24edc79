//! The survey takes the statistics of a corpus, for the planner: `kernels/survey.cu`.

use bytemuck::{Pod, Zeroable};

use super::tuning::{BLOCK, LONG_ROW, SAMPLED_ROWS, WARP};
use crate::algebra::arithmetic::LARGEST_NARROW_VALUE;
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::cuda::kernels::survey::{SURVEY_ROWS, SurveyCu, TALLY_COUNTS};
use crate::runtime::cuda::{Argument, GpuBuffer, Grid, Session, Source, constants, twin};

/// Columns are counted modulo this prime at most, so that 2 billion hashed columns cost nothing.
const MOST_COUNTS: usize = (1 << 20) - 3;

/// Each block of the tally has a histogram of its own to clear, so it takes this many columns.
const COLUMNS_PER_TALLY: usize = 8 * BLOCK;

pub(super) fn source<T: Real>() -> Source<SurveyCu, T> {
    Source::with_values("").with(constants![BLOCK, SAMPLED_ROWS, LONG_ROW])
}

twin! {
    /// `SurveyCounts` of `survey.cu`.
    #[derive(Pod, Zeroable)]
    pub(super) struct SurveyCounts as SurveyCounts {
        pub(super) squared_lengths: u64,
        pub(super) longest_row: u32,
        pub(super) long_rows: u32,
        pub(super) empty_rows: u32,
        pub(super) signed_rows: u32,
        pub(super) extreme_rows: u32,
        pub(super) parallel_rows: u32,
        pub(super) columns_by_count: [u32; SAMPLED_ROWS],
    }
}

/// All that the planner knows of a corpus. It has at least one row.
#[derive(Clone, Copy)]
pub(super) struct Statistics {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) entries: usize,
    pub(super) value_bytes: usize,
    pub(super) found: SurveyCounts,
}

impl Statistics {
    /// How many rows the survey samples.
    pub(super) fn samples(&self) -> usize {
        self.rows.min(SAMPLED_ROWS)
    }

    /// Columns are counted modulo this.
    pub(super) fn fold(&self) -> usize {
        self.columns.min(MOST_COUNTS).min(self.entries.max(SAMPLED_ROWS) | 1).max(1)
    }

    /// Each count that some columns have in the sample, falling, with the number of those columns.
    pub(super) fn column_counts(&self) -> impl Iterator<Item = (usize, usize)> {
        let by_count = self.found.columns_by_count.iter().enumerate().rev();
        by_count.filter(|(_, columns)| **columns > 0).map(|(at, &columns)| (at + 1, columns as usize))
    }
}

pub(super) struct Survey {
    pub(super) statistics: Statistics,
    /// How many sampled rows have each column, modulo its length; if columns were counted.
    pub(super) counts: Option<GpuBuffer<u32>>,
    /// One of the columns of each count, if several share it.
    pub(super) owners: Option<GpuBuffer<u32>>,
}

impl Survey {
    /// The corpus has a row. Its columns are counted only if asked.
    pub(super) fn take<T: Real>(
        session: &Session,
        corpus: &Compressed<T>,
        counts_columns: bool,
    ) -> Result<Self> {
        let (rows, columns) = corpus.pattern.shape();
        let program = session.program(&source::<T>())?;
        let entries = corpus.pattern.nnz();
        let mut statistics =
            Statistics { rows, columns, entries, value_bytes: size_of::<T>(), found: Zeroable::zeroed() };
        let (samples, fold) = (statistics.samples(), statistics.fold());
        let zeros_if = |wanted: bool| wanted.then(|| session.zeros::<u32>(fold)).transpose();
        let counts = zeros_if(counts_columns)?;
        let owners = zeros_if(counts_columns && fold < columns)?;
        let mut found = session.zeros::<SurveyCounts>(1)?;

        let written = [counts.as_ref().lower(session)?, owners.as_ref().lower(session)?];
        let arguments =
            (corpus, samples as u32, LARGEST_NARROW_VALUE, fold as u32, written[0], written[1], &mut found);
        // SAFETY: each sample has a warp, and each array an item for each remainder. No other stream has
        // seen the arrays that are written.
        unsafe {
            session.launch(program, SURVEY_ROWS, Grid::over(samples * WARP), arguments)?;
            if let Some(counts) = &counts {
                let grid = Grid::new(fold.div_ceil(COLUMNS_PER_TALLY), BLOCK);
                session.launch(program, TALLY_COUNTS, grid, (counts, fold as u32, &mut found))?;
            }
        }
        statistics.found = session.item(&found, 0)?;
        Ok(Self { statistics, counts, owners })
    }
}
