//! A function of one value.

use super::number::Number;
use super::symbolic::{self, Code, Symbol};

/// What `map` makes of each stored value of a matrix. Like a formula, it is written once and runs compiled
/// on both devices, in the matrix's own precision.
///
/// ```
/// use sparring::{Csr, Device, Mapping, Number};
///
/// struct Capped(f64);
///
/// impl Mapping for Capped {
///     fn apply<N: Number>(&self, value: N) -> N {
///         value.min(N::parameter(self.0))
///     }
/// }
///
/// let counts = Csr::from_triplets(&Device::auto(), (1, 3), &[0, 0], &[0, 2], &[2.0f32, 90.0])?;
/// assert_eq!(counts.map(Capped(10.0))?.to_dense()?.to_vec()?, [2.0, 0.0, 10.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub trait Mapping: Send + Sync {
    /// The new value.
    fn apply<N: Number>(&self, value: N) -> N;
}

/// The CUDA function `mapped(p, value)`.
pub(crate) fn code(mapping: &impl Mapping) -> Code {
    symbolic::trace(|| symbolic::function("N", "mapped", "N value", || mapping.apply(Symbol::new("value"))))
}
