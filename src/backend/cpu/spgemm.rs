//! The primitives of [`Spgemm`]. A row of either result merges some scaled rows, by Gustavson's
//! method for the product: time is linear in the terms, plus a sort of each row of the result.

use std::cmp::Ordering;
use std::ops::Range;

use rayon::prelude::*;

use super::views::{CompressedView, PatternView};
use super::{Cpu, masked_spgemm};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::multiplication::Multiplication;
use crate::backend::spgemm::Spgemm;
use crate::backend::structure::{Indices, check_entries, offsets_of};
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

/// Rows differ in cost, so each thread gets several blocks; but each block has its own workspace.
const BLOCKS_PER_THREAD: usize = 8;

impl Spgemm for Cpu {
    fn try_spgemm<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        first_row: usize,
        b: &Compressed<T>,
        how: &Multiplication<T, S>,
    ) -> Result<Option<Compressed<T>>> {
        let shape = (a.pattern.rows(), b.pattern.cols());
        let (a, b) = (CompressedView::new(a), CompressedView::new(b));
        let semiring = how.semiring;
        let unwanted =
            |row: usize| how.mask.map_or(&[][..], |mask| PatternView::new(mask.cells).row(first_row + row));
        let measure = |rows: Range<usize>, lengths: &mut [usize]| {
            let mut seen = SeenColumns::new(shape.1)?;
            for (row, length) in rows.zip(lengths) {
                seen.start_row(unwanted(row));
                let cols = a.pattern.row(row).iter().flat_map(|&inner| b.pattern.row(inner as usize));
                *length = cols.filter(|&&col| seen.is_new(col)).count();
            }
            Ok(())
        };
        let fill = |rows: Range<usize>, indices: &mut [u32], values: &mut [T]| {
            let mut seen = SeenColumns::new(shape.1)?;
            let mut sums = host::zeros::<T>(shape.1)?;
            let mut end = 0;
            for row in rows {
                seen.start_row(unwanted(row));
                let start = end;
                let (inners, factors) = a.row(row);
                for (&inner, &factor) in inners.iter().zip(factors) {
                    let (cols, terms) = b.row(inner as usize);
                    for (&col, &term) in cols.iter().zip(terms) {
                        let sum = &mut sums[col as usize];
                        if seen.is_new(col) {
                            (*sum, indices[end]) = (semiring.identity(), col);
                            end += 1;
                        }
                        *sum = semiring.plus(*sum, semiring.times(factor, term));
                    }
                }
                indices[start..end].sort_unstable();
                (start..end).for_each(|at| values[at] = how.scaled(sums[indices[at] as usize]));
            }
            Ok(())
        };
        build(shape, measure, fill).map(Some)
    }

    fn spgemm_at<T: Scalar, S: Semiring>(
        &self,
        a: &Compressed<T>,
        b: &Compressed<T>,
        cells: &Pattern,
        how: &Multiplication<T, S>,
    ) -> Result<(Buffer<T>, Indices)> {
        masked_spgemm::product_at(a, b, cells, how)
    }

    fn add<T: Scalar>(
        &self,
        alpha: T,
        a: &Compressed<T>,
        beta: T,
        b: &Compressed<T>,
    ) -> Result<Compressed<T>> {
        let shape = a.pattern.shape();
        let a = CompressedView::new(a);
        let b = CompressedView::new(b);
        let sum = |row| merge(alpha, a.row(row), beta, b.row(row));
        let measure = |rows: Range<usize>, lengths: &mut [usize]| {
            rows.zip(lengths).for_each(|(row, length)| *length = sum(row).count());
            Ok(())
        };
        let fill = |rows: Range<usize>, indices: &mut [u32], values: &mut [T]| {
            rows.flat_map(sum).enumerate().for_each(|(at, entry)| (indices[at], values[at]) = entry);
            Ok(())
        };
        build(shape, measure, fill)
    }
}

/// The columns that the present row of a product has met.
struct SeenColumns {
    /// For each column, the last row that met it. Rows count from 1.
    last_rows: Vec<u32>,
    row: u32,
}

impl SeenColumns {
    fn new(columns: usize) -> Result<Self> {
        Ok(Self { last_rows: host::zeros(columns)?, row: 0 })
    }

    /// The unwanted columns count as seen, so they are never listed, sorted or stored.
    fn start_row(&mut self, unwanted: &[u32]) {
        self.row += 1;
        unwanted.iter().for_each(|&col| self.last_rows[col as usize] = self.row);
    }

    #[inline]
    fn is_new(&mut self, col: u32) -> bool {
        std::mem::replace(&mut self.last_rows[col as usize], self.row) != self.row
    }
}

/// The entries of `alpha * a + beta * b`, for two rows.
fn merge<T: Scalar>(
    alpha: T,
    a: (&[u32], &[T]),
    beta: T,
    b: (&[u32], &[T]),
) -> impl Iterator<Item = (u32, T)> {
    let mut i = 0;
    let mut j = 0;
    std::iter::from_fn(move || {
        let [left, right] = [a.0.get(i), b.0.get(j)].map(|col| col.copied().unwrap_or(u32::MAX));
        let value = match left.cmp(&right) {
            Ordering::Less => alpha * a.1[i],
            Ordering::Greater => beta * b.1[j],
            Ordering::Equal => alpha * *a.1.get(i)? + beta * b.1[j],
        };
        (i, j) = (i + usize::from(left <= right), j + usize::from(right <= left));
        Some((left.min(right), value))
    })
}

/// Makes a matrix by blocks of rows: first the rows' lengths, then, in arrays of that size, their entries.
fn build<T: Scalar>(
    (rows, cols): (usize, usize),
    measure: impl Fn(Range<usize>, &mut [usize]) -> Result<()> + Sync,
    fill: impl Fn(Range<usize>, &mut [u32], &mut [T]) -> Result<()> + Sync,
) -> Result<Compressed<T>> {
    let height = rows.div_ceil(BLOCKS_PER_THREAD * rayon::current_num_threads()).max(1);
    let block = |number: usize| number * height..rows.min((number + 1) * height);
    let mut lengths = host::zeros(rows)?;
    lengths
        .par_chunks_mut(height)
        .enumerate()
        .try_for_each(|(number, lengths)| measure(block(number), lengths))?;
    let offsets = offsets_of(lengths.into_iter(), check_entries)?;

    let mut indices = host::zeros(offsets[rows] as usize)?;
    let mut values = host::zeros(offsets[rows] as usize)?;
    let mut rest = (&mut indices[..], &mut values[..]);
    let mut blocks = Vec::new();
    for rows in (0..rows.div_ceil(height)).map(block) {
        let entries = (offsets[rows.end] - offsets[rows.start]) as usize;
        let indices = rest.0.split_at_mut(entries);
        let values = rest.1.split_at_mut(entries);
        blocks.push((rows, indices.0, values.0));
        rest = (indices.1, values.1);
    }
    blocks.into_par_iter().try_for_each(|(rows, indices, values)| fill(rows, indices, values))?;
    Ok(Compressed::new(Pattern::from_canonical(cols, offsets.into(), indices.into()), Buffer::from(values)))
}
