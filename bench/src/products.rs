//! Sparse gemv, and SpMV, SpMM and SpGEMM in their safe, prepared and raw forms.

use anyhow::Result;
use serde::Deserialize;
use sparring::sys::cusparse::{cusparseSpMMAlg_t, cusparseSpMVAlg_t};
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

/// `a * b`. The forms share everything but the calls that are timed.
#[derive(Deserialize)]
pub struct ProductJob {
    a: Folder,
    b: Folder,
    sample: Folder,
    form: Form,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Form {
    Safe,
    Prepared,
    /// The quickest of cuSPARSE's algorithms for CSR.
    Raw,
}

const SPMV_ALGORITHMS: [(&str, cusparseSpMVAlg_t); 2] = [
    ("alg1_ms", cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG1),
    ("alg2_ms", cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2),
];

/// With the names of each one's times before preprocessing, and after.
const SPMM_ALGORITHMS: [([&str; 2], cusparseSpMMAlg_t); 3] = [
    (["bare_alg1_ms", "alg1_ms"], cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG1),
    (["bare_alg2_ms", "alg2_ms"], cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG2),
    (["bare_alg3_ms", "alg3_ms"], cusparseSpMMAlg_t::CUSPARSE_SPMM_CSR_ALG3),
];

/// The same times, and the least of them as `ms`.
fn with_least(mut times: Figures) -> Figures {
    times.insert("ms", times.values().copied().fold(f64::INFINITY, f64::min));
    times
}

impl ProductJob {
    pub fn spmv(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let x = DenseVector::new(device, &self.b.read("dense")?)?;
        let mut y = DenseVector::zeros(device, a.shape().0)?;
        let figures = match self.form {
            Form::Safe => {
                [("ms", median_ms(device, || a.gemv_into(&x, 0.0, &mut y, &Gemv::new()))?.0)].into()
            }
            Form::Prepared => {
                let (prepare_ms, prepared) = median_ms(device, || a.prepared())?;
                let (ms, ()) = median_ms(device, || prepared.gemv_into(&x, 0.0, &mut y, &Gemv::new()))?;
                let share = prepared.layout_bytes()? as f64 / (8 * a.nnz() + 4 * a.shape().0) as f64;
                [("ms", ms), ("prepare_ms", prepare_ms), ("bytes_share", share)].into()
            }
            Form::Raw => {
                let time = |(name, algorithm): (_, cusparseSpMVAlg_t)| {
                    Ok((name, raw::time_spmv(&a, &x, &mut y, algorithm)?))
                };
                with_least(SPMV_ALGORITHMS.into_iter().map(time).collect::<Result<_>>()?)
            }
        };

        let y = y.to_vec()?;
        let picked: Vec<f32> = self.sample.sizes("rows")?.into_iter().map(|row| y[row]).collect();
        answers.write("values", &picked)?;
        Ok(figures)
    }

    pub fn spmm(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let cells = self.b.read("dense")?;
        let (rows, inner) = a.shape();
        let b = DenseMatrix::new(device, (inner, cells.len() / inner), &cells)?;
        let mut c = DenseMatrix::zeros(device, (rows, b.shape().1))?;
        let figures = match self.form {
            Form::Safe => {
                [("ms", median_ms(device, || a.spmm_into(&b, 0.0, &mut c, &Product::new()))?.0)].into()
            }
            Form::Prepared => {
                let prepared = a.prepared()?;
                [("ms", median_ms(device, || prepared.spmm_into(&b, 0.0, &mut c, &Product::new()))?.0)].into()
            }
            Form::Raw => {
                let mut times = Figures::new();
                for (names, algorithm) in SPMM_ALGORITHMS {
                    times.extend(names.into_iter().zip(raw::time_spmm(&a, &b, &mut c, algorithm)?));
                }
                with_least(times)
            }
        };

        answers.write("values", &self.sample.pick_rows(&c)?)?;
        Ok(figures)
    }

    pub fn spgemm(&self, device: &Device, answers: &Folder) -> Result<Figures> {
        let a = self.a.csr::<f32>(device)?;
        let b = self.b.csr::<f32>(device)?;
        let (ms, c) = if self.form == Form::Raw {
            raw::time_spgemm(&a, &b)?
        } else {
            median_ms(device, || a.spgemm(&b))?
        };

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
