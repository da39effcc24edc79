//! What calls into cuSPARSE and cuBLAS share: owned objects, scalars and the choice of a type.

use std::ffi::c_void;
use std::ptr;

use crate::error::Result;

/// A handle or a descriptor that a library made, destroyed on drop.
pub(crate) struct Owned<X> {
    raw: *mut X,
    destroy: fn(*mut X) -> Result<()>,
}

// SAFETY: the libraries' objects may move between threads; `Owned` is not `Sync`, so one uses it at a time.
unsafe impl<X> Send for Owned<X> {}

impl<X> Owned<X> {
    /// `create` stores the object through its argument. `destroy` is called once, with that object.
    pub(crate) fn new(
        create: impl FnOnce(*mut *mut X) -> Result<()>,
        destroy: fn(*mut X) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        create(&mut raw).map(|()| Self { raw, destroy })
    }

    pub(crate) fn raw(&self) -> *mut X {
        self.raw
    }
}

impl<X> Drop for Owned<X> {
    fn drop(&mut self) {
        if let Err(error) = (self.destroy)(self.raw) {
            log::warn!("{error}");
        }
    }
}

/// A scalar on the host that a library reads or writes. C aligns complex numbers more than Rust does.
#[repr(C, align(16))]
pub(crate) struct Aligned<T>(pub(crate) T);

impl<T> Aligned<T> {
    pub(crate) fn as_ptr(&self) -> *const c_void {
        ptr::from_ref(self).cast()
    }
}
