//! `sparring convert`

use anyhow::Result;
use sparring::io::{MatrixFile, ValueType};
use sparring::{Complex32, Complex64, Device};

use super::is_complex;
use crate::args::{Common, Convert, Precision};
use crate::output::{self, Output};
use crate::tsv::Cell;

pub fn run(args: &Convert, common: &Common) -> Result<()> {
    output::write(Some(&args.output), |output| {
        let file = common.read(&args.input)?;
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

fn write_as<T: Cell>(file: &MatrixFile, common: &Common, output: Output) -> Result<()> {
    match file.is_dense() {
        true => output.dense(&file.to_dense::<T>(&Device::cpu())?, common),
        false => output.sparse(&file.to_coo::<T>(&Device::cpu())?, common),
    }
}
