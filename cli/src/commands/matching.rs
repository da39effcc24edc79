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
        match &right {
            Some(right) => write_pairs(&mut table, [&left, right], matcher.pairs(&left, right)?, progress),
            None => write_pairs(&mut table, [&left; 2], matcher.duplicates(&left)?, progress),
        }
    })
}

fn write_pairs(
    table: &mut Table,
    [left, right]: [&[String]; 2],
    matches: Matches,
    mut progress: Progress,
) -> Result<()> {
    table.header(&["left_row", "left", "right_row", "right", "similarity"])?;
    for found in matches {
        let found = found?;
        table.integer(found.left);
        table.text(&left[found.left]);
        table.integer(found.right);
        table.text(&right[found.right]);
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
