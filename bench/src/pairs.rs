//! An index's join with itself.

use anyhow::Result;
use serde::Deserialize;
use sparring::{Device, Metric, NeighborIndex};

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct PairsJob {
    corpus: Folder,
    /// The least cosine of a pair.
    least: f64,
}

impl PairsJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let corpus = self.corpus.csr::<f32>(device)?;
        let build = || NeighborIndex::new(&corpus, Metric::Cosine);
        let (build_ms, _) = median_ms(device, build)?;
        let (ms, pairs) = median_ms(device, || build()?.pairs(1.0 - self.least))?;
        let (offsets, ids, distances) = pairs.to_host()?.into_parts();
        answers.write("offsets", &Vec::from_iter(offsets.into_iter().map(|offset| offset as u32)))?;
        answers.write("ids", &ids)?;
        answers.write("distances", &distances)?;
        Ok([("ms", ms), ("build_ms", build_ms), ("pairs", ids.len() as f64)].into())
    }
}
