//! `sparring convert`

use anyhow::Result;
use sparring::Device;
use sparring::io::{MatrixFile, ValueType};

use super::{is_complex, with_scalar};
use crate::args::{Common, Convert, Precision};
use crate::output::{self, Output};
use crate::tsv::Cell;

pub fn run(args: &Convert, common: &Common) -> Result<()> {
    output::write(Some(&args.output), |output| {
        let file = common.orient(common.file_options().read(&args.input)?);
        let double = match (common.precision, &output) {
            (None, Output::Matrix(path)) => return Ok(common.file_options().write(path, &file)?),
            (None, Output::Table(_)) => !matches!(file.value_type(), ValueType::F32 | ValueType::Complex32),
            (Some(precision), _) => precision == Precision::F64,
        };
        with_scalar!(is_complex(&file), double, write_as(&file, common, output))
    })
}

fn write_as<T: Cell>(file: &MatrixFile, common: &Common, output: Output) -> Result<()> {
    match file.is_dense() {
        true => output.dense(&file.to_dense::<T>(&Device::cpu())?, common),
        false => output.sparse(&file.to_coo::<T>(&Device::cpu())?, common),
    }
}
