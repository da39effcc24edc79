//! LSMR, by Fong and Saunders, in the letters of their paper. An iteration takes a product with the matrix and one with
//! its adjoint, and three passes over vectors.
//!
//! The vectors `u` and `v` are kept times their norms `beta` and `alpha`, which saves two passes. Damping is part of the
//! operator.

use crate::ops::solve::cause::Cause;
use crate::ops::solve::recorder::{Factor, GRADIENT_GOAL, Number, RESIDUAL, Recorder, STEP, Side};

pub(super) fn record(m: &Recorder) {
    let (one, u, image) = (m.number(1.0), RESIDUAL, m.vector(Side::Rows));
    let [v, h, h_bar, adjoint_image] = [Side::Columns; 4].map(|side| m.vector(side));
    m.multiply(Factor::Adjoint, u, v);
    let alpha = m.dot(v, v).sqrt();
    m.fail_if(!alpha, Cause::Singular);
    let (alpha_bar, zeta_bar, least_gradient) =
        (alpha.copy(), alpha.copy(), alpha * m.register(GRADIENT_GOAL));
    let (over_alpha, recoil) = (one / alpha, -alpha);
    let [rho, rho_bar, c_bar, s_bar] = [1.0, 1.0, 1.0, 0.0].map(|value| m.variable(value));
    m.set(h, [(over_alpha, v)]);

    m.repeat();
    m.multiply(Factor::Matrix, v, image);
    m.set(u, [(recoil, u), (over_alpha, image)]);
    let beta = m.dot(u, u).sqrt();
    let over_beta = one.over_nonzero(beta);
    m.multiply(Factor::Adjoint, u, adjoint_image);
    m.set(v, [(-(beta * over_alpha), v), (over_beta, adjoint_image)]);
    let alpha = m.dot(v, v).sqrt();
    over_alpha.set(one.over_nonzero(alpha));
    recoil.set(-(alpha * over_beta));

    let old_product = rho * rho_bar;
    rho.set(alpha_bar.hypot(beta));
    let (c, s) = (alpha_bar / rho, beta / rho);
    let (theta, theta_bar, diagonal) = (s * alpha, s_bar * rho, c_bar * rho);
    alpha_bar.set(c * alpha);
    rho_bar.set(diagonal.hypot(theta));
    c_bar.set(diagonal / rho_bar);
    s_bar.set(theta / rho_bar);
    let zeta = c_bar * zeta_bar;
    zeta_bar.set(-(s_bar * zeta_bar));
    let (turn, length, bend) = (-(theta_bar * rho / old_product), zeta / (rho * rho_bar), -(theta / rho));
    m.fail_if(!(length + turn).is_finite(), Cause::Overflow);
    let norm = residual_norm(m, [c, s], [theta_bar, rho_bar], zeta);
    m.report(norm);
    m.finish_if(zeta_bar.abs().at_most(least_gradient * norm), Cause::Rounding);

    m.set(h_bar, [(turn, h_bar), (one, h)]);
    m.set(STEP, [(one, STEP), (length, h_bar)]);
    m.set(h, [(bend, h), (over_alpha, v)]);
}

/// The estimate of section 3.2, which takes one more rotation.
fn residual_norm<'a>(
    m: &'a Recorder,
    [c, s]: [Number<'a>; 2],
    [theta_bar, rho_bar]: [Number<'a>; 2],
    zeta: Number<'a>,
) -> Number<'a> {
    let [beta_ddot, beta_dot, rho_dot, tau_tilde, theta_tilde, old_zeta] =
        [1.0, 0.0, 1.0, 0.0, 0.0, 0.0].map(|value| m.variable(value));
    let rho_tilde = rho_dot.hypot(theta_bar);
    let (c_tilde, s_tilde) = (rho_dot / rho_tilde, theta_bar / rho_tilde);
    beta_dot.set(c_tilde * c * beta_ddot - s_tilde * beta_dot);
    beta_ddot.set(-(s * beta_ddot));
    tau_tilde.set((old_zeta - theta_tilde * tau_tilde) / rho_tilde);
    theta_tilde.set(s_tilde * rho_bar);
    rho_dot.set(c_tilde * rho_bar);
    old_zeta.set(zeta);
    (beta_dot - (zeta - theta_tilde * tau_tilde) / rho_dot).hypot(beta_ddot)
}
