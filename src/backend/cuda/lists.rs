//! [`Lists`]: `kernels/merge.cu`. A merge is one radix sort of all items: by row, by rank, and then by query.

use super::primitives::{exclusive_sum, sort_pairs};
use super::{Cuda, typed_source};
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::backend::lists::{Lists, Slack};
use crate::backend::stack::concatenated;
use crate::backend::structure::{Indices, Sorted, Structure, key_bits};
use crate::data::neighbors::Neighbors;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::merge::{CAP_LENGTHS, FILL, FIND_RADII, PICK_ITEMS, RANK_ITEMS, SPREAD};
use crate::runtime::cuda::source::Source;
use crate::runtime::cuda::twin::Value;

pub(super) fn source<T: Real>(similarity: bool) -> Source {
    typed_source::<T>("merge.cu", &format!("constexpr bool SIMILARITY = {similarity};"))
}

/// Sorts items, which are in some order already, stably by the low `bits` of one more key.
fn sort_again(backend: &Cuda, sorted: Sorted, keys: &Indices, bits: u32) -> Result<Sorted> {
    let keys = backend.gather_indices(keys, &sorted.order)?;
    let [keys, order] = sort_pairs(backend, keys.gpu(), Some(sorted.order.gpu()), bits)?.map(Buffer::from);
    Ok(Sorted { keys, order })
}

impl Lists for Cuda {
    fn merge<T: Real>(
        &self,
        parts: [&Neighbors<T>; 2],
        request: &Request<T>,
        similarity: bool,
    ) -> Result<Neighbors<T>> {
        let source = source::<T>(similarity);
        let [first, second] = parts;
        let queries = first.len();
        let count = first.total() + second.total();
        check_size("the number of neighbors to merge (search fewer queries at a time)", count)?;
        let ids = concatenated(&[&first.ids, &second.ids])?;
        let distances = concatenated(&[&first.distances, &second.distances])?;
        let list_of = |part: &Neighbors<T>| self.expand(&part.offsets, part.total());
        let mut lists = concatenated(&[&list_of(first)?, &list_of(second)?])?;

        let mut low = self.alloc::<u32>(count)?;
        let mut high = self.alloc::<u32>(count)?;
        let radius = Value(request.radius_or_nan());
        let arguments =
            (distances.gpu(), count as u32, radius, queries as u32, lists.gpu_mut(), &mut low, &mut high);
        // SAFETY: each array has `count` items.
        unsafe { self.for_each(&source, RANK_ITEMS, count, arguments)? };
        let mut sorted = self.sort(&ids, first.corpus_rows)?;
        for ranks in [low, high].into_iter().take(size_of::<T>() / size_of::<u32>()) {
            sorted = sort_again(self, sorted, &ranks.into(), u32::BITS)?;
        }
        let sorted = sort_again(self, sorted, &lists, key_bits(queries + 1))?;

        let starts = self.compress(&sorted.keys, queries)?;
        let mut offsets = self.alloc::<u32>(queries + 1)?;
        let arguments = (starts.gpu(), queries as u32, request.k as u32, &mut offsets);
        // SAFETY: both arrays have an item for each query, and one more.
        unsafe { self.for_each(&source, CAP_LENGTHS, queries + 1, arguments)? };
        exclusive_sum(self, &mut offsets)?;
        let total = self.item(&offsets, queries)? as usize;
        request.check_result_size(total)?;

        let mut items = self.alloc::<u32>(total)?;
        let arguments =
            (sorted.order.gpu(), starts.gpu(), &offsets, queries as u32, total as u32, &mut items);
        // SAFETY: the offsets rise from 0 to `total`, and no list is longer than its sorted items.
        unsafe { self.for_each(&source, PICK_ITEMS, total, arguments)? };
        let items = Buffer::from(items);
        Ok(Neighbors {
            corpus_rows: first.corpus_rows,
            offsets: offsets.into(),
            ids: self.gather_indices(&ids, &items)?,
            distances: self.gather(&distances, &items)?,
        })
    }

    fn radii<T: Real>(&self, best: &Neighbors<T>, request: &Request<T>, slack: Slack) -> Result<Buffer<T>> {
        let queries = best.len();
        let mut radii = self.alloc::<T>(queries)?;
        let arguments = (
            best.offsets.gpu(),
            best.distances.gpu(),
            queries as u32,
            request.k as u32,
            Value(request.radius_or_nan()),
            slack.relative,
            slack.absolute,
            &mut radii,
        );
        // SAFETY: the offsets are the lists' own, and `k` is at least 1, so a full list has a last item.
        unsafe { self.for_each(&source::<T>(false), FIND_RADII, queries, arguments)? };
        Ok(radii.into())
    }

    fn filled<T: Real>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut items = self.alloc::<T>(len)?;
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&source::<T>(false), FILL, len, (&mut items, len as u64, Value(value)))? };
        Ok(items.into())
    }

    fn spread<T: Real>(
        &self,
        own: &Buffer<T>,
        numbering: &Numbering,
        removed: Option<&Bitmap>,
        all: &mut Buffer<T>,
    ) -> Result<()> {
        let count = own.len();
        let rows = numbering.len();
        let width = all.len() / (count / rows);
        let arguments =
            (own.gpu(), count as u64, rows as u32, Some(numbering), removed, width as u32, all.gpu_mut());
        // SAFETY: both arrays hold the same queries, and every number is below the width.
        unsafe { self.for_each(&source::<T>(false), SPREAD, count, arguments) }
    }
}
