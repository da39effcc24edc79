//! An array in a GPU's memory, and pointers into it.

use std::marker::PhantomData;
use std::sync::Mutex;

use bytemuck::Pod;
use cudarc::driver::sys::CUdeviceptr;

use super::driver::report;
use super::gpu::Gpu;
use super::stream::{Ticket, Uses};
use crate::error::Result;
use crate::runtime::host::lock;

/// An array on a GPU. It knows which operations used it: reading, writing and freeing wait for
/// conflicting work on other streams.
pub(crate) struct GpuBuffer<T> {
    gpu: &'static Gpu,
    address: CUdeviceptr,
    len: usize,
    /// It is 0 if the memory is only borrowed.
    allocated_bytes: usize,
    uses: Mutex<Uses>,
    item: PhantomData<T>,
}

impl<T: Pod> GpuBuffer<T> {
    /// An array of arbitrary content.
    pub(super) fn new(gpu: &'static Gpu, len: usize, ticket: Ticket) -> Result<Self> {
        // The driver refuses 0 bytes, and libraries refuse null pointers.
        let bytes = len.max(1) as u128 * size_of::<T>() as u128;
        let address = gpu.allocate(bytes, ticket.stream)?;
        let uses = Mutex::new(Uses::new(ticket));
        Ok(Self { gpu, address, len, allocated_bytes: bytes as usize, uses, item: PhantomData })
    }

    /// Memory that other code owns.
    pub(super) fn borrowed(gpu: &'static Gpu, address: CUdeviceptr, len: usize, ticket: Ticket) -> Self {
        Self { gpu, address, len, allocated_bytes: 0, uses: Mutex::new(Uses::new(ticket)), item: PhantomData }
    }

    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Forgets the items from `len` on. Their memory stays allocated.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub(super) fn read(&self, reader: Ticket) -> Result<Ptr<'_, T>> {
        lock(&self.uses).read(reader)?;
        Ok(Ptr { address: self.address, buffer: PhantomData })
    }

    pub(super) fn write(&mut self, writer: Ticket) -> Result<Ptr<'_, T>> {
        lock(&self.uses).write(writer)?;
        Ok(Ptr { address: self.address, buffer: PhantomData })
    }
}

impl<T> Drop for GpuBuffer<T> {
    fn drop(&mut self) {
        let freed = self.gpu.context.enter().and_then(|_entered| {
            let stream = lock(&self.uses).last_stream()?;
            if self.allocated_bytes == 0 {
                return stream.synchronize();
            }
            // SAFETY: the memory is ours, and the stream runs after every use of it.
            unsafe { self.gpu.free(self.address, self.allocated_bytes, stream) }
        });
        if let Err(error) = freed {
            report(format_args!("free {} bytes on {}", self.allocated_bytes, self.gpu), &error);
        }
    }
}

/// A device pointer that borrows its buffer. In a kernel's arguments it is a `T*`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Ptr<'a, T> {
    address: CUdeviceptr,
    buffer: PhantomData<&'a T>,
}

impl<T> Default for Ptr<'_, T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> Ptr<'_, T> {
    pub(crate) const NULL: Self = Self { address: 0, buffer: PhantomData };

    /// A pointer into memory that no buffer owns.
    pub(super) fn at(address: CUdeviceptr) -> Self {
        Self { address, buffer: PhantomData }
    }

    pub(crate) fn address(self) -> CUdeviceptr {
        self.address
    }

    /// The pointer as a library takes it.
    pub(crate) fn raw<C>(self) -> *mut C {
        self.address as *mut C
    }

    /// The pointer `items` further on.
    pub(crate) fn skip(self, items: usize) -> Self {
        Self { address: self.address + (items * size_of::<T>()) as u64, ..self }
    }
}
