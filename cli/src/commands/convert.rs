//! `sparring convert`

use anyhow::{Result, ensure};
use sparring::io::{MatrixFile, Options, ValueType};
use sparring::{Complex32, Complex64, Device, Real};

use super::{is_complex, weighed_rows};
use crate::args::{Common, Convert, Precision, is_same_file};
use crate::output::{self, Output};
use crate::table::Cell;

pub fn run(args: &Convert, common: &Common) -> Result<()> {
    output::write(Some(&args.output), |output| {
        let file = common.read(&args.input)?;
        ensure!(
            !(common.transpose && file.index_base().is_some() && is_same_file(&args.input, &args.output)),
            "{}: a transpose has no place for the labels, so they would be lost; write it to another file",
            args.input.display()
        );
        let options = common.file_options().labels_of(&file);
        if args.weights.weight.is_some() {
            let write =
                if common.is_double_for([&file]) { write_weighed::<f64> } else { write_weighed::<f32> };
            return write(&file, args, common, &options, output);
        }
        let is_double = match (common.precision, &output) {
            (None, Output::Matrix(path)) => return Ok(options.write(path, &file)?),
            (None, Output::Table(_)) => !matches!(file.value_type(), ValueType::F32 | ValueType::Complex32),
            (Some(precision), _) => precision == Precision::F64,
        };
        let write_as = match (is_complex(&file), is_double) {
            (false, false) => write_as::<f32>,
            (false, true) => write_as::<f64>,
            (true, false) => write_as::<Complex32>,
            (true, true) => write_as::<Complex64>,
        };
        write_as(&file, &options, output)
    })
}

fn write_weighed<T: Real + Cell>(
    file: &MatrixFile,
    args: &Convert,
    common: &Common,
    options: &Options,
    output: Output,
) -> Result<()> {
    output.sparse(
        &weighed_rows::<T>(file, &args.input, &args.weights, &Device::cpu(), common)?.to_coo()?,
        options,
    )
}

fn write_as<T: Cell>(file: &MatrixFile, options: &Options, output: Output) -> Result<()> {
    match file.is_dense() {
        true => output.dense(&file.to_dense::<T>(&Device::cpu())?, options),
        false => output.sparse(&file.to_coo::<T>(&Device::cpu())?, options),
    }
}
