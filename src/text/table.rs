//! The columns of a table whose header, and whose separator, are still to be found.

use std::cmp::Reverse;

use super::body::TableBody;
use super::column_names::{are_alike, listed, place_among};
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
        let (rows, body) = self.part_at(head, header);
        let place = header.place_of(column).map_err(|fault| rows.locate(fault))?;
        if column.is_none() && self.may_be_titled(head) {
            return Err(rows.locate(header.as_title("name the column with --column")));
        }
        Ok(body.read_columns(&[place])?.remove(0))
    }

    /// Each of the named columns, or without any all that have a name. If it is given, the header holds `known`.
    pub(super) fn read_columns(
        &self,
        known: Option<&str>,
        names: &[&str],
    ) -> Result<Vec<(String, Texts)>, Fault> {
        let found =
            if known.is_some() { self.header(known) } else { self.likely_header().or(self.header(None)) };
        let (head, header) = found.ok_or_else(|| self.no_header(known))?;
        let mut places =
            Vec::from_iter((0..header.cells.len()).filter(|&place| !header.cells[place].is_empty()));
        places.retain(|&place| {
            names.is_empty() || names.iter().any(|name| are_alike(&header.cells[place], name))
        });
        let (rows, body) = self.part_at(head, header);
        if known.is_none() && places.len() == 1 && self.may_be_titled(head) {
            return Err(rows.locate(header.as_title("name a column with --columns")));
        }
        let check = |&name| header.place_of(Some(name)).map(drop).map_err(|fault| rows.locate(fault));
        names.iter().try_for_each(check)?;
        let columns = body.read_columns(&places)?;
        Ok(places.iter().map(|&place| header.cells[place].clone()).zip(columns).collect())
    }

    /// A reader that stands at the header, to locate its faults, and the rows below.
    fn part_at(&self, head: &Head, header: &HeadRow) -> (Rows<'a>, TableBody<'a>) {
        let mut rows = Rows::new(self.text, 0..self.text.len(), head.separator);
        while rows.advance() && rows.start < header.start {}
        // The body starts with the header's line end, since the reader would drop a byte order mark at its start.
        let start = rows.end() - usize::from(self.text[..rows.end()].ends_with(['\n', '\r']));
        (rows, TableBody { text: self.text, start, separator: head.separator, width: header.cells.len() })
    }

    fn likely_header(&self) -> Option<(&Head, &HeadRow)> {
        self.earliest(Head::likely_header)
    }

    fn header(&self, column: Option<&str>) -> Option<(&Head, &HeadRow)> {
        self.earliest(|head| head.header(column))
    }

    /// The first row that `find` takes for the header, under the separator that gives it the most fields.
    fn earliest(&self, find: impl Fn(&Head) -> Option<&HeadRow>) -> Option<(&Head, &HeadRow)> {
        let candidates = self.heads.iter().filter_map(|head| Some((head, find(head)?)));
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
        let likely = self.likely_header().map(|(_, row)| row);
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

    /// The first row near the top that has several names, and is as wide as the next. A title that a spreadsheet has padded to
    /// that width leaves most of its cells empty, or has a gap below.
    fn likely_header(&self) -> Option<&HeadRow> {
        let is_likely = |at: &usize| {
            let (row, next) = (&self.rows[*at], self.rows.get(at + 1));
            let is_title = |next: &HeadRow| {
                let names = [row, next].map(|row| row.names().count());
                2 * names[0] < names[1] || (next.follows_gap && names[0] < names[1])
            };
            // A faulty first row must not make a header of the second.
            let fits = |next: &HeadRow| {
                next.cells.len() == row.cells.len() || (!next.follows_gap && next.cells.len() > 1)
            };
            row.names().count() > 1
                && !row.is_comment()
                && next.is_none_or(|next| fits(next) && !is_title(next))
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
        if let Some(column) = column {
            return place_among(&self.cells, column).map_err(Fault::new);
        }
        match Vec::from_iter((0..self.cells.len()).filter(|&place| !self.cells[place].is_empty()))[..] {
            [only] => Ok(only),
            _ => refuse!("name one of the columns with --column: {}", self.listed()),
        }
    }

    /// The refusal of a row that may be a title.
    fn as_title(&self, remedy: &str) -> Fault {
        Fault::new(format!("{} may be a title and not the header; {remedy}", self.listed()))
    }

    fn listed(&self) -> String {
        listed(&self.cells)
    }
}
