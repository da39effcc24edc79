//! Subspace iteration with a Chebyshev filter, after Zhou and Saad, for wanted values that lie close together beside the width
//! of the spectrum. Lanczos would take thousands of steps there, and make each orthogonal to its basis.
//!
//! The filter is at most 1 on the unwanted values, and grows quickly beyond them. It needs only products.

use super::options::End;
use super::orthonormal::factor;
use super::rayleigh_ritz;
use super::search::Progress;
use super::small::{columns_of, columns_of_mut};
use crate::algebra::number::Real;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::ops::operator::{columns, product};
use crate::scalar::epsilon;

/// A filter of a lower degree gains nothing on Lanczos.
const LEAST_DEGREE: usize = 16;

/// The degree doubles from the first to the largest, as the values become known.
const FIRST_DEGREE: usize = 64;
const LARGEST_DEGREE: usize = 1024;

/// It ends after so many rounds without a new lowest residual.
const MOST_FRUITLESS_ROUNDS: usize = 8;

/// Each vector gets this much of a random one, so that every copy of a value has a share in the subspace.
const NOISE: f64 = 1e-3;

/// The CPU filters this many vectors at a time, which then stay in its cache.
const PANEL: usize = 8;

/// The interval of the values to damp.
#[derive(Clone, Copy)]
struct Damped {
    middle: f64,
    radius: f64,
}

impl Damped {
    /// It starts at the last of some Ritz values, but leaves the last wanted one room to grow.
    fn new<T: Real>(progress: &Progress<T>, values: &[f64], wanted: usize, degree: usize) -> Self {
        let [least, largest] = progress.bounds.get();
        let least = if progress.is_squared { 0.0 } else { least };
        let [last_wanted, last] = [wanted - 1, values.len() - 1].map(|at| progress.end().merit(values[at]));
        let cut = last.min(last_wanted - (largest - least) / (degree * degree) as f64);
        let [low, high] = match progress.end() {
            End::Largest => [least, cut],
            End::Smallest => [-cut, largest],
            End::LargestMagnitude => [least.max(-cut), largest.min(cut)],
        };
        Self { middle: (low + high) / 2.0, radius: (high - low) / 2.0 }
    }

    /// The logarithm of the factor by which each degree makes a value grow.
    fn growth(self, value: f64) -> f64 {
        ((value - self.middle).abs() / self.radius).max(1.0).acosh()
    }

    /// The largest degree at which the most wanted value does not drown the others in its rounding.
    fn safe_degree<T: Real>(self, progress: &Progress<T>) -> usize {
        let growth = progress.seen.get().map(|value| self.growth(value));
        if self.radius > 0.0 { (-epsilon::<T>().sqrt().ln() / growth[0].max(growth[1])) as usize } else { 0 }
    }
}

/// Whether a filter can have a useful degree, given some Ritz values.
pub(super) fn suits<T: Real>(progress: &Progress<T>, values: &[f64], wanted: usize) -> bool {
    Damped::new(progress, values, wanted, FIRST_DEGREE).safe_degree(progress) >= LEAST_DEGREE
}

/// Improves orthonormal vectors, which are more than are wanted, until the first have converged or cannot.
pub(super) fn run<T: Real>(progress: &Progress<T>, vectors: DenseMatrix<T>) -> Result<DenseMatrix<T>> {
    let (k, (size, width)) = (progress.request.k, vectors.shape());
    let mut pairs = rayleigh_ritz(progress.operator, vectors, progress.end())?;
    let noise = progress.random.next(&pairs.vectors.device(), (size, width))?;
    columns::combine_all(&mut pairs.vectors, &noise, [1.0, NOISE / (size as f64).sqrt()])?;
    drop(noise);

    let (mut most, mut excess, mut lowest, mut fruitless) = (FIRST_DEGREE, f64::INFINITY, f64::INFINITY, 0);
    while excess > 1.0 && fruitless < MOST_FRUITLESS_ROUNDS && (lowest.is_infinite() || !progress.is_spent())
    {
        let damped = Damped::new(progress, &pairs.values, k, most);
        let needed = ((4.0 * excess).ln() / damped.growth(pairs.values[k - 1])) as usize;
        let degree =
            most.min(needed).min(damped.safe_degree(progress)).min(progress.iterations_left()).max(2);
        filter(progress, &mut pairs.vectors, damped, degree)?;
        pairs = rayleigh_ritz(progress.operator, factor(pairs.vectors, &progress.random)?.0, progress.end())?;
        progress.observe(&pairs.values, 0.0);
        excess = progress.excess(&pairs.values[..k], &pairs.residuals[..k]);
        log::debug!("a filter of degree {degree} leaves residuals {excess:.1e} times too large");
        (lowest, fruitless) = if excess < lowest { (excess, 0) } else { (lowest, fruitless + 1) };
        most = LARGEST_DEGREE.min(2 * most);
    }
    Ok(pairs.vectors)
}

fn filter<T: Real>(
    progress: &Progress<T>,
    vectors: &mut DenseMatrix<T>,
    damped: Damped,
    degree: usize,
) -> Result<()> {
    let width = vectors.shape().1;
    let panel = if vectors.device().is_cuda() { width } else { PANEL };
    let (panels, [slope, offset]) =
        (width.div_ceil(panel), [damped.radius.recip(), -damped.middle / damped.radius]);
    for (number, first) in (0..width).step_by(panel).enumerate() {
        let own = first..width.min(first + panel);
        let mut older = columns_of(vectors, own.clone())?.to_matrix()?;
        let mut newer = product(progress.operator, older.view())?;
        let mut image = DenseMatrix::for_overwrite(&older.device(), older.shape())?;
        columns::combine_all(&mut newer, &older, [slope, offset])?;
        let mut recurrence = columns::Combination::new(&older.device(), [-1.0, 2.0 * slope, 2.0 * offset])?;
        for step in 1..degree {
            progress.operator.apply(newer.view(), image.view_mut())?;
            recurrence.apply(&mut older, &[&image, &newer])?;
            std::mem::swap(&mut older, &mut newer);
            if (number * degree + step).is_multiple_of(panels) {
                progress.count_iteration()?;
            }
        }
        columns_of_mut(vectors, own)?.copy_from(&newer)?;
    }
    Ok(())
}
