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
use crate::backend::cuda::tuning::COLLECTED_ITEMS;
use crate::backend::cuda::views::RawPattern;
use crate::backend::distances::{Corpus, Request};
use crate::backend::structure::{Structure, key_bits};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::launch::{Argument, Plain};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::session::Session;
use crate::runtime::host;

pub(super) fn search<T: Real>(
    session: &Session,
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
                    c"collect",
                    batch.grid(0),
                    (Plain(batch.task(session)?), request, &mut found),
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
    let (offsets, ids, distances) =
        (session.upload_pageable(&offsets)?, session.alloc(total)?, session.alloc(total)?);
    let mut result =
        Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() };
    for (range, items) in batches.into_iter().flat_map(|batch| ranges_that_fit(&counts, batch, capacity)) {
        let found = whole.take().map_or_else(|| collect(range, items), Ok)?;
        found.store(session, items, corpus.measure.similarity, &mut result)?;
    }
    Ok(result)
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

    /// Sorts the `count` items that were collected, and moves them into the result.
    fn store<T: Real>(
        mut self,
        session: &Session,
        count: usize,
        similarity: bool,
        result: &mut Neighbors<T>,
    ) -> Result<()> {
        // A kernel finds the same rows each time. Were it to find fewer, the sort would read garbage.
        assert_eq!(session.item(&self.total, 0)?, count as u64, "a search repeats exactly");
        self.fields.iter_mut().for_each(|field| field.truncate(count));
        let [queries, rows, low, high] = &self.fields;
        let [_, by_row] = session.sort_pairs(rows.gpu(), None, key_bits(result.corpus_rows))?;
        let mut order = Buffer::from(by_row);
        for (field, bits) in [(low, u32::BITS), (high, u32::BITS), (queries, key_bits(self.counts.len()))] {
            if field.len() > 0 {
                let [_, next] = session.sort_pairs(
                    session.gather_indices(field, &order)?.gpu(),
                    Some(order.gpu()),
                    bits,
                )?;
                order = next.into();
            }
        }
        session.exclusive_sum(&mut self.counts)?;
        let Neighbors { offsets, ids, distances, .. } = result;
        let arguments =
            (&mut self, order.gpu(), count as u32, offsets.gpu(), ids.gpu_mut(), distances.gpu_mut());
        // SAFETY: all `count` items were written, and the kernel keeps each inside its query's list.
        unsafe { session.for_each(&results_source::<T>(similarity), c"store_collected", count, arguments) }
    }
}

/// `Collector` of `ranking.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct RawCollector<'a> {
    total: Ptr<'a, u64>,
    arrays: [Ptr<'a, u32>; 5],
    first_query: u32,
    capacity: u32,
}

impl RawCollector<'_> {
    pub(super) const UNUSED: Self =
        Self { total: Ptr::NULL, arrays: [Ptr::NULL; 5], first_query: 0, capacity: 0 };
}

impl<'a> Argument<'a> for &'a mut Collected {
    type Raw = RawCollector<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let (first_query, capacity) = (self.first_query as u32, self.fields[0].len() as u32);
        let [a, b, c, d] = self.fields.each_mut().map(|field| session.write(field.gpu_mut()));
        let arrays = [session.write(&mut self.counts)?, a?, b?, c?, d?];
        Ok(RawCollector { total: session.write(&mut self.total)?, arrays, first_query, capacity })
    }
}

/// `Selection` of `ranking.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RawSelection<'a> {
    excluded: RawPattern<'a>,
    radius: f64,
    first_excluded: u32,
    first_self: u32,
}

impl<'a, T: Real> Argument<'a> for &'a Request<'a, T> {
    type Raw = RawSelection<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let (excluded, first_excluded) = self.excluded.unzip();
        Ok(RawSelection {
            excluded: excluded.lower(session)?,
            radius: self.radius.map_or(f64::NAN, Into::into),
            first_excluded: first_excluded.unwrap_or(0) as u32,
            first_self: self.first_self.and_then(|row| row.try_into().ok()).unwrap_or(u32::MAX),
        })
    }
}
