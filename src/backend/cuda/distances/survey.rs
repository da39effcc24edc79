//! The statistics of a corpus that its engine and its precision are chosen by: `kernels/survey.cu`.

use bytemuck::{Pod, Zeroable};

use super::tuning::{BLOCK, LONG_ROW, SAMPLED_ROWS, WARP};
use crate::algebra::arithmetic::LARGEST_NARROW_VALUE;
use crate::algebra::number::Real;
use crate::algebra::split::Layout;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::cuda::kernels::survey::{SURVEY_ROWS, SurveyCu, TALLY_COUNTS};
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::GpuBuffer;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::{Source, constants};
use crate::runtime::cuda::twin::twin;

/// Columns are counted modulo this prime at most, so that 2 billion hashed columns cost nothing.
const MOST_COUNTS: usize = (1 << 20) - 3;

/// Terms are widened if one sampled row in this many points the same way as another.
const ROWS_PER_PARALLEL_ROW: usize = 16;

/// Each block of the tally has a histogram of its own to clear, so it takes this many columns.
const COLUMNS_PER_TALLY: usize = 8 * BLOCK;

pub(super) fn source<T: Real>() -> Source<SurveyCu, T> {
    Source::with_values("").with(constants![BLOCK, SAMPLED_ROWS, LONG_ROW])
}

twin! {
    /// `Findings` of `survey.cu`.
    #[derive(Pod, Zeroable)]
    pub(super) struct Findings as Findings {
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

pub(super) struct Survey {
    pub(super) found: Findings,
    pub(super) samples: usize,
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
        let samples = rows.min(SAMPLED_ROWS);
        let fold = columns.min(MOST_COUNTS).min(corpus.pattern.nnz().max(SAMPLED_ROWS) | 1).max(1);
        let zeros_if = |wanted: bool| wanted.then(|| session.zeros::<u32>(fold)).transpose();
        let counts = zeros_if(counts_columns)?;
        let owners = zeros_if(counts_columns && fold < columns)?;
        let mut found = session.zeros::<Findings>(1)?;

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
        Ok(Self { found: session.item(&found, 0)?, samples, counts, owners })
    }

    /// Why terms in `f32` would leave many pairs to be computed directly, if they would.
    pub(super) fn reason_to_widen(&self, layout: Layout, columns: usize) -> Option<&'static str> {
        let Findings { long_rows, extreme_rows, parallel_rows, .. } = self.found;
        if layout.counts {
            (columns > 1 << f32::MANTISSA_DIGITS).then_some("the number of columns is not exact in f32")
        } else if extreme_rows > 1 && !layout.scale_free {
            Some("its values are very large or very small")
        } else if parallel_rows as usize * ROWS_PER_PARALLEL_ROW > self.samples {
            Some("its rows nearly point one way")
        } else {
            (long_rows > 1).then_some("it has very long rows")
        }
    }

    /// Each count that some columns have, falling, with the number of those columns.
    pub(super) fn column_counts(&self) -> impl Iterator<Item = (usize, usize)> {
        let by_count = self.found.columns_by_count.iter().enumerate().rev();
        by_count.filter(|(_, columns)| **columns > 0).map(|(at, &columns)| (at + 1, columns as usize))
    }
}
