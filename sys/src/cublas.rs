//! cuBLAS: dense linear algebra. Functions have their exported names, such as `cublasCreate_v2`.

use std::path::Path;

pub use crate::generated::cublas::*;
use crate::loader::{self, Bindings, Lazy, LoadError, Version};

static LOADED: Lazy<Cublas> = Lazy::new(loader::load);

/// cuBLAS, loaded on first use.
pub fn library() -> Result<&'static Cublas, LoadError> {
    loader::get(&LOADED).map(|loaded| &*loaded.library)
}

/// The file that cuBLAS was loaded from.
pub fn path() -> Result<&'static Path, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.path.as_path())
}

/// The version that cuBLAS reports.
pub fn version() -> Result<Version, LoadError> {
    loader::get(&LOADED).map(|loaded| loaded.version)
}

impl Bindings for Cublas {
    const NAME: &str = "cuBLAS";
    const PACKAGE: &str = "cublas";
    const VERSION_SYMBOL: &str = "cublasGetProperty";

    fn file(cuda: u32) -> String {
        if cfg!(windows) { format!("cublas64_{cuda}.dll") } else { format!("libcublas.so.{cuda}") }
    }

    fn companion(cuda: u32) -> String {
        Self::file(cuda).replace("cublas", "cublasLt")
    }

    unsafe fn bind(library: libloading::Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller vouches that this is cuBLAS.
        unsafe { Self::from_library(library) }
    }

    fn version(&self) -> Option<Version> {
        let get = self.cublasGetProperty.as_ref().ok()?;
        // SAFETY: the call needs no handle, and writes one integer through a live reference.
        Version::from_properties(|property, value| unsafe { get(property, value) }.0)
    }
}
