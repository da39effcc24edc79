//! The methods. All but GMRES are short recurrences, which a [`Recorder`](super::recorder::Recorder) takes down.

mod bicgstab;
mod cg;
mod gmres;
mod hessenberg;
mod lsmr;
mod minres;

use super::cause::Cause;
use super::cycle::{Cycle, Outcome};
use super::options::Method;
use super::recurrence;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::scalar::Scalar;

/// Runs one cycle, for residuals whose norm is 1 or, in a column without a goal, 0.
pub(super) fn run<T: Scalar>(cycle: &mut Cycle<T>, r: DenseMatrix<T>) -> Result<Outcome<T>> {
    match cycle.system.options.method {
        Method::Cg => recurrence::run(cg::record, cycle, r),
        Method::Minres => recurrence::run(minres::record, cycle, r),
        Method::Bicgstab => recurrence::run(bicgstab::record, cycle, r),
        Method::Lsmr => recurrence::run(lsmr::record, cycle, r),
        Method::Gmres => gmres::run(cycle, r),
        // Its preconditioner is the inverse, so the residual is the whole step.
        Method::Refinement => {
            cycle.report(1, &vec![1.0; r.shape().1])?;
            Ok(Outcome { causes: vec![Cause::Rounding; r.shape().1], step: r, iterations: 1 })
        }
    }
}
