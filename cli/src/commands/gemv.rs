//! `sparring gemv`

use anyhow::{Result, bail, ensure};
use sparring::io::MatrixFile;
use sparring::{Complex32, Complex64, Coo, DenseMatrix, DenseVector, Device, Gemv, JobSize, SparseVector};

use super::is_complex;
use crate::args::{self, Common};
use crate::output::{self, Output};
use crate::table::Cell;

pub fn run(args: &args::Gemv, common: &Common) -> Result<()> {
    output::write(args.output.as_deref(), |output| {
        let (a, x) = read(args, common)?;
        let is_double = common.is_double_for([&a, &x]);
        let multiply = match (is_complex(&a) || is_complex(&x), is_double) {
            (false, false) => multiply::<f32>,
            (false, true) => multiply::<f64>,
            (true, false) => multiply::<Complex32>,
            (true, true) => multiply::<Complex64>,
        };
        multiply(&a, &x, args.alpha, common, output)
    })
}

/// Gives X as one row, as long as A is wide.
fn read(args: &args::Gemv, common: &Common) -> Result<(MatrixFile, MatrixFile)> {
    let [a, x] = common.read_all([&args.a, &args.x])?;
    let a = common.orient(a);
    let x = match x.shape() {
        (1, _) => x.widen(a.shape().1)?,
        _ => x.widen(1)?.into_transpose(),
    };
    let (1, length) = x.shape() else {
        let (cols, rows) = x.shape();
        bail!("{} is {rows} x {cols}, but X must have one column or one row", args.x.display());
    };
    let a = if common.transpose { a } else { a.widen(length)? };
    ensure!(
        a.shape().1 == length,
        "{} has {} columns{}, but {} has length {length}",
        args.a.display(),
        a.shape().1,
        if common.transpose { " once transposed" } else { "" },
        args.x.display(),
    );
    Ok((a, x))
}

/// A dense X gives a dense result, and a sparse X a sparse one.
fn multiply<T: Cell>(
    a: &MatrixFile,
    x: &MatrixFile,
    alpha: f64,
    common: &Common,
    output: Output,
) -> Result<()> {
    let device = common.device_for(JobSize::of_entries(a.stored_values()))?;
    let cpu = Device::cpu();
    let shape = (a.shape().0, 1);
    let options = Gemv::new().alpha(T::nearest(alpha));

    if x.is_dense() {
        let x = DenseVector::new(&device, &x.to_dense::<T>(&cpu)?.to_vec()?)?;
        let y = DenseMatrix::new(&cpu, shape, &a.to_csr(&device)?.gemv_with(&x, &options)?.to_vec()?)?;
        return output.dense(&y, &common.file_options());
    }
    let entries = x.to_coo::<T>(&cpu)?.to_host()?;
    let x = SparseVector::new(&device, x.shape().1, entries.cols(), entries.values())?;
    // CSC reads only the columns that X chooses, but takes memory for the empty ones too.
    let y = match a.shape().1 <= a.stored_values() {
        true => a.to_csc(&device)?.gemv_with(&x, &options)?.to_host()?,
        false => a.to_coo(&device)?.gemv_with(&x, &options)?.to_host()?,
    };
    let y = Coo::from_triplets(&cpu, shape, y.indices(), &vec![0; y.indices().len()], y.values())?;
    output.sparse(&y, &common.file_options())
}
