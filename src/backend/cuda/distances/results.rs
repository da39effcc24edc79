//! `kernels/results.cu`, which checks the input of a distance and puts results in their final place.

use super::tuning::BLOCK;
use crate::algebra::number::Real;
use crate::error::Result;
use crate::runtime::cuda::kernels::results::{FIND_INVALID, ResultsCu};
use crate::runtime::cuda::readback::{capacity, read_back};
use crate::runtime::cuda::{GpuBuffer, Grid, Session, Source};

pub(super) fn source<T: Real>(similarity: bool) -> Source<ResultsCu, T> {
    Source::with_values(&format!("constexpr bool SIMILARITY = {similarity};"))
}

/// The position of the first value that is not finite, or is below `floor`.
pub(super) fn first_invalid<T: Real>(
    session: &Session,
    values: &GpuBuffer<T>,
    floor: f64,
) -> Result<Option<usize>> {
    let program = session.program(&source::<T>(false))?;
    let blocks = values.len().div_ceil(BLOCK).min(capacity::<u32>());
    // SAFETY: the count is the array's own, and each block writes one number.
    let firsts: Vec<u32> = unsafe {
        read_back(session, blocks, |firsts| {
            let arguments = (values, values.len() as u32, floor, firsts);
            session.launch(program, FIND_INVALID, Grid::new(blocks, BLOCK), arguments)
        })?
    };
    Ok(firsts.into_iter().filter_map(|first| (first as usize).checked_sub(1)).min())
}
