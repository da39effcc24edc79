//! The search for the wanted eigenvectors of a symmetric operator, which for an SVD is `A^T A`.
//!
//! It goes in *stages*. Each runs Lanczos on what is orthogonal to the vectors that are *locked*, and then judges all vectors
//! by their true residuals. One stage is the rule. Another follows if `A^T A` has lost small singular values in the rounding of
//! large ones, or if a value may have more copies than a block has vectors.

use std::cell::Cell;

use super::options::{End, Request};
use super::orthonormal::{RandomBlocks, factor};
use super::small::{columns_of, columns_of_mut};
use super::{chebyshev, lanczos};
use crate::algebra::number::Real;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::ops::operator::Operator;
use crate::scalar::epsilon;

const DEFAULT_ITERATIONS: usize = 100_000;

/// No residual need be less than so many roundings of the norm. The methods aim lower, since their estimates leave some out.
const ACCEPTED_ROUNDINGS: f64 = 100.0;
const WANTED_ROUNDINGS: f64 = 8.0;
const WANTED_SHARE_OF_TOLERANCE: f64 = 0.8;

/// Orthonormal vectors with their values and residuals, the most wanted first.
pub(super) struct RitzPairs<T> {
    pub(super) vectors: DenseMatrix<T>,
    pub(super) values: Vec<f64>,
    pub(super) residuals: Vec<f64>,
}

pub(super) struct Progress<'a, T> {
    pub(super) operator: &'a dyn Operator<T>,
    pub(super) request: &'a Request<'a>,
    /// Whether the operator's values are the squares of those that are wanted.
    pub(super) is_squared: bool,
    /// About how many multiplications the operator takes for one vector.
    pub(super) work: usize,
    pub(super) random: RandomBlocks,
    pub(super) iterations: Cell<usize>,
    /// The least and the largest value of the operator that were seen, and bounds on all of them.
    pub(super) seen: Cell<[f64; 2]>,
    pub(super) bounds: Cell<[f64; 2]>,
    error: Cell<f64>,
}

/// The largest relative residual, and why the search stopped there.
pub(super) type Shortfall = (f64, &'static str);

impl<'a, T: Real> Progress<'a, T> {
    pub(super) fn new(
        operator: &'a dyn Operator<T>,
        request: &'a Request,
        is_squared: bool,
        work: usize,
    ) -> Self {
        let (random, nothing) =
            (RandomBlocks::new(request.seed), Cell::new([f64::INFINITY, f64::NEG_INFINITY]));
        let (seen, bounds) = (nothing.clone(), nothing);
        Self {
            operator,
            request,
            is_squared,
            work,
            random,
            iterations: Cell::new(0),
            seen,
            bounds,
            error: Cell::new(1.0),
        }
    }

    /// Runs stages until the wanted pairs are found. `judge` gives the best pairs in the span of `k` orthonormal vectors, in the
    /// units that are wanted, and anything else that the caller needs of them.
    pub(super) fn find<X>(
        &self,
        judge: impl Fn(DenseMatrix<T>) -> Result<(RitzPairs<T>, X)>,
    ) -> Result<(RitzPairs<T>, X, Option<Shortfall>)> {
        let (k, size) = (self.request.k, self.operator.shape().0);
        let mut locked = DenseMatrix::zeros(&self.operator.device(), (size, 0))?;
        loop {
            let held = locked.shape().1;
            let stage = lanczos::run(self, locked.view(), k - held)?;
            let mut vectors =
                DenseMatrix::for_overwrite(&locked.device(), (size, held + stage.pairs.values.len()))?;
            let width = vectors.shape().1;
            columns_of_mut(&mut vectors, 0..held)?.copy_from(&locked)?;
            columns_of_mut(&mut vectors, held..width)?.copy_from(&stage.pairs.vectors)?;
            drop((locked, stage.pairs.vectors));
            let (vectors, complete) = match stage.is_slow {
                true => (chebyshev::run(self, vectors)?, k),
                false => {
                    (vectors, held + self.without_missing_copies(&stage.pairs.values, k - held, stage.block))
                }
            };
            let vectors = if width > k { columns_of(&vectors, 0..k)?.to_matrix()? } else { vectors };
            // Each restart has added its rounding to the vectors.
            let (pairs, more) = judge(factor(vectors, &self.random)?.0)?;

            let converged =
                (0..k).take_while(|&at| pairs.residuals[at] <= self.accepted(&pairs.values, at)).count();
            let sure = converged.min(complete);
            log::debug!(
                "after {} products, {converged} of {k} pairs have converged, and {sure} are sure",
                self.iterations.get()
            );
            let cause = match (self.is_spent(), sure > held) {
                _ if sure == k => return Ok((pairs, more, None)),
                (true, _) => "no more are allowed; allow more, or loosen the tolerance",
                (false, false) => {
                    "rounding keeps it from falling; loosen the tolerance, or use double precision"
                }
                (false, true) => {
                    locked = columns_of(&pairs.vectors, 0..sure)?.to_matrix()?;
                    continue;
                }
            };
            let relative =
                |at: usize| pairs.residuals[at] / self.scale_of(&pairs.values, at).max(f64::MIN_POSITIVE);
            let error = (0..k).map(relative).fold(0.0, f64::max);
            return Ok((pairs, more, Some((error, cause))));
        }
    }

    /// How many of a stage's first `wanted` values stand before any copy that it may have missed. It finds at most as many
    /// copies of a value as its block has vectors.
    fn without_missing_copies(&self, values: &[f64], wanted: usize, block: usize) -> usize {
        let merit = |at: usize| self.request.end.merit(values[at]);
        let are_copies =
            |one: usize, other: usize| merit(one) - merit(other) <= 4.0 * self.aim(&values[..wanted], one);
        let crowd = (0..wanted.saturating_sub(block)).find(|&first| are_copies(first, first + block - 1));
        crowd.and_then(|first| (first..wanted).find(|&other| !are_copies(first, other))).unwrap_or(wanted)
    }

    pub(super) fn count_iteration(&self) -> Result<()> {
        self.iterations.set(self.iterations.get() + 1);
        self.request.watcher.report(self.iterations.get(), self.error.get())
    }

    pub(super) fn iterations_left(&self) -> usize {
        self.request.max_iterations.unwrap_or(DEFAULT_ITERATIONS).saturating_sub(self.iterations.get())
    }

    pub(super) fn is_spent(&self) -> bool {
        self.iterations_left() == 0
    }

    /// Takes note of some Ritz values, beyond which the spectrum reaches at most this far.
    pub(super) fn observe(&self, values: &[f64], reach: f64) {
        let ends = |[least, largest]: [f64; 2], reach: f64| {
            values.iter().fold([least, largest], |[least, largest], &value| {
                [least.min(value - reach), largest.max(value + reach)]
            })
        };
        self.seen.set(ends(self.seen.get(), 0.0));
        self.bounds.set(ends(self.bounds.get(), reach));
    }

    /// The largest factor by which the residuals of the wanted values, which are the operator's, miss what the methods aim at.
    pub(super) fn excess(&self, values: &[f64], residuals: &[f64]) -> f64 {
        let excess = (0..values.len()).map(|at| residuals[at] / self.aim(values, at)).fold(0.0, f64::max);
        self.error.set((excess * WANTED_SHARE_OF_TOLERANCE * self.tolerance()).min(1.0));
        excess
    }

    fn aim(&self, values: &[f64], at: usize) -> f64 {
        let (rounding, scale) = (WANTED_ROUNDINGS * epsilon::<T>(), self.scale_of(values, at));
        let floor = match self.is_squared {
            // A stage has the rounding of its own largest value, and that of `A` times the vector's singular value.
            true => {
                rounding * values[0].max(self.norm().sqrt() * scale.sqrt().max(rounding * self.norm().sqrt()))
            }
            false => rounding * self.norm(),
        };
        (WANTED_SHARE_OF_TOLERANCE * self.tolerance() * scale).max(floor).max(f64::MIN_POSITIVE)
    }

    /// The largest true residual of a result, for values in the units that are wanted.
    fn accepted(&self, values: &[f64], at: usize) -> f64 {
        let norm = if self.is_squared { self.norm().sqrt() } else { self.norm() };
        (self.tolerance() * self.scale_of(values, at)).max(ACCEPTED_ROUNDINGS * epsilon::<T>() * norm)
    }

    /// A value near 0 among the smallest is held to the size of the last wanted one.
    fn scale_of(&self, values: &[f64], at: usize) -> f64 {
        values[at].abs().max(values[values.len() - 1].abs())
    }

    fn norm(&self) -> f64 {
        self.seen.get().into_iter().map(f64::abs).fold(0.0, f64::max)
    }

    fn tolerance(&self) -> f64 {
        self.request.tolerance.unwrap_or(epsilon::<T>().sqrt())
    }

    pub(super) fn end(&self) -> End {
        self.request.end
    }
}
