//! Large copies between the host and a GPU. A GPU reaches only page-locked memory, and the driver would fill
//! or empty that with one thread. Here all threads work on one half of such a buffer, and the GPU on the other.

use std::ptr::NonNull;

use cudarc::driver::sys::CUdeviceptr;
use rayon::prelude::*;

use super::pinned;
use super::session::Session;
use crate::error::Result;

/// The size of a half. A smaller copy does not repay waking the threads.
pub(super) const LOAD: usize = 4 << 20;

/// What a thread copies at a time.
const PART: usize = LOAD / 16;

/// Blocks until the bytes are on the GPU.
///
/// # Safety
/// Work enqueued now may write that many bytes at `to`.
pub(super) unsafe fn upload(session: &Session, to: CUdeviceptr, bytes: &[u8]) -> Result<()> {
    let send = |halves| {
        bytes.chunks(LOAD).enumerate().try_for_each(|(n, load)| {
            let mut half = half_for(halves, n, load.len());
            // SAFETY: the GPU had read this half before the last load was sent.
            copy(load, unsafe { half.as_mut() });
            session.synchronize()?;
            let to = to + (n * LOAD) as u64;
            // SAFETY: as the caller promises. The half stays as it is until the next synchronization.
            unsafe {
                session.gpu.driver.cuMemcpyHtoDAsync_v2(
                    to,
                    half.as_ptr().cast(),
                    load.len(),
                    session.stream(),
                )
            }
        })
    };
    pinned::borrow::<{ 2 * LOAD }, _>(session, send, drop)
}

/// Blocks until the bytes are on the host. There is at least one.
///
/// # Safety
/// Work enqueued now may read that many bytes at `from`.
pub(super) unsafe fn download(session: &Session, from: CUdeviceptr, bytes: &mut [u8]) -> Result<()> {
    let total = bytes.len();
    let receive = |halves| {
        let order = |n: usize| {
            let half = half_for(halves, n, LOAD.min(total - n * LOAD));
            let from = from + (n * LOAD) as u64;
            // SAFETY: as the caller promises. The half's last load has been copied out.
            unsafe {
                session.gpu.driver.cuMemcpyDtoHAsync_v2(
                    half.as_ptr().cast(),
                    from,
                    half.len(),
                    session.stream(),
                )
            }
        };
        order(0)?;
        for (n, load) in bytes.chunks_mut(LOAD).enumerate() {
            session.synchronize()?;
            if (n + 1) * LOAD < total {
                order(n + 1)?;
            }
            // SAFETY: the GPU has filled this half, and now writes only the other.
            copy(unsafe { half_for(halves, n, load.len()).as_ref() }, load);
        }
        Ok(())
    };
    pinned::borrow::<{ 2 * LOAD }, _>(session, receive, drop)
}

/// Where load number `n` lies, which has at most [`LOAD`] bytes.
fn half_for(halves: NonNull<u8>, n: usize, len: usize) -> NonNull<[u8]> {
    NonNull::slice_from_raw_parts(halves.map_addr(|address| address.saturating_add(n % 2 * LOAD)), len)
}

fn copy(from: &[u8], to: &mut [u8]) {
    to.par_chunks_mut(PART).zip(from.par_chunks(PART)).for_each(|(to, from)| to.copy_from_slice(from));
}
