//! Each command's flags, and what they select.

mod analysis;
mod common;
mod matching;
mod shared_flags;

use std::fs;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use sparring::{Device, IndexOptions, Metric, Weighting};

pub use analysis::{KMeans, Solve, Svd};
pub use common::{Common, Precision, open_device};
pub use matching::{Link, Match, TextFlags};

/// Matched names and records, and the neighbors, clusters and linear algebra of sparse matrices, on a GPU or the CPU.
///
/// A matrix's extension gives its format: .mtx or .mm (Matrix Market) and .svm, .libsvm or .svmlight,
/// each also with .gz or .bz2; .npz (SciPy); .npy (NumPy); .sparring (a saved index); and .tsv or .csv, for
/// output only. A 10x folder is read as cells by genes. For an input with any other name, give --format.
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
    /// Find the similar names of two lists, or the duplicates of one
    Match(Match),
    /// Decide which records of two tables, or of one, are the same thing, from all their columns
    Link(Link),
    /// Find each query's nearest rows of a corpus
    Knn(Knn),
    /// Find all pairs of rows within a radius, or the groups that they form
    Pairs(Pairs),
    /// Save a corpus, its metric and its weights as an index, for knn or a program to open
    Index(Index),
    /// Compute the distance from every row of A to every row of B
    Distances(Distances),
    /// Find the largest singular values and their vectors, or principal components
    Svd(Svd),
    /// Cluster the rows of a matrix by k-means
    #[command(name = "kmeans")]
    KMeans(KMeans),
    /// Solve A X = B, or its least squares
    Solve(Solve),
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
    pub fn writes_a_file(&self) -> bool {
        match self {
            Self::Knn(Knn { output, arrays, .. }) => output.is_some() || arrays.is_some(),
            Self::Match(Match { output, .. })
            | Self::Link(Link { output, .. })
            | Self::Pairs(Pairs { output, .. })
            | Self::Distances(Distances { output, .. })
            | Self::KMeans(KMeans { output, .. })
            | Self::Solve(Solve { output, .. })
            | Self::Gemv(Gemv { output, .. }) => output.is_some(),
            Self::Convert(_) | Self::Index(_) | Self::Svd(_) => true,
            Self::Info { .. } | Self::Completions { .. } => false,
        }
    }
}

#[derive(Args)]
pub struct WeightFlags {
    /// Weigh the counts, as fitted on the corpus: tfidf, log1p, binary, or bm25, whose queries keep their counts
    #[arg(long, value_name = "W")]
    pub weight: Option<Weighting>,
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
    /// Leave out each query's own row; the queries must be the corpus's rows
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
    #[command(flatten)]
    pub labels: LabelFlags,
    /// Names for the queries, likewise [default: without --queries, those of the corpus]
    #[arg(long, value_name = "FILE")]
    pub query_labels: Option<PathBuf>,
    /// Write a table (.tsv, .csv) or a sparse graph (.npz, .mtx, .svm)
    /// [default: print the table, unless --arrays is given]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write PREFIX.ids.npy and PREFIX.distances.npy: queries by k, nearest first, as UMAP takes them
    #[arg(long, value_name = "PREFIX")]
    pub arrays: Option<PathBuf>,
}

#[derive(Args)]
pub struct Pairs {
    /// Files whose rows follow each other, or one saved index
    #[arg(required = true)]
    pub corpus: Vec<PathBuf>,
    /// List the pairs at this distance or nearer; for inner_product, at this product or larger
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    pub radius: f64,
    /// List each row with its group: the lowest row that a chain of pairs connects it to
    #[arg(long)]
    pub groups: bool,
    #[command(flatten)]
    pub index: IndexFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    /// Write a table (.tsv, .csv) or, of pairs, a sparse graph (.npz, .mtx, .svm) [default: print the table]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct LabelFlags {
    /// Names for the corpus's rows, one on each line [default: a 10x folder's barcodes]
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub text: TextFlags,
}

/// Whether both paths lead to one file. A pipe leads to none.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((fs::canonicalize(first), fs::canonicalize(second)), (Ok(first), Ok(second)) if first == second)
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
    #[command(flatten)]
    pub weights: WeightFlags,
}

#[derive(Args)]
pub struct IndexFlags {
    /// cosine, euclidean (l2), sqeuclidean, manhattan (l1, cityblock), minkowski, chebyshev (linf),
    /// canberra, braycurtis, hamming, correlation, jaccard, dice, russellrao, jensenshannon,
    /// hellinger, kl_divergence or inner_product (dot)
    /// [default: cosine; inner_product with --weight bm25; or a saved index's]
    #[arg(long, value_name = "M")]
    metric: Option<Metric>,
    /// The power, for minkowski [default: 2, or a saved index's]
    #[arg(short, allow_hyphen_values = true)]
    p: Option<f64>,
    #[command(flatten)]
    pub weights: WeightFlags,
    /// The most memory for the index on its device, such as 512M or 8G; the rest waits in host memory
    /// [default: three quarters of what a GPU has free]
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
