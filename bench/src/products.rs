//! Sparse gemv.

use anyhow::Result;
use serde::Deserialize;
use sparring::{Device, SparseVector};

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct GemvJob {
    matrix: Folder,
    /// A matrix of one row.
    x: Folder,
}

impl GemvJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let matrix = self.matrix.csr::<f32>(device)?.to_csc()?;
        let (indices, values) = (self.x.read::<i32>("indices")?, self.x.read::<f32>("values")?);
        let x = SparseVector::new(device, matrix.shape().1, &indices, &values)?;
        let (ms, y) = median_ms(device, || matrix.gemv(&x))?;

        let y = y.to_host()?;
        answers.write("indices", y.indices())?;
        answers.write("values", y.values())?;
        Ok([("ms", ms)].into())
    }
}
