//! Algebraic multigrid by smoothed aggregation, after Vaněk, Mandel and Brezina. All of it stays on the device, but for the
//! inverse of the last few rows.
//!
//! Each level gathers its strongly connected rows into aggregates, which are the rows of the next. One step of Jacobi smooths
//! the matrix of memberships into the prolongator `P`, and the next matrix is `P^H A P`. The smoother is a Chebyshev
//! polynomial, so it is made of products alone, and the cycle of a Hermitian matrix is Hermitian.

use std::f64::consts::PI;

use faer::Mat;
use num_complex::Complex64;

use super::{checked_diagonal, smooth};
use crate::backend::dispatch;
use crate::backend::multigrid::{Multigrid, Smoothing};
use crate::backend::values::Elementwise;
use crate::data::compressed::{Compressed, Csr};
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::{Error, Result};
use crate::ops::operator::checked::check_sparse;
use crate::ops::operator::{Operator, columns};
use crate::ops::options::{Gemv, Product};
use crate::ops::prepared::Prepared;
use crate::runtime::buffer::Buffer;
use crate::runtime::plans::Plans;
use crate::scalar::{Scalar, epsilon};

/// A matrix of up to this many rows is inverted.
const COARSEST_ROWS: usize = 64;

/// A connection is weak below this share of the strongest at both of its ends.
const STRONG_SHARE: f64 = 0.25;

/// The prolongator's row is not smoothed for a row of more entries, which would join all aggregates around it.
const LONGEST_SMOOTHED_ROW: usize = 128;

/// The smoother has this degree, and damps the eigenvalues from this share of the largest on.
const DEGREE: usize = 2;
const SMOOTHED_FROM: f64 = 0.125;

/// The largest eigenvalue is estimated by so many steps of the power method, which falls short by up to this factor.
const POWER_STEPS: usize = 8;
const POWER_MARGIN: f64 = 1.15;

pub(super) struct Hierarchy<T> {
    levels: Vec<Level<T>>,
    /// That of the matrix after the last level. There is none if no coarser matrix could be made.
    inverse: Option<Prepared<T>>,
    workspaces: Plans,
}

struct Level<T> {
    a: Prepared<T>,
    /// With these factors for its rows, no eigenvalue of the matrix passes 1.
    scales: Buffer<T>,
    /// Those of the smoother's steps.
    weights: Vec<T>,
    prolongator: Option<Prepared<T>>,
}

/// For each level: room for a product, and the next level's right side and solution.
struct Workspace<T> {
    width: usize,
    levels: Vec<[Buffer<T>; 3]>,
}

impl<T: Scalar> Hierarchy<T> {
    pub(super) fn new(given: &Csr<T>) -> Result<Self> {
        let (mut a, mut levels) = (given.clone(), Vec::new());
        let mut diagonal = checked_diagonal("multigrid", given)?;
        while a.shape().0 > COARSEST_ROWS {
            let prepared = Prepared::lazy(a.operand())?;
            let scales = dispatch!(a.device(), |backend| backend.row_scales(&a.0, usize::MAX))?;
            let radius = spectral_radius(&prepared, &scales)?;
            log::debug!(
                "multigrid: a level of {} rows and {} entries has the radius {radius:.3}",
                a.shape().0,
                a.nnz()
            );
            let mut level =
                Level { a: prepared, scales, weights: chebyshev_weights(radius), prolongator: None };
            let Some(p) = prolongator(&a, &diagonal, radius)? else {
                levels.push(level);
                return Ok(Self { levels, inverse: None, workspaces: Plans::default() });
            };
            let lazy = level.prolongator.insert(Prepared::lazy(p.operand())?);
            let transpose = Csr(lazy.rows(true)?.clone());
            a = if T::IS_COMPLEX { transpose.conjugated()? } else { transpose }.spgemm(&a.spgemm(&p)?)?;
            // An aggregate that is a whole component of a singular matrix has a zero there, which needs no smoothing.
            diagonal = a.diagonal()?;
            levels.push(level);
        }
        Ok(Self { levels, inverse: Some(pseudoinverse(&a)?), workspaces: Plans::default() })
    }

    /// `x` becomes the cycle's approximation of `A^-1 b`, for blocks of this width that are not empty.
    pub(super) fn cycle(&self, b: &Buffer<T>, x: &mut Buffer<T>, width: usize) -> Result<()> {
        let blocks = |level: &Level<T>| {
            let [fine, coarse] = [level.a.shape().0, level.prolongator.as_ref().map_or(0, |p| p.shape().1)];
            let block = |rows: usize| Buffer::for_overwrite(&b.device(), rows * width);
            Ok([block(fine)?, block(coarse)?, block(coarse)?])
        };
        self.workspaces.borrow(
            |known: &Workspace<T>| known.width == width,
            || Ok(Workspace { width, levels: self.levels.iter().map(blocks).collect::<Result<_>>()? }),
            |room| self.descend(&self.levels, &mut room.levels, b, x, width),
        )
    }

    fn descend(
        &self,
        levels: &[Level<T>],
        room: &mut [[Buffer<T>; 3]],
        b: &Buffer<T>,
        x: &mut Buffer<T>,
        width: usize,
    ) -> Result<()> {
        let ([level, coarser @ ..], [[product, coarse_b, coarse_x], room @ ..]) = (levels, room) else {
            return self
                .inverse
                .as_ref()
                .expect("the last level has a prolongator")
                .apply(view(b, width), view_mut(x, width));
        };
        let (scales, one) = (&level.scales, T::from_real(1.0));
        let relax = |weights: &[T], x: &mut Buffer<T>, product: &mut Buffer<T>| {
            weights.iter().try_for_each(|&weight| {
                level.a.apply(view(x, width), view_mut(product, width))?;
                smooth(&Smoothing { weight, scales, b, product: Some(product) }, x)
            })
        };
        smooth(&Smoothing { weight: level.weights[0], scales, b, product: None }, x)?;
        relax(&level.weights[1..], x, product)?;
        if let Some(p) = &level.prolongator {
            product.write(0, b)?;
            add_product(&level.a, -one, view(x, width), view_mut(product, width))?;
            p.apply_adjoint(view(product, width), view_mut(coarse_b, width))?;
            self.descend(coarser, room, coarse_b, coarse_x, width)?;
            add_product(p, one, view(coarse_x, width), view_mut(x, width))?;
        }
        relax(&level.weights, x, product)
    }
}

fn view<T: Scalar>(cells: &Buffer<T>, width: usize) -> DenseView<'_, T> {
    DenseView { window: Window::row_major((cells.len() / width, width)), cells }
}

fn view_mut<T: Scalar>(cells: &mut Buffer<T>, width: usize) -> DenseViewMut<'_, T> {
    DenseViewMut { window: Window::row_major((cells.len() / width, width)), cells }
}

/// `y += alpha * A x`.
fn add_product<T: Scalar>(a: &Prepared<T>, alpha: T, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
    match x.as_vector().zip(y.as_vector_mut()) {
        Some((x, y)) => a.gemv_into(x, T::from_real(1.0), y, &Gemv::new().alpha(alpha)),
        None => a.spmm_into(x, T::from_real(1.0), y, &Product::new().alpha(alpha)),
    }
}

/// An estimate from above of the largest eigenvalue of the matrix with its rows scaled.
fn spectral_radius<T: Scalar>(a: &Prepared<T>, scales: &Buffer<T>) -> Result<f64> {
    let mut x: DenseMatrix<T> = columns::random(&a.device(), (a.shape().0, 1), 0)?;
    let (mut image, mut squares) = (DenseMatrix::for_overwrite(&a.device(), x.shape())?, Vec::new());
    for step in 1..=POWER_STEPS {
        a.apply(x.view(), image.view_mut())?;
        smooth(
            &Smoothing { weight: T::from_real(1.0), scales, b: &image.cells, product: None },
            &mut x.cells,
        )?;
        squares.extend((step + 1 >= POWER_STEPS).then(|| columns::square_sum(&x.cells)).transpose()?);
    }
    let estimate = POWER_MARGIN * (squares[1] / squares[0]).sqrt();
    Ok(if estimate > 0.0 { estimate.min(1.0) } else { 1.0 })
}

/// The reciprocals of the roots of the Chebyshev polynomial.
fn chebyshev_weights<T: Scalar>(radius: f64) -> Vec<T> {
    let angle = |at: usize| PI * (at as f64 + 0.5) / DEGREE as f64;
    let root = |at: usize| (1.0 + SMOOTHED_FROM + (1.0 - SMOOTHED_FROM) * angle(at).cos()) / 2.0;
    (0..DEGREE).map(|at| T::from_real((radius * root(at)).recip())).collect()
}

/// There is none if the aggregates would hardly be fewer than the rows, or if no row has a neighbor.
fn prolongator<T: Scalar>(a: &Csr<T>, diagonal: &DenseVector<T>, radius: f64) -> Result<Option<Csr<T>>> {
    let device = a.device();
    let values = dispatch!(device, |backend| backend.strong_values(&a.0, &diagonal.values, STRONG_SHARE))?;
    let has_zeros = dispatch!(device, |backend| backend.first_unfit(&values, true))?.is_some();
    let strong = Csr(Compressed::new(a.pattern().clone(), values));
    let strong = if has_zeros { strong.without_zeros()? } else { strong };
    let members =
        Csr::<T>(dispatch!(device, |backend| backend.aggregate(strong.pattern()))?).without_zeros()?;
    if members.nnz() == 0 || 5 * members.shape().1 > 4 * a.shape().0 {
        return Ok(None);
    }
    let scales = DenseVector {
        values: dispatch!(device, |backend| backend.row_scales(&strong.0, LONGEST_SMOOTHED_ROW))?,
    };
    let correction = strong.spgemm(&members)?.scaled_rows(&scales)?;
    members.add(T::from_real(1.0), &correction, T::from_real(-4.0 / 3.0 / radius))?.without_zeros().map(Some)
}

/// It leaves out the directions in which the matrix is singular, so a Laplacian needs no boundary.
fn pseudoinverse<T: Scalar>(a: &Csr<T>) -> Result<Prepared<T>> {
    check_sparse("multigrid", "the coarsest matrix", a.operand())?;
    let (size, cells) = (a.shape().0, a.to_dense()?.to_vec()?);
    let cells =
        dense_pseudoinverse(size, &Vec::from_iter(cells.into_iter().map(T::to_complex)), epsilon::<T>())?;
    let (rows, cols): (Vec<_>, Vec<_>) = (0..size * size).map(|at| (at / size, at % size)).unzip();
    let values = Vec::from_iter(cells.into_iter().map(T::from_complex));
    Prepared::lazy(Csr::from_triplets(&a.device(), a.shape(), &rows, &cols, &values)?.operand())
}

fn dense_pseudoinverse(size: usize, cells: &[Complex64], epsilon: f64) -> Result<Vec<Complex64>> {
    let largest = cells.iter().map(|cell| cell.norm()).fold(f64::MIN_POSITIVE, f64::max);
    // A diagonal entry that is only a rounding error must not be scaled up.
    let scale = |at: usize| cells[at * size + at].norm().max(epsilon.sqrt() * largest).sqrt().recip();
    let scaled = Mat::from_fn(size, size, |row, col| cells[row * size + col] * scale(row) * scale(col));
    let cause = "the coarsest matrix could not be inverted".to_owned();
    let svd = scaled.svd().map_err(|_| Error::Factorization { method: "multigrid", cause })?;
    let value = |at: usize| svd.S()[at].re;
    let rank = (0..size).take_while(|&at| value(at) > 4.0 * size as f64 * epsilon * value(0)).count();
    let cell = |(row, col): (usize, usize)| {
        let terms = (0..rank).map(|at| svd.V()[(row, at)] * svd.U()[(col, at)].conj() / value(at));
        terms.sum::<Complex64>() * scale(row) * scale(col)
    };
    Ok((0..size * size).map(|at| cell((at / size, at % size))).collect())
}
