//! Arithmetic on the values of a matrix or a vector that leaves its pattern alone.

use super::structure::Indices;
use crate::algebra::mapping::Mapping;
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::data::compressed::Compressed;
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

#[derive(Clone, Copy)]
pub(crate) enum Map<'a, T> {
    Scale(T),
    /// Multiplies each value by the factor that its index names. The indices are in range.
    ScaleBy {
        factors: &'a Buffer<T>,
        indices: &'a Indices,
    },
    /// Multiplies each value by the factor at its own position.
    Times(&'a Buffer<T>),
    Conjugate,
    ImaginaryPart,
    /// 1 over each value.
    Reciprocal,
}

/// A measure of the size of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The sum of the magnitudes.
    L1,
    /// The square root of the sum of their squares.
    L2,
    /// The largest magnitude.
    Max,
}

/// The number at a position of a seed's random sequence: the top bits of SplitMix64, as a multiple of 2^-23 from -1 to 1.
pub(crate) fn random_at(seed: u64, position: u64) -> f64 {
    (mixed(mixed(seed).wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15))) as i64 >> 40) as f64
        / f64::from(1 << 23)
}

/// The output function of SplitMix64.
pub(crate) fn mixed(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

pub(crate) trait Elementwise {
    /// The start of [a seed's random sequence](random_at).
    fn random<T: Scalar>(&self, len: usize, seed: u64) -> Result<Buffer<T>>;

    /// The position of the first value that is not finite or, if zeros are unfit, that is 0.
    fn first_unfit<T: Scalar>(&self, values: &Buffer<T>, are_zeros_unfit: bool) -> Result<Option<usize>>;

    fn filled<T: Scalar>(&self, len: usize, value: T) -> Result<Buffer<T>>;

    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>>;

    fn map_by<T: Real>(&self, values: &Buffer<T>, mapping: &impl Mapping) -> Result<Buffer<T>>;

    /// The nearest values of another type. A real type takes the real parts.
    fn cast<T: Scalar, U: Scalar>(&self, values: &Buffer<T>) -> Result<Buffer<U>>;

    /// Added in `f64`, in an order that is the same each time.
    fn row_sums<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Buffer<T>>;

    /// Computed in `f64`, and without overflow in squares.
    fn row_norms<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T::Magnitude>>;

    /// The values over their row's norm, unless that is 0.
    fn normalize_rows<T: Scalar>(&self, matrix: &Compressed<T>, norm: Norm) -> Result<Buffer<T>>;

    /// At the indices of `x`: `y += alpha * x`, or without an `alpha`, `y = x`.
    fn scatter_vector<T: Scalar>(
        &self,
        alpha: Option<T>,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<()>;

    /// For each entry of `x`, its value and that of `y` at the same index; or two zeros if `y` has none.
    fn pair_up<T: Scalar>(&self, x: &SparseVector<T>, y: &SparseVector<T>) -> Result<[Buffer<T>; 2]>;

    /// Adds `x` to `y` in a semiring. Returns the positions of the entries of `x` that changed `y`.
    fn relax<T: Real>(
        &self,
        semiring: &impl Semiring,
        x: &SparseVector<T>,
        y: &mut Buffer<T>,
    ) -> Result<Indices>;
}
