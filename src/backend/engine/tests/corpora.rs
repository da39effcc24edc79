//! Seeded rows that attack the slack of an engine that bounds first.

use fastrand::Rng;

use super::textbook::{Rows, uneven_rows};

/// More than the smaller heads hold, so that most rows have a tail too.
const COLUMNS: usize = 72;

#[derive(Clone, Copy, Debug)]
pub(super) enum CorpusKind {
    /// Weights as text has them, with some empty rows and some copies.
    Text,
    /// Small whole numbers of both signs, whose products cancel and whose distances tie.
    Signed,
    /// A few rows, and many that differ from them by less than a half or 16 bits can tell.
    NearTies,
    /// One or two entries a row, so that most pairs share nothing and tie at a gain of 0.
    Scattered,
    /// Values, and whole rows, that underflow or overflow a half, and whose squares do so in `f32`.
    Extreme,
    /// Almost every cell is filled, and all rows point much the same way.
    Full,
    /// Text beside a year and a date, which a few of the last rows lack.
    Dated,
}

impl CorpusKind {
    pub(super) const ALL: [Self; 7] =
        [Self::Text, Self::Signed, Self::NearTies, Self::Scattered, Self::Extreme, Self::Full, Self::Dated];

    pub(super) fn rows(self, rng: &mut Rng, count: usize) -> Rows {
        let shape = (count, COLUMNS);
        match self {
            Self::Text => with_copies(uneven_rows(rng, shape, |rng| 0.1 + rng.f64()), rng),
            Self::Signed => uneven_rows(rng, shape, |rng| rng.i8(-3..=3).into()),
            Self::NearTies => near_ties(rng, count),
            Self::Scattered => (0..count).map(|_| scattered_row(rng)).collect(),
            Self::Extreme => extreme(rng, count),
            Self::Full => (0..count).map(|_| full_row(rng)).collect(),
            Self::Dated => dated(rng, count),
        }
    }
}

fn with_copies(mut rows: Rows, rng: &mut Rng) -> Rows {
    for _ in 0..rows.len() / 8 {
        let original = rows[rng.usize(..rows.len().min(40))].clone();
        let place = rng.usize(..rows.len());
        rows[place] = original;
    }
    rows
}

fn near_ties(rng: &mut Rng, count: usize) -> Rows {
    let originals = uneven_rows(rng, (12, COLUMNS), |rng| rng.f64() - 0.2);
    let mut changed = |_| {
        let change = 0.1f64.powf(2.0 + 7.0 * rng.f64());
        let original = &originals[rng.usize(..originals.len())];
        original.iter().map(|value| value * (1.0 + change * (rng.f64() - 0.5))).collect()
    };
    (0..count).map(&mut changed).collect()
}

fn scattered_row(rng: &mut Rng) -> Vec<f64> {
    let mut row = vec![0.0; 2 * COLUMNS];
    for _ in 0..rng.usize(1..3) {
        row[rng.usize(..2 * COLUMNS)] = rng.u8(1..4).into();
    }
    row
}

fn extreme(rng: &mut Rng, count: usize) -> Rows {
    let value = |rng: &mut Rng| 2f64.powi(rng.i32(-30..20)) * (rng.f64() - 0.3);
    let mut rows = uneven_rows(rng, (count, COLUMNS), value);
    for row in rows.iter_mut().step_by(5) {
        let scale = [1e-22, 1e-9, 1e5, 1e11][rng.usize(..4)];
        row.iter_mut().for_each(|value| *value *= scale);
    }
    rows
}

fn full_row(rng: &mut Rng) -> Vec<f64> {
    (0..20)
        .map(|column| if rng.f64() < 0.01 { 0.0 } else { f64::from(column % 3) + rng.f64().powi(3) })
        .collect()
}

fn dated(rng: &mut Rng, count: usize) -> Rows {
    let mut rows = uneven_rows(rng, (count, COLUMNS), |rng| 0.1 + rng.f64());
    for (number, row) in rows.iter_mut().enumerate() {
        let is_dated = number + 2 < count;
        row[3] = if is_dated { rng.u16(2020..2025).into() } else { rng.f64() };
        row[40] = if is_dated { 20_240_101.0 } else { 0.0 };
    }
    rows
}
