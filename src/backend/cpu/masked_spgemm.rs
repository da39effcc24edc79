//! The product of two sparse matrices at chosen cells. Each entry of `a` costs about the shorter of two rows: that of
//! `b` which it meets, and that of the cells. Terms are added in the order of the whole product.

use super::masked::for_each_held;
use super::scratch::share;
use super::selection::positions_where;
use super::views::{CompressedView, PatternView};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::multiplication::Multiplication;
use crate::backend::structure::Indices;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

/// A thread takes this many rows at a time.
const ROWS_PER_TASK: usize = 256;

/// The rows of `b` that the entry this far ahead meets are fetched early.
const LOOKAHEAD: usize = 4;

/// The value at each cell, and the positions of the cells that have a term.
pub(super) fn product_at<T: Scalar, S: Semiring>(
    a: &Compressed<T>,
    b: &Compressed<T>,
    cells: &Pattern,
    how: &Multiplication<T, S>,
) -> Result<(Buffer<T>, Indices)> {
    let inners = a.pattern.indices().host();
    let (a, b, wanted) = (CompressedView::new(a), CompressedView::new(b), PatternView::new(cells));
    let semiring = how.semiring;
    // `places[column]` is one more than the column's place among the row's cells, or 0.
    let multiply_row = |places: &mut [u32], row: usize, sums: &mut [T], has_term: &mut [u8]| {
        let columns = wanted.row(row);
        columns.iter().zip(1..).for_each(|(&column, place)| places[column as usize] = place);
        for (entry, &factor) in a.pattern.entries(row).zip(a.row(row).1) {
            inners.get(entry + LOOKAHEAD).inspect(|&&ahead| b.prefetch(ahead as usize));
            let (met, values) = b.row(inners[entry] as usize);
            for_each_held([columns, met], places, |place, at| {
                sums[place] = semiring.plus(sums[place], semiring.times(factor, values[at]));
                has_term[place] = 1;
            });
        }
        columns.iter().for_each(|&column| places[column as usize] = 0);
        sums.iter_mut().for_each(|sum| *sum = how.scaled(*sum));
    };

    let mut sums = host::tabulate(cells.nnz(), |_| semiring.identity::<T>())?;
    let mut has_term = host::zeros::<u8>(cells.nnz())?;
    let offsets = cells.offsets().host();
    let starts: Vec<u32> =
        offsets.iter().copied().step_by(ROWS_PER_TASK).chain([cells.nnz() as u32]).collect();
    let tasks =
        host::cut(&mut sums, &starts)?.into_iter().zip(host::cut(&mut has_term, &starts)?).enumerate();
    let new_places = || host::zeros::<u32>(cells.cols());
    share(tasks, rayon::current_num_threads(), new_places, |places, (task, (sums, has_term))| {
        for row in task * ROWS_PER_TASK..cells.rows().min((task + 1) * ROWS_PER_TASK) {
            let own = (offsets[row] - starts[task]) as usize..(offsets[row + 1] - starts[task]) as usize;
            if !own.is_empty() {
                multiply_row(places, row, &mut sums[own.clone()], &mut has_term[own]);
            }
        }
        Ok(())
    })?;
    Ok((sums.into(), positions_where(has_term.len(), |at| has_term[at] == 1)?))
}
