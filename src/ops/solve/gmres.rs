//! GMRES, with modified Gram-Schmidt and Givens rotations. Iteration `j` of a cycle takes one product, one
//! solve with the preconditioner, and `2 j + 2` passes over vectors.
//!
//! The preconditioner is applied on the right, so the residual that is minimized is the true one.

use num_complex::Complex64;

use super::Cycle;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::scalar::Scalar;

/// Improves `x`, whose residual is the cycle's scale times `r`. Returns the number of iterations.
pub(super) fn improve<T: Scalar>(
    cycle: &Cycle<T>,
    restart: usize,
    r: DenseVector<T>,
    x: &mut DenseVector<T>,
) -> Result<usize> {
    let most = restart.min(cycle.iterations).min(r.len());
    let mut basis = vec![r];
    let mut problem = LeastSquares::new();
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
        if !problem.add(column, norm) || problem.residual() <= cycle.goal || basis.len() == most {
            break;
        }
        next.scale(T::from_real(norm.recip()))?;
        basis.push(next);
    }

    let mut step = DenseVector::zeros(&x.device(), x.len())?;
    for (weight, vector) in problem.solve().into_iter().zip(&basis) {
        step.axpy(T::from_complex(weight), vector)?;
    }
    if let Some(preconditioner) = cycle.preconditioner {
        step = preconditioner.solve(&step)?;
    }
    x.axpy(T::from_real(cycle.scale), &step).map(|()| basis.len())
}

/// The small problem on the host: the weights `y` of the basis that minimize `|e1 - H y|`. Rotations keep the
/// Hessenberg matrix `H` triangular as its columns arrive.
struct LeastSquares {
    columns: Vec<Vec<Complex64>>,
    rotations: Vec<Rotation>,
    /// `e1` after the rotations. It has one more item than there are columns.
    target: Vec<Complex64>,
}

impl LeastSquares {
    fn new() -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), target: vec![Complex64::ONE] }
    }

    /// Takes a column down to the diagonal, and the entry below that. It refuses one that adds no direction.
    fn add(&mut self, mut column: Vec<Complex64>, below: f64) -> bool {
        let last = self.columns.len();
        for (row, rotation) in self.rotations.iter().enumerate() {
            rotation.apply(&mut column[row..]);
        }
        let length = column[last].norm().hypot(below);
        if !length.is_normal() {
            return false;
        }
        let rotation = Rotation { cosine: column[last] / length, sine: below / length };
        column[last] = length.into();
        self.target.push(Complex64::ZERO);
        rotation.apply(&mut self.target[last..]);
        self.rotations.push(rotation);
        self.columns.push(column);
        true
    }

    fn residual(&self) -> f64 {
        self.target[self.columns.len()].norm()
    }

    fn solve(self) -> Vec<Complex64> {
        let mut weights = self.target;
        weights.pop();
        for (last, column) in self.columns.iter().enumerate().rev() {
            let weight = weights[last] / column[last].re;
            weights[last] = weight;
            weights[..last].iter_mut().zip(column).for_each(|(rest, above)| *rest -= above * weight);
        }
        weights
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
