//! The Arnoldi process of GMRES, on [blocks](super::passes). Its Hessenberg matrix stays on the device until it is read.

use std::ops::Range;

use num_complex::Complex64;

use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

/// The numbers of each step in turn. Step `j` has the `j + 1` shares of the basis in its new vector, then the norm of the
/// rest, and then `j + 1` numbers for the back end's own use. Each is there for every column of the blocks.
pub(crate) struct Hessenberg {
    pub(super) numbers: Buffer<Complex64>,
    pub(super) width: usize,
    pub(super) plans: Plans,
}

impl Hessenberg {
    pub(crate) fn new(device: &Device, width: usize) -> Result<Self> {
        Ok(Self { numbers: Buffer::zeros(device, 0)?, width, plans: Plans::default() })
    }

    /// Where the numbers of a step start.
    pub(super) fn start(&self, step: usize) -> usize {
        step * (step + 2) * self.width
    }

    pub(super) fn make_room(&mut self, step: usize) -> Result<()> {
        if self.numbers.len() < self.start(step + 1) {
            let mut larger = Buffer::zeros(&self.numbers.device(), self.start(2 * step + 32))?;
            larger.write(0, &self.numbers)?;
            self.numbers = larger;
        }
        Ok(())
    }

    /// For each of some steps and each column, the shares and then the norm.
    pub(crate) fn read(&self, steps: Range<usize>) -> Result<Vec<Vec<Vec<Complex64>>>> {
        let first = self.start(steps.start);
        let numbers = self.numbers.read(first..self.start(steps.end))?;
        let of_column = |step: usize, column: usize| {
            numbers[self.start(step) - first + column..]
                .iter()
                .step_by(self.width)
                .take(step + 2)
                .copied()
                .collect()
        };
        Ok(steps.map(|step| (0..self.width).map(|column| of_column(step, column)).collect()).collect())
    }
}

/// All blocks have one shape.
pub(crate) trait Arnoldi {
    /// Makes each column of `next` orthogonal to the basis, as modified Gram-Schmidt does, and then a unit vector, unless
    /// it has become 0. That is step `basis.len() - 1`, and the earlier ones were taken with the same basis.
    fn orthonormalize<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        next: &mut Buffer<T>,
        hessenberg: &mut Hessenberg,
    ) -> Result<()>;

    /// Subtracts each block times its weights, which are one for each column. A column of weight 0 is not read.
    fn subtract_combination<T: Scalar>(
        &self,
        basis: &[&Buffer<T>],
        weights: &[Complex64],
        target: &mut Buffer<T>,
    ) -> Result<()>;
}
