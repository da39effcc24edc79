//! One file for each command.

mod convert;
mod distances;
mod gemv;
mod index;
mod info;
mod knn;
mod matching;
mod pairs;

use std::io::{self, Write};

use anyhow::Result;
use sparring::io::{MatrixFile, ValueType};

use crate::args::{Arguments, Command};

pub fn run(Arguments { command, common }: &Arguments) -> Result<()> {
    let _start = common.start_named_device();
    match command {
        Command::Match(args) => matching::run(args, common),
        Command::Knn(args) => knn::run(args, common),
        Command::Pairs(args) => pairs::run(args, common),
        Command::Index(args) => index::run(args, common),
        Command::Distances(args) => distances::run(args, common),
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
