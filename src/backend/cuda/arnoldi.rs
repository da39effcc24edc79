//! [`Arnoldi`]: `kernels/arnoldi.cu`.

use num_complex::Complex64;

use super::Cuda;
use super::passes::{MOST_SUMS, RawBlocks, RawReduction, Reduction};
use super::tuning::{LOADS, REDUCTION_BLOCK};
use crate::backend::arnoldi::{Arnoldi, Hessenberg};
use crate::backend::passes::{MOST_BLOCKS, WIDEST_BLOCK};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::arnoldi::{ArnoldiCu, FIND_SHARES, NORMALIZE, PROJECT, SUBTRACT};
use crate::runtime::cuda::{Grid, Program, Ptr, Source, constants};
use crate::scalar::Scalar;

pub(super) fn source<T: Scalar>() -> Source<ArnoldiCu, T> {
    Source::with_values("").with(constants![WIDEST_BLOCK, MOST_BLOCKS, MOST_SUMS, REDUCTION_BLOCK])
}

impl Arnoldi for Cuda {
    fn orthonormalize<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        next: &mut Buffer<T>,
        hessenberg: &mut Hessenberg,
    ) -> Result<()> {
        let (step, width) = (basis.len() - 1, hessenberg.width);
        hessenberg.make_room(step)?;
        let start = hessenberg.start(step);
        let mut products = self.alloc::<Complex64>(basis.len() * width)?;
        let take_step = |room: &mut Reduction| {
            let work = BasisWork::new(self, basis, next, width, room)?;
            let BasisWork { program, target, cells, .. } = work;
            let (products, numbers) = (self.write(&mut products)?, self.write(hessenberg.numbers.gpu_mut())?);
            let [shares, norms, overlaps] =
                [0, step + 1, step + 2].map(|at| numbers.skip(start + at * width));
            let (last, lanes) = (self.read(basis[step].gpu())?, width as u32);
            // SAFETY: the blocks have one shape, and each array has room for the numbers of this step.
            unsafe {
                work.for_each_group(|first, blocks, count| {
                    let [products, overlaps] =
                        [products, overlaps].map(|numbers| numbers.skip(first * width));
                    let arguments =
                        (blocks, count, last, target, cells, lanes, products, overlaps, work.room);
                    self.launch(program, PROJECT, work.grid, arguments)
                })?;
                let arguments = (products, step as u64, lanes, numbers);
                self.launch(program, FIND_SHARES, Grid::over(basis.len() * width), arguments)?;
                work.subtract(shares, norms)?;
                let grid = Grid::over((cells as usize).div_ceil(LOADS));
                self.launch(program, NORMALIZE, grid, (target, cells, lanes, norms))
            }
        };
        hessenberg.plans.borrow(|_| true, || Reduction::new(self), take_step)
    }

    fn subtract_combination<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        weights: &[Complex64],
        target: &mut Buffer<T>,
    ) -> Result<()> {
        let (width, weights, mut room) =
            (weights.len() / basis.len(), self.upload(weights)?, Reduction::new(self)?);
        // SAFETY: each column of each block has a weight.
        unsafe {
            BasisWork::new(self, basis, target, width, &mut room)?.subtract(self.read(&weights)?, Ptr::NULL)
        }
    }
}

/// A basis, and a block of the same shape that is to change.
struct BasisWork<'a, T> {
    cuda: &'a Cuda,
    program: Program<ArnoldiCu, T>,
    grid: Grid,
    basis: &'a [&'a Buffer<T>],
    target: Ptr<'a, T>,
    cells: u64,
    width: usize,
    room: RawReduction<'a>,
}

impl<'a, T: Scalar> BasisWork<'a, T> {
    fn new(
        cuda: &'a Cuda,
        basis: &'a [&'a Buffer<T>],
        target: &'a mut Buffer<T>,
        width: usize,
        room: &'a mut Reduction,
    ) -> Result<Self> {
        let cells = target.len();
        assert!(basis.iter().all(|block| block.len() == cells), "the blocks have one shape");
        let (program, grid) = (cuda.program(&source())?, Reduction::grid(cuda, cells));
        let (target, room) = (cuda.write(target.gpu_mut())?, room.raw(cuda)?);
        Ok(Self { cuda, program, grid, basis, target, cells: cells as u64, width, room })
    }

    /// Gives `job` the position of the first of some blocks, the blocks, and their number.
    fn for_each_group(&self, job: impl Fn(usize, RawBlocks<'a, T>, u32) -> Result<()>) -> Result<()> {
        self.basis.chunks(MOST_BLOCKS).enumerate().try_for_each(|(group, blocks)| {
            let mut raw = RawBlocks { at: [Ptr::NULL; MOST_BLOCKS] };
            for (place, block) in raw.at.iter_mut().zip(blocks) {
                *place = self.cuda.read(block.gpu())?;
            }
            job(group * MOST_BLOCKS, raw, blocks.len() as u32)
        })
    }

    /// # Safety
    /// Each column of each block has a weight, and each column has a place among any `norms`.
    unsafe fn subtract(&self, weights: Ptr<'a, Complex64>, norms: Ptr<'a, Complex64>) -> Result<()> {
        self.for_each_group(|first, blocks, count| {
            let norms = if first + MOST_BLOCKS >= self.basis.len() { norms } else { Ptr::NULL };
            let weights = weights.skip(first * self.width);
            let arguments =
                (blocks, count, weights, self.target, self.cells, self.width as u32, norms, self.room);
            // SAFETY: as the caller promises, and the room suits the grid.
            unsafe { self.cuda.launch(self.program, SUBTRACT, self.grid, arguments) }
        })
    }
}
