//! The head in 16 bits: for each row and head column a *cell*, the row's value over the norm of its
//! head. A query's products with them bound the cosine of the two heads. `docs/engines-cpu.md`
//! derives the errors.

use multiversion::multiversion;
use rayon::prelude::*;

use super::groups::RowBits;
use super::tuning::{GROUP, GROUPS_PER_STRIP};
use crate::backend::cpu::scratch::CACHE_LINE;
use crate::error::Result;
use crate::runtime::host;

/// The cell that stands for 1.
const FULL_CELL: f64 = i16::MAX as f64;

/// A query with up to this many head entries is multiplied in 16 bits. Each product may lose 2^-14,
/// so a longer one takes `f32`.
pub(super) const SHORT_HEAD: usize = 128;

/// One column's cells for the groups of a *strip*.
pub(super) type StripColumn = [[i16; GROUP]; GROUPS_PER_STRIP];

/// The cells, strip after strip. A strip stays in the cache while a batch of queries passes over it.
pub(super) struct Cells {
    /// They start at `first`, on a cache line.
    cells: Vec<i16>,
    first: usize,
    columns: usize,
}

impl Cells {
    /// `fractions` gives a position's places in the head, each with a value from -1 to 1.
    pub(super) fn new<F: Iterator<Item = (u16, f64)>>(
        rows: usize,
        columns: usize,
        fractions: impl Fn(usize) -> F + Sync,
    ) -> Result<Self> {
        let strip_rows = GROUP * GROUPS_PER_STRIP;
        let count = rows.next_multiple_of(strip_rows) * columns;
        let mut cells = host::for_overwrite::<i16>(count + GROUP)?;
        let first = cells.as_ptr().align_offset(CACHE_LINE).min(GROUP);
        cells[first..][..count].par_chunks_mut(strip_rows * columns).enumerate().for_each(
            |(strip, cells)| {
                for (lane, position) in (strip * strip_rows..rows).take(strip_rows).enumerate() {
                    for (place, fraction) in fractions(position) {
                        cells[usize::from(place) * strip_rows + lane] = nearest_cell(fraction);
                    }
                }
            },
        );
        Ok(Self { cells, first, columns })
    }

    /// Each column of a strip.
    #[inline]
    pub(super) fn strip(&self, strip: usize) -> &[StripColumn] {
        &self.cells[self.first..].as_chunks().0.as_chunks().0[strip * self.columns..][..self.columns]
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.cells[..])
    }
}

/// Rounds to the nearest cell but 0, which marks a column that the row lacks.
#[inline(always)]
fn nearest_cell(fraction: f64) -> i16 {
    ((fraction.abs() * FULL_CELL + 0.5).max(1.0)).copysign(fraction) as i16
}

/// A head entry of a query, over the norm of its head.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub(super) place: u16,
    cell: i16,
    pub(super) fraction: f32,
}

impl Weight {
    pub(super) fn new(place: u16, fraction: f64) -> Self {
        Self { place, cell: nearest_cell(fraction), fraction: fraction as f32 }
    }
}

/// Turns a product into a bound: `product x unit + error`.
#[derive(Clone, Copy, Default)]
pub(super) struct Conversion {
    pub(super) unit: f64,
    pub(super) error: f64,
}

impl Conversion {
    /// To a bound of the cosine, from a sum in `f32` of this many fractions times cells.
    pub(super) fn of_wide_products(weights: usize) -> Self {
        let count = weights as f64;
        let error = count.sqrt() / FULL_CELL + (count + 4.0) * f64::from(f32::EPSILON);
        Self { unit: 1.0 / FULL_CELL, error }
    }

    /// To a bound of the cosine, from the results of [`products`] and [`peaks`].
    pub(super) fn of_products(weights: usize) -> Self {
        if weights > SHORT_HEAD {
            return Self::of_wide_products(weights);
        }
        let count = weights as f64;
        let unit = 65536.0 / (FULL_CELL * FULL_CELL);
        Self { unit, error: (count + count.sqrt() + 1.0) * unit }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self { unit: self.unit * factor, error: self.error * factor }
    }

    #[inline(always)]
    pub(super) fn apply(self, product: f32) -> f64 {
        f64::from(product) * self.unit + self.error
    }
}

#[inline(always)]
fn wide_products(weights: &[Weight], strip: &[StripColumn], group: usize) -> [f32; GROUP] {
    let mut sums = [0.0; GROUP];
    for weight in weights {
        for (sum, &cell) in sums.iter_mut().zip(&strip[usize::from(weight.place)][group]) {
            *sum += weight.fraction * f32::from(cell);
        }
    }
    sums
}

/// The largest product, or 0 if that is larger. Numbers that are not negative have the order of their
/// bits, and a maximum of integers compiles to vector code.
#[inline(always)]
pub(super) fn peak_of(products: &[f32; GROUP]) -> f32 {
    f32::from_bits(products.iter().fold(0, |peak, product| peak.max(product.to_bits() as i32)) as u32)
}

/// A query's products with the rows of one group of a strip.
#[multiversion(targets = "simd")]
pub(super) fn products(weights: &[Weight], strip: &[StripColumn], group: usize, products: &mut [f32; GROUP]) {
    if weights.len() > SHORT_HEAD {
        *products = wide_products(weights, strip, group);
        return;
    }
    // These are the high halves of 16-bit products. Both rows have norm 1, so a sum stays within about 2^14.
    let mut sums = [0i16; GROUP];
    for weight in weights {
        for (sum, &cell) in sums.iter_mut().zip(&strip[usize::from(weight.place)][group % GROUPS_PER_STRIP]) {
            *sum += ((i32::from(weight.cell) * i32::from(cell)) >> 16) as i16;
        }
    }
    for (product, sum) in products.iter_mut().zip(sums) {
        *product = sum.into();
    }
}

/// The rows of one group of a strip that have any of a query's head columns.
#[multiversion(targets = "simd")]
pub(super) fn sharing_rows(weights: &[Weight], strip: &[StripColumn], group: usize) -> RowBits {
    let mut any = [0i16; GROUP];
    for weight in weights {
        for (any, &cell) in any.iter_mut().zip(&strip[usize::from(weight.place)][group % GROUPS_PER_STRIP]) {
            *any |= cell;
        }
    }
    any.iter().enumerate().fold(0, |rows, (row, &any)| rows | RowBits::from(any != 0) << row)
}

/// For each group of a strip, the [peak](peak_of) of a query's products.
#[inline]
pub(super) fn peaks(weights: &[Weight], strip: &[StripColumn]) -> [f32; GROUPS_PER_STRIP] {
    #[cfg(target_arch = "x86_64")]
    if weights.len() <= SHORT_HEAD && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions.
        return unsafe { peaks_with_avx2(weights, strip) };
    }
    portable_peaks(weights, strip)
}

fn portable_peaks(weights: &[Weight], strip: &[StripColumn]) -> [f32; GROUPS_PER_STRIP] {
    let mut of_group = [0.0; GROUP];
    std::array::from_fn(|group| {
        products(weights, strip, group, &mut of_group);
        peak_of(&of_group)
    })
}

/// A search spends most of its time here, and the compiler does not find this code by itself.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn peaks_with_avx2(weights: &[Weight], strip: &[StripColumn]) -> [f32; GROUPS_PER_STRIP] {
    use std::arch::x86_64::*;

    let mut sums = [_mm256_setzero_si256(); 2 * GROUPS_PER_STRIP];
    for weight in weights {
        let factor = _mm256_set1_epi16(weight.cell);
        let cells: [__m256i; 2 * GROUPS_PER_STRIP] = bytemuck::cast(strip[usize::from(weight.place)]);
        for at in 0..sums.len() {
            sums[at] = _mm256_add_epi16(sums[at], _mm256_mulhi_epi16(factor, cells[at]));
        }
    }
    // Each step halves the lanes of a group, and interleaves the groups, until each has one lane.
    let group = |group: usize| _mm256_max_epi16(sums[2 * group], sums[2 * group + 1]);
    let pair = |a, b| _mm256_max_epi16(_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b));
    let first = pair(group(0), group(1));
    let second = pair(group(2), group(3));
    let four_each =
        _mm256_max_epi16(_mm256_unpacklo_epi32(first, second), _mm256_unpackhi_epi32(first, second));
    let two_each = _mm_max_epi16(_mm256_castsi256_si128(four_each), _mm256_extracti128_si256::<1>(four_each));
    let one_each = _mm_max_epi16(two_each, _mm_unpackhi_epi64(two_each, two_each));
    bytemuck::cast(_mm_cvtepi32_ps(_mm_cvtepi16_epi32(_mm_max_epi16(one_each, _mm_setzero_si128()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit_row(rng: &mut fastrand::Rng, length: usize) -> Vec<f64> {
        let shift = rng.f64();
        let row: Vec<f64> = (0..length).map(|_| rng.f64().powi(3) - shift).collect();
        let norm = row.iter().map(|value| value * value).sum::<f64>().sqrt();
        row.iter().map(|value| value / norm).collect()
    }

    #[test]
    fn products_bound_the_cosine_closely_and_every_way_finds_their_peaks() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [1, 2, 7, 50, SHORT_HEAD, SHORT_HEAD + 1, 900] {
            let rows: Vec<_> = (0..GROUP * GROUPS_PER_STRIP).map(|_| unit_row(&mut rng, length)).collect();
            let cells = Cells::new(rows.len(), length, |row| (0..).zip(rows[row].iter().copied())).unwrap();
            let weights: Vec<_> =
                (0..).zip(&rows[0]).map(|(place, &value)| Weight::new(place, value)).collect();
            let conversion = Conversion::of_products(length);
            let mut found = [0.0; GROUP];
            for (group, of_group) in rows.chunks(GROUP).enumerate() {
                products(&weights, cells.strip(0), group, &mut found);
                for (row, product) in of_group.iter().zip(found) {
                    let cosine: f64 = row.iter().zip(&rows[0]).map(|(a, b)| a * b).sum();
                    assert!((0.0..=2.0 * conversion.error).contains(&(conversion.apply(product) - cosine)));
                }
                let peak = found.into_iter().fold(0.0, f32::max);
                assert_eq!(peaks(&weights, cells.strip(0))[group], peak);
                assert_eq!(portable_peaks(&weights, cells.strip(0))[group], peak);
            }
        }
    }
}
