//! Large copies between the host and a GPU, staged in a double buffer. A GPU reaches only page-locked
//! memory, and the driver would fill or empty that with one thread. Here all threads work on one half of
//! such a buffer, and the GPU on the other.

use std::ptr::NonNull;

use cudarc::driver::sys::CUdeviceptr;
use rayon::prelude::*;

use super::pinned;
use super::stream::Stream;
use crate::error::Result;

/// The size of a half. A smaller copy does not repay waking the threads.
pub(super) const CHUNK: usize = 4 << 20;

/// What a thread copies at a time.
const PART: usize = CHUNK / 16;

/// Blocks until the bytes are on the GPU.
///
/// # Safety
/// Work enqueued now may write that many bytes at `to`.
pub(super) unsafe fn upload(stream: &Stream, to: CUdeviceptr, bytes: &[u8]) -> Result<()> {
    let send = |halves| {
        bytes.chunks(CHUNK).enumerate().try_for_each(|(n, chunk)| {
            let mut half = half_for(halves, n, chunk.len());
            // SAFETY: the GPU had read this half before the last chunk was sent.
            copy(chunk, unsafe { half.as_mut() });
            stream.synchronize()?;
            let to = to + (n * CHUNK) as u64;
            // SAFETY: as the caller promises. The half stays as it is until the next synchronization.
            unsafe { stream.driver.cuMemcpyHtoDAsync_v2(to, half.as_ptr().cast(), chunk.len(), stream.raw()) }
        })
    };
    pinned::borrow::<{ 2 * CHUNK }, _>(stream, send, drop)
}

/// Blocks until the bytes are on the host. There is at least one.
///
/// # Safety
/// Work enqueued now may read that many bytes at `from`.
pub(super) unsafe fn download(stream: &Stream, from: CUdeviceptr, bytes: &mut [u8]) -> Result<()> {
    let total = bytes.len();
    let receive = |halves| {
        let order = |n: usize| {
            let half = half_for(halves, n, CHUNK.min(total - n * CHUNK));
            let from = from + (n * CHUNK) as u64;
            // SAFETY: as the caller promises. The half's last chunk has been copied out.
            unsafe {
                stream.driver.cuMemcpyDtoHAsync_v2(half.as_ptr().cast(), from, half.len(), stream.raw())
            }
        };
        order(0)?;
        for (n, chunk) in bytes.chunks_mut(CHUNK).enumerate() {
            stream.synchronize()?;
            if (n + 1) * CHUNK < total {
                order(n + 1)?;
            }
            // SAFETY: the GPU has filled this half, and now writes only the other.
            copy(unsafe { half_for(halves, n, chunk.len()).as_ref() }, chunk);
        }
        Ok(())
    };
    pinned::borrow::<{ 2 * CHUNK }, _>(stream, receive, drop)
}

/// Where chunk number `n` lies, which has at most [`CHUNK`] bytes.
fn half_for(halves: NonNull<u8>, n: usize, len: usize) -> NonNull<[u8]> {
    NonNull::slice_from_raw_parts(halves.map_addr(|address| address.saturating_add(n % 2 * CHUNK)), len)
}

fn copy(from: &[u8], to: &mut [u8]) {
    to.par_chunks_mut(PART).zip(from.par_chunks(PART)).for_each(|(to, from)| to.copy_from_slice(from));
}
