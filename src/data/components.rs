//! Disjoint sets of rows, as a union-find.

use crate::error::Result;
use crate::runtime::host;

/// Each row points to a lower row of its component, or to itself if there is none.
pub(crate) struct Components(Vec<u32>);

impl Components {
    /// So many rows, each alone.
    pub(crate) fn new(rows: usize) -> Result<Self> {
        host::tabulate(rows, |row| row as u32).map(Self)
    }

    /// The lowest row of a row's component.
    pub(crate) fn lowest(&mut self, mut row: u32) -> u32 {
        while self.0[row as usize] != row {
            self.0[row as usize] = self.0[self.0[row as usize] as usize];
            row = self.0[row as usize];
        }
        row
    }

    pub(crate) fn join(&mut self, one: u32, other: u32) {
        let [one, other] = [one, other].map(|row| self.lowest(row));
        self.0[one.max(other) as usize] = one.min(other);
    }

    /// Some rows by component, in their order, wherever at least `fewest` of them share one.
    pub(crate) fn groups_of(&mut self, rows: &[u32], fewest: usize) -> Result<Vec<Vec<u32>>> {
        let mut sizes = host::zeros::<u32>(self.0.len())?;
        rows.iter().for_each(|&row| sizes[self.lowest(row) as usize] += 1);
        let mut members = host::with_capacity(rows.len())?;
        let keyed = rows.iter().map(|&row| [self.lowest(row), row]);
        members.extend(keyed.filter(|&[lowest, _]| sizes[lowest as usize] as usize >= fewest));
        members.sort_by_key(|&[lowest, _]| lowest);
        Ok(members
            .chunk_by(|a, b| a[0] == b[0])
            .map(|group| group.iter().map(|&[_, row]| row).collect())
            .collect())
    }

    /// The lowest row of each row's component.
    pub(crate) fn finish(mut self) -> Vec<u32> {
        // A row points to a lower one, which is done by then.
        (0..self.0.len()).for_each(|row| self.0[row] = self.0[self.0[row] as usize]);
        self.0
    }
}
