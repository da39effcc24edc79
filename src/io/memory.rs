//! Arrays whose size a file decides. Running out of memory is an error, not an abort.

use std::collections::TryReserveError;

use crate::runtime::host;

/// An empty vector with room for `len` items if that can be had, since `len` may be a guess.
pub(super) fn with_room<T>(len: usize) -> Vec<T> {
    host::with_capacity(len).unwrap_or_default()
}

#[inline(always)]
pub(super) fn push<T>(items: &mut Vec<T>, item: T) -> Result<(), TryReserveError> {
    if items.len() == items.capacity() {
        items.try_reserve(1)?;
    }
    items.push(item);
    Ok(())
}

pub(super) fn extend<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<(), TryReserveError> {
    items.try_reserve(more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

pub(super) fn collect<T>(mut source: impl Iterator<Item = T>) -> Result<Vec<T>, TryReserveError> {
    let mut items = with_room(source.size_hint().0);
    source.try_for_each(|item| push(&mut items, item))?;
    Ok(items)
}
