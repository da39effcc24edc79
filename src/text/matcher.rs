//! The options of matching, and its three jobs.

use super::matches::Matches;
use super::similar::Finder;
use super::trigrams::{Names, weigh};
use crate::error::{Result, ensure};
use crate::runtime::device::Device;

/// Finds similar names, exactly. A name of only punctuation matches nothing. [The module](super) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Matcher {
    device: Device,
    min_similarity: f64,
    k: Option<usize>,
}

impl Matcher {
    /// It searches on this device, for all pairs with a similarity of 0.8 or more.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), min_similarity: 0.8, k: None }
    }

    /// Sets the least similarity of a match, from 0 to 1.
    pub fn min_similarity(self, min_similarity: f64) -> Self {
        Self { min_similarity, ..self }
    }

    /// Keeps only the best `k` matches of each left name.
    pub fn best(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// The matches of each left name among the right ones.
    pub fn pairs(&self, left: &[impl AsRef<str>], right: &[impl AsRef<str>]) -> Result<Matches> {
        let mut lists = weigh(&[("the left list", borrowed(left)), ("the right list", borrowed(right))])?;
        let right = lists.remove(1);
        let finder = self.finder([&lists[0], &right])?;
        Ok(Matches::new(lists.remove(0), Some(right), finder, self.k))
    }

    /// The matches within one list, each pair once. A pair stands under its lower row, unless it is among
    /// the [`best`](Self::best) of the higher one alone.
    pub fn duplicates(&self, names: &[impl AsRef<str>]) -> Result<Matches> {
        let (names, finder) = self.alone(names)?;
        Ok(Matches::new(names, None, finder, self.k))
    }

    /// For each name, the lowest row that a chain of [`duplicates`](Self::duplicates) connects it to.
    ///
    /// ```
    /// # use sparring::{Device, text::Matcher};
    /// let names = ["Nuvantha Ltd", "Ironquay", "NUVANTHA, LTD.", "?", "?"];
    /// assert_eq!(Matcher::new(&Device::auto()).groups(&names)?, [0, 1, 0, 3, 4]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn groups(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let mut groups = Groups((0..names.len()).collect());
        if self.k.is_some() {
            for found in self.duplicates(names)? {
                found.map(|found| groups.join(found.left, found.right))?;
            }
            return Ok(groups.finish());
        }

        // The rows of a spelling are connected, so its first row can stand for it.
        let (Names { rows_of, .. }, mut finder) = self.alone(names)?;
        let first_row = |spelling: u32| rows_of[spelling as usize][0] as usize;
        rows_of
            .iter()
            .for_each(|rows| rows.iter().for_each(|&row| groups.join(rows[0] as usize, row as usize)));
        let spellings: Vec<u32> = (0..rows_of.len() as u32).collect();
        let mut done = 0;
        while done < spellings.len() {
            for similar in finder.find(&spellings[done..])? {
                similar
                    .iter()
                    .for_each(|&(other, _)| groups.join(first_row(spellings[done]), first_row(other)));
                done += 1;
            }
        }
        Ok(groups.finish())
    }

    fn alone(&self, names: &[impl AsRef<str>]) -> Result<(Names, Finder)> {
        let names = weigh(&[("the list", borrowed(names))])?.remove(0);
        let finder = self.finder([&names; 2])?;
        Ok((names, finder))
    }

    fn finder(&self, lists: [&Names; 2]) -> Result<Finder> {
        let least = self.min_similarity;
        ensure!((0.0..=1.0).contains(&least), "the least similarity is {least}, but must be from 0 to 1");
        ensure!(self.k != Some(0), "k must be at least 1");
        // In one list, a name's own spelling may have no other row.
        Finder::new(&self.device, lists, least, self.k.map(|k| k.saturating_add(1)))
    }
}

fn borrowed(names: &[impl AsRef<str>]) -> Vec<&str> {
    names.iter().map(AsRef::as_ref).collect()
}

/// Union-find. Each row points to a lower row of its group, or to itself if there is none.
struct Groups(Vec<usize>);

impl Groups {
    fn lowest(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    fn join(&mut self, one: usize, other: usize) {
        let [one, other] = [one, other].map(|row| self.lowest(row));
        self.0[one.max(other)] = one.min(other);
    }

    fn finish(mut self) -> Vec<usize> {
        (0..self.0.len()).map(|row| self.lowest(row)).collect()
    }
}
