//! `sparring index`

use anyhow::{Result, ensure};
use sparring::io::Format;

use crate::args::{Common, Index};
use crate::inputs::Inputs;
use crate::output;

pub fn run(args: &Index, common: &Common) -> Result<()> {
    let name = args.output.display();
    ensure!(
        Format::of(&args.output).is_none(),
        "{name} is the name of a matrix; end an index's name in .sparring"
    );
    output::check_writable(&args.output)?;
    let inputs = Inputs::read(&args.corpus, None, &args.index, common)?;
    let device = common.device()?;
    match inputs.is_double() {
        true => Ok(inputs.into_index::<f64>(&device)?.save(&args.output)?),
        false => Ok(inputs.into_index::<f32>(&device)?.save(&args.output)?),
    }
}
