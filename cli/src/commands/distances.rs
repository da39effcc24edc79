//! `sparring distances`

use std::slice;

use anyhow::Result;
use sparring::Real;

use crate::args::{Common, Distances};
use crate::inputs::{Comparison, Inputs};
use crate::output::{self, Output};
use crate::progress;
use crate::table::Cell;

pub fn run(args: &Distances, common: &Common) -> Result<()> {
    output::write(args.output.as_deref(), |output| {
        let corpus = slice::from_ref(args.b.as_ref().unwrap_or(&args.a));
        let inputs = Inputs::read(corpus, args.b.as_ref().map(|_| &*args.a), &args.index, common)?;
        let device = common.device_for(inputs.size_of_distances())?;
        match inputs.is_double() {
            true => write::<f64>(inputs.into_comparison(&device)?, output, args, common),
            false => write::<f32>(inputs.into_comparison(&device)?, output, args, common),
        }
    })
}

fn write<T: Real + Cell>(
    comparison: Comparison<T>,
    output: Output,
    args: &Distances,
    common: &Common,
) -> Result<()> {
    let shape = comparison.shape;
    let blocks = comparison.start(|index, queries| index.distance_blocks(queries))?;
    let mut blocks = progress::show(blocks, args.output.is_none());
    match output {
        Output::Table(mut table) => blocks.try_for_each(|block| table.dense(&block?.1)),
        Output::Matrix(path) => {
            let mut writer = common.file_options().writer(path, shape)?;
            blocks.try_for_each(|block| writer.append_dense(&block?.1))?;
            Ok(writer.finish()?)
        }
    }
}
