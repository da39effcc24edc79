//! Finds rows that equal an earlier one. The index holds only the *original*, the first of its
//! kind, so that millions of empty or identical rows cost a query no more than one.

use rayon::prelude::*;

use super::rows::nonzeros;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::CompressedView;
use crate::error::Result;
use crate::runtime::host;

/// 2^64 over the golden ratio: an odd multiplier whose bits have no pattern.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A thread hashes at least this many rows.
const ROWS_PER_TASK: usize = 64;

/// Each copy and its original, sorted by the original and then by the copy.
#[derive(Default)]
pub(super) struct DuplicateRows {
    originals: Vec<u32>,
    rows: Vec<u32>,
    /// A bit for each row of the corpus, which says whether it has copies. Empty if none has.
    copied: Vec<u64>,
}

impl DuplicateRows {
    /// Also returns the rows that are no copies, rising.
    pub(super) fn find<T: Real>(corpus: CompressedView<T>, count: usize) -> Result<(Self, Vec<u32>)> {
        let mut keys = host::with_capacity(count)?;
        let rows = (0..count).into_par_iter().with_min_len(ROWS_PER_TASK);
        keys.par_extend(rows.map(|row| hash(corpus, row) << 32 | row as u64));
        keys.par_sort_unstable();
        let row = |at: usize| keys[at] as u32;
        let repeats = host::tabulate(count, |at| {
            at > 0
                && keys[at] >> 32 == keys[at - 1] >> 32
                && nonzeros(corpus, row(at) as usize).eq(nonzeros(corpus, row(at - 1) as usize))
        })?;

        let mut pairs = Vec::new();
        let mut is_copy = host::zeros::<u8>(count)?;
        let mut original = 0;
        for (at, repeats) in repeats.into_iter().enumerate() {
            if repeats {
                scratch::push(&mut pairs, [original, row(at)])?;
                is_copy[row(at) as usize] = 1;
            } else {
                original = row(at);
            }
        }
        pairs.par_sort_unstable();
        let mut copied = host::zeros::<u64>(if pairs.is_empty() { 0 } else { count.div_ceil(64) })?;
        pairs.iter().for_each(|&[original, _]| copied[original as usize / 64] |= 1 << (original % 64));
        let part = |part: usize| host::tabulate(pairs.len(), |at| pairs[at][part]);
        let distinct = scratch::collect((0..count as u32).filter(|&row| is_copy[row as usize] == 0))?;
        Ok((Self { originals: part(0)?, rows: part(1)?, copied }, distinct))
    }

    /// The later rows that equal this one, rising.
    #[inline]
    pub(super) fn of(&self, row: u32) -> &[u32] {
        if self.copied.get(row as usize / 64).is_none_or(|bits| bits >> (row % 64) & 1 == 0) {
            return &[];
        }
        let first = self.originals.partition_point(|&original| original < row);
        &self.rows[first..][..self.originals[first..].partition_point(|&original| original == row)]
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.originals[..]) + size_of_val(&self.rows[..]) + size_of_val(&self.copied[..])
    }
}

/// 32 bits. Rows that collide by chance are only compared in vain.
fn hash<T: Real>(corpus: CompressedView<T>, row: usize) -> u64 {
    let mix = |(column, value): (u32, f64)| {
        let product = (value.to_bits().rotate_left(32) ^ u64::from(column).wrapping_mul(MULTIPLIER))
            .wrapping_mul(MULTIPLIER);
        product ^ product >> 29
    };
    nonzeros(corpus, row).map(mix).fold(0, u64::wrapping_add).wrapping_mul(MULTIPLIER) >> 32
}
