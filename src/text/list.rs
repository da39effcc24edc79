//! Reads a list of names from a file.

use std::io::Read;
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::{MAX_FIELD_BYTES, table};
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

    /// Names the column to read, in any letter case. The header is then the first line that holds it.
    pub fn column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// Names the encoding of a file without a byte order mark, such as `windows-1252` or `shift_jis`.
    pub fn encoding(self, name: &str) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// The lines of a `.txt` file, or the column of any other: a table with a header, and commas, semicolons
    /// or tabs between its fields. Blank lines, and the spaces around a name, are left out.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let path = path.as_ref();
        let usual_separator = match plain_extension(path).as_deref() {
            Some("txt") => return self.read_lines(path),
            Some("tsv" | "tab") => b'\t',
            _ => b',',
        };
        self.parse(path, |text| table::read_column(text, self.column.as_deref(), usual_separator))
    }

    /// The lines that are not blank, whatever the file's name.
    pub fn read_lines(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        self.parse(path.as_ref(), |text| {
            let lines = text.split(['\n', '\r']).zip(1..).filter(|(line, _)| !line.trim().is_empty());
            let checked = |(line, number): (&str, u64)| {
                check_field(line)
                    .map(|()| line.trim_matches(' ').into())
                    .map_err(|fault| fault.on_line(number))
            };
            lines.map(checked).collect()
        })
    }

    /// Gives `parse` the file's text, with LF in place of each CRLF.
    fn parse<P>(&self, path: &Path, parse: impl FnOnce(&str) -> Result<P, Fault>) -> Result<P> {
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
        decode(path, encoding).and_then(|text| parse(&text)).map_err(|fault| fault.in_file(path))
    }
}

fn decode(path: &Path, encoding: &'static Encoding) -> Result<String, Fault> {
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
    drop(bytes);

    // Zero bytes are valid UTF-8, but in a list they mean UTF-16 or a workbook.
    if let Some(end) = text.find('\0').or((outcome != DecoderResult::InputEmpty).then_some(text.len())) {
        let cause = format!(
            "the bytes are not {} text; if the file is text, name its encoding with --encoding, such as windows-1252 or utf-16le",
            decoder.encoding().name()
        );
        return Err(Fault::new(cause).on_line(1 + count_lines(&text.as_bytes()[..end])));
    }
    Ok(text.replace("\r\n", "\n"))
}

pub(super) fn check_field(field: &str) -> Result<(), Fault> {
    if field.len() > MAX_FIELD_BYTES {
        refuse!("a field has {} bytes, past the limit of {MAX_FIELD_BYTES}", field.len());
    }
    Ok(())
}
