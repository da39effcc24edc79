//! Arrays whose size a file decides. Running out of memory is an error, not an abort.

use super::fault::Fault;
use crate::runtime::host::prefer_huge_pages;

/// An empty vector with room for `len` items if that can be had, since `len` may be a guess.
pub(super) fn with_room<T>(len: usize) -> Vec<T> {
    let mut items = Vec::new();
    if items.try_reserve_exact(len).is_ok() {
        prefer_huge_pages(items.spare_capacity_mut());
    }
    items
}

pub(super) fn extend<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<(), Fault> {
    items.try_reserve(more.len())?;
    items.extend_from_slice(more);
    Ok(())
}
