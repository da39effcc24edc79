//! Which CUDA context a thread's calls go to.
//!
//! The caller may be using another one, as PyTorch does for another GPU. So ours is current only
//! for the length of a call or a drop.

use cudarc::driver::sys::CUcontext;

use super::driver::{Driver, output, report};
use crate::error::Result;

/// A GPU's primary context. A GPU that was opened never releases it.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    driver: &'static Driver,
    raw: CUcontext,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn primary(driver: &'static Driver, device: i32) -> Result<Self> {
        // SAFETY: the out-pointer is valid.
        let raw = output(|out| unsafe { driver.cuDevicePrimaryCtxRetain(out, device) })?;
        Ok(Self { driver, raw })
    }

    /// The context that this thread has entered.
    pub(super) fn current(driver: &'static Driver) -> Result<Self> {
        Driver::check_process()?;
        // SAFETY: the out-pointer is valid.
        let raw = output(|out| unsafe { driver.cuCtxGetCurrent(out) })?;
        Ok(Self { driver, raw })
    }

    #[cfg(feature = "cudarc-0-19")]
    pub(crate) fn raw(self) -> CUcontext {
        self.raw
    }

    /// Makes it current until the guard is dropped.
    pub(crate) fn enter(self) -> Result<Entered> {
        let previous = Self::current(self.driver)?;
        if previous.raw == self.raw {
            return Ok(Entered { replaced: None });
        }
        self.bind().map(|()| Entered { replaced: Some(previous) })
    }

    /// Makes it current, and leaves it so. Only raw access does that.
    pub(crate) fn bind(self) -> Result<()> {
        Driver::check_process()?;
        // SAFETY: the context is ours, or the one that the thread had, or null for none.
        unsafe { self.driver.cuCtxSetCurrent(self.raw) }
    }
}

/// Gives the thread its earlier context back on drop, or leaves it with none if it had none.
#[must_use]
pub(crate) struct Entered {
    replaced: Option<Context>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.replaced.map(Context::bind) {
            report("restore the thread's CUDA context", &error);
        }
    }
}
