//! A table of texts with named columns.

use super::column_names::{listed, place_among};
use super::distinct::first_copies;
use super::texts::Texts;
use crate::error::{Error, Result, check_size, ensure};

/// A table of texts, for a [`Linker`](super::Linker). [`ListFile::records`](super::ListFile::records) reads one from a file.
///
/// ```
/// use sparring::text::Records;
///
/// let firms = Records::from_rows("the firms", ["code", "name"], [["007", "Ironquay"], ["008", "Nuvantha"]])?;
/// assert_eq!((firms.len(), &firms.ids("CODE")?[0]), (2, "007"));
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Records {
    pub(super) title: String,
    pub(super) names: Vec<String>,
    pub(super) columns: Vec<Texts>,
}

impl Records {
    /// A table of some columns, each with its name. Error messages call it by its `title`.
    pub fn new(title: &str, columns: impl IntoIterator<Item = (impl AsRef<str>, Texts)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Texts>) =
            columns.into_iter().map(|(name, cells)| (name.as_ref().trim().into(), cells)).unzip();
        let records = Self { title: title.into(), names, columns };
        check_size("the number of records", 2 * records.len())?;
        for (name, cells) in records.names.iter().zip(&records.columns) {
            let (rows, first) = (cells.len(), records.len());
            ensure!(rows == first, "{title}: the column {name:?} has {rows} rows, but the first has {first}");
        }
        Ok(records)
    }

    /// As [`new`](Self::new), from a header and rows.
    pub fn from_rows<const N: usize>(
        title: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [impl AsRef<str>; N]>,
    ) -> Result<Self> {
        let mut columns = [(); N].map(|()| Texts::new());
        for row in rows {
            columns.iter_mut().zip(row).try_for_each(|(column, cell)| column.push(cell.as_ref()))?;
        }
        Self::new(title, header.into_iter().zip(columns))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Texts::len)
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The column of this name, in any letter case. It is an error if there is none, or several.
    pub fn column(&self, name: &str) -> Result<&Texts> {
        Ok(&self.columns[self.place_of(name)?])
    }

    /// As [`column`](Self::column), and it is an error if two rows have the same text there. Any number may have none.
    pub fn ids(&self, name: &str) -> Result<&Texts> {
        let ids = self.column(name)?;
        let firsts = first_copies(ids.len(), &|row| &ids[row])?;
        let repeated = (0..).zip(firsts).find(|&(row, first)| first < row);
        let Some((row, first)) = repeated else { return Ok(ids) };
        let (title, id) = (&self.title, format!("{:.60}", &ids[row as usize]));
        Err(Error::InvalidInput(format!(
            "{title}: rows {first} and {row} (counted from 0 below the header) have the same {name}, {id:?}"
        )))
    }

    pub(super) fn place_of(&self, name: &str) -> Result<usize> {
        place_among(&self.names, name)
            .map_err(|cause| Error::InvalidInput(format!("{}: {cause}", self.title)))
    }

    pub(super) fn listed(&self) -> String {
        format!("{} has {}", self.title, listed(&self.names))
    }
}
