//! `sparring solve`

use anyhow::{Result, ensure};
use sparring::io::MatrixFile;
use sparring::{Complex32, Complex64, Error, JobSize, Solve};

use super::{fail_if_short, is_complex};
use crate::args::{self, Common, Precision};
use crate::output::{self, Output};
use crate::progress::{self, Progress};
use crate::table::Cell;

const LIKELY_ITERATIONS: f64 = 500.0;

pub fn run(args: &args::Solve, common: &Common) -> Result<()> {
    let mut failure = None;
    output::write(args.output.as_deref(), |output| {
        let (a, b) = read(args, common)?;
        // Whole numbers in a file are no reason to solve in single precision.
        let solve = match (is_complex(&a) || is_complex(&b), common.precision == Some(Precision::F32)) {
            (false, true) => solve::<f32>,
            (false, false) => solve::<f64>,
            (true, true) => solve::<Complex32>,
            (true, false) => solve::<Complex64>,
        };
        solve(&a, &b, args, common, output).map(|message| failure = message)
    })?;
    fail_if_short(failure)
}

/// Gives B with a row for each of A's. One right-hand side may be stored as a row.
fn read(args: &args::Solve, common: &Common) -> Result<(MatrixFile, MatrixFile)> {
    let [a, b] = common.read_all([&args.a, &args.b])?;
    let (a, given) = (common.orient(a), b.shape());
    let rows = a.shape().0;
    let b = if given.0 == 1 && rows != 1 { b.widen(rows)?.into_transpose() } else { b.widen(1)? };
    let [a_name, b_name] = [&args.a, &args.b].map(|path| path.display());
    ensure!(b.shape().0 == rows, "{a_name} has {rows} rows, but {b_name} is {} x {}", given.0, given.1);
    Ok((a, b))
}

/// Writes the best solution, and gives the message if that has not converged.
fn solve<T: Cell>(
    a: &MatrixFile,
    b: &MatrixFile,
    args: &args::Solve,
    common: &Common,
    output: Output,
) -> Result<Option<String>> {
    let usual = match (a.shape().0 == a.shape().1 && args.damping.is_none(), &args.preconditioner) {
        (false, _) => "lsmr",
        (true, Some(_)) => "gmres",
        (true, None) => "direct",
    };
    let method = args.method.as_deref().unwrap_or(usual);
    let iterative =
        (!method.eq_ignore_ascii_case("direct")).then(|| method.parse::<Solve<T>>()).transpose()?;
    ensure!(iterative.is_some() || args.preconditioner.is_none(), "a direct solve takes no preconditioner");
    let products = if iterative.is_some() { LIKELY_ITERATIONS * b.shape().1 as f64 } else { 1.0 };
    let device = common.device_for(JobSize::of_entries(a.stored_values()) * products)?;
    let (a, b) = (a.to_csr::<T>(&device)?, b.to_dense::<T>(&device)?);

    let (preconditioner, factors);
    let options = match (iterative, &args.preconditioner) {
        (Some(options), None) => options,
        (Some(options), Some(name)) => {
            preconditioner = progress::during("preconditioning", || a.preconditioner(name))?;
            options.preconditioner(&preconditioner)
        }
        (None, _) => {
            factors = progress::during("factorizing", || a.factorized())?;
            Solve::refinement(&factors)
        }
    };
    let options = args.tolerance.into_iter().fold(options, Solve::tolerance);
    let options = args.max_iterations.into_iter().fold(options, Solve::max_iterations);
    let options = args.damping.into_iter().fold(options, Solve::damping);
    let (solved, failure) = Progress::iterating("residual", |watcher| {
        Error::accept_best(a.solve_matrix(&b, &options.watch(watcher)))
    })?;
    let (residual, iterations) = (solved.relative_residual(), solved.iterations());
    progress::say(format_args!("{method}: relative residual {residual:.3e} after {iterations} iterations"));
    output.dense(solved.x(), &common.file_options()).map(|()| failure)
}
