//! Many short texts in one allocation.

use std::ops::Index;
use std::{fmt, mem};

use rayon::prelude::*;

use crate::error::Result;
use crate::runtime::host;

/// A thread makes this many texts at a time.
const TEXTS_PER_TASK: usize = 1 << 13;

/// A list of texts that share one buffer, so that millions of them cost no allocation each.
///
/// ```
/// let mut names = sparring::text::Texts::new();
/// names.push("Ironquay")?;
/// names.push("Oxbarrow Marine")?;
/// assert_eq!((names.len(), &names[1]), (2, "Oxbarrow Marine"));
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Texts {
    letters: String,
    /// Where each text ends in `letters`.
    ends: Vec<usize>,
}

impl Texts {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of texts.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Appends a text. It fails only for lack of memory.
    #[inline]
    pub fn push(&mut self, text: &str) -> Result<()> {
        reserve(&mut self.letters, text.len())?;
        host::reserve(&mut self.ends, 1)?;
        self.letters.push_str(text);
        self.ends.push(self.letters.len());
        Ok(())
    }

    /// The texts in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|at| &self[at])
    }

    /// The texts in the form that a [`Matcher`](super::Matcher) and a [`Vectorizer`](super::Vectorizer) take.
    pub fn to_slices(&self) -> Result<Vec<&str>> {
        host::tabulate(self.len(), |at| &self[at])
    }

    /// `text(0), text(1), ...`, made in parallel. Each is appended to a list, with a scratch that its thread keeps.
    pub(super) fn tabulate<S: Default>(
        count: usize,
        text: impl Fn(&mut S, usize, &mut Self) -> Result<()> + Sync,
    ) -> Result<Self> {
        let part = |first: usize| {
            let (mut scratch, mut part) = (S::default(), Self::new());
            (first..count.min(first + TEXTS_PER_TASK))
                .try_for_each(|at| text(&mut scratch, at, &mut part))?;
            Ok(part)
        };
        Self::concat((0..count).into_par_iter().step_by(TEXTS_PER_TASK).map(part).collect::<Result<_>>()?)
    }

    pub(super) fn concat(mut parts: Vec<Self>) -> Result<Self> {
        let starts =
            parts.iter().scan(0, |total, part| Some(mem::replace(total, *total + part.letters.len())));
        (Vec::from_iter(starts), &mut parts)
            .into_par_iter()
            .for_each(|(start, part)| part.ends.iter_mut().for_each(|end| *end += start));
        let (letters, ends): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.letters, part.ends)).unzip();
        let (bytes, ends) = (host::concat::<u8>(letters)?, host::concat(ends)?);
        // SAFETY: the bytes are those of whole strings.
        let letters = unsafe { String::from_utf8_unchecked(bytes) };
        Ok(Self { letters, ends })
    }

    pub(super) fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.letters.truncate(self.ends.last().copied().unwrap_or(0));
    }
}

/// Like a slice, it panics past the last text.
impl Index<usize> for Texts {
    type Output = str;

    #[inline]
    fn index(&self, at: usize) -> &str {
        &self.letters[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }
}

impl fmt::Debug for Texts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Makes room for `more` bytes.
#[inline]
pub(super) fn reserve(text: &mut String, more: usize) -> Result<()> {
    text.try_reserve(more).map_err(|_| host::out_of_memory::<u8>(text.len().saturating_add(more)))
}

/// Texts in a form that threads can share.
pub(super) fn borrowed(texts: &[impl AsRef<str>]) -> Result<Vec<&str>> {
    let mut slices = host::with_capacity(texts.len())?;
    slices.extend(texts.iter().map(AsRef::as_ref));
    Ok(slices)
}
