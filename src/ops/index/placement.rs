//! Which segments stay loaded on the device, and which wait in host memory for their turn.
//!
//! If not all fit the memory limit, room is left for two turns: one segment is searched while the next
//! is copied and built. Under a small limit there is room for one, and the next is copied into what that
//! leaves. The first segments that fit the rest stay loaded.
//!
//! A turn is sized by the most that its engine could take, which also covers the scratch of building it.

use super::merging::{Sizes, merge};
use super::segment::{Segment, Setup};
use crate::algebra::number::Real;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::Result;
use crate::runtime::device::Device;
use crate::runtime::host;

/// Neither a merge nor a turn is larger: about 2^28 entries of `f32`. It bounds the time of one update,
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

impl Budget {
    pub(super) fn new(device: &Device, limit: Option<usize>) -> Self {
        let floor = if device.is_cuda() { GPU_FLOOR } else { CPU_FLOOR };
        Self { limit: limit.filter(|_| device.is_cuda()), sizes: Sizes { floor, ceiling: LARGEST_SEGMENT } }
    }

    /// Merges what is due, and loads what fits.
    pub(super) fn settle<T: Real>(
        self,
        segments: Vec<Segment<T>>,
        setup: &Setup,
        removed: Option<&Bitmap>,
    ) -> Result<Vec<Segment<T>>> {
        let limit = self.limit_for(&segments, &setup.device)?;
        let turn = self.sizes.ceiling.min(limit / self.turns_at_once());
        let segments = merge(segments, Sizes { ceiling: turn, ..self.sizes }, setup, removed)?;
        if needed_bytes(&segments) <= limit {
            return segments.iter().map(|segment| segment.loaded(setup)).collect();
        }

        let mut room = limit - self.turns_at_once() * turn;
        let mut placed = Vec::new();
        for segment in segments {
            if segment.most_bytes() <= turn || segment.loaded_bytes() <= room {
                placed.push(place(&segment, setup, &mut room)?);
                continue;
            }
            for range in segment.ranges_within(turn)? {
                let mut numbers = host::with_capacity(range.len())?;
                let rows = segment.live_rows(range, removed, &mut numbers)?;
                if !numbers.is_empty() {
                    let piece = Segment::new(rows, Numbering::new(&setup.device, numbers)?);
                    placed.push(place(&piece, setup, &mut room)?);
                }
            }
        }
        let waiting = placed.iter().filter(|segment| segment.engine().is_none()).count();
        log::debug!(
            "{waiting} of {} segments wait in host memory, under a limit of {limit} bytes",
            placed.len()
        );
        Ok(placed)
    }

    /// Visits each segment in order, loaded. If there is room, the next waiting one is readied meanwhile.
    pub(super) fn take_turns<T: Real>(
        self,
        segments: &[Segment<T>],
        setup: &Setup,
        mut visit: impl FnMut(&Segment<T>) -> Result<()>,
    ) -> Result<()> {
        let device = &setup.device;
        let mut readied = None;
        for (at, segment) in segments.iter().enumerate() {
            let current = readied.take().as_ref().unwrap_or(segment).loaded(setup)?;
            let spare = self.limit.unwrap_or(usize::MAX).saturating_sub(current.held_bytes());
            readied = match segments.get(at + 1).filter(|next| next.engine().is_none()) {
                Some(next) if self.turns_at_once() == 2 => {
                    Some(device.prefetch(|| next.loaded(setup), || visit(&current))?)
                }
                Some(next) if next.rows_bytes() <= spare => {
                    Some(device.prefetch(|| next.unloaded(device), || visit(&current))?)
                }
                _ => visit(&current).map(|()| None)?,
            };
        }
        Ok(())
    }

    /// Each turn costs every query a little, however few rows it has. So a small limit is not halved.
    fn turns_at_once(self) -> usize {
        if self.limit.is_some_and(|limit| limit / 2 < self.sizes.floor) { 1 } else { 2 }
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
