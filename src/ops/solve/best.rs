//! The best `x` that has been offered for each column of a block, by its true residual.

use num_complex::Complex64;

use crate::data::dense::DenseMatrix;
use crate::error::{Result, ensure};
use crate::ops::operator::composed::Adjoint;
use crate::ops::operator::{Operator, columns, product};
use crate::scalar::{Scalar, epsilon};

/// How good one column of an `x` is.
#[derive(Clone, Copy)]
pub(super) struct Quality {
    /// The norm of `r = b - A x`. It is finite only if `x` is.
    pub(super) residual: f64,
    /// That over the norm of `b`.
    pub(super) relative_residual: f64,
    /// In least squares, the norm of `A^H r` over those of `A` and `r`. Otherwise it is infinite.
    pub(super) gradient: f64,
}

impl Quality {
    /// What is held against the tolerance.
    pub(super) fn error(self) -> f64 {
        self.relative_residual.min(self.gradient)
    }

    /// Whether it is better than another, by more than this share. Near the least squares, only the gradient shows that.
    pub(super) fn beats<T: Scalar>(self, other: Self, share: f64) -> bool {
        let is_level = self.residual <= other.residual * (1.0 + 64.0 * epsilon::<T>());
        self.residual < other.residual * (1.0 - share.max(64.0 * epsilon::<T>()))
            || (is_level && self.error() < other.error() * (1.0 - share))
    }
}

pub(super) struct BestSoFar<'a, T> {
    a: &'a dyn Operator<T>,
    /// In least squares, a lower bound on the norm of `A`.
    a_norm: Option<f64>,
    b: &'a DenseMatrix<T>,
    pub(super) b_norms: Vec<f64>,
    pub(super) x: DenseMatrix<T>,
    pub(super) qualities: Vec<Quality>,
}

impl<'a, T: Scalar> BestSoFar<'a, T> {
    pub(super) fn new(a: &'a dyn Operator<T>, a_norm: Option<f64>, b: &'a DenseMatrix<T>) -> Result<Self> {
        let b_norms = columns::norms(b)?;
        let fits = |&norm: &f64| T::from_real(norm).to_complex().is_finite();
        ensure!(b_norms.iter().all(fits), "solve: the norm of b is too large for its value type");
        let x = DenseMatrix::zeros(&a.device(), (a.shape().1, b_norms.len()))?;
        let worst =
            Quality { residual: f64::INFINITY, relative_residual: f64::INFINITY, gradient: f64::INFINITY };
        Ok(Self { a, a_norm, b, x, qualities: vec![worst; b_norms.len()], b_norms })
    }

    /// Starts from zeros, whose residual needs no product.
    pub(super) fn start_at_zero(&mut self) -> Result<(DenseMatrix<T>, Vec<Quality>)> {
        self.qualities = self.qualities_of(self.b, self.b_norms.clone())?;
        Ok((self.b.view().to_matrix()?, self.qualities.clone()))
    }

    /// Keeps each column of `x` that is the best so far. Returns `b - A x`, and how good each column is.
    pub(super) fn offer(&mut self, x: &DenseMatrix<T>) -> Result<(DenseMatrix<T>, Vec<Quality>)> {
        let r = self.residual_of(x)?;
        // An entry of `x` whose column is empty could be NaN without showing in the residual.
        let norms = columns::norms(&r)?.into_iter().zip(columns::norms(x)?);
        let residuals = norms.map(|(r, x)| if r.is_finite() && x.is_finite() { r } else { f64::INFINITY });
        let offered = self.qualities_of(&r, residuals.collect())?;
        let wins: Vec<bool> =
            offered.iter().zip(&self.qualities).map(|(new, &old)| new.beats::<T>(old, 0.0)).collect();
        columns::combine(&mut self.x, x, |column| wins[column].then_some([0.0, 1.0]))?;
        (0..wins.len())
            .filter(|&column| wins[column])
            .for_each(|column| self.qualities[column] = offered[column]);
        Ok((r, offered))
    }

    /// Offers the point with the lowest residual on the line from the best `x` to `other`, whose residual is
    /// `r`. Conjugate gradients can come nearer to the solution while its residual rises, and this keeps
    /// some of that gain.
    pub(super) fn offer_step_towards(
        &mut self,
        mut other: DenseMatrix<T>,
        mut r: DenseMatrix<T>,
    ) -> Result<()> {
        let best_r = self.residual_of(&self.x)?;
        columns::combine_all(&mut r, &best_r, [1.0, -1.0])?;
        let (along, squares) = (columns::dots(&r, &best_r)?, columns::dots(&r, &r)?);
        let share = |column: usize| -along[column] / squares[column].re;
        columns::combine(&mut other, &self.x, |column| {
            Some([share(column), Complex64::ONE - share(column)])
        })?;
        self.offer(&other).map(drop)
    }

    fn residual_of(&self, x: &DenseMatrix<T>) -> Result<DenseMatrix<T>> {
        let mut r = product(self.a, x.view())?;
        columns::combine_all(&mut r, self.b, [-1.0, 1.0]).map(|()| r)
    }

    fn qualities_of(&self, r: &DenseMatrix<T>, residuals: Vec<f64>) -> Result<Vec<Quality>> {
        let over = |part: f64, whole: f64| if part == 0.0 { 0.0 } else { part / whole };
        let gradients = match self.a_norm {
            None => vec![f64::INFINITY; residuals.len()],
            Some(a_norm) => {
                let unit = columns::scaled(r, |column| {
                    Some(over(1.0, residuals[column])).filter(|scale| scale.is_finite())
                })?;
                columns::norms(&product(&Adjoint(self.a), unit.view())?)?
                    .iter()
                    .map(|&norm| over(norm, a_norm))
                    .collect()
            }
        };
        let quality = |((residual, gradient), &b_norm): ((f64, f64), &f64)| Quality {
            residual,
            relative_residual: over(residual, b_norm),
            gradient: if residual.is_finite() { gradient } else { f64::INFINITY },
        };
        Ok(residuals.into_iter().zip(gradients).zip(&self.b_norms).map(quality).collect())
    }
}
