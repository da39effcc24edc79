//! Prefix sums and sorting, for the rest of the back end. Both take linear time.

use super::tuning::{BLOCK, SCAN_BLOCKS, SCAN_SPAN, SORT_SPAN, SORT_WARPS, WARP};
use crate::error::Result;
use crate::runtime::cuda::kernels::primitives::{
    COUNT_DIGITS, PLACE_DIGITS, PrimitivesCu, SCAN_SPANS, SUM_SPANS,
};
use crate::runtime::cuda::{GpuBuffer, Grid, Session, Source, constants};

const DIGIT_BITS: usize = 8;

pub(super) fn source() -> Source<PrimitivesCu> {
    Source::new("").with(constants![BLOCK, DIGIT_BITS])
}

/// Replaces each item by the sum of those before it. The sum of all must fit 32 bits.
pub(super) fn exclusive_sum(session: &Session, items: &mut GpuBuffer<u32>) -> Result<()> {
    let program = session.program(&source())?;
    let span = items.len().div_ceil(SCAN_BLOCKS).max(SCAN_SPAN);
    let blocks = items.len().div_ceil(span);
    let grid = Grid::new(blocks, BLOCK);
    let count = items.len() as u32;
    let span = span as u32;
    let mut totals = (blocks > 1).then(|| session.alloc::<u32>(blocks)).transpose()?;
    // SAFETY: the spans cover the items, and only blocks after the first read totals.
    unsafe {
        if let Some(totals) = &mut totals {
            session.launch(program, SUM_SPANS, grid, (&*items, count, span, totals))?;
        }
        session.launch(program, SCAN_SPANS, grid, (items, count, span, totals.as_ref()))
    }
}

/// Sorts stably by the low `bits` of each key. Returns the keys, and the items of `order` moved
/// with them; without an `order`, the position that each key came from.
pub(super) fn sort_pairs(
    session: &Session,
    keys: &GpuBuffer<u32>,
    order: Option<&GpuBuffer<u32>>,
    bits: u32,
) -> Result<[GpuBuffer<u32>; 2]> {
    let program = session.program(&source())?;
    let span = keys.len().div_ceil(SORT_WARPS).max(SORT_SPAN).next_multiple_of(WARP);
    let blocks = keys.len().div_ceil(span).div_ceil(BLOCK / WARP);
    let mut starts = session.alloc::<u32>((blocks * BLOCK / WARP) << DIGIT_BITS)?;
    let grid = Grid::new(blocks, BLOCK);
    let count = keys.len() as u32;
    let span = span as u32;

    let mut pass = |keys: &GpuBuffer<u32>, order: Option<&GpuBuffer<u32>>, shift: u32| {
        let mut new_keys = session.alloc(keys.len())?;
        let mut new_order = session.alloc(keys.len())?;
        // SAFETY: the warps' spans cover the keys, `starts` has a counter for each digit and
        // warp, and its prefix sum gives each key a place of its own.
        unsafe {
            session.launch(program, COUNT_DIGITS, grid, (keys, count, span, shift, &mut starts))?;
            exclusive_sum(session, &mut starts)?;
            let arguments = (keys, count, span, shift, &starts, order, &mut new_keys, &mut new_order);
            session.launch(program, PLACE_DIGITS, grid, arguments)?;
        }
        Ok([new_keys, new_order])
    };
    let first = pass(keys, order, 0)?;
    (0..bits)
        .step_by(DIGIT_BITS)
        .skip(1)
        .try_fold(first, |[keys, order], shift| pass(&keys, Some(&order), shift))
}
