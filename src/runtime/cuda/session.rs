//! One operation's use of a GPU: allocation and copies, all on one stream.

use std::any::Any;
use std::ops::Range;

use bytemuck::Pod;
use cudarc::driver::sys::CUstream;

use super::context::Entered;
use super::gpu::Gpu;
use super::memory::{GpuBuffer, Ptr};
use super::staged_copy;
use super::stream::Ticket;
use crate::error::{Result, ensure};
use crate::runtime::host;

/// An operation in progress on the thread's current stream. Every pointer that it hands out is for
/// work that is enqueued before the session ends. Until then, the GPU's context is current.
pub(crate) struct Session {
    pub(crate) gpu: &'static Gpu,
    pub(super) ticket: Ticket,
    _entered: Entered,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.ticket.stream.close_ticket(self.ticket);
    }
}

impl Session {
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        let _entered = gpu.context.enter()?;
        Ok(Self { gpu, ticket: gpu.current_stream()?.open_ticket(), _entered })
    }

    pub(crate) fn stream(&self) -> CUstream {
        self.ticket.stream.raw()
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.ticket.stream.synchronize()
    }

    /// A pointer to read through, valid after the buffer's last write.
    pub(crate) fn read<'a, T: Pod>(&'a self, buffer: &'a GpuBuffer<T>) -> Result<Ptr<'a, T>> {
        buffer.read(self.ticket)
    }

    /// A pointer to write through, valid after every earlier use of the buffer.
    pub(crate) fn write<'a, T: Pod>(&'a self, buffer: &'a mut GpuBuffer<T>) -> Result<Ptr<'a, T>> {
        buffer.write(self.ticket)
    }

    /// An array of arbitrary content.
    pub(crate) fn alloc<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        GpuBuffer::new(self.gpu, len, self.ticket)
    }

    pub(crate) fn zeros<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill_bytes(&mut buffer, 0).map(|()| buffer)
    }

    pub(crate) fn fill_bytes<T: Pod>(&self, buffer: &mut GpuBuffer<T>, byte: u8) -> Result<()> {
        let bytes = buffer.len() * size_of::<T>();
        // SAFETY: the buffer has that many bytes, and any bytes are a `Pod`.
        unsafe { self.gpu.driver.cuMemsetD8Async(self.write(buffer)?.address(), byte, bytes, self.stream()) }
    }

    /// A copy of `items`, which may be freed at once. Only a large one waits for the stream.
    pub(crate) fn upload<T: Pod>(&self, items: &[T]) -> Result<GpuBuffer<T>> {
        let mut buffer = self.alloc(items.len())?;
        let to = self.write(&mut buffer)?.address();
        let bytes = bytemuck::cast_slice(items);
        // SAFETY: the buffer has that many bytes.
        unsafe {
            match bytes.len() {
                0 => {}
                1..=staged_copy::CHUNK => self.ticket.stream.upload(to, bytes)?,
                _ => staged_copy::upload(self.ticket.stream, to, bytes)?,
            }
        }
        Ok(buffer)
    }

    /// A copy of memory that other code owns. Blocks until that may be freed.
    ///
    /// # Safety
    /// Work enqueued on the stream now may read `len` items there.
    pub(crate) unsafe fn import<T: Pod>(&self, items: *const T, len: usize) -> Result<GpuBuffer<T>> {
        ensure!(len == 0 || !items.is_null(), "an array of {len} items was given as a null pointer");
        self.gpu.context.bind()?;
        let mut buffer = self.alloc(len)?;
        if len > 0 {
            let to = self.write(&mut buffer)?.address();
            let bytes = len * size_of::<T>();
            // SAFETY: both sides have that many bytes, as the caller promises.
            unsafe { self.gpu.driver.cuMemcpyDtoDAsync_v2(to, items as u64, bytes, self.stream())? };
        }
        self.synchronize().map(|()| buffer)
    }

    /// Memory that other code owns, as a buffer. Dropping that waits for every use of it.
    ///
    /// # Safety
    /// Work enqueued on the stream from now on may use `len` items there, until the buffer is dropped.
    pub(crate) unsafe fn borrow_memory<T: Pod>(&self, items: *mut T, len: usize) -> GpuBuffer<T> {
        GpuBuffer::borrowed(self.gpu, items as u64, len, self.ticket)
    }

    /// Blocks until the items are on the host.
    pub(crate) fn download<T: Pod>(&self, buffer: &GpuBuffer<T>, range: Range<usize>) -> Result<Vec<T>> {
        assert!(range.end <= buffer.len(), "a download stays inside its buffer");
        let mut items = host::zeros::<T>(range.len())?;
        let from = self.read(buffer)?.skip(range.start).address();
        // SAFETY: the range lies inside the buffer, which this session may now read.
        unsafe { self.download_bytes(from, bytemuck::cast_slice_mut(&mut items))? };
        Ok(items)
    }

    /// Blocks until the bytes are on the host.
    ///
    /// # Safety
    /// Work enqueued now may read that many bytes at `from`.
    pub(crate) unsafe fn download_bytes(&self, from: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as the caller promises, and `bytes` outlives the wait for the copy.
        unsafe {
            match bytes.len() {
                0 => Ok(()),
                len @ ..=staged_copy::CHUNK => {
                    self.gpu.driver.cuMemcpyDtoHAsync_v2(
                        bytes.as_mut_ptr().cast(),
                        from,
                        len,
                        self.stream(),
                    )?;
                    self.synchronize()
                }
                _ => staged_copy::download(self.ticket.stream, from, bytes),
            }
        }
    }

    /// Blocks until one item is on the host.
    pub(crate) fn item<T: Pod>(&self, buffer: &GpuBuffer<T>, position: usize) -> Result<T> {
        Ok(self.download(buffer, position..position + 1)?[0])
    }

    /// A copy of part of a buffer.
    pub(crate) fn slice<T: Pod>(&self, buffer: &GpuBuffer<T>, range: Range<usize>) -> Result<GpuBuffer<T>> {
        let mut part = self.alloc(range.len())?;
        self.copy(buffer, range, &mut part, 0).map(|()| part)
    }

    /// Copies `from[range]` over the items of `to` that start at `at`.
    pub(crate) fn copy<T: Pod>(
        &self,
        from: &GpuBuffer<T>,
        range: Range<usize>,
        to: &mut GpuBuffer<T>,
        at: usize,
    ) -> Result<()> {
        assert!(range.end <= from.len() && at + range.len() <= to.len(), "a copy stays inside its buffers");
        if range.is_empty() {
            return Ok(());
        }
        let from = self.read(from)?.skip(range.start).address();
        let to = self.write(to)?.skip(at).address();
        // SAFETY: both ranges were just checked, and the borrows keep the buffers apart.
        unsafe { self.gpu.driver.cuMemcpyDtoDAsync_v2(to, from, range.len() * size_of::<T>(), self.stream()) }
    }

    /// Lends `job` an idle `R` of this stream, such as a library handle, or else a new one.
    /// If the job fails, the `R` is thrown away.
    pub(crate) fn borrow<R: Any + Send, O>(
        &self,
        create: impl FnOnce() -> Result<R>,
        job: impl FnOnce(&mut R) -> Result<O>,
    ) -> Result<O> {
        self.ticket.stream.idle.borrow(|_| true, create, job)
    }
}
