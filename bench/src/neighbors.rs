//! Search and all distances.

use anyhow::Result;
use serde::Deserialize;
use sparring::{
    Csr, Device, Formula, IntoMetric, Metric, NeighborIndex, Neighbors, Number, Pair, Real, Row, Search,
};

use crate::folder::{Folder, Item};
use crate::timing::{Figures, median_ms};

/// Manhattan as a user would write it, from the documentation of [`Formula`].
#[derive(Clone, Copy)]
struct OwnManhattan;

impl Formula for OwnManhattan {
    const SPLITS: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.sum(|a, b| (a - b).abs())
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(N::constant(2.0) * query.sum(N::abs))
    }
}

#[derive(Deserialize)]
struct Case {
    corpus: Folder,
    queries: Folder,
    metric: String,
    p: f64,
}

impl Case {
    fn metric(&self) -> Result<Metric> {
        Ok(if self.metric == "minkowski" { Metric::Minkowski(self.p) } else { self.metric.parse()? })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Precision {
    F32,
    F64,
}

#[derive(Deserialize)]
pub struct SearchJob {
    #[serde(flatten)]
    case: Case,
    k: usize,
    precision: Precision,
    /// Whether to time only the build and the search together, which saves the time of the other figures.
    only_with_build: bool,
}

impl SearchJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        match (&self.precision, self.case.metric.as_str()) {
            (Precision::F32, "own_manhattan") => self.time::<f32>(device, OwnManhattan, answers),
            (Precision::F32, _) => self.time::<f32>(device, self.case.metric()?, answers),
            (Precision::F64, _) => self.time::<f64>(device, self.case.metric()?, answers),
        }
    }

    fn time<T: Real + Item + From<f32>>(
        &self,
        device: &Device,
        metric: impl IntoMetric + Copy,
        answers: &Folder,
    ) -> Result<Figures> {
        // Workspaces left by earlier jobs may serve this search, so they count against it.
        let workspaces = bytes_in_use(device);
        let corpus = self.case.corpus.csr::<T>(device)?;
        let queries = self.case.queries.csr::<T>(device)?;
        let search = Search::nearest(self.k);
        let build = || NeighborIndex::new(&corpus, metric);

        let build_and_search = || build()?.search(&queries, &search);
        if self.only_with_build {
            let (with_build_ms, found) = median_ms(device, build_and_search)?;
            write_answers(&found, answers)?;
            return Ok([("with_build_ms", with_build_ms)].into());
        }

        let (build_ms, index) = median_ms(device, build)?;
        // The first search may add the postings to the index, whose own figure then counts them.
        index.search(&queries, &search)?;
        let operands = bytes_in_use(device) - workspaces;
        device.reset_peak_bytes();
        let (ms, found) = median_ms(device, || index.search(&queries, &search))?;
        let peak = device.properties().map(|gpu| gpu.peak_bytes);
        let (with_build_ms, _) = median_ms(device, build_and_search)?;
        write_answers(&found, answers)?;

        let mut figures = Figures::from([
            ("ms", ms),
            ("build_ms", build_ms),
            ("with_build_ms", with_build_ms),
            ("corpus_mb", megabytes(matrix_bytes(&corpus))),
            ("index_mb", megabytes(index.memory_bytes())),
        ]);
        let result = found.total() * (size_of::<u32>() + size_of::<T>());
        figures.extend(peak.map(|peak| ("added_mb", megabytes(peak.saturating_sub(operands + result)))));
        Ok(figures)
    }
}

pub fn write_answers<T: Real + Item>(found: &Neighbors<T>, answers: &Folder) -> Result<()> {
    let found = found.to_host()?;
    let ids: Vec<u32> = found.iter().flat_map(|(ids, _)| ids).copied().collect();
    let distances: Vec<T> = found.iter().flat_map(|(_, distances)| distances).copied().collect();
    answers.write("ids", &ids)?;
    answers.write("distances", &distances)
}

#[derive(Deserialize)]
pub struct DistancesJob {
    #[serde(flatten)]
    case: Case,
    sample: Folder,
}

impl DistancesJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let corpus = self.case.corpus.csr::<f32>(device)?;
        let queries = self.case.queries.csr(device)?;
        let metric = self.case.metric()?;
        let (ms, all) = median_ms(device, || queries.distances(&corpus, metric))?;
        answers.write("distances", &self.sample.pick_rows(&all)?)?;
        Ok([("ms", ms)].into())
    }
}

fn bytes_in_use(device: &Device) -> usize {
    device.properties().map_or(0, |gpu| gpu.bytes_in_use)
}

pub fn matrix_bytes<T: Real>(matrix: &Csr<T>) -> usize {
    (matrix.shape().0 + 1 + matrix.nnz()) * size_of::<u32>() + matrix.nnz() * size_of::<T>()
}

fn megabytes(bytes: usize) -> f64 {
    bytes as f64 / 1e6
}
