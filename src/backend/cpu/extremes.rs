//! [`Extremes`], in time linear in the entries.

use rayon::prelude::*;

use super::Cpu;
use super::scratch;
use super::views::CompressedView;
use crate::algebra::number::Real;
use crate::backend::extremes::{Extreme, Extremes, dominance};
use crate::backend::structure::{Indices, check_entries, offsets_of};
use crate::data::compressed::Compressed;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

impl Extremes for Cpu {
    fn column_dominance<T: Real>(&self, matrix: &DenseMatrix<T>) -> Result<Vec<u64>> {
        let mut keys = vec![0; matrix.shape().1];
        for (row, cells) in (0..).zip(matrix.cells.host().chunks(keys.len())) {
            keys.iter_mut().zip(cells).for_each(|(key, &cell)| *key = dominance(cell.into(), row).max(*key));
        }
        Ok(keys)
    }

    fn pair_extremes<T: Real>(&self, a: &Buffer<T>, b: &Buffer<T>, which: Extreme) -> Result<Buffer<T>> {
        let (a, b) = (a.host(), b.host());
        host::tabulate(a.len(), |at| extreme(a[at], b[at], which)).map(Buffer::from)
    }

    fn row_extremes<T: Real>(&self, matrix: &Compressed<T>, which: Extreme) -> Result<Buffer<T>> {
        let rows = CompressedView::new(matrix);
        let of_row = |row: usize| {
            let values = rows.row(row).1;
            let first = if values.len() < matrix.pattern.cols() { T::zero() } else { values[0] };
            values.iter().fold(first, |best, &value| extreme(best, value, which))
        };
        host::tabulate(matrix.pattern.rows(), of_row).map(Buffer::from)
    }

    fn find_largest<T: Real>(&self, matrix: &Compressed<T>, k: usize) -> Result<Indices> {
        let (rows, values) = (CompressedView::new(matrix).pattern, matrix.values.host());
        let lengths = (0..matrix.pattern.rows()).map(|row| rows.entries(row).len().min(k));
        let offsets = offsets_of(lengths, check_entries)?;
        let mut kept = host::for_overwrite::<u32>(offsets[offsets.len() - 1] as usize)?;
        let best_first = |&one: &u32, &other: &u32| {
            let [x, y] = [one, other].map(|at| values[at as usize]);
            y.partial_cmp(&x).unwrap_or_else(|| y.equals(y).cmp(&x.equals(x))).then(one.cmp(&other))
        };
        let rows_kept = host::cut(&mut kept, &offsets)?.into_par_iter().enumerate();
        rows_kept.try_for_each_init(Vec::new, |all, (row, kept)| {
            scratch::resize(all, rows.entries(row).len())?;
            all.iter_mut().zip(rows.entries(row)).for_each(|(place, at)| *place = at as u32);
            if k < all.len() {
                all.select_nth_unstable_by(k, best_first);
                all[..k].sort_unstable();
            }
            kept.copy_from_slice(&all[..kept.len()]);
            Ok(())
        })?;
        Ok(kept.into())
    }
}

fn extreme<T: Real>(a: T, b: T, which: Extreme) -> T {
    let is_beyond = if which == Extreme::Largest { b > a } else { b < a };
    if is_beyond || !b.equals(b) { b } else { a }
}
