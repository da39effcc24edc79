//! `sparring index`

use anyhow::{Result, ensure};
use sparring::Real;
use sparring::io::Format;

use crate::args::{Common, Index};
use crate::comparison::{Corpus, load_index};
use crate::output;

pub fn run<T: Real>(args: &Index, corpus: &Corpus, common: &Common) -> Result<()> {
    let name = args.output.display();
    ensure!(
        Format::of(&args.output).is_none(),
        "{name} is the name of a matrix; end an index's name in .sparring"
    );
    output::check_writable(&args.output)?;
    let loaded = load_index::<T>(None, corpus, &args.index, common)?;
    Ok(loaded.index.save(&args.output)?)
}
