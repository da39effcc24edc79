//! A segment is some rows of an index, their numbers and, while it is loaded, their engine.
//! It never changes, so the clones of an index share it.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::lazy_engine::LazyEngine;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::{Corpus, Purpose};
use crate::backend::engine::{Choice, Engine};
use crate::backend::selection::Selection;
use crate::backend::stack;
use crate::backend::structure::Structure;
use crate::data::compressed::{Compressed, Csr};
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;

/// An engine takes at most this many times the bytes of its rows, and this many bytes for each row.
pub(super) const ENGINE_FACTOR: usize = 3;
const ENGINE_ROW_BYTES: usize = 16;

/// What the engines of an index are built with.
#[derive(Clone)]
pub(super) struct Setup {
    pub(super) device: Device,
    pub(super) measure: Arc<Measure>,
    pub(super) choice: Choice,
    pub(super) is_lazy: bool,
    /// Has a search by radius go through a join wherever it can, with room for so many of the corpus's entries at a
    /// time. The library leaves both to the planner.
    pub(super) forced_join: Option<usize>,
    /// The columns that engines have. It may be more than the index has, to leave room for widening.
    pub(super) width: usize,
}

struct Body<T> {
    /// On the index's device if there is an engine, and else there or on the host.
    rows: Compressed<T>,
    numbering: Numbering,
    engine: Option<Box<dyn Engine<T>>>,
}

/// It has at least one row.
#[derive(Clone)]
pub(super) struct Segment<T> {
    body: Arc<Body<T>>,
    /// How many of its rows were removed. The index's bitmap says which.
    pub(super) removed: usize,
}

impl<T: Real> Segment<T> {
    /// A segment that is not loaded, and has no removed row.
    pub(super) fn new(rows: Compressed<T>, numbering: Numbering) -> Self {
        Self { body: Arc::new(Body { rows, numbering, engine: None }), removed: 0 }
    }

    pub(super) fn rows(&self) -> &Compressed<T> {
        &self.body.rows
    }

    /// Whether its rows are this very matrix.
    pub(super) fn holds(&self, matrix: &Csr<T>) -> bool {
        Arc::ptr_eq(&matrix.0.values, &self.rows().values)
    }

    pub(super) fn numbering(&self) -> &Numbering {
        &self.body.numbering
    }

    pub(super) fn engine(&self) -> Option<&dyn Engine<T>> {
        self.body.engine.as_deref()
    }

    pub(super) fn loaded_engine(&self) -> &dyn Engine<T> {
        self.engine().expect("a segment is loaded before it is searched")
    }

    /// The number of rows, removed ones included.
    pub(super) fn len(&self) -> usize {
        self.numbering().len()
    }

    pub(super) fn live(&self) -> usize {
        self.len() - self.removed
    }

    /// Tells segments apart, and whether one still exists, without keeping its memory.
    pub(super) fn identity(&self) -> Weak<dyn Any + Send + Sync> {
        Arc::<Body<T>>::downgrade(&self.body)
    }

    pub(super) fn rows_bytes(&self) -> usize {
        matrix_bytes::<T>(self.len(), self.rows().pattern.nnz())
    }

    /// The memory that it takes now.
    pub(super) fn held_bytes(&self) -> usize {
        self.rows_bytes() + self.engine().map_or(0, |engine| engine.bytes())
    }

    /// The most memory that it could take once loaded, whatever its engine.
    pub(super) fn most_bytes(&self) -> usize {
        most_bytes::<T>(self.len(), self.rows().pattern.nnz())
    }

    /// The most memory that it could take once loaded, with the engine that it has if it has one.
    pub(super) fn loaded_bytes(&self) -> usize {
        self.engine().map_or(self.most_bytes(), |engine| self.held_bytes() + engine.bytes_to_come())
    }

    /// The same rows on the index's device, with an engine.
    pub(super) fn loaded(&self, setup: &Setup) -> Result<Self> {
        if self.engine().is_some() {
            return Ok(self.clone());
        }
        let rows = self.rows().to_device(&setup.device)?.with_cols(setup.width);
        let corpus = Corpus { rows, measure: setup.measure.clone() };
        let engine = match setup.is_lazy {
            true => {
                Box::new(LazyEngine::new(corpus.clone(), setup.choice, self.most_bytes() - self.rows_bytes()))
            }
            false => corpus.engine(Purpose::Search, setup.choice)?,
        };
        let body = Body { rows: corpus.rows, numbering: self.numbering().clone(), engine: Some(engine) };
        Ok(Self { body: Arc::new(body), removed: self.removed })
    }

    /// The same rows on a device, without an engine.
    pub(super) fn unloaded(&self, device: &Device) -> Result<Self> {
        if self.engine().is_none() && self.rows().device() == *device {
            return Ok(self.clone());
        }
        Ok(Self {
            removed: self.removed,
            ..Self::new(self.rows().to_device(device)?, self.numbering().clone())
        })
    }

    /// Lists of its rows, one for each query, with their distances by the direct path.
    pub(super) fn scored(
        &self,
        measure: &Arc<Measure>,
        queries: &Compressed<T>,
        offsets: Buffer<u32>,
        ids: Buffer<u32>,
    ) -> Result<Neighbors<T>> {
        let device = offsets.device();
        let pairs = Pattern::from_canonical(self.len(), offsets.to_device(&device)?, ids.to_device(&device)?);
        let corpus = Corpus { rows: self.rows().clone(), measure: measure.clone() };
        Ok(Neighbors {
            corpus_rows: self.len(),
            offsets,
            ids,
            distances: corpus.pair_distances(queries, &pairs)?,
        })
    }

    /// The rows of neighboring segments that were not removed. There must be one.
    pub(super) fn merged(segments: &[Self], setup: &Setup, removed: Option<&Bitmap>) -> Result<Self> {
        let largest = segments.iter().max_by_key(|segment| segment.rows_bytes());
        let device = largest.map_or_else(Device::cpu, |segment| segment.rows().device());
        let mut numbers = host::with_capacity(segments.iter().map(Self::live).sum())?;
        let mut blocks = Vec::new();
        for segment in segments {
            let rows = segment.live_rows(0..segment.len(), removed, &mut numbers)?;
            blocks.push(rows.to_device(&device)?.with_cols(setup.width));
        }
        let rows = dispatch!(device, |backend| stack::rows(backend, &blocks.iter().collect::<Vec<_>>()))?;
        Ok(Self::new(rows, Numbering::new(&setup.device, numbers)?))
    }

    /// The rows of a range that were not removed. Their numbers are appended to `numbers`, which has room.
    pub(super) fn live_rows(
        &self,
        range: Range<usize>,
        removed: Option<&Bitmap>,
        numbers: &mut Vec<u32>,
    ) -> Result<Compressed<T>> {
        let is_live = |&row: &u32| !removed.is_some_and(|removed| removed.contains(self.numbering().of(row)));
        let mut chosen = host::with_capacity(range.len())?;
        chosen.extend((range.start as u32..range.end as u32).filter(is_live));
        numbers.extend(chosen.iter().map(|&row| self.numbering().of(row)));
        match chosen.len() {
            all if all == self.len() => Ok(self.rows().clone()),
            all if all == range.len() => {
                dispatch!(self.rows().device(), |backend| backend.slice_rows(self.rows(), range))
            }
            _ => self.select(chosen),
        }
    }

    /// A segment of those of its rows that have one of these rising numbers. It is loaded if this one is.
    pub(super) fn restricted(&self, wanted: &[u32], setup: &Setup) -> Result<Option<Self>> {
        let Some((rows, numbers)) = self.rows_among(wanted)? else { return Ok(None) };
        let part = Self::new(rows, Numbering::new(&setup.device, numbers)?);
        if self.engine().is_some() { part.loaded(setup).map(Some) } else { Ok(Some(part)) }
    }

    /// Those of its rows that have one of these rising numbers, and their numbers, if there are any.
    pub(super) fn rows_among(&self, wanted: &[u32]) -> Result<Option<(Compressed<T>, Vec<u32>)>> {
        let numbering = self.numbering();
        let wanted = &wanted[wanted.partition_point(|&number| number < numbering.first())..];
        let wanted = &wanted[..wanted.partition_point(|&number| number <= numbering.last())];
        let mut chosen = host::with_capacity(wanted.len())?;
        chosen.extend(wanted.iter().filter_map(|&number| numbering.find(number)));
        if chosen.is_empty() {
            return Ok(None);
        }
        let numbers = host::tabulate(chosen.len(), |at| numbering.of(chosen[at]))?;
        Ok(Some((self.select(chosen)?, numbers)))
    }

    fn select(&self, chosen: Vec<u32>) -> Result<Compressed<T>> {
        let device = self.rows().device();
        let chosen = Buffer::from_vec(&device, chosen)?;
        dispatch!(device, |backend| backend.select_rows(self.rows(), &chosen))
    }

    /// Its live rows as segments that are not loaded, by [`ranges_within`](Self::ranges_within). Each is made when it is
    /// asked for.
    pub(super) fn pieces_within<'a>(
        &'a self,
        limit: usize,
        setup: &'a Setup,
        removed: Option<&'a Bitmap>,
    ) -> Result<impl Iterator<Item = Result<Self>> + 'a> {
        let piece = move |range: Range<usize>| {
            let mut numbers = host::with_capacity(range.len())?;
            let rows = self.live_rows(range, removed, &mut numbers)?;
            (!numbers.is_empty())
                .then(|| Ok(Self::new(rows, Numbering::new(&setup.device, numbers)?)))
                .transpose()
        };
        Ok(self.ranges_within(limit)?.into_iter().map(piece).filter_map(Result::transpose))
    }

    /// Cuts the rows into ranges of about one size, each of which could take at most `limit` bytes once
    /// loaded, or is one row.
    fn ranges_within(&self, limit: usize) -> Result<Vec<Range<usize>>> {
        let offsets = self.rows().pattern.offsets().to_vec()?;
        let bytes =
            |start: usize, end: usize| most_bytes::<T>(end - start, (offsets[end] - offsets[start]) as usize);
        let even = self.most_bytes() / self.most_bytes().div_ceil(limit);
        let mut ranges = Vec::new();
        let mut start = 0;
        for end in 1..=self.len() {
            if end == self.len() || bytes(start, end) >= even || bytes(start, end + 1) > limit {
                ranges.push(std::mem::replace(&mut start, end)..end);
            }
        }
        Ok(ranges)
    }
}

fn matrix_bytes<T>(rows: usize, entries: usize) -> usize {
    (rows + entries) * size_of::<u32>() + entries * size_of::<T>()
}

/// The most memory that a segment of this size could take once loaded.
pub(super) fn most_bytes<T>(rows: usize, entries: usize) -> usize {
    (1 + ENGINE_FACTOR) * matrix_bytes::<T>(rows, entries) + ENGINE_ROW_BYTES * rows
}
