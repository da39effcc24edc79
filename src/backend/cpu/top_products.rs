//! The largest values of each row of `a * b`, by Gustavson's method, with `b` as it is. Time is linear in the terms
//! of the product. Where rows have few terms, as a graph's do, that is less than an index of the columns takes to build.

use std::mem;

use bytemuck::Pod;
use rayon::prelude::*;

use super::scratch;
use super::views::{CompressedView, PatternView};
use crate::algebra::number::Real;
use crate::backend::structure::{check_entries, offsets_of};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::host::{self, GRAIN};

/// A sum of `n` products is off by at most `n 2^-53` times both rows' norms. Up to this many, that is within
/// the accuracy of an `f64` result. Any number is within that of an `f32`.
pub(crate) const LONGEST_PLAIN_SUM: usize = 8192;

/// The sum of a column that no term has touched. No sum is -0 once anything but -0 was added to it.
const UNTOUCHED: f64 = -0.0;

const ROWS_PER_TASK: usize = 256;

/// This many sums are held against the `n`-th best so far, before that is brought up to date.
const PIECE: usize = 64;

/// So few keys are sorted sooner than the best of them are selected.
const SHORT_SORT: usize = 20;

/// Whether plain sums give the product of two matrices: no sum can overflow, and none is
/// too long to be accurate. The right one may be given as its transpose.
pub(crate) fn sums_plainly<T: Real>([a, b]: [&Compressed<T>; 2]) -> bool {
    let longest = a.pattern.offsets().host().windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
    let is_short = size_of::<T>() == size_of::<f32>() || longest as usize <= LONGEST_PLAIN_SUM;
    // Below this, the type holds the sum of 2^31 products.
    let limit = T::constant(if size_of::<T>() == size_of::<f32>() { 1e14 } else { 1e149 });
    let are_moderate =
        |values: &[T]| values.iter().fold(true, |all, &value| all & (-limit < value) & (value < limit));
    is_short && [a, b].iter().all(|matrix| matrix.values.host().par_chunks(GRAIN).all(are_moderate))
}

pub(crate) fn stores_zeros<T: Real>(matrix: &Compressed<T>) -> bool {
    let has_zero = |values: &[T]| values.iter().fold(false, |any, &value| any | (value == T::zero()));
    matrix.values.host().par_chunks(GRAIN).any(has_zero)
}

/// The number of terms of each row of `a * b`, where `a` is some matrices whose rows follow each other.
pub(crate) fn terms_of_rows<'a, T: Real>(
    a: impl Iterator<Item = &'a Compressed<T>>,
    b: &Pattern,
) -> Result<Vec<u32>> {
    let (b, mut terms) = (PatternView::new(b), Vec::new());
    for matrix in a {
        let (rows, height) = (PatternView::new(&matrix.pattern), matrix.pattern.rows());
        let count =
            |row| rows.row(row).iter().map(|&inner| b.entries(inner as usize).len() as u32).sum::<u32>();
        host::reserve(&mut terms, height)?;
        terms.par_extend((0..height).into_par_iter().with_min_len(GRAIN).map(count));
    }
    Ok(terms)
}

/// For each row, its `n` largest values that are `above` a threshold, with ties by column. The factors pass
/// [`sums_plainly`] and store no zeros, and `terms` is at least that of [`terms_of_rows`].
pub(crate) fn top_products<T: Real>(
    [a, b]: [&Compressed<T>; 2],
    terms: &[u32],
    n: usize,
    above: Option<T>,
) -> Result<Neighbors<T>> {
    let n = n.min(b.pattern.cols()).max(1);
    let run = if size_of::<T>() == size_of::<f32>() { run::<T, u64> } else { run::<T, u128> };
    run([a, b], terms, n, above)
}

/// Each task fills the front of a part that has room for its longest possible lists. The gaps are closed afterwards.
fn run<T: Real, K: ProductKey>(
    [a, b]: [&Compressed<T>; 2],
    terms: &[u32],
    n: usize,
    above: Option<T>,
) -> Result<Neighbors<T>> {
    let room = |terms: &[u32]| terms.iter().map(|&terms| n.min(terms as usize)).sum();
    let starts = offsets_of(terms.chunks(ROWS_PER_TASK).map(room), check_entries)?;
    let mut ids = host::for_overwrite::<u32>(starts[starts.len() - 1] as usize)?;
    let mut values = host::for_overwrite::<T>(ids.len())?;
    let mut offsets = host::for_overwrite::<u32>(terms.len() + 1)?;

    let limit = above.map_or(K::LAST, |threshold| K::new(threshold.into(), 0));
    let parts = host::cut(&mut ids, &starts)?.into_iter().zip(host::cut(&mut values, &starts)?);
    let tasks = offsets[1..].chunks_mut(ROWS_PER_TASK).zip(parts).enumerate();
    let new_selector = || RowSelector::new([a, b], n, limit);
    scratch::share(
        tasks,
        rayon::current_num_threads(),
        new_selector,
        |selector, (task, (ends, (ids, values)))| {
            let mut filled = 0;
            for (row, end) in (task * ROWS_PER_TASK..).zip(ends) {
                for key in selector.best_of(row) {
                    (ids[filled], values[filled]) = (key.column(), T::constant(key.value()));
                    filled += 1;
                }
                *end = filled as u32;
            }
            Ok(())
        },
    )?;

    let mut total = 0;
    for (ends, &start) in offsets[1..].chunks_mut(ROWS_PER_TASK).zip(&starts) {
        let filled = start as usize..(start + ends[ends.len() - 1]) as usize;
        ids.copy_within(filled.clone(), total);
        values.copy_within(filled.clone(), total);
        ends.iter_mut().for_each(|end| *end += total as u32);
        total += filled.len();
    }
    ids.truncate(total);
    values.truncate(total);
    Ok(Neighbors {
        corpus_rows: b.pattern.cols(),
        offsets: offsets.into(),
        ids: ids.into(),
        distances: values.into(),
    })
}

/// One thread's scratch.
struct RowSelector<'a, T, K> {
    factors: [CompressedView<'a, T>; 2],
    n: usize,
    /// Only keys below it are wanted.
    limit: K,
    sums: Vec<f64>,
    touched: Vec<u32>,
    keys: Vec<K>,
}

impl<'a, T: Real, K: ProductKey> RowSelector<'a, T, K> {
    fn new(factors: [&'a Compressed<T>; 2], n: usize, limit: K) -> Result<Self> {
        let width = factors[1].pattern.cols();
        let mut sums = host::with_capacity(width)?;
        sums.resize(width, UNTOUCHED);
        let (touched, keys) = (host::zeros(width + 1)?, host::zeros(2 * (n + PIECE))?);
        Ok(Self { factors: factors.map(CompressedView::new), n, limit, sums, touched, keys })
    }

    /// The keys of a row's result, in order. The longest row of `b` that it meets comes last, and the terms that are alone
    /// in their columns there skip the sums. At a graph's hub, that is nearly all of them.
    fn best_of(&mut self, row: usize) -> &[K] {
        let Self { factors: [a, b], n, limit, sums, touched, keys } = self;
        let (inners, factors) = a.row(row);
        let Some(last) = (0..inners.len()).max_by_key(|&at| b.pattern.entries(inners[at] as usize).len())
        else {
            return &[];
        };
        let mut count = 0;
        for (at, (&inner, &factor)) in inners.iter().zip(factors).enumerate() {
            if at != last {
                count = add_row(b.row(inner as usize), factor.into(), sums, touched, count);
            }
        }

        let mut best = BestKeys { keys, kept: 0, n: *n, limit: *limit };
        let (sums, (columns, values), factor) =
            (&mut sums[..], b.row(inners[last] as usize), factors[last].into());
        if count == 0 {
            best.offer(columns, values, |column, value| K::new(factor * value.into(), column));
            return best.finish();
        }
        best.offer(columns, values, |column, value| {
            let (sum, term) = (&mut sums[column as usize], factor * value.into());
            if sum.to_bits() == UNTOUCHED.to_bits() {
                return K::new(term, column);
            }
            *sum += term;
            K::LAST
        });
        let touched = &touched[..count];
        best.offer(touched, touched, |column, _| {
            K::new(mem::replace(&mut sums[column as usize], UNTOUCHED), column)
        });
        best.finish()
    }
}

/// Adds a multiple of a row to the sums. It lists the new columns after the first `count`, and gives how many there
/// are then. Inlined, its loop would run out of registers.
#[inline(never)]
fn add_row<T: Real>(
    (columns, values): (&[u32], &[T]),
    factor: f64,
    sums: &mut [f64],
    touched: &mut [u32],
    mut count: usize,
) -> usize {
    for (&column, &value) in columns.iter().zip(values) {
        let sum = &mut sums[column as usize];
        touched[count] = column;
        count += usize::from(sum.to_bits() == UNTOUCHED.to_bits());
        // Adding zero turns -0 into 0.
        *sum += factor * value.into() + 0.0;
    }
    count
}

/// The `n` least keys below a limit are among the first `kept`.
struct BestKeys<'a, K> {
    keys: &'a mut [K],
    kept: usize,
    n: usize,
    limit: K,
}

impl<'a, K: ProductKey> BestKeys<'a, K> {
    /// `key_of` is called once for each column and its item.
    #[inline(always)]
    fn offer<I: Copy>(&mut self, columns: &[u32], items: &[I], mut key_of: impl FnMut(u32, I) -> K) {
        let (keys, n, mut kept, mut limit) = (&mut *self.keys, self.n, self.kept, self.limit);
        for (columns, items) in columns.chunks(PIECE).zip(items.chunks(PIECE)) {
            if kept >= n + n.max(PIECE / 2) {
                limit = *keys[..kept].select_nth_unstable(n - 1).1;
                kept = n;
            }
            for (&column, &item) in columns.iter().zip(items) {
                let key = key_of(column, item);
                keys[kept] = key;
                kept += usize::from(key < limit);
            }
        }
        (self.kept, self.limit) = (kept, limit);
    }

    /// The keys in order.
    fn finish(self) -> &'a [K] {
        let Self { keys, mut kept, n, .. } = self;
        if kept > n.max(SHORT_SORT) {
            keys[..kept].select_nth_unstable(n - 1);
            kept = n;
        }
        keys[..kept].sort_unstable();
        &keys[..kept.min(n)]
    }
}

/// A value, rounded to half of the key's width, and its column. Larger values come first, and then lower columns.
trait ProductKey: Pod + Ord + Send + Sync {
    const LAST: Self;

    fn new(value: f64, column: u32) -> Self;
    fn value(self) -> f64;
    fn column(self) -> u32;
}

macro_rules! product_key {
    ($key:ty: $float:ty, $bits:ty) => {
        impl ProductKey for $key {
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn new(value: f64, column: u32) -> Self {
                let bits = (value as $float + 0.0).to_bits();
                Self::from(bits ^ (!bits.cast_signed() >> (<$bits>::BITS - 1)).cast_unsigned() >> 1)
                    << <$bits>::BITS
                    | Self::from(column)
            }

            /// Flipping all but the sign of a positive number is its own inverse.
            #[inline(always)]
            fn value(self) -> f64 {
                let bits = (self >> <$bits>::BITS) as $bits;
                <$float>::from_bits(bits ^ (!bits.cast_signed() >> (<$bits>::BITS - 1)).cast_unsigned() >> 1)
                    .into()
            }

            #[inline(always)]
            fn column(self) -> u32 {
                self as u32
            }
        }
    };
}

product_key!(u64: f32, u32);
product_key!(u128: f64, u64);
