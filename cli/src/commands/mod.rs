//! One file for each command.

mod convert;
mod distances;
mod gemv;
mod index;
mod info;
mod knn;
mod matching;

use std::io::{self, Write};
use std::slice;

use anyhow::Result;
use clap::CommandFactory;
use sparring::io::{MatrixFile, ValueType};

use crate::args::{Arguments, Command};
use crate::comparison::Corpus;

pub fn run(Arguments { command, common }: &Arguments) -> Result<()> {
    match command {
        Command::Match(args) => matching::run(args, common),
        Command::Knn(args) => match Corpus::new(&args.corpus, args.weights.weight, common)? {
            corpus if corpus.wants_f64(common)? => knn::run::<f64>(args, &corpus, common),
            corpus => knn::run::<f32>(args, &corpus, common),
        },
        Command::Index(args) => match Corpus::new(&args.corpus, None, common)? {
            corpus if corpus.wants_f64(common)? => index::run::<f64>(args, &corpus, common),
            corpus => index::run::<f32>(args, &corpus, common),
        },
        Command::Distances(args) => {
            match Corpus::new(
                slice::from_ref(args.b.as_ref().unwrap_or(&args.a)),
                args.weights.weight,
                common,
            )? {
                corpus if corpus.wants_f64(common)? => distances::run::<f64>(args, &corpus, common),
                corpus => distances::run::<f32>(args, &corpus, common),
            }
        }
        Command::Gemv(args) => gemv::run(args, common),
        Command::Convert(args) => convert::run(args, common),
        Command::Info { file: Some(path) } if common.is_saved_index(path) => info::saved_index(path),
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
