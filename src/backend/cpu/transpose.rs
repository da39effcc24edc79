//! Transposing compressed arrays by a counting sort, in which each thread takes a share of the rows. Time is linear
//! in the entries and the columns.

use std::marker::PhantomData;

use bytemuck::Pod;
use rayon::prelude::*;

use crate::error::Result;
use crate::runtime::host::{self, GRAIN};

/// Offsets, indices and values.
type Arrays<V> = (Vec<u32>, Vec<u32>, Vec<V>);

/// For each of `width` columns, the rows that have it, rising, and their values. Within a row, the given `columns` may
/// come in any order.
pub(super) fn transpose<V: Pod + Send + Sync>(
    (offsets, columns, values): (&[u32], &[u32], &[V]),
    width: usize,
) -> Result<Arrays<V>> {
    let shares = shares_for(columns.len(), width);
    let first_row =
        |share: usize| offsets.partition_point(|&at| (at as usize) < share * columns.len() / shares);
    let count = |share: usize| {
        let mut counts = host::zeros::<u32>(width)?;
        let own = &columns[offsets[first_row(share)] as usize..offsets[first_row(share + 1)] as usize];
        own.iter().for_each(|&column| counts[column as usize] += 1);
        Ok(counts)
    };
    let mut counts: Vec<_> = (0..shares).into_par_iter().map(count).collect::<Result<_>>()?;
    let mut starts =
        host::tabulate(width + 1, |column| counts.iter().filter_map(|own| own.get(column)).sum())?;
    starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    into_places(&mut counts, &starts)?;

    let (mut rows, mut moved) = (host::for_overwrite(columns.len())?, host::for_overwrite(columns.len())?);
    let targets = (SharedSlice::new(&mut rows), SharedSlice::new(&mut moved));
    counts.par_iter_mut().enumerate().for_each(|(share, places)| {
        for row in first_row(share)..first_row(share + 1) {
            let entries = offsets[row] as usize..offsets[row + 1] as usize;
            for (&column, &value) in columns[entries.clone()].iter().zip(&values[entries]) {
                let place = &mut places[column as usize];
                // SAFETY: this share counted these very entries, and so has a place of its own for each.
                unsafe {
                    targets.0.write(*place as usize, row as u32);
                    targets.1.write(*place as usize, value);
                }
                *place += 1;
            }
        }
    });
    Ok((starts, rows, moved))
}

/// How many threads to share the rows among. Each needs a count for every column, so a wide matrix gets fewer.
pub(crate) fn shares_for(entries: usize, width: usize) -> usize {
    (entries / width.max(GRAIN)).clamp(1, rayon::current_num_threads())
}

/// Turns each share's count of a column's entries into the place of the first of them, given where columns start.
pub(super) fn into_places(counts: &mut [Vec<u32>], starts: &[u32]) -> Result<()> {
    let mut places = host::copy(&starts[..starts.len() - 1])?;
    for counts in counts {
        (counts, &mut places).into_par_iter().with_min_len(GRAIN).for_each(|(count, place)| {
            *place += std::mem::replace(count, *place);
        });
    }
    Ok(())
}

/// A slice that several threads write to, each at places of its own.
pub(super) struct SharedSlice<'a, T> {
    start: *mut T,
    length: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a shared reference allows only `write`, whose callers keep to different places.
unsafe impl<T: Send> Sync for SharedSlice<'_, T> {}

impl<'a, T: Copy> SharedSlice<'a, T> {
    pub(super) fn new(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), length: items.len(), borrow: PhantomData }
    }

    /// # Safety
    ///
    /// No other thread writes to this place.
    #[inline(always)]
    pub(super) unsafe fn write(&self, at: usize, item: T) {
        assert!(at < self.length);
        // SAFETY: the place is inside the borrowed slice, and is this thread's alone.
        unsafe { self.start.add(at).write(item) }
    }
}
