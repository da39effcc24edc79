//! Host memory and locks that do not panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// Locks a mutex whose content is valid at every step, so that a panic elsewhere cannot spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { device: "cpu".into(), bytes: len as u128 * size_of::<T>() as u128 }
}

/// A vector of zeros, whose pages the system maps on first use.
pub(crate) fn zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// Zeros that are about to be overwritten throughout.
pub(crate) fn for_overwrite<T: Pod>(len: usize) -> Result<Vec<T>> {
    let mut items = zeros(len)?;
    prefer_huge_pages(&mut items);
    Ok(items)
}

/// An empty vector with room for `len` items.
pub(crate) fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
    prefer_huge_pages(items.spare_capacity_mut());
    Ok(items)
}

/// Makes room for `more` items in a vector that grows.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

pub(crate) fn copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = with_capacity(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// The items of some parts, one after another. Threads share the copying, and so the faults of the new pages. Each part is
/// dropped as soon as it is copied.
pub(crate) fn concat<T: Pod + Send>(parts: Vec<impl AsRef<[T]> + Send>) -> Result<Vec<T>> {
    let mut whole = for_overwrite(parts.iter().map(|part| part.as_ref().len()).sum())?;
    let fewest_parts = (GRAIN * parts.len()).div_ceil(whole.len().max(1));
    let mut rest = &mut whole[..];
    let places = Vec::from_iter(parts.iter().filter_map(|part| rest.split_off_mut(..part.as_ref().len())));
    (places, parts)
        .into_par_iter()
        .with_min_len(fewest_parts)
        .for_each(|(to, from)| to.copy_from_slice(from.as_ref()));
    Ok(whole)
}

/// Cuts a slice at offsets that rise from 0, so that threads can fill the parts.
pub(crate) fn cut<'a, T>(mut items: &'a mut [T], offsets: &[u32]) -> Result<Vec<&'a mut [T]>> {
    let mut parts = with_capacity(offsets.len() - 1)?;
    parts.extend(offsets.windows(2).filter_map(|ends| items.split_off_mut(..(ends[1] - ends[0]) as usize)));
    Ok(parts)
}

/// Fewer cheap items than this are not worth another thread.
pub(crate) const GRAIN: usize = 1 << 14;

/// `item(0), item(1), ...`, computed in parallel. Each is cheap.
pub(crate) fn tabulate<T: Send>(len: usize, item: impl Fn(usize) -> T + Sync + Send) -> Result<Vec<T>> {
    let mut items = with_capacity(len)?;
    items.par_extend((0..len).into_par_iter().with_min_len(GRAIN).map(item));
    Ok(items)
}

/// Faulting in small pages would take a quarter of the time of reading a large file, or of a join.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(untouched: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = untouched.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(untouched).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies inside the slice, and the advice changes no content.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_untouched: &mut [T]) {}
