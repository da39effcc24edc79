//! What a product of two matrices may be asked beyond its factors.

use crate::algebra::semiring::{Evaluate, PlusTimes, Semiring};
use crate::data::pattern::Pattern;
use crate::scalar::Scalar;

/// The cells of a pattern, or all the others.
#[derive(Clone, Copy, Debug)]
pub struct PatternMask<'a> {
    pub(crate) cells: &'a Pattern,
    pub(crate) complement: bool,
}

/// `alpha * (a * b)` in a semiring, at the cells of a mask that has the product's shape.
pub(crate) struct Multiplication<'a, T, S> {
    pub(crate) alpha: Option<T>,
    pub(crate) mask: Option<PatternMask<'a>>,
    pub(crate) semiring: &'a S,
}

impl<T> Multiplication<'_, T, PlusTimes> {
    pub(crate) const PLAIN: Self = Self { alpha: None, mask: None, semiring: &PlusTimes };
}

impl<T: Scalar, S: Semiring> Multiplication<'_, T, S> {
    /// Whether cuSPARSE has such a product.
    pub(crate) fn is_ordinary(&self) -> bool {
        S::IS_ORDINARY && self.mask.is_none()
    }

    /// A sum times `alpha`.
    #[inline(always)]
    pub(crate) fn scaled(&self, sum: T) -> T {
        self.alpha.map_or(sum, |alpha| self.semiring.times(alpha, sum))
    }
}
