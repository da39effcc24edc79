//! What algebraic multigrid needs beside products. Each matrix is square, and stores a diagonal without zeros.

use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// `x += weight * scales * (b - product)`, for blocks of one shape and a scale for each of their rows. Without a product,
/// `x` is not read, and both count as 0.
pub(crate) struct Smoothing<'a, T> {
    pub(crate) weight: T,
    pub(crate) scales: &'a Buffer<T>,
    pub(crate) b: &'a Buffer<T>,
    pub(crate) product: Option<&'a Buffer<T>>,
}

impl<T: Scalar> Smoothing<'_, T> {
    /// The width of the blocks, which are not empty.
    pub(super) fn width(&self, x: &Buffer<T>) -> usize {
        let width = x.len() / self.scales.len();
        let fits = |block: &Buffer<T>| block.len() == width * self.scales.len();
        assert!(fits(x) && fits(self.b) && self.product.is_none_or(fits), "the blocks have one shape");
        width
    }
}

pub(crate) trait Multigrid {
    /// For each row, 1 over the sum of its magnitudes, turned so that its product with the diagonal is positive. It is 0
    /// for a row of more than the `longest` entries, or of only zeros.
    fn row_scales<T: Scalar>(&self, a: &Compressed<T>, longest: usize) -> Result<Buffer<T>>;

    /// The values, with each weak one moved to the diagonal. The strength of an entry is its magnitude over the geometric
    /// mean of its two diagonal entries. It is weak below this `share` of the strongest of its row, and of its column's row.
    fn strong_values<T: Scalar>(
        &self,
        a: &Compressed<T>,
        diagonal: &Buffer<T>,
        share: f64,
    ) -> Result<Buffer<T>>;

    /// A matrix with a row for each vertex and a column for each aggregate, which is a root, its neighbors, and some of
    /// theirs. Each row has one entry: 1 in its aggregate's column, or a 0 if it has no neighbor and is in none.
    fn aggregate<T: Scalar>(&self, graph: &Pattern) -> Result<Compressed<T>>;

    fn smooth<T: Scalar>(&self, step: &Smoothing<T>, x: &mut Buffer<T>) -> Result<()>;
}
