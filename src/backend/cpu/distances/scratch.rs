//! Vectors that grow and large arrays, without a panic when memory runs out.

use bytemuck::{Pod, Zeroable};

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
