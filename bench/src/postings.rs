//! The yardstick for one short query: a plain loop over its columns' postings, on one core.

use anyhow::Result;
use serde::Deserialize;
use sparring::Device;

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct PostingsJob {
    corpus: Folder,
    queries: Folder,
    k: usize,
}

impl PostingsJob {
    /// The rows have unit length and positive values, so the largest products are the nearest by cosine.
    pub fn run(&self) -> Result<Figures> {
        let cpu = Device::cpu();
        let corpus = self.corpus.csr::<f32>(&cpu)?;
        let (starts, rows, values) = corpus.to_csc()?.to_host()?.into_parts();
        let (_, columns, weights) = self.queries.csr::<f32>(&cpu)?.to_host()?.into_parts();
        let mut scores = vec![0.0f32; corpus.shape().0];

        let (ms, _) = median_ms(&cpu, || {
            let mut found: Vec<(f32, u32)> = Vec::new();
            for (&column, weight) in columns.iter().zip(&weights) {
                let postings = starts[column as usize]..starts[column as usize + 1];
                for (&row, value) in rows[postings.clone()].iter().zip(&values[postings]) {
                    if scores[row as usize] == 0.0 {
                        found.push((0.0, row));
                    }
                    scores[row as usize] += weight * value;
                }
            }
            found.iter_mut().for_each(|(score, row)| *score = std::mem::take(&mut scores[*row as usize]));

            let best_first = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
            if found.len() > self.k {
                found.select_nth_unstable_by(self.k, best_first);
                found.truncate(self.k);
            }
            found.sort_unstable_by(best_first);
            anyhow::Ok(std::hint::black_box(found))
        })?;
        Ok([("ms", ms)].into())
    }
}
