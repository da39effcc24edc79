//! Makes a block of vectors orthonormal, by the eigenvectors of its Gram matrix, as Stathopoulos and Wu do.
//!
//! One product gives both the block's shares of the vectors before it and its Gram matrix, and one more takes those shares
//! out and normalizes. That loses digits where the block was far from orthonormal, so it is repeated until it was not.

use std::cell::Cell;
use std::ops::Range;

use faer::Mat;

use super::options::End;
use super::small::{Small, columns_of, columns_of_mut, combine_into, eigenpairs, inner};
use crate::algebra::number::Real;
use crate::backend::values::mixed;
use crate::data::dense::DenseMatrix;
use crate::error::{Error, Result};
use crate::ops::operator::columns;
use crate::runtime::device::Device;
use crate::scalar::{epsilon, smallest_normal};

/// A round is the last if every direction of the block kept this share of its square.
const WELL_KEPT: f64 = 0.25;

/// A direction that keeps fewer roundings of its square is lost. If that happens from this round on, it was no more than a
/// rounding error, and a random one takes its place.
const LOST_ROUNDINGS: f64 = 100.0;
const FIRST_REPLACING_ROUND: usize = 2;

const MOST_ROUNDS: usize = 16;

/// Random matrices that differ from each other, and follow from one seed.
pub(super) struct RandomBlocks(Cell<u64>);

impl RandomBlocks {
    pub(super) fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub(super) fn next<T: Real>(&self, device: &Device, shape: (usize, usize)) -> Result<DenseMatrix<T>> {
        self.0.set(mixed(self.0.get()));
        columns::random(device, shape, self.0.get())
    }
}

/// Makes some columns of a basis orthonormal, and orthogonal to those before, which are orthonormal. The block is known to be
/// nearly orthogonal to the columns before `recent`. `copy` has the block's shape, and gets it too.
///
/// Returns the coefficients by which the new basis, up to the block's end, gives the block as it was.
pub(super) fn orthonormalize<T: Real>(
    basis: &mut DenseMatrix<T>,
    (recent, block): (usize, Range<usize>),
    copy: &mut DenseMatrix<T>,
    random: &RandomBlocks,
) -> Result<Small> {
    let (width, floor) = (block.len(), LOST_ROUNDINGS * epsilon::<T>());
    let mut coefficients = Mat::from_fn(block.end, width, |row, col| f64::from(row == block.start + col));
    for round in 0..MOST_ROUNDS {
        let first = if round == 0 { recent } else { 0 };
        let products = inner(columns_of(basis, first..block.end)?, columns_of(basis, block.clone())?)?;
        let (shares, gram) = products.split_at_row(block.start - first);
        let norm = |at: usize| {
            if gram[(at, at)] * floor > smallest_normal::<T>() { gram[(at, at)].sqrt() } else { 1.0 }
        };
        let rest = gram - shares.transpose() * shares;
        let scaled = Mat::from_fn(width, width, |row, col| rest[(row, col)] / (norm(row) * norm(col)));
        let (squares, turn) = eigenpairs(scaled.as_ref(), End::Largest)?;
        let length = |at: usize| squares[at].max(floor).sqrt();

        let forward = Mat::from_fn(width, width, |row, col| turn[(row, col)] / (norm(row) * length(col)));
        let backward = Mat::from_fn(width, width, |row, col| length(row) * turn[(col, row)] * norm(col));
        let mut update = Mat::zeros(block.end - first, width);
        update.get_mut(..block.start - first, ..).copy_from(-(shares * &forward));
        update.get_mut(block.start - first.., ..).copy_from(&forward);
        combine_into(columns_of(basis, first..block.end)?, update.as_ref(), T::zero(), copy.view_mut())?;
        let own = coefficients.get(block.start.., ..).to_owned();
        let mut earlier = coefficients.get_mut(first..block.start, ..);
        earlier += shares * &own;
        coefficients.get_mut(block.start.., ..).copy_from(backward * own);

        let kept = squares.iter().filter(|&&square| square > floor).count();
        if round >= FIRST_REPLACING_ROUND && kept < width {
            let fresh = random.next(&basis.device(), (basis.shape().0, width - kept))?;
            columns_of_mut(copy, kept..width)?.copy_from(&fresh)?;
            coefficients.get_mut(block.start + kept.., ..).fill(0.0);
        }
        columns_of_mut(basis, block.clone())?.copy_from(&*copy)?;
        if first == 0 && squares[width - 1] >= WELL_KEPT {
            return Ok(coefficients);
        }
    }
    Err(Error::Factorization {
        method: "lanczos",
        cause: "a block could not be made orthonormal; try another seed".into(),
    })
}

/// Orthonormal columns `Q`, and the `R` with `Q R = block`. The block is no wider than it is tall.
pub(super) fn factor<T: Real>(
    mut block: DenseMatrix<T>,
    random: &RandomBlocks,
) -> Result<(DenseMatrix<T>, Small)> {
    let (mut copy, width) = (DenseMatrix::for_overwrite(&block.device(), block.shape())?, block.shape().1);
    let r = orthonormalize(&mut block, (0, 0..width), &mut copy, random)?;
    Ok((block, r))
}
