//! [`Sparsify`]: `kernels/sparsify.cu`. Each cell is read at most twice.

use super::tuning::WARP;
use super::typed_source;
use crate::algebra::predicate::Keep;
use crate::backend::sparsify::{Sparsify, check_kept};
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::compiler::Source;
use crate::runtime::cuda::launch::Plain;
use crate::runtime::cuda::memory::Ptr;
use crate::runtime::cuda::session::Session;
use crate::scalar::Scalar;

/// `SPAN` of the kernels.
const SPAN: usize = 1024;

pub(super) fn source<T: Scalar>(keep: &Keep<T>) -> Source {
    typed_source::<T>("sparsify.cu", &keep.code.text)
}

impl Sparsify for Session {
    fn kept_cells<T: Scalar>(&self, values: DenseView<T>, keep: &Keep<T>) -> Result<Pattern> {
        let (source, (rows, cols)) = (source(keep), values.shape());
        let per_row = cols.div_ceil(SPAN);
        let (mut starts, mut total) = (self.zeros::<u32>(rows * per_row + 1)?, self.zeros::<u64>(1)?);
        let list_kept = |starts: Ptr<u32>, total: Ptr<u64>, indices: Ptr<u32>| {
            let arguments = (Plain(keep.code.parameters), values, per_row as u32, starts, total, indices);
            // SAFETY: `starts` has an item for each span. Both passes run one compiled predicate on
            // cells that are borrowed throughout, so the second lists as many as the first counted.
            unsafe { self.for_each(&source, c"list_kept", rows * per_row * WARP, arguments) }
        };

        list_kept(self.write(&mut starts)?, self.write(&mut total)?, Ptr::NULL)?;
        let count = self.item(&total, 0)? as usize;
        check_kept(count)?;
        self.exclusive_sum(&mut starts)?;
        let (mut offsets, mut indices) = (self.alloc::<u32>(rows + 1)?, self.alloc::<u32>(count)?);
        list_kept(self.read(&starts)?, Ptr::NULL, self.write(&mut indices)?)?;
        // SAFETY: `starts` has an item for each span, and one more.
        unsafe {
            self.for_each(
                &source,
                c"pick_offsets",
                rows + 1,
                (&starts, rows as u32, per_row as u32, &mut offsets),
            )?
        };
        Ok(Pattern::from_canonical(cols, offsets.into(), indices.into()))
    }

    fn values_at<T: Scalar>(&self, values: DenseView<T>, pattern: &Pattern) -> Result<Buffer<T>> {
        let (count, source) = (pattern.nnz(), source(&Keep::<T>::nonzero()));
        let mut out = self.alloc::<T>(count)?;
        // SAFETY: the shapes agree, and `out` has an item for each entry.
        unsafe { self.for_each(&source, c"values_at", count, (values, pattern, count as u32, &mut out))? };
        Ok(out.into())
    }
}
