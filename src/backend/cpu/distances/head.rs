//! The *head*: the most frequent columns, which hold most of the products and have no postings.
//!
//! A pair's gain over the head is at most `|query's head| x |row's head| x cosine`, in lifted values.
//! The cosine is bounded from the [cells](super::cells), and only rows that could still rank are scored
//! from their exact entries.

use std::ops::Range;

use super::cells::{self, Cells, Weight};
use super::groups::RowBits;
use super::planner::HeadPlan;
use super::sums::Gains;
use super::tuning::{GROUP, GROUPS_PER_STRIP};
use crate::algebra::hints::{Lift, Side};
use crate::backend::cpu::scratch;
use crate::error::Result;
use crate::runtime::host;

/// Below this, squares may have underflowed. Such a head adds far less than the screen's margin.
const SMALLEST_NORM: f64 = 1e-150;

/// Entries are added in several sums at once, this many at a time.
const LONG_HEAD: usize = 32;

/// All distances are computed for up to this many queries at a time.
pub(super) const TOGETHER: usize = 4;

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

/// A norm as an `f32` that is no smaller, and is normal unless it is 0 or infinite.
pub(super) fn rounded_up(norm: f64) -> f32 {
    if norm == 0.0 { 0.0 } else { (norm as f32).next_up().max(f32::MIN_POSITIVE) }
}

fn inverse(norm: f64) -> f64 {
    if norm > 0.0 { 1.0 / norm } else { 0.0 }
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

    #[inline]
    pub(super) fn prefetch(&self, position: usize) {
        let (places, values) = self.of(position);
        scratch::prefetch_start(places, 1);
        scratch::prefetch_start(values, 2);
    }
}

pub(super) struct HeadIndex {
    lift: Lift,
    /// The numbers of its columns, rising.
    pub(super) columns: Vec<u32>,
    pub(super) entries: HeadEntries,
    /// No position's head has a larger norm than its item here. It is padded to whole groups.
    norms: Vec<f32>,
    pub(super) cells: Cells,
    /// Whether batches of queries are multiplied with the cells by a matrix product.
    pub(super) by_gemm: bool,
    /// The products that it saves, for each row and query.
    pub(super) saved_products: f64,
}

impl HeadIndex {
    pub(super) fn new(lift: Lift, plan: HeadPlan, entries: HeadEntries, norms: Vec<f32>) -> Result<Self> {
        let HeadPlan { head: columns, by_gemm, head_products: saved_products } = plan;
        let cells = Cells::new(entries.starts.len() - 1, columns.len(), |position| {
            let factor = inverse(norms[position].into());
            let (places, values) = entries.of(position);
            places
                .iter()
                .zip(values)
                .map(move |(&place, &value)| (place, lifted(lift, Side::Corpus, value) * factor))
        })?;
        Ok(Self { lift, columns, entries, norms, cells, by_gemm, saved_products })
    }

    #[inline]
    pub(super) fn norms(&self, group: usize) -> &[f32; GROUP] {
        &self.norms.as_chunks().0[group]
    }

    /// The rows of a group that have any of a query's head columns.
    pub(super) fn sharing_rows(&self, query: &QueryHead, group: usize) -> RowBits {
        cells::sharing_rows(
            &query.weights,
            self.cells.strip(group / GROUPS_PER_STRIP),
            group % GROUPS_PER_STRIP,
        )
    }

    pub(super) fn bytes(&self) -> usize {
        let HeadEntries { starts, places, values } = &self.entries;
        let entries = size_of_val(&starts[..]) + size_of_val(&places[..]) + size_of_val(&values[..]);
        entries + size_of_val(&self.columns[..]) + size_of_val(&self.norms[..]) + self.cells.bytes()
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
        let Gains::Formula(estimator, _) = gains else {
            return Ok(inner_products::<1>(query.values.as_chunks().0, places, values)[0]);
        };
        let pair = |(&place, &b): (&u16, &f64)| [query.values[usize::from(place)], b];
        shared.clear();
        host::reserve(shared, places.len())?;
        shared.extend(places.iter().zip(values).map(pair).filter(|&[a, _]| a != 0.0));
        Ok(estimator.total_gain(shared))
    }

    /// The gains of a few queries' heads with each of some positions, where gains are products. They
    /// have the bits of [`gain`](Self::gain), and share the reading of the rows.
    pub(super) fn gains_together<'a>(
        &self,
        queries: impl Iterator<Item = Option<&'a QueryHead>>,
        positions: Range<usize>,
        gains: &mut Vec<[f64; TOGETHER]>,
    ) -> Result<()> {
        let mut table = host::zeros::<[f64; TOGETHER]>(self.columns.len())?;
        for (lane, query) in queries.enumerate() {
            let values = query.iter().flat_map(|query| &query.values);
            table.iter_mut().zip(values).for_each(|(lanes, &value)| lanes[lane] = value);
        }
        gains.clear();
        host::reserve(gains, positions.len())?;
        gains.extend(
            positions
                .map(|position| self.entries.of(position))
                .map(|(places, values)| inner_products(&table, places, values)),
        );
        Ok(())
    }
}

/// The inner products of a row's head entries with some queries, whose values are given for each place.
#[inline(always)]
fn inner_products<const QUERIES: usize>(
    table: &[[f64; QUERIES]],
    places: &[u16],
    values: &[f64],
) -> [f64; QUERIES] {
    let add = |sums: &mut [f64; QUERIES], place: u16, b: f64| {
        sums.iter_mut().zip(&table[usize::from(place)]).for_each(|(sum, a)| *sum += a * b);
    };
    // A long head takes four sums, so that an addition need not wait for the one before.
    let (long_places, last_places) = places.as_chunks::<LONG_HEAD>();
    let (long_values, last_values) = values.as_chunks::<LONG_HEAD>();
    let mut parts = [[0.0; QUERIES]; 4];
    for (places, values) in long_places.iter().zip(long_values) {
        (0..LONG_HEAD).for_each(|at| add(&mut parts[at % 4], places[at], values[at]));
    }
    let mut sums =
        std::array::from_fn(|lane| (parts[0][lane] + parts[1][lane]) + (parts[2][lane] + parts[3][lane]));
    last_places.iter().zip(last_values).for_each(|(&place, &b)| add(&mut sums, place, b));
    sums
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
    pub(super) fn new(head: &HeadIndex, entries: &[(u16, f64)]) -> Result<Self> {
        let norm = norm(head.lift, Side::Query, entries.iter().map(|&(_, value)| value));
        let weight = |&(place, value): &(u16, f64)| {
            Weight::new(place, lifted(head.lift, Side::Query, value) * inverse(norm))
        };
        let weights = scratch::collect(entries.iter().map(weight))?;
        let mut values = Vec::new();
        scratch::resize(&mut values, head.columns.len())?;
        entries.iter().for_each(|&(place, value)| values[usize::from(place)] = value);
        Ok(Self { norm, weights, values })
    }
}
