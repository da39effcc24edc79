//! `sparring._native`: the crate's operations on plain arrays. The package's Python code gives them
//! their defaults, conversions and documentation, and `_native.pyi` lists them.

/// Evaluates `$body` with `T` standing for `f64` or `f32`.
macro_rules! typed {
    ($is_double:expr, $body:expr) => {
        if $is_double {
            type T = f64;
            $body
        } else {
            type T = f32;
            $body
        }
    };
}

mod blocks;
mod clusters;
mod data;
mod decompositions;
mod devices;
mod direct;
mod dlpack;
mod entries;
mod errors;
mod exchange;
mod files;
mod graphs;
mod jobs;
mod lent;
mod links;
mod logging;
mod matrices;
mod names;
mod operators;
mod products;
mod search;
mod solvers;
mod texts;
mod weights;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use pyo3::prelude::*;

/// Runs the `sparring` command, and says whether it succeeded.
#[pyfunction]
fn run_command(py: Python, command_line: Vec<OsString>) -> bool {
    py.detach(|| {
        let status = sparring_cli::main(command_line);
        // Only a Rust program flushes this when it ends.
        let _ = io::stdout().flush();
        status == ExitCode::SUCCESS
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        clusters::{distances_to_centers, k_means, nearest_centers},
        data::Data,
        decompositions::{column_moments, eigen, project, svd},
        devices::{find_device, gpu_count, gpus, is_small_job},
        direct::multiply_into,
        entries::{banded, combined, compared, diagonal, largest_in_rows, mapped, reduced, scaled_along},
        entries::{to_dense, total, triangle, values, with_values, without_zeros},
        exchange::{download, upload},
        files::{copy_whole, read, write},
        graphs::{breadth_first, components, graph_from_edges, page_rank, shortest_paths, triangles},
        jobs::limit_threads,
        links::link,
        logging::forward_logs,
        matrices::{cast, normalized_rows, row_norms, select_rows, slice_rows, to_device},
        matrices::{nonzeros, transposed},
        names::{Matches, group_names},
        products::{
            gemv, masked_product, prepared, sampled_product, semiring_zero, solve_triangular, spgemm, spmm,
        },
        run_command,
        search::{IndexSnapshot, PreparedRows, distances_at, metric_name, top_products},
        solvers::System,
        texts::{FittedVectorizer, TextList},
        weights::FittedWeights,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
