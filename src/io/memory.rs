//! Arrays whose size a file decides. Running out of memory is an error, not an abort.

use super::fault::Fault;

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

/// Faulting in small pages would take a quarter of the time of reading a large file.
#[cfg(target_os = "linux")]
pub(super) fn prefer_huge_pages<T>(untouched: &mut [T]) {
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
pub(super) fn prefer_huge_pages<T>(_untouched: &mut [T]) {}
