//! LIBSVM: a row on each line, as a label and `index:value` pairs.

use std::io::{self, Write};

use super::contents::{Contents, Layout, ValueType, Values};
use super::encoder::{Encoder, Entry, Plan};
use super::fault::{Fault, refuse, within_limit};
use super::memory::extend;
use super::scanner::{Scanner, quoted};
use super::sink::{Target, TextSink};
use super::text::Text;
use crate::error::MAX_SIZE;

const COMMENT: Option<u8> = Some(b'#');

/// The index of a LIBSVM file's first column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexBase {
    /// Columns count from 0, as scikit-learn writes by default.
    Zero,
    /// Columns count from 1, as LIBSVM itself expects.
    One,
}

/// The text before each row's pairs: its label and any `qid`, with a line feed after each row's.
#[derive(Clone, Debug, Default)]
pub(super) struct Labels(Vec<u8>);

/// A file's rows, with the indices as written.
#[derive(Default)]
pub(super) struct Rows {
    /// Where each row ends in `indices` and `values`.
    ends: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
    labels: Labels,
}

impl Rows {
    pub fn read(mut text: Text, base: Option<IndexBase>) -> Result<Self, Fault> {
        let mut all = Self::default();
        text.parse_rest(|lines| Self::parse(lines, base), |part, _| all.append(part))?;
        if all.ends.is_empty() {
            refuse!("the file is empty: it has no rows");
        }
        Ok(all)
    }

    pub fn uses_index_zero(&self) -> bool {
        self.indices.contains(&0)
    }

    pub fn into_contents(self, base: IndexBase) -> Result<(Contents, Labels), Fault> {
        let Self { ends: mut offsets, mut indices, values, labels } = self;
        if base == IndexBase::One {
            indices.iter_mut().for_each(|index| *index -= 1);
        }
        let cols = indices.iter().max().map_or(0, |&last| u64::from(last) + 1);
        let shape = (offsets.len(), within_limit("columns", cols)?);
        offsets.insert(0, 0);
        let layout = Layout::Compressed { offsets, indices };
        Ok((Contents { shape, layout, values: Values::F64(values), transposed: false }, labels))
    }

    fn parse(lines: &mut Scanner, base: Option<IndexBase>) -> Result<Self, Fault> {
        let mut rows = Self::default();
        while lines.next_line(COMMENT) {
            rows.labels.parse(lines)?;
            let start = rows.indices.len();
            while lines.has_word() {
                rows.indices.push(parse_index(lines, base)?);
                rows.values.push(lines.number("value")?);
            }
            if let Some(index) = repeated(&rows.indices[start..]) {
                refuse!("index {index} is repeated");
            }
            rows.ends.push(rows.indices.len() as u32);
        }
        Ok(rows)
    }

    fn append(&mut self, mut part: Self) -> Result<(), Fault> {
        let start = self.indices.len();
        within_limit("rows", (self.ends.len() + part.ends.len()) as u64)?;
        within_limit("entries", (start + part.indices.len()) as u64)?;
        part.ends.iter_mut().for_each(|end| *end += start as u32);
        extend(&mut self.ends, &part.ends)?;
        extend(&mut self.indices, &part.indices)?;
        extend(&mut self.values, &part.values)?;
        extend(&mut self.labels.0, &part.labels.0)
    }
}

impl Labels {
    /// A row of a multilabel file may have no label.
    fn parse(&mut self, line: &mut Scanner) -> Result<(), Fault> {
        if !line.peek().contains(&b':') {
            let label = line.word();
            // Otherwise a title would pass for an empty row.
            let is_number = |part| fast_float2::parse::<f64, &[u8]>(part).is_ok();
            if !label.split(|&byte| byte == b',').all(is_number) {
                refuse!("the label {} is not a number, or numbers with commas", quoted(label));
            }
            self.0.extend(label);
        }
        if line.peek().get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"qid:")) {
            self.0.extend(b" qid:".iter().chain(&line.word()[4..]));
        }
        self.0.push(b'\n');
        Ok(())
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

fn repeated(indices: &[u32]) -> Option<u32> {
    if indices.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let mut sorted = indices.to_vec();
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

pub(super) struct LibsvmEncoder {
    text: TextSink<Target>,
    shape: (usize, usize),
    value_type: ValueType,
    first_index: usize,
    /// What is left of the labels. Rows without one get 0.
    labels: std::vec::IntoIter<u8>,
    rows_begun: usize,
    columns_used: usize,
}

impl LibsvmEncoder {
    pub fn new(plan: Plan, gzip: bool, base: IndexBase, labels: Labels) -> Self {
        Self {
            text: TextSink::new(plan.target, gzip),
            shape: plan.shape,
            value_type: plan.value_type,
            first_index: usize::from(base == IndexBase::One),
            labels: labels.0.into_iter(),
            rows_begun: 0,
            columns_used: 0,
        }
    }

    fn begin_rows(&mut self, count: usize) -> io::Result<()> {
        while self.rows_begun < count {
            if self.rows_begun > 0 {
                self.text.write_all(b"\n")?;
            }
            if self.labels.as_slice().is_empty() {
                self.text.write_all(b"0")?;
            }
            for byte in self.labels.by_ref().take_while(|&byte| byte != b'\n') {
                self.text.write_all(&[byte])?;
            }
            self.rows_begun += 1;
        }
        Ok(())
    }
}

impl Encoder for LibsvmEncoder {
    fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.begin_rows(entry.row + 1)?;
        self.columns_used = self.columns_used.max(entry.col + 1);
        self.text.write_all(b" ")?;
        self.text.integer((entry.col + self.first_index) as i64)?;
        self.text.write_all(b":")?;
        self.text.number(entry.value.re, self.value_type)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let (rows, cols) = self.shape;
        self.begin_rows(rows)?;
        if rows > 0 {
            self.text.write_all(b"\n")?;
        }
        if self.columns_used < cols {
            let used = self.columns_used;
            log::warn!("LIBSVM stores no width: the file will read as {used} columns, not {cols}");
        }
        self.text.finish()?.commit()
    }
}
