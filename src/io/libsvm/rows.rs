//! Parses lines into rows, with their indices as written.

use std::iter;

use super::preamble::{COMMENT, IndexBase};
use crate::error::MAX_SIZE;
use crate::io::fault::{Fault, at_most, refuse, within_limit};
use crate::io::memory::{collect, extend, push};
use crate::io::scanner::{Scanner, quoted};

/// The text before each row's pairs: its label and any `qid`, with a line feed after each row's.
#[derive(Debug, Default)]
pub struct Labels(pub(super) Vec<u8>);

impl Labels {
    /// The number of rows.
    pub fn len(&self) -> usize {
        memchr::memchr_iter(b'\n', &self.0).count()
    }

    /// Tells whether the line has a label. A row of a multilabel file may have none.
    fn parse(&mut self, line: &mut Scanner) -> Result<bool, Fault> {
        let has_label = !line.peek().contains(&b':');
        if has_label {
            let label = line.word();
            // Otherwise a title would pass for an empty row.
            let is_number = |part| fast_float2::parse::<f64, &[u8]>(part).is_ok();
            if !label.split(|&byte| byte == b',').all(is_number) {
                refuse!("the label {} is not a number, or numbers with commas", quoted(label));
            }
            extend(&mut self.0, label)?;
        }
        if line.peek().get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"qid:")) {
            extend(&mut self.0, b" qid:")?;
            extend(&mut self.0, &line.word()[4..])?;
        }
        push(&mut self.0, b'\n')?;
        Ok(has_label)
    }
}

#[derive(Default)]
pub(super) struct ParsedRows {
    /// Where each row ends in `indices` and `values`.
    pub ends: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    pub labels: Labels,
    /// How many rows have no label.
    pub unlabeled: usize,
    /// For each blank line, the number of rows before it.
    pub blank_lines: Vec<u32>,
}

impl ParsedRows {
    pub fn parse(lines: &mut Scanner, base: Option<IndexBase>) -> Result<Self, Fault> {
        let mut rows = Self::default();
        lines.set_comment(COMMENT);
        while !lines.rest().is_empty() {
            let is_row = lines.has_word();
            if is_row {
                rows.parse_row(lines, base)?;
            }
            if lines.finish_line().is_empty() && !is_row {
                push(&mut rows.blank_lines, rows.ends.len() as u32)?;
            }
        }
        Ok(rows)
    }

    pub fn append(&mut self, mut part: Self, most_entries: usize) -> Result<(), Fault> {
        within_limit("rows", (self.ends.len() + part.ends.len()) as u64)?;
        at_most(most_entries, "entries", (self.indices.len() + part.indices.len()) as u64)?;
        part.ends.iter_mut().for_each(|end| *end += self.indices.len());
        part.blank_lines.iter_mut().for_each(|rows| *rows += self.ends.len() as u32);
        extend(&mut self.ends, &part.ends)?;
        extend(&mut self.indices, &part.indices)?;
        extend(&mut self.values, &part.values)?;
        extend(&mut self.labels.0, &part.labels.0)?;
        extend(&mut self.blank_lines, &part.blank_lines)?;
        self.unlabeled += part.unlabeled;
        Ok(())
    }

    /// The number of blank lines that a row follows.
    pub fn inner_blank_lines(&self) -> usize {
        self.blank_lines.partition_point(|&rows| (rows as usize) < self.ends.len())
    }

    /// Turns the first `count` blank lines into empty rows without a label.
    pub fn add_blank_rows(&mut self, count: usize) -> Result<(), Fault> {
        let mut blank_lines = self.blank_lines[..count].iter().peekable();
        let mut old_labels = self.labels.0.split_inclusive(|&byte| byte == b'\n');
        let mut ends = Vec::new();
        let mut labels = Vec::new();
        for (row, &start) in iter::once(&0).chain(&self.ends).enumerate() {
            while blank_lines.next_if(|&&rows_before| rows_before as usize == row).is_some() {
                push(&mut ends, start)?;
                push(&mut labels, b'\n')?;
            }
            if let Some(label) = old_labels.next() {
                push(&mut ends, self.ends[row])?;
                extend(&mut labels, label)?;
            }
        }
        self.ends = ends;
        self.labels = Labels(labels);
        Ok(())
    }

    fn parse_row(&mut self, line: &mut Scanner, base: Option<IndexBase>) -> Result<(), Fault> {
        if self.labels.parse(line)? {
            return self.parse_pairs(line, base);
        }
        self.unlabeled += 1;
        let context = "in a row without a label (XGBoost's label:weight is not supported)";
        self.parse_pairs(line, base).map_err(|fault| fault.within(context))
    }

    fn parse_pairs(&mut self, line: &mut Scanner, base: Option<IndexBase>) -> Result<(), Fault> {
        let start = self.indices.len();
        while line.has_word() {
            push(&mut self.indices, parse_index(line, base)?)?;
            push(&mut self.values, line.number("value")?)?;
        }
        check_distinct(&self.indices[start..])?;
        Ok(push(&mut self.ends, self.indices.len())?)
    }
}

#[inline]
fn parse_index(line: &mut Scanner, base: Option<IndexBase>) -> Result<u32, Fault> {
    match line.key()? {
        0 if base == Some(IndexBase::One) => refuse!("index 0 in a one-based file"),
        index if index > MAX_SIZE as u64 => refuse!("index {index} is past the limit of {MAX_SIZE}"),
        index => Ok(index as u32),
    }
}

fn check_distinct(indices: &[u32]) -> Result<(), Fault> {
    if indices.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let mut sorted = collect(indices.iter().copied())?;
    sorted.sort_unstable();
    match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => refuse!("index {} is repeated", pair[0]),
        None => Ok(()),
    }
}
