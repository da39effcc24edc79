//! MINRES, by Paige and Saunders. An iteration takes one product, one with the preconditioner, and three passes over
//! vectors, or four with a preconditioner.
//!
//! A Lanczos vector is kept times its `beta`, which saves a pass. With a preconditioner, the method minimizes another norm
//! than the Euclidean one, so it also updates the residual itself, as Choi describes.

use crate::ops::solve::cause::Cause;
use crate::ops::solve::recorder::{Factor, RESIDUAL, Recorder, STEP, Side};

/// A step counts only if the residual before it is this many times the rounding error after it.
const ROUNDING_MARGIN: f64 = 8.0;

pub(super) fn record(m: &Recorder) {
    let (zero, one) = (m.number(0.0), m.number(1.0));
    let [older, image, older_direction, direction] = [Side::Rows; 4].map(|side| m.vector(side));
    let [newer, z] =
        if m.is_preconditioned { [Side::Rows; 2].map(|side| m.vector(side)) } else { [RESIDUAL; 2] };
    if m.is_preconditioned {
        m.multiply(Factor::Preconditioner, RESIDUAL, z);
        m.set(newer, [(one, RESIDUAL)]);
    }
    let square = m.dot(newer, z);
    m.fail_if(square.at_most(zero), Cause::IndefinitePreconditioner);
    let beta = square.sqrt();
    let (phi_bar, over_beta, recoil) = (beta.copy(), one / beta, m.variable(0.0));
    let [cosine, sine, delta_bar, epsilon, a_norm] =
        [-1.0, 0.0, 0.0, 0.0, 0.0].map(|value| m.variable(value));

    m.repeat();
    m.multiply(Factor::Matrix, z, image);
    m.set(older, [(recoil, older), (over_beta, image)]);
    let alpha = m.dot(z, older).real() * over_beta;
    m.set(older, [(one, older), (-(alpha * over_beta), newer)]);
    if m.is_preconditioned {
        m.multiply(Factor::Preconditioner, older, image);
    }
    let square = m.dot(older, if m.is_preconditioned { image } else { older });
    m.fail_if(!square.is_finite(), Cause::Overflow);
    m.fail_if(!zero.at_most(square), Cause::IndefinitePreconditioner);
    let next_beta = square.sqrt();

    let (delta, gamma_bar) = (cosine * delta_bar + sine * alpha, sine * delta_bar - cosine * alpha);
    let gamma = gamma_bar.hypot(next_beta);
    let turns = [-(epsilon / gamma), -(delta / gamma), over_beta / gamma];
    epsilon.set(sine * next_beta);
    delta_bar.set(-(cosine * next_beta));
    cosine.set(gamma_bar / gamma);
    sine.set(next_beta / gamma);
    a_norm.set(a_norm.max(alpha.hypot(next_beta)));
    m.fail_if(
        !(m.number(ROUNDING_MARGIN * m.epsilon) * a_norm * cosine.abs()).at_most(gamma),
        Cause::Singular,
    );
    // This is `|A r| / |r|`. Rounding keeps it above the root of the precision, even if `r` is in the null space.
    let image_of_residual = gamma_bar.hypot(delta_bar);
    m.suspect(image_of_residual.at_most(m.number(m.epsilon.powf(0.4)) * a_norm), Cause::Singular);
    let phi = cosine * phi_bar;
    phi_bar.set(sine * phi_bar);
    recoil.set(-(next_beta * over_beta));
    over_beta.set(one / next_beta);
    let (kept, taken) = (sine * sine, -(phi / gamma));
    if !m.is_preconditioned {
        m.report(phi_bar);
    }

    m.set(older_direction, [(turns[0], older_direction), (turns[1], direction), (turns[2], z)]);
    m.set(STEP, [(one, STEP), (phi, older_direction)]);
    if m.is_preconditioned {
        m.set(RESIDUAL, [(kept, RESIDUAL), (taken, older)]);
        m.report(m.dot(RESIDUAL, RESIDUAL).sqrt());
        m.swap(z, image);
    }
    m.swap(older, newer);
    m.swap(older_direction, direction);
}
