//! The columns of `--id`, which `match` and `link` write after each row's number.

use anyhow::Result;
use sparring::text::{Records, Texts};

use crate::table::{Cells, Table};

/// The ids of each table, or none.
pub struct RowIds<'a>(Vec<&'a Texts>);

impl<'a> RowIds<'a> {
    /// `find` is [`Records::ids`], or [`Records::column`] if the job itself checks the ids.
    pub fn new(
        tables: &'a [Records],
        column: Option<&str>,
        find: fn(&'a Records, &str) -> sparring::Result<&'a Texts>,
    ) -> Result<Self> {
        let ids = column.into_iter().flat_map(|name| tables.iter().map(move |table| find(table, name)));
        Ok(Self(ids.collect::<Result<_, _>>()?))
    }

    /// Writes a header, without the names that end in `id` if there are no ids.
    pub fn header(&self, table: &mut Table, names: &[&str]) -> Result<()> {
        let is_written = |name: &&str| !self.0.is_empty() || !name.ends_with("id");
        Ok(table.header(&Vec::from_iter(names.iter().copied().filter(is_written)))?)
    }

    /// Adds the number and any id of a row of the left table, whose side is 0, or of the right one.
    pub fn write(&self, cells: &mut Cells, side: usize, row: usize) {
        cells.integer(row);
        self.0.get(side).or(self.0.first()).iter().for_each(|ids| cells.text(&ids[row]));
    }
}
