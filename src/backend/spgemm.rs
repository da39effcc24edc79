//! The product and the sum of two sparse matrices. Both keep entries that cancel to zero.

use super::gemv::{Problem, VectorProduct};
use super::structure::{Structure, check_entries};
use crate::algebra::semiring::PlusTimes;
use crate::data::compressed::Compressed;
use crate::data::operand::{AnyVector, Operand, Storage};
use crate::data::pattern::Pattern;
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

pub(crate) trait Spgemm: Structure + VectorProduct {
    /// `a * b`, of matrices that both have entries; or `None` if that is too much work for one go.
    fn try_spgemm<T: Scalar>(&self, a: &Compressed<T>, b: &Compressed<T>) -> Result<Option<Compressed<T>>>;

    /// `alpha * a + beta * b`, of matrices that both have entries, and together at most 2^31 - 1.
    fn add<T: Scalar>(
        &self,
        alpha: T,
        a: &Compressed<T>,
        beta: T,
        b: &Compressed<T>,
    ) -> Result<Compressed<T>>;

    fn spgemm<T: Scalar>(&self, a: &Compressed<T>, b: &Compressed<T>) -> Result<Compressed<T>> {
        self.spgemm_in_parts(a, b, |rows| self.try_spgemm(rows, b))
    }

    /// Halves the rows of `a` until `attempt` can multiply each part by `b`. A single row that is
    /// still too much is a sparse vector, whose product needs a workspace of just one row.
    fn spgemm_in_parts<T: Scalar>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        attempt: impl Fn(&Compressed<T>) -> Result<Option<Compressed<T>>>,
    ) -> Result<Compressed<T>> {
        let mut pending = vec![a.clone()];
        let mut parts = Vec::new();
        let mut entries = 0;
        while let Some(part) = pending.pop() {
            let rows = part.pattern.rows();
            let product = if part.pattern.nnz() == 0 || b.pattern.nnz() == 0 {
                Compressed::empty(&a.device(), (rows, b.pattern.cols()))?
            } else if let Some(product) = attempt(&part)? {
                product
            } else if rows == 1 {
                self.row_times(&part, b)?
            } else {
                log::debug!("spgemm: {rows} rows are too much for one go; taking them in halves");
                pending
                    .extend([self.slice_rows(&part, rows / 2..rows)?, self.slice_rows(&part, 0..rows / 2)?]);
                continue;
            };
            entries += product.pattern.nnz();
            check_entries(entries)?;
            parts.push(product);
        }
        if parts.len() == 1 { Ok(parts.remove(0)) } else { self.stack(&parts) }
    }

    /// The product of a matrix of one row with `b`.
    fn row_times<T: Scalar>(&self, row: &Compressed<T>, b: &Compressed<T>) -> Result<Compressed<T>> {
        let device = b.device();
        let indices = row.pattern.indices().to_device(&device)?;
        let values = row.values.to_device(&device)?;
        let x = SparseVector::from_canonical(b.pattern.rows(), indices, values);
        let a = Operand::new(Storage::Compressed(b)).transpose();
        let x = AnyVector::Sparse(&x);
        let y = self.gemv_sparse(&Problem { a, x, alpha: None, mask: None, semiring: &PlusTimes })?;
        let offsets = Buffer::from_vec(&device, vec![0, y.nnz() as u32])?;
        Ok(Compressed::new(
            Pattern::from_canonical(y.len(), offsets, y.indices.to_device(&device)?),
            y.values,
        ))
    }

    /// One or more matrices of one width, each below the last. Their entries are within the limit.
    fn stack<T: Scalar>(&self, parts: &[Compressed<T>]) -> Result<Compressed<T>> {
        let device = parts[0].device();
        let cols = parts[0].pattern.cols();
        let total = |size: fn(&Pattern) -> usize| parts.iter().map(|part| size(&part.pattern)).sum::<usize>();
        let mut offsets = Buffer::for_overwrite(&device, total(Pattern::rows) + 1)?;
        let mut indices = Buffer::for_overwrite(&device, total(Pattern::nnz))?;
        let mut values = Buffer::for_overwrite(&device, total(Pattern::nnz))?;
        let mut row = 0;
        let mut entry = 0usize;
        for Compressed { pattern, values: own, .. } in parts {
            offsets
                .write(row, &self.shift_down(pattern.offsets().to_device(&device)?, entry.wrapping_neg())?)?;
            indices.write(entry, pattern.indices())?;
            values.write(entry, own)?;
            (row, entry) = (row + pattern.rows(), entry + pattern.nnz());
        }
        Ok(Compressed::new(Pattern::from_canonical(cols, offsets, indices), values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::dispatch;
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
            for most in [0, 3, 10] {
                let attempt = |part: &Compressed<f64>| {
                    if part.pattern.nnz() > most { Ok(None) } else { backend.try_spgemm(part, &a) }
                };
                assert_eq!(
                    backend.spgemm_in_parts(&a, &a, attempt)?.to_host()?,
                    backend.spgemm(&a, &a)?.to_host()?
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
