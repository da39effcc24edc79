//! The options of matching, and its three jobs.

use super::matches::Matches;
use super::similar::{self, Finder};
use super::spellings::SpelledLists;
use crate::data::components::Components;
use crate::error::{Result, ensure};
use crate::ops::index::cancellation::Cancellation;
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
            cancellation: Cancellation::when(|| false),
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
        Self { cancellation: Cancellation::when(is_cancelled), ..self }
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
        let mut groups = Components::new(names.len())?;
        if self.k.is_some() {
            for found in self.duplicates(names)? {
                found.map(|found| groups.join(found.left as u32, found.right as u32))?;
            }
        } else {
            self.check()?;
            let (SpelledLists { right_rows, .. }, spellings) = SpelledLists::new(&borrowed(names), None)?;
            for (rows, lowest) in right_rows.iter().zip(similar::groups(
                &self.device,
                &spellings,
                self.min_similarity,
                &self.cancellation,
            )?) {
                rows.iter().for_each(|&row| groups.join(right_rows[lowest as usize][0], row));
            }
        }
        Ok(groups.finish().into_iter().map(|row| row as usize).collect())
    }

    fn check(&self) -> Result<()> {
        let least = self.min_similarity;
        ensure!((0.0..=1.0).contains(&least), "the least similarity is {least}, but must be from 0 to 1");
        ensure!(self.k != Some(0), "k must be at least 1");
        Ok(())
    }

    fn prepare(&self, left: &[&str], right: Option<&[&str]>) -> Result<(SpelledLists, Finder)> {
        self.check()?;
        let (lists, spellings) = SpelledLists::new(left, right)?;
        // In one list, a name's own spelling may have no other row.
        let most = self.k.map(|k| k.saturating_add(1));
        let finder = Finder::new(
            &self.device,
            spellings,
            lists.right_rows.len(),
            self.min_similarity,
            most,
            self.cancellation.clone(),
        )?;
        Ok((lists, finder))
    }
}

fn borrowed(names: &[impl AsRef<str>]) -> Vec<&str> {
    names.iter().map(AsRef::as_ref).collect()
}
