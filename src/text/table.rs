//! One column of a table whose header, and whose separator, are still to be found.

use std::cmp::Reverse;

use super::body::TableBody;
use super::rows::Rows;
use super::texts::Texts;
use crate::io::fault::{Fault, refuse};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The header is among this many first rows.
const HEAD_ROWS: usize = 100;

/// The most lines of a title that stands right above a table of one column, where nothing tells them from names.
const TITLE_LINES: usize = 4;

/// A line that is one of these, or ends in "name", is more likely a header than a title or a name.
const USUAL_HEADERS: [&str; 7] =
    ["names", "company", "customer", "supplier", "vendor", "organization", "title"];

/// The most names that a message lists.
const MOST_LISTED: usize = 40;

/// A table's first rows, under each separator that it may have.
pub(super) struct Table<'a> {
    text: &'a str,
    heads: Vec<Head>,
}

/// The first rows that are not empty, under one separator.
struct Head {
    separator: u8,
    rows: Vec<HeadRow>,
}

struct HeadRow {
    start: usize,
    cells: Vec<String>,
    follows_gap: bool,
}

impl<'a> Table<'a> {
    /// A header with one field shows no separator, so the `usual` one wins a tie. Excel's first line `sep=;`
    /// overrules it.
    pub(super) fn new(text: &'a str, usual: u8) -> Self {
        let heads = match text.trim_start_matches('"').as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', stated, ..] if stated.is_ascii() => {
                let mut head = Head::new(text, *stated);
                head.rows.retain(|row| row.start > 0);
                vec![head]
            }
            _ => {
                let others = SEPARATORS.into_iter().filter(|&other| other != usual);
                [usual].into_iter().chain(others).map(|separator| Head::new(text, separator)).collect()
            }
        };
        Self { text, heads }
    }

    pub(super) fn has_column(&self, column: &str) -> bool {
        self.header(Some(column)).is_some()
    }

    /// The cells of the named column, or of the only one.
    pub(super) fn read_column(&self, column: Option<&str>) -> Result<Texts, Fault> {
        let (head, header) = self.header(column).ok_or_else(|| self.no_header(column))?;
        let mut rows = Rows::new(self.text, 0..self.text.len(), head.separator);
        while rows.advance() && rows.start < header.start {}
        let place = header.place_of(column).map_err(|fault| rows.locate(fault))?;
        if column.is_none() && self.may_be_titled(head) {
            let cause = format!(
                "{} may be a title and not the header; name the column with --column",
                header.listed()
            );
            return Err(rows.locate(Fault::new(cause)));
        }

        // The body starts with the header's line end, since the reader would drop a byte order mark at its start.
        let start = rows.end() - usize::from(self.text[..rows.end()].ends_with(['\n', '\r']));
        TableBody { text: self.text, start, separator: head.separator, width: header.cells.len() }
            .read_column(place)
    }

    /// The first row that can be the header, under the separator that gives it the most fields.
    fn header(&self, column: Option<&str>) -> Option<(&Head, &HeadRow)> {
        let candidates = self.heads.iter().filter_map(|head| Some((head, head.header(column)?)));
        candidates.min_by_key(|(_, row)| (row.start, Reverse(row.cells.len())))
    }

    /// Whether the first row, which has one name, gives cause to think that the header is further down.
    fn may_be_titled(&self, head: &Head) -> bool {
        let (first, below) = (&head.rows[0], &head.rows[1..head.rows.len().min(1 + TITLE_LINES)]);
        let text = first.names().next().unwrap_or_default();
        let is_prose = text.contains(' ');
        let is_set_off = below.iter().take(if is_prose { TITLE_LINES } else { 1 }).any(|row| row.follows_gap);
        // Names often hold commas, so those do not show that there are more columns.
        let has_columns = |other: &Head| {
            other.separator != b',' && other.likely_header().is_some_and(|row| row.start > first.start)
        };
        !first.is_usual_header()
            && (first.is_comment()
                || (is_prose && text.contains(|sign: char| sign == ':' || sign.is_ascii_digit()))
                || is_set_off
                || below.iter().any(HeadRow::is_usual_header)
                || (first.cells.len() == 1 && self.heads.iter().any(has_columns)))
    }

    fn no_header(&self, column: Option<&str>) -> Fault {
        let likely = self.heads.iter().filter_map(Head::likely_header).min_by_key(|row| row.start);
        Fault::new(match column.zip(likely.or(self.heads[0].rows.first())) {
            Some((column, header)) => {
                format!("there is no column {column:?} in the header; found {}", header.listed())
            }
            None => "the file is empty, but a table needs a header".into(),
        })
    }
}

impl Head {
    fn new(text: &str, separator: u8) -> Self {
        let mut head = Self { separator, rows: Vec::new() };
        let mut rows = Rows::new(text, 0..text.len(), separator);
        let mut follows_empty_row = false;
        while head.rows.len() < HEAD_ROWS && rows.advance() {
            if !rows.is_empty() {
                let cells = (0..rows.width()).map(|place| rows.cell(place).trim().into()).collect();
                let follows_gap = follows_empty_row || rows.follows_blank_line();
                head.rows.push(HeadRow { start: rows.start, cells, follows_gap });
            }
            follows_empty_row = rows.is_empty();
        }
        head
    }

    /// The first row that holds the column, unless the rows right above show it to be a row of data.
    fn header(&self, column: Option<&str>) -> Option<&HeadRow> {
        let Some(column) = column else { return self.rows.first() };
        let at = self.rows.iter().position(|row| row.names().any(|name| are_alike(name, column)))?;
        let width = self.rows[at].cells.len();
        let top = self.rows[..=at].iter().rposition(|row| row.follows_gap).unwrap_or(0);
        let is_like_a_row =
            |row: &&HeadRow| row.cells.len() == width && 2 * row.names().count() > width && !row.is_comment();
        let rows_above = self.rows[top..at].iter().filter(is_like_a_row).count();
        (rows_above <= if width == 1 { TITLE_LINES } else { 0 }).then(|| &self.rows[at])
    }

    /// The first row near the top that has several names, and is as wide as the next.
    fn likely_header(&self) -> Option<&HeadRow> {
        let is_likely = |at: &usize| {
            let row = &self.rows[*at];
            row.names().count() > 1
                && self.rows.get(at + 1).is_none_or(|next| next.cells.len() == row.cells.len())
        };
        (0..self.rows.len().min(2 * TITLE_LINES)).find(is_likely).map(|at| &self.rows[at])
    }
}

impl HeadRow {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with(['#', '`']) && self.cells[0].len() > 1
    }

    fn is_usual_header(&self) -> bool {
        let is_usual = |name: String| name.ends_with("name") || USUAL_HEADERS.contains(&name.as_str());
        self.names().any(|name| name.split(' ').count() <= 3 && is_usual(name.to_lowercase()))
    }

    /// The place of the named column, or of the only one.
    fn place_of(&self, column: Option<&str>) -> Result<usize, Fault> {
        let places = |fits: &dyn Fn(&str) -> bool| {
            (0..self.cells.len()).filter(|&place| fits(&self.cells[place])).collect::<Vec<_>>()
        };
        let Some(column) = column else {
            match places(&|cell| !cell.is_empty())[..] {
                [only] => return Ok(only),
                _ => refuse!("name one of the columns with --column: {}", self.listed()),
            }
        };
        match (&places(&|cell| cell == column)[..], &places(&|cell| are_alike(cell, column))[..]) {
            (&[only], _) | (_, &[only]) => Ok(only),
            _ => refuse!("more than one column is called {column:?}: {}", self.listed()),
        }
    }

    fn listed(&self) -> String {
        let mut names: Vec<String> =
            self.names().take(MOST_LISTED).map(|name| format!("{:?}", format!("{name:.60}"))).collect();
        names.extend(self.names().nth(MOST_LISTED).map(|_| "and more".into()));
        names.join(", ")
    }
}

fn are_alike(cell: &str, column: &str) -> bool {
    cell.chars().flat_map(char::to_uppercase).eq(column.trim().chars().flat_map(char::to_uppercase))
}
