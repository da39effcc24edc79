//! Saad's ILUTP: elimination row by row that drops small entries and exchanges columns, on one thread of the host.
//!
//! A column's *place* is its position after the exchanges so far. Row `i` takes its pivot at place `i`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use once_cell::sync::OnceCell;

use super::Factors;
use super::scaling::equilibrate;
use crate::backend::triangular::Triangle;
use crate::data::compressed::Csr;
use crate::error::{Error, Result, check_size, ensure};
use crate::ops::prepared::Prepared;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::{Scalar, divide, epsilon, magnitude};

/// The diagonal stays the pivot while it is at least this share of the row's largest entry.
const PIVOT_SHARE: f64 = 0.1;

/// A row of each factor keeps only its largest entries: as many as it had, and this many times those of a mean row.
const MOST_FILL: usize = 20;

/// The rows of a factor so far.
struct GrowingRows<T> {
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<T>,
}

/// An entry of the present row, with the size by which it is kept or dropped.
type Candidate<T> = (f64, u32, T);

struct Elimination<T> {
    tolerance: f64,
    /// By places, with the diagonal last.
    lower: GrowingRows<T>,
    /// By columns, with the pivot last.
    upper: GrowingRows<T>,
    place_of: Vec<u32>,
    column_at: Vec<u32>,
    /// The present row by columns, with the places that are still to be eliminated, and its other columns.
    row: Vec<Option<T>>,
    pending: BinaryHeap<Reverse<u32>>,
    remaining: Vec<u32>,
    candidates: Vec<Candidate<T>>,
}

pub(super) fn lu<T: Scalar>(a: &Csr<T>, tolerance: f64) -> Result<Factors<T>> {
    ensure!(
        (0.0..=1.0).contains(&tolerance),
        "ilut: the drop tolerance is {tolerance}, but must be from 0 to 1"
    );
    let (on_host, device, size) = (a.to_device(&Device::cpu())?, a.device(), a.shape().0);
    let [row_scales, column_scales] = equilibrate("ilut", &on_host)?;
    let (offsets, cols, values) = on_host.as_slices().expect("it is on the host");
    let mut work = Elimination::new(size, tolerance)?;
    for (row, &scale) in row_scales.iter().enumerate() {
        let entries = offsets[row] as usize..offsets[row + 1] as usize;
        for at in entries.clone() {
            work.add(
                cols[at],
                T::from_complex(values[at].to_complex() * scale * column_scales[cols[at] as usize]),
            );
        }
        let most = entries.len() + MOST_FILL * a.nnz().div_ceil(size);
        work.eliminate(most, scale.recip())?;
        work.choose_pivot(most)?;
    }

    let Elimination { lower, mut upper, place_of, .. } = work;
    upper.indices.iter_mut().for_each(|index| *index = place_of[*index as usize]);
    let offsets = host::tabulate(size + 1, |row| row)?;
    let scales = host::tabulate(size, |column| T::from_real(column_scales[column]))?;
    let columns = Csr::from_compressed(&device, a.shape(), &offsets, &place_of, &scales)?;
    let triangles =
        [lower.on(&device)?.triangular(Triangle::Lower)?, upper.on(&device)?.triangular(Triangle::Upper)?];
    Ok(Factors { triangles, columns: Some(Prepared::lazy(columns.operand())?), adjoints: OnceCell::new() })
}

impl<T: Scalar> GrowingRows<T> {
    fn new() -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// Appends a row of the `most` largest candidates, which it takes, and then its entry on the diagonal.
    fn push(
        &mut self,
        candidates: &mut Vec<Candidate<T>>,
        most: usize,
        (index, diagonal): (u32, T),
    ) -> Result<()> {
        if candidates.len() > most {
            candidates.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            candidates.truncate(most);
        }
        candidates.push((0.0, index, diagonal));
        if !candidates.iter().all(|entry| magnitude(entry.2).is_finite()) {
            let cause = "has overflowed; use a smaller drop tolerance, or a direct solve".into();
            return Err(Error::Pivot { method: "ilut", row: self.offsets.len() - 1, cause });
        }
        check_size("the number of entries of a factor", self.indices.len() + candidates.len())?;
        host::reserve(&mut self.offsets, 1)?;
        host::reserve(&mut self.indices, candidates.len())?;
        host::reserve(&mut self.values, candidates.len())?;
        self.indices.extend(candidates.iter().map(|entry| entry.1));
        self.values.extend(candidates.drain(..).map(|entry| entry.2));
        self.offsets.push(self.indices.len());
        Ok(())
    }

    fn on(&self, device: &Device) -> Result<Csr<T>> {
        let size = self.offsets.len() - 1;
        Csr::from_compressed(device, (size, size), &self.offsets, &self.indices, &self.values)
    }
}

impl<T: Scalar> Elimination<T> {
    fn new(size: usize, tolerance: f64) -> Result<Self> {
        Ok(Self {
            tolerance,
            lower: GrowingRows::new(),
            upper: GrowingRows::new(),
            place_of: host::tabulate(size, |at| at as u32)?,
            column_at: host::tabulate(size, |at| at as u32)?,
            row: host::tabulate(size, |_| None)?,
            pending: host::with_capacity(size)?.into(),
            remaining: host::with_capacity(size)?,
            candidates: host::with_capacity(size + 1)?,
        })
    }

    /// The number of the present row.
    fn number(&self) -> u32 {
        self.upper.offsets.len() as u32 - 1
    }

    #[inline]
    fn add(&mut self, column: u32, term: T) {
        if let Some(value) = &mut self.row[column as usize] {
            return *value += term;
        }
        self.row[column as usize] = Some(term);
        match self.place_of[column as usize] {
            place if place < self.number() => self.pending.push(Reverse(place)),
            _ => self.remaining.push(column),
        }
    }

    /// Makes the row of `L`, which undoes the row's scale.
    fn eliminate(&mut self, most: usize, unscale: f64) -> Result<()> {
        let unscale = T::from_real(unscale);
        while let Some(Reverse(place)) = self.pending.pop() {
            let value = self.row[self.column_at[place as usize] as usize].take().unwrap_or_default();
            if magnitude(value) <= self.tolerance {
                continue;
            }
            let pivot = self.upper.offsets[place as usize + 1] - 1;
            let multiplier = divide(value, self.upper.values[pivot]);
            self.candidates.push((magnitude(value), place, unscale * multiplier));
            for at in self.upper.offsets[place as usize]..pivot {
                self.add(self.upper.indices[at], -multiplier * self.upper.values[at]);
            }
        }
        let diagonal = (self.number(), unscale);
        self.lower.push(&mut self.candidates, most, diagonal)
    }

    /// Makes the row of `U`. If nothing is left of the row, a small pivot stands for what was dropped.
    fn choose_pivot(&mut self, most: usize) -> Result<()> {
        let size = |column: u32| self.row[column as usize].map_or(0.0, magnitude);
        let (place, usual) = (self.number(), self.column_at[self.number() as usize]);
        let largest = self
            .remaining
            .iter()
            .copied()
            .fold(usual, |best, own| if size(own) > size(best) { own } else { best });
        let chosen = if size(usual) >= PIVOT_SHARE * size(largest) { usual } else { largest };
        // The tolerance follows a row that has become small, whose other entries would else all go.
        let least = self.tolerance * size(largest).min(1.0);
        let is_left = size(largest) > epsilon::<T>().powi(2);
        self.column_at.swap(place as usize, self.place_of[chosen as usize] as usize);
        self.place_of.swap(usual as usize, chosen as usize);

        let pivot = self.row[chosen as usize].take().filter(|_| is_left);
        let rest =
            self.remaining.drain(..).filter_map(|column| Some((column, self.row[column as usize].take()?)));
        self.candidates.extend(
            rest.map(|(column, value)| (magnitude(value), column, value)).filter(|entry| entry.0 > least),
        );
        let small = T::from_real(self.tolerance.max(epsilon::<T>().sqrt()));
        self.upper.push(&mut self.candidates, most, (chosen, pivot.unwrap_or(small)))
    }
}
