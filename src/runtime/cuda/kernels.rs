//! The files of `kernels/`, and a constant for each kernel. `build.rs` writes them from the CUDA text.
//!
//! The kernel `push` of `gemv.cu` is [`gemv::PUSH`]. Its Rust type lists its parameters, each as a
//! marker in [`types`] that has the CUDA type's name, so a launch with the wrong arguments does not
//! compile. All pointers share one marker.

use std::ffi::CStr;
use std::marker::PhantomData;

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// A kernel whose parameters have the types in the tuple `P`.
pub(crate) struct Kernel<P> {
    pub(super) name: &'static CStr,
    parameters: PhantomData<P>,
}

impl<P> Kernel<P> {
    const fn new(name: &'static CStr) -> Self {
        Self { name, parameters: PhantomData }
    }
}
