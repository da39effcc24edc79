//! The product and the sum of two sparse matrices. Both keep entries that cancel to zero.

use super::gemv::{Problem, VectorProduct};
use super::multiplication::{Multiplication, PatternMask};
use super::selection::{EntryFilter, Selection};
use super::stack;
use super::structure::{Indices, check_entries};
use crate::algebra::semiring::{PlusTimes, Semiring};
use crate::data::compressed::Compressed;
use crate::data::operand::{AnyVector, Operand, Storage};
use crate::data::pattern::Pattern;
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

pub(crate) trait Spgemm: Selection + VectorProduct + Sized {
    /// The product of matrices that both have entries, under no mask or a complemented one, in which the rows of `a`
    /// count from `first_row`. It is `None` if that is too much work for one go; for one row, only if it is ordinary.
    fn try_spgemm<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        first_row: usize,
        b: &Compressed<T>,
        how: &Multiplication<T, S>,
    ) -> Result<Option<Compressed<T>>>;

    /// The product's value at each of some cells, and the positions of those that have a term.
    fn spgemm_at<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        cells: &Pattern,
        how: &Multiplication<T, S>,
    ) -> Result<(Buffer<T>, Indices)>;

    /// `alpha * a + beta * b`, of matrices that both have entries, and together at most 2^31 - 1.
    fn add<T: Scalar>(
        &self,
        alpha: T,
        a: &Compressed<T>,
        beta: T,
        b: &Compressed<T>,
    ) -> Result<Compressed<T>>;

    fn spgemm<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        how: &Multiplication<T, S>,
    ) -> Result<Compressed<T>> {
        let Some(PatternMask { cells, complement: false }) = how.mask else {
            return self.spgemm_in_parts(a, b, how.alpha, |rows, first| self.try_spgemm(rows, first, b, how));
        };
        let (values, kept) = self.spgemm_at(a, b, cells, how)?;
        let all = Compressed::new(cells.clone(), values);
        self.compress_entries(cells.shape(), self.filter(Storage::Compressed(&all), EntryFilter::At(&kept))?)
    }

    /// Halves the rows of `a` until `attempt` can multiply each part, whose first row it is told, by `b`. A single
    /// row that is still too much is a sparse vector, whose product needs a workspace of just one row.
    fn spgemm_in_parts<T: Scalar>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        alpha: Option<T>,
        attempt: impl Fn(&Compressed<T>, usize) -> Result<Option<Compressed<T>>>,
    ) -> Result<Compressed<T>> {
        let mut pending = vec![a.clone()];
        let mut parts = Vec::new();
        let (mut done, mut entries) = (0, 0);
        while let Some(part) = pending.pop() {
            let rows = part.pattern.rows();
            let product = if part.pattern.nnz() == 0 || b.pattern.nnz() == 0 {
                Compressed::empty(&a.device(), (rows, b.pattern.cols()))?
            } else if let Some(product) = attempt(&part, done)? {
                product
            } else if rows == 1 {
                self.row_times(&part, b, alpha)?
            } else {
                log::debug!("spgemm: {rows} rows are too much for one go; taking them in halves");
                pending
                    .extend([self.slice_rows(&part, rows / 2..rows)?, self.slice_rows(&part, 0..rows / 2)?]);
                continue;
            };
            (done, entries) = (done + rows, entries + product.pattern.nnz());
            check_entries(entries)?;
            parts.push(product);
        }
        stack::rows(self, &Vec::from_iter(&parts))
    }

    /// The product of a matrix of one row with `b`.
    fn row_times<T: Scalar>(
        &self,
        row: &Compressed<T>,
        b: &Compressed<T>,
        alpha: Option<T>,
    ) -> Result<Compressed<T>> {
        let device = b.device();
        let indices = row.pattern.indices().to_device(&device)?;
        let values = row.values.to_device(&device)?;
        let x = SparseVector::from_canonical(b.pattern.rows(), indices, values);
        let a = Operand::new(Storage::Compressed(b)).transpose();
        let x = AnyVector::Sparse(&x);
        let y = self.gemv_sparse(&Problem { a, x, alpha, mask: None, semiring: &PlusTimes })?;
        let offsets = Buffer::from_vec(&device, vec![0, y.nnz() as u32])?;
        Ok(Compressed::new(
            Pattern::from_canonical(y.len(), offsets, y.indices.to_device(&device)?),
            y.values,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::dispatch;
    use crate::backend::structure::Structure;
    use crate::data::coo::Triplets;
    use crate::runtime::device::Device;

    /// Squares a matrix whose row `r` has `r % 5` entries, with parts of at most a few entries.
    fn check_parts(device: &Device) -> Result<()> {
        let cells = (0..23).flat_map(|row| (0..row % 5).map(move |at| (row, row / 2 + 2 * at)));
        let (rows, cols): (Vec<u32>, Vec<u32>) = cells.unzip();
        let values: Vec<f64> = (0..rows.len()).map(|at| at as f64 - 9.0).collect();
        let entries =
            Triplets { rows: rows.into(), cols: cols.into(), values: values.into() }.to_device(device)?;
        dispatch!(device, |backend| {
            let a = backend.compress_entries((23, 23), entries)?;
            let unwanted = Some(PatternMask { cells: &a.pattern, complement: true });
            for (most, mask) in [(0, None), (3, None), (10, None), (4, unwanted)] {
                let how = Multiplication { alpha: Some(2.0), mask, semiring: &PlusTimes };
                let attempt = |part: &Compressed<f64>, first| match part.pattern.nnz() > most {
                    true => Ok(None),
                    false => backend.try_spgemm(part, first, &a, &how),
                };
                assert_eq!(
                    backend.spgemm_in_parts(&a, &a, how.alpha, attempt)?.to_host()?,
                    backend.spgemm(&a, &a, &how)?.to_host()?
                );
            }
            Ok(())
        })
    }

    #[test]
    fn a_product_in_parts_equals_the_whole() -> Result<()> {
        check_parts(&Device::cpu())
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_product_in_parts_equals_the_whole_on_a_gpu() -> Result<()> {
        check_parts(&Device::cuda(0)?)
    }
}
