//! [`PreparedProducts`]: `kernels/sliced_gemv.cu`, and our own SpMM.

use super::product_options::{OptionalFactor, RawVectorMask};
use super::semiring::variant_program;
use super::slices::{Encoding, Slices};
use super::tuning::{SLICES_BLOCK, STEPS_AT_ONCE, WARP};
use super::{Cuda, piecewise_spmm};
use crate::algebra::semiring::Semiring;
use crate::algebra::symbolic::Code;
use crate::backend::gemv::{Prior, Problem};
use crate::backend::prepared::PreparedProducts;
use crate::backend::spmm::SpmmProblem;
use crate::data::compressed::Compressed;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::sliced_gemv::{JOIN_PARTIALS, MULTIPLY_SLICES, SlicedGemvCu};
use crate::runtime::cuda::{Grid, Ptr, Source, define, twin};
use crate::scalar::Scalar;

pub(super) fn source<T: Scalar>(
    encoding: Encoding,
    conjugated: bool,
    semiring: &Code,
) -> Source<SlicedGemvCu, T> {
    let numbers = define(&[("CONJUGATED", conjugated.into()), ("STEPS_AT_ONCE", STEPS_AT_ONCE)]);
    Source::with_values(&(encoding.prelude() + &numbers + &semiring.text))
}

twin! {
    /// `VectorOutput` of `sliced_gemv.cu`.
    pub(super) struct VectorOutput<'a, T> as VectorOutput {
        alpha: OptionalFactor<T>,
        beta: OptionalFactor<T>,
        mask: RawVectorMask<'a, T>,
        y: Ptr<'a, T>,
        is_new: u32,
    }
}

impl PreparedProducts for Cuda {
    fn lay_out<T: Scalar>(&self, rows: &Compressed<T>) -> Result<usize> {
        Ok(rows.plans.shared(|| Slices::new(self, rows))?.bytes()
            + piecewise_spmm::pieces_of(self, rows)?.bytes())
    }

    fn prepared_gemv<T: Scalar, S: Semiring>(
        &self,
        rows: &Compressed<T>,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let a = &*rows.plans.shared(|| Slices::new(self, rows))?;
        let (encoding, conjugated) = (a.encoding, problem.a.conjugated);
        let variant = [encoding.0 as u8, encoding.1 as u8, conjugated.into(), 0];
        let source = |code: &Code| source::<T>(encoding, conjugated, code);
        let (program, ring) = variant_program(self, variant, source, problem.semiring)?;
        let out = VectorOutput {
            alpha: OptionalFactor::new(problem.alpha),
            beta: OptionalFactor::new(prior.factor()),
            mask: RawVectorMask::new(self, problem.mask)?,
            y: self.write(y.gpu_mut())?,
            is_new: (prior == Prior::Absent).into(),
        };
        let mut partials = (a.partials > 0).then(|| self.alloc::<T>(a.partials)).transpose()?;
        let partials = partials.as_mut().map_or(Ok(Ptr::NULL), |partials| self.write(partials))?;
        let warps = |count: usize| Grid::new(count.div_ceil(SLICES_BLOCK / WARP), SLICES_BLOCK);
        let split = a.split_rows.len();
        // SAFETY: the vectors fit the matrix, and the program has its encoding. Each partial sum has a place, and is
        // written before it is read.
        unsafe {
            self.launch(
                program,
                MULTIPLY_SLICES,
                warps(a.count),
                (ring, a, problem.x.values().gpu(), out, partials),
            )?;
            self.launch(
                program,
                JOIN_PARTIALS,
                warps(split),
                (ring, &a.split_rows, split as u32, partials, out),
            )
        }
    }

    fn prepared_spmm<T: Scalar, S: Semiring>(
        &self,
        rows: &Compressed<T>,
        problem: &SpmmProblem<T, S>,
        c: DenseViewMut<T>,
    ) -> Result<()> {
        piecewise_spmm::multiply(self, rows, problem, c)
    }
}
