//! `sparring convert`

use anyhow::Result;
use sparring::io::{MatrixFile, ValueType};
use sparring::{Complex32, Complex64, Device, Real};

use super::is_complex;
use crate::args::{Common, Convert, Precision};
use crate::comparison::locate;
use crate::output::{self, Output};
use crate::table::Cell;
use crate::weights::Weigher;

pub fn run(args: &Convert, common: &Common) -> Result<()> {
    output::write(Some(&args.output), |output| {
        let file = common.read(&args.input)?;
        if args.weights.weight.is_some() {
            let write = if common.wants_f64() { write_weighed::<f64> } else { write_weighed::<f32> };
            return write(&file, args, common, output);
        }
        let is_double = match (common.precision, &output) {
            (None, Output::Matrix(path)) => return Ok(common.file_options().write(path, &file)?),
            (None, Output::Table(_)) => !matches!(file.value_type(), ValueType::F32 | ValueType::Complex32),
            (Some(precision), _) => precision == Precision::F64,
        };
        let write_as = match (is_complex(&file), is_double) {
            (false, false) => write_as::<f32>,
            (false, true) => write_as::<f64>,
            (true, false) => write_as::<Complex32>,
            (true, true) => write_as::<Complex64>,
        };
        write_as(&file, common, output)
    })
}

fn write_weighed<T: Real + Cell>(
    file: &MatrixFile,
    args: &Convert,
    common: &Common,
    output: Output,
) -> Result<()> {
    let counts = file.to_csr::<T>(&Device::cpu())?;
    let mut weigher = Weigher::new(args.weights.weight);
    let weighed = weigher.learn(&counts).and_then(|()| weigher.apply(counts));
    output.sparse(&weighed.map_err(|error| locate(error, &args.input, 0, common))?.to_coo()?, common)
}

fn write_as<T: Cell>(file: &MatrixFile, common: &Common, output: Output) -> Result<()> {
    match file.is_dense() {
        true => output.dense(&file.to_dense::<T>(&Device::cpu())?, common),
        false => output.sparse(&file.to_coo::<T>(&Device::cpu())?, common),
    }
}
