//! [`Lists`]: `kernels/merge.cu`. A merge sorts the new lists, and then finds each item's place by bisection.

use super::Cuda;
use super::primitives::{exclusive_sum, sort_pairs};
use super::tuning::LONGEST_COUNTED_LIST;
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::backend::lists::{Lists, Slack};
use crate::backend::structure::{Indices, Sorted, Structure, key_bits};
use crate::data::neighbors::Neighbors;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::merge::{
    FIND_RADII, MEASURE_MERGED, MergeCu, ORDER_BY_COUNTING, PAD, PLACE_ITEMS, RANK_ITEMS, SPREAD,
};
use crate::runtime::cuda::launch::Argument;
use crate::runtime::cuda::memory::Ptr;
use crate::runtime::cuda::source::Source;
use crate::runtime::cuda::twin::{ByValue, twin};

pub(super) fn source<T: Real>(similarity: bool) -> Source<MergeCu, T> {
    Source::with_values(&format!("constexpr bool SIMILARITY = {similarity};"))
}

twin! {
    /// `Lists` of `merge.cu`.
    pub(super) struct RawLists<'a, T> as Lists {
        offsets: Ptr<'a, u32>,
        ids: Ptr<'a, u32>,
        distances: Ptr<'a, T>,
        order: Ptr<'a, u32>,
        queries: u32,
        total: u32,
    }
}

impl<'a, T: Real> RawLists<'a, T> {
    fn new(session: &'a Cuda, lists: &'a Neighbors<T>, order: Option<&'a Indices>) -> Result<Self> {
        Ok(Self {
            offsets: session.read(lists.offsets.gpu())?,
            ids: session.read(lists.ids.gpu())?,
            distances: session.read(lists.distances.gpu())?,
            order: order.map(|order| order.gpu()).lower(session)?,
            queries: lists.len() as u32,
            total: lists.total() as u32,
        })
    }
}

/// The item at each place once every list is sorted. No list is longer than `k`.
fn order_of<T: Real>(
    session: &Cuda,
    source: &Source<MergeCu, T>,
    lists: &Neighbors<T>,
    k: usize,
) -> Result<Indices> {
    let count = lists.total();
    let raw = RawLists::new(session, lists, None)?;
    if k <= LONGEST_COUNTED_LIST {
        let mut order = session.alloc::<u32>(count)?;
        // SAFETY: a list's rows differ, so its items take each of its places once.
        unsafe { session.for_each(source, ORDER_BY_COUNTING, count, (raw, &mut order))? };
        return Ok(order.into());
    }

    let mut low = session.alloc::<u32>(count)?;
    let mut high = session.alloc::<u32>(count)?;
    // SAFETY: both arrays have an item for each of the lists'.
    unsafe { session.for_each(source, RANK_ITEMS, count, (raw, &mut low, &mut high))? };
    let mut sorted = session.sort(&lists.ids, lists.corpus_rows)?;
    for ranks in [low, high].into_iter().take(size_of::<T>() / size_of::<u32>()) {
        sorted = sort_again(session, sorted, &ranks.into(), u32::BITS)?;
    }
    let queries = session.expand(&lists.offsets, count)?;
    Ok(sort_again(session, sorted, &queries, key_bits(lists.len()))?.order)
}

/// Sorts items, which are in some order already, stably by the low `bits` of one more key.
fn sort_again(session: &Cuda, sorted: Sorted, keys: &Indices, bits: u32) -> Result<Sorted> {
    let keys = session.gather_indices(keys, &sorted.order)?;
    let [keys, order] = sort_pairs(session, keys.gpu(), Some(sorted.order.gpu()), bits)?.map(Buffer::from);
    Ok(Sorted { keys, order })
}

impl Lists for Cuda {
    fn merge<T: Real>(
        &self,
        [best, found]: [&Neighbors<T>; 2],
        request: &Request<T>,
        similarity: bool,
    ) -> Result<Neighbors<T>> {
        let source = source::<T>(similarity);
        let queries = best.len();
        let count = best.total() + found.total();
        check_size("the number of neighbors to merge (search fewer queries at a time)", count)?;
        let order = order_of(self, &source, found, request.k)?;
        let old = RawLists::new(self, best, None)?;
        let new = RawLists::new(self, found, Some(&order))?;

        let mut offsets = self.alloc::<u32>(queries + 1)?;
        let arguments = (old, new, request.k as u32, ByValue(request.radius_or_nan()), &mut offsets);
        // SAFETY: both parts have a list for each query, and there is a length for each, and one more.
        unsafe { self.for_each(&source, MEASURE_MERGED, queries + 1, arguments)? };
        exclusive_sum(self, &mut offsets)?;
        let total = self.item(&offsets, queries)? as usize;
        request.check_result_size(total)?;

        let mut ids = self.alloc::<u32>(total)?;
        let mut distances = self.alloc::<T>(total)?;
        for (own, other) in [(old, new), (new, old)] {
            let arguments = (own, other, &offsets, &mut ids, &mut distances);
            // SAFETY: the offsets rise from 0 to `total`. No two kept keys are equal, so each place is filled once.
            unsafe { self.for_each(&source, PLACE_ITEMS, own.total as usize, arguments)? };
        }
        let corpus_rows = best.corpus_rows;
        Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
    }

    fn radii<T: Real>(&self, best: &Neighbors<T>, request: &Request<T>, slack: Slack) -> Result<Buffer<T>> {
        let queries = best.len();
        let mut radii = self.alloc::<T>(queries)?;
        let arguments = (
            best.offsets.gpu(),
            best.distances.gpu(),
            queries as u32,
            request.k as u32,
            ByValue(request.radius_or_nan()),
            slack.relative,
            slack.absolute,
            &mut radii,
        );
        // SAFETY: the offsets are the lists' own, and `k` is at least 1, so a full list has a last item.
        unsafe { self.for_each(&source::<T>(false), FIND_RADII, queries, arguments)? };
        Ok(radii.into())
    }

    fn pad<T: Real>(&self, lists: &Neighbors<T>, k: usize, worst: T) -> Result<Neighbors<T>> {
        let total = lists.len() * k;
        let mut offsets = self.alloc::<u32>(lists.len() + 1)?;
        let mut ids = self.alloc::<u32>(total)?;
        let mut distances = self.alloc::<T>(total)?;
        let raw = RawLists::new(self, lists, None)?;
        let arguments = (raw, k as u32, ByValue(worst), &mut offsets, &mut ids, &mut distances);
        // SAFETY: there are `k` places for each list, and an offset for each and one more.
        unsafe { self.for_each(&source::<T>(false), PAD, total + 1, arguments)? };
        Ok(Neighbors::with_padding(offsets.into(), ids.into(), distances.into()))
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
