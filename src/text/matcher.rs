//! The options of matching, and its three jobs.

use std::sync::Arc;

use super::matches::Matches;
use super::similar::{Cancellation, Finder};
use super::spellings::Lists;
use crate::error::{Result, ensure};
use crate::runtime::device::Device;

/// Finds similar names, exactly. A name of only punctuation matches nothing. [The module](super) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Matcher {
    device: Device,
    min_similarity: f64,
    k: Option<usize>,
    cancellation: Cancellation,
}

impl Matcher {
    /// It searches on this device, for all pairs with a similarity of 0.8 or more.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            min_similarity: 0.8,
            k: None,
            cancellation: Cancellation(Arc::new(|| false)),
        }
    }

    /// Sets the least similarity of a match, from 0 to 1.
    pub fn min_similarity(self, min_similarity: f64) -> Self {
        Self { min_similarity, ..self }
    }

    /// Keeps only the best `k` matches of each left name.
    pub fn best(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Asks `is_cancelled` after each step of a search, and ends it with
    /// [`Error::Cancelled`](crate::Error::Cancelled) once that is true.
    pub fn cancel_when(self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancellation: Cancellation(Arc::new(is_cancelled)), ..self }
    }

    /// The matches of each left name among the right ones.
    pub fn pairs(&self, left: &[impl AsRef<str>], right: &[impl AsRef<str>]) -> Result<Matches> {
        let (lists, finder) = self.prepare(&borrowed(left), Some(&borrowed(right)))?;
        Matches::new(lists, finder, self.k)
    }

    /// The matches within one list, each pair once. A pair stands under its lower row, unless it is among
    /// the [`best`](Self::best) of the higher one alone.
    pub fn duplicates(&self, names: &[impl AsRef<str>]) -> Result<Matches> {
        let (lists, finder) = self.prepare(&borrowed(names), None)?;
        Matches::new(lists, finder, self.k)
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
        let (Lists { right_rows, .. }, finder) = self.prepare(&borrowed(names), None)?;
        let first_row = |spelling: u32| right_rows[spelling as usize][0] as usize;
        for rows in &right_rows {
            rows.iter().for_each(|&row| groups.join(rows[0] as usize, row as usize));
        }
        for [one, other] in finder.obvious_pairs() {
            groups.join(first_row(one), first_row(other));
        }

        // One group needs no search, since its pairs with others are found from their side. Leaving out the
        // largest keeps a crowd of near-copies from taking quadratic time.
        let mut spellings: Vec<u32> = (0..right_rows.len() as u32).collect();
        let mut sizes = vec![0u32; names.len()];
        spellings.iter().for_each(|&spelling| sizes[groups.lowest(first_row(spelling))] += 1);
        let largest = (0..sizes.len()).max_by_key(|&group| sizes[group]);
        spellings.retain(|&spelling| Some(groups.lowest(first_row(spelling))) != largest);
        for (&spelling, similar) in spellings.iter().zip(finder.find(&spellings)?) {
            similar?.iter().for_each(|&(other, _)| groups.join(first_row(spelling), first_row(other)));
        }
        Ok(groups.finish())
    }

    fn prepare(&self, left: &[&str], right: Option<&[&str]>) -> Result<(Lists, Finder)> {
        let least = self.min_similarity;
        ensure!((0.0..=1.0).contains(&least), "the least similarity is {least}, but must be from 0 to 1");
        ensure!(self.k != Some(0), "k must be at least 1");
        let (lists, spellings) = Lists::new(left, right)?;
        // In one list, a name's own spelling may have no other row.
        let most = self.k.map(|k| k.saturating_add(1));
        let finder = Finder::new(
            &self.device,
            spellings,
            lists.right_rows.len(),
            least,
            most,
            self.cancellation.clone(),
        )?;
        Ok((lists, finder))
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
