//! A CUDA stream, and the bookkeeping that orders work between streams.
//!
//! Each operation takes a numbered ticket on its stream, and a buffer remembers the tickets of the
//! operations that used it. A stream remembers how far it has already waited for each other stream.
//! So an event is recorded only where work really passes from one stream to another.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::sys::{CUdeviceptr, CUevent, CUstream};

use super::driver::{Driver, output};
use super::upload_arena::{LARGEST_SMALL_UPLOAD, UploadArena};
use crate::error::Result;
use crate::runtime::host::lock;
use crate::runtime::plans::Plans;

/// A GPU's main stream, and the pool for concurrent jobs.
pub(crate) const STREAMS: usize = 9;

const NON_BLOCKING: u32 = 1;
const WITHOUT_TIMING: u32 = 2;

pub(crate) struct Stream {
    pub(super) driver: &'static Driver,
    /// The stream's place among the streams of its GPU.
    number: usize,
    raw: CUstream,
    event: CUevent,
    tickets: Mutex<Tickets>,
    /// For each stream of the GPU: this one runs after all of its tickets below that number.
    awaited: [AtomicU64; STREAMS],
    /// Library handles and scratch that are bound to this stream, and that nobody is using.
    pub(super) idle: Plans,
    upload_arena: Mutex<UploadArena>,
}

// SAFETY: the driver's functions on streams and events may be called from any thread.
unsafe impl Send for Stream {}
// SAFETY: as above; the other fields are atomics or behind locks.
unsafe impl Sync for Stream {}

#[derive(Default)]
struct Tickets {
    next: u64,
    /// The operations that may still enqueue work, oldest first.
    open: Vec<u64>,
}

/// One operation's place on a stream.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) stream: &'static Stream,
    number: u64,
}

impl Stream {
    /// A new stream in the thread's current context. It is never destroyed.
    pub(super) fn new(driver: &'static Driver, number: usize) -> Result<Self> {
        Ok(Self {
            driver,
            number,
            // SAFETY: the out-pointer is valid, and so are the flags.
            raw: output(|out| unsafe { driver.cuStreamCreate(out, NON_BLOCKING) })?,
            // SAFETY: as above.
            event: output(|out| unsafe { driver.cuEventCreate(out, WITHOUT_TIMING) })?,
            tickets: Mutex::default(),
            awaited: Default::default(),
            idle: Plans::default(),
            upload_arena: Mutex::default(),
        })
    }

    pub(crate) fn raw(&self) -> CUstream {
        self.raw
    }

    pub(super) fn open_ticket(&'static self) -> Ticket {
        let mut tickets = lock(&self.tickets);
        let number = tickets.next;
        tickets.next += 1;
        tickets.open.push(number);
        Ticket { stream: self, number }
    }

    /// Says that the ticket's operation has enqueued all its work.
    pub(super) fn close_ticket(&self, ticket: Ticket) {
        lock(&self.tickets).open.retain(|&number| number != ticket.number);
    }

    /// Makes later work on this stream wait for what the ticket's operation has enqueued.
    pub(super) fn wait_for(&self, ticket: Ticket) -> Result<()> {
        let awaited = self.awaited[ticket.stream.number].load(Ordering::Acquire);
        if ticket.number < awaited { Ok(()) } else { self.wait_for_all_of(ticket.stream) }
    }

    /// Makes later work on this stream wait for all that is enqueued on `other`.
    pub(crate) fn wait_for_all_of(&self, other: &Stream) -> Result<()> {
        if self.number == other.number {
            return Ok(());
        }
        // Read before recording: only operations that were closed by now are wholly behind the event.
        let settled = {
            let tickets = lock(&other.tickets);
            tickets.open.first().copied().unwrap_or(tickets.next)
        };
        // SAFETY: both streams and the event live for ever. If another thread records the event
        // again between the two calls, we only wait for more.
        unsafe {
            self.driver.cuEventRecord(other.event, other.raw)?;
            self.driver.cuStreamWaitEvent(self.raw, other.event, 0)?;
        }
        self.awaited[other.number].fetch_max(settled, Ordering::Release);
        Ok(())
    }

    /// Enqueues a copy from the host. The caller may change or free `bytes` as soon as it returns.
    ///
    /// # Safety
    /// Work enqueued now may write that many bytes at `to`.
    pub(super) unsafe fn upload(&self, to: CUdeviceptr, bytes: &[u8]) -> Result<()> {
        // SAFETY: as the caller promises; each source below stays as it is until the copy has run.
        let copy = |from: *const u8| unsafe {
            self.driver.cuMemcpyHtoDAsync_v2(to, from.cast(), bytes.len(), self.raw)
        };
        if bytes.len() > LARGEST_SMALL_UPLOAD {
            return copy(bytes.as_ptr()).and_then(|()| self.synchronize());
        }
        // The lock is held until the copy is enqueued, so that the next synchronization covers it.
        let mut arena = lock(&self.upload_arena);
        copy(arena.keep(bytes, || self.synchronize())?)
    }

    /// Blocks until all that is enqueued here has run.
    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives for ever.
        unsafe { self.driver.cuStreamSynchronize(self.raw) }
    }
}

/// The operations that may still be using a buffer.
pub(super) struct Uses {
    writer: Ticket,
    /// The newest reader on each stream since the write.
    readers: Vec<Ticket>,
}

impl Uses {
    pub(super) fn new(writer: Ticket) -> Self {
        Self { writer, readers: Vec::new() }
    }

    /// Orders `reader` after the last write.
    pub(super) fn read(&mut self, reader: Ticket) -> Result<()> {
        reader.stream.wait_for(self.writer)?;
        match self.readers.iter_mut().find(|known| known.stream.number == reader.stream.number) {
            Some(known) => known.number = known.number.max(reader.number),
            None => self.readers.push(reader),
        }
        Ok(())
    }

    /// Orders `writer` after every use.
    pub(super) fn write(&mut self, writer: Ticket) -> Result<()> {
        self.precede(writer.stream)?;
        self.writer = writer;
        self.readers.clear();
        Ok(())
    }

    /// A stream whose later work runs after every use.
    pub(super) fn last_stream(&self) -> Result<&'static Stream> {
        let stream = self.readers.last().unwrap_or(&self.writer).stream;
        self.precede(stream).map(|()| stream)
    }

    fn precede(&self, stream: &Stream) -> Result<()> {
        self.readers.iter().chain([&self.writer]).try_for_each(|&ticket| stream.wait_for(ticket))
    }
}
