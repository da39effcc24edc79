//! BiCGSTAB, by van der Vorst. An iteration takes two products and five passes over vectors.

use crate::ops::solve::cause::Cause;
use crate::ops::solve::recorder::{Factor, RESIDUAL, Recorder, STEP, Side};

pub(super) fn record(m: &Recorder) {
    let (one, r) = (m.number(1.0), RESIDUAL);
    let [shadow, direction, v, t] = [Side::Rows; 4].map(|side| m.vector(side));
    m.set(shadow, [(one, r)]);
    m.set(direction, [(one, r)]);
    let rho = m.dot(shadow, r);

    m.repeat();
    m.multiply(Factor::Matrix, direction, v);
    let alpha = rho / m.dot(shadow, v);
    m.fail_if(!alpha.is_finite(), Cause::Breakdown);
    m.set(r, [(one, r), (-alpha, v)]);
    m.multiply(Factor::Matrix, r, t);
    // If the first half of the step has solved the system, the second has no length.
    let omega = m.dot(t, r).over_nonzero(m.dot(t, t).real());
    m.fail_if(!omega.is_finite(), Cause::Overflow);
    let against = -omega;
    m.set(STEP, [(one, STEP), (alpha, direction), (omega, r)]);
    m.set(r, [(one, r), (against, t)]);
    let (norm, next_rho) = (m.dot(r, r).sqrt(), m.dot(shadow, r));
    m.report(norm);
    let beta = (next_rho / rho) * (alpha / omega);
    m.fail_if(
        !beta.is_finite() + next_rho.abs().at_most(m.number(m.epsilon.powi(2)) * norm),
        Cause::Breakdown,
    );
    rho.set(next_rho);
    m.set(direction, [(beta, direction), (one, r), (beta * against, v)]);
}
