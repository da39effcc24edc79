//! The primitives of [`Structure`]: `kernels/structure.cu` and `kernels/values.cu`.

use bytemuck::Pod;

use super::Cuda;
use super::primitives::{exclusive_sum, sort_pairs};
use super::tuning::{BLOCK, WARP};
use crate::backend::structure::{Indices, Sorted, Structure, key_bits};
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::structure::StructureCu;
use crate::runtime::cuda::kernels::values::ValuesCu;
use crate::runtime::cuda::{GpuBuffer, Session, Source, kernels};
use crate::scalar::Scalar;

pub(super) fn source() -> Source<StructureCu> {
    Source::new("")
}

pub(super) fn values_source<T: Scalar>() -> Source<ValuesCu, T> {
    Source::with_values("")
}

pub(super) fn indices_source() -> Source<ValuesCu, u32> {
    Source::new("typedef unsigned int Value;")
}

/// The marked positions, and then their bound. `marks` holds 0 or 1 for each position, and a
/// last 0; it is left holding the number of marks before each position.
fn list_marked(session: &Session, marks: &mut GpuBuffer<u32>) -> Result<GpuBuffer<u32>> {
    let count = marks.len() - 1;
    exclusive_sum(session, marks)?;
    let mut positions = session.alloc(session.item(marks, count)? as usize + 1)?;
    let arguments = (&*marks, count as u32, &mut positions);
    // SAFETY: every rank is at most the last one, which sized `positions`.
    unsafe { session.for_each(&source(), kernels::structure::LIST_MARKED, count + 1, arguments)? };
    Ok(positions)
}

/// The marked positions. `marks` holds 0 or 1 for each position, and a last 0.
pub(super) fn marked_positions(session: &Session, mut marks: GpuBuffer<u32>) -> Result<Indices> {
    let mut positions = list_marked(session, &mut marks)?;
    positions.truncate(positions.len() - 1);
    Ok(positions.into())
}

fn gather_with<T: Pod>(
    session: &Session,
    source: &Source<ValuesCu, T>,
    items: &Buffer<T>,
    positions: &Indices,
) -> Result<Buffer<T>> {
    let count = positions.len();
    let mut out = session.alloc::<T>(count)?;
    let arguments = (items.gpu(), items.len() as u64, positions.gpu(), count as u32, &mut out);
    // SAFETY: the lengths are the arrays' own, and the kernel checks each position.
    unsafe { session.for_each(source, kernels::values::GATHER, count, arguments)? };
    Ok(out.into())
}

impl Structure for Cuda {
    fn sequence(&self, count: usize) -> Result<Indices> {
        let mut numbers = self.alloc::<u32>(count)?;
        // SAFETY: the count is the array's own.
        unsafe {
            self.for_each(&source(), kernels::structure::SEQUENCE, count, (&mut numbers, count as u32))?
        };
        Ok(numbers.into())
    }

    fn expand(&self, offsets: &Indices, entries: usize) -> Result<Indices> {
        let mut rows = self.alloc::<u32>(entries)?;
        let arguments = (offsets.gpu(), offsets.len() as u32 - 1, entries as u32, &mut rows);
        // SAFETY: the offsets rise from 0 to `entries`, the length of `rows`.
        unsafe { self.for_each(&source(), kernels::structure::EXPAND, entries, arguments)? };
        Ok(rows.into())
    }

    fn compress(&self, rows: &Indices, count: usize) -> Result<Indices> {
        let mut offsets = self.alloc::<u32>(count + 1)?;
        let arguments = (rows.gpu(), rows.len() as u32, count as u32, &mut offsets);
        // SAFETY: the counts are the arrays' own.
        unsafe { self.for_each(&source(), kernels::structure::COMPRESS, count + 1, arguments)? };
        Ok(offsets.into())
    }

    fn shift_down(&self, mut offsets: Indices, amount: usize) -> Result<Indices> {
        let count = offsets.len();
        let arguments = (offsets.gpu_mut(), count as u32, amount as u32);
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&source(), kernels::structure::SHIFT_DOWN, count, arguments)? };
        Ok(offsets)
    }

    fn sort(&self, keys: &Indices, bound: usize) -> Result<Sorted> {
        let [keys, order] = sort_pairs(self, keys.gpu(), None, key_bits(bound))?.map(Buffer::from);
        Ok(Sorted { keys, order })
    }

    fn is_canonical(&self, rows: &Indices, cols: &Indices) -> Result<bool> {
        let mut disordered = self.zeros::<u32>(1)?;
        let arguments = (rows.gpu(), cols.gpu(), rows.len() as u32, &mut disordered);
        // SAFETY: both arrays have that length.
        unsafe { self.for_each(&source(), kernels::structure::CHECK_ORDER, rows.len(), arguments)? };
        Ok(self.item(&disordered, 0)? == 0)
    }

    fn find_runs(&self, rows: &Indices, cols: &Indices) -> Result<Indices> {
        let mut marks = self.alloc::<u32>(rows.len() + 1)?;
        let arguments = (rows.gpu(), cols.gpu(), rows.len() as u32, &mut marks);
        // SAFETY: both arrays have that length, and `marks` one more.
        unsafe { self.for_each(&source(), kernels::structure::MARK_RUNS, rows.len() + 1, arguments)? };
        list_marked(self, &mut marks).map(Buffer::from)
    }

    fn gather_indices(&self, items: &Indices, positions: &Indices) -> Result<Indices> {
        gather_with(self, &indices_source(), items, positions)
    }

    fn gather<T: Scalar>(&self, values: &Buffer<T>, positions: &Indices) -> Result<Buffer<T>> {
        gather_with(self, &values_source::<T>(), values, positions)
    }

    fn sum_runs<T: Scalar>(&self, values: &Buffer<T>, starts: &Indices) -> Result<Buffer<T>> {
        let runs = starts.len() - 1;
        let mut sums = self.alloc::<T>(runs)?;
        let arguments = (values.gpu(), starts.gpu(), runs as u32, &mut sums);
        // SAFETY: the starts strictly rise to the number of values.
        unsafe { self.for_each(&values_source::<T>(), kernels::values::SUM_RUNS, runs, arguments)? };
        Ok(sums.into())
    }

    fn scatter<T: Scalar>(
        &self,
        rows: &Indices,
        cols: &Indices,
        values: &Buffer<T>,
        to: DenseViewMut<T>,
    ) -> Result<()> {
        assert!(rows.len() == values.len() && cols.len() == values.len(), "each value has coordinates");
        let arguments = (rows.gpu(), cols.gpu(), values.gpu(), values.len() as u32, to);
        // SAFETY: the three arrays have that length, and the kernel checks each coordinate.
        unsafe { self.for_each(&values_source::<T>(), kernels::values::SCATTER, values.len(), arguments) }
    }

    fn copy_matrix<T: Scalar>(&self, from: DenseView<T>, to: DenseViewMut<T>) -> Result<()> {
        let squares = from.window.rows.div_ceil(WARP) * from.window.cols.div_ceil(WARP);
        // SAFETY: the views have one shape, and lie in different buffers.
        unsafe {
            self.for_each(&values_source::<T>(), kernels::values::COPY_MATRIX, squares * BLOCK, (from, to))
        }
    }

    fn kronecker(&self, a: &Pattern, b: &Pattern) -> Result<(Pattern, [Indices; 2])> {
        let (rows, entries) = (a.rows() * b.rows(), a.nnz() * b.nnz());
        let (mut offsets, mut indices) = (self.alloc::<u32>(rows + 1)?, self.alloc::<u32>(entries)?);
        let (mut in_a, mut in_b) = (self.alloc::<u32>(entries)?, self.alloc::<u32>(entries)?);
        let arguments = (a, b, &mut offsets, &mut indices, &mut in_a, &mut in_b);
        // SAFETY: the product is within the limits of size, and the arrays have its sizes.
        unsafe { self.for_each(&source(), kernels::structure::KRONECKER, entries.max(rows + 1), arguments)? };
        Ok((
            Pattern::from_canonical(a.cols() * b.cols(), offsets.into(), indices.into()),
            [in_a.into(), in_b.into()],
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::dense::DenseMatrix;
    use crate::runtime::device::Device;

    #[test]
    #[ignore = "needs a GPU"]
    fn gather_and_scatter_stay_inside_their_arrays() {
        let device = Device::cuda(0).unwrap();
        let session = Cuda::new(device.gpu().unwrap()).unwrap();
        let upload = |items: &[u32]| Buffer::from(session.upload(items).unwrap());
        let positions = upload(&[1, u32::MAX, 2]);
        assert_eq!(
            session.gather_indices(&upload(&[7, 8]), &positions).unwrap().to_vec().unwrap(),
            [8, 0, 0]
        );

        let values = session.upload(&[1.0f32, 2.0, 3.0]).unwrap().into();
        let mut matrix = DenseMatrix::zeros(&device, (2, 2)).unwrap();
        session.scatter(&upload(&[0; 3]), &positions, &values, matrix.view_mut()).unwrap();
        assert_eq!(matrix.to_vec().unwrap(), [0.0, 1.0, 0.0, 0.0]);
    }
}
