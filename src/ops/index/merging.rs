//! When segments merge. Only neighbors do, so the segments stay in the order of their rows' numbers.
//!
//! Each segment ends up [`RATIO`] times as large as the next, so their number is logarithmic in the size
//! of the index, and so is the number of times that a row is rewritten. Sizes are [`Segment::most_bytes`].

use super::segment::{Segment, Setup};
use crate::algebra::number::Real;
use crate::data::row_numbers::Bitmap;
use crate::error::Result;

/// A larger ratio leaves fewer segments to search, and rewrites rows more often.
const RATIO: usize = 8;

/// A segment is rewritten once more than one of this many of its rows was removed.
const ROWS_PER_REMOVAL: usize = 3;

/// The sizes between which segments merge by their ratio.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// A smaller segment is so quick to build that it always takes in the next one.
    pub(super) floor: usize,
    /// No merge makes a larger segment.
    pub(super) ceiling: usize,
}

/// Neighboring segments that are to become one.
struct Group<T> {
    segments: Vec<Segment<T>>,
    bytes: usize,
}

/// The segments after all merges that are due. Those that were rewritten are not loaded.
pub(super) fn merge<T: Real>(
    segments: Vec<Segment<T>>,
    sizes: Sizes,
    setup: &Setup,
    removed: Option<&Bitmap>,
) -> Result<Vec<Segment<T>>> {
    let mut groups: Vec<Group<T>> = Vec::new();
    for segment in segments.into_iter().filter(|segment| segment.live() > 0) {
        let mut group = Group { bytes: segment.most_bytes(), segments: vec![segment] };
        while let Some(mut earlier) = groups.pop_if(|earlier| is_due(earlier.bytes, group.bytes, sizes)) {
            earlier.segments.append(&mut group.segments);
            earlier.bytes += group.bytes;
            group = earlier;
        }
        groups.push(group);
    }
    let rewrite = |group: Group<T>| match &group.segments[..] {
        [alone] if alone.removed * ROWS_PER_REMOVAL <= alone.len() => Ok(alone.clone()),
        segments => Segment::merged(segments, setup, removed),
    };
    groups.into_iter().map(rewrite).collect()
}

fn is_due(earlier: usize, later: usize, sizes: Sizes) -> bool {
    earlier + later <= sizes.ceiling && earlier < sizes.floor.max(RATIO * later)
}
