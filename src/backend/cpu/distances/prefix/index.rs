//! The postings and the sketches that one search builds: 4 bytes for each entry, and 140 for each distinct row.

use rayon::prelude::*;

use crate::algebra::number::Real;
use crate::backend::cpu::transpose::transpose;
use crate::backend::cpu::views::CompressedView;
use crate::backend::join::SKETCH_UNIT;
use crate::backend::structure::offsets_of;
use crate::error::Result;
use crate::runtime::host;

/// A column of rank `r` counts in bucket `r % BUCKETS`. With half as many, three times as many rows pass their bound.
pub(super) const BUCKETS: usize = 128;

/// A column's postings are in the order of their rests, cut into this many equal steps from 1 down to 0.
pub(super) const LEVELS: usize = 16;

const ROWS_PER_TASK: usize = 256;

/// The norm of a whole row in each bucket, rounded up. The product of two still fits 16 bits.
#[repr(align(128))]
pub(super) struct RowSketch(pub(super) [u8; BUCKETS]);

/// Rows are named by their *position* among those that it holds.
pub(super) struct PrefixIndex {
    pub(super) ranks: Vec<u32>,
    /// The row at each position, and what its values are divided by, which leaves it a norm of at most 1.
    pub(super) rows: Vec<u32>,
    pub(super) divisors: Vec<f64>,
    pub(super) sketches: Vec<RowSketch>,
    /// Where the postings of each column and level start.
    starts: Vec<u32>,
    positions: Vec<u32>,
}

impl PrefixIndex {
    /// `divisors` has one for each row of the corpus.
    pub(super) fn new<T: Real>(
        corpus: CompressedView<T>,
        rows: Vec<u32>,
        ranks: Vec<u32>,
        divisors: &[f64],
    ) -> Result<Self> {
        let divisors = host::tabulate(rows.len(), |position| divisors[rows[position] as usize])?;
        let lengths = rows.iter().map(|&row| corpus.pattern.entries(row as usize).len());
        let longest = lengths.clone().max().unwrap_or(0);
        let offsets = offsets_of(lengths, |_| Ok(()))?;
        let mut keys = host::for_overwrite::<u32>(offsets[rows.len()] as usize)?;

        let describe = |order: &mut Vec<u64>, (position, keys): (usize, &mut [u32])| {
            let (columns, values) = corpus.row(rows[position] as usize);
            let (mut masses, mut sketch, mut rest) = ([0.0; BUCKETS], [0; BUCKETS], 0.0);
            for (rank, at) in by_rank(columns, &ranks, order).rev() {
                let mass = (values[at].into() / divisors[position]).powi(2);
                rest += mass;
                masses[rank % BUCKETS] += mass;
                sketch[rank % BUCKETS] = sketch_byte(masses[rank % BUCKETS]);
                keys[at] = columns[at] * LEVELS as u32 + level(rest) as u32;
            }
            RowSketch(sketch)
        };
        let mut sketches = host::with_capacity(rows.len())?;
        let parts = host::cut(&mut keys, &offsets)?.into_par_iter().enumerate().with_min_len(ROWS_PER_TASK);
        sketches.par_extend(parts.map_init(|| Vec::with_capacity(longest), describe));

        let (starts, positions, _) =
            transpose((&offsets, &keys, &vec![(); keys.len()]), ranks.len() * LEVELS)?;
        Ok(Self { ranks, rows, divisors, sketches, starts, positions })
    }

    /// The positions that have a column, and whose rest from there on may be `least` or more.
    #[inline]
    pub(super) fn postings(&self, column: u32, least: f64) -> &[u32] {
        let first = column as usize * LEVELS;
        &self.positions[self.starts[first] as usize..self.starts[first + level(least) + 1] as usize]
    }
}

fn level(rest: f64) -> usize {
    (((1.0 - rest) * LEVELS as f64) as usize).min(LEVELS - 1)
}

/// The root of a squared norm, rounded up.
#[inline]
pub(super) fn sketch_byte(mass: f64) -> u8 {
    ((mass as f32).sqrt() * SKETCH_UNIT as f32) as u8 + 1
}

/// The rank and the position of each of a row's columns, the rarest first. `order` has room for them.
#[inline]
pub(super) fn by_rank<'a>(
    columns: &[u32],
    ranks: &[u32],
    order: &'a mut Vec<u64>,
) -> impl DoubleEndedIterator<Item = (usize, usize)> + use<'a> {
    order.clear();
    order.extend(columns.iter().zip(0..).map(|(&column, at)| u64::from(ranks[column as usize]) << 32 | at));
    order.sort_unstable();
    order.iter().map(|&key| ((key >> 32) as usize, key as u32 as usize))
}
