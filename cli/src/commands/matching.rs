//! `sparring match`

use std::mem;

use anyhow::{Result, ensure};
use sparring::JobSize;
use sparring::text::{ListFile, Matcher, Matches, Records, Texts};

use super::row_ids::RowIds;
use crate::args::{Common, Match, open_device};
use crate::output;
use crate::progress::{self, Progress};
use crate::table::Table;

/// So many matches are found, and then written side by side.
const MATCHES_AT_A_TIME: usize = 1 << 18;

pub fn run(args: &Match, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    output::write_plain_table(path, "matches", |mut table| {
        let ((left, right), with_ids) = progress::during("reading", || {
            let options = args.text.options();
            let left = options.open(&args.left)?;
            let right = args.right.as_ref().map(|path| options.open(path)).transpose()?;
            if right.iter().chain([&left]).any(ListFile::suggests_byte_order_mark) {
                output::mark_for_excel(&mut table, path);
            }
            let with_ids = args
                .id
                .iter()
                .flat_map(|id| [&left].into_iter().chain(&right).map(|file| file.records(None, &[id])));
            let with_ids = with_ids.collect::<Result<Vec<_>, _>>()?;
            anyhow::Ok((names_of(left, right, args)?, with_ids))
        })?;
        let has_same_rows = with_ids
            .iter()
            .zip([&left].into_iter().chain(&right))
            .all(|(ids, names)| ids.len() == names.len());
        ensure!(
            has_same_rows,
            "the ids and the names must be columns of the same table; name the latter with --column"
        );
        let ids = RowIds::new(&with_ids, args.id.as_deref(), Records::ids)?;
        let lists = [&left, right.as_ref().unwrap_or(&left)];
        let device = common.device.for_job(JobSize::of_matching(lists.map(Texts::len), args.min_similarity));
        let _start = device.start();
        let matcher = Matcher::opening(move || open_device(device)).min_similarity(args.min_similarity);
        let matcher = args.k.into_iter().fold(matcher, Matcher::best);
        if args.groups {
            let groups = progress::during("grouping", || matcher.groups(&left.to_slices()?))?;
            return write_groups(&mut table, &left, &ids, &groups);
        }
        let matches = progress::during("weighing the names", || match &right {
            None => matcher.duplicates(&left.to_slices()?),
            Some(right) => matcher.pairs(&left.to_slices()?, &right.to_slices()?),
        })?;
        write_pairs(&mut table, lists, &ids, matches, &Progress::new(left.len(), path.is_none()))
    })
}

/// `--column` serves both files, unless the right one has its own flag or one of the two is a plain list.
fn names_of(left: ListFile, right: Option<ListFile>, args: &Match) -> Result<(Texts, Option<Texts>)> {
    let column = args.column.as_deref();
    let Some(right) = right else { return Ok((left.names(column)?, None)) };
    let columns = match (column, args.right_column.as_deref()) {
        (Some(shared), None) if right.is_plain_list(shared) => [column, None],
        (Some(shared), None) if left.is_plain_list(shared) => [None, column],
        (_, own) => [column, own.or(column)],
    };
    Ok((left.names(columns[0])?, Some(right.names(columns[1])?)))
}

fn write_pairs(
    table: &mut Table,
    [left, right]: [&Texts; 2],
    ids: &RowIds,
    mut matches: Matches,
    progress: &Progress,
) -> Result<()> {
    ids.header(table, &["left_row", "left_id", "left", "right_row", "right_id", "right", "similarity"])?;
    let (mut some, mut row) = (Vec::new(), 0);
    loop {
        some.clear();
        for found in matches.by_ref().take(MATCHES_AT_A_TIME) {
            let found = found?;
            if mem::replace(&mut row, found.left) != found.left {
                progress.reach(row);
            }
            some.push(found);
        }
        table.rows(some.len(), |cells, at| {
            for (side, names, row) in [(0, left, some[at].left), (1, right, some[at].right)] {
                ids.write(cells, side, row);
                cells.text(&names[row]);
            }
            cells.value(some[at].similarity);
        })?;
        if some.len() < MATCHES_AT_A_TIME {
            return Ok(());
        }
    }
}

fn write_groups(table: &mut Table, names: &Texts, ids: &RowIds, groups: &[usize]) -> Result<()> {
    ids.header(table, &["row", "id", "name", "group"])?;
    Ok(table.rows(names.len(), |cells, row| {
        ids.write(cells, 0, row);
        cells.text(&names[row]);
        cells.integer(groups[row]);
    })?)
}
