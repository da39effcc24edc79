//! Reading a Matrix Market file into CSR.

use anyhow::Result;
use serde::Deserialize;
use sparring::Device;

use crate::folder::Folder;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct ReadJob {
    folder: Folder,
}

impl ReadJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let path = self.folder.file("matrix.mtx");
        let (ms, matrix) = median_ms(device, || sparring::io::read(&path)?.to_csr::<f64>(device))?;

        let matrix = matrix.to_host()?;
        let offsets: Vec<u64> = matrix.offsets().iter().map(|&offset| offset as u64).collect();
        answers.write("offsets", &offsets)?;
        answers.write("indices", matrix.indices())?;
        answers.write("values", matrix.values())?;
        Ok([("ms", ms), ("file_mb", path.metadata()?.len() as f64 / 1e6)].into())
    }
}
