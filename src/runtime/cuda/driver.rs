//! The functions of the CUDA driver that we call, each returning a `Result`.
//!
//! cudarc gives the types. Its own wrappers are not used: they panic on a missing symbol, and hold a
//! status in an enum, which a newer driver's code would make undefined.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction, CUfunction_attribute,
    CUmemPool_attribute, CUmemoryPool, CUmodule, CUstream,
};
use libloading::Library;
use once_cell::sync::Lazy;

use crate::error::{Error, Result};

/// The driver's own file. `libcuda.so` may be the toolkit's stub, which is only for linking.
const FILE: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub(crate) const OUT_OF_MEMORY: i64 = 2;
const NOT_INITIALIZED: i64 = 3;
const SHUTTING_DOWN: i64 = 4;
const STUB_LIBRARY: i64 = 34;
const NO_DEVICE: i64 = 100;

/// The statuses that every later call returns too: faults of the hardware (214, 220, 226), and
/// kernels that crashed or ran out of time.
const STICKY: [i64; 12] = [214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719];

/// Whether this process was forked from one that had started the driver.
static FORKED: AtomicBool = AtomicBool::new(false);

/// The oldest driver we run on: CUDA 12.0.
const OLDEST_VERSION: i32 = 12_000;

/// `CUmemPoolProps`, whose fields cudarc names differently for each CUDA version.
#[repr(C)]
pub(crate) struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    location: i32,
    reserved: [u64; 9],
}

impl PoolProperties {
    /// Ordinary memory on one GPU, not shared with other processes.
    pub(crate) fn on(ordinal: i32) -> Self {
        Self { allocation_type: 1, handle_types: 0, location_type: 1, location: ordinal, reserved: [0; 9] }
    }
}

macro_rules! driver {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Driver {
            describe: unsafe extern "C" fn(u32, *mut *const c_char) -> u32,
            $($name: unsafe extern "C" fn($($type),*) -> u32,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            /// # Safety
            /// `find` gives the address of the named function of `cuda.h`, which stays loaded.
            pub(super) unsafe fn bind(find: impl Fn(&str) -> Result<*const c_void, String>) -> Result<Self, String> {
                notice_forks();
                // SAFETY: each field's type is the function's signature in `cuda.h`.
                unsafe {
                    Ok(Self {
                        describe: function(find("cuGetErrorString")?),
                        $($name: function(find(stringify!($name))?),)*
                    })
                }
            }

            $(pub(crate) unsafe fn $name(&self, $($argument: $type),*) -> Result<()> {
                // SAFETY: the caller keeps the C function's contract.
                self.check(stringify!($name), unsafe { (self.$name)($($argument),*) })
            })*
        }
    };
}

driver! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGet(device: *mut CUdevice, ordinal: i32);
    cuDeviceGetName(name: *mut c_char, length: i32, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);

    cuStreamCreate(stream: *mut CUstream, flags: u32);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32);
    cuEventCreate(event: *mut CUevent, flags: u32);
    cuEventRecord(event: CUevent, stream: CUstream);

    cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const PoolProperties);
    cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemPoolTrimTo(pool: CUmemoryPool, keep: usize);
    cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: u32);
    cuMemsetD8Async(to: CUdeviceptr, byte: u8, bytes: usize, stream: CUstream);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);

    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: i32);
    cuLaunchKernel(
        function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}

/// # Safety
/// `F` is the type of the function at that address.
unsafe fn function<F>(address: *const c_void) -> F {
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&address) }
}

fn notice_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// The driver's library. It is never unloaded.
fn library() -> Option<&'static Library> {
    // SAFETY: opening the driver's library runs only its own initialisers.
    static LIBRARY: Lazy<Option<Library>> = Lazy::new(|| unsafe { Library::new(FILE) }.ok());
    LIBRARY.as_ref()
}

/// Whether the error means that this process has lost the GPU for good, with all that it held there.
pub(super) fn is_beyond_repair(error: &Error) -> bool {
    let is_final = |status| status == SHUTTING_DOWN || STICKY.contains(&status);
    matches!(*error, Error::Cuda { status, .. } if is_final(status)) || FORKED.load(Ordering::Relaxed)
}

/// Logs a failure that a drop cannot return. Once the GPU is lost every drop fails, which is no news.
pub(super) fn report(attempt: impl Display, error: &Error) {
    let level = if is_beyond_repair(error) { log::Level::Debug } else { log::Level::Warn };
    log::log!(level, "could not {attempt}: {error}");
}

/// What a user should know of a status, beyond the driver's own words.
fn advice(status: i64) -> &'static str {
    match status {
        NOT_INITIALIZED => "; CUDA does not work in a process that was forked after its parent had used it",
        STUB_LIBRARY => "; take the toolkit's stubs folder off the library path",
        _ if STICKY.contains(&status) => {
            "; this GPU now fails every call, from any library, until the process restarts"
        }
        _ => "",
    }
}

/// Returns what a C function stores through its out-pointer. `T` is an integer or a pointer.
pub(crate) fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

impl Driver {
    /// Whether a driver is installed, working or not.
    pub(crate) fn is_installed() -> bool {
        library().is_some()
    }

    /// The driver, loaded and started on first use, or `None` if it sees no GPU.
    pub(crate) fn get() -> Result<Option<&'static Self>> {
        static DRIVER: Lazy<Result<Option<Driver>, String>> = Lazy::new(|| Driver::load()?.start());
        match &*DRIVER {
            Ok(None) => Ok(None),
            Ok(Some(driver)) => Self::check_process().map(|()| Some(driver)),
            Err(cause) => {
                Err(Error::Unavailable(format!("{cause}; a GPU needs NVIDIA's driver, version 525 or later")))
            }
        }
    }

    /// Refuses to go on in a forked child, where the driver's calls fail or hang.
    pub(super) fn check_process() -> Result<()> {
        if FORKED.load(Ordering::Relaxed) {
            let cause = "this process was forked after its parent had started CUDA, so it cannot use a GPU: \
                         fork before the first use of a GPU, or spawn a new process";
            return Err(Error::Unavailable(cause.into()));
        }
        Ok(())
    }

    fn load() -> Result<Self, String> {
        let library = library().ok_or_else(|| format!("no NVIDIA driver found (tried {FILE})"))?;
        // SAFETY: the library is the driver, and a symbol is read only as an address.
        unsafe {
            Self::bind(|name| {
                library.get(name).map(|symbol| *symbol).map_err(|_| format!("the NVIDIA driver lacks {name}"))
            })
        }
    }

    pub(super) fn start(self) -> Result<Option<Self>, String> {
        // SAFETY: the flags must be 0, and the out-pointer is valid.
        match unsafe { self.cuInit(0).and_then(|()| output(|out| self.cuDriverGetVersion(out))) } {
            Ok(OLDEST_VERSION..) => Ok(Some(self)),
            Ok(old) => Err(format!("the driver supports only CUDA {}.{}", old / 1000, old % 1000 / 10)),
            Err(Error::Cuda { status: NO_DEVICE, .. }) => Ok(None),
            Err(error) => Err(error.to_string()),
        }
    }

    fn check(&self, call: &'static str, status: u32) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: on success the driver points `text` at a static C string.
        let known = unsafe { ((self.describe)(status, &mut text) == 0).then(|| CStr::from_ptr(text)) };
        let message =
            known.unwrap_or(c"unknown status").to_string_lossy().into_owned() + advice(status.into());
        Err(Error::Cuda { call, status: status.into(), message })
    }
}
