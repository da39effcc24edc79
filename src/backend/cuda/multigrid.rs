//! [`Multigrid`]: `kernels/multigrid.cu`.

use super::Cuda;
use super::structure::marked_positions;
use crate::backend::multigrid::{Multigrid, Smoothing};
use crate::backend::structure::Structure;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::multigrid::{
    DECIDE_ROOTS, FIND_STRONGEST, FIRST_KEYS, JOIN_AGGREGATES, MARK_ROOTS, MOVE_WEAK, MultigridCu,
    NUMBER_ROOTS, ROW_SCALES, SMOOTH, SPREAD_KEYS,
};
use crate::runtime::cuda::readback::read_back;
use crate::runtime::cuda::{ByValue, Ptr, Source};
use crate::scalar::Scalar;

pub(super) fn source<T: Scalar>() -> Source<MultigridCu, T> {
    Source::with_values("")
}

impl Multigrid for Cuda {
    fn row_scales<T: Scalar>(&self, a: &Compressed<T>, longest: usize) -> Result<Buffer<T>> {
        let mut scales = self.alloc::<T>(a.pattern.rows())?;
        // SAFETY: each row has a scale.
        unsafe {
            self.for_each(&source::<T>(), ROW_SCALES, a.pattern.rows(), (a, longest as u64, &mut scales))?
        };
        Ok(scales.into())
    }

    fn strong_values<T: Scalar>(
        &self,
        a: &Compressed<T>,
        diagonal: &Buffer<T>,
        share: f64,
    ) -> Result<Buffer<T>> {
        let (source, size, diagonal) = (&source::<T>(), a.pattern.rows(), diagonal.gpu());
        let (mut strongest, mut values) = (self.alloc::<f64>(size)?, self.alloc::<T>(a.pattern.nnz())?);
        // SAFETY: the matrix is square, and each array has an item for each row or each entry.
        unsafe {
            self.for_each(source, FIND_STRONGEST, size, (a, diagonal, &mut strongest))?;
            self.for_each(source, MOVE_WEAK, size, (a, diagonal, &strongest, share, &mut values))?;
        }
        Ok(values.into())
    }

    fn aggregate<T: Scalar>(&self, graph: &Pattern) -> Result<Compressed<T>> {
        let (source, size) = (&source::<T>(), graph.rows());
        let (mut keys, mut near, mut marks) =
            (self.alloc::<u32>(size)?, self.alloc::<u32>(size)?, self.alloc::<u32>(size + 1)?);
        let (mut of_roots, mut columns) = (self.zeros::<u32>(size)?, self.alloc::<u32>(size)?);
        let mut values = self.alloc::<T>(size)?;
        // SAFETY: the graph is square, each array has an item for each vertex, and the roots are vertices.
        let count = unsafe {
            self.for_each(source, FIRST_KEYS, size, (graph, &mut keys))?;
            loop {
                self.for_each(source, SPREAD_KEYS, size, (graph, &keys, &mut near))?;
                let decide = |is_open: Ptr<u32>| {
                    self.for_each(source, DECIDE_ROOTS, size, (graph, &near, &mut keys, is_open))
                };
                if read_back(self, 1, decide)? == [0] {
                    break;
                }
            }
            self.for_each(source, MARK_ROOTS, size + 1, (&keys, size as u32, &mut marks))?;
            let roots = marked_positions(self, marks)?;
            self.for_each(
                source,
                NUMBER_ROOTS,
                roots.len(),
                (roots.gpu(), roots.len() as u32, &mut of_roots),
            )?;
            self.for_each(source, SPREAD_KEYS, size, (graph, &of_roots, &mut near))?;
            self.for_each(source, JOIN_AGGREGATES, size, (graph, &near, &mut columns, &mut values))?;
            roots.len()
        };
        let pattern = Pattern::from_canonical(count.max(1), self.sequence(size + 1)?, columns.into());
        Ok(Compressed::new(pattern, Buffer::from(values)))
    }

    fn smooth<T: Scalar>(&self, step: &Smoothing<T>, x: &mut Buffer<T>) -> Result<()> {
        let (cells, width, product) = (x.len(), step.width(x) as u32, step.product.map(Buffer::gpu));
        let arguments = (
            ByValue(step.weight),
            step.scales.gpu(),
            step.b.gpu(),
            product,
            cells as u64,
            width,
            x.gpu_mut(),
        );
        // SAFETY: the blocks have that many cells, and each of their rows has a scale.
        unsafe { self.for_each(&source::<T>(), SMOOTH, cells, arguments) }
    }
}
