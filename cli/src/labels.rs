//! The names of rows, and the table of neighbors that shows them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use sparring::Neighbors;
use sparring::io::TenX;
use sparring::text::{ListOptions, Texts};

use crate::args::{Common, LabelFlags, TextFlags};
use crate::output::{self, Output};
use crate::table::{Cell, Cells, Table};

type Names = Option<Arc<Texts>>;

/// Where the labels of some rows come from: a file, or else the rows' 10x folders.
pub struct LabelSource<'a> {
    pub file: Option<&'a Path>,
    pub matrices: &'a [PathBuf],
    pub rows: usize,
}

pub struct Labels {
    queries: Names,
    corpus: Names,
    /// Whether Excel needs a byte order mark to show them.
    needs_mark: bool,
}

impl Labels {
    /// Refuses the flags for labels unless a table is written.
    pub fn check_wanted(flags: &LabelFlags, has_more: bool, output: Option<&Output>) -> Result<()> {
        let are_given = has_more || flags.labels.is_some() || flags.text.encoding.is_some();
        ensure!(
            !are_given || matches!(output, Some(Output::Table(_))),
            "only a table holds labels; give -o with .tsv or .csv, or leave out the flags for labels"
        );
        Ok(())
    }

    /// Without a source of their own, the queries have the labels of the corpus.
    pub fn read(
        corpus: LabelSource,
        queries: Option<LabelSource>,
        text: &TextFlags,
        common: &Common,
    ) -> Result<Self> {
        let options = text.options();
        let mut needs_mark = false;
        let mut read = |LabelSource { file, matrices, rows }, what: &str| {
            let names = match file {
                Some(path) => {
                    let file = options.open(path)?;
                    needs_mark |= file.suggests_byte_order_mark();
                    Some(file.lines()?)
                }
                None => of_folders(matrices, &options, common)?,
            };
            let found = names.as_ref().map_or(rows, Texts::len);
            ensure!(
                found == rows,
                "{} has {found} labels for {rows} {what}; each needs a line that is not blank, and there is no header",
                file.unwrap_or(&matrices[0]).display()
            );
            Ok(names.map(Arc::new))
        };
        let corpus = read(corpus, "rows of the corpus")?;
        let queries = queries.map_or(Ok(corpus.clone()), |source| read(source, "queries"))?;
        ensure!(
            text.encoding.is_none() || queries.is_some() || corpus.is_some(),
            "--encoding is that of labels, but there are none"
        );
        Ok(Self { queries, corpus, needs_mark })
    }

    /// Names a column of queries and any one of corpus rows, each with one of labels beside it if there are any, and then
    /// `more` columns. The table goes to `path`, or is printed.
    pub fn write_header(
        &self,
        table: &mut Table,
        path: Option<&Path>,
        names: &[&str],
        more: &[&str],
    ) -> io::Result<()> {
        if self.needs_mark {
            output::mark_for_excel(table, path);
        }
        for (name, labels) in names.iter().zip([&self.queries, &self.corpus]) {
            table.cells.text(name);
            labels.iter().for_each(|_| table.cells.text(&format!("{name}_label")));
        }
        table.header(more)
    }

    /// Adds the cells of a query, and of any row of the corpus.
    pub fn write_numbers(&self, cells: &mut Cells, rows: &[usize]) {
        for (&row, names) in rows.iter().zip([&self.queries, &self.corpus]) {
            cells.integer(row);
            names.iter().for_each(|names| cells.text(&names[row]));
        }
    }

    /// Writes a row for each neighbor of the queries from `first` on.
    pub fn write_rows<T: Cell>(&self, table: &mut Table, first: usize, found: &Neighbors<T>) -> Result<()> {
        let (offsets, ids, distances) = found.to_host()?.into_parts();
        let mut queries = Vec::with_capacity(ids.len());
        (0..).zip(&offsets[1..]).for_each(|(query, &end): (u32, _)| queries.resize(end, query));
        Ok(table.rows(ids.len(), |cells, at| {
            self.write_numbers(cells, &[first + queries[at] as usize, ids[at] as usize]);
            cells.value(distances[at]);
        })?)
    }
}

/// The names of all rows, if each matrix is a 10x folder that has them. They are the barcodes of the cells or, after
/// `--transpose`, the names of the genes, which follow their ids.
fn of_folders(paths: &[PathBuf], options: &ListOptions, common: &Common) -> Result<Option<Texts>> {
    let mut names = Texts::new();
    for path in paths {
        if !path.is_dir() {
            return Ok(None);
        }
        let folder = TenX::find(path)?;
        let (file, field) = if common.transpose { (folder.features, 1) } else { (folder.barcodes, 0) };
        let Some(file) = file else { return Ok(None) };
        for line in options.open(file)?.lines()?.iter() {
            names.push(line.split('\t').nth(field).unwrap_or(line))?;
        }
    }
    Ok(Some(names))
}
