//! The names in a text's lines, or the cells under a table's header. Threads read pieces of it.

use std::io::ErrorKind;
use std::ops::Range;

use rayon::prelude::*;

use super::rows::Rows;
use super::texts::Texts;
use crate::error::Error;
use crate::io::fault::Fault;
use crate::io::scanner::count_lines;

const PIECE_BYTES: usize = 1 << 18;

/// Cuts a text from `start` on. Two neighboring pieces share a line feed, which each reads as a blank line or as the
/// end of one.
fn pieces(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    while let Some(more) =
        text.as_bytes().get(start + PIECE_BYTES..).and_then(|rest| memchr::memchr(b'\n', rest))
    {
        pieces.push(start..start + PIECE_BYTES + more + 1);
        start += PIECE_BYTES + more;
    }
    pieces.push(start..text.len());
    pieces
}

/// The lines that are not blank, without the spaces around them.
pub(super) fn read_lines(
    text: &str,
    check: impl Fn(&str) -> Result<(), Fault> + Sync,
) -> Result<Texts, Fault> {
    let read = |piece: Range<usize>| {
        let (mut lines, mut start) = (Texts::new(), piece.start);
        let ends = memchr::memchr2_iter(b'\n', b'\r', &text.as_bytes()[piece.clone()]);
        for end in ends.map(|end| piece.start + end).chain([piece.end]) {
            let line = &text[start..end];
            if !line.trim_start().is_empty() {
                let keep = |()| lines.push(line.trim_matches(' ')).map_err(no_memory);
                check(line).and_then(keep).map_err(|fault| (start, fault))?;
            }
            start = end + 1;
        }
        Ok(lines)
    };
    // The first fault in the file is the one to report, whichever thread is quicker.
    let parts: Vec<Result<Texts, (usize, Fault)>> = pieces(text, 0).into_par_iter().map(read).collect();
    let locate = |(start, fault): (usize, Fault)| fault.on_line(1 + count_lines(&text.as_bytes()[..start]));
    Texts::concat(parts.into_iter().collect::<Result<_, _>>().map_err(locate)?).map_err(no_memory)
}

/// The rows of a table, which have `width` fields and follow the offset `start`.
pub(super) struct TableBody<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
    pub(super) separator: u8,
    pub(super) width: usize,
}

/// The cells of some columns in a piece.
struct TablePiece {
    columns: Vec<Texts>,
    rows: usize,
    /// How many rows stand above the empty ones at its end.
    filled: usize,
    /// Whether its end may lie within quotes, so that the next piece would start in the middle of a row.
    may_end_in_quotes: bool,
}

impl TableBody<'_> {
    /// An empty row keeps its number, but those that a spreadsheet leaves under the table are no part of it.
    pub(super) fn read_columns(&self, places: &[usize]) -> Result<Vec<Texts>, Fault> {
        let read = |piece| self.read_piece(piece, places).ok().filter(|piece| !piece.may_end_in_quotes);
        let pieces = match pieces(self.text, self.start).into_par_iter().map(read).collect() {
            Some(pieces) => pieces,
            // A field that runs over several lines may have been cut, which only one pass over the rows can tell.
            None => vec![self.read_piece(self.start..self.text.len(), places)?],
        };
        let (mut rows, mut filled, mut columns) = (0, 0, vec![Vec::new(); places.len()]);
        for piece in pieces {
            filled = if piece.filled > 0 { rows + piece.filled } else { filled };
            rows += piece.rows;
            columns.iter_mut().zip(piece.columns).for_each(|(parts, part)| parts.push(part));
        }
        let join = |parts| {
            let mut cells = Texts::concat(parts).map_err(no_memory)?;
            cells.truncate(filled);
            Ok(cells)
        };
        columns.into_par_iter().map(join).collect()
    }

    fn read_piece(&self, piece: Range<usize>, places: &[usize]) -> Result<TablePiece, Fault> {
        let mut rows = Rows::new(self.text, piece, self.separator);
        let columns = vec![Texts::new(); places.len()];
        let mut piece = TablePiece { columns, rows: 0, filled: 0, may_end_in_quotes: false };
        while rows.advance() {
            piece.may_end_in_quotes = rows.may_end_in_quotes();
            piece.rows += 1;
            if rows.width() > 1 && rows.is_empty() {
                piece.columns.iter_mut().try_for_each(|cells| cells.push("")).map_err(no_memory)?;
                continue;
            }
            rows.check(self.width).map_err(|fault| rows.locate(fault))?;
            for (cells, &place) in piece.columns.iter_mut().zip(places) {
                cells.push(&rows.cell(place)).map_err(no_memory)?;
            }
            piece.filled = piece.rows;
        }
        Ok(piece)
    }
}

/// A list of texts can fail in no other way.
fn no_memory(_: Error) -> Fault {
    Fault::Io(ErrorKind::OutOfMemory.into())
}
