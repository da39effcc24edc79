//! `sparring match`

use std::path::Path;

use anyhow::{Result, ensure};
use sparring::io::Format;
use sparring::text::{ListOptions, Matcher, Matches};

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
    if args.column.is_some()
        && [&args.left].into_iter().chain(&args.right).all(|path| output::has_extension(path, "txt"))
    {
        log::warn!(
            "a .txt file has a name on each line and no header, so --column is ignored; name a table .csv or .tsv"
        );
    }
    output::write_table(path, b',', |mut table| {
        let read = |path: &Path, column: Option<&str>| {
            column.into_iter().fold(args.text.options(), ListOptions::column).read(path)
        };
        let left = read(&args.left, args.column.as_deref())?;
        let right_column = args.right_column.as_deref().or(args.column.as_deref());
        let right = args.right.as_deref().map(|path| read(path, right_column)).transpose()?;

        let matcher = Matcher::new(&common.device()?).min_similarity(args.min_similarity);
        let matcher = args.k.into_iter().fold(matcher, Matcher::best);
        if args.groups {
            return write_groups(&mut table, &left, &matcher.groups(&left)?);
        }
        let progress = Progress::new(left.len(), path.is_none())?;
        let left_cells = cells_of(&mut table, &left);
        let Some(right) = &right else {
            return write_pairs(&mut table, [&left_cells; 2], matcher.duplicates(&left)?, progress);
        };
        let right_cells = cells_of(&mut table, right);
        write_pairs(&mut table, [&left_cells, &right_cells], matcher.pairs(&left, right)?, progress)
    })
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
    table.header(&["left_row", "left", "right_row", "right", "similarity"])?;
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
