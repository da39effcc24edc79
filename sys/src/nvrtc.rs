//! NVRTC: the run-time compiler for CUDA C++. It works without a GPU or a driver.

use std::path::Path;

pub use crate::generated::nvrtc::*;
use crate::loader::{self, Bindings, Lazy, LoadError, Version};

static LOADED: Lazy<Nvrtc> = Lazy::new(loader::load);

/// NVRTC, loaded on first use.
pub fn library() -> Result<&'static Nvrtc, LoadError> {
    loader::get(&LOADED).map(|loaded| &*loaded.library)
}

/// The file that NVRTC was loaded from.
pub fn path() -> Result<&'static Path, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.path.as_path())
}

/// The version that NVRTC reports.
pub fn version() -> Result<Version, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.version)
}

impl Bindings for Nvrtc {
    const NAME: &str = "NVRTC";
    const PACKAGE: &str = "cuda-nvrtc";
    const VERSION_SYMBOL: &str = "nvrtcVersion";

    fn file(cuda: u32) -> String {
        if cfg!(windows) { format!("nvrtc64_{cuda}0_0.dll") } else { format!("libnvrtc.so.{cuda}") }
    }

    // NVRTC opens its builtins by bare name when it compiles, which fails in some wheels unless
    // they are loaded already.
    fn companion(cuda: u32) -> String {
        if cfg!(windows) {
            format!("nvrtc-builtins64_{cuda}")
        } else {
            format!("libnvrtc-builtins.so.{cuda}")
        }
    }

    unsafe fn bind(library: libloading::Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller vouches that this is NVRTC.
        unsafe { Self::from_library(library) }
    }

    fn version(&self) -> Option<Version> {
        let get = self.nvrtcVersion.as_ref().ok()?;
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: the call writes two integers through live references.
        let status = unsafe { get(&mut major, &mut minor) };
        (status == nvrtcResult::NVRTC_SUCCESS).then(|| Version::new(major as u32, minor as u32, 0))
    }
}
