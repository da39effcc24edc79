//! The flags of `svd`, `kmeans` and `solve`.

use std::path::PathBuf;

use clap::Args;

use super::{LabelFlags, WeightFlags};

#[derive(Args)]
pub struct Svd {
    /// The matrix
    pub a: PathBuf,
    /// The number of singular values
    #[arg(short, value_name = "N")]
    pub k: usize,
    /// Subtract the mean of each column, as a PCA does
    #[arg(long)]
    pub center: bool,
    #[command(flatten)]
    pub weights: WeightFlags,
    /// Write PREFIX.u.npy, PREFIX.s.npy and PREFIX.vt.npy, with the largest value first
    #[arg(short, long, value_name = "PREFIX")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct KMeans {
    /// The rows to cluster
    pub a: PathBuf,
    /// The number of clusters
    #[arg(short, value_name = "N")]
    pub k: usize,
    /// Chooses other first centers
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Cluster by cosine, and not by Euclidean distance
    #[arg(long)]
    pub spherical: bool,
    /// Give up after so many iterations
    #[arg(long, value_name = "N", default_value_t = 300)]
    pub max_iterations: usize,
    #[command(flatten)]
    pub weights: WeightFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    /// Write the table of rows and their clusters here (.tsv, .csv) [default: print it]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Solve {
    /// The matrix
    pub a: PathBuf,
    /// The right-hand side, or one in each column
    pub b: PathBuf,
    /// direct, cg, minres, gmres, bicgstab or lsmr
    /// [default: direct; gmres with --preconditioner; lsmr if A is not square, or with --damping]
    #[arg(long, value_name = "M")]
    pub method: Option<String>,
    /// jacobi, ic0, ilu0, ilut or multigrid
    #[arg(long, value_name = "P")]
    pub preconditioner: Option<String>,
    /// The largest norm of B - A X, over that of B [default: 1e-8, or 1e-5 in f32]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub tolerance: Option<f64>,
    /// Give up after so many iterations [default: 20 for each row, or 400 under gmres]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<usize>,
    /// Have lsmr add this much of the norm of X to the residual
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    pub damping: Option<f64>,
    /// Write the solution here, with a column for each right-hand side [default: print it]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}
