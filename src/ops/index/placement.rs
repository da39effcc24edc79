//! Which segments stay loaded on the device, and which wait in host memory.
//!
//! If not all fit the memory limit, each search loads the waiting ones, one after another, and room is kept free
//! for that. The first segments that fit the rest of the limit stay loaded. A segment that waits is sized by the
//! most that its engine could take, which also covers the scratch of building it.

use super::merging::{Sizes, merge};
use super::segment::{ENGINE_FACTOR, Segment, Setup};
use crate::algebra::number::Real;
use crate::data::row_numbers::Bitmap;
use crate::error::Result;
use crate::runtime::device::Device;

/// Neither a merged nor a waiting segment is larger: about 2^28 entries of `f32`. It bounds the time of one update,
/// and keeps a merged segment far below the limit of a matrix's size.
const LARGEST_SEGMENT: usize = 8 << 30;

/// About 16,000 entries, which the CPU builds in under a millisecond.
const CPU_FLOOR: usize = 512 << 10;

/// About 8 million entries. A GPU builds them in milliseconds, and each further segment costs every
/// search some tens of launches.
const GPU_FLOOR: usize = 256 << 20;

/// The default limit leaves one of this many parts of the free memory to searches, merges and other work.
const SPARED_SHARE: usize = 4;

/// An index below one of this many parts of the card is taken to fit, without asking the driver.
const NEGLIGIBLE_SHARE: usize = 256;

/// The memory that an index may use.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Without one, the limit follows the free memory of a GPU.
    pub(super) limit: Option<usize>,
    pub(super) sizes: Sizes,
}

/// What is done to the next waiting segment while one is searched.
#[derive(Clone, Copy, PartialEq)]
enum Prefetch {
    /// The CPU has no thread to spare.
    Nothing,
    /// Each segment costs every query a little, however few rows it has. So a small limit is not halved.
    Copy,
    CopyAndBuild,
}

impl Prefetch {
    /// The room that loading the waiting segments takes, as a multiple of the largest one's [`Segment::most_bytes`].
    fn room_in_segments(self) -> f64 {
        match self {
            Self::Nothing => 1.0,
            Self::Copy => 1.0 + 1.0 / (1 + ENGINE_FACTOR) as f64,
            Self::CopyAndBuild => 2.0,
        }
    }
}

/// Merges what is due, and loads what fits.
pub(super) fn settle<T: Real>(
    budget: Budget,
    segments: Vec<Segment<T>>,
    setup: &Setup,
    removed: Option<&Bitmap>,
) -> Result<Vec<Segment<T>>> {
    let limit = budget.limit_for(&segments, &setup.device)?;
    let streaming = budget.prefetch(&setup.device).room_in_segments();
    let largest = budget.sizes.ceiling.min((limit as f64 / streaming) as usize);
    let segments = merge(segments, Sizes { ceiling: largest, ..budget.sizes }, setup, removed)?;
    if needed_bytes(&segments) <= limit {
        return segments.iter().map(|segment| segment.loaded(setup)).collect();
    }

    let mut room = limit.saturating_sub((largest as f64 * streaming) as usize);
    let mut placed = Vec::new();
    for segment in segments {
        if segment.most_bytes() <= largest || segment.loaded_bytes() <= room {
            placed.push(place(&segment, setup, &mut room)?);
            continue;
        }
        for piece in segment.pieces_within(largest, setup, removed)? {
            placed.push(place(&piece?, setup, &mut room)?);
        }
    }
    let waiting = placed.iter().filter(|segment| segment.engine().is_none()).count();
    log::debug!("{waiting} of {} segments wait in host memory, under a limit of {limit} bytes", placed.len());
    Ok(placed)
}

impl Budget {
    pub(super) fn new(device: &Device, limit: Option<usize>) -> Self {
        let floor = if device.is_cuda() { GPU_FLOOR } else { CPU_FLOOR };
        Self { limit, sizes: Sizes { floor, ceiling: LARGEST_SEGMENT } }
    }

    /// Visits each segment in order, loaded, and with its position.
    pub(super) fn visit_loaded<T: Real>(
        self,
        segments: &[Segment<T>],
        setup: &Setup,
        mut visit: impl FnMut(usize, &Segment<T>) -> Result<()>,
    ) -> Result<()> {
        let device = &setup.device;
        let mut prefetched = None;
        for (at, segment) in segments.iter().enumerate() {
            let current = prefetched.take().as_ref().unwrap_or(segment).loaded(setup)?;
            let mut visit = || visit(at, &current);
            let next = segments.get(at + 1).filter(|next| next.engine().is_none());
            prefetched = match (next, self.prefetch(device)) {
                (None, _) | (_, Prefetch::Nothing) => visit().map(|()| None)?,
                (Some(next), Prefetch::Copy) => Some(device.prefetch(|| next.unloaded(device), visit)?),
                (Some(next), Prefetch::CopyAndBuild) => Some(device.prefetch(|| next.loaded(setup), visit)?),
            };
        }
        Ok(())
    }

    fn prefetch(self, device: &Device) -> Prefetch {
        match self.limit {
            _ if !device.is_cuda() => Prefetch::Nothing,
            Some(limit) if limit / 2 < self.sizes.floor => Prefetch::Copy,
            _ => Prefetch::CopyAndBuild,
        }
    }

    fn limit_for<T: Real>(self, segments: &[Segment<T>], device: &Device) -> Result<usize> {
        let is_large = |total: usize| needed_bytes(segments) > total / NEGLIGIBLE_SHARE;
        let gpu = match (self.limit, device.gpu()) {
            (Some(limit), _) => return Ok(limit),
            (None, Some(gpu)) if is_large(gpu.total_bytes) => gpu,
            (None, _) => return Ok(usize::MAX),
        };
        let on_gpu = segments.iter().filter(|segment| segment.rows().device() == *device);
        let available = gpu.free_bytes()? + on_gpu.map(Segment::held_bytes).sum::<usize>();
        Ok((available - available / SPARED_SHARE).max(gpu.total_bytes / NEGLIGIBLE_SHARE))
    }
}

fn needed_bytes<T: Real>(segments: &[Segment<T>]) -> usize {
    segments.iter().map(Segment::loaded_bytes).sum()
}

/// Loads a segment and takes its bytes off `room` or, if it does not fit, has it wait.
fn place<T: Real>(segment: &Segment<T>, setup: &Setup, room: &mut usize) -> Result<Segment<T>> {
    if segment.loaded_bytes() > *room {
        return segment.unloaded(&Device::cpu());
    }
    let loaded = segment.loaded(setup)?;
    *room = room.saturating_sub(loaded.loaded_bytes());
    Ok(loaded)
}
