//! The files of `kernels/`, and a constant for each kernel. `build.rs` writes them from the CUDA text.
//!
//! The file `gemv.cu` is the type [`gemv::GemvCu`], and its kernel `push` is [`gemv::PUSH`]. A kernel's
//! type names its file and lists its parameters, each as a marker in [`types`] that has the CUDA type's
//! name. So a launch from the wrong program, or with the wrong arguments, does not compile.

use std::ffi::CStr;
use std::marker::PhantomData;

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// The type that stands for a `.cu` file.
pub(crate) trait KernelFile {
    const NAME: &str;
}

/// A parameter that points to items of the CUDA type `C`.
pub(crate) struct Pointer<C>(PhantomData<C>);

/// A kernel of the file `F`, whose parameters have the types in the tuple `P`.
pub(crate) struct Kernel<F, P> {
    pub(super) name: &'static CStr,
    types: PhantomData<(F, P)>,
}

impl<F, P> Kernel<F, P> {
    const fn new(name: &'static CStr) -> Self {
        Self { name, types: PhantomData }
    }
}
