//! `sparring info`

use std::io::{self, Write};
use std::path::Path;
use std::thread;

use anyhow::Result;
use sparring::io::{IndexBase, IndexInfo, MatrixFile, ValueType};
use sparring::sys::{cublas, cusparse, nvrtc};
use sparring::{Complex64, Device, GpuProperties, Metric, Scalar};

use super::is_complex;
use crate::args::Common;

const BAR_WIDTH: usize = 40;

/// Lists each GPU and each library, or why it cannot be used.
pub fn system() -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "sparring {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "CPU: {} cores", thread::available_parallelism().map_or(1, usize::from))?;
    match Device::cuda_count() {
        Ok(0) => writeln!(out, "GPU: none found")?,
        Ok(count) => (0..count).try_for_each(|ordinal| writeln!(out, "GPU {ordinal}: {}", gpu(ordinal)))?,
        Err(error) => writeln!(out, "GPU: {error}")?,
    }
    for (name, version, path) in [
        ("NVRTC", nvrtc::version(), nvrtc::path()),
        ("cuSPARSE", cusparse::version(), cusparse::path()),
        ("cuBLAS", cublas::version(), cublas::path()),
    ] {
        match version.and_then(|version| Ok((version, path?))) {
            Ok((version, path)) => writeln!(out, "{name}: {version}, {}", path.display())?,
            Err(error) => writeln!(out, "{name}: {error}")?,
        }
    }
    Ok(())
}

fn gpu(ordinal: usize) -> String {
    match Device::cuda(ordinal).map(|device| device.properties().expect("a CUDA device is a GPU")) {
        Ok(gpu) => {
            let (major, minor) = gpu.compute_capability;
            let gib = gpu.total_bytes as f64 / f64::from(1 << 30);
            let GpuProperties { name, multiprocessors, .. } = gpu;
            format!(
                "{name}, compute capability {major}.{minor}, {multiprocessors} multiprocessors, {gib:.1} GiB"
            )
        }
        Err(error) => format!("cannot be used: {error}"),
    }
}

/// Describes a saved index by its manifest.
pub fn saved_index(path: &Path) -> Result<()> {
    let info = IndexInfo::read(path)?;
    let (rows, cols) = info.shape();
    let mut out = io::stdout().lock();
    writeln!(out, "shape: {rows} x {cols}\nlive rows: {}\nentries: {}", info.live_rows(), info.nnz())?;
    writeln!(out, "values: {}", format!("{:?}", info.value_type()).to_lowercase())?;
    match info.metric() {
        Some(Metric::Minkowski(p)) => writeln!(out, "metric: minkowski with p = {p}")?,
        Some(metric) => writeln!(out, "metric: {metric}")?,
        None => writeln!(out, "metric: a program's own formula")?,
    }
    if let Some(weighting) = info.weighting() {
        writeln!(out, "weights: {weighting}")?;
    }
    if let Some(base) = info.index_base() {
        writeln!(out, "LIBSVM index base: {}", u8::from(base == IndexBase::One))?;
    }
    Ok(())
}

/// Describes a matrix, without taking memory for its empty rows.
pub fn matrix(path: &Path, common: &Common) -> Result<()> {
    let file = common.read(path)?;
    let lengths =
        if is_complex(&file) { row_lengths::<Complex64>(&file) } else { row_lengths::<f64>(&file) }?;
    let (rows, cols) = file.shape();
    let entries: usize = lengths.iter().sum();
    let values = match file.value_type() {
        ValueType::Complex32 => "complex f32".into(),
        ValueType::Complex64 => "complex f64".into(),
        real => format!("{real:?}").to_lowercase(),
    };

    let mut out = io::stdout().lock();
    let percent = 100.0 * entries as f64 / (rows as f64 * cols as f64).max(1.0);
    writeln!(out, "shape: {rows} x {cols}")?;
    writeln!(out, "entries: {entries} ({percent:.4}% of the cells)")?;
    writeln!(out, "values: {values}")?;
    if let Some(longest) = lengths.iter().max() {
        writeln!(out, "row length: mean {:.1}, longest {longest}\n", entries as f64 / rows as f64)?;
        write_histogram(&mut out, &lengths, rows - lengths.len())?;
    }
    Ok(())
}

/// The lengths of the rows that are not empty.
fn row_lengths<T: Scalar>(file: &MatrixFile) -> Result<Vec<usize>> {
    let entries = file.to_coo::<T>(&Device::cpu())?.to_host()?;
    Ok(entries.rows().chunk_by(u32::eq).map(<[u32]>::len).collect())
}

/// Each bin is twice as wide as the last: 0, 1, 2-3, 4-7 and so on.
fn write_histogram(out: &mut impl Write, lengths: &[usize], empty_rows: usize) -> io::Result<()> {
    let mut bins = vec![empty_rows];
    for length in lengths {
        let bin = length.ilog2() as usize + 1;
        bins.resize(bins.len().max(bin + 1), 0);
        bins[bin] += 1;
    }
    let fullest = bins.iter().copied().max().unwrap_or(1);
    writeln!(out, "{:>13} {:>10}", "length", "rows")?;
    for (bin, &count) in bins.iter().enumerate().skip_while(|&(_, &count)| count == 0) {
        let range = match bin {
            0 | 1 => bin.to_string(),
            _ => format!("{}-{}", 1u64 << (bin - 1), (1u64 << bin) - 1),
        };
        let line = format!("{range:>13} {count:>10} {}", "#".repeat((count * BAR_WIDTH).div_ceil(fullest)));
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
