//! Where data lives and work runs.

use std::fmt;
use std::sync::atomic::Ordering;

use super::cuda::driver::Driver;
use super::cuda::gpu::Gpu;
use crate::error::{Error, Result};

/// The CPU, or one GPU. Data lives on a device and stays there, and so do results.
///
/// A `Device` is a cheap handle: all handles to one GPU are equal, and any thread may use them.
/// Work on a GPU is enqueued and runs in order; reading a result back waits for it.
///
/// ```
/// let device = sparring::Device::auto();
/// println!("running on {device}"); // "cpu" or "cuda:0"
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) Kind);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Cpu,
    Cuda(&'static Gpu),
}

impl Device {
    /// The first usable GPU, or else the CPU. If there is a GPU that cannot be used, a warning
    /// with the reason goes to the [`log`] crate.
    pub fn auto() -> Self {
        let count = Self::cuda_count().unwrap_or_else(|error| {
            let level = if Driver::is_installed() { log::Level::Warn } else { log::Level::Debug };
            log::log!(level, "using the CPU: {error}");
            0
        });
        let usable = |ordinal| {
            Self::cuda(ordinal).inspect_err(|error| log::warn!("cannot use GPU {ordinal}: {error}")).ok()
        };
        (0..count).find_map(usable).unwrap_or_else(Self::cpu)
    }

    /// The CPU. Work runs on rayon's threads, so `RAYON_NUM_THREADS` sets their number.
    pub fn cpu() -> Self {
        Self(Kind::Cpu)
    }

    /// The GPU with this number, counted from 0.
    ///
    /// Fails with [`Error::Unavailable`] if the GPU, the driver or NVRTC is missing.
    ///
    /// ```
    /// match sparring::Device::cuda(0) {
    ///     Ok(gpu) => assert!(gpu.is_cuda()),
    ///     Err(error) => println!("{error}"), // says what to install
    /// }
    /// ```
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Gpu::get(ordinal).map(|gpu| Self(Kind::Cuda(gpu)))
    }

    /// How many GPUs the driver sees, which opens none of them. Fails if there is no working driver.
    pub fn cuda_count() -> Result<usize> {
        Gpu::count()
    }

    /// Whether this is a GPU.
    pub fn is_cuda(&self) -> bool {
        self.gpu().is_some()
    }

    /// Blocks until all work enqueued on this device has run. Only timing needs it.
    pub fn synchronize(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), Gpu::synchronize)
    }

    /// Facts about the GPU, or `None` for the CPU.
    ///
    /// ```
    /// if let Some(gpu) = sparring::Device::auto().properties() {
    ///     println!("{} holds {} bytes of ours", gpu.name, gpu.bytes_in_use);
    /// }
    /// ```
    pub fn properties(&self) -> Option<GpuProperties> {
        self.gpu().map(|gpu| GpuProperties {
            name: gpu.name.clone(),
            compute_capability: (gpu.limits.architecture / 10, gpu.limits.architecture % 10),
            multiprocessors: gpu.limits.multiprocessors,
            total_bytes: gpu.total_bytes,
            bytes_in_use: gpu.bytes_in_use.load(Ordering::Relaxed),
            peak_bytes: gpu.peak_bytes.load(Ordering::Relaxed),
        })
    }

    /// Starts [`GpuProperties::peak_bytes`] again from the bytes now in use.
    pub fn reset_peak_bytes(&self) {
        if let Some(gpu) = self.gpu() {
            gpu.peak_bytes.store(gpu.bytes_in_use.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    pub(crate) fn gpu(&self) -> Option<&'static Gpu> {
        match self.0 {
            Kind::Cpu => None,
            Kind::Cuda(gpu) => Some(gpu),
        }
    }

    /// Refuses an operand that lives on another device.
    pub(crate) fn check_same(&self, operation: &'static str, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::DeviceMismatch { operation, left: self.to_string(), right: other.to_string() })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.gpu().map(|gpu| gpu.ordinal) == other.gpu().map(|gpu| gpu.ordinal)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Cpu => f.write_str("cpu"),
            Kind::Cuda(gpu) => gpu.fmt(f),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What [`Device::properties`] says of a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuProperties {
    /// The card's name.
    pub name: String,
    /// Major and minor version, such as `(9, 0)`.
    pub compute_capability: (u32, u32),
    /// The number of streaming multiprocessors.
    pub multiprocessors: usize,
    /// The size of its memory.
    pub total_bytes: usize,
    /// What this library's arrays and workspaces take now.
    pub bytes_in_use: usize,
    /// The most that they have taken at once.
    pub peak_bytes: usize,
}
