//! Conjugate gradients. An iteration takes one product, one solve with the preconditioner and three passes
//! over vectors, or four with a preconditioner.

use super::Cycle;
use crate::backend::dispatch;
use crate::backend::solvers::Solvers;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::ops::options::Gemv;
use crate::scalar::Scalar;

/// A cycle at least halves its residual. One that stopped at the first gain could lose that to rounding.
const LEAST_GAIN: f64 = 0.5;

/// Improves `x`, whose residual is the cycle's scale times `r`. Returns the number of iterations.
pub(super) fn improve<T: Scalar>(
    cycle: &Cycle<T>,
    mut r: DenseVector<T>,
    x: &mut DenseVector<T>,
) -> Result<usize> {
    let device = r.device();
    let precondition = |r: &DenseVector<T>| cycle.preconditioner.map(|m| m.solve(r)).transpose();
    let mut direction = precondition(&r)?.map_or_else(|| r.try_clone(), Ok)?;
    let mut image = DenseVector::zeros(&device, r.len())?;
    let mut energy = r.conjugate_dot(&direction)?.to_complex();

    for iteration in 1..=cycle.iterations {
        cycle.a.gemv_into(&direction, T::default(), &mut image, &Gemv::new())?;
        let length = energy.fdiv(direction.conjugate_dot(&image)?.to_complex());
        if !length.is_finite() {
            return Ok(iteration);
        }
        let step = T::from_complex(cycle.scale * length);
        let square = dispatch!(device, |backend| {
            backend.axpy_and_square(T::from_complex(-length), &image.values, &mut r.values)
        })?;
        if square.sqrt() <= cycle.goal.min(LEAST_GAIN) {
            return x.axpy(step, &direction).map(|()| iteration);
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
    }
    Ok(cycle.iterations)
}
