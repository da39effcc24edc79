//! One column of a table whose header, and whose separator, are still to be found.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::list::check_field;
use crate::io::fault::{Fault, refuse};
use crate::io::scanner::count_lines;

const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];

/// If no line holds the column, the message takes one of this many first rows for the header.
const HEADER_LINES: usize = 10;

/// The most names that a message lists.
const MOST_LISTED: usize = 40;

/// A header with one field shows no separator, so the file's name then gives the `usual` one.
pub(super) fn read_column(text: &str, column: Option<&str>, usual: u8) -> Result<Vec<String>, Fault> {
    let is_header =
        |cells: &StringRecord| column.is_none_or(|column| cells.iter().any(|cell| are_alike(cell, column)));
    let candidates = separators(usual).filter_map(|separator| {
        let mut rows = Rows::new(text, separator);
        rows.advance_to(is_header).then_some(rows)
    });
    let Some(mut rows) = candidates.min_by_key(|rows| (rows.start, usize::MAX - rows.cells.len())) else {
        return Err(no_header(text, column, usual));
    };
    let width = rows.cells.len();
    let place = choose(&rows.cells, column).map_err(|fault| rows.locate(fault))?;

    let mut names = Vec::new();
    while rows.advance() {
        rows.check(width).map_err(|fault| rows.locate(fault))?;
        names.push(rows.cells[place].trim_matches(' ').into());
    }
    Ok(names)
}

/// The usual separator comes first, so that it wins a tie.
fn separators(usual: u8) -> impl Iterator<Item = u8> {
    [usual].into_iter().chain(SEPARATORS.into_iter().filter(move |&other| other != usual))
}

fn are_alike(cell: &str, column: &str) -> bool {
    cell.trim().chars().flat_map(char::to_uppercase).eq(column.trim().chars().flat_map(char::to_uppercase))
}

/// The place of the column in its header.
fn choose(header: &StringRecord, column: Option<&str>) -> Result<usize, Fault> {
    let places = |fits: &dyn Fn(&str) -> bool| {
        (0..header.len()).filter(|&place| fits(&header[place])).collect::<Vec<_>>()
    };
    let Some(column) = column else {
        match places(&|cell| !cell.trim().is_empty())[..] {
            [only] => return Ok(only),
            _ => refuse!("name one of the columns with --column: {}", listed(header)),
        }
    };
    match (&places(&|cell| cell.trim() == column)[..], &places(&|cell| are_alike(cell, column))[..]) {
        (&[only], _) | (_, &[only]) => Ok(only),
        _ => refuse!("more than one column is called {column:?}: {}", listed(header)),
    }
}

/// Lists the names of the first row that has several and is as wide as the next, or else of the first row.
fn no_header(text: &str, column: Option<&str>, usual: u8) -> Fault {
    let likely_header = |separator| {
        let mut rows = Rows::new(text, separator);
        let first_rows: Vec<_> = (0..HEADER_LINES)
            .map_while(|_| rows.advance().then(|| (rows.start, rows.cells.clone())))
            .collect();
        let is_likely = |at: usize| {
            let cells = &first_rows[at].1;
            names_in(cells).count() > 1
                && first_rows.get(at + 1).is_none_or(|(_, next)| next.len() == cells.len())
        };
        (0..first_rows.len()).find(|&at| is_likely(at)).map(|at| first_rows[at].clone())
    };
    let first_row = || {
        let mut rows = Rows::new(text, usual);
        rows.advance().then_some(rows.cells)
    };
    let header =
        separators(usual).filter_map(likely_header).min_by_key(|(start, _)| *start).map(|(_, cells)| cells);
    Fault::new(match column.zip(header.or_else(first_row)) {
        Some((column, header)) => format!("there is no column {column:?}; found {}", listed(&header)),
        None => "the file is empty, but a table needs a header".into(),
    })
}

fn names_in(header: &StringRecord) -> impl Iterator<Item = &str> {
    header.iter().map(str::trim).filter(|name| !name.is_empty())
}

fn listed(header: &StringRecord) -> String {
    let mut names: Vec<String> =
        names_in(header).take(MOST_LISTED).map(|name| format!("{:?}", format!("{name:.60}"))).collect();
    names.extend(names_in(header).nth(MOST_LISTED).map(|_| "and more".into()));
    names.join(", ")
}

/// A cursor over the rows of a text, under one separator.
struct Rows<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<&'a [u8]>,
    /// The present row, as fields and as it is written, and its offset in the text.
    cells: StringRecord,
    written: &'a str,
    start: usize,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self { text, separator, reader, cells: StringRecord::new(), written: "", start: 0 }
    }

    fn advance(&mut self) -> bool {
        self.advance_to(|_| true)
    }

    /// Moves to the next row that is wanted and not blank. Spreadsheets write a blank row as separators.
    fn advance_to(&mut self, is_wanted: impl Fn(&StringRecord) -> bool) -> bool {
        loop {
            let before = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.cells).expect("valid text in memory has rows of any width")
            {
                return false;
            }
            let end = self.reader.position().byte() as usize;
            self.written = self.text[before..end].trim_start_matches(['\n', '\r']);
            self.start = end - self.written.len();
            let is_blank =
                self.written.chars().all(|sign| sign.is_whitespace() || sign == self.separator.into());
            if !is_blank && is_wanted(&self.cells) {
                return true;
            }
        }
    }

    fn check(&self, width: usize) -> Result<(), Fault> {
        // The reader lets a stray quote swallow the lines after it, up to the next quote or the end.
        let is_quoted = |cell: &str| self.written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        if self.cells.iter().any(|cell| cell.contains(['\n', '\r']) && !is_quoted(cell)) {
            refuse!("a quote opens a field and is not closed at its end");
        }
        if self.cells.len() != width {
            let advice = match width {
                1 => "; put the name in quotes, or use a .txt file, which has no header",
                _ => "",
            };
            refuse!("the row has {} fields, but the header has {width}{advice}", self.cells.len());
        }
        self.cells.iter().try_for_each(check_field)
    }

    fn locate(&self, fault: Fault) -> Fault {
        fault.on_line(1 + count_lines(&self.text.as_bytes()[..self.start]))
    }
}
