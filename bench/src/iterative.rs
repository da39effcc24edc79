//! Whole algorithms that repeat a `gemv`: breadth-first search, and conjugate gradients.

use anyhow::Result;
use serde::Deserialize;
use sparring::{DenseVector, Device, Gemv, OrAnd, Solve, SparseVector};

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

/// Cell `(i, j)` of the matrix is an edge from `j` to `i`. Levels count from 1, and 0 is not reached.
#[derive(Deserialize)]
pub struct BfsJob {
    matrix: Folder,
    /// It holds the `source`.
    reference: Folder,
    /// Whether the frontier is a dense vector, so that each step is a masked SpMV.
    dense: bool,
}

impl BfsJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let by_rows = self.matrix.csr::<f32>(device)?;
        let by_columns = by_rows.to_csc()?;
        let size = by_rows.shape().0;
        let source = SparseVector::new(device, size, &self.reference.sizes("source")?, &[1.0])?;

        let sparse = || -> sparring::Result<_> {
            let mut levels = DenseVector::zeros(device, size)?;
            let mut frontier = source.clone();
            for level in (1..).map(|level| level as f32) {
                levels.axpy(level, &frontier)?;
                frontier = by_columns.gemv_with(&frontier, &step(&levels))?;
                if frontier.nnz() == 0 {
                    break;
                }
            }
            Ok(levels)
        };
        let dense = || -> sparring::Result<_> {
            let mut levels = DenseVector::zeros(device, size)?;
            let mut frontier = source.to_dense()?;
            for level in (1..).map(|level| level as f32) {
                levels.axpy(level, &frontier)?;
                frontier = by_rows.gemv_with(&frontier, &step(&levels))?;
                if frontier.dot(&frontier)? == 0.0 {
                    break;
                }
            }
            Ok(levels)
        };
        let (ms, levels) = if self.dense { median_ms(device, dense) } else { median_ms(device, sparse) }?;
        answers.write("levels", &levels.to_vec()?)?;
        Ok([("ms", ms)].into())
    }
}

fn step(levels: &DenseVector<f32>) -> Gemv<'_, f32, OrAnd> {
    Gemv::new().semiring(OrAnd).mask_complement(levels)
}

/// A whole solve in `f64`, whose right side is all ones.
#[derive(Deserialize)]
pub struct CgJob {
    matrix: Folder,
    tolerance: f64,
}

impl CgJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.matrix.csr::<f64>(device)?;
        let b = DenseVector::filled(device, a.shape().0, 1.0)?;
        let (ms, solved) = median_ms(device, || a.solve(&b, &Solve::cg().tolerance(self.tolerance)))?;
        answers.write("x", &solved.x().to_vec()?)?;
        let iterations = solved.iterations() as f64;
        Ok([("ms", ms / iterations), ("iterations", iterations)].into())
    }
}
