//! The small problem of GMRES, which the host solves by Givens rotations.

use num_complex::Complex64;

use crate::ops::solve::cause::Cause;

/// An iteration counts only if the residual before it is this many times the rounding error after it.
const ROUNDING_MARGIN: f64 = 8.0;

/// The weights `y` of the basis that minimize `|e1 - H y|`. Rotations keep the
/// Hessenberg matrix `H` triangular as its columns arrive.
pub(super) struct LeastSquares {
    columns: Vec<Vec<Complex64>>,
    rotations: Vec<Rotation>,
    /// `e1` after the rotations. It has one more item than there are columns.
    target: Vec<Complex64>,
    /// The norm of each column that was offered.
    column_norms: Vec<f64>,
    epsilon: f64,
    /// The solution for the columns that were useful, its residual, and how far rounding may have moved that.
    pub(super) weights: Vec<Complex64>,
    pub(super) residual: f64,
    pub(super) rounding_error: f64,
}

impl LeastSquares {
    pub(super) fn new(epsilon: f64) -> Self {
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
    pub(super) fn add(&mut self, mut column: Vec<Complex64>, below: f64) -> bool {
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
    pub(super) fn cause(&self) -> Cause {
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
