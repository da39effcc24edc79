//! A few numbers that a kernel writes straight into mapped host memory, which spares a copy's latency.

use std::ptr::NonNull;

use bytemuck::Pod;

use super::memory::Ptr;
use super::pinned;
use super::session::Session;
use crate::error::Result;

const BYTES: usize = 4096;

/// The most numbers of a type that are read back at once.
pub(crate) const fn capacity<N>() -> usize {
    BYTES / size_of::<N>()
}

/// Blocks until the work that `enqueue` enqueues has run, and returns the `count` numbers that it may write.
/// They start at 0.
///
/// # Safety
/// The work writes no other numbers.
pub(crate) unsafe fn read_back<N: Pod>(
    session: &Session,
    count: usize,
    enqueue: impl FnOnce(Ptr<N>) -> Result<()>,
) -> Result<Vec<N>> {
    assert!(count <= capacity::<N>(), "the numbers fit the mapped page");
    let job = |numbers: NonNull<u8>| {
        // SAFETY: the numbers fit the memory, which starts at a page and which no work is using.
        unsafe { numbers.cast::<N>().write_bytes(0, count) };
        enqueue(Ptr::at(numbers.as_ptr() as u64))
    };
    let read = |numbers: NonNull<u8>| {
        // SAFETY: as above, and the numbers were all written.
        unsafe { NonNull::slice_from_raw_parts(numbers.cast(), count).as_ref() }.to_vec()
    };
    pinned::borrow::<BYTES, _>(session.ticket.stream, job, read)
}
