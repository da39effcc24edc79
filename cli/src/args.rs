//! The flags, and what they select.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use sparring::io::{self, Format, IndexBase, MatrixFile};
use sparring::{Device, IndexOptions, Metric};

/// Exact nearest neighbors, distances and products of sparse matrices, on a GPU or the CPU.
///
/// A file's extension gives its format: .mtx or .mm (Matrix Market) and .svm, .libsvm or .svmlight,
/// each also with .gz or .bz2; .npz (SciPy); .npy (NumPy); .sparring (a saved index); and .tsv, for output only. For an input
/// with any other name, give --format.
#[derive(Parser)]
#[command(name = "sparring", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find each query's nearest rows of a corpus
    Knn(Knn),
    /// Save a corpus and its metric as an index, for knn or a program to open
    Index(Index),
    /// Compute the distance from every row of A to every row of B
    Distances(Distances),
    /// Multiply a matrix by a vector
    Gemv(Gemv),
    /// Write a matrix in another format, at the same precision
    Convert(Convert),
    /// Show the GPUs and CUDA libraries found, or a matrix's statistics
    Info {
        /// The matrix to describe
        file: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn output_file(&self) -> Option<&Path> {
        match self {
            Self::Knn(Knn { output, .. })
            | Self::Distances(Distances { output, .. })
            | Self::Gemv(Gemv { output, .. }) => output.as_deref(),
            Self::Convert(Convert { output, .. }) | Self::Index(Index { output, .. }) => Some(output),
            Self::Info { .. } | Self::Completions { .. } => None,
        }
    }
}

#[derive(Args)]
pub struct Knn {
    /// The rows to search among: files whose rows follow each other, or one saved index
    #[arg(required = true)]
    pub corpus: Vec<PathBuf>,
    /// The rows to find neighbors for [default: the corpus]
    #[arg(long, value_name = "FILE")]
    pub queries: Option<PathBuf>,
    /// The number of neighbors; with a radius, the most to list [default: 10, without a radius]
    #[arg(short, value_name = "N")]
    pub k: Option<usize>,
    /// List the rows at this distance or nearer; for inner_product, at this product or larger
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    pub radius: Option<f64>,
    /// Leave out the row with the query's own number
    #[arg(long)]
    pub exclude_self: bool,
    /// Search only the rows whose numbers, counted from 0, this file lists, one on each line
    #[arg(long, value_name = "FILE")]
    pub among: Option<PathBuf>,
    /// Leave out row j for query i wherever this matrix stores cell (i, j)
    #[arg(long, value_name = "FILE")]
    pub exclude: Option<PathBuf>,
    /// List only rows that share a nonzero column with the query
    #[arg(long)]
    pub overlapping: bool,
    #[command(flatten)]
    pub index: IndexFlags,
    /// Write a table (.tsv), nearest first, or a sparse graph (.npz, .mtx, .svm), in order of column
    /// [default: print the table]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Index {
    /// Files whose rows follow each other
    #[arg(required = true)]
    pub corpus: Vec<PathBuf>,
    #[command(flatten)]
    pub index: IndexFlags,
    /// The file to write, by convention NAME.sparring
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Distances {
    /// Gives the result's rows
    pub a: PathBuf,
    /// Gives the result's columns [default: A]
    pub b: Option<PathBuf>,
    #[command(flatten)]
    pub index: IndexFlags,
    /// Write the result here [default: print it]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Gemv {
    /// The matrix
    pub a: PathBuf,
    /// The vector, as one column or one row
    pub x: PathBuf,
    /// Scale the product
    #[arg(long, default_value_t = 1.0, allow_hyphen_values = true)]
    pub alpha: f64,
    /// Write the result, one column, here [default: print it]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Convert {
    /// The file to read
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The file to write
    #[arg(value_name = "OUT")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct IndexFlags {
    /// cosine, euclidean (l2), sqeuclidean, manhattan (l1, cityblock), minkowski, chebyshev (linf),
    /// canberra, braycurtis, hamming, correlation, jaccard, dice, russellrao, jensenshannon,
    /// hellinger, kl_divergence or inner_product (dot) [default: cosine, or a saved index's]
    #[arg(long, value_name = "M")]
    metric: Option<Metric>,
    /// The power, for minkowski [default: 2, or a saved index's]
    #[arg(short, allow_hyphen_values = true)]
    p: Option<f64>,
    /// The most GPU memory for the corpus, such as 512M or 8G; the rest is searched in turns from
    /// host memory [default: three quarters of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory_limit: Option<usize>,
}

impl IndexFlags {
    /// What the flags leave open comes from `default`. Exits as for any other bad flag if `-p` does not
    /// go with the metric.
    pub fn metric(&self, default: Metric) -> Metric {
        match (self.metric.unwrap_or(default), self.p) {
            (Metric::Minkowski(_), None) if matches!(default, Metric::Minkowski(_)) => default,
            (metric, None) => metric,
            (Metric::Minkowski(_), Some(p)) => Metric::Minkowski(p),
            (metric, Some(_)) => {
                let message = format!("-p is the power of minkowski, but the metric is {metric}");
                Arguments::command().error(ErrorKind::ArgumentConflict, message).exit()
            }
        }
    }

    pub fn options(&self, device: &Device) -> IndexOptions {
        let options = IndexOptions::new(device);
        if let Some(bytes) = self.memory_limit { options.memory_limit(bytes) } else { options }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// auto (the first usable GPU, else the CPU), cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto", value_parser = DeviceChoice::parse)]
    device: DeviceChoice,
    /// The type to compute in [default: f32; for convert or a saved index, the file's]
    #[arg(long, global = true, ignore_case = true)]
    pub precision: Option<Precision>,
    /// Swap the rows and columns of each matrix read, but not of gemv's X
    #[arg(long, global = true)]
    pub transpose: bool,
    /// The first column's index in LIBSVM files [default: 1, unless a file read is zero-based]
    #[arg(long, global = true, value_name = "0|1", value_parser = parse_index_base)]
    index_base: Option<IndexBase>,
    /// The format of the inputs whose name states none
    #[arg(long, global = true, ignore_case = true)]
    format: Option<FormatName>,
}

impl Common {
    /// Opens the device, and says which it is.
    pub fn device(&self) -> Result<Device> {
        let device = match self.device {
            DeviceChoice::Auto => Device::auto(),
            DeviceChoice::Cpu => Device::cpu(),
            DeviceChoice::Cuda(ordinal) => Device::cuda(ordinal)?,
        };
        // Unlike `eprintln!`, this does not panic if standard error is closed.
        let _ = writeln!(stderr(), "device: {device}");
        Ok(device)
    }

    pub fn wants_f64(&self) -> bool {
        self.precision == Some(Precision::F64)
    }

    pub fn file_options(&self) -> io::Options {
        let mut options = io::Options::new();
        if let Some(base) = self.index_base {
            options = options.index_base(base);
        }
        if let Some(format) = self.format.and_then(FormatName::of_matrix) {
            options = options.format(format);
        }
        options
    }

    /// The format of an input that is a matrix.
    pub fn format_of(&self, path: &Path) -> Option<Format> {
        Format::of(path).or(self.format.and_then(FormatName::of_matrix))
    }

    pub fn is_saved_index(&self, path: &Path) -> bool {
        let is_named = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("sparring"));
        is_named || (matches!(self.format, Some(FormatName::Index)) && Format::of(path).is_none())
    }

    /// Reads a file, and applies `--transpose`.
    pub fn read(&self, path: &Path) -> Result<MatrixFile> {
        let [file] = self.read_all([path])?;
        Ok(self.orient(file))
    }

    /// Reads files that count their columns alike. They are not transposed yet.
    pub fn read_all<const N: usize>(&self, paths: [&Path; N]) -> Result<[MatrixFile; N]> {
        self.check_names(&paths)?;
        Ok(self.file_options().read_all(&paths)?.try_into().expect("each path gives a file"))
    }

    /// As [`Self::read_all`], for files that may have more entries than one matrix can.
    pub fn read_large(&self, paths: &[&Path]) -> Result<Vec<MatrixFile>> {
        self.check_names(paths)?;
        Ok(self.file_options().any_size().read_all(paths)?)
    }

    fn check_names(&self, paths: &[&Path]) -> Result<()> {
        for path in paths {
            ensure!(!self.is_saved_index(path), "{}: a saved index can only be a corpus", path.display());
            ensure!(
                self.format_of(path).is_some(),
                "{}: the name does not state a format that can be read; give --format mtx, libsvm, npz or npy",
                path.display()
            );
        }
        Ok(())
    }

    /// Applies `--transpose`.
    pub fn orient(&self, file: MatrixFile) -> MatrixFile {
        if self.transpose { file.into_transpose() } else { file }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Mtx,
    Libsvm,
    Npz,
    Npy,
    Index,
}

impl FormatName {
    fn of_matrix(self) -> Option<Format> {
        match self {
            Self::Mtx => Some(Format::MatrixMarket),
            Self::Libsvm => Some(Format::Libsvm),
            Self::Npz => Some(Format::Npz),
            Self::Npy => Some(Format::Npy),
            Self::Index => None,
        }
    }
}

#[derive(Clone, Copy)]
enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl DeviceChoice {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                let ordinal = other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
                ordinal.map(Self::Cuda).ok_or("expected auto, cpu, cuda or cuda:N")
            }
        }
    }
}

fn parse_index_base(text: &str) -> Result<IndexBase, &'static str> {
    match text {
        "0" => Ok(IndexBase::Zero),
        "1" => Ok(IndexBase::One),
        _ => Err("expected 0 or 1"),
    }
}

/// Bytes, or with K, M, G or T powers of 1024. `B` or `iB` may follow.
fn parse_size(text: &str) -> Result<usize, &'static str> {
    let text = text.to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit);
    match number.trim().parse::<f64>().ok().zip(power) {
        Some((number, power)) if number >= 0.0 => Ok((number * 1024f64.powi(power as i32)) as usize),
        _ => Err("expected a size such as 512M or 8G"),
    }
}
