//! The one way to launch a kernel.

use std::ffi::{CStr, c_void};
use std::ptr;

use bytemuck::Pod;

use super::compiler::Source;
use super::memory::{GpuBuffer, Ptr};
use super::program::Program;
use super::session::Session;
use crate::error::Result;

/// How many blocks of how many threads run a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    blocks: usize,
    threads: usize,
    shared_bytes: usize,
}

impl Grid {
    /// With no blocks, the launch does nothing.
    pub(crate) fn new(blocks: usize, threads: usize) -> Self {
        Self { blocks, threads, shared_bytes: 0 }
    }

    /// For a kernel that loops with `FOR_EACH` over this many items.
    pub(crate) fn over(items: usize) -> Self {
        Self::new(items.div_ceil(256).min(1 << 20), 256)
    }

    /// Gives each block this much dynamic shared memory.
    pub(crate) fn shared(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// One argument of a kernel: a buffer to read, a buffer to write, or a plain value.
pub(crate) trait Argument<'a> {
    type Raw;

    /// What the kernel receives. A buffer's earlier uses are ordered before the session's work.
    fn lower(self, session: &'a Session) -> Result<Self::Raw>;
}

impl<'a, T: Pod> Argument<'a> for &'a GpuBuffer<T> {
    type Raw = Ptr<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        session.read(self)
    }
}

impl<'a, T: Pod> Argument<'a> for &'a mut GpuBuffer<T> {
    type Raw = Ptr<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        session.write(self)
    }
}

/// An absent buffer is a null pointer.
impl<'a, T: Pod> Argument<'a> for Option<&'a GpuBuffer<T>> {
    type Raw = Ptr<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        self.map_or(Ok(Ptr::NULL), |buffer| session.read(buffer))
    }
}

/// Passes a value as it is: a scalar, or a `#[repr(C)]` twin of a struct in `kernels/`. It is
/// aligned for any of them: the kernels align complex numbers more than Rust does.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Plain<T>(pub(crate) T);

macro_rules! by_value {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<'a, $($generics)*> Argument<'a> for $type {
            type Raw = Self;

            fn lower(self, _: &'a Session) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

by_value!([] u32, [] u64, [] f64, [T] Ptr<'_, T>, [T: Copy] Plain<T>);

/// A tuple of [`Argument`]s.
pub(crate) trait Arguments<'a> {
    fn pass(self, session: &'a Session, launch: impl FnOnce(&mut [*mut c_void]) -> Result<()>) -> Result<()>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<'a, $first: Argument<'a>, $($rest: Argument<'a>),*> Arguments<'a> for ($first, $($rest),*) {
            fn pass(self, session: &'a Session, launch: impl FnOnce(&mut [*mut c_void]) -> Result<()>) -> Result<()> {
                let ($first, $($rest),*) = self;
                let (mut $first, $(mut $rest),*) = ($first.lower(session)?, $($rest.lower(session)?),*);
                launch(&mut [(&raw mut $first).cast(), $((&raw mut $rest).cast()),*])
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

impl Session {
    /// The kernels of a source, compiled on first use.
    pub(crate) fn program(&self, source: &Source) -> Result<&'static Program> {
        self.gpu.programs.get(source)
    }

    /// Enqueues a kernel.
    ///
    /// # Safety
    /// The arguments have the types of the kernel's parameters, and with the grid they meet the
    /// preconditions stated in its file.
    pub(crate) unsafe fn launch<'a>(
        &'a self,
        program: &Program,
        name: &'static CStr,
        grid: Grid,
        arguments: impl Arguments<'a>,
    ) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        let kernel = program.kernel(name, grid.shared_bytes)?;
        // A count that does not fit becomes one that the driver refuses.
        let [blocks, threads, shared] = [grid.blocks, grid.threads, grid.shared_bytes]
            .map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        arguments.pass(self, |pointers| {
            let (driver, pointers) = (self.gpu.driver, pointers.as_mut_ptr());
            // SAFETY: as the caller promises; the driver copies the arguments before it returns.
            unsafe {
                driver.cuLaunchKernel(
                    kernel,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared,
                    self.stream(),
                    pointers,
                    ptr::null_mut(),
                )
            }
        })
    }
}
