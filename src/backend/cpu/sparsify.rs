//! [`Sparsify`], with rows shared among threads. Each cell is read at most twice.

use rayon::prelude::*;

use super::Cpu;
use super::scratch::share;
use super::views::{PatternView, cell_reader};
use crate::algebra::predicate::Keep;
use crate::backend::sparsify::{Sparsify, check_kept};
use crate::backend::structure::offsets_of;
use crate::data::pattern::Pattern;
use crate::data::view::DenseView;
use crate::error::{Result, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

/// A thread takes rows with about this many entries at a time.
const ENTRIES_PER_TASK: usize = 1024;

impl Sparsify for Cpu {
    fn kept_cells<T: Scalar>(&self, values: DenseView<T>, keep: &Keep<T>) -> Result<Pattern> {
        let (rows, cols) = values.shape();
        let cell = &cell_reader(values);
        let kept = |row: usize| (0..cols).filter(move |&col| (keep.test)(cell(row, col)));
        let mut counts = host::zeros::<u32>(rows)?;
        counts.par_iter_mut().enumerate().for_each(|(row, count)| *count = kept(row).count() as u32);
        let offsets = offsets_of(counts.into_iter().map(|count| count as usize), check_kept)?;

        let mut indices = host::zeros(offsets[rows] as usize)?;
        let filled = host::cut(&mut indices, &offsets)?.into_par_iter().enumerate().all(|(row, indices)| {
            indices.iter_mut().zip(kept(row)).map(|(index, col)| *index = col as u32).count() == indices.len()
        });
        ensure!(filled, "the predicate gave two answers for one value");
        Ok(Pattern::from_canonical(cols, offsets.into(), indices.into()))
    }

    fn values_at<T: Scalar>(&self, values: DenseView<T>, pattern: &Pattern) -> Result<Buffer<T>> {
        at_entries(pattern, cell_reader(values))
    }
}

/// `value(row, col)` for each entry of a pattern.
pub(super) fn at_entries<T: Scalar>(
    pattern: &Pattern,
    value: impl Fn(usize, usize) -> T + Sync,
) -> Result<Buffer<T>> {
    by_rows(
        pattern,
        || Ok(()),
        |(), row, cols, values| {
            values.iter_mut().zip(cols).for_each(|(slot, &col)| *slot = value(row, col as usize));
        },
    )
}

/// The values of a pattern. `fill` gets a thread's scratch, and the number, the columns and the values of each row that has any.
pub(super) fn by_rows<T: Scalar, S>(
    pattern: &Pattern,
    new_scratch: impl Fn() -> Result<S> + Sync,
    fill: impl Fn(&mut S, usize, &[u32], &mut [T]) + Sync,
) -> Result<Buffer<T>> {
    let (view, mut values) = (PatternView::new(pattern), host::for_overwrite(pattern.nnz())?);
    let height = (ENTRIES_PER_TASK * pattern.rows() / pattern.nnz().max(1)).max(1);
    let starts = pattern.offsets().host().iter().copied().step_by(height).chain([pattern.nnz() as u32]);
    let tasks = host::cut(&mut values, &Vec::from_iter(starts))?.into_iter().enumerate();
    share(tasks, rayon::current_num_threads(), new_scratch, |scratch, (task, mut values)| {
        for row in task * height..pattern.rows().min((task + 1) * height) {
            let own = values.split_off_mut(..view.row(row).len()).filter(|own| !own.is_empty());
            own.into_iter().for_each(|own| fill(scratch, row, view.row(row), own));
        }
        Ok(())
    })?;
    Ok(values.into())
}
