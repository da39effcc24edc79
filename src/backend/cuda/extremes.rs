//! [`Extremes`]: `kernels/extremes.cu`.

use super::primitives::sort_pairs;
use super::structure::marked_positions;
use super::tuning::WARP;
use super::{Cuda, selection};
use crate::algebra::number::Real;
use crate::backend::extremes::{Extreme, Extremes};
use crate::backend::structure::{Indices, Structure, key_bits};
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::Source;
use crate::runtime::cuda::kernels::extremes::{
    COLUMN_DOMINANCE, ExtremesCu, FALLING_KEYS, PAIR_EXTREMES, ROW_EXTREMES,
};
use crate::runtime::cuda::kernels::selection::MARK_LEADING;

pub(super) fn source<T: Real>() -> Source<ExtremesCu, T> {
    Source::with_values("")
}

impl Extremes for Cuda {
    fn column_dominance<T: Real>(&self, matrix: &DenseMatrix<T>) -> Result<Vec<u64>> {
        let (rows, cols) = matrix.shape();
        let (mut keys, strides) = (self.zeros::<u64>(cols)?, rows.isqrt() * 4);
        let arguments = (matrix.cells.gpu(), rows as u64, cols as u32, strides as u64, &mut keys);
        // SAFETY: the matrix has that shape, and each column has a key.
        unsafe { self.for_each(&source::<T>(), COLUMN_DOMINANCE, strides * cols, arguments)? };
        self.download(&keys, 0..cols)
    }

    fn pair_extremes<T: Real>(&self, a: &Buffer<T>, b: &Buffer<T>, which: Extreme) -> Result<Buffer<T>> {
        let mut out = self.alloc::<T>(a.len())?;
        let arguments = (a.gpu(), b.gpu(), a.len() as u32, u32::from(which == Extreme::Largest), &mut out);
        // SAFETY: the three arrays have that length.
        unsafe { self.for_each(&source::<T>(), PAIR_EXTREMES, a.len(), arguments)? };
        Ok(out.into())
    }

    fn row_extremes<T: Real>(&self, matrix: &Compressed<T>, which: Extreme) -> Result<Buffer<T>> {
        let rows = matrix.pattern.rows();
        let mut out = self.alloc::<T>(rows)?;
        let arguments = (matrix, u32::from(which == Extreme::Largest), &mut out);
        // SAFETY: the matrix has a column, and it writes a value for each row.
        unsafe { self.for_each(&source::<T>(), ROW_EXTREMES, rows * WARP, arguments)? };
        Ok(out.into())
    }

    /// Sorts all entries by falling value, and then stably by row.
    fn find_largest<T: Real>(&self, matrix: &Compressed<T>, k: usize) -> Result<Indices> {
        let (pattern, count) = (&matrix.pattern, matrix.pattern.nnz());
        let (mut low, mut high) = (self.alloc::<u32>(count)?, self.alloc::<u32>(count)?);
        let arguments = (matrix.values.gpu(), count as u32, &mut low, &mut high);
        // SAFETY: the three arrays have that length.
        unsafe { self.for_each(&source::<T>(), FALLING_KEYS, count, arguments)? };
        let rows = self.rows_of(pattern)?;
        let mut order = self.sort(&low.into(), 1 << u32::BITS)?.order;
        for (keys, bits) in [(&high.into(), u32::BITS), (&rows, key_bits(pattern.rows()))] {
            let [_, sorted] =
                sort_pairs(self, self.gather_indices(keys, &order)?.gpu(), Some(order.gpu()), bits)?;
            order = sorted.into();
        }
        let mut marks = self.alloc::<u32>(count + 1)?;
        let arguments = (pattern, rows.gpu(), order.gpu(), count as u32, k.min(count) as u32, &mut marks);
        // SAFETY: the order lists each entry once, and there is a mark for each, and one more.
        unsafe { self.for_each(&selection::source(), MARK_LEADING, count + 1, arguments)? };
        marked_positions(self, marks)
    }
}
