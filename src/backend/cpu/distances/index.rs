//! The inverted index on the CPU, and how it is built. Time and memory are linear in the corpus's
//! entries and rows, but for a sort of the rows.

use std::array;
use std::ops::Range;

use rayon::prelude::*;

use super::ranking::Key;
use super::rows::nonzeros;
use crate::algebra::hints::Side;
use crate::algebra::interval::Interval;
use crate::algebra::measure::{CPU_TILE, Estimator};
use crate::algebra::number::Real;
use crate::algebra::split::{Arithmetic, FIELDS, Summary};
use crate::backend::cpu::structure::sort_with_positions;
use crate::backend::cpu::views::{CompressedView, cut};
use crate::backend::distances::Purpose;
use crate::data::compressed::Compressed;
use crate::error::{Result, check_size};
use crate::runtime::host;

/// Rows that are ruled out together. Judging a group costs about as much as sweeping this many sums.
pub(super) const GROUP: usize = 64;

/// A run with this many postings gets a place for every slot. Adding it is then vector code, and
/// it takes at most three times the bytes of its `f32` entries.
const DENSE_RUN: usize = CPU_TILE * 7 / 16;

pub(super) fn arithmetic<T>() -> Arithmetic {
    Arithmetic { narrow_result: size_of::<T>() == size_of::<f32>(), narrow_work: false, fixed_point: false }
}

pub(super) struct Group {
    pub(super) ranges: Summary<Interval<f64>>,
    pub(super) first_id: u32,
}

/// The postings of one tile, column after column: a row's slot in the tile, and its transformed value.
struct Tile {
    slots: Vec<u16>,
    values: Vec<f64>,
}

/// Where a tile keeps the postings of one column.
#[derive(Clone, Copy)]
struct Run {
    tile: u32,
    start: u32,
    end: u32,
}

pub(super) struct CpuIndex {
    /// The columns that have postings, rising, and where the runs of each start.
    columns: Vec<u32>,
    column_runs: Vec<u32>,
    runs: Vec<Run>,
    tiles: Vec<Tile>,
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
        let (view, (rows, width)) = (CompressedView::new(corpus), corpus.pattern.shape());
        // Each row's nonzero values, transformed, from where its entries start.
        let (mut transformed, mut summaries) =
            (host::zeros::<f64>(corpus.pattern.nnz())?, host::with_capacity(rows)?);
        summaries.par_extend(
            cut(&mut transformed, corpus.pattern.offsets().host())?.into_par_iter().enumerate().map(
                |(row, values)| {
                    let count = values
                        .iter_mut()
                        .zip(nonzeros(view, row))
                        .map(|(slot, (_, value))| *slot = value)
                        .count();
                    estimator
                        .prepare(arithmetic::<T>(), Side::Corpus, &mut values[..count], width as f64)
                        .summary
                },
            ),
        );

        let (field, sign) = (estimator.layout().order_field, if similarity { -1.0 } else { 1.0 });
        let mut order = host::tabulate(rows, |row| Key::new(sign * summaries[row][field], row as u32))?;
        if purpose == Purpose::Search {
            order.par_sort_unstable();
        }
        let ids = host::tabulate(rows, |position| order[position].row)?;
        let summaries = host::tabulate(rows, |position| summaries[ids[position] as usize])?;
        let groups = summaries
            .par_chunks(GROUP)
            .zip(ids.par_chunks(GROUP))
            .map(|(summaries, ids)| Group::new(summaries, ids))
            .collect();

        let entries_of = |row: usize| {
            nonzeros(view, row)
                .map(|(column, _)| column)
                .zip(transformed[view.pattern.entries(row)].iter().copied())
        };
        let tiles = ids
            .par_chunks(CPU_TILE)
            .with_max_len(1)
            .enumerate()
            .map(|(tile, ids)| Tile::build(tile as u32, ids, width, entries_of));
        let (tiles, runs): (Vec<_>, Vec<_>) = tiles.collect::<Result<Vec<_>>>()?.into_iter().unzip();

        let (run_columns, runs): (Vec<u32>, Vec<Run>) = runs.into_iter().flatten().unzip();
        let sorted = sort_with_positions(&run_columns, width)?;
        let (mut columns, mut column_runs) = (Vec::new(), vec![0]);
        for of_column in sorted.chunk_by(|a, b| a[0] == b[0]) {
            columns.push(of_column[0][0]);
            column_runs.push(column_runs[column_runs.len() - 1] + of_column.len() as u32);
        }
        let runs = host::tabulate(runs.len(), |at| runs[sorted[at][1] as usize])?;
        Ok(Self { columns, column_runs, runs, tiles, ids, summaries, groups })
    }

    pub(super) fn bytes(&self) -> usize {
        let directory =
            size_of_val(&self.columns[..]) + size_of_val(&self.column_runs[..]) + size_of_val(&self.runs[..]);
        let postings: usize =
            self.tiles.iter().map(|tile| size_of_val(&tile.slots[..]) + size_of_val(&tile.values[..])).sum();
        directory
            + postings
            + size_of_val(&self.ids[..])
            + size_of_val(&self.summaries[..])
            + size_of_val(&self.groups[..])
    }

    /// The runs of a column, one for each tile that has it.
    pub(super) fn runs(&self, column: u32) -> Range<usize> {
        self.columns
            .binary_search(&column)
            .map_or(0..0, |at| self.column_runs[at] as usize..self.column_runs[at + 1] as usize)
    }

    /// The postings of a column in a tile, if it has any. Drops the runs before that tile's.
    #[inline]
    pub(super) fn advance(&self, runs: &mut Range<usize>, tile: usize) -> Option<(&[u16], &[f64])> {
        runs.start += self.runs[runs.clone()].iter().take_while(|run| (run.tile as usize) < tile).count();
        let run = self.runs[runs.clone()].first().filter(|run| run.tile as usize == tile)?;
        let (Tile { slots, values }, postings) = (&self.tiles[tile], run.start as usize..run.end as usize);
        Some((&slots[postings.clone()], &values[postings]))
    }
}

impl Tile {
    /// Also returns each run, with its column.
    fn build<E: Iterator<Item = (u32, f64)>>(
        number: u32,
        ids: &[u32],
        width: usize,
        entries_of: impl Fn(usize) -> E,
    ) -> Result<(Self, Vec<(u32, Run)>)> {
        let count = ids.iter().map(|&id| entries_of(id as usize).count()).sum();
        let (mut columns, mut listed) = (host::with_capacity(count)?, host::with_capacity(count)?);
        for (slot, &id) in (0u16..).zip(ids) {
            for (column, value) in entries_of(id as usize) {
                columns.push(column);
                listed.push((slot, value));
            }
        }
        let sorted = sort_with_positions(&columns, width)?;
        let by_column = || sorted.chunk_by(|a, b| a[0] == b[0]);
        let places = |length: usize| if length >= DENSE_RUN { CPU_TILE } else { length };

        let size = by_column().map(|entries| places(entries.len())).sum();
        check_size("the number of postings in one tile of the index", size)?;
        let (mut tile, mut runs, mut start) =
            (Self { slots: host::zeros(size)?, values: host::with_capacity(size)? }, Vec::new(), 0);
        tile.values.resize(size, f64::NAN);
        for entries in by_column() {
            let length = places(entries.len());
            for (at, &[_, entry]) in entries.iter().enumerate() {
                let (slot, value) = listed[entry as usize];
                let at = start + if length == CPU_TILE { slot.into() } else { at };
                (tile.slots[at], tile.values[at]) = (slot, value);
            }
            runs.push((
                entries[0][0],
                Run { tile: number, start: start as u32, end: (start + length) as u32 },
            ));
            start += length;
        }
        Ok((tile, runs))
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
