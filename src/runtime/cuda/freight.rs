//! Large uploads. A GPU reads only page-locked memory, and the driver would copy into that with one thread.
//! Here all threads fill one half of such a buffer while the GPU reads the other.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use cudarc::driver::sys::CUdeviceptr;
use rayon::prelude::*;

use super::pinned;
use super::session::Session;
use crate::error::Result;

/// The size of a half. A smaller upload does not repay waking the threads.
pub(super) const LOAD: usize = 4 << 20;

/// What a thread copies at a time.
const PART: usize = LOAD / 16;

/// Blocks until the bytes are on the GPU.
///
/// # Safety
/// Work enqueued now may write that many bytes at `to`.
pub(super) unsafe fn upload(session: &Session, to: CUdeviceptr, bytes: &[u8]) -> Result<()> {
    let send = |halves: NonNull<u8>| {
        bytes.chunks(LOAD).enumerate().try_for_each(|(n, load)| {
            // SAFETY: the half lies in the buffer, and the GPU had read it before the last load was sent.
            let half: &mut [MaybeUninit<u8>] = unsafe {
                NonNull::slice_from_raw_parts(halves.add(n % 2 * LOAD).cast(), load.len()).as_mut()
            };
            half.par_chunks_mut(PART).zip(load.par_chunks(PART)).for_each(|(to, from)| {
                // SAFETY: both parts have one length, and the borrows keep them apart.
                unsafe { from.as_ptr().copy_to_nonoverlapping(to.as_mut_ptr().cast(), from.len()) }
            });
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
