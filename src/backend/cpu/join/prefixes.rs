//! Building [`Prefixes`].

use rayon::prelude::*;

use crate::backend::cpu::short_sort::{self, SHORT_ROW};
use crate::backend::cpu::views::CompressedView;
use crate::backend::join::{COUNTED_ENTRIES, LEVELS, Prefixes, SKETCH_BYTES, SKETCH_UNIT, Threshold};
use crate::backend::structure::offsets_of;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// The sketches of this many neighboring postings are stored byte by byte, so that one byte of each fills a cache
/// line.
pub(super) const TILE: usize = 64;
pub(super) type SketchTile = [[u8; TILE]; SKETCH_BYTES];

type Sketch = [u8; SKETCH_BYTES];

/// A thread takes at least this many rows.
const ROWS_PER_TASK: usize = 256;

/// Neighboring entries that are counted together.
const COUNTED_RUN: usize = 1024;

pub(super) fn tiles(prefixes: &Prefixes) -> &[SketchTile] {
    bytemuck::cast_slice(prefixes.sketches.host())
}

pub(crate) fn column_ranks(pattern: &Pattern) -> Result<Vec<u32>> {
    let mut counts = host::zeros::<u32>(pattern.cols())?;
    let runs =
        pattern.indices().host().chunks(COUNTED_RUN).step_by(pattern.nnz().div_ceil(COUNTED_ENTRIES).max(1));
    runs.flatten().for_each(|&column| counts[column as usize] += 1);
    let mut order = host::tabulate(counts.len(), |column| u64::from(counts[column]) << 32 | column as u64)?;
    order.par_sort_unstable();
    (0..).zip(order).for_each(|(rank, key)| counts[key as u32 as usize] = rank);
    Ok(counts)
}

pub(super) fn build(rows: &Compressed<f32>, ranks: &[u32], threshold: Threshold) -> Result<Prefixes> {
    let rows = ranked(rows, ranks)?;
    let view = CompressedView::new(&rows);
    let lengths = host::tabulate(rows.pattern.rows(), |row| prefix_length(view.row(row).1, threshold))?;
    let starts = offsets_of(lengths.into_iter(), |_| Ok(()))?;
    let count = starts[starts.len() - 1] as usize;

    // Each posting as its key, its position in the order of rows, and its row.
    let mut postings = host::for_overwrite::<[u32; 3]>(count)?;
    let mut sketches = host::for_overwrite::<Sketch>(count)?;
    let parts = host::cut(&mut postings, &starts)?.into_par_iter().zip(host::cut(&mut sketches, &starts)?);
    parts.enumerate().with_min_len(ROWS_PER_TASK).for_each(|(row, (postings, sketches))| {
        describe(view.row(row), threshold, sketches, |at, key| {
            postings[at] = [key, starts[row] + at as u32, row as u32]
        });
    });
    postings.par_sort_unstable_by_key(|&[key, position, _]| u64::from(key) << 32 | u64::from(position));

    let mut tiles = host::for_overwrite::<u8>(count.div_ceil(TILE) * size_of::<SketchTile>())?;
    bytemuck::cast_slice_mut(&mut tiles).par_iter_mut().zip(postings.par_chunks(TILE)).for_each(
        |(tile, postings)| {
            // All are fetched before any is taken apart, so that the cache misses overlap.
            let mut fetched = [[0; SKETCH_BYTES]; TILE];
            fetched
                .iter_mut()
                .zip(postings)
                .for_each(|(sketch, posting)| *sketch = sketches[posting[1] as usize]);
            transpose(&fetched, tile);
        },
    );
    let entry = |at: usize| {
        let [_, position, row] = postings[at];
        view.pattern.entries(row as usize).start as u32 + (position - starts[row as usize])
    };
    Ok(Prefixes {
        keys: host::tabulate(count, |at| postings[at][0])?.into(),
        owners: host::tabulate(count, |at| postings[at][2])?.into(),
        entries: host::tabulate(count, entry)?.into(),
        sketches: tiles.into(),
        rows,
    })
}

/// The rows with each column replaced by its rank, and sorted by that.
fn ranked(rows: &Compressed<f32>, ranks: &[u32]) -> Result<Compressed<f32>> {
    let view = CompressedView::new(rows);
    let offsets = rows.pattern.offsets().host();
    let (mut indices, mut values) =
        (host::for_overwrite::<u32>(rows.pattern.nnz())?, host::for_overwrite::<f32>(rows.pattern.nnz())?);
    let parts = host::cut(&mut indices, offsets)?.into_par_iter().zip(host::cut(&mut values, offsets)?);
    let sort = |entries: &mut Vec<u64>, (row, (indices, values)): (usize, (&mut [u32], &mut [f32]))| {
        let (columns, given) = view.row(row);
        if columns.len() <= SHORT_ROW {
            let (mut keys, mut places) = ([0; SHORT_ROW], [0; SHORT_ROW]);
            keys.iter_mut().zip(columns).for_each(|(key, &column)| *key = ranks[column as usize]);
            short_sort::places(&keys[..columns.len()], &mut places);
            for ((&value, &key), &place) in given.iter().zip(&keys).zip(&places) {
                (indices[place as usize], values[place as usize]) = (key, value);
            }
            return Ok(());
        }
        entries.clear();
        host::reserve(entries, columns.len())?;
        let packed = |(&column, value): (&u32, &f32)| {
            u64::from(ranks[column as usize]) << 32 | u64::from(value.to_bits())
        };
        entries.extend(columns.iter().zip(given).map(packed));
        entries.sort_unstable();
        for (entry, (index, value)) in entries.iter().zip(indices.iter_mut().zip(values)) {
            (*index, *value) = ((entry >> 32) as u32, f32::from_bits(*entry as u32));
        }
        Result::Ok(())
    };
    parts.enumerate().with_min_len(ROWS_PER_TASK).try_for_each_init(Vec::new, sort)?;
    let pattern = Pattern::from_canonical(ranks.len(), host::copy(offsets)?.into(), indices.into());
    Ok(Compressed::new(pattern, Buffer::from(values)))
}

fn prefix_length(values: &[f32], threshold: Threshold) -> usize {
    let mut rest = 0.0;
    let passes = |&value: &f32| {
        rest += f64::from(value).powi(2);
        rest > threshold.rest()
    };
    values.iter().rposition(passes).map_or(0, |last| last + 1)
}

/// Fills in the sketches of a row's prefix, and gives `keep` the position and the key of each of its postings.
fn describe(
    (ranks, values): (&[u32], &[f32]),
    threshold: Threshold,
    sketches: &mut [Sketch],
    mut keep: impl FnMut(usize, u32),
) {
    let bucket = |rank: u32| 1 + rank as usize % (SKETCH_BYTES - 1);
    // This rounds up, and gives 1 for a mass of 0 too.
    let byte = |mass: f64| (mass.sqrt() * SKETCH_UNIT as f64) as u8 + 1;
    let levels_per_log = threshold.levels_per_log();
    let (mut masses, mut sketch, mut rest) = ([0.0; SKETCH_BYTES], [0; SKETCH_BYTES], 0.0);
    for (at, (&rank, &value)) in ranks.iter().zip(values).enumerate().rev() {
        let mass = f64::from(value).powi(2);
        rest += mass;
        if let Some(own) = sketches.get_mut(at) {
            sketch[0] = byte(mass);
            *own = sketch;
            keep(at, rank * LEVELS as u32 + ((rest.ln() * levels_per_log) as u32).min(LEVELS as u32 - 1));
        }
        masses[bucket(rank)] += mass;
        sketch[bucket(rank)] = byte(masses[bucket(rank)]);
    }
}

fn transpose(sketches: &[Sketch; TILE], tile: &mut SketchTile) {
    for (place, bytes) in tile.iter_mut().enumerate() {
        *bytes = std::array::from_fn(|posting| sketches[posting][place]);
    }
}
