//! Compiled kernels that are loaded on a GPU. They stay loaded until the process ends.

use std::collections::HashMap;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::thread;

use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::sys::{CUfunction, CUmodule};
use once_cell::sync::OnceCell;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use super::compiler::Compiler;
use super::context::Context;
use super::driver::{Driver, output};
use super::limits::GpuLimits;
use super::source::AnySource;
use crate::error::{Error, Result};
use crate::runtime::host::lock;

/// The programs of one GPU, by their text.
pub(crate) struct Programs {
    driver: &'static Driver,
    context: Context,
    compiler: Compiler,
    loaded: Mutex<HashMap<AnySource, &'static OnceCell<Module>, Xxh3DefaultBuilder>>,
}

impl Programs {
    pub(super) fn new(driver: &'static Driver, context: Context, compiler: Compiler) -> Self {
        Self { driver, context, compiler, loaded: Mutex::default() }
    }

    /// Whether some thread has asked for a program.
    pub(crate) fn is_known(&self, source: &AnySource) -> bool {
        lock(&self.loaded).contains_key(source)
    }

    /// Runs `job` while those that are new compile side by side, which takes a fraction of the time, and then waits for
    /// them. Whatever fails here is tried again, and reported, where it is used.
    pub(crate) fn while_compiling<R>(&self, mut sources: Vec<AnySource>, job: impl FnOnce() -> R) -> R {
        sources.retain(|source| !self.is_known(source));
        thread::scope(|scope| {
            for source in &sources {
                let _ = thread::Builder::new().spawn_scoped(scope, || self.get(source));
            }
            job()
        })
    }

    /// Compiles on first use. Threads wait only for the program that they need themselves.
    pub(crate) fn get(&self, source: &AnySource) -> Result<&'static Module> {
        let cell = {
            let mut loaded = lock(&self.loaded);
            let known = loaded.get(source).copied();
            known.unwrap_or_else(|| *loaded.entry(source.clone()).or_insert(Box::leak(Box::default())))
        };
        cell.get_or_try_init(|| {
            let image = self.compiler.image(source)?;
            // The source may have come from a user's formula, which may have changed the context.
            let _entered = self.context.enter()?;
            // SAFETY: the image is whole: NVRTC just made it, or its hash was checked.
            let module = output(|out| unsafe { self.driver.cuModuleLoadData(out, image.as_ptr().cast()) })?;
            Ok(Module { driver: self.driver, module, kernels: Mutex::default() })
        })
    }
}

/// The loaded kernels of a `Source<F, V>`.
pub(crate) struct Program<F, V = ()> {
    pub(crate) module: &'static Module,
    types: PhantomData<(F, V)>,
}

impl<F, V> Program<F, V> {
    /// The module was compiled from a `Source<F, V>`.
    pub(crate) fn new(module: &'static Module) -> Self {
        Self { module, types: PhantomData }
    }
}

impl<F, V> Copy for Program<F, V> {}

impl<F, V> Clone for Program<F, V> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A [`Program`] without its types, as caches hold it.
pub(crate) struct Module {
    driver: &'static Driver,
    module: CUmodule,
    /// Each kernel that was launched, with the most dynamic shared memory that it is allowed.
    kernels: Mutex<HashMap<&'static CStr, (CUfunction, usize)>>,
}

// SAFETY: a module and its functions may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above; the table is behind a lock.
unsafe impl Sync for Module {}

impl Module {
    /// The named kernel, allowed at least `shared_bytes` of dynamic shared memory.
    pub(super) fn kernel(
        &self,
        name: &'static CStr,
        shared_bytes: usize,
        limits: &GpuLimits,
    ) -> Result<CUfunction> {
        let mut kernels = lock(&self.kernels);
        let (function, mut allowed) = match kernels.get(name) {
            Some(&known) => known,
            // SAFETY: the module is loaded, and the out-pointer valid.
            None => (
                output(|out| unsafe { self.driver.cuModuleGetFunction(out, self.module, name.as_ptr()) })?,
                0,
            ),
        };
        if shared_bytes > allowed {
            // SAFETY: the function is loaded, and the out-pointer valid.
            let static_bytes = output(|out| unsafe {
                self.driver.cuFuncGetAttribute(out, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)
            })?;
            // The driver checks this too, but knows nothing of forced limits.
            let size = static_bytes as u64 + shared_bytes as u64;
            let limit = limits.shared_per_block as u64;
            if size > limit {
                return Err(Error::TooLarge { what: "a block's shared memory in bytes", size, limit });
            }
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { self.driver.cuFuncSetAttribute(function, attribute, shared_bytes as i32)? };
            allowed = shared_bytes;
        }
        kernels.insert(name, (function, allowed));
        Ok(function)
    }
}
