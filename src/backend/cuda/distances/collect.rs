//! Search for lists of any length: collect what passes, sort it, and keep each query's first `k`.
//!
//! A first pass counts each query's rows, so that the result is sized, or refused, before it is
//! allocated. If what it found fits the scratch, that is all. If not, queries are collected again
//! in ranges that do fit.

use std::ops::Range;

use super::batch::{Batch, batches};
use super::index::{GpuIndex, Kernels};
use super::{results_source, rows};
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::primitives::{exclusive_sum, sort_pairs};
use crate::backend::cuda::tuning::COLLECTED_ITEMS;
use crate::backend::cuda::views::RawPattern;
use crate::backend::distances::{Corpus, Request};
use crate::backend::structure::{Structure, key_bits};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{Result, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels;
use crate::runtime::cuda::launch::Argument;
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::NONE;
use crate::runtime::cuda::twin::twin;
use crate::runtime::host;

pub(super) fn search<T: Real>(
    session: &Cuda,
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    index: Option<&GpuIndex>,
    request: &Request<T>,
) -> Result<Neighbors<T>> {
    let (corpus_rows, batches) = (corpus.rows.pattern.rows(), batches(&queries.pattern)?);
    let capacity = COLLECTED_ITEMS.max(corpus_rows).min(queries.pattern.rows() * corpus_rows);
    let collect = |range: Range<usize>, capacity| {
        let mut found = Collected::new::<T>(session, range.clone(), capacity)?;
        if let Some(index) = index {
            let (program, batch) = (
                index.program::<T>(session, Kernels::Collect)?,
                Batch::new(session, queries, range, &corpus.rows, index)?,
            );
            // SAFETY: the batch is prepared for this index, and the collector for its queries.
            unsafe {
                session.launch(
                    program,
                    kernels::index_collect::COLLECT,
                    batch.grid(0),
                    (batch.task(session)?, request, &mut found),
                )?
            };
        } else {
            rows::collect(session, queries, range, corpus, request, &mut found)?;
        }
        Ok(found)
    };

    let (mut counts, mut whole) = (host::with_capacity(queries.pattern.rows())?, None);
    for range in &batches {
        let found = collect(range.clone(), if batches.len() == 1 { capacity } else { 0 })?;
        counts
            .extend(session.download(&found.counts, 0..range.len())?.into_iter().map(|count| count as usize));
        whole = (batches.len() == 1 && counts.iter().sum::<usize>() <= capacity).then_some(found);
    }

    let offsets = request.list_offsets(counts.iter().map(|&count| count.min(request.k)))?;
    let total = offsets[counts.len()] as usize;
    let (offsets, ids, distances) = (session.upload(&offsets)?, session.alloc(total)?, session.alloc(total)?);
    let mut result =
        Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() };
    for (range, items) in batches.into_iter().flat_map(|batch| ranges_that_fit(&counts, batch, capacity)) {
        let collect_again = || {
            let found = collect(range.clone(), items)?;
            let found_counts = session.download(&found.counts, 0..range.len())?;
            check_repeated(&counts[range.clone()], &found_counts).map(|()| found)
        };
        let found = whole.take().map_or_else(collect_again, Ok)?;
        found.store(session, items, corpus.measure.similarity, &mut result)?;
    }
    Ok(result)
}

/// The first pass sized each query's list. Were the second to find fewer rows, part of a list would
/// stay unwritten; were it to find more, some would be lost.
fn check_repeated(first: &[usize], second: &[u32]) -> Result<()> {
    ensure!(
        first.iter().copied().eq(second.iter().map(|&count| count as usize)),
        "the metric's formula gave different results for the same rows in two passes of one search"
    );
    Ok(())
}

/// Cuts queries into ranges whose counts add up to at most `capacity`, which none alone passes.
fn ranges_that_fit(counts: &[usize], queries: Range<usize>, capacity: usize) -> Vec<(Range<usize>, usize)> {
    let mut ranges: Vec<(Range<usize>, usize)> = Vec::new();
    for query in queries {
        match ranges.last_mut() {
            Some((range, items)) if *items + counts[query] <= capacity => {
                (range.end, *items) = (query + 1, *items + counts[query])
            }
            _ => ranges.push((query..query + 1, counts[query])),
        }
    }
    ranges
}

/// The arrays of a `Collector`.
pub(super) struct Collected {
    first_query: usize,
    total: GpuBuffer<u64>,
    counts: GpuBuffer<u32>,
    /// For each item: its query, its row, and the low and the high half of its rank.
    fields: [Buffer<u32>; 4],
}

impl Collected {
    fn new<T>(session: &Session, queries: Range<usize>, capacity: usize) -> Result<Self> {
        let high_halves = if size_of::<T>() > size_of::<u32>() { capacity } else { 0 };
        let [a, b, c, d] =
            [capacity, capacity, capacity, high_halves].map(|len| session.alloc(len).map(Buffer::from));
        let (total, counts) = (session.zeros(1)?, session.zeros(queries.len())?);
        Ok(Self { first_query: queries.start, total, counts, fields: [a?, b?, c?, d?] })
    }

    /// Sorts the items, whose counts add up to `count` and fit the capacity, and moves them into the result.
    fn store<T: Real>(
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
        unsafe {
            session.for_each(
                &results_source::<T>(similarity),
                kernels::results::STORE_COLLECTED,
                count,
                arguments,
            )
        }
    }
}

twin! {
    /// `Collector` of `ranking.cuh`.
    pub(crate) struct RawCollector<'a> as Collector {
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

impl RawCollector<'_> {
    pub(super) const UNUSED: Self = Self {
        total: Ptr::NULL,
        counts: Ptr::NULL,
        queries: Ptr::NULL,
        rows: Ptr::NULL,
        low_ranks: Ptr::NULL,
        high_ranks: Ptr::NULL,
        first_query: 0,
        capacity: 0,
    };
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

twin! {
    /// `Selection` of `ranking.cuh`.
    pub(crate) struct RawSelection<'a> as Selection {
        excluded: RawPattern<'a>,
        radius: f64,
        first_excluded: u32,
        first_self: u32,
    }
}

impl<'a, T: Real> Argument<'a> for &'a Request<'a, T> {
    type Raw = RawSelection<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let (excluded, first_excluded) = self.excluded.unzip();
        Ok(RawSelection {
            excluded: excluded.lower(session)?,
            radius: self.radius.map_or(f64::NAN, Into::into),
            first_excluded: first_excluded.unwrap_or(0) as u32,
            first_self: self.first_self.and_then(|row| row.try_into().ok()).unwrap_or(NONE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_pass_that_finds_other_counts_is_an_error() {
        check_repeated(&[2, 0, 1], &[2, 0, 1]).unwrap();
        for second in [[1, 0, 1], [2, 1, 1], [1, 1, 1]] {
            assert!(check_repeated(&[2, 0, 1], &second).is_err(), "{second:?}");
        }
    }
}
