//! Matrices on disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use sparring::io::{Format, IndexBase, Options, OutputFile, ValueType};
use sparring::{Device, Norm, Result};

use crate::data::{Content, Data};
use crate::errors::invalid;
use crate::jobs;

/// Integers of this size may have been rounded when they were read.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Refuses the choices that would have no effect on this file.
fn options(path: &Path, format: Option<&str>, zero_based: Option<bool>) -> Result<Options> {
    let refuse = |cause| Err(invalid(format!("{}: {cause}", path.display())));
    let asked = format.map(parse_format).transpose()?;
    let stated = if path.is_dir() { Some(Format::MatrixMarket) } else { Format::of(path) };
    if asked.zip(stated).is_some_and(|(asked, stated)| asked != stated) {
        return refuse("its name states another format than the one given");
    }
    if zero_based.is_some() && stated.or(asked).is_some_and(|format| format != Format::Libsvm) {
        return refuse("zero_based is only for LIBSVM files");
    }
    let options = asked.into_iter().fold(Options::new(), Options::format);
    Ok(zero_based.map(base).into_iter().fold(options, Options::index_base))
}

fn base(is_zero: bool) -> IndexBase {
    if is_zero { IndexBase::Zero } else { IndexBase::One }
}

fn parse_format(name: &str) -> Result<Format> {
    match name {
        "mtx" => Ok(Format::MatrixMarket),
        "libsvm" => Ok(Format::Libsvm),
        "npz" => Ok(Format::Npz),
        "npy" => Ok(Format::Npy),
        _ => Err(invalid(format!("{name:?} is not a format; choose from mtx, libsvm, npz and npy"))),
    }
}

/// A sparse matrix on the CPU, and whether it was a zero-based LIBSVM file. With `is_usually_zero_based`, such
/// a file is so unless it says otherwise. Without `is_double`, only a file of `f32` gives `f32`.
#[pyfunction]
pub fn read(
    py: Python,
    path: PathBuf,
    format: Option<String>,
    zero_based: Option<bool>,
    columns: Option<usize>,
    is_double: Option<bool>,
    is_usually_zero_based: bool,
) -> PyResult<(Data, bool)> {
    jobs::run(py, &Device::cpu(), move || {
        let options = options(&path, format.as_deref(), zero_based)?;
        let file =
            options.usual_index_base(base(is_usually_zero_based)).read(&path)?.widen(columns.unwrap_or(0))?;
        let (path, width) = (path.display(), file.shape().1);
        if let Some(columns) = columns.filter(|&columns| columns != width) {
            return Err(invalid(format!("{path} has {width} columns, not {columns}")));
        }
        let must_be_exact = is_double.is_none() && file.value_type() == ValueType::Integer;
        let is_double = is_double.unwrap_or(file.value_type() != ValueType::F32);
        let matrix: Data = typed!(is_double, file.to_csr::<T>(&Device::cpu())?.into());
        let largest = || matrix.sparse::<f64>()?.row_norms(Norm::Max)?.to_vec();
        if must_be_exact && largest()?.iter().any(|&size| size >= INEXACT) {
            let cause = "integers of size 2^53 or more are not exact; if they may be rounded, give a dtype";
            return Err(invalid(format!("{path}: {cause}")));
        }
        Ok((matrix, file.index_base() == Some(IndexBase::Zero)))
    })
}

#[pyfunction]
pub fn write(py: Python, path: PathBuf, matrix: &Data, zero_based: Option<bool>) -> PyResult<()> {
    jobs::run_to_end(py, &Device::cpu(), || {
        let options = options(&path, None, zero_based)?;
        typed!(
            matrix.is_double,
            match matrix.content::<T>()? {
                Content::Dense(dense) => options.write(path, dense),
                _ => options.write(path, matrix.sparse::<T>()?),
            }
        )
    })
}

/// Copies a file, whole or not at all.
#[pyfunction]
pub fn copy_whole(py: Python, source: PathBuf, target: PathBuf) -> io::Result<()> {
    let copy = || {
        let mut output = OutputFile::create(&target)?;
        io::copy(&mut File::open(source)?, &mut output)?;
        output.commit()
    };
    py.detach(copy).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", target.display())))
}
