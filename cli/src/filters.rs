//! The files of `knn --among` and `--exclude`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sparring::{Device, Pattern, RowSet};

use crate::args::Common;

/// Row numbers below `rows`, one on each line that is not blank.
pub fn read_set(path: &Path, rows: usize, device: &Device) -> Result<RowSet> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut members = Vec::new();
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines.map(str::trim)).filter(|(_, line)| !line.is_empty()) {
        let place = || format!("{}, line {number}", path.display());
        // NumPy's `savetxt` writes 3 as 3.000000000000000000e+00.
        match line.parse::<f64>() {
            Ok(row) if row.fract() == 0.0 && (0.0..rows as f64).contains(&row) => members.push(row as u32),
            Ok(row) if row.fract() == 0.0 => {
                bail!("{}: there is no row {row}; the corpus has {rows}, counted from 0", place())
            }
            _ => bail!("{}: expected one row number, found {:?}", place(), format!("{line:.40}")),
        }
    }
    Ok(RowSet::new(device, rows, &members)?)
}

/// The stored cells of a matrix of this shape, zeros included. It is not transposed.
pub fn read_pattern(path: &Path, shape: (usize, usize), device: &Device, common: &Common) -> Result<Pattern> {
    let [file] = common.read_all([path])?;
    let file = file.widen(shape.1)?;
    let (rows, cols) = file.shape();
    ensure!(
        (rows, cols) == shape,
        "{} is {rows} x {cols}, but needs a row for each query and a column for each row of the corpus: {} x {}",
        path.display(),
        shape.0,
        shape.1
    );
    Ok(file.to_csr::<f64>(device)?.pattern().clone())
}
