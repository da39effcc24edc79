//! `sparring index`

use anyhow::{Result, ensure};
use sparring::io::Format;
use sparring::{NeighborIndex, Real};

use crate::args::{Common, Index};
use crate::inputs::Inputs;
use crate::{output, progress};

pub fn run(args: &Index, common: &Common) -> Result<()> {
    let name = args.output.display();
    ensure!(
        Format::of(&args.output).is_none(),
        "{name} is the name of a matrix; end an index's name in .sparring"
    );
    output::check_writable(&args.output)?;
    let inputs = Inputs::read(&args.corpus, None, &args.index, common)?;
    let device = common.device_for(inputs.size_of_saving())?;
    match inputs.is_double() {
        true => save::<f64>(&inputs.into_index(&device)?, args),
        false => save::<f32>(&inputs.into_index(&device)?, args),
    }
}

fn save<T: Real>(index: &NeighborIndex<T>, args: &Index) -> Result<()> {
    Ok(progress::during("saving", || index.save(&args.output))?)
}
