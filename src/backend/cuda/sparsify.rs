//! [`Sparsify`]: `kernels/sparsify.cu`. Each cell is read at most twice.

use super::Cuda;
use super::primitives::exclusive_sum;
use super::tuning::WARP;
use crate::algebra::predicate::Keep;
use crate::backend::sparsify::{Sparsify, check_kept};
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::sparsify::SparsifyCu;
use crate::runtime::cuda::{Ptr, Source, constants, kernels};
use crate::scalar::Scalar;

/// The cells of a row that one warp tests.
const SPAN: usize = 1024;

pub(super) fn source<T: Scalar>(keep: &Keep<T>) -> Source<SparsifyCu, T> {
    Source::with_values(&keep.code.text).with(constants![SPAN])
}

impl Sparsify for Cuda {
    fn kept_cells<T: Scalar>(&self, values: DenseView<T>, keep: &Keep<T>) -> Result<Pattern> {
        let source = source(keep);
        let (rows, cols) = values.shape();
        let per_row = cols.div_ceil(SPAN);
        let mut starts = self.zeros::<u32>(rows * per_row + 1)?;
        let mut total = self.zeros::<u64>(1)?;
        let list_kept = |starts: Ptr<u32>, total: Ptr<u64>, indices: Ptr<u32>| {
            let arguments = (keep.code.parameters, values, per_row as u32, starts, total, indices);
            // SAFETY: `starts` has an item for each span and one more, and in the second pass a span
            // writes only the places that it counted in the first.
            unsafe { self.for_each(&source, kernels::sparsify::LIST_KEPT, rows * per_row * WARP, arguments) }
        };

        list_kept(self.write(&mut starts)?, self.write(&mut total)?, Ptr::NULL)?;
        let count = self.item(&total, 0)? as usize;
        check_kept(count)?;
        exclusive_sum(self, &mut starts)?;
        let mut offsets = self.alloc::<u32>(rows + 1)?;
        let mut indices = self.alloc::<u32>(count)?;
        list_kept(self.read(&starts)?, Ptr::NULL, self.write(&mut indices)?)?;
        let arguments = (&starts, rows as u32, per_row as u32, &mut offsets);
        // SAFETY: `starts` has an item for each span, and one more.
        unsafe { self.for_each(&source, kernels::sparsify::PICK_OFFSETS, rows + 1, arguments)? };
        Ok(Pattern::from_canonical(cols, offsets.into(), indices.into()))
    }

    fn values_at<T: Scalar>(&self, values: DenseView<T>, pattern: &Pattern) -> Result<Buffer<T>> {
        let count = pattern.nnz();
        let source = source(&Keep::<T>::nonzero());
        let mut out = self.alloc::<T>(count)?;
        let arguments = (values, pattern, count as u32, &mut out);
        // SAFETY: the shapes agree, and `out` has an item for each entry.
        unsafe { self.for_each(&source, kernels::sparsify::VALUES_AT, count, arguments)? };
        Ok(out.into())
    }
}
