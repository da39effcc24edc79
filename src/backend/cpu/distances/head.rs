//! The *head*: the most frequent columns, which hold most of the products and have no postings.
//!
//! A pair's gain over the head is at most `|query's head| x |row's head| x cosine`, in lifted values.
//! The cosine is first taken as 1, then bounded from 16-bit *cells* for whole groups, and only rows
//! that could still rank are scored from their exact entries. `docs/engines-cpu.md` derives the errors.

use multiversion::multiversion;
use rayon::prelude::*;

use super::scratch;
use super::sums::Gains;
use super::tuning::GROUP;
use crate::algebra::hints::{Lift, Side};
use crate::error::Result;

/// The cell that stands for 1.
pub(super) const FULL_CELL: f64 = i16::MAX as f64;

/// A query with up to this many head entries is multiplied in 16 bits. Each product may lose 2^-14,
/// so a longer one takes `f32`.
const SHORT_HEAD: usize = 96;

/// Below this, squares may have underflowed. Such a head adds far less than the screen's margin.
const SMALLEST_NORM: f64 = 1e-150;

const CACHE_LINE: usize = 64;

/// One column's cells for the rows of a group.
pub(super) type Cells = [i16; GROUP];

/// A stored value as a factor of the inner product that bounds the gain.
#[inline(always)]
fn lifted(lift: Lift, side: Side, stored: f64) -> f64 {
    if lift.is_exact() { stored } else { lift.apply(side, stored) }
}

/// The Euclidean norm of some stored values, once lifted.
#[inline]
pub(super) fn norm(lift: Lift, side: Side, stored: impl Iterator<Item = f64>) -> f64 {
    let norm = stored.map(|value| lifted(lift, side, value).powi(2)).sum::<f64>().sqrt();
    if norm < SMALLEST_NORM { 0.0 } else { norm }
}

/// The exact head entries of each position: the column's place in the head, and the stored value.
pub(super) struct HeadEntries {
    pub(super) starts: Vec<u32>,
    pub(super) places: Vec<u16>,
    pub(super) values: Vec<f64>,
}

impl HeadEntries {
    #[inline]
    pub(super) fn of(&self, position: usize) -> (&[u16], &[f64]) {
        let entries = self.starts[position] as usize..self.starts[position + 1] as usize;
        (&self.places[entries.clone()], &self.values[entries])
    }
}

pub(super) struct Head {
    lift: Lift,
    /// The numbers of its columns, rising.
    pub(super) columns: Vec<u32>,
    pub(super) entries: HeadEntries,
    /// The norm of each position's head, padded to whole groups.
    norms: Vec<f64>,
    /// From `first_cell` on, for each group and each column: the rows' values over their norms.
    cells: Vec<i16>,
    first_cell: usize,
}

impl Head {
    pub(super) fn new(lift: Lift, columns: Vec<u32>, entries: HeadEntries, norms: Vec<f64>) -> Result<Self> {
        let count = norms.len() * columns.len();
        let mut cells = scratch::large_array::<i16>(count + GROUP)?;
        let first_cell = cells.as_ptr().align_offset(CACHE_LINE).min(GROUP);
        let groups = cells[first_cell..][..count].as_chunks_mut::<GROUP>().0.par_chunks_mut(columns.len());
        groups.enumerate().for_each(|(group, cells)| {
            for (lane, position) in (group * GROUP..entries.starts.len() - 1).take(GROUP).enumerate() {
                let factor = if norms[position] > 0.0 { FULL_CELL / norms[position] } else { 0.0 };
                let (places, values) = entries.of(position);
                for (&place, &value) in places.iter().zip(values) {
                    cells[usize::from(place)][lane] =
                        nearest_cell(lifted(lift, Side::Corpus, value) * factor);
                }
            }
        });
        Ok(Self { lift, columns, entries, norms, cells, first_cell })
    }

    #[inline]
    pub(super) fn norms(&self, group: usize) -> &[f64; GROUP] {
        &self.norms.as_chunks().0[group]
    }

    #[inline]
    pub(super) fn cells(&self, group: usize) -> &[Cells] {
        &self.cells[self.first_cell..].as_chunks().0[group * self.columns.len()..][..self.columns.len()]
    }

    pub(super) fn bytes(&self) -> usize {
        let HeadEntries { starts, places, values } = &self.entries;
        let entries = size_of_val(&starts[..]) + size_of_val(&places[..]) + size_of_val(&values[..]);
        entries + size_of_val(&self.columns[..]) + size_of_val(&self.norms[..]) + size_of_val(&self.cells[..])
    }

    /// The exact gain of a query's head with that of a position. `shared` is scratch.
    #[inline]
    pub(super) fn gain(
        &self,
        query: &QueryHead,
        position: usize,
        gains: Gains,
        shared: &mut Vec<[f64; 2]>,
    ) -> Result<f64> {
        let (places, values) = self.entries.of(position);
        let pair = |(&place, &b): (&u16, &f64)| [query.values[usize::from(place)], b];
        let Gains::Formula(estimator, _) = gains else {
            // Four sums, so that an addition need not wait for the one before.
            let mut sums = [0.0; 4];
            let (whole_places, last_places) = places.as_chunks::<4>();
            let (whole_values, last_values) = values.as_chunks::<4>();
            for (places, values) in whole_places.iter().zip(whole_values) {
                for (sum, [a, b]) in sums.iter_mut().zip(places.iter().zip(values).map(pair)) {
                    *sum += a * b;
                }
            }
            let last: f64 = last_places.iter().zip(last_values).map(pair).map(|[a, b]| a * b).sum();
            return Ok((sums[0] + sums[1]) + (sums[2] + sums[3]) + last);
        };
        shared.clear();
        scratch::reserve(shared, places.len())?;
        shared.extend(places.iter().zip(values).map(pair).filter(|&[a, _]| a != 0.0));
        Ok(estimator.total_gain(shared))
    }
}

/// Rounds without a call to the mathematics library.
#[inline(always)]
fn nearest_cell(value: f64) -> i16 {
    (value + 0.5f64.copysign(value)) as i16
}

/// A head entry of a query, over the norm of its head.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub(super) place: u16,
    cell: i16,
    pub(super) fraction: f32,
}

/// The part of a query that lies in the head.
pub(super) struct QueryHead {
    pub(super) norm: f64,
    pub(super) weights: Vec<Weight>,
    /// The stored value at each place of the head, or 0.
    values: Vec<f64>,
}

impl QueryHead {
    /// From the place and the stored value of each head entry.
    pub(super) fn new(head: &Head, entries: &[(u16, f64)]) -> Result<Self> {
        let norm = norm(head.lift, Side::Query, entries.iter().map(|&(_, value)| value));
        let factor = if norm > 0.0 { 1.0 / norm } else { 0.0 };
        let weights = scratch::collect(entries.iter().map(|&(place, value)| {
            let fraction = lifted(head.lift, Side::Query, value) * factor;
            Weight { place, cell: nearest_cell(fraction * FULL_CELL), fraction: fraction as f32 }
        }))?;
        let mut values = Vec::new();
        scratch::resize(&mut values, head.columns.len())?;
        entries.iter().for_each(|&(place, value)| values[usize::from(place)] = value);
        Ok(Self { norm, weights, values })
    }

    /// What turns a sum of fractions times cells, in `f32`, into a bound of the cosine.
    pub(super) fn wide_scale(&self) -> CosineScale {
        let count = self.weights.len() as f64;
        let error = 0.5 * count.sqrt() / FULL_CELL + (count + 4.0) * f64::from(f32::EPSILON);
        CosineScale { unit: 1.0 / FULL_CELL, error }
    }

    /// What turns the sums of [`products`](Self::products) into bounds of the cosines.
    pub(super) fn scale(&self) -> CosineScale {
        if self.weights.len() > SHORT_HEAD {
            return self.wide_scale();
        }
        let count = self.weights.len() as f64;
        let unit = 65536.0 / (FULL_CELL * FULL_CELL);
        CosineScale { unit, error: (count + 0.5 * count.sqrt() + 1.0) * unit }
    }

    /// The query's products with the cells of a group.
    #[inline(always)]
    pub(super) fn products(&self, cells: &[Cells], products: &mut [f32; GROUP]) {
        if self.weights.len() > SHORT_HEAD {
            wide_products(&self.weights, cells, products);
        } else {
            short_products(&self.weights, cells, products);
        }
    }
}

/// A cosine is at most `product x unit + error`.
#[derive(Clone, Copy)]
pub(super) struct CosineScale {
    pub(super) unit: f64,
    pub(super) error: f64,
}

/// Adds the high halves of 16-bit products. Both rows have norm 1, so a sum stays within about 2^14.
#[multiversion(targets = "simd")]
fn short_products(weights: &[Weight], cells: &[Cells], products: &mut [f32; GROUP]) {
    let mut sums = [0i16; GROUP];
    for weight in weights {
        for (sum, &cell) in sums.iter_mut().zip(&cells[usize::from(weight.place)]) {
            *sum += ((i32::from(weight.cell) * i32::from(cell)) >> 16) as i16;
        }
    }
    *products = sums.map(f32::from);
}

#[multiversion(targets = "simd")]
fn wide_products(weights: &[Weight], cells: &[Cells], products: &mut [f32; GROUP]) {
    let mut sums = [0.0; GROUP];
    for weight in weights {
        for (sum, &cell) in sums.iter_mut().zip(&cells[usize::from(weight.place)]) {
            *sum += weight.fraction * f32::from(cell);
        }
    }
    *products = sums;
}
