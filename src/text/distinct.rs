//! Numbering the distinct texts of a list, by sorting their hashes.

use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::vocabulary::random_seed;
use crate::error::Result;
use crate::runtime::host;

/// The number of an empty text.
const NO_NUMBER: u32 = u32::MAX;

/// The distinct texts of a right list and a left one after it, numbered in the order of their first rows.
pub(super) struct DistinctTexts {
    /// That of each row of both lists.
    numbers: Vec<u32>,
    /// The right rows of number `n` are `rows[offsets[n]..offsets[n + 1]]`, rising.
    offsets: Vec<u32>,
    rows: Vec<u32>,
}

impl DistinctTexts {
    /// Of `count` rows, the first `right` are the right list. This also gives each number's first row.
    pub(super) fn new<'a>(
        count: usize,
        right: usize,
        text: impl Fn(usize) -> &'a str + Sync,
    ) -> Result<(Self, Vec<u32>)> {
        let mut numbers = first_copies(count, &text)?;
        let mut first_rows = host::with_capacity(count)?;
        let mut offsets = host::with_capacity(right + 1)?;
        offsets.push(0);
        for row in 0..count {
            numbers[row] = match numbers[row] {
                NO_NUMBER => continue,
                first if first as usize != row => numbers[first as usize],
                first => {
                    offsets.extend((row < right).then_some(0));
                    first_rows.push(first);
                    first_rows.len() as u32 - 1
                }
            };
            if row < right {
                offsets[numbers[row] as usize] += 1;
            }
        }

        // Each count becomes the end of its rows, and then moves down to their start.
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let mut rows = host::for_overwrite(offsets[offsets.len() - 1] as usize)?;
        for (row, &number) in numbers[..right].iter().enumerate().rev().filter(|row| *row.1 != NO_NUMBER) {
            offsets[number as usize] -= 1;
            rows[offsets[number as usize] as usize] = row as u32;
        }
        Ok((Self { numbers, offsets, rows }, first_rows))
    }

    /// The number of a row's text, unless that is empty.
    pub(super) fn number(&self, row: usize) -> Option<u32> {
        Some(self.numbers[row]).filter(|&number| number != NO_NUMBER)
    }

    /// How many of the texts are in the right list. They have the lowest numbers.
    pub(super) fn in_right(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The right rows of a text, rising.
    pub(super) fn right_rows(&self, number: u32) -> &[u32] {
        match self.offsets[self.in_right().min(number as usize)..] {
            [start, end, ..] => &self.rows[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// For each row, the first one with the same text. For an empty text it is past all rows.
pub(super) fn first_copies<'a>(count: usize, text: &(impl Fn(usize) -> &'a str + Sync)) -> Result<Vec<u32>> {
    let seed = random_seed();
    let key = |row: usize| xxh3_64_with_seed(text(row).as_bytes(), seed) << 32 | row as u64;
    let mut keys = host::tabulate(count, key)?;
    keys.par_sort_unstable();
    let firsts = host::tabulate(count, |row| {
        AtomicU32::new(if text(row).is_empty() { NO_NUMBER } else { row as u32 })
    })?;
    let same_hash = keys.par_chunk_by(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1);
    same_hash.for_each_init(Vec::new, |distinct, run| {
        distinct.clear();
        for row in run.iter().map(|&key| key as u32).filter(|&row| !text(row as usize).is_empty()) {
            match distinct.iter().find(|&&first| text(first as usize) == text(row as usize)) {
                Some(&first) => firsts[row as usize].store(first, Ordering::Relaxed),
                None => distinct.push(row),
            }
        }
    });
    Ok(firsts.into_iter().map(AtomicU32::into_inner).collect())
}
