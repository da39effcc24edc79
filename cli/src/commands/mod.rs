//! One file for each command.

mod convert;
mod distances;
mod gemv;
mod info;
mod knn;

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use sparring::io::{MatrixFile, ValueType};

use crate::args::{Arguments, Command};

pub fn run(Arguments { command, common }: &Arguments) -> Result<()> {
    match command {
        Command::Knn(args) if common.wants_f64() => knn::run::<f64>(args, common),
        Command::Knn(args) => knn::run::<f32>(args, common),
        Command::Distances(args) if common.wants_f64() => distances::run::<f64>(args, common),
        Command::Distances(args) => distances::run::<f32>(args, common),
        Command::Gemv(args) => gemv::run(args, common),
        Command::Convert(args) => convert::run(args, common),
        Command::Info { file: Some(path) } => info::matrix(path, common),
        Command::Info { file: None } => info::system(),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it does not get the pipe itself.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "sparring", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn is_complex(file: &MatrixFile) -> bool {
    matches!(file.value_type(), ValueType::Complex32 | ValueType::Complex64)
}
