//! The largest singular triplets of any operator, and the extreme eigenpairs of a symmetric one.

mod chebyshev;
mod lanczos;
pub(crate) mod options;
mod orthonormal;
pub(crate) mod results;
mod search;
mod small;

use super::operator::centered::Centered;
use super::operator::checked::Checked;
use super::operator::composed::{Adjoint, Chain, Scaled};
use super::operator::{Operator, Stored, columns, product};
use super::precompiled::precompiled;
use crate::algebra::number::{Internal, Real};
use crate::backend::dispatch;
use crate::backend::extremes::Extremes;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result, ensure};
use crate::scalar::{epsilon, is_single, smallest_normal};
use options::{Eigen, End, Svd};
use results::{Eigenpairs, SingularTriplets};
use search::{Progress, RitzPairs, Shortfall};
use small::{Small, combined, diagonal, eigenpairs, inner, residual_norms, singular_triplets};

/// A singular value of up to so many roundings of the largest is 0.
const ZERO_ROUNDINGS: f64 = 8.0;

pub(super) fn svd<T: Real>(a: &dyn Operator<T>, options: &Svd) -> Result<SingularTriplets<T>> {
    precompiled!(find_triplets: fn(&dyn Operator<T>, &Svd) -> Result<SingularTriplets<T>>)(a, options)
}

pub(super) fn eigen<T: Real>(a: &dyn Operator<T>, options: &Eigen) -> Result<Eigenpairs<T>> {
    precompiled!(find_pairs: fn(&dyn Operator<T>, &Eigen) -> Result<Eigenpairs<T>>)(a, options)
}

/// Lanczos runs on `A^T A` or on `A A^T`, whichever is smaller. Squaring loses small values, so each stage ends with the SVD of
/// the matrix times the vectors, and with the residuals of both sides.
fn find_triplets<T: Real>(
    given: &dyn Operator<T>,
    Svd { request, is_centered }: &Svd,
) -> Result<SingularTriplets<T>> {
    request.check("svd", given.shape())?;
    let centered = is_centered.then(|| Centered::of("svd", given, None)).transpose()?;
    let checked = Checked::new("svd", "the matrix", centered.as_ref().map_or(given, |centered| centered))?;
    let (is_wide, adjoint) = (checked.shape().0 < checked.shape().1, Adjoint(&checked));
    let unscaled = if is_wide { &adjoint as &dyn Operator<T> } else { &checked };
    let a = Scaled(unscaled, safe_scale(unscaled)?);
    let transpose = Adjoint(&a);
    let gram = Chain(&transpose, &a);
    let progress = Progress::new(&gram, request, true, 2 * work_of(given)?);

    let (pairs, other, shortfall) = progress.find(|vectors| {
        let images = product(&a, vectors.view())?;
        let (basis, triangle) = orthonormal::factor(images.view().to_matrix()?, &progress.random)?;
        let (left_turn, mut values, right_turn) = singular_triplets(triangle.as_ref())?;
        let least = ZERO_ROUNDINGS * epsilon::<T>() * values[0];
        values.iter_mut().filter(|value| **value <= least).for_each(|value| *value = 0.0);
        let (left, right) =
            (combined(basis.view(), left_turn.as_ref())?, combined(vectors.view(), right_turn.as_ref())?);
        drop((basis, vectors));
        let one_side = residual_norms(combined(images.view(), right_turn.as_ref())?, left.view(), &values)?;
        let other_side = residual_norms(product(&transpose, left.view())?, right.view(), &values)?;
        let residuals = one_side.into_iter().zip(other_side).map(|(one, other)| one.max(other)).collect();
        Ok((RitzPairs { vectors: right, values, residuals }, left))
    })?;

    let RitzPairs { vectors, values, residuals } = pairs;
    let (left, vectors) = if is_wide { (vectors, other) } else { (other, vectors) };
    let (pairs, signs) = finish(RitzPairs { vectors, values, residuals }, a.1, &progress)?;
    conclude(
        "svd",
        SingularTriplets { pairs, left: combined(left.view(), signs.as_ref())? },
        shortfall,
        &progress,
    )
}

fn find_pairs<T: Real>(given: &dyn Operator<T>, Eigen { request }: &Eigen) -> Result<Eigenpairs<T>> {
    let checked = Checked::new("eigen", "the matrix", given)?;
    let (rows, cols) = checked.shape();
    ensure!(rows == cols, "eigen: the matrix must be square, but is {rows} x {cols}; use svd");
    request.check("eigen", (rows, cols))?;
    let a = Scaled(&checked, safe_scale(&checked)?);
    ensure!(
        checked.is_hermitian()?,
        "eigen: the matrix is not symmetric; average it with its transpose, or use svd"
    );
    let progress = Progress::new(&a, request, false, work_of(given)?);
    let (pairs, (), shortfall) =
        progress.find(|vectors| Ok((rayleigh_ritz(&a, vectors, request.end)?, ())))?;
    conclude("eigen", finish(pairs, a.1, &progress)?.0, shortfall, &progress)
}

/// The best pairs in the span of orthonormal vectors, with their true residuals.
fn rayleigh_ritz<T: Real>(a: &dyn Operator<T>, basis: DenseMatrix<T>, end: End) -> Result<RitzPairs<T>> {
    let images = product(a, basis.view())?;
    let (values, turn) = eigenpairs(inner(basis.view(), images.view())?.as_ref(), end)?;
    let vectors = combined(basis.view(), turn.as_ref())?;
    drop(basis);
    let residuals = residual_norms(combined(images.view(), turn.as_ref())?, vectors.view(), &values)?;
    Ok(RitzPairs { vectors, values, residuals })
}

/// A power of two that keeps the fourth power of the operator's norm, and its rounding errors, within range.
fn safe_scale<T: Real>(a: &dyn Operator<T>) -> Result<f64> {
    let x = columns::random(&a.device(), (a.shape().1, 2), 0)?;
    let gain = columns::norms(&product(a, x.view())?)?.into_iter().sum::<f64>() / (a.shape().1 as f64).sqrt();
    ensure!(gain.is_finite(), "a product with the operator gave NaN or infinity");
    let safe = if is_single::<T>() { 1e-2..1e4 } else { 1e-30..1e30 };
    Ok(if gain == 0.0 || safe.contains(&gain) {
        1.0
    } else {
        gain.max(smallest_normal::<T>()).binade().recip()
    })
}

/// About how many multiplications a product with one vector takes.
fn work_of<T: Real>(a: &dyn Operator<T>) -> Result<usize> {
    let (rows, cols) = a.shape();
    Ok(match a.stored()? {
        Stored::Sparse(matrix) => matrix.nnz(),
        Stored::Prepared(matrix) => matrix.nnz(),
        Stored::Dense(_) => rows * cols,
        Stored::Nothing => 100 * rows.max(cols),
    })
}

/// Undoes the operator's scale, and fixes the vectors' signs, which it also gives as a diagonal matrix.
fn finish<T: Real>(
    pairs: RitzPairs<T>,
    scale: f64,
    progress: &Progress<T>,
) -> Result<(Eigenpairs<T>, Small)> {
    let device = pairs.vectors.device();
    let keys = dispatch!(device, |backend| backend.column_dominance(&pairs.vectors))?;
    let signs = diagonal(keys.into_iter().map(|key| if key % 2 == 1 { -1.0 } else { 1.0 }));
    let values = Vec::from_iter(pairs.values.iter().map(|value| T::constant(value / scale)));
    ensure!(
        values.iter().all(|&value| value.into().is_finite()),
        "the largest value is too large for its type"
    );
    let (values, vectors) =
        (DenseVector::new(&device, &values)?, combined(pairs.vectors.view(), signs.as_ref())?);
    let residuals = pairs.residuals.iter().map(|residual| residual / scale).collect();
    Ok((Eigenpairs { values, vectors, residuals, iterations: progress.iterations.get() }, signs))
}

fn conclude<T: Real, R: Send + Sync + 'static>(
    method: &'static str,
    best: R,
    shortfall: Option<Shortfall>,
    progress: &Progress<T>,
) -> Result<R> {
    let Some((relative_residual, cause)) = shortfall else { return Ok(best) };
    let iterations = progress.iterations.get();
    Err(Error::NotConverged { method, iterations, relative_residual, cause, best: Box::new(best) })
}
