//! Which major versions of CUDA the installed driver and GPUs can run.

use std::ffi::{c_int, c_uint};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::LazyLock;

use super::os;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

#[derive(Clone, Copy, Debug)]
pub(super) enum Support {
    /// CUDA 12 and 13. Also the answer without a driver, since NVRTC needs none.
    Both,
    /// CUDA 12 only, because of the driver.
    OldDriver,
    /// CUDA 12 only, because CUDA 13 has dropped every GPU that is present.
    OldGpu,
}

impl Support {
    /// Says why a library from this major version of CUDA cannot be used.
    pub fn check(self, cuda: u32) -> Result<(), String> {
        let reason = match (cuda, self) {
            (12, _) | (13, Self::Both) => return Ok(()),
            (13, Self::OldDriver) => "needs driver 580 or later",
            (13, Self::OldGpu) => "needs compute capability 7.5 or later",
            _ => "is not supported",
        };
        Err(format!("is from CUDA {cuda}, which {reason}"))
    }
}

pub(super) fn support() -> Support {
    static SUPPORT: LazyLock<Support> = LazyLock::new(|| probe().unwrap_or(Support::Both));
    *SUPPORT
}

fn probe() -> Option<Support> {
    type Init = unsafe extern "C" fn(c_uint) -> c_uint;
    type GetInteger = unsafe extern "C" fn(&mut c_int) -> c_uint;
    type GetAttribute = unsafe extern "C" fn(&mut c_int, c_int, c_int) -> c_uint;

    let driver = ManuallyDrop::new(os::open(Path::new(DRIVER)).ok()?);
    // SAFETY: the three types are the signatures in cuda.h, and the driver is never unloaded.
    unsafe {
        let init = driver.get::<Init>("cuInit").ok()?;
        let version = driver.get::<GetInteger>("cuDriverGetVersion").ok()?;
        let count = driver.get::<GetInteger>("cuDeviceGetCount").ok()?;
        let attribute = driver.get::<GetAttribute>("cuDeviceGetAttribute").ok()?;

        if integer(|out| version(out))? < 13_000 {
            return Some(Support::OldDriver);
        }
        init(0); // If this fails, so does the count.
        let newest = (0..integer(|out| count(out))?)
            .filter_map(|gpu| {
                let major = integer(|out| attribute(out, COMPUTE_CAPABILITY_MAJOR, gpu))?;
                let minor = integer(|out| attribute(out, COMPUTE_CAPABILITY_MINOR, gpu))?;
                Some((major, minor))
            })
            .max()?;
        Some(if newest < (7, 5) { Support::OldGpu } else { Support::Both })
    }
}

/// The integer that a driver call writes, if the call succeeds.
fn integer(call: impl FnOnce(&mut c_int) -> c_uint) -> Option<c_int> {
    let mut value = 0;
    (call(&mut value) == 0).then_some(value)
}
