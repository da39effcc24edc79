//! Fused passes over blocks of vectors, which the iterative solvers are made of.
//!
//! A *block* is a matrix that is stored by rows, and whose width is a power of two. Each of its columns belongs to
//! another system, and has its own *registers*. Those hold every number of a recurrence, and stay on the device. So a GPU
//! can run many iterations before the host looks.

use num_complex::Complex64;

use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

/// The most columns of a block.
pub(crate) const WIDEST_BLOCK: usize = 16;

/// The most blocks that a recurrence keeps.
pub(crate) const MOST_BLOCKS: usize = 8;

/// The registers of a column.
pub(crate) const REGISTERS: usize = 192;

/// The estimates of so many of the latest iterations are kept, in the last registers.
pub(crate) const HISTORY: usize = 64;

/// The position of a number among those of its column.
pub(crate) type Register = usize;

/// Why the column has stopped, or 0 if it has not.
pub(crate) const CAUSE: Register = 0;
/// The iteration in which it stopped.
pub(crate) const STOPPED_IN: Register = 1;
/// The last iteration whose passes still take a column that has stopped.
pub(crate) const LAST_ITERATION: Register = 2;
pub(crate) const FIRST_FREE: Register = 3;

/// The register of an iteration's estimate.
pub(crate) fn estimate_of(iteration: usize) -> Register {
    REGISTERS - HISTORY + iteration % HISTORY
}

/// Comparisons are of real parts. They give 1 or 0, and 0 for NaN.
#[derive(Clone, Copy)]
pub(crate) enum Formula {
    Copy(Register),
    Add(Register, Register),
    Subtract(Register, Register),
    Multiply(Register, Register),
    Divide(Register, Register),
    RealPart(Register),
    /// The square root of the real part.
    Root(Register),
    /// The Euclidean norm of two numbers.
    Hypot(Register, Register),
    AtMost(Register, Register),
    /// The second if the first is not 0, and else the third.
    Select(Register, Register, Register),
}

#[derive(Clone, Copy)]
pub(crate) enum Statement {
    Assign(Register, Formula),
    /// Keeps a number as the estimate of this iteration.
    Report(Register),
    /// Stops a column that is still running: `at_once`, or else after this iteration.
    StopIf {
        condition: Register,
        cause: u8,
        at_once: bool,
    },
}

/// A block becomes the sum of some blocks, each times a register. Only the first term may be the block itself.
pub(crate) struct Update {
    pub(crate) target: usize,
    pub(crate) terms: Vec<(Register, usize)>,
}

/// The inner product of two blocks' columns, of which the left is conjugated. It is added in double precision, in a
/// fixed order.
pub(crate) struct Dot {
    pub(crate) target: Register,
    pub(crate) factors: [usize; 2],
}

/// Updates, then dots, then statements. Each block is read and written at most once.
#[derive(Default)]
pub(crate) struct Pass {
    pub(crate) updates: Vec<Update>,
    pub(crate) dots: Vec<Dot>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) plans: Plans,
}

impl Pass {
    pub(crate) fn writes(&self, block: usize) -> bool {
        self.updates.iter().any(|update| update.target == block)
    }

    pub(crate) fn uses(&self, block: usize) -> bool {
        let is_term = self.updates.iter().flat_map(|update| &update.terms).any(|term| term.1 == block);
        is_term || self.writes(block) || self.dots.iter().any(|dot| dot.factors.contains(&block))
    }

    /// The number of cells that each of its blocks has.
    pub(super) fn cells<T: Scalar>(&self, blocks: &[BlockAccess<T>]) -> usize {
        let mut lengths = (0..MOST_BLOCKS).filter(|&at| self.uses(at)).map(|at| blocks[at].cells().len());
        let cells = lengths.next().unwrap_or(0);
        assert!(lengths.all(|length| length == cells), "the blocks of a pass have one shape");
        cells
    }
}

pub(crate) enum BlockAccess<'a, T> {
    Read(&'a Buffer<T>),
    Write(&'a mut Buffer<T>),
}

impl<T> BlockAccess<'_, T> {
    pub(super) fn cells(&self) -> &Buffer<T> {
        match self {
            Self::Read(cells) => cells,
            Self::Write(cells) => cells,
        }
    }
}

/// The registers of each column in turn.
pub(crate) struct Registers {
    pub(super) numbers: Buffer<Complex64>,
    pub(super) plans: Plans,
    pub(crate) iteration: usize,
}

impl Registers {
    /// A column that is given no registers has stopped already.
    pub(crate) fn new(device: &Device, columns: &[Option<Vec<(Register, Complex64)>>]) -> Result<Self> {
        assert!(columns.len().is_power_of_two() && columns.len() <= WIDEST_BLOCK, "that is a block's width");
        let stopped = vec![(CAUSE, -Complex64::ONE), (LAST_ITERATION, -Complex64::ONE)];
        let mut numbers = vec![Complex64::ZERO; columns.len() * REGISTERS];
        for (own, given) in numbers.chunks_mut(REGISTERS).zip(columns) {
            own[LAST_ITERATION] = f64::INFINITY.into();
            given.as_ref().unwrap_or(&stopped).iter().for_each(|&(at, value)| own[at] = value);
        }
        Ok(Self { numbers: Buffer::from_vec(device, numbers)?, plans: Plans::default(), iteration: 0 })
    }

    pub(super) fn width(&self) -> usize {
        self.numbers.len() / REGISTERS
    }

    /// Waits for the passes so far.
    pub(crate) fn read(&self) -> Result<Vec<[Complex64; REGISTERS]>> {
        Ok(self.numbers.to_vec()?.as_chunks().0.to_vec())
    }
}

pub(crate) trait Passes {
    /// It leaves the columns that have stopped as they are.
    fn run_pass<T: Scalar>(
        &self,
        pass: &Pass,
        blocks: &mut [BlockAccess<T>],
        registers: &mut Registers,
    ) -> Result<()>;
}
