//! Small dense matrices, which the host holds in double precision, and their products with tall ones on the device.

use std::ops::Range;

use faer::{Mat, MatRef, Side};

use super::options::End;
use crate::algebra::number::Real;
use crate::data::dense::DenseMatrix;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result, ensure};
use crate::ops::options::Product;

pub(super) type Small = Mat<f64>;

pub(super) fn columns_of<T: Real>(tall: &DenseMatrix<T>, columns: Range<usize>) -> Result<DenseView<'_, T>> {
    tall.view().slice(0..tall.shape().0, columns)
}

pub(super) fn columns_of_mut<T: Real>(
    tall: &mut DenseMatrix<T>,
    columns: Range<usize>,
) -> Result<DenseViewMut<'_, T>> {
    let rows = tall.shape().0;
    tall.view_mut().slice(0..rows, columns)
}

/// `x^T y`, which must be finite.
pub(super) fn inner<T: Real>(x: DenseView<T>, y: DenseView<T>) -> Result<Small> {
    let (cells, width) = (x.transpose().gemm(y)?.to_vec()?, y.shape().1);
    ensure!(
        cells.iter().all(|&cell| cell.into().is_finite()),
        "a product with the operator gave NaN or infinity"
    );
    Ok(Mat::from_fn(x.shape().1, width, |row, col| cells[row * width + col].into()))
}

/// `y = tall * small + beta * y`.
pub(super) fn combine_into<T: Real>(
    tall: DenseView<T>,
    small: MatRef<f64>,
    beta: T,
    y: DenseViewMut<T>,
) -> Result<()> {
    let cells = Vec::from_iter(small.row_iter().flat_map(|row| row.iter().map(|&cell| T::constant(cell))));
    tall.gemm_into(&DenseMatrix::new(&tall.device(), small.shape(), &cells)?, beta, y, &Product::new())
}

pub(super) fn combined<T: Real>(tall: DenseView<T>, small: MatRef<f64>) -> Result<DenseMatrix<T>> {
    let mut y = DenseMatrix::for_overwrite(&tall.device(), (tall.shape().0, small.ncols()))?;
    combine_into(tall, small, T::zero(), y.view_mut()).map(|()| y)
}

pub(super) fn diagonal(values: impl ExactSizeIterator<Item = f64>) -> Small {
    let mut matrix = Mat::zeros(values.len(), values.len());
    values.enumerate().for_each(|(at, value)| matrix[(at, at)] = value);
    matrix
}

/// The norm of each column of `images - vectors * diag(values)`.
pub(super) fn residual_norms<T: Real>(
    mut images: DenseMatrix<T>,
    vectors: DenseView<T>,
    values: &[f64],
) -> Result<Vec<f64>> {
    combine_into(vectors, diagonal(values.iter().map(|value| -value)).as_ref(), T::one(), images.view_mut())?;
    let squares = inner(images.view(), images.view())?;
    Ok((0..values.len()).map(|at| squares[(at, at)].sqrt()).collect())
}

/// The eigenvalues and vectors of the symmetric matrix that has this upper triangle, the most wanted first.
pub(super) fn eigenpairs(matrix: MatRef<f64>, end: End) -> Result<(Vec<f64>, Small)> {
    let found = matrix.self_adjoint_eigen(Side::Upper).map_err(|_| failure())?;
    let mut order = Vec::from_iter(0..matrix.nrows());
    order.sort_by(|&one, &other| end.merit(found.S()[other]).total_cmp(&end.merit(found.S()[one])));
    let vectors = Mat::from_fn(order.len(), order.len(), |row, col| found.U()[(row, order[col])]);
    Ok((order.into_iter().map(|at| found.S()[at]).collect(), vectors))
}

/// The left vectors, the falling values and the right vectors of a square matrix.
pub(super) fn singular_triplets(matrix: MatRef<f64>) -> Result<(Small, Vec<f64>, Small)> {
    let found = matrix.svd().map_err(|_| failure())?;
    Ok((found.U().to_owned(), found.S().column_vector().iter().copied().collect(), found.V().to_owned()))
}

fn failure() -> Error {
    Error::Factorization {
        method: "lanczos",
        cause: "a small dense problem did not converge; try another seed".into(),
    }
}
