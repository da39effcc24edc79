//! `sparring match`

use anyhow::{Result, ensure};
use sparring::io::Format;
use sparring::text::{ListFile, Matcher, Matches};

use crate::args::{Common, Match};
use crate::output;
use crate::progress::Progress;
use crate::table::Table;

pub fn run(args: &Match, common: &Common) -> Result<()> {
    let path = args.output.as_deref();
    if let Some(path) = path {
        let is_other = Format::of(path).is_some()
            || ["gz", "bz2", "xlsx"].iter().any(|end| output::has_extension(path, end));
        ensure!(
            !is_other,
            "{}: matches are written as a plain table; end the name in .csv or .tsv",
            path.display()
        );
    }
    output::write_table(path, b',', |mut table| {
        let options = args.text.options();
        let left = options.open(&args.left)?;
        let right = args.right.as_ref().map(|path| options.open(path)).transpose()?;
        if right.iter().chain([&left]).any(ListFile::suggests_byte_order_mark) {
            output::mark_for_excel(&mut table, path);
        }
        let (left, right) = names_of(left, right, args)?;

        let matcher = Matcher::new(&common.device()?).min_similarity(args.min_similarity);
        let matcher = args.k.into_iter().fold(matcher, Matcher::best);
        if args.groups {
            return write_groups(&mut table, &left, &matcher.groups(&left)?);
        }
        let progress = Progress::new(left.len(), path.is_none())?;
        table.header(&["left_row", "left", "right_row", "right", "similarity"])?;
        let left_cells = cells_of(&mut table, &left);
        let Some(right) = &right else {
            return write_pairs(&mut table, [&left_cells; 2], matcher.duplicates(&left)?, progress);
        };
        let right_cells = cells_of(&mut table, right);
        write_pairs(&mut table, [&left_cells, &right_cells], matcher.pairs(&left, right)?, progress)
    })
}

/// `--column` serves both files, unless the right one has its own flag or one of the two is a plain list.
fn names_of(
    left: ListFile,
    right: Option<ListFile>,
    args: &Match,
) -> Result<(Vec<String>, Option<Vec<String>>)> {
    let column = args.column.as_deref();
    let Some(right) = right else { return Ok((left.names(column)?, None)) };
    let columns = match (column, args.right_column.as_deref()) {
        (Some(shared), None) if right.is_plain_list(shared) => [column, None],
        (Some(shared), None) if left.is_plain_list(shared) => [None, column],
        (_, own) => [column, own.or(column)],
    };
    Ok((left.names(columns[0])?, Some(right.names(columns[1])?)))
}

/// Each row's number and name, quoted once however many pairs it is in.
fn cells_of(table: &mut Table, names: &[String]) -> Vec<Box<[u8]>> {
    let cells = |(row, name): (usize, &String)| {
        table.integer(row);
        table.text(name);
        table.cut()
    };
    names.iter().enumerate().map(cells).collect()
}

fn write_pairs(
    table: &mut Table,
    [left, right]: [&[Box<[u8]>]; 2],
    matches: Matches,
    mut progress: Progress,
) -> Result<()> {
    for found in matches {
        let found = found?;
        table.paste(&left[found.left]);
        table.paste(&right[found.right]);
        table.value(found.similarity);
        table.end_row()?;
        progress.reach(found.left);
    }
    Ok(())
}

fn write_groups(table: &mut Table, names: &[String], groups: &[usize]) -> Result<()> {
    table.header(&["row", "name", "group"])?;
    for (row, (name, &group)) in names.iter().zip(groups).enumerate() {
        table.integer(row);
        table.text(name);
        table.integer(group);
        table.end_row()?;
    }
    Ok(())
}
