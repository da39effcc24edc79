//! The options of matching, and its three jobs.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::matches::Matches;
use super::similar::{self, Finder};
use super::spellings::SpelledLists;
use super::texts::{Texts, borrowed};
use crate::data::components::Components;
use crate::error::{Result, ensure};
use crate::ops::index::cancellation::Cancellation;
use crate::runtime::device::Device;

/// Finds similar names, exactly. A name of only punctuation matches nothing. [The module](super) has an example.
#[derive(Clone)]
#[must_use]
pub struct Matcher {
    open_device: Arc<dyn Fn() -> Result<Device> + Send + Sync>,
    min_similarity: f64,
    k: Option<usize>,
    cancellation: Cancellation,
}

impl Matcher {
    /// It searches on this device, for all pairs with a similarity of 0.8 or more.
    pub fn new(device: &Device) -> Self {
        let device = device.clone();
        Self::opening(move || Ok(device.clone()))
    }

    /// As [`new`](Self::new), but each job asks for its device only once it has weighed the names. So a GPU can
    /// [start](crate::DeviceChoice::start) meanwhile.
    pub fn opening(open_device: impl Fn() -> Result<Device> + Send + Sync + 'static) -> Self {
        Self {
            open_device: Arc::new(open_device),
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
        self.check()?;
        let spelled = SpelledLists::new(&borrowed(left)?, Some(&borrowed(right)?))?;
        self.matches(spelled)
    }

    /// The matches within one list, each pair once. A pair stands under its lower row, unless it is among
    /// the [`best`](Self::best) of the higher one alone.
    pub fn duplicates(&self, names: &[impl AsRef<str>]) -> Result<Matches> {
        self.check()?;
        let spelled = SpelledLists::new(&borrowed(names)?, None)?;
        self.matches(spelled)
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
            let (SpelledLists { spellings, .. }, texts) = SpelledLists::new(&borrowed(names)?, None)?;
            let lowest =
                similar::groups(&*self.open_device, &texts, self.min_similarity, &self.cancellation)?;
            for (spelling, lowest) in (0..).zip(lowest) {
                let first = spellings.right_rows(lowest)[0];
                spellings.right_rows(spelling).iter().for_each(|&row| groups.join(first, row));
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

    fn matches(&self, (lists, texts): (SpelledLists, Texts)) -> Result<Matches> {
        // In one list, a name's own spelling may have no other row.
        let most = self.k.map(|k| k.saturating_add(1));
        let spellings = (texts, lists.spellings.in_right());
        let finder =
            Finder::new(&*self.open_device, spellings, self.min_similarity, most, self.cancellation.clone())?;
        Matches::new(lists, finder, self.k)
    }
}

// A callback's state is its caller's, so a panic leaves nothing of ours half changed.
impl UnwindSafe for Matcher {}
impl RefUnwindSafe for Matcher {}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { min_similarity, k, .. } = self;
        f.debug_struct("Matcher")
            .field("min_similarity", min_similarity)
            .field("k", k)
            .finish_non_exhaustive()
    }
}
