//! `sparring distances`

use anyhow::Result;
use sparring::Real;

use crate::args::{Common, Distances};
use crate::blocks;
use crate::comparison::{Comparison, Corpus};
use crate::output::{self, Output};
use crate::table::Cell;

pub fn run<T: Real + Cell>(args: &Distances, corpus: &Corpus, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    output::write(path, |output| {
        let Comparison { queries, index, shape } =
            Comparison::<T>::load(args.b.as_ref().map(|_| &*args.a), corpus, &args.index, common)?;
        match output {
            Output::Table(mut table) => blocks::for_each(&queries, shape.1, path.is_none(), |block| {
                table.dense(&index.distances(&block.queries)?)?;
                Ok(block.queries.shape().0 * shape.1)
            }),
            Output::Matrix(path) => {
                let mut writer = common.file_options().writer(path, shape)?;
                blocks::for_each(&queries, shape.1, false, |block| {
                    writer.append_dense(&index.distances(&block.queries)?)?;
                    Ok(block.queries.shape().0 * shape.1)
                })?;
                Ok(writer.finish()?)
            }
        }
    })
}
