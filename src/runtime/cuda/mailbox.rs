//! A few numbers that a kernel writes straight into host memory, which spares a copy's latency.

use std::ptr::NonNull;

use bytemuck::Pod;

use super::driver::output;
use super::memory::Ptr;
use super::session::Session;
use crate::error::Result;
use crate::runtime::host;

const BYTES: usize = 4096;

/// The most numbers of a type in one delivery.
pub(crate) const fn capacity<N>() -> usize {
    BYTES / size_of::<N>()
}

/// `CU_MEMHOSTALLOC_DEVICEMAP`. With unified addressing, a GPU reaches the memory at its host address.
const MAPPED: u32 = 2;

/// Page-locked memory. It is never freed: after a failed call, a kernel may still write to it.
struct Mailbox(NonNull<u8>);

// SAFETY: it is plain memory, which its borrower has alone.
unsafe impl Send for Mailbox {}

/// Blocks until the work that `send` enqueues has run, and returns the `count` numbers that it may write.
/// They start at 0.
///
/// # Safety
/// The work writes no other numbers.
pub(crate) unsafe fn receive<N: Pod>(
    session: &Session,
    count: usize,
    send: impl FnOnce(Ptr<N>) -> Result<()>,
) -> Result<Vec<N>> {
    assert!(count <= capacity::<N>(), "a delivery fits the mailbox");
    let create = || {
        // SAFETY: the out-pointer is valid.
        let memory = output(|out| unsafe { session.gpu.driver.cuMemHostAlloc(out, BYTES, MAPPED) })?;
        NonNull::new(memory.cast()).map(Mailbox).ok_or_else(|| host::out_of_memory::<u8>(BYTES))
    };
    session.borrow(create, |Mailbox(numbers)| {
        // SAFETY: the numbers fit the mailbox, and its last delivery has ended.
        unsafe { numbers.cast::<N>().write_bytes(0, count) };
        send(Ptr::at(numbers.as_ptr() as u64))?;
        session.synchronize()?;
        // SAFETY: the numbers lie at the start of a page, and the stream has finished with them.
        Ok(unsafe { std::slice::from_raw_parts(numbers.as_ptr().cast::<N>(), count) }.to_vec())
    })
}
