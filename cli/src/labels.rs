//! The names of rows, and the table of neighbors that shows them.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::slice;

use anyhow::{Result, ensure};
use sparring::HostNeighbors;
use sparring::io::TenX;
use sparring::text::ListOptions;

use crate::args::{Common, Knn};
use crate::output;
use crate::table::{Cell, Table};

type Names = Option<Rc<[String]>>;

pub struct Labels {
    queries: Names,
    corpus: Names,
    /// Whether a table for Excel needs a byte order mark to show them.
    needs_mark: bool,
}

impl Labels {
    /// Reads the labels of so many queries and rows of the corpus.
    pub fn read(args: &Knn, (queries, rows): (usize, usize), common: &Common) -> Result<Self> {
        let options = args.text.options();
        let mut is_marked = false;
        let mut read = |file: &Option<PathBuf>, matrices: &[PathBuf], count: usize, what: &str| {
            let (source, names) = match file {
                Some(path) => {
                    let file = options.open(path)?;
                    is_marked |= file.suggests_byte_order_mark();
                    (path, Some(file.lines()?))
                }
                None => (&matrices[0], of_folders(matrices, &options, common)?),
            };
            let found = names.as_ref().map_or(count, Vec::len);
            ensure!(
                found == count,
                "{} has {found} labels for {count} {what}; each needs a line that is not blank, and there is no header",
                source.display()
            );
            Ok(names.map(Rc::from))
        };
        let corpus = read(&args.labels, &args.corpus, rows, "rows of the corpus")?;
        let queries = match (&args.queries, &args.query_labels) {
            (None, None) => corpus.clone(),
            (path, file) => {
                read(file, path.as_ref().map_or(&args.corpus, slice::from_ref), queries, "queries")?
            }
        };
        ensure!(
            args.text.encoding.is_none() || queries.is_some() || corpus.is_some(),
            "--encoding is that of labels, but there are none"
        );
        let is_csv = args.output.as_deref().is_some_and(|path| output::has_extension(path, "csv"));
        Ok(Self { queries, corpus, needs_mark: is_marked && is_csv })
    }

    pub fn write_header(&self, table: &mut Table) -> io::Result<()> {
        if self.needs_mark {
            table.byte_order_mark();
        }
        let query_label = self.queries.as_ref().map(|_| "query_label");
        let neighbor_label = self.corpus.as_ref().map(|_| "neighbor_label");
        let names = [Some("query"), query_label, Some("neighbor"), neighbor_label, Some("distance")];
        table.header(&names.into_iter().flatten().collect::<Vec<_>>())
    }

    /// Writes a row for each neighbor of the queries from `first` on.
    pub fn write_rows<T: Cell>(
        &self,
        table: &mut Table,
        first: usize,
        found: &HostNeighbors<T>,
    ) -> io::Result<()> {
        for (query, (ids, distances)) in (first..).zip(found.iter()) {
            for (&id, &distance) in ids.iter().zip(distances) {
                for (row, names) in [(query, &self.queries), (id as usize, &self.corpus)] {
                    table.integer(row);
                    names.iter().for_each(|names| table.text(&names[row]));
                }
                table.value(distance);
                table.end_row()?;
            }
        }
        Ok(())
    }
}

/// The names of all rows, if each matrix is a 10x folder that has them.
fn of_folders(paths: &[PathBuf], options: &ListOptions, common: &Common) -> Result<Option<Vec<String>>> {
    let each: Option<Vec<Vec<String>>> =
        paths.iter().map(|path| of_folder(path, options, common)).collect::<Result<_>>()?;
    Ok(each.map(|names| names.concat()))
}

/// The barcodes of the cells or, after `--transpose`, the names of the genes, which follow their ids.
fn of_folder(path: &Path, options: &ListOptions, common: &Common) -> Result<Option<Vec<String>>> {
    if !path.is_dir() {
        return Ok(None);
    }
    let folder = TenX::find(path)?;
    let (file, field) = if common.transpose { (folder.features, 1) } else { (folder.barcodes, 0) };
    let Some(file) = file else { return Ok(None) };
    Ok(Some(
        options
            .read_lines(file)?
            .iter()
            .map(|line| line.split('\t').nth(field).unwrap_or(line).into())
            .collect(),
    ))
}
