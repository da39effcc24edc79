//! Page-locked host memory, which a GPU reads and writes directly.

use std::ptr::NonNull;

use super::driver::output;
use super::stream::Stream;
use crate::error::Result;
use crate::runtime::host;

/// `CU_MEMHOSTALLOC_DEVICEMAP`. With unified addressing, a GPU reaches the memory at its host address.
const MAPPED: u32 = 2;

/// It is never freed: after a failed call, the GPU may still use it.
struct Pinned<const BYTES: usize>(NonNull<u8>);

// SAFETY: it is plain memory, which its borrower has alone.
unsafe impl<const BYTES: usize> Send for Pinned<BYTES> {}

/// Lends `job` this many initialized bytes at the start of a page. Once the stream has run all that the job
/// enqueued, `finish` may read them.
pub(super) fn borrow<const BYTES: usize, O>(
    stream: &Stream,
    job: impl FnOnce(NonNull<u8>) -> Result<()>,
    finish: impl FnOnce(NonNull<u8>) -> O,
) -> Result<O> {
    let create = || {
        // SAFETY: the out-pointer is valid.
        let memory = output(|out| unsafe { stream.driver.cuMemHostAlloc(out, BYTES, MAPPED) })?;
        let memory = NonNull::new(memory.cast::<u8>()).ok_or_else(|| host::out_of_memory::<u8>(BYTES))?;
        // SAFETY: that many bytes were just allocated.
        unsafe { memory.write_bytes(0, BYTES) };
        Ok(Pinned::<BYTES>(memory))
    };
    stream.idle.borrow(
        |_| true,
        create,
        |&mut Pinned(memory)| {
            job(memory)?;
            stream.synchronize().map(|()| finish(memory))
        },
    )
}
