//! `--weight`: a weighting that is fitted on the blocks of a corpus as they come.

use sparring::{Csr, Real, Result, Weighting, Weights};

/// Without a weighting, it leaves rows as they are.
pub struct Weigher<T> {
    weighting: Option<Weighting>,
    weights: Option<Weights<T>>,
}

impl<T: Real> Weigher<T> {
    pub fn new(weighting: Option<Weighting>) -> Self {
        Self { weighting, weights: None }
    }

    pub fn learn(&mut self, rows: &Csr<T>) -> Result<()> {
        match &mut self.weights {
            Some(weights) => weights.update(rows)?,
            None => self.weights = self.weighting.map(|weighting| weighting.fit(rows)).transpose()?,
        }
        Ok(())
    }

    /// The weights of rows on any device.
    pub fn apply(&self, rows: Csr<T>) -> Result<Csr<T>> {
        match &self.weights {
            Some(weights) => weights.to_device(&rows.device())?.apply(&rows),
            None => Ok(rows),
        }
    }
}
