//! [`VectorProduct`]: `kernels/gemv.cu`, or cuSPARSE where that can do the job.

use bytemuck::{Pod, Zeroable};

use super::Cuda;
use super::descriptors::SparseArrays;
use super::long_columns::LongColumns;
use super::product_options::{OptionalFactor, RawVectorMask};
use super::semiring::{RawSemiring, semiring_program};
use super::spmv::{spmv, spmv_takes};
use super::tuning::{BALANCED_BLOCKS, BLOCK, LOADS, PUSH_BLOCKS, TILE_BYTES, TILE_REGISTERS};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::algebra::symbolic::Code;
use crate::backend::gemv::{Prior, Problem, VectorProduct};
use crate::data::operand::{AnyVector, Operand, Storage};
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::gemv::{
    ADD_LONG, COMPACT, COUNT_TOUCHED, FILL, FINISH, GemvCu, LIST_COLUMNS, PUSH, SPREAD, SWEEP,
};
use crate::runtime::cuda::readback::{capacity, read_back};
use crate::runtime::cuda::{
    Argument, ByValue, GpuBuffer, GpuLimits, Grid, Program, Ptr, Session, Source, constants, define, twin,
};
use crate::scalar::Scalar;

const WORD: usize = u32::BITS as usize;

pub(super) fn source<T: Scalar>(limits: &GpuLimits, semiring: &Code) -> Source<GemvCu, T> {
    let registers = TILE_REGISTERS[usize::from(size_of::<T>() > size_of::<f32>())];
    let blocks = define(&[("TILE_BLOCKS", limits.resident_blocks(BLOCK, TILE_BYTES * 3 / 2, registers))]);
    Source::with_values(&(blocks + &semiring.text)).with(constants![BLOCK, WORD, TILE_BYTES, LOADS])
}

impl VectorProduct for Cuda {
    fn gemv_sparse<T: Scalar, S: Semiring>(&self, problem: &Problem<T, S>) -> Result<SparseVector<T>> {
        Call::new(self, problem)?.with_workspace(|call, space| {
            call.accumulate(space, true)?;
            call.compact(space)
        })
    }

    fn gemv_dense<T: Scalar, S: Semiring>(
        &self,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let beta = prior.factor();
        if let (true, AnyVector::Dense(x), None) = (S::IS_ORDINARY, problem.x, problem.mask)
            && spmv_takes(&problem.a)
        {
            let scalars = [problem.alpha.unwrap_or(T::from_real(1.0)), beta.unwrap_or_default()];
            return spmv(self, problem.a, x.values.gpu(), scalars, y.gpu_mut());
        }
        Call::new(self, problem)?.with_workspace(|call, space| {
            call.accumulate(space, false)?;
            call.finish(space, beta, prior == Prior::Absent, y.gpu_mut())
        })
    }
}

/// Between calls, every sum is `zero`, no row is touched and no column is listed.
struct Workspace<T> {
    zero: T,
    sums: GpuBuffer<T>,
    /// `span` words for each of the `totals`.
    touched: GpuBuffer<u32>,
    span: usize,
    totals: GpuBuffer<u32>,
    /// Whether the last sparse result had three quarters of all rows.
    was_full: bool,
    /// For `list_columns`.
    listed: GpuBuffer<u64>,
    starts: GpuBuffer<u32>,
    chosen: GpuBuffer<Chosen>,
    /// For `spread`.
    spread: GpuBuffer<T>,
    present: GpuBuffer<u32>,
}

impl<T: Scalar> Workspace<T> {
    fn new(session: &Session, rows: usize) -> Result<Self> {
        let words = rows.div_ceil(WORD);
        let span = words.div_ceil(capacity::<u32>()).max(1).next_multiple_of(BLOCK);
        Ok(Self {
            zero: T::default(),
            sums: session.zeros(rows)?,
            touched: session.zeros(words.next_multiple_of(span))?,
            span,
            totals: session.alloc(words.div_ceil(span))?,
            was_full: false,
            listed: session.zeros(1)?,
            starts: session.alloc(0)?,
            chosen: session.alloc(0)?,
            spread: session.alloc(0)?,
            present: session.alloc(0)?,
        })
    }
}

/// One product. The semiring is compiled into `program`, so nothing here is generic over it.
struct Call<'a, T: Scalar> {
    session: &'a Session,
    program: Program<GemvCu, T>,
    ring: RawSemiring<T>,
    a: Operand<'a, T>,
    x: AnyVector<'a, T>,
    alpha: OptionalFactor<T>,
    mask: RawVectorMask<'a, T>,
}

impl<'a, T: Scalar> Call<'a, T> {
    fn new<S: Semiring>(session: &'a Session, problem: &Problem<'a, T, S>) -> Result<Self> {
        let Problem { a, x, alpha, mask, semiring } = *problem;
        let source = |code: &Code| source::<T>(&session.gpu.limits, code);
        let (program, ring) = semiring_program(session, source, semiring)?;
        Ok(Self {
            session,
            program,
            ring,
            a,
            x,
            alpha: OptionalFactor::new(alpha),
            mask: RawVectorMask::new(session, mask)?,
        })
    }

    fn with_workspace<O>(&self, job: impl FnOnce(&Self, &mut Workspace<T>) -> Result<O>) -> Result<O> {
        let rows = self.a.shape().0;
        let zero = self.ring.zero;
        let job = |space: &mut Workspace<T>| {
            if bytemuck::bytes_of(&space.zero) != bytemuck::bytes_of(&zero) {
                space.zero = zero;
                let arguments = (&mut space.sums, rows as u32, ByValue(zero));
                // SAFETY: there is a sum for each row.
                unsafe { self.session.launch(self.program, FILL, Grid::over(rows), arguments)? };
            }
            job(self, space)
        };
        let fits = |space: &Workspace<T>| space.sums.len() == rows;
        self.a.storage.plans().borrow(fits, || Workspace::new(self.session, rows), job)
    }

    /// Adds all terms to the sums, and if asked `marks` their rows as touched.
    fn accumulate(&self, space: &mut Workspace<T>, marks: bool) -> Result<()> {
        let Self { session, program, ring, a, .. } = *self;
        let Workspace { sums, touched, listed, starts, chosen, spread, present, .. } = space;
        let touched = if marks { session.write(touched)? } else { Ptr::NULL };
        let sums = RawSums { values: session.write(sums)?, touched, mask: self.mask };
        let stored = self.x.values().len();
        let values = self.x.values().gpu();
        if stored == 0 {
            return Ok(());
        }
        match (self.x, a.storage) {
            (AnyVector::Sparse(x), Storage::Compressed(_)) if a.transposed => {
                log::debug!("gemv: pushing the {stored} columns that x chooses");
                let too_long = self.add_long_columns(x, sums)?;
                self.reserve(starts, stored, x.len())?;
                self.reserve(chosen, stored, x.len())?;
                let list =
                    (a, x.indices.gpu(), stored as u32, too_long, &mut *listed, &mut *starts, &mut *chosen);
                // Only the GPU knows how many entries were chosen, so the grid suits the expected number.
                let grid = self.balanced_grid(stored * a.nnz().div_ceil(x.len()));
                // SAFETY: each entry of x has a thread and room in the lists, and `listed` starts at 0.
                // The lists then name only entries of the matrix, whose rows all have a sum and a bit.
                unsafe {
                    session.launch(program, LIST_COLUMNS, Grid::new(stored.div_ceil(BLOCK), BLOCK), list)?;
                    session.launch(program, PUSH, grid, (ring, a, values, &*listed, &*starts, &*chosen, sums))
                }
            }
            (AnyVector::Sparse(x), _) => {
                log::debug!("gemv: sweeping all {} entries, as they are not held by columns", a.nnz());
                let words = x.len().div_ceil(WORD);
                self.reserve(spread, x.len(), x.len())?;
                self.reserve(present, words, words)?;
                session.fill_bytes(present, 0)?;
                let lay_out = (x.indices.gpu(), values, stored as u32, &mut *spread, &mut *present);
                // SAFETY: each column has a value and a bit in x, and each row a sum and a bit.
                unsafe {
                    session.launch(program, SPREAD, Grid::over(stored), lay_out)?;
                    let grid = self.balanced_grid(a.nnz());
                    session.launch(program, SWEEP, grid, (ring, a, &*spread, &*present, sums))
                }
            }
            (AnyVector::Dense(_), _) => {
                log::debug!("gemv: sweeping all {} entries, as cuSPARSE lacks this product", a.nnz());
                let arguments = (ring, a, values, Ptr::<u32>::NULL, sums);
                // SAFETY: each column has a value in x, and each row a sum and a bit.
                unsafe { session.launch(program, SWEEP, self.balanced_grid(a.nnz()), arguments) }
            }
        }
    }

    /// Adds the long columns that `x` chooses to sums that are still clean. Returns the length from which
    /// on columns were added.
    fn add_long_columns(&self, x: &SparseVector<T>, sums: RawSums<T>) -> Result<u32> {
        let Self { session, program, ring, a, .. } = *self;
        let add = |long: &mut Option<LongColumns>| {
            let Some(long) = long.as_ref() else { return Ok(u32::MAX) };
            let arguments =
                (ring, a, long, x.indices.gpu(), x.values.gpu(), x.nnz() as u32, sums, a.shape().0 as u32);
            // SAFETY: the starts are of this matrix and this tile, and each of its rows has a sum and a bit.
            unsafe { session.launch(program, ADD_LONG, Grid::new(long.tiles, BLOCK), arguments)? };
            Ok(long.least as u32)
        };
        a.storage.plans().borrow(|_| true, || LongColumns::find(session, program, a), add)
    }

    /// Makes room for `len` items, and to spare for a vector that grows, up to `most`.
    fn reserve<I: Pod>(&self, buffer: &mut GpuBuffer<I>, len: usize, most: usize) -> Result<()> {
        if buffer.len() < len {
            *buffer = self.session.alloc(len.next_power_of_two().min(most))?;
        }
        Ok(())
    }

    /// A grid for about this many entries, and at most all of them.
    fn balanced_grid(&self, entries: usize) -> Grid {
        let multiprocessors = self.session.gpu.limits.multiprocessors;
        let blocks =
            entries.div_ceil(BLOCK).clamp(PUSH_BLOCKS * multiprocessors, BALANCED_BLOCKS * multiprocessors);
        Grid::new(blocks.min(self.a.nnz().div_ceil(BLOCK)), BLOCK)
    }

    /// Reads the size of the result back, so that it takes little more memory than it needs. After a full
    /// result the next is likely full too, so it is moved out first, and the GPU need not wait for the host.
    fn compact(&self, space: &mut Workspace<T>) -> Result<SparseVector<T>> {
        let Self { session, program, .. } = *self;
        let rows = self.a.shape().0;
        let blocks = space.totals.len();
        let mut early = None;
        // SAFETY: each block has a total, a copy of it to write, and `span` words of `touched`. No more rows
        // are touched than there are.
        let copies: Vec<u32> = unsafe {
            read_back(session, blocks, |copies| {
                let Workspace { touched, span, totals, listed, .. } = &mut *space;
                let arguments = (&*touched, *span as u32, totals, copies, listed);
                session.launch(program, COUNT_TOUCHED, Grid::new(blocks, BLOCK), arguments)?;
                early = space.was_full.then(|| self.move_out(space, rows)).transpose()?;
                Ok(())
            })?
        };
        let count = copies.iter().sum::<u32>() as usize;
        space.was_full = count > rows - rows / 4;

        let (indices, values) = match early {
            Some((mut indices, mut values)) if space.was_full => {
                indices.truncate(count);
                values.truncate(count);
                (indices, values)
            }
            Some((indices, values)) => {
                (session.slice(&indices, 0..count)?, session.slice(&values, 0..count)?)
            }
            // SAFETY: that many rows were counted.
            None => unsafe { self.move_out(space, count)? },
        };
        Ok(SparseVector::from_canonical(rows, Buffer::from(indices), values.into()))
    }

    /// Moves the touched rows and their sums to the front of two new arrays of this length.
    ///
    /// # Safety
    /// The touched rows have been counted, and are no more than `room`.
    unsafe fn move_out(
        &self,
        space: &mut Workspace<T>,
        room: usize,
    ) -> Result<(GpuBuffer<u32>, GpuBuffer<T>)> {
        let Self { session, program, ring, alpha, .. } = *self;
        let Workspace { sums, touched, span, totals, .. } = space;
        let mut indices = session.alloc(room)?;
        let mut values = session.alloc(room)?;
        if room > 0 {
            let threads = if room > totals.len() * LOADS * BLOCK { 2 * BLOCK } else { BLOCK };
            let arguments = (ring, alpha, sums, touched, *span as u32, &*totals, &mut indices, &mut values);
            // SAFETY: each block has its total and `span` words of `touched`, and only rows have their bits set.
            unsafe { session.launch(program, COMPACT, Grid::new(totals.len(), threads), arguments)? };
        }
        Ok((indices, values))
    }

    fn finish(
        &self,
        space: &mut Workspace<T>,
        beta: Option<T>,
        is_new: bool,
        y: &mut GpuBuffer<T>,
    ) -> Result<()> {
        let Self { session, program, ring, alpha, mask, .. } = *self;
        let sums = RawSums { values: session.write(&mut space.sums)?, touched: Ptr::NULL, mask };
        let rows = y.len();
        let arguments = (
            ring,
            alpha,
            OptionalFactor::new(beta),
            u32::from(is_new),
            sums,
            rows as u32,
            y,
            &mut space.listed,
        );
        // SAFETY: the sums, a dense mask and y have an item for each row.
        unsafe { session.launch(program, FINISH, Grid::over(rows), arguments) }
    }
}

twin! {
    /// `Matrix` of `gemv.cu`.
    pub(crate) struct RawOperand<'a, T> as Matrix {
        majors: Ptr<'a, u32>,
        minors: Ptr<'a, u32>,
        values: Ptr<'a, T>,
        major_count: u32,
        entries: u32,
        compressed: u32,
        transposed: u32,
        conjugated: u32,
    }
}

impl<'a, T: Scalar> Argument<'a> for Operand<'a, T> {
    type Raw = RawOperand<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let arrays = SparseArrays::read(session, self.storage)?;
        Ok(RawOperand {
            majors: arrays.rows,
            minors: arrays.cols,
            values: arrays.values,
            major_count: arrays.shape.0 as u32,
            entries: arrays.nnz as u32,
            compressed: arrays.compressed.into(),
            transposed: self.transposed.into(),
            conjugated: self.conjugated.into(),
        })
    }
}

twin! {
    /// `Sums` of `gemv.cu`.
    pub(super) struct RawSums<'a, T> as Sums {
        values: Ptr<'a, T>,
        touched: Ptr<'a, u32>,
        mask: RawVectorMask<'a, T>,
    }
}

twin! {
    /// `Chosen` of `gemv.cu`.
    #[derive(Pod, Zeroable)]
    pub(super) struct Chosen as Chosen {
        shift: u32,
        x_position: u32,
    }
}
