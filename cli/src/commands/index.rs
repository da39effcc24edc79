//! `sparring index`

use anyhow::{Context, Result, ensure};
use sparring::Real;
use sparring::io::{Format, OutputFile};

use crate::args::{Common, Index};
use crate::comparison::{Corpus, load_index};

pub fn run<T: Real>(args: &Index, corpus: &Corpus, common: &Common) -> Result<()> {
    let name = args.output.display();
    ensure!(
        Format::of(&args.output).is_none(),
        "{name} is the name of a matrix; end an index's name in .sparring"
    );
    // The library starts the file itself. This one shows before any work that it can.
    OutputFile::create(&args.output).with_context(|| format!("cannot write {name}"))?;
    let (index, _) = load_index::<T>(None, corpus, &args.index, common)?;
    Ok(index.save(&args.output)?)
}
