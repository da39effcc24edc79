//! The results of a search as one unordered list: `Collector` of `kernels/lib/ranking.cuh`.

use std::ops::Range;

use super::results;
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::primitives::{exclusive_sum, sort_pairs};
use crate::backend::structure::{Structure, key_bits};
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::results::STORE_COLLECTED;
use crate::runtime::cuda::{Argument, GpuBuffer, Ptr, Session, twin};

/// The arrays of a `Collector`.
pub(super) struct Collected {
    first_query: usize,
    total: GpuBuffer<u64>,
    counts: GpuBuffer<u32>,
    /// For each item: its query, its row, and the low and the high half of its rank.
    fields: [Buffer<u32>; 4],
}

impl Collected {
    pub(super) fn new<T>(session: &Session, queries: Range<usize>, capacity: usize) -> Result<Self> {
        let high_halves = if size_of::<T>() > size_of::<u32>() { capacity } else { 0 };
        let [a, b, c, d] =
            [capacity, capacity, capacity, high_halves].map(|len| session.alloc(len).map(Buffer::from));
        let (total, counts) = (session.zeros(1)?, session.zeros(queries.len())?);
        Ok(Self { first_query: queries.start, total, counts, fields: [a?, b?, c?, d?] })
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<u32>() * (self.counts.len() + self.fields.iter().map(Buffer::len).sum::<usize>())
    }

    /// How many rows each query has found.
    pub(super) fn counts(&self, session: &Session) -> Result<Vec<u32>> {
        session.download(&self.counts, 0..self.counts.len())
    }

    /// Sorts the items, whose counts add up to `count` and fit the capacity, and moves them into the result.
    pub(super) fn store<T: Real>(
        mut self,
        session: &Cuda,
        count: usize,
        similarity: bool,
        result: &mut Neighbors<T>,
    ) -> Result<()> {
        self.fields.iter_mut().for_each(|field| field.truncate(count));
        let [queries, rows, low, high] = &self.fields;
        let [_, by_row] = sort_pairs(session, rows.gpu(), None, key_bits(result.corpus_rows))?;
        let mut order = Buffer::from(by_row);
        for (field, bits) in [(low, u32::BITS), (high, u32::BITS), (queries, key_bits(self.counts.len()))] {
            if field.len() > 0 {
                let [_, next] = sort_pairs(
                    session,
                    session.gather_indices(field, &order)?.gpu(),
                    Some(order.gpu()),
                    bits,
                )?;
                order = next.into();
            }
        }
        exclusive_sum(session, &mut self.counts)?;
        let Neighbors { offsets, ids, distances, .. } = result;
        let arguments =
            (&mut self, order.gpu(), count as u32, offsets.gpu(), ids.gpu_mut(), distances.gpu_mut());
        // SAFETY: all `count` items were written, and the kernel keeps each inside its query's list.
        unsafe { session.for_each(&results::source::<T>(similarity), STORE_COLLECTED, count, arguments) }
    }
}

twin! {
    /// `Collector` of `ranking.cuh`.
    #[derive(Default)]
    pub(super) struct RawCollector<'a> as Collector {
        total: Ptr<'a, u64>,
        counts: Ptr<'a, u32>,
        queries: Ptr<'a, u32>,
        rows: Ptr<'a, u32>,
        low_ranks: Ptr<'a, u32>,
        high_ranks: Ptr<'a, u32>,
        first_query: u32,
        capacity: u32,
    }
}

impl<'a> Argument<'a> for &'a mut Collected {
    type Raw = RawCollector<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let [queries, rows, low_ranks, high_ranks] = &mut self.fields;
        Ok(RawCollector {
            first_query: self.first_query as u32,
            capacity: queries.len() as u32,
            total: session.write(&mut self.total)?,
            counts: session.write(&mut self.counts)?,
            queries: session.write(queries.gpu_mut())?,
            rows: session.write(rows.gpu_mut())?,
            low_ranks: session.write(low_ranks.gpu_mut())?,
            high_ranks: session.write(high_ranks.gpu_mut())?,
        })
    }
}
