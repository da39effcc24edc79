//! Which major versions of CUDA the installed driver and GPUs can run.

use std::ffi::{c_int, c_uint};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::LazyLock;

use super::os;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// The oldest GPUs that the kernels run on, and the oldest that CUDA 13 still has.
const VOLTA: (c_int, c_int) = (7, 0);
const TURING: (c_int, c_int) = (7, 5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Support {
    /// CUDA 12 and 13. Also the answer without a driver, since NVRTC needs none.
    Both,
    /// CUDA 12 only, because of the driver.
    OldDriver,
    /// CUDA 12 only, because CUDA 13 has dropped every GPU that is present.
    OldGpu,
    /// CUDA 12 runs a Volta GPU and the newer one beside it. CUDA 13 runs only the newer.
    MixedGpus,
}

impl Support {
    /// For a driver that runs CUDA 13, and GPUs of these compute capabilities.
    fn of_gpus(capabilities: &[(c_int, c_int)]) -> Self {
        let has_volta = capabilities.iter().any(|capability| (VOLTA..TURING).contains(capability));
        match capabilities.iter().max() {
            Some(&newest) if newest < TURING => Self::OldGpu,
            _ if has_volta => Self::MixedGpus,
            _ => Self::Both,
        }
    }

    /// Runs a search. With mixed GPUs it takes CUDA 13 only if CUDA 12 is nowhere to be found.
    pub fn search<T, E>(self, search: impl Fn(Self) -> Result<T, E>) -> Result<T, E> {
        match self {
            Self::MixedGpus => search(Self::OldGpu).or_else(|_| search(self)),
            _ => search(self),
        }
    }

    /// Says why a library from this major version of CUDA cannot be used.
    pub fn check(self, cuda: u32) -> Result<(), String> {
        let reason = match (cuda, self) {
            (12, _) | (13, Self::Both | Self::MixedGpus) => return Ok(()),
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
        let capabilities: Vec<_> = (0..integer(|out| count(out))?)
            .filter_map(|gpu| {
                let major = integer(|out| attribute(out, COMPUTE_CAPABILITY_MAJOR, gpu))?;
                let minor = integer(|out| attribute(out, COMPUTE_CAPABILITY_MINOR, gpu))?;
                Some((major, minor))
            })
            .collect();
        Some(Support::of_gpus(&capabilities))
    }
}

/// The integer that a driver call writes, if the call succeeds.
fn integer(call: impl FnOnce(&mut c_int) -> c_uint) -> Option<c_int> {
    let mut value = 0;
    (call(&mut value) == 0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The version of CUDA that is chosen, of those installed, which are listed in the order of search.
    fn chosen(gpus: &[(c_int, c_int)], installed: &[u32]) -> Option<u32> {
        let first =
            |support: Support| installed.iter().copied().find(|&cuda| support.check(cuda).is_ok()).ok_or(());
        Support::of_gpus(gpus).search(first).ok()
    }

    #[test]
    fn cuda_12_wins_only_where_it_runs_more_gpus() {
        let [p100, v100, t4] = [(6, 0), VOLTA, TURING];
        assert_eq!(chosen(&[t4, v100], &[13, 12]), Some(12));
        assert_eq!(chosen(&[t4, v100], &[13]), Some(13));
        assert_eq!(chosen(&[v100], &[13]), None);
        assert_eq!(chosen(&[t4, p100], &[13, 12]), Some(13));
        assert_eq!(chosen(&[], &[13, 12]), Some(13));
    }
}
