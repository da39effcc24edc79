//! Which shared flags each command takes. They may stand before the command's name too, so the parser takes them
//! everywhere. Here they are hidden from the help of the commands that lack them, and refused where they would have
//! no effect.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};
use sparring::io::Format;

use sparring::DeviceChoice;

use super::common::FormatName;
use super::{Arguments, Command};

const FOR_FILES: [&str; 3] = ["transpose", "index_base", "format"];

/// Whether a command takes a shared flag. Each takes `--device` as `auto` or `cpu`, which is where it then runs.
fn takes(command: &str, flag: &str) -> bool {
    match command {
        "match" | "link" => flag == "device",
        "convert" => flag != "device",
        "info" => FOR_FILES.contains(&flag),
        "completions" => false,
        _ => true,
    }
}

impl Arguments {
    pub fn interface() -> clap::Command {
        let mut interface = Self::command();
        interface.build();
        interface.mut_subcommands(|command| {
            let name = command.get_name().to_owned();
            command.mut_args(|flag| {
                let is_hidden = flag.is_global_set() && !takes(&name, flag.get_id().as_str());
                flag.hide(is_hidden)
            })
        })
    }

    /// Parses a command line, or exits with the status of bad flags.
    pub fn from_command_line(command_line: impl IntoIterator<Item = std::ffi::OsString>) -> Self {
        let matches = Self::interface().get_matches_from(command_line);
        let arguments = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        match arguments.idle_flag(matches.subcommand_name().unwrap_or_default()) {
            Some(message) => Self::command().error(ErrorKind::ArgumentConflict, message).exit(),
            None => arguments,
        }
    }

    /// Why a flag that was given would have no effect, if one would not.
    fn idle_flag(&self, command: &str) -> Option<String> {
        let common = &self.common;
        let given = [
            ("device", matches!(common.device, DeviceChoice::Cuda(_))),
            ("precision", common.precision.is_some()),
            ("transpose", common.transpose),
            ("index_base", common.index_base.is_some()),
            ("format", common.format.is_some()),
        ];
        if let Some((flag, _)) = given.into_iter().find(|&(flag, is_given)| is_given && !takes(command, flag))
        {
            return Some(match flag {
                "device" => format!("{command} does not use a GPU, so leave --device out"),
                flag => format!("{command} does not take --{}", flag.replace('_', "-")),
            });
        }

        let (inputs, output) = self.command.matrix_paths();
        let reads_libsvm = inputs.iter().any(|path| common.format_of(path) == Some(Format::Libsvm));
        let has_format = |format: FormatName| match format.of_matrix() {
            Some(format) => {
                inputs.iter().any(|path| !path.is_dir() && common.format_of(path) == Some(format))
            }
            None => inputs.iter().any(|path| common.is_saved_index(path)),
        };
        let cause = if common.index_base.is_some()
            && !reads_libsvm
            && output.and_then(Format::of) != Some(Format::Libsvm)
        {
            "--index-base is for LIBSVM files, but none is read or written"
        } else if common.format.is_some_and(|format| !has_format(format)) {
            "--format is for inputs whose name states no format, but there is none"
        } else if common.transpose && inputs.iter().all(|path| common.is_saved_index(path)) {
            "--transpose needs a matrix to read, and a saved index cannot be transposed"
        } else {
            return None;
        };
        Some(cause.into())
    }
}

impl Command {
    /// The matrices and indexes that it reads, and the file that it may write a matrix to.
    fn matrix_paths(&self) -> (Vec<&Path>, Option<&Path>) {
        let (inputs, output): (Vec<_>, _) = match self {
            Self::Knn(args) => {
                (args.corpus.iter().chain(&args.queries).chain(&args.exclude).collect(), args.output.as_ref())
            }
            Self::Pairs(args) => (args.corpus.iter().collect(), args.output.as_ref()),
            Self::Index(args) => (args.corpus.iter().collect(), None),
            Self::Distances(args) => ([&args.a].into_iter().chain(&args.b).collect(), args.output.as_ref()),
            Self::Svd(args) => (vec![&args.a], None),
            Self::KMeans(args) => (vec![&args.a], None),
            Self::Solve(args) => (vec![&args.a, &args.b], args.output.as_ref()),
            Self::Gemv(args) => (vec![&args.a, &args.x], args.output.as_ref()),
            Self::Convert(args) => (vec![&args.input], Some(&args.output)),
            Self::Info { file } => (file.iter().collect(), None),
            Self::Match(_) | Self::Link(_) | Self::Completions { .. } => (Vec::new(), None),
        };
        (inputs.into_iter().map(AsRef::as_ref).collect(), output.map(AsRef::as_ref))
    }
}
