//! Reads a list of names, or a table of records, from a file.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::body::read_lines;
use super::records::Records;
use super::rows::check_field;
use super::table::Table;
use super::texts::Texts;
use crate::error::{Error, Result};
use crate::io::fault::{Fault, refuse};
use crate::io::format::plain_extension;
use crate::io::scanner::count_lines;
use crate::io::text::unpacked;

/// A file is read whole. The largest public registers of companies have a fifth of this.
const MAX_FILE_BYTES: u64 = 16 << 30;

/// How to read a list of names.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("customers.csv");
/// std::fs::write(&path, "Customers of 2024\n\nId;Name\n7;Ironquay, Inc.\n")?;
/// assert_eq!(sparring::text::ListOptions::new().column("name").read(&path)?, ["Ironquay, Inc."]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A file may be compressed, with `.gz` or `.bz2` after its extension. It may hold 16 GiB, and a field 1 MiB.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ListOptions {
    column: Option<String>,
    encoding: Option<String>,
}

impl ListOptions {
    /// For a file in UTF-8 that has only one column.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the column to read, in any letter case. A title may then stand above the header.
    pub fn column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// Names the encoding of a file without a byte order mark, such as `windows-1252` or `shift_jis`.
    pub fn encoding(self, name: &str) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// The file's [names](ListFile::names).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        Ok(self.open(path)?.names(self.column.as_deref())?.iter().map(String::from).collect())
    }

    /// The file's [lines](ListFile::lines).
    pub fn read_lines(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        Ok(self.open(path)?.lines()?.iter().map(String::from).collect())
    }

    /// Reads and decodes a file, to ask more of it than its names.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ListFile> {
        let encoding = match &self.encoding {
            None => UTF_8,
            // Python writes `latin-1` and `utf_8`.
            Some(name) => [name.clone(), name.replace(['-', '_'], "")]
                .iter()
                .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
                .ok_or_else(|| {
                    Error::InvalidInput(format!("{name:?} is not an encoding; try windows-1252 or utf-16le"))
                })?,
        };
        decode(path.as_ref(), encoding).map_err(|fault| fault.in_file(path.as_ref()))
    }
}

/// The text of a file that [`ListOptions::open`] has read.
pub struct ListFile {
    path: PathBuf,
    /// It has LF in place of each CRLF.
    text: String,
    is_plain_utf8: bool,
}

impl ListFile {
    /// A column of a table with a header, or without a `column` its only one. Commas, semicolons, tabs or
    /// bars stand between the fields. Blank lines, and the spaces around a name, are left out.
    ///
    /// A `.txt` file is a table only if a column is named. Otherwise each line is a name, and may hold no tab.
    pub fn names(&self, column: Option<&str>) -> Result<Texts> {
        if column.is_some() || !self.is_txt() {
            return self.table().read_column(column).map_err(|fault| fault.in_file(&self.path));
        }
        self.checked_lines(|line| {
            if line.contains('\t') && line.trim().contains('\t') {
                refuse!(
                    "the line holds a tab, so this seems to be a table; name one of its columns with --column"
                );
            }
            check_field(line)
        })
    }

    /// The named columns of a table with a header, or all of them if `columns` is empty. The header is the first row that holds
    /// the `known` column; without that, it is the first that looks like no title.
    pub fn records(&self, known: Option<&str>, columns: &[&str]) -> Result<Records> {
        let columns = self.table().read_columns(known.or(columns.first().copied()), columns);
        Records::new(&self.path.display().to_string(), columns.map_err(|fault| fault.in_file(&self.path))?)
    }

    /// The lines that are not blank, whatever the file's name.
    pub fn lines(&self) -> Result<Texts> {
        self.checked_lines(check_field)
    }

    /// Whether this is a `.txt` file with no header that holds the column.
    pub fn is_plain_list(&self, column: &str) -> bool {
        self.is_txt() && !self.table().has_column(column)
    }

    /// Whether the file had a byte order mark, or another encoding than UTF-8. It probably came from Excel then,
    /// which needs that mark to read a CSV file in UTF-8.
    pub fn suggests_byte_order_mark(&self) -> bool {
        !self.is_plain_utf8
    }

    fn is_txt(&self) -> bool {
        plain_extension(&self.path).as_deref() == Some("txt")
    }

    fn table(&self) -> Table<'_> {
        let has_tabs = matches!(plain_extension(&self.path).as_deref(), Some("tsv" | "tab" | "txt"));
        Table::new(&self.text, if has_tabs { b'\t' } else { b',' })
    }

    fn checked_lines(&self, check: impl Fn(&str) -> Result<(), Fault> + Sync) -> Result<Texts> {
        read_lines(&self.text, check).map_err(|fault| fault.in_file(&self.path))
    }
}

impl fmt::Debug for ListFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListFile").field("path", &self.path).finish_non_exhaustive()
    }
}

fn decode(path: &Path, encoding: &'static Encoding) -> Result<ListFile, Fault> {
    let (stream, on_disk) = unpacked(path)?;
    let mut bytes = Vec::new();
    if on_disk > MAX_FILE_BYTES
        || stream.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
    {
        refuse!("the file is past the limit of {} GiB", MAX_FILE_BYTES >> 30);
    }
    let mut decoder = encoding.new_decoder();
    let mut text = String::new();
    text.try_reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(usize::MAX))?;
    let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
    let is_plain_utf8 = encoding == UTF_8 && Encoding::for_bom(&bytes).is_none();
    drop(bytes);

    // Zero bytes are valid UTF-8, but in a list they mean UTF-16 or a workbook.
    if let Some(end) = text.find('\0').or((outcome != DecoderResult::InputEmpty).then_some(text.len())) {
        let cause = format!(
            "the bytes are not {} text; if the file is text, name its encoding with --encoding, such as windows-1252 or utf-16le",
            decoder.encoding().name()
        );
        return Err(Fault::new(cause).on_line(1 + count_lines(&text.as_bytes()[..end])));
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n");
    }
    Ok(ListFile { path: path.into(), text, is_plain_utf8 })
}
