//! Conjugate gradients. An iteration takes one product, one solve with the preconditioner and three passes
//! over vectors, or four with a preconditioner.
//!
//! The method often converges on a matrix that is indefinite or not quite Hermitian. So neither is refused,
//! and each is only blamed for a failure.

use super::cycle::{Cause, Cycle, Outcome};
use crate::backend::blas::Blas;
use crate::backend::dispatch;
use crate::backend::solvers::{Solvers, epsilon};
use crate::data::compressed::Csr;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::ops::options::Gemv;
use crate::scalar::Scalar;

/// A cycle at least halves its residual. One that stopped at the first gain could lose that to rounding.
const LEAST_GAIN: f64 = 0.5;

/// After so many iterations without a new lowest residual, a test of symmetry costs little beside them.
const SUSPICIOUS_ITERATIONS: usize = 5000;

/// Improves `x`, whose residual is the cycle's scale times `r`.
pub(super) fn improve<T: Scalar>(
    cycle: &Cycle<T>,
    mut r: DenseVector<T>,
    x: &mut DenseVector<T>,
) -> Result<Outcome<T>> {
    let device = r.device();
    let precondition = |r: &DenseVector<T>| cycle.preconditioner.map(|m| m.solve(r)).transpose();
    let mut direction = precondition(&r)?.map_or_else(|| r.try_clone(), Ok)?;
    let mut image = DenseVector::zeros(&device, r.len())?;
    let mut energy = r.conjugate_dot(&direction)?.to_complex();
    let mut lowest = LowestResidual { norm: 1.0, iteration: 0, x: None };
    let mut indefinite = None;
    let mut iterations = 0;

    let end = loop {
        if iterations == cycle.iterations {
            break Cause::OutOfIterations;
        }
        iterations += 1;
        cycle.a.gemv_into(&direction, T::default(), &mut image, &Gemv::new())?;
        let curvature = direction.conjugate_dot(&image)?.to_complex();
        if curvature.re <= 0.0 {
            indefinite = Some(Cause::IndefiniteMatrix);
        } else if energy.re <= 0.0 {
            indefinite = indefinite.or(Some(Cause::IndefinitePreconditioner));
        }
        let length = energy.fdiv(curvature);
        if !length.is_finite() {
            break Cause::Overflow;
        }
        let step = T::from_complex(cycle.scale * length);
        let square = dispatch!(device, |backend| {
            backend.axpy_and_square(T::from_complex(-length), &image.values, &mut r.values)
        })?;
        let norm = square.sqrt();
        cycle.report(iterations, norm)?;
        if norm <= cycle.goal.min(LEAST_GAIN) {
            x.axpy(step, &direction)?;
            return Ok(Outcome { iterations, cause: Cause::Rounding, earlier_x: None });
        }
        lowest.note(iterations, norm, x)?;
        // From here, the rounding errors alone are as large as the first residual.
        if norm * epsilon::<T>() > 1.0 {
            break Cause::Divergence;
        }
        if iterations == lowest.iteration + SUSPICIOUS_ITERATIONS && !is_hermitian(cycle.a)? {
            break Cause::NotHermitian;
        }

        let z = precondition(&r)?;
        let next = z.as_ref().map_or(Ok(square.into()), |z| r.conjugate_dot(z).map(T::to_complex))?;
        let turn = T::from_complex(next.fdiv(energy));
        let z = &z.as_ref().unwrap_or(&r).values;
        dispatch!(device, |backend| backend.step_and_turn(
            step,
            turn,
            z,
            &mut direction.values,
            &mut x.values
        ))?;
        energy = next;
    };
    let cause = if is_hermitian(cycle.a)? { indefinite.unwrap_or(end) } else { Cause::NotHermitian };
    Ok(Outcome { iterations, cause, earlier_x: lowest.x })
}

/// The residual rises and falls, so the last `x` need not be the best.
struct LowestResidual<T> {
    norm: f64,
    iteration: usize,
    /// It is copied only when the residual turns to rise.
    x: Option<DenseVector<T>>,
}

impl<T: Scalar> LowestResidual<T> {
    /// Takes the residual's norm after an iteration, and the `x` from before it.
    fn note(&mut self, iteration: usize, norm: f64, previous_x: &DenseVector<T>) -> Result<()> {
        if norm < self.norm {
            (self.norm, self.iteration) = (norm, iteration);
        } else if iteration == self.iteration + 1 {
            self.x = Some(previous_x.try_clone()?);
        }
        Ok(())
    }
}

/// Whether the matrix equals its adjoint, but for the rounding of sums that may have made its entries.
fn is_hermitian<T: Scalar>(a: &Csr<T>) -> Result<bool> {
    let norm = |matrix: &Csr<T>| -> Result<f64> {
        dispatch!(a.device(), |backend| backend.norm(&matrix.0.values)).map(Into::into)
    };
    let one = T::from_real(1.0);
    let difference = a.add(one, &a.conjugated()?.transpose().to_csr()?, -one)?;
    Ok(norm(&difference)? <= 100.0 * epsilon::<T>() * norm(a)?)
}
