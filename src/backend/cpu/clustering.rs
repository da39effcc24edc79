//! [`Clustering`]. A task multiplies a few rows by the centers, and judges the products while they are in the cache.

use multiversion::multiversion;
use rayon::prelude::*;

use super::Cpu;
use super::spmm::multiply_rows;
use super::views::CompressedView;
use crate::algebra::number::Real;
use crate::backend::clustering::{Centers, Clustering, ROUNDINGS, TRUSTED_RATIO};
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::{epsilon, smallest_normal};

const ROWS_PER_TASK: usize = 64;

/// The squares of so many rows of the centers are added by one task.
const CENTER_ROWS_PER_TASK: usize = 4096;

impl Clustering for Cpu {
    fn centers<T: Real>(&self, cells: DenseMatrix<T>) -> Result<Centers<T>> {
        let count = cells.shape().1;
        let tasks = cells.cells.host().par_chunks(CENTER_ROWS_PER_TASK * count);
        let parts: Vec<[Vec<f64>; 2]> = tasks.map(|rows| column_squares(rows, count)).collect();
        let total = |center: usize| {
            parts
                .iter()
                .fold([0.0; 2], |[sum, error], part| added([sum, error + part[1][center]], part[0][center]))
        };
        Ok(Centers { squares: host::tabulate(count, total)?.into_flattened().into(), cells })
    }

    fn nearest_centers<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
    ) -> Result<(Buffer<u32>, Buffer<f64>)> {
        let size = rows.pattern.rows();
        let (mut labels, mut distances) = (host::for_overwrite(size)?, host::for_overwrite(size)?);
        let tasks = labels.par_chunks_mut(ROWS_PER_TASK).zip(distances.par_chunks_mut(ROWS_PER_TASK));
        tasks.enumerate().for_each_init(Vec::new, |products, (task, (labels, distances))| {
            let found = comparisons(rows, centers, task, products).map(|row| row.nearest());
            labels
                .iter_mut()
                .zip(distances)
                .zip(found)
                .for_each(|(places, found)| (*places.0, *places.1) = found);
        });
        Ok((labels.into(), distances.into()))
    }

    fn squared_distances<T: Real>(
        &self,
        rows: &Compressed<T>,
        centers: &Centers<T>,
        caps: Option<&Buffer<f64>>,
    ) -> Result<DenseMatrix<f64>> {
        let count = centers.count();
        let mut distances = DenseMatrix::for_overwrite(&rows.device(), (rows.pattern.rows(), count))?;
        let tasks = distances.cells.host_mut().par_chunks_mut(ROWS_PER_TASK * count);
        tasks.enumerate().for_each_init(Vec::new, |products, (task, distances)| {
            let rows = comparisons(rows, centers, task, products).zip(distances.chunks_mut(count));
            for ((row, distances), number) in rows.zip(task * ROWS_PER_TASK..) {
                let cap = caps.map_or(f64::INFINITY, |caps| caps.host()[number]);
                distances
                    .iter_mut()
                    .enumerate()
                    .for_each(|(center, out)| *out = row.distance(center).min(cap));
            }
        });
        Ok(distances)
    }

    fn move_centers<T: Real>(
        &self,
        columns: &Compressed<T>,
        (labels, weights): (&Buffer<u32>, &Buffer<f64>),
        divisors: &[f64],
        cells: &mut DenseMatrix<T>,
    ) -> Result<()> {
        let (columns, labels, weights) = (CompressedView::new(columns), labels.host(), weights.host());
        let rows = cells.cells.host_mut().par_chunks_mut(divisors.len()).enumerate();
        let new_sums = || vec![0.0; divisors.len()];
        rows.with_max_len(GRAIN / divisors.len() + 1).for_each_init(new_sums, |sums, (column, cells)| {
            let (rows, values) = columns.row(column);
            let labels = || rows.iter().map(|&row| labels[row as usize] as usize);
            for ((label, &row), &value) in labels().zip(rows).zip(values) {
                sums[label] += weights[row as usize] * value.into();
            }
            cells.fill(T::zero());
            let mut finish = |label: usize| {
                if sums[label] != 0.0 {
                    cells[label] = T::constant(std::mem::take(&mut sums[label]) / divisors[label]);
                }
            };
            if rows.len() < divisors.len() {
                labels().for_each(finish)
            } else {
                (0..divisors.len()).for_each(&mut finish)
            }
        });
        Ok(())
    }
}

/// Adds to a rounded sum, and keeps account of its error.
#[inline(always)]
fn added([sum, error]: [f64; 2], term: f64) -> [f64; 2] {
    let new = sum + term;
    let taken = new - sum;
    [new, error + ((sum - (new - taken)) + (term - taken))]
}

/// The rounded sum of each column's squares, and the error of each.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn column_squares<T: Real>(cells: &[T], width: usize) -> [Vec<f64>; 2] {
    let (mut sums, mut errors) = (vec![0.0; width], vec![0.0; width]);
    for row in cells.chunks_exact(width) {
        for ((sum, error), &cell) in sums.iter_mut().zip(&mut errors).zip(row) {
            [*sum, *error] = added([*sum, *error], cell.into() * cell.into());
        }
    }
    [sums, errors]
}

/// A row, and its products with the centers.
struct Comparison<'a, T> {
    entries: (&'a [u32], &'a [T]),
    products: &'a [T],
    cells: &'a [T],
    squares: &'a [[f64; 2]],
    own_square: f64,
    /// The error of an estimate, over the sum of the two squared norms.
    slack: f64,
}

fn comparisons<'a, T: Real>(
    rows: &'a Compressed<T>,
    centers: &'a Centers<T>,
    task: usize,
    products: &'a mut Vec<T>,
) -> impl Iterator<Item = Comparison<'a, T>> {
    let numbers = task * ROWS_PER_TASK..rows.pattern.rows().min((task + 1) * ROWS_PER_TASK);
    products.resize(numbers.len() * centers.count(), T::zero());
    multiply_rows(rows, &centers.cells, numbers.clone(), products);
    numbers.zip(products.chunks(centers.count())).map(|(row, products)| {
        let entries = CompressedView::new(rows).row(row);
        Comparison {
            entries,
            products,
            cells: centers.cells.cells.host(),
            squares: centers.squares.host().as_chunks().0,
            own_square: entries.1.iter().map(|&value| value.into() * value.into()).sum(),
            slack: epsilon::<T>() * (ROUNDINGS as f64 + 4.0 * (entries.0.len() as f64).sqrt()),
        }
    })
}

impl<T: Real> Comparison<'_, T> {
    /// A squared distance, and its possible error. An overflow makes both NaN.
    #[inline]
    fn estimate(&self, center: usize) -> (f64, f64) {
        let (squares, product) = (self.own_square + self.squares[center][0], self.products[center].into());
        (squares - 2.0 * product, self.slack * (squares + smallest_normal::<T>()) + 0.0 * product)
    }

    fn exact(&self, center: usize) -> f64 {
        let (mut differences, mut covered) = (0.0, [0.0; 2]);
        for (&column, &value) in self.entries.0.iter().zip(self.entries.1) {
            let cell: f64 = self.cells[column as usize * self.squares.len() + center].into();
            differences += (value.into() - cell) * (value.into() - cell);
            covered = added(covered, cell * cell);
        }
        let [sum, error] = self.squares[center];
        let rest = (sum - covered[0]) + (error - covered[1]);
        differences + if rest < 1e-30 * sum { 0.0 } else { rest }
    }

    #[inline]
    fn distance(&self, center: usize) -> f64 {
        let (estimate, error) = self.estimate(center);
        if estimate > TRUSTED_RATIO as f64 * error { estimate } else { self.exact(center) }
    }

    fn nearest(&self) -> (u32, f64) {
        let centers = 0..self.squares.len();
        let bounds = |center| {
            let (estimate, error) = self.estimate(center);
            [estimate - error, estimate + error]
        };
        let ceiling = centers.clone().map(|center| bounds(center)[1]).fold(f64::INFINITY, f64::min);
        let is_ruled_out = |center| bounds(center)[0] > ceiling;
        let mut candidates = centers.filter(|&center| !is_ruled_out(center)).peekable();
        let first = candidates.next().expect("the center that set the ceiling is below it");
        if candidates.peek().is_none() {
            return (first as u32, self.distance(first));
        }
        let exact = |center: usize| (center as u32, self.exact(center));
        candidates.map(exact).fold(exact(first), |best, other| if other.1 < best.1 { other } else { best })
    }
}
