//! Sparse gemv, and the safe forms of SpMV, SpMM and SpGEMM.

use anyhow::Result;
use serde::Deserialize;
use sparring::{DenseMatrix, DenseVector, Device, Gemv, Product, SparseVector};

use crate::folder::Folder;
use crate::raw;
use crate::timing::{Figures, median_ms};

#[derive(Deserialize)]
pub struct GemvJob {
    matrix: Folder,
    /// A matrix of one row.
    x: Folder,
    format: Format,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Csr,
    Csc,
    Coo,
}

impl GemvJob {
    pub fn run(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let matrix = self.matrix.csr::<f32>(device)?;
        let indices = self.x.read::<i32>("indices")?;
        let values = self.x.read::<f32>("values")?;
        let x = SparseVector::new(device, matrix.shape().1, &indices, &values)?;
        let (ms, y) = match self.format {
            Format::Csr => median_ms(device, || matrix.gemv(&x))?,
            Format::Csc => matrix.to_csc().map(|matrix| median_ms(device, || matrix.gemv(&x)))??,
            Format::Coo => matrix.to_coo().map(|matrix| median_ms(device, || matrix.gemv(&x)))??,
        };

        let y = y.to_host()?;
        answers.write("indices", y.indices())?;
        answers.write("values", y.values())?;
        Ok([("ms", ms)].into())
    }
}

/// `a * b`. The safe and the raw form share everything but the calls that are timed.
#[derive(Deserialize)]
pub struct ProductJob {
    a: Folder,
    b: Folder,
    sample: Folder,
    raw: bool,
}

impl ProductJob {
    pub fn spmv(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let x = DenseVector::new(device, &self.b.read("dense")?)?;
        let mut y = DenseVector::zeros(device, a.shape().0)?;
        let ms = if self.raw {
            raw::time_spmv(&a, &x, &mut y)?
        } else {
            median_ms(device, || a.gemv_into(&x, 0.0, &mut y, &Gemv::new()))?.0
        };

        let y = y.to_vec()?;
        let picked: Vec<f32> = self.sample.sizes("rows")?.into_iter().map(|row| y[row]).collect();
        answers.write("values", &picked)?;
        Ok([("ms", ms)].into())
    }

    pub fn spmm(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let cells = self.b.read("dense")?;
        let (rows, inner) = a.shape();
        let b = DenseMatrix::new(device, (inner, cells.len() / inner), &cells)?;
        let mut c = DenseMatrix::zeros(device, (rows, b.shape().1))?;
        let ms = if self.raw {
            raw::time_spmm(&a, &b, &mut c)?
        } else {
            median_ms(device, || a.spmm_into(&b, 0.0, &mut c, &Product::new()))?.0
        };

        answers.write("values", &self.sample.pick_rows(&c)?)?;
        Ok([("ms", ms)].into())
    }

    pub fn spgemm(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let b = self.b.csr::<f32>(device)?;
        let (ms, c) = if self.raw { raw::time_spgemm(&a, &b)? } else { median_ms(device, || a.spgemm(&b))? };

        let mut indices = Vec::<u32>::new();
        let mut values = Vec::<f32>::new();
        for row in self.sample.sizes("rows")? {
            let row = c.slice_rows(row..row + 1)?.to_host()?;
            indices.extend(row.indices());
            values.extend(row.values());
        }
        answers.write("indices", &indices)?;
        answers.write("values", &values)?;
        Ok([("ms", ms)].into())
    }
}
