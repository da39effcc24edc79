//! `sparring link`

use anyhow::Result;
use sparring::JobSize;
use sparring::text::{Linked, Linker, ListFile, Records};

use super::row_ids::RowIds;
use crate::args::{Common, Link};
use crate::output;
use crate::progress;

pub fn run(args: &Link, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    output::write_plain_table(path, "links", |mut table| {
        let pairs = Vec::from_iter(
            args.columns.iter().map(|own| own.split_once('=').map_or([&own[..]; 2], Into::into)),
        );
        let tables = progress::during("reading", || {
            let files =
                [&args.left].into_iter().chain(&args.right).map(|path| args.text.options().open(path));
            let files = files.collect::<Result<Vec<_>, _>>()?;
            if files.iter().any(ListFile::suggests_byte_order_mark) {
                output::mark_for_excel(&mut table, path);
            }
            let known = |side: usize| args.id.as_deref().or(pairs.first().map(|pair| pair[side]));
            files
                .iter()
                .enumerate()
                .map(|(side, file)| file.records(known(side), &[]))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let ids = RowIds::new(&tables, args.id.as_deref(), Records::column)?;

        let device = common.device_for(JobSize::of_linking(tables.iter().map(Records::len).sum()))?;
        let linker = args.id.as_deref().into_iter().fold(Linker::new(&device), Linker::id);
        let linker = args.min_similarity.into_iter().fold(linker, Linker::min_similarity);
        let linker = if pairs.is_empty() { linker } else { linker.columns(pairs) };
        let linker = if args.many { linker.many() } else { linker };
        if let [left, right] = &tables[..] {
            let links = reported(progress::during("linking", || linker.link(left, right))?);
            ids.header(&mut table, &["left_row", "left_id", "right_row", "right_id", "similarity"])?;
            return Ok(table.rows(links.len(), |cells, at| {
                ids.write(cells, 0, links[at].left);
                ids.write(cells, 1, links[at].right);
                cells.value(links[at].similarity);
            })?);
        }
        let groups = reported(progress::during("linking", || linker.groups(&tables[0]))?);
        ids.header(&mut table, &["row", "id", "group"])?;
        Ok(table.rows(groups.len(), |cells, row| {
            ids.write(cells, 0, row);
            cells.integer(groups[row]);
        })?)
    })
}

fn reported<F>(linked: Linked<F>) -> F {
    let weights =
        linked.weights().iter().map(|(name, weight)| format!("{} {weight:.2}", name.escape_debug()));
    progress::say(format_args!("weights: {}", Vec::from_iter(weights).join(", ")));
    progress::say(format_args!("cut: {}", linked.cut()));
    linked.into_found()
}
