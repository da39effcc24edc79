//! Each thread's scratch: vectors that grow without a panic when memory runs out, and hints for the cache.

use std::sync::Mutex;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::error::Result;
use crate::runtime::host::{self, reserve};

pub(super) const CACHE_LINE: usize = 64;

/// Runs tasks on up to `threads` threads, each with scratch of its own.
pub(super) fn share<Task, Scratch>(
    tasks: impl ExactSizeIterator<Item = Task> + Send,
    threads: usize,
    new_scratch: impl Fn() -> Result<Scratch> + Sync,
    work: impl Fn(&mut Scratch, Task) -> Result<()> + Sync,
) -> Result<()> {
    let threads = threads.min(tasks.len());
    let tasks = Mutex::new(tasks);
    let next = || host::lock(&tasks).next();
    (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
        let mut scratch = new_scratch()?;
        std::iter::from_fn(next).try_for_each(|task| work(&mut scratch, task))
    })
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

/// Asks for an item's cache line ahead of its use.
#[inline(always)]
pub(crate) fn prefetch<T>(item: &T) {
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
pub(crate) fn prefetch_start<T>(items: &[T], lines: usize) {
    let Some(last) = items.len().checked_sub(1) else { return };
    (0..lines).for_each(|line| prefetch(&items[last.min(line * CACHE_LINE / size_of::<T>())]));
}

/// The same group, hidden from the optimizer. That then uses vectors within each group of a loop, and
/// not across the groups, which would take slow gathers.
#[inline(always)]
pub(super) fn one_at_a_time<T>(group: &T) -> &T {
    std::hint::black_box(group)
}
