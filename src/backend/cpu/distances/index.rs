//! The inverted index on the CPU, and how it is built. Time and memory are linear in the corpus's
//! entries and rows, but for a sort of the rows.

use std::array;
use std::ops::Range;

use rayon::prelude::*;

use super::rows::nonzeros;
use crate::algebra::interval::Interval;
use crate::algebra::measure::{CPU_TILE, Estimator};
use crate::algebra::number::Real;
use crate::algebra::split::{Arithmetic, FIELDS, Side, Summary};
use crate::backend::cpu::Cpu;
use crate::backend::cpu::structure::sort_with_positions;
use crate::backend::cpu::views::{CompressedView, cut};
use crate::backend::distances::{Directory, Purpose, list_offsets};
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// Rows that are ruled out together. Judging a group costs about as much as sweeping this many sums.
pub(super) const GROUP: usize = 64;

pub(super) fn arithmetic<T>() -> Arithmetic {
    Arithmetic { narrow_result: size_of::<T>() == size_of::<f32>(), narrow_work: false, fixed_point: false }
}

pub(super) struct Group {
    pub(super) ranges: Summary<Interval<f64>>,
    pub(super) first_id: u32,
}

pub(super) struct CpuIndex {
    directory: Directory,
    /// A posting is a row's slot in its tile, and its transformed value.
    slots: Vec<u16>,
    values: Vec<f64>,
    /// The row at each position.
    pub(super) ids: Vec<u32>,
    pub(super) summaries: Vec<Summary<f64>>,
    pub(super) groups: Vec<Group>,
}

impl CpuIndex {
    pub(super) fn build<T: Real>(
        corpus: &Compressed<T>,
        estimator: &dyn Estimator,
        similarity: bool,
        purpose: Purpose,
    ) -> Result<Self> {
        let (view, (rows, columns)) = (CompressedView::new(corpus), corpus.pattern.shape());
        let lengths = host::tabulate(rows, |row| nonzeros(view, row).count())?;
        let starts = list_offsets(lengths.iter().copied())?;
        let entries = starts[rows] as usize;

        let (mut transformed, mut summaries) = (host::zeros::<f64>(entries)?, host::with_capacity(rows)?);
        summaries.par_extend(cut(&mut transformed, &starts)?.into_par_iter().enumerate().map(
            |(row, values)| {
                values.iter_mut().zip(nonzeros(view, row)).for_each(|(slot, (_, value))| *slot = value);
                estimator.prepare(arithmetic::<T>(), Side::Corpus, values, columns as f64).summary
            },
        ));

        let mut ids = host::tabulate(rows, |row| row as u32)?;
        if purpose == Purpose::Search {
            let (field, sign) = (estimator.layout().order_field, if similarity { -1.0 } else { 1.0 });
            let key = |&id: &u32| sign * summaries[id as usize][field];
            ids.par_sort_by(|a, b| key(a).total_cmp(&key(b)));
        }
        let summaries = host::tabulate(rows, |position| summaries[ids[position] as usize])?;
        let groups = summaries
            .chunks(GROUP)
            .zip(ids.chunks(GROUP))
            .map(|(summaries, ids)| Group::new(summaries, ids))
            .collect();

        // The entries in the index's order of rows; a stable sort by column makes them postings.
        let (mut listed_columns, mut listed) = (host::with_capacity(entries)?, host::with_capacity(entries)?);
        for (position, &id) in ids.iter().enumerate() {
            listed_columns.extend(nonzeros(view, id as usize).map(|(column, _)| column));
            listed
                .extend((starts[id as usize]..starts[id as usize + 1]).map(|entry| [position as u32, entry]));
        }
        let sorted = sort_with_positions(&listed_columns, columns)?;
        let postings =
            host::tabulate(entries, |at| listed[sorted[at][1] as usize].map(|number: u32| number as usize))?;
        let tiles = host::tabulate(entries, |at| (postings[at][0] / CPU_TILE) as u32)?;
        Ok(Self {
            directory: Directory::new(
                &Cpu,
                &host::tabulate(entries, |at| sorted[at][0])?.into(),
                &tiles.into(),
            )?,
            slots: host::tabulate(entries, |at| (postings[at][0] % CPU_TILE) as u16)?,
            values: host::tabulate(entries, |at| transformed[postings[at][1]])?,
            ids,
            summaries,
            groups,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        let postings = size_of_val(&self.slots[..]) + size_of_val(&self.values[..]);
        let rows =
            size_of_val(&self.ids[..]) + size_of_val(&self.summaries[..]) + size_of_val(&self.groups[..]);
        self.directory.bytes() + postings + rows
    }

    /// The runs of a column, one for each tile that has it.
    pub(super) fn runs(&self, column: u32) -> Range<usize> {
        let starts = self.directory.column_runs.host();
        self.directory
            .columns
            .host()
            .binary_search(&column)
            .map_or(0..0, |at| starts[at] as usize..starts[at + 1] as usize)
    }

    /// The postings of a column in a tile, if it has any. Drops the runs up to that tile's.
    #[inline]
    pub(super) fn advance(&self, runs: &mut Range<usize>, tile: usize) -> Option<(&[u16], &[f64])> {
        let (tiles, starts) = (self.directory.run_tiles.host(), self.directory.run_starts.host());
        runs.start += tiles[runs.clone()].iter().take_while(|&&own| (own as usize) < tile).count();
        let run = runs.clone().next().filter(|&run| tiles[run] as usize == tile)?;
        let postings = starts[run] as usize..starts[run + 1] as usize;
        Some((&self.slots[postings.clone()], &self.values[postings]))
    }
}

impl Group {
    fn new(summaries: &[Summary<f64>], ids: &[u32]) -> Self {
        let range = |field: usize| {
            let values = || summaries.iter().map(move |summary| summary[field]);
            Interval {
                low: values().fold(f64::INFINITY, f64::min),
                high: values().fold(f64::NEG_INFINITY, f64::max),
            }
        };
        Self {
            ranges: array::from_fn::<_, FIELDS, _>(range),
            first_id: ids.iter().copied().fold(u32::MAX, u32::min),
        }
    }
}
