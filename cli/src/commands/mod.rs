//! One file for each command.

mod convert;
mod distances;
mod gemv;
mod index;
mod info;
mod kmeans;
mod knn;
mod link;
mod matching;
mod pairs;
mod row_ids;
mod solve;
mod svd;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use sparring::io::{MatrixFile, ValueType};
use sparring::{Csr, Device, Real};

use crate::args::{Arguments, Command, Common, WeightFlags};
use crate::inputs::locate;

pub fn run(Arguments { command, common }: &Arguments) -> Result<()> {
    let _start = common.start_named_device();
    match command {
        Command::Match(args) => matching::run(args, common),
        Command::Link(args) => link::run(args, common),
        Command::Knn(args) => knn::run(args, common),
        Command::Pairs(args) => pairs::run(args, common),
        Command::Index(args) => index::run(args, common),
        Command::Distances(args) => distances::run(args, common),
        Command::Svd(args) => svd::run(args, common),
        Command::KMeans(args) => kmeans::run(args, common),
        Command::Solve(args) => solve::run(args, common),
        Command::Gemv(args) => gemv::run(args, common),
        Command::Convert(args) => convert::run(args, common),
        Command::Info { file: Some(path) } if common.is_saved_index(path) => info::saved_index(path),
        Command::Info { file: Some(path) } => info::matrix(path, common),
        Command::Info { file: None } => info::system(),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it does not get the pipe itself.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::interface(), "sparring", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn is_complex(file: &MatrixFile) -> bool {
    matches!(file.value_type(), ValueType::Complex32 | ValueType::Complex64)
}

/// A file's rows, after any `--weight`.
fn weighed_rows<T: Real>(
    file: &MatrixFile,
    path: &Path,
    flags: &WeightFlags,
    device: &Device,
    common: &Common,
) -> Result<Csr<T>> {
    let rows = file.to_csr(device)?;
    let Some(weighting) = flags.weight else { return Ok(rows) };
    weighting
        .fit(&rows)
        .and_then(|weights| weights.apply(&rows))
        .map_err(|error| locate(error, path, 0, common))
}

/// Ends a command that has written the best result of work that did not converge.
fn fail_if_short(failure: Option<String>) -> Result<()> {
    failure.map_or(Ok(()), |message| Err(anyhow!("{message}. The best result so far was written")))
}
