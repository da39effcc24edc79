//! cuSPARSE: sparse linear algebra.

use std::path::Path;

pub use crate::generated::cusparse::*;
use crate::loader::{self, Bindings, Lazy, LoadError, Version};

static LOADED: Lazy<Cusparse> = Lazy::new(loader::load);

/// cuSPARSE, loaded on first use.
pub fn library() -> Result<&'static Cusparse, LoadError> {
    loader::get(&LOADED).map(|loaded| &*loaded.library)
}

/// The file that cuSPARSE was loaded from.
pub fn path() -> Result<&'static Path, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.path.as_path())
}

/// The version that cuSPARSE reports.
pub fn version() -> Result<Version, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.version)
}

impl Bindings for Cusparse {
    const NAME: &str = "cuSPARSE";
    const PACKAGE: &str = "cusparse";
    const VERSION_SYMBOL: &str = "cusparseGetProperty";

    // The name did not change with CUDA 13.
    fn file(_cuda: u32) -> String {
        if cfg!(windows) { "cusparse64_12.dll".into() } else { "libcusparse.so.12".into() }
    }

    fn companion(cuda: u32) -> String {
        if cfg!(windows) { format!("nvJitLink_{cuda}") } else { format!("libnvJitLink.so.{cuda}") }
    }

    unsafe fn bind(library: libloading::Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller vouches that this is cuSPARSE.
        unsafe { Self::from_library(library) }
    }

    fn version(&self) -> Option<Version> {
        let get = self.cusparseGetProperty.as_ref().ok()?;
        // SAFETY: the call needs no handle, and writes one integer through a live reference.
        Version::from_properties(|property, value| unsafe { get(property, value) }.0)
    }

    fn cuda_major(version: Version) -> u32 {
        match (version.major, version.minor) {
            (12, 6..) => 13,
            (major, _) => major,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cusparse_12_6_belongs_to_cuda_13() {
        let cuda = |major, minor| Cusparse::cuda_major(Version::new(major, minor, 0));
        assert_eq!([cuda(11, 7), cuda(12, 5), cuda(12, 6)], [11, 12, 13]);
    }
}
