//! Raw bindings to all of cuSPARSE, cuBLAS and NVRTC, loaded at run time.
//!
//! Building needs no CUDA toolkit. Each module's `library()` finds its library on first use, from
//! CUDA 12 or 13, and keeps it loaded:
//!
//! ```
//! use sparring_sys::nvrtc::{self, nvrtcResult};
//!
//! match nvrtc::library() {
//!     Ok(nvrtc) => {
//!         let mut count = 0;
//!         // SAFETY: the pointer is to a live integer.
//!         let status = unsafe { nvrtc.nvrtcGetNumSupportedArchs(&mut count) };
//!         assert_eq!(status, nvrtcResult::NVRTC_SUCCESS);
//!     }
//!     Err(error) => eprintln!("{error}"), // what was tried, and what to install
//! }
//! ```
//!
//! The bindings come from CUDA 13.0's headers. Calling a function that the loaded library lacks
//! panics; the field of the same name is a `Result` that tells beforehand. Enums and statuses are
//! integer newtypes, so a value from a newer library is harmless.
//!
//! # Where libraries are looked for
//!
//! If `SPARRING_CUDA_DIR` is set, only there. Otherwise, in this order: the active virtual
//! environment, the active conda environment, the system's loader, `CUDA_PATH`, `CUDA_HOME`, the
//! toolkit's usual folders, and the packages of the Python on `PATH`. CUDA 13 libraries are passed
//! over when the driver or the GPU is too old for them.
//!
//! # Bindings from your own headers
//!
//! With the feature `bindgen`, the bindings are generated at build time, which needs libclang. The
//! headers are those in the folders that `SPARRING_CUDA_INCLUDE` lists, or else those of `CUDA_PATH`,
//! `CUDA_HOME`, `CONDA_PREFIX` or a toolkit in its usual place. If there are none, the build warns
//! and uses the bindings for CUDA 13.0.

pub mod cublas;
pub mod cusparse;
pub mod nvrtc;

mod loader;

pub use loader::{LoadError, Version};

#[allow(clippy::all, clippy::undocumented_unsafe_blocks, missing_docs, nonstandard_style)]
mod generated {
    pub mod common {
        include!(concat!(env!("SPARRING_BINDINGS"), "/common.rs"));
    }

    pub mod cublas {
        pub use super::common::*;
        include!(concat!(env!("SPARRING_BINDINGS"), "/cublas.rs"));
    }

    pub mod cusparse {
        pub use super::common::*;
        use libc::FILE;
        include!(concat!(env!("SPARRING_BINDINGS"), "/cusparse.rs"));
    }

    pub mod nvrtc {
        include!(concat!(env!("SPARRING_BINDINGS"), "/nvrtc.rs"));
    }
}
