//! Which cells of a dense matrix count.

use std::sync::Arc;

use super::number::{Number, Real};
use super::symbolic::{self, Code, Symbol};
use crate::scalar::Scalar;

/// A test of one value. Like a formula, it is written once and runs compiled on both devices.
///
/// ```
/// use sparring::{DenseMatrix, Device, Number, Pattern, Predicate};
///
/// struct Negative;
///
/// impl Predicate for Negative {
///     fn keeps<N: Number>(&self, value: N) -> N::Condition {
///         value.less_than(N::zero())
///     }
/// }
///
/// let cells = DenseMatrix::new(&Device::auto(), (1, 3), &[2.0f32, -1.0, 0.0])?;
/// assert_eq!(Pattern::from_dense(&cells, Negative)?.to_host()?.indices(), [1]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub trait Predicate: Send + Sync + 'static {
    /// Whether a cell with this value is kept.
    fn keeps<N: Number>(&self, value: N) -> N::Condition;
}

/// Keeps every value but 0. It keeps NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nonzero;

impl Predicate for Nonzero {
    fn keeps<N: Number>(&self, value: N) -> N::Condition {
        !value.is_zero()
    }
}

/// Keeps values whose magnitude is above this one, once that is rounded to their type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MagnitudeAbove(pub f64);

impl Predicate for MagnitudeAbove {
    fn keeps<N: Number>(&self, value: N) -> N::Condition {
        N::parameter(self.0).less_than(value.abs())
    }
}

/// A predicate with its type erased: a function for the CPU, and the CUDA function `keeps(p, value)`.
#[derive(Clone)]
pub(crate) struct Keep<T> {
    pub(crate) test: Arc<dyn Fn(T) -> bool + Send + Sync>,
    pub(crate) code: Arc<Code>,
}

fn code(predicate: &impl Predicate) -> Arc<Code> {
    let keeps = || predicate.keeps(Symbol::new("value"));
    Arc::new(symbolic::trace(|| symbolic::function("bool", "keeps", "N value", keeps)))
}

impl<T: Real> Keep<T> {
    pub(crate) fn new(predicate: impl Predicate) -> Self {
        Self { code: code(&predicate), test: Arc::new(move |value| predicate.keeps(value)) }
    }
}

impl<T: Scalar> Keep<T> {
    /// [`Nonzero`], whose text suits complex values too.
    pub(crate) fn nonzero() -> Self {
        Self { code: code(&Nonzero), test: Arc::new(|value| value != T::default()) }
    }
}
