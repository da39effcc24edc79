//! One GPU: its context, limits, streams and memory pool. A process opens each once and keeps it.

use std::cell::Cell;
use std::ffi::CStr;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUmemPool_attribute::*;
use cudarc::driver::sys::{CUdeviceptr, CUmemoryPool};
use once_cell::sync::OnceCell;

use super::compiler::Compiler;
use super::context::Context;
use super::driver::{Driver, OUT_OF_MEMORY, PoolProperties, output};
use super::forced::Forced;
use super::limits::GpuLimits;
use super::program::Programs;
use super::stream::{STREAMS, Stream};
use crate::error::{Error, Result};
use crate::runtime::host::lock;

/// The kernels use warp intrinsics that came with Volta.
const OLDEST_ARCHITECTURE: u32 = 70;

/// The pool keeps freed memory for reuse up to this fraction of the card, and gives the rest back.
const KEPT_FRACTION: usize = 8;

pub(crate) struct Gpu {
    pub(crate) driver: &'static Driver,
    pub(crate) ordinal: usize,
    pub(crate) name: String,
    pub(crate) limits: GpuLimits,
    pub(crate) total_bytes: usize,
    pub(crate) bytes_in_use: AtomicUsize,
    pub(crate) peak_bytes: AtomicUsize,
    pub(crate) programs: Programs,
    pub(crate) context: Context,
    /// Some virtual GPUs have no stream-ordered allocator.
    pool: Option<CUmemoryPool>,
    streams: [OnceCell<Stream>; STREAMS],
}

// SAFETY: a pool may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above; the other fields are `Sync`.
unsafe impl Sync for Gpu {}

thread_local! {
    /// The GPU and the stream of the concurrent job that this thread is running.
    static JOB: Cell<Option<(usize, &'static Stream)>> = const { Cell::new(None) };
}

impl Gpu {
    pub(crate) fn count() -> Result<usize> {
        Driver::get()?.map_or(Ok(0), count)
    }

    pub(crate) fn get(ordinal: usize) -> Result<&'static Self> {
        static OPENED: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let driver = Driver::get()?.ok_or_else(|| no_such_gpu(ordinal, 0))?;
        let mut opened = lock(&OPENED);
        if let Some(gpu) = opened.iter().find(|gpu| gpu.ordinal == ordinal) {
            return Ok(gpu);
        }
        let gpu =
            Box::leak(Box::new(Self::open(driver, ordinal, Forced::from_environment()?, Compiler::new)?));
        opened.push(gpu);
        Ok(gpu)
    }

    pub(super) fn open(
        driver: &'static Driver,
        ordinal: usize,
        forced: Forced,
        new_compiler: fn(u32, Option<u32>) -> Result<Compiler>,
    ) -> Result<Self> {
        let count = count(driver)?;
        if ordinal >= count {
            return Err(no_such_gpu(ordinal, count));
        }
        // SAFETY: every out-pointer is valid, the name's buffer has the stated length and keeps a
        // last zero, and a context is released only after it was retained.
        unsafe {
            let device = output(|out| driver.cuDeviceGet(out, ordinal as i32))?;
            let attribute = |which| output(|out| driver.cuDeviceGetAttribute(out, which, device));
            let mut name = [0; 257];
            driver.cuDeviceGetName(name.as_mut_ptr(), 256, device)?;
            let name = CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned();

            let own_limits = GpuLimits::read(attribute)?;
            let architecture = own_limits.architecture;
            if architecture < OLDEST_ARCHITECTURE {
                let capability = format!("{}.{}", architecture / 10, architecture % 10);
                let cause = format!("{name} has compute capability {capability}; 7.0 or later is needed");
                return Err(Error::Unavailable(cause));
            }
            let limits = forced.limits(own_limits);
            let compiler = new_compiler(architecture, forced.ptx.then_some(limits.architecture))?;

            let total_bytes = output(|out| driver.cuDeviceTotalMem_v2(out, device))?;
            let has_pools = !forced.no_pools && attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;

            // A context takes hundreds of megabytes, so a GPU that cannot be used is left without one.
            let context = Context::primary(driver, device)?;
            let pool = has_pools.then(|| new_pool(driver, context, device, total_bytes / KEPT_FRACTION));
            let pool = pool
                .transpose()
                .or_else(|error| driver.cuDevicePrimaryCtxRelease_v2(device).and(Err(error)))?;
            Ok(Self {
                driver,
                ordinal,
                name,
                limits,
                total_bytes,
                bytes_in_use: AtomicUsize::new(0),
                peak_bytes: AtomicUsize::new(0),
                programs: Programs::new(driver, context, compiler),
                context,
                pool,
                streams: Default::default(),
            })
        }
    }

    /// Stream 0 is the main one; the others are the pool.
    pub(crate) fn stream(&self, number: usize) -> Result<&Stream> {
        self.streams[number].get_or_try_init(|| {
            let _entered = self.context.enter()?;
            Stream::new(self.driver, number)
        })
    }

    /// The stream that this thread's operations go to.
    pub(crate) fn current_stream(&'static self) -> Result<&'static Stream> {
        match JOB.get() {
            Some((ordinal, stream)) if ordinal == self.ordinal => Ok(stream),
            _ => self.stream(0),
        }
    }

    /// Runs `job` with this thread's operations going to `stream`.
    pub(crate) fn on_stream<R>(&self, stream: &'static Stream, job: impl FnOnce() -> R) -> R {
        struct Restore(Option<(usize, &'static Stream)>);
        impl Drop for Restore {
            fn drop(&mut self) {
                JOB.set(self.0);
            }
        }
        let _restore = Restore(JOB.replace(Some((self.ordinal, stream))));
        job()
    }

    /// Blocks until all of our streams are idle.
    pub(crate) fn synchronize(&self) -> Result<()> {
        let _entered = self.context.enter()?;
        self.streams.iter().filter_map(OnceCell::get).try_for_each(Stream::synchronize)
    }

    /// Memory that work enqueued on `stream` from now on may use. `bytes` is not 0.
    pub(super) fn allocate(&self, bytes: u128, stream: &Stream) -> Result<CUdeviceptr> {
        let full = || Error::OutOfMemory { device: self.to_string(), bytes };
        if bytes > self.total_bytes as u128 {
            return Err(full());
        }
        let bytes = bytes as usize;
        let attempt = || {
            // SAFETY: the out-pointer is valid; the pool and the stream live for ever.
            let outcome = output(|out| unsafe {
                match self.pool {
                    Some(pool) => self.driver.cuMemAllocFromPoolAsync(out, bytes, pool, stream.raw()),
                    None => self.driver.cuMemAlloc_v2(out, bytes),
                }
            });
            match outcome {
                Err(Error::Cuda { status: OUT_OF_MEMORY, .. }) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let address = match attempt()? {
            Some(address) => address,
            None => self.release_spare_memory().and_then(|()| attempt())?.ok_or_else(full)?,
        };
        let in_use = self.bytes_in_use.fetch_add(bytes, Ordering::Relaxed) + bytes;
        self.peak_bytes.fetch_max(in_use, Ordering::Relaxed);
        Ok(address)
    }

    /// What the driver has free, and what our pool keeps for reuse.
    pub(crate) fn free_bytes(&self) -> Result<usize> {
        let _entered = self.context.enter()?;
        let mut total = 0;
        // SAFETY: both out-pointers are valid.
        let free = output(|out| unsafe { self.driver.cuMemGetInfo_v2(out, &mut total) })?;
        let Some(pool) = self.pool else { return Ok(free) };
        // SAFETY: the pool lives for ever, and the attribute is a 64-bit integer.
        let reserved = output(|out: *mut u64| unsafe {
            self.driver.cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, out.cast())
        })?;
        Ok(free + (reserved as usize).saturating_sub(self.bytes_in_use.load(Ordering::Relaxed)))
    }

    /// Lets pending frees finish, and hands what the pool keeps back to the driver.
    fn release_spare_memory(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the pool lives for ever, and trimming leaves live allocations alone.
        self.pool.map_or(Ok(()), |pool| unsafe { self.driver.cuMemPoolTrimTo(pool, 0) })
    }

    /// # Safety
    /// `allocate` gave this memory, and `stream` runs after every use of it.
    pub(super) unsafe fn free(&self, address: CUdeviceptr, bytes: usize, stream: &Stream) -> Result<()> {
        self.bytes_in_use.fetch_sub(bytes, Ordering::Relaxed);
        // SAFETY: as the caller promises.
        unsafe {
            match self.pool {
                Some(_) => self.driver.cuMemFreeAsync(address, stream.raw()),
                None => stream.synchronize().and_then(|()| self.driver.cuMemFree_v2(address)),
            }
        }
    }
}

fn no_such_gpu(ordinal: usize, count: usize) -> Error {
    Error::Unavailable(format!("there is no GPU {ordinal}: the driver sees {count}, counted from 0"))
}

/// A pool that keeps up to this much freed memory for reuse.
fn new_pool(driver: &Driver, context: Context, device: i32, kept_bytes: usize) -> Result<CUmemoryPool> {
    let _entered = context.enter()?;
    let mut kept = kept_bytes as u64;
    // SAFETY: the out-pointer is valid, and the release threshold is a 64-bit integer.
    unsafe {
        let pool = output(|out| driver.cuMemPoolCreate(out, &PoolProperties::on(device)))?;
        driver.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut kept).cast())?;
        Ok(pool)
    }
}

fn count(driver: &Driver) -> Result<usize> {
    // SAFETY: the out-pointer is valid.
    Ok(output(|out| unsafe { driver.cuDeviceGetCount(out) })? as usize)
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cuda:{}", self.ordinal)
    }
}
