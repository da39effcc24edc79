//! The one way to launch a kernel.

use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;

use super::kernels::Kernel;
use super::memory::{GpuBuffer, Ptr};
use super::program::Program;
use super::session::Session;
use super::source::Source;
use super::twin::{Fits, Twin};
use crate::error::Result;

/// Threads of a block, where a kernel has no reason for another number.
pub(crate) const BLOCK: usize = 256;

/// Far more blocks than any GPU runs at once. Past that, a kernel's threads take several items each.
const MOST_LOOPING_BLOCKS: usize = 1 << 20;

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
        Self::new(items.div_ceil(BLOCK).min(MOST_LOOPING_BLOCKS), BLOCK)
    }

    /// Gives each block this much dynamic shared memory.
    pub(crate) fn shared(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// One argument of a kernel: a buffer to read, a buffer to write, or a [`Twin`] as it is.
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

impl<'a, T: Twin> Argument<'a> for T {
    type Raw = Self;

    fn lower(self, _: &'a Session) -> Result<Self> {
        Ok(self)
    }
}

/// A tuple of [`Argument`]s that fit the parameters `P`, in a program whose `Value` is `V`.
pub(crate) trait Arguments<'a, P, V> {
    fn pass(self, session: &'a Session, launch: impl FnOnce(&mut [*mut c_void]) -> Result<()>) -> Result<()>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $parameter:ident $(, $rest:ident $others:ident)*) => {
        #[allow(non_snake_case)]
        impl<'a, V, $first, $parameter, $($rest, $others),*> Arguments<'a, ($parameter, $($others),*), V>
            for ($first, $($rest),*)
        where
            $first: Argument<'a, Raw: Fits<$parameter, V>>,
            $($rest: Argument<'a, Raw: Fits<$others, V>>),*
        {
            fn pass(self, session: &'a Session, launch: impl FnOnce(&mut [*mut c_void]) -> Result<()>) -> Result<()> {
                let ($first, $($rest),*) = self;
                let (mut $first, $(mut $rest),*) = ($first.lower(session)?, $($rest.lower(session)?),*);
                launch(&mut [(&raw mut $first).cast(), $((&raw mut $rest).cast()),*])
            }
        }
        tuples!($($rest $others),*);
    };
}

tuples!(A PA, B PB, C PC, D PD, E PE, F PF, G PG, H PH, I PI, J PJ);

impl Session {
    /// The kernels of a source, compiled on first use.
    pub(crate) fn program<F, V>(&self, source: &Source<F, V>) -> Result<Program<F, V>> {
        self.gpu.programs.get(&source.untyped).map(Program::new)
    }

    /// Enqueues a kernel that loops with `FOR_EACH` over `items`.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(crate) unsafe fn for_each<'a, F, V, P>(
        &'a self,
        source: &Source<F, V>,
        kernel: Kernel<F, P>,
        items: usize,
        arguments: impl Arguments<'a, P, V>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.launch(self.program(source)?, kernel, Grid::over(items), arguments) }
    }

    /// Enqueues a kernel.
    ///
    /// # Safety
    /// The arguments and the grid meet the preconditions stated in the kernel's file.
    pub(crate) unsafe fn launch<'a, F, V, P>(
        &'a self,
        program: Program<F, V>,
        kernel: Kernel<F, P>,
        grid: Grid,
        arguments: impl Arguments<'a, P, V>,
    ) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        let kernel = program.module.kernel(kernel.name, grid.shared_bytes, &self.gpu.limits)?;
        // A count that does not fit becomes one that the driver refuses.
        let [blocks, threads, shared] = [grid.blocks, grid.threads, grid.shared_bytes]
            .map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        arguments.pass(self, |pointers| {
            let driver = self.gpu.driver;
            let pointers = pointers.as_mut_ptr();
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
