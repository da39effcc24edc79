//! What calls into cuSPARSE and cuBLAS share: owned objects, scalars and the choice of a type.

use std::ffi::c_void;
use std::ptr;

use super::context::Context;
use super::driver::report;
use super::session::Session;
use crate::error::Result;

/// A handle or a descriptor that a library made, destroyed on drop.
pub(crate) struct Owned<X> {
    raw: *mut X,
    context: Context,
    destroy: fn(*mut X) -> Result<()>,
}

// SAFETY: the libraries' objects may move between threads; `Owned` is not `Sync`, so one uses it at a time.
unsafe impl<X> Send for Owned<X> {}

impl<X> Owned<X> {
    /// `create` stores the object through its argument. `destroy` is called once, with that object,
    /// in the session's context.
    pub(crate) fn new(
        session: &Session,
        create: impl FnOnce(*mut *mut X) -> Result<()>,
        destroy: fn(*mut X) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        create(&mut raw).map(|()| Self { raw, context: session.gpu.context, destroy })
    }

    pub(crate) fn raw(&self) -> *mut X {
        self.raw
    }
}

impl<X> Drop for Owned<X> {
    fn drop(&mut self) {
        if let Err(error) = self.context.enter().and_then(|_entered| (self.destroy)(self.raw)) {
            report("destroy a library's object", &error);
        }
    }
}

/// A scalar on the host that a library reads or writes. C aligns complex numbers more than Rust does.
#[repr(C, align(16))]
pub(crate) struct AlignedScalar<T>(pub(crate) T);

impl<T> AlignedScalar<T> {
    pub(crate) fn as_ptr(&self) -> *const c_void {
        ptr::from_ref(self).cast()
    }
}

/// Calls, through the macro `$library`, the one of four functions that takes `$T`. They are listed
/// for `f32`, `f64`, `Complex32` and `Complex64`.
macro_rules! by_type {
    ($T:ty, $library:ident, [$s:ident, $d:ident, $c:ident, $z:ident] $arguments:tt) => {
        match <$T as $crate::scalar::Element>::TYPE {
            $crate::scalar::ScalarType::F32 => $library!($s $arguments),
            $crate::scalar::ScalarType::F64 => $library!($d $arguments),
            $crate::scalar::ScalarType::Complex32 => $library!($c $arguments),
            $crate::scalar::ScalarType::Complex64 => $library!($z $arguments),
        }
    };
}
pub(crate) use by_type;

/// Calls a function of the library that a sibling module loads, and has that module check the status.
macro_rules! checked_call {
    ($module:ident, $name:ident $arguments:tt) => {
        match $crate::runtime::cuda::$module::library() {
            Ok(library) => $crate::runtime::cuda::$module::check(library, stringify!($name), library.$name $arguments),
            Err(error) => Err(error),
        }
    };
}
pub(crate) use checked_call;
