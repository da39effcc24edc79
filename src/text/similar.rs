//! The similar spellings of some spellings, in bounded memory.
//!
//! The device finds candidates in `f32`, with a margin. Their similarities are then computed again on the
//! host in `f64`, so they are the same on every device and in both directions.

use rayon::prelude::*;

use super::trigrams::Names;
use crate::algebra::metric::Metric;
use crate::data::compressed::Csr;
use crate::error::{Error, Result};
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::search::Search;
use crate::runtime::device::Device;

/// Twice the error that a cosine distance may have in `f32`.
const MARGIN: f64 = 2.2e-4;

/// The most candidates at a time, unless one spelling has more.
const MOST_CANDIDATES: usize = 1 << 22;

/// This many queries fill a device.
pub(super) const MOST_QUERIES: usize = 8192;

/// Spellings of the right list with their similarities, in no order.
pub(super) type Similar = Vec<(u32, f32)>;

pub(super) struct Finder {
    left: Csr<f64>,
    right: Csr<f64>,
    index: NeighborIndex<f32>,
    search: Search,
    least: f32,
    /// How many queries to try next.
    height: usize,
}

impl Finder {
    /// It finds the spellings of `least` similarity or more, or only the `most` best of them.
    pub(super) fn new(
        device: &Device,
        [left, right]: [&Names; 2],
        least: f64,
        most: Option<usize>,
    ) -> Result<Self> {
        let index = NeighborIndex::new(&right.trigrams.cast()?.to_device(device)?, Metric::Cosine)?;
        let radius = 1.0 - least + MARGIN;
        let search = most.map_or(Search::within(radius), |most| Search::nearest(most).radius(radius));
        Ok(Self {
            left: left.trigrams.clone(),
            right: right.trigrams.clone(),
            index,
            search: search.max_total(MOST_CANDIDATES.max(right.rows_of.len())),
            least: least as f32,
            height: MOST_QUERIES,
        })
    }

    /// The lists of the first few of some left spellings: at least one, and as many as fit.
    pub(super) fn find(&mut self, spellings: &[u32]) -> Result<Vec<Similar>> {
        let candidates = loop {
            let taken = spellings.len().min(self.height);
            let queries =
                self.left.select_rows(&spellings[..taken])?.cast()?.to_device(&self.index.device())?;
            match self.index.search(&queries, &self.search) {
                Err(Error::TooLarge { .. }) if taken > 1 => self.height = taken.div_ceil(4),
                found => break found?.to_host()?,
            }
        };
        if candidates.iter().map(|(ids, _)| ids.len()).sum::<usize>() < MOST_CANDIDATES / 4 {
            self.height = MOST_QUERIES.min(2 * self.height);
        }
        let score = |(query, &spelling): (usize, &u32)| {
            let scored = candidates.ids(query).iter().map(|&other| (other, self.similarity(spelling, other)));
            scored.filter(|&(_, similarity)| similarity >= self.least).collect()
        };
        Ok(spellings[..candidates.len()].par_iter().enumerate().map(score).collect())
    }

    fn similarity(&self, left: u32, right: u32) -> f32 {
        let (columns, weights) = row(&self.right, right);
        let product =
            |(column, weight): (&u32, &f64)| Some(weight * weights[columns.binary_search(column).ok()?]);
        let (own_columns, own_weights) = row(&self.left, left);
        own_columns.iter().zip(own_weights).filter_map(product).fold(0.0, |sum, term| sum + term) as f32
    }
}

fn row(matrix: &Csr<f64>, row: u32) -> (&[u32], &[f64]) {
    let (offsets, columns, values) = matrix.as_slices().expect("the trigrams are on the CPU");
    let entries = offsets[row as usize] as usize..offsets[row as usize + 1] as usize;
    (&columns[entries.clone()], &values[entries])
}
