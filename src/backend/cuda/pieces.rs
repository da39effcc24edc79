//! Rows that are cut into pieces of bounded length: `kernels/pieces.cu`. A *split* row has several, and each of those
//! gives a partial sum. They are added afterwards in the row's own order, so no sum needs atomic operations.

use bytemuck::{Pod, Zeroable};

use super::primitives::sort_pairs;
use super::tuning::{MOST_STEPS, PANELS};
use crate::backend::structure::key_bits;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::kernels::pieces::{CUT_ROWS, GATHER_PIECES, KEY_BY_PANEL, PiecesCu};
use crate::runtime::cuda::{GpuBuffer, Ptr, Session, Source, constants, twin};

pub(super) fn source() -> Source<PiecesCu> {
    Source::new("").with(constants![MOST_STEPS, PANELS])
}

twin! {
    /// `Piece` of `pieces.cuh`.
    #[derive(Pod, Zeroable)]
    pub(super) struct Piece as Piece {
        begin: u32,
        end: u32,
        row: u32,
        target: u32,
    }
}

twin! {
    /// `SplitRow` of `pieces.cuh`.
    #[derive(Pod, Zeroable)]
    pub(super) struct SplitRow as SplitRow {
        row: u32,
        first: u32,
        count: u32,
    }
}

twin! {
    /// `PieceCounts` of `pieces.cu`.
    #[derive(Pod, Zeroable)]
    pub(super) struct PieceCounts as PieceCounts {
        split_rows: u32,
        partials: u32,
        farthest: u32,
    }
}

pub(super) struct Pieces {
    /// An empty row has one too.
    pub(super) pieces: GpuBuffer<Piece>,
    pub(super) split_rows: GpuBuffer<SplitRow>,
    /// The number of partial sums.
    pub(super) partials: usize,
    /// How far from the diagonal the farthest entry lies.
    pub(super) bandwidth: usize,
}

impl Pieces {
    /// No piece has more than the `longest` entries, which are at least 32.
    pub(super) fn cut(session: &Session, pattern: &Pattern, longest: usize) -> Result<Self> {
        let run = |pieces: Ptr<Piece>, split_rows: Ptr<SplitRow>| {
            let mut counts = session.zeros::<PieceCounts>(1)?;
            let arguments = (pattern, longest as u32, &mut counts, pieces, split_rows);
            // SAFETY: the counts start at 0, and any lists have the room that the first run counted.
            unsafe { session.for_each(&source(), CUT_ROWS, pattern.rows(), arguments) }.map(|()| counts)
        };
        let counts = session.item(&run(Ptr::NULL, Ptr::NULL)?, 0)?;
        let [split, partials, bandwidth] =
            [counts.split_rows, counts.partials, counts.farthest].map(|n| n as usize);
        let mut pieces = session.alloc(pattern.rows() + partials - split)?;
        let mut split_rows = session.alloc(split)?;
        run(session.write(&mut pieces)?, session.write(&mut split_rows)?)?;
        Ok(Self { pieces, split_rows, partials, bandwidth })
    }

    /// As [`Self::cut`], in the order that suits SpMM.
    pub(super) fn by_panel(session: &Session, pattern: &Pattern, longest: usize) -> Result<Self> {
        let cut = Self::cut(session, pattern, longest)?;
        let count = cut.pieces.len();
        let (mut keys, mut pieces) = (session.alloc::<u32>(count)?, session.alloc(count)?);
        // SAFETY: the pieces are the pattern's, and every array has an item for each.
        unsafe {
            let arguments = (pattern, &cut.pieces, count as u32, longest as u32, &mut keys);
            session.for_each(&source(), KEY_BY_PANEL, count, arguments)?;
            let [_, order] = sort_pairs(session, &keys, None, key_bits(PANELS + longest + 1))?;
            session.for_each(
                &source(),
                GATHER_PIECES,
                count,
                (&cut.pieces, &order, count as u32, &mut pieces),
            )?;
        }
        Ok(Self { pieces, ..cut })
    }

    pub(super) fn bytes(&self) -> usize {
        self.pieces.len() * size_of::<Piece>() + self.split_rows.len() * size_of::<SplitRow>()
    }
}
