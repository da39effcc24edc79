//! Reading an index's rows back.

use std::ops::Range;

use super::neighbor_index::NeighborIndex;
use crate::algebra::number::Real;
use crate::backend::{dispatch, stack};
use crate::data::compressed::{Compressed, Csr};
use crate::data::pattern::Pattern;
use crate::data::view::check_range;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

impl<T: Real> NeighborIndex<T> {
    /// The rows with these numbers, on the index's device. A removed one is empty. An index with
    /// [weights](Self::weights) gives them as weighed.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex};
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32, 2.0, 5.0])?;
    /// let mut index = NeighborIndex::new(&points, Metric::Manhattan)?;
    /// index.remove(&[1])?;
    /// assert_eq!(index.slice_rows(1..3)?.to_dense()?.to_vec()?, [0.0, 5.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<Csr<T>> {
        check_range("rows", &rows, self.shape.0)?;
        let device = self.device();
        let mut numbers = host::with_capacity(rows.len())?;
        let mut blocks = Vec::new();
        for segment in &self.segments {
            let own = segment.numbering().count_below(rows.start)..segment.numbering().count_below(rows.end);
            if !own.is_empty() {
                let live = segment.live_rows(own, self.removed.as_ref(), &mut numbers)?;
                blocks.push(live.to_device(&device)?.with_cols(self.shape.1));
            }
        }
        if blocks.is_empty() {
            return Compressed::empty(&device, (rows.len(), self.shape.1)).map(Csr);
        }
        check_size("the number of entries", blocks.iter().map(|block| block.pattern.nnz()).sum())?;
        let live = dispatch!(device, |backend| stack::rows(backend, &blocks.iter().collect::<Vec<_>>()))?;
        if numbers.len() == rows.len() {
            return Ok(Csr(live));
        }

        let ends = live.pattern.offsets().to_vec()?;
        let offset =
            |row: usize| ends[numbers.partition_point(|&number| (number as usize) < rows.start + row)];
        let offsets = Buffer::from_vec(&device, host::tabulate(rows.len() + 1, offset)?)?;
        let pattern =
            Pattern::from_canonical(self.shape.1, offsets, live.pattern.indices().to_device(&device)?);
        Ok(Csr(Compressed::new(pattern, live.values)))
    }
}
