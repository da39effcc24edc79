//! `sparring pairs`

use anyhow::{Result, ensure};
use sparring::{NeighborIndex, Queries, Real, Search};

use crate::args::{Common, Pairs};
use crate::inputs::Inputs;
use crate::labels::{LabelSource, Labels};
use crate::output::{self, Output};
use crate::progress;
use crate::table::Cell;

pub fn run(args: &Pairs, common: &Common) -> Result<()> {
    output::write(args.output.as_deref(), |output| {
        ensure!(
            !args.groups || matches!(output, Output::Table(_)),
            "groups are written as a table; end the name in .tsv or .csv"
        );
        Labels::check_wanted(&args.labels, false, Some(&output))?;
        let inputs = Inputs::read(&args.corpus, None, &args.index, common)?;
        let device = common.device_for(inputs.size_of_search(Some(args.radius)))?;
        match inputs.is_double() {
            true => write::<f64>(&inputs.into_index(&device)?, output, args, common),
            false => write::<f32>(&inputs.into_index(&device)?, output, args, common),
        }
    })
}

fn write<T: Real + Cell>(
    index: &NeighborIndex<T>,
    output: Output,
    args: &Pairs,
    common: &Common,
) -> Result<()> {
    let (path, rows) = (args.output.as_deref(), index.shape().0);
    let pairs = || {
        let blocks = index.search_blocks(Queries::own_rows(), &Search::pairs(args.radius));
        blocks.map(|blocks| progress::show(blocks, path.is_none()))
    };
    let mut table = match output {
        Output::Table(table) => table,
        Output::Matrix(path) => {
            let mut graph = common.file_options().writer(path, (rows, rows))?;
            pairs()?.try_for_each(|block| graph.append_neighbors(&block?.1))?;
            return Ok(graph.finish()?);
        }
    };
    let source = LabelSource { file: args.labels.labels.as_deref(), matrices: &args.corpus, rows };
    let labels = Labels::read(source, None, &args.labels.text, common)?;
    if args.groups {
        labels.write_header(&mut table, path, &["row", "group"], &[])?;
        let groups = progress::during("grouping", || index.groups(args.radius))?;
        return Ok(table.rows(rows, |cells, row| labels.write_numbers(cells, &[row, groups[row] as usize]))?);
    }
    labels.write_header(&mut table, path, &["left", "right"], &["distance"])?;
    pairs()?.try_for_each(|block| {
        let (queries, found) = block?;
        labels.write_rows(&mut table, queries.start, &found)
    })
}
