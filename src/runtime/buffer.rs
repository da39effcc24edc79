//! An array on either device.

use std::ops::Range;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::cuda::memory::GpuBuffer;
use super::cuda::session::Session;
use super::device::{Device, Kind};
use super::host;
use crate::error::Result;

pub(crate) enum Buffer<T> {
    Host(Vec<T>),
    /// Memory on the host that its owner has lent.
    Lent(LentItems<T>),
    Gpu(GpuBuffer<T>),
}

pub(crate) struct LentItems<T>(NonNull<[T]>);

// SAFETY: the owner has promised what a `&mut [T]` would.
unsafe impl<T: Send> Send for LentItems<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for LentItems<T> {}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(items: Vec<T>) -> Self {
        Self::Host(items)
    }
}

impl<T> From<GpuBuffer<T>> for Buffer<T> {
    fn from(buffer: GpuBuffer<T>) -> Self {
        Self::Gpu(buffer)
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self> {
        match device.0 {
            Kind::Cpu => host::zeros(len).map(Self::Host),
            Kind::Cuda(gpu) => Session::new(gpu)?.zeros(len).map(Self::Gpu),
        }
    }

    /// An array of arbitrary content.
    pub(crate) fn for_overwrite(device: &Device, len: usize) -> Result<Self> {
        match device.0 {
            Kind::Cpu => host::for_overwrite(len).map(Self::Host),
            Kind::Cuda(gpu) => Session::new(gpu)?.alloc(len).map(Self::Gpu),
        }
    }

    pub(crate) fn from_slice(device: &Device, items: &[T]) -> Result<Self> {
        match device.0 {
            Kind::Cpu => host::copy(items).map(Self::Host),
            Kind::Cuda(gpu) => Session::new(gpu)?.upload(items).map(Self::Gpu),
        }
    }

    pub(crate) fn from_vec(device: &Device, items: Vec<T>) -> Result<Self> {
        match device.0 {
            Kind::Cpu => Ok(Self::Host(items)),
            Kind::Cuda(gpu) => Session::new(gpu)?.upload(&items).map(Self::Gpu),
        }
    }

    /// # Safety
    /// The device's memory holds that many aligned items there, and they stay the buffer's until it is dropped.
    pub(crate) unsafe fn lent(device: &Device, items: NonNull<T>, len: usize) -> Result<Self> {
        Ok(match device.0 {
            Kind::Cpu => Self::Lent(LentItems(NonNull::slice_from_raw_parts(items, len))),
            // SAFETY: as the caller promises.
            Kind::Cuda(gpu) => Self::Gpu(unsafe { Session::new(gpu)?.borrow_memory(items.as_ptr(), len) }),
        })
    }

    pub(crate) fn device(&self) -> Device {
        match self {
            Self::Host(_) | Self::Lent(_) => Device::cpu(),
            Self::Gpu(buffer) => Device(Kind::Cuda(buffer.gpu())),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Host(items) => items.len(),
            Self::Lent(items) => items.0.len(),
            Self::Gpu(buffer) => buffer.len(),
        }
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        match self {
            Self::Host(items) => items.truncate(len),
            Self::Lent(LentItems(items)) => {
                *items = NonNull::slice_from_raw_parts(items.cast(), items.len().min(len))
            }
            Self::Gpu(buffer) => buffer.truncate(len),
        }
    }

    /// A copy of part of the array, on the host.
    pub(crate) fn read(&self, range: Range<usize>) -> Result<Vec<T>> {
        match self {
            Self::Host(_) | Self::Lent(_) => host::copy(&self.host()[range]),
            Self::Gpu(buffer) => Session::new(buffer.gpu())?.download(buffer, range),
        }
    }

    pub(crate) fn item(&self, position: usize) -> Result<T> {
        Ok(self.read(position..position + 1)?[0])
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<T>> {
        self.read(0..self.len())
    }

    /// A copy of part of the array, on its own device.
    pub(crate) fn slice(&self, range: Range<usize>) -> Result<Self> {
        match self {
            Self::Host(_) | Self::Lent(_) => host::copy(&self.host()[range]).map(Self::Host),
            Self::Gpu(buffer) => Session::new(buffer.gpu())?.slice(buffer, range).map(Self::Gpu),
        }
    }

    /// Copies an array of the same device over the items that start at `at`.
    pub(crate) fn write(&mut self, at: usize, from: &Self) -> Result<()> {
        match self {
            Self::Host(_) | Self::Lent(_) => self.host_mut()[at..][..from.len()].copy_from_slice(from.host()),
            Self::Gpu(buffer) => Session::new(buffer.gpu())?.copy(from.gpu(), 0..from.len(), buffer, at)?,
        }
        Ok(())
    }

    /// A copy on any device.
    pub(crate) fn to_device(&self, device: &Device) -> Result<Self> {
        match self {
            Self::Host(_) | Self::Lent(_) => Self::from_slice(device, self.host()),
            Self::Gpu(_) if self.device() == *device => self.slice(0..self.len()),
            Self::Gpu(_) => Self::from_vec(device, self.to_vec()?),
        }
    }

    pub(crate) fn as_slice(&self) -> Option<&[T]> {
        match self {
            Self::Host(items) => Some(items),
            // SAFETY: the items are this buffer's while it lives.
            Self::Lent(items) => Some(unsafe { items.0.as_ref() }),
            Self::Gpu(_) => None,
        }
    }

    pub(crate) fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        match self {
            Self::Host(items) => Some(items),
            // SAFETY: the items are this buffer's while it lives.
            Self::Lent(items) => Some(unsafe { items.0.as_mut() }),
            Self::Gpu(_) => None,
        }
    }

    // A back end sees only its own kind of buffer: each operation checks its operands' devices first.

    pub(crate) fn host(&self) -> &[T] {
        self.as_slice().expect("a GPU buffer never reaches the CPU back end")
    }

    pub(crate) fn host_mut(&mut self) -> &mut [T] {
        self.as_mut_slice().expect("a GPU buffer never reaches the CPU back end")
    }

    pub(crate) fn gpu(&self) -> &GpuBuffer<T> {
        let Self::Gpu(buffer) = self else { unreachable!("a host buffer reached the CUDA back end") };
        buffer
    }

    pub(crate) fn gpu_mut(&mut self) -> &mut GpuBuffer<T> {
        let Self::Gpu(buffer) = self else { unreachable!("a host buffer reached the CUDA back end") };
        buffer
    }
}
