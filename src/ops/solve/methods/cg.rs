//! Conjugate gradients. An iteration takes one product, one with the preconditioner, and three passes over vectors, or
//! four with a preconditioner.
//!
//! The method often converges on a matrix that is indefinite. So that is not refused, and only blamed for a failure.

use crate::ops::solve::cause::Cause;
use crate::ops::solve::recorder::{Factor, RESIDUAL, Recorder, STEP, Side};

pub(super) fn record(m: &Recorder) {
    let (zero, one, r) = (m.number(0.0), m.number(1.0), RESIDUAL);
    let [direction, image] = [Side::Rows; 2].map(|side| m.vector(side));
    // The image is spent by the time that the preconditioner runs.
    let z = if m.is_preconditioned { image } else { r };
    if m.is_preconditioned {
        m.multiply(Factor::Preconditioner, r, z);
    }
    m.set(direction, [(one, z)]);
    let energy = m.dot(r, z);

    m.repeat();
    m.multiply(Factor::Matrix, direction, image);
    let curvature = m.dot(direction, image);
    m.suspect(curvature.at_most(zero), Cause::IndefiniteMatrix);
    m.suspect(energy.at_most(zero), Cause::IndefinitePreconditioner);
    let length = energy / curvature;
    m.fail_if(!length.is_finite(), Cause::Overflow);
    m.set(r, [(one, r), (-length, image)]);
    let mut next_energy = m.dot(r, r);
    m.report(next_energy.sqrt());
    if m.is_preconditioned {
        m.multiply(Factor::Preconditioner, r, z);
        next_energy = m.dot(r, z);
    }
    let turn = next_energy / energy;
    energy.set(next_energy);
    m.set(STEP, [(one, STEP), (length, direction)]);
    m.set(direction, [(turn, direction), (one, z)]);
}
