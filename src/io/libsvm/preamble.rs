//! What a file may say about itself before its first row.

use memchr::memmem;

use crate::io::scanner::Scanner;

pub(super) const COMMENT: u8 = b'#';

/// The index of a LIBSVM file's first column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexBase {
    /// Columns count from 0, as scikit-learn writes by default.
    Zero,
    /// Columns count from 1, as LIBSVM itself expects.
    One,
}

impl IndexBase {
    pub(in crate::io) fn first_index(self) -> usize {
        usize::from(self == Self::One)
    }
}

/// The start of the comment with which a graph states its width.
pub(super) const WIDTH_COMMENT: &str = "# Number of columns: ";

/// The comments with which scikit-learn states a file's base.
const STATEMENTS: [(&str, IndexBase); 2] =
    [("column indices are zero-based", IndexBase::Zero), ("column indices are one-based", IndexBase::One)];

#[derive(Default)]
pub(super) struct Preamble {
    /// The base that a comment states.
    pub base: Option<IndexBase>,
    /// The width that a comment states.
    pub cols: Option<u64>,
    /// The rows and columns that a first line of counts declares, as in the files of extreme
    /// classification. A third count, that of the labels, is not needed.
    pub shape: Option<(u64, u64)>,
}

impl Preamble {
    /// Takes the lines up to and including a line of counts. Without such a line it takes none.
    pub fn parse(lines: &mut Scanner) -> Self {
        let mut preamble = Self::default();
        let mut ahead = lines.clone();
        ahead.set_comment(COMMENT);
        while !ahead.rest().is_empty() && !ahead.has_word() {
            let comment = ahead.finish_line();
            preamble.base = preamble.base.or_else(|| stated_base(comment));
            preamble.cols = preamble.cols.or_else(|| stated_width(comment));
        }
        preamble.shape = parse_counts(&mut ahead);
        if preamble.shape.is_some() {
            ahead.finish_line();
            *lines = ahead;
        }
        preamble
    }
}

fn stated_base(comment: &[u8]) -> Option<IndexBase> {
    // A statement is a short line, so only the start of a long comment is copied.
    let start = comment[..comment.len().min(80)].to_ascii_lowercase();
    STATEMENTS
        .iter()
        .find(|(words, _)| memmem::find(&start, words.as_bytes()).is_some())
        .map(|&(_, base)| base)
}

fn stated_width(comment: &[u8]) -> Option<u64> {
    str::from_utf8(comment.strip_prefix(WIDTH_COMMENT.as_bytes())?).ok()?.trim().parse().ok()
}

/// A row has at most one word without a colon, so a line of two or three counts cannot be one.
fn parse_counts(line: &mut Scanner) -> Option<(u64, u64)> {
    let rows = line.count("number of rows").ok()?;
    let cols = line.count("number of columns").ok()?;
    if line.has_word() {
        line.count("number of labels").ok()?;
    }
    (!line.has_word()).then_some((rows, cols))
}
