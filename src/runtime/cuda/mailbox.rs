//! A few numbers that a kernel writes straight into host memory, which spares a copy's latency.

use std::ptr::NonNull;

use super::driver::output;
use super::memory::Ptr;
use super::session::Session;
use crate::error::Result;
use crate::runtime::host;

/// The most numbers in one delivery.
pub(crate) const MAILBOX_SIZE: usize = 1024;

/// `CU_MEMHOSTALLOC_DEVICEMAP`. With unified addressing, a GPU reaches the memory at its host address.
const MAPPED: u32 = 2;

/// Page-locked memory. It is never freed: after a failed call, a kernel may still write to it.
struct Mailbox(NonNull<u32>);

// SAFETY: it is plain memory, which its borrower has alone.
unsafe impl Send for Mailbox {}

/// Blocks until the work that `send` enqueues has run, and returns the `count` numbers that it wrote.
///
/// # Safety
/// The work writes each of those numbers, and no others.
pub(crate) unsafe fn receive(
    session: &Session,
    count: usize,
    send: impl FnOnce(Ptr<u32>) -> Result<()>,
) -> Result<Vec<u32>> {
    assert!(count <= MAILBOX_SIZE, "a delivery fits the mailbox");
    let create = || {
        // SAFETY: the out-pointer is valid.
        let memory = output(|out| unsafe {
            session.gpu.driver.cuMemHostAlloc(out, MAILBOX_SIZE * size_of::<u32>(), MAPPED)
        })?;
        NonNull::new(memory.cast()).map(Mailbox).ok_or_else(|| host::out_of_memory::<u32>(MAILBOX_SIZE))
    };
    session.borrow(create, |Mailbox(numbers)| {
        send(Ptr::at(numbers.as_ptr() as u64))?;
        session.synchronize()?;
        // SAFETY: the numbers were written, and the stream has finished with them.
        Ok(unsafe { std::slice::from_raw_parts(numbers.as_ptr(), count) }.to_vec())
    })
}
