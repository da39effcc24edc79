//! A cursor over the rows of a table.

use std::borrow::Cow;
use std::ops::Range;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::MAX_FIELD_BYTES;
use crate::io::fault::{Fault, refuse};
use crate::io::scanner::count_lines;

/// The rows of a piece of a text under one separator. Lines of nothing but spaces are no rows.
pub(super) struct Rows<'a> {
    text: &'a str,
    /// Where the piece starts.
    base: usize,
    separator: u8,
    reader: Reader<&'a [u8]>,
    /// The present row, as fields and as it is written, and its offset in the text.
    fields: StringRecord,
    written: &'a str,
    pub(super) start: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, piece: Range<usize>, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&text.as_bytes()[piece.clone()]);
        Self {
            text,
            base: piece.start,
            separator,
            reader,
            fields: StringRecord::new(),
            written: "",
            start: 0,
        }
    }

    /// Moves to the next row, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        loop {
            let before = self.end();
            if !self.reader.read_record(&mut self.fields).expect("valid text in memory has rows of any width")
            {
                return false;
            }
            let end = self.end();
            self.written = self.text[before..end].trim_start_matches(['\n', '\r']);
            self.start = end - self.written.len();
            if self.fields.len() > 1 || !self.written.trim().is_empty() {
                return true;
            }
        }
    }

    /// The offset in the text of what follows the present row.
    pub(super) fn end(&self) -> usize {
        self.base + self.reader.position().byte() as usize
    }

    pub(super) fn may_end_in_quotes(&self) -> bool {
        self.fields.as_slice().ends_with('\n')
    }

    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    /// A field without the spaces around it. The reader sees no quotes after a space, so those go here.
    pub(super) fn cell(&self, place: usize) -> Cow<'_, str> {
        let field = &self.fields[place];
        let cell = field.trim_matches(' ');
        match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) if field.starts_with(' ') => quoted.trim_matches(' ').replace("\"\"", "\"").into(),
            _ => cell.into(),
        }
    }

    /// Whether no field holds anything, as when a spreadsheet writes an empty row.
    pub(super) fn is_empty(&self) -> bool {
        self.fields.iter().all(|field| field.trim().is_empty())
    }

    /// Whether a blank line stands just above the row.
    pub(super) fn follows_blank_line(&self) -> bool {
        let above = &self.text[..self.start];
        count_lines(&above.as_bytes()[above.trim_end_matches(['\n', '\r', ' ']).len()..]) > 1
    }

    /// Refuses a row that does not fit under a header of this width.
    pub(super) fn check(&self, width: usize) -> Result<(), Fault> {
        if self.written.contains('"') {
            self.check_quotes(width)?;
        }
        if self.width() != width {
            let advice = match width {
                1 => {
                    "; name a column with --column, put the name in quotes, or use a .txt file, which has no header"
                }
                _ => "",
            };
            refuse!("the row has {} fields, but the header has {width}{advice}", self.width());
        }
        self.fields.iter().try_for_each(check_field)
    }

    fn check_quotes(&self, width: usize) -> Result<(), Fault> {
        // The reader lets a stray quote swallow the lines after it, up to the next quote or the end.
        let is_quoted = |field: &str| self.written.contains(&format!("\"{}\"", field.replace('"', "\"\"")));
        for field in self.fields.iter().filter(|field| field.contains(['\n', '\r'])) {
            if !is_quoted(field) {
                refuse!("a quote opens a field and is not closed at its end");
            }
            // Many programs write tabs without quoting, so lines that hold whole rows are probably rows.
            if self.separator == b'\t' && field.matches('\t').count() + 1 >= width {
                refuse!(
                    "a quote opens a field that runs over the next rows; if it is part of the name, \
                     double it and put the name in quotes"
                );
            }
        }
        let opens_late = |field: &str| field.starts_with(' ') && field.trim_start().starts_with('"');
        if self.fields.iter().any(|field| opens_late(field) && field.matches('"').count() % 2 == 1) {
            refuse!("a space stands before the quote that opens a field; remove the spaces after separators");
        }
        Ok(())
    }

    pub(super) fn locate(&self, fault: Fault) -> Fault {
        fault.on_line(1 + count_lines(&self.text.as_bytes()[..self.start]))
    }
}

pub(super) fn check_field(field: &str) -> Result<(), Fault> {
    if field.len() > MAX_FIELD_BYTES {
        refuse!("a field has {} bytes, past the limit of {MAX_FIELD_BYTES}", field.len());
    }
    Ok(())
}
