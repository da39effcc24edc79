//! GMRES, with modified Gram-Schmidt and Givens rotations. Iteration `j` of a cycle takes one product, one
//! solve with the preconditioner, and `2 j + 2` passes over vectors.
//!
//! The preconditioner is applied on the right, so the residual that is minimized is the true one.

use num_complex::Complex64;

use super::cycle::{Cause, Cycle, Outcome};
use crate::backend::solvers::epsilon;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::scalar::Scalar;

/// An iteration counts only if the residual before it is this many times the rounding error after it.
const ROUNDING_MARGIN: f64 = 8.0;

/// Improves `x`, whose residual is the cycle's scale times `r`.
pub(super) fn improve<T: Scalar>(
    cycle: &Cycle<T>,
    restart: usize,
    r: DenseVector<T>,
    x: &mut DenseVector<T>,
) -> Result<Outcome<T>> {
    let most = restart.min(cycle.iterations).min(r.len());
    let mut basis = vec![r];
    let mut problem = LeastSquares::new(epsilon::<T>());
    loop {
        let last = &basis[basis.len() - 1];
        let mut next = match cycle.preconditioner {
            Some(preconditioner) => cycle.a.gemv(&preconditioner.solve(last)?)?,
            None => cycle.a.gemv(last)?,
        };
        let mut column = Vec::new();
        for known in &basis {
            let share = known.conjugate_dot(&next)?;
            next.axpy(-share, known)?;
            column.push(share.to_complex());
        }
        let norm: f64 = next.norm()?.into();
        let is_useful = problem.add(column, norm);
        cycle.report(basis.len(), problem.residual)?;
        if !is_useful || problem.residual <= cycle.goal.max(problem.rounding_error) || basis.len() == most {
            break;
        }
        next.scale(T::from_real(norm.recip()))?;
        basis.push(next);
    }

    let mut step = DenseVector::zeros(&x.device(), x.len())?;
    for (weight, vector) in problem.weights.iter().zip(&basis) {
        step.axpy(T::from_complex(*weight), vector)?;
    }
    if let Some(preconditioner) = cycle.preconditioner {
        step = preconditioner.solve(&step)?;
    }
    x.axpy(T::from_real(cycle.scale), &step)?;
    Ok(Outcome { iterations: basis.len(), cause: problem.cause(), earlier_x: None })
}

/// The small problem on the host: the weights `y` of the basis that minimize `|e1 - H y|`. Rotations keep the
/// Hessenberg matrix `H` triangular as its columns arrive.
struct LeastSquares {
    columns: Vec<Vec<Complex64>>,
    rotations: Vec<Rotation>,
    /// `e1` after the rotations. It has one more item than there are columns.
    target: Vec<Complex64>,
    /// The norm of each column that was offered.
    column_norms: Vec<f64>,
    epsilon: f64,
    /// The solution for the columns that were useful, its residual, and how far rounding may have moved that.
    weights: Vec<Complex64>,
    residual: f64,
    rounding_error: f64,
}

impl LeastSquares {
    fn new(epsilon: f64) -> Self {
        Self {
            columns: Vec::new(),
            rotations: Vec::new(),
            target: vec![Complex64::ONE],
            column_norms: Vec::new(),
            epsilon,
            weights: Vec::new(),
            residual: 1.0,
            rounding_error: 0.0,
        }
    }

    /// Takes a column down to the diagonal, and the entry below that. Returns whether it was useful: one that
    /// almost depends on the others needs weights so large that rounding spoils its gain, and must be the last.
    fn add(&mut self, mut column: Vec<Complex64>, below: f64) -> bool {
        let last = self.columns.len();
        self.column_norms.push(column.iter().fold(below, |norm, entry| norm.hypot(entry.norm())));
        for (row, rotation) in self.rotations.iter().enumerate() {
            rotation.apply(&mut column[row..]);
        }
        let length = column[last].norm().hypot(below);
        let rotation = Rotation { cosine: column[last] / length, sine: below / length };
        column[last] = length.into();
        self.target.push(Complex64::ZERO);
        rotation.apply(&mut self.target[last..]);
        self.rotations.push(rotation);
        self.columns.push(column);

        let weights = self.substitute_back();
        let terms = weights.iter().zip(&self.column_norms).map(|(weight, norm)| weight.norm() * norm);
        let rounding_error = self.epsilon * terms.sum::<f64>();
        // After a division by zero, the error is NaN and this is false.
        let is_useful = ROUNDING_MARGIN * rounding_error < self.residual;
        if is_useful {
            self.weights = weights;
            self.residual = self.target[last + 1].norm();
            self.rounding_error = rounding_error;
        }
        is_useful
    }

    fn substitute_back(&self) -> Vec<Complex64> {
        let mut weights = self.target[..self.columns.len()].to_vec();
        for (last, column) in self.columns.iter().enumerate().rev() {
            let weight = weights[last] / column[last].re;
            weights[last] = weight;
            weights[..last].iter_mut().zip(column).for_each(|(rest, above)| *rest -= above * weight);
        }
        weights
    }

    /// What is to blame if the true residual has not fallen.
    fn cause(&self) -> Cause {
        let largest = self.column_norms.iter().copied().fold(0.0, f64::max);
        let is_almost_null = self.column_norms[0] <= self.epsilon.cbrt() * largest;
        let has_dependent_column = self.weights.len() < self.columns.len();
        if !self.column_norms.iter().all(|norm| norm.is_finite()) {
            Cause::Overflow
        } else if self.residual > 0.5 && (is_almost_null || has_dependent_column) {
            Cause::Singular
        } else if self.residual < 1.0 - self.epsilon.sqrt() {
            Cause::Rounding
        } else {
            Cause::Stagnation
        }
    }
}

struct Rotation {
    cosine: Complex64,
    sine: f64,
}

impl Rotation {
    /// Turns the first two items.
    fn apply(&self, items: &mut [Complex64]) {
        let [upper, lower] = [items[0], items[1]];
        items[0] = self.cosine.conj() * upper + self.sine * lower;
        items[1] = self.cosine * lower - self.sine * upper;
    }
}
