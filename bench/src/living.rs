//! An index that changes, is filtered, or takes turns. Each job also times what it is held against.

use anyhow::Result;
use serde::Deserialize;
use sparring::{Csr, Device, IndexOptions, Metric, NeighborIndex, RowSet, Search};

use crate::folder::Folder;
use crate::neighbors::{matrix_bytes, write_answers};
use crate::timing::{Figures, median_ms};

const ADDITIONS: usize = 1000;
const ADDED_ROWS: usize = 100;
const SINGLE_ROWS: usize = 256;

/// The corpus is this many times the memory limit.
const LIMITS_PER_CORPUS: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scenario {
    /// The last rows come in blocks, and then each `step`-th row is removed. Against a fresh index.
    Churn,
    /// The mean time to add one of the last rows. Against building afresh.
    AddOne,
    /// A search among each `step`-th row. Against no filter.
    Among,
    /// Against no limit.
    MemoryLimit,
}

#[derive(Deserialize)]
pub struct LivingJob {
    scenario: Scenario,
    corpus: Folder,
    queries: Folder,
    metric: String,
    k: usize,
    step: usize,
}

impl LivingJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let corpus = self.corpus.csr::<f32>(device)?;
        let queries = self.queries.csr(device)?;
        let metric: Metric = self.metric.parse()?;
        let rows = corpus.shape().0;
        let plain = Search::nearest(self.k);
        let (stepped, others): (Vec<usize>, Vec<usize>) = (0..rows).partition(|row| row % self.step == 0);

        let (index, search, rival) = match self.scenario {
            Scenario::Churn => {
                let (mut index, blocks) = without_last(&corpus, metric, ADDITIONS, ADDED_ROWS)?;
                blocks.iter().try_for_each(|block| index.add(block).map(drop))?;
                index.remove(&stepped)?;
                (index, plain.clone(), corpus.select_rows(&others)?)
            }
            Scenario::Among => {
                let search = plain.clone().among(&RowSet::new(device, rows, &stepped)?);
                (NeighborIndex::new(&corpus, metric)?, search, corpus)
            }
            Scenario::MemoryLimit => {
                let limit = (matrix_bytes(&corpus) / LIMITS_PER_CORPUS).max(1 << 20);
                (IndexOptions::new(device).memory_limit(limit).build(&corpus, metric)?, plain.clone(), corpus)
            }
            Scenario::AddOne => {
                let (start, blocks) = without_last(&corpus, metric, SINGLE_ROWS, 1)?;
                let add_all = || {
                    let mut index = start.clone();
                    blocks.iter().try_for_each(|block| index.add(block).map(drop)).map(|()| index)
                };
                let (ms, index) = median_ms(device, add_all)?;
                let (against_ms, _) = median_ms(device, || NeighborIndex::new(&corpus, metric))?;
                write_answers(&index.search(&queries, &plain)?, answers)?;
                return Ok([("ms", ms / blocks.len() as f64), ("against_ms", against_ms)].into());
            }
        };
        let rival = NeighborIndex::new(&rival, metric)?;
        let (ms, found) = median_ms(device, || index.search(&queries, &search))?;
        let (against_ms, _) = median_ms(device, || rival.search(&queries, &plain))?;
        write_answers(&found, answers)?;
        Ok([("ms", ms), ("against_ms", against_ms)].into())
    }
}

/// An index of the first rows, and the others in `count` blocks of `height` rows, or as many as there are.
fn without_last(
    corpus: &Csr<f32>,
    metric: Metric,
    count: usize,
    height: usize,
) -> Result<(NeighborIndex<f32>, Vec<Csr<f32>>)> {
    let rows = corpus.shape().0;
    let first = rows - count.min(rows / height) * height;
    let blocks = (first..rows).step_by(height).map(|row| corpus.slice_rows(row..row + height));
    Ok((NeighborIndex::new(&corpus.slice_rows(0..first)?, metric)?, blocks.collect::<Result<_, _>>()?))
}
