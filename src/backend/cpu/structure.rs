//! The primitives of [`Structure`]. Each takes time linear in its input and output.

use rayon::prelude::*;

use super::Cpu;
use super::assemble::assemble;
use super::transpose::transpose;
use super::views::PatternView;
use crate::backend::structure::{Indices, Sorted, Structure, check_entries, key_bits, offsets_of};
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::Scalar;

/// A pass of the radix sort writes to this many bits' worth of places, whose ends stay in the cache.
const DIGIT_BITS: u32 = 11;

/// Dense copies go by squares of this side, so that both sides stay in the cache.
const SQUARE: usize = 32;

impl Structure for Cpu {
    fn sequence(&self, count: usize) -> Result<Indices> {
        host::tabulate(count, |number| number as u32).map(Buffer::from)
    }

    fn expand(&self, offsets: &Indices, _entries: usize) -> Result<Indices> {
        expand(offsets.host()).map(Buffer::from)
    }

    fn compress(&self, rows: &Indices, count: usize) -> Result<Indices> {
        let mut offsets = host::with_capacity(count + 1)?;
        for (position, &row) in rows.host().iter().enumerate() {
            offsets.resize(row as usize + 1, position as u32);
        }
        offsets.resize(count + 1, rows.len() as u32);
        Ok(offsets.into())
    }

    fn shift_down(&self, mut offsets: Indices, amount: usize) -> Result<Indices> {
        offsets.host_mut().iter_mut().for_each(|offset| *offset = offset.wrapping_sub(amount as u32));
        Ok(offsets)
    }

    fn sort(&self, keys: &Indices, bound: usize) -> Result<Sorted> {
        let pairs = sort_with_positions(keys.host(), bound)?;
        let part = |part: usize| host::tabulate(pairs.len(), |at| pairs[at][part]).map(Buffer::from);
        Ok(Sorted { keys: part(0)?, order: part(1)? })
    }

    fn is_canonical(&self, rows: &Indices, cols: &Indices) -> Result<bool> {
        let rows = rows.host();
        let cols = cols.host();
        let rises = |at: usize| (rows[at - 1], cols[at - 1]) < (rows[at], cols[at]);
        Ok((1..rows.len()).into_par_iter().with_min_len(GRAIN).all(rises))
    }

    fn compress_triplets<T: Scalar>(
        &self,
        shape: (usize, usize),
        given: Triplets<T>,
    ) -> Result<Compressed<T>> {
        if self.is_canonical(&given.rows, &given.cols)? {
            return self.compress_entries(shape, given);
        }
        assemble(shape, given.rows.host(), given.cols.host(), given.values.host())
    }

    fn sort_rows<T: Scalar>(
        &self,
        shape: (usize, usize),
        (offsets, cols, values): (Indices, Indices, Buffer<T>),
    ) -> Result<Compressed<T>> {
        if rows_strictly_rise(offsets.host(), cols.host()) {
            return Ok(Compressed::new(Pattern::from_canonical(shape.1, offsets, cols), values));
        }
        assemble(shape, &expand(offsets.host())?, cols.host(), values.host())
    }

    fn transpose<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Compressed<T>> {
        let pattern = &matrix.pattern;
        let arrays = (pattern.offsets().host(), pattern.indices().host(), matrix.values.host());
        let (offsets, indices, values) = transpose(arrays, pattern.cols())?;
        Ok(Compressed::new(
            Pattern::from_canonical(pattern.rows(), offsets.into(), indices.into()),
            Buffer::from(values),
        ))
    }

    fn find_runs(&self, rows: &Indices, cols: &Indices) -> Result<Indices> {
        let rows = rows.host();
        let cols = cols.host();
        let starts_run = |&at: &usize| at == 0 || (rows[at - 1], cols[at - 1]) != (rows[at], cols[at]);
        let mut starts = host::with_capacity(rows.len() + 1)?;
        starts.extend((0..rows.len()).filter(starts_run).chain([rows.len()]).map(|at| at as u32));
        Ok(starts.into())
    }

    fn gather_indices(&self, items: &Indices, positions: &Indices) -> Result<Indices> {
        gather(items.host(), positions.host())
    }

    fn gather<T: Scalar>(&self, values: &Buffer<T>, positions: &Indices) -> Result<Buffer<T>> {
        gather(values.host(), positions.host())
    }

    fn sum_runs<T: Scalar>(&self, values: &Buffer<T>, starts: &Indices) -> Result<Buffer<T>> {
        let values = values.host();
        let starts = starts.host();
        let sum = |run: usize| {
            let run = &values[starts[run] as usize..starts[run + 1] as usize];
            run[1..].iter().fold(run[0], |sum, &value| sum + value)
        };
        host::tabulate(starts.len() - 1, sum).map(Buffer::from)
    }

    fn scatter<T: Scalar>(
        &self,
        rows: &Indices,
        cols: &Indices,
        values: &Buffer<T>,
        to: DenseViewMut<T>,
    ) -> Result<()> {
        let cells = to.cells.host_mut();
        for ((&row, &col), &value) in rows.host().iter().zip(cols.host()).zip(values.host()) {
            cells[to.window.position(row as usize, col as usize)] = value;
        }
        Ok(())
    }

    fn copy_matrix<T: Scalar>(&self, from: DenseView<T>, to: DenseViewMut<T>) -> Result<()> {
        let source = from.cells.host();
        let target = to.cells.host_mut();
        let (rows, cols) = from.shape();
        if let [Some(from_pitch), Some(to_pitch)] = [from.window, to.window].map(|window| window.row_pitch())
            && rows * cols > 0
        {
            let targets = target[to.window.start..].par_chunks_mut(to_pitch).take(rows);
            let pairs = targets.zip(source[from.window.start..].par_chunks(from_pitch));
            match (from_pitch, to_pitch) {
                (1, 1) => {
                    target[to.window.start..][..rows].copy_from_slice(&source[from.window.start..][..rows])
                }
                _ => pairs
                    .with_min_len(host::GRAIN / cols + 1)
                    .for_each(|(to, from)| to[..cols].copy_from_slice(&from[..cols])),
            }
            return Ok(());
        }
        for top in (0..rows).step_by(SQUARE) {
            for left in (0..cols).step_by(SQUARE) {
                for row in top..rows.min(top + SQUARE) {
                    for col in left..cols.min(left + SQUARE) {
                        target[to.window.position(row, col)] = source[from.window.position(row, col)];
                    }
                }
            }
        }
        Ok(())
    }

    fn kronecker(&self, a: &Pattern, b: &Pattern) -> Result<(Pattern, [Indices; 2])> {
        let (left, right) = (PatternView::new(a), PatternView::new(b));
        let entries_of = |row: usize| (left.entries(row / b.rows()), right.entries(row % b.rows()));
        let lengths = (0..a.rows() * b.rows()).map(entries_of).map(|(x, y)| x.len() * y.len());
        let offsets = offsets_of(lengths, check_entries)?;
        let mut pairs = host::for_overwrite::<[u32; 2]>(a.nnz() * b.nnz())?;
        host::cut(&mut pairs, &offsets)?.into_par_iter().enumerate().for_each(|(row, pairs)| {
            let (in_a, in_b) = entries_of(row);
            let all = in_a.flat_map(|x| in_b.clone().map(move |y| [x as u32, y as u32]));
            pairs.iter_mut().zip(all).for_each(|(place, pair)| *place = pair);
        });
        let column = |factor: &Pattern, entry: u32| factor.indices().host()[entry as usize];
        let indices = host::tabulate(pairs.len(), |at| {
            column(a, pairs[at][0]) * b.cols() as u32 + column(b, pairs[at][1])
        })?;
        let part = |part: usize| host::tabulate(pairs.len(), |at| pairs[at][part]).map(Buffer::from);
        Ok((
            Pattern::from_canonical(a.cols() * b.cols(), offsets.into(), indices.into()),
            [part(0)?, part(1)?],
        ))
    }
}

/// The columns may fail to rise only where a row starts. Counting both kinds of places needs no branch for a row.
fn rows_strictly_rise(offsets: &[u32], cols: &[u32]) -> bool {
    let falls = cols.iter().zip(cols.iter().skip(1)).map(|(before, col)| u32::from(before >= col));
    let starts_with_a_fall = |ends: &[u32]| {
        let start = (ends[0] as usize).clamp(1, cols.len() - 1);
        u32::from((0 < ends[0]) & (ends[0] < ends[1]) & (cols[start - 1] >= cols[start]))
    };
    cols.len() < 2 || falls.sum::<u32>() == offsets.windows(2).map(starts_with_a_fall).sum::<u32>()
}

/// The row of each entry, from offsets that rise from 0.
pub(crate) fn expand(offsets: &[u32]) -> Result<Vec<u32>> {
    let mut rows = host::with_capacity(offsets[offsets.len() - 1] as usize)?;
    for (row, &end) in offsets[1..].iter().enumerate() {
        rows.resize(end as usize, row as u32);
    }
    Ok(rows)
}

fn gather<T: Copy + Send + Sync>(items: &[T], positions: &[u32]) -> Result<Buffer<T>> {
    host::tabulate(positions.len(), |at| items[positions[at] as usize]).map(Buffer::from)
}

/// `[key, position]` for each key below `bound`, stably sorted by a radix sort.
pub(super) fn sort_with_positions(keys: &[u32], bound: usize) -> Result<Vec<[u32; 2]>> {
    let mut pairs = host::tabulate(keys.len(), |at| [keys[at], at as u32])?;
    if keys.is_sorted() {
        return Ok(pairs);
    }
    let mut next = host::zeros(keys.len())?;
    for shift in (0..key_bits(bound)).step_by(DIGIT_BITS as usize) {
        let digit = |[key, _]: [u32; 2]| (key >> shift) as usize % (1 << DIGIT_BITS);
        let mut places = [0u32; 1 << DIGIT_BITS];
        pairs.iter().for_each(|&pair| places[digit(pair)] += 1);
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        for &pair in &pairs {
            let place = &mut places[digit(pair)];
            next[*place as usize] = pair;
            *place += 1;
        }
        std::mem::swap(&mut pairs, &mut next);
    }
    Ok(pairs)
}
