//! Vectors that grow and large arrays, without a panic when memory runs out, and hints for speed.

use bytemuck::{Pod, Zeroable};

use super::tuning::CACHE_LINE;
use crate::error::Result;
use crate::runtime::host;

/// Makes room for `more` items.
#[inline]
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| host::out_of_memory::<T>(items.len() + more))
}

#[inline]
pub(super) fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1).map(|()| items.push(item))
}

pub(super) fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = host::with_capacity(items.size_hint().0)?;
    for item in items {
        push(&mut collected, item)?;
    }
    Ok(collected)
}

/// Gives a vector this length. Items that it had stay as they were.
#[inline]
pub(super) fn resize<T: Copy + Default>(items: &mut Vec<T>, length: usize) -> Result<()> {
    reserve(items, length.saturating_sub(items.len())).map(|()| items.resize(length, T::default()))
}

pub(super) fn zeroed_box<T: Zeroable>() -> Result<Box<T>> {
    bytemuck::allocation::try_zeroed_box().map_err(|()| host::out_of_memory::<T>(1))
}

/// Zeros that are about to be overwritten throughout, and then read at random.
pub(super) fn large_array<T: Pod>(length: usize) -> Result<Vec<T>> {
    let mut items = host::zeros(length)?;
    host::prefer_huge_pages(&mut items);
    Ok(items)
}

/// Asks for an item's cache line ahead of its use.
#[inline(always)]
pub(super) fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it changes nothing but the cache.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(item).cast());
    }
    let _ = item;
}

/// Asks for the first cache lines of a slice.
#[inline(always)]
pub(super) fn prefetch_start<T>(items: &[T], lines: usize) {
    let Some(last) = items.len().checked_sub(1) else { return };
    (0..lines).for_each(|line| prefetch(&items[last.min(line * CACHE_LINE / size_of::<T>())]));
}

/// The same group, hidden from the optimizer. That then uses vectors within each group of a loop, and
/// not across the groups, which would take slow gathers.
#[inline(always)]
pub(super) fn one_at_a_time<T>(group: &T) -> &T {
    std::hint::black_box(group)
}
