//! Cutting a text into its terms: n-grams of words or of characters.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::fold::{Folder, push_joined};
use super::texts::reserve;
use super::vocabulary::{PADDING, PaddedTerms};
use crate::error::{Error, Result, check_size};
use crate::runtime::host;

/// What a [`Vectorizer`](super::Vectorizer)'s n-grams are made of. The examples are of "to be", for `n = 2` words or
/// `n = 3` characters. The names that it is parsed from are scikit-learn's, and `char_joined`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Analyzer {
    /// `word`: neighboring words, as in `"to be"`.
    Words,
    /// `char`: characters, across words too, as in `"to "`, `"o b"` and `" be"`.
    Characters,
    /// `char_wb`: the characters of each word with a space on both sides, as in `" to"`, `"to "`, `" be"` and `"be "`.
    /// They do not depend on the order of the words. A word that is too short for any n-gram is a term itself.
    WordCharacters,
    /// `char_joined`: the same, once the words are joined into one, as in `" to"`, `"tob"`, `"obe"` and `"be "`.
    /// They do not depend on the spacing.
    JoinedCharacters,
}

impl fmt::Display for Analyzer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Words => "word",
            Self::Characters => "char",
            Self::WordCharacters => "char_wb",
            Self::JoinedCharacters => "char_joined",
        })
    }
}

impl FromStr for Analyzer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Self::Words, Self::Characters, Self::WordCharacters, Self::JoinedCharacters];
        all.into_iter().find(|analyzer| analyzer.to_string().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let names = all.map(|analyzer| analyzer.to_string()).join(", ");
            Error::InvalidInput(format!("{text:?} is not an analyzer; choose from {names}"))
        })
    }
}

/// How texts become terms.
#[derive(Clone, Debug)]
pub(super) struct TermRules {
    pub(super) analyzer: Analyzer,
    pub(super) lengths: RangeInclusive<usize>,
    pub(super) folds: bool,
}

impl TermRules {
    /// About how many terms a text of this size has, rather more than fewer.
    pub(super) fn likely_terms(&self, bytes: usize) -> usize {
        (if self.analyzer == Analyzer::Words { bytes / 4 + 1 } else { bytes + 1 })
            * self.lengths.clone().count()
    }
}

/// It keeps its buffers from one text to the next.
#[derive(Default)]
pub(super) struct TermCutter {
    folder: Folder,
    /// The words with one space before, between and after them, and then [`PADDING`].
    spaced: String,
    /// Where the spaces stand that end words, after the first one.
    spaces: Vec<u32>,
    /// Where each character starts, and the last one ends. It is empty for ASCII.
    letter_starts: Vec<u32>,
    /// Where each term starts and ends.
    spans: Vec<[u32; 2]>,
}

impl TermCutter {
    /// Each term of a text, as often as it occurs.
    pub(super) fn cut(&mut self, text: &str, rules: &TermRules) -> Result<PaddedTerms<'_>> {
        self.load(text, rules)?;
        self.find_spans(rules);
        Ok(PaddedTerms { text: &self.spaced, spans: &self.spans })
    }

    fn load(&mut self, text: &str, rules: &TermRules) -> Result<()> {
        let Self { folder, spaced, spaces, letter_starts, spans } = self;
        let text = if rules.folds { folder.fold(text)? } else { text };
        spaced.clear();
        reserve(spaced, text.len() + 2 + PADDING.len())?;
        spaced.push(' ');
        if rules.folds || is_evenly_spaced(text) {
            spaced.push_str(text);
        } else {
            text.split_whitespace().for_each(|word| spaced.extend([word, " "]));
            spaced.truncate(spaced.len().max(2) - 1);
        }
        if spaced.len() > 1 {
            spaced.push(' ');
        }
        positions(spaced, spaces, |byte| byte == b' ')?;
        if rules.analyzer == Analyzer::JoinedCharacters && spaces.len() > 2 {
            join_words(spaced, spaces)?;
        }
        letter_starts.clear();
        if rules.analyzer != Analyzer::Words && !spaced.is_ascii() {
            positions(spaced, letter_starts, |byte| byte as i8 >= -0x40)?;
            host::reserve(letter_starts, 1)?;
            letter_starts.push(spaced.len() as u32);
        }
        let starts =
            if rules.analyzer == Analyzer::Words { spaces.len() } else { spaced.len() + spaces.len() };
        spaced.push_str(PADDING);
        check_size("the number of terms in a text", starts * rules.lengths.clone().count())?;
        spans.clear();
        host::reserve(spans, starts * rules.lengths.clone().count())
    }

    fn find_spans(&mut self, rules: &TermRules) {
        let (shortest, longest) = (*rules.lengths.start(), *rules.lengths.end());
        if rules.analyzer == Analyzer::Words {
            for n in shortest..longest + 1 {
                self.spans.extend(self.spaces.windows(n + 1).map(|spaces| [spaces[0] + 1, spaces[n]]));
            }
            return;
        }
        let is_padded = rules.analyzer != Analyzer::Characters;
        let whole = [1, self.spaces[self.spaces.len() - 1].max(1) - 1];
        let stretches = if is_padded { &self.spaces[..] } else { &whole[..] };
        // The positions of the first and the last character of each stretch that n-grams stay within.
        for ends in stretches.windows(2).filter(|ends| ends[0] <= ends[1]) {
            let letters_before = |byte: u32| match self.letter_starts.is_empty() {
                true => byte as usize,
                false => self.letter_starts.partition_point(|&start| start < byte),
            };
            let letters = letters_before(ends[0])..letters_before(ends[1] + 1);
            let shortest = if is_padded { shortest.min(letters.len()) } else { shortest };
            for n in shortest..longest.min(letters.len()) + 1 {
                let ascii = letters.start as u32..(letters.end + 1 - n) as u32;
                match self.letter_starts.get(letters.start..letters.end + 1) {
                    None => self.spans.extend(ascii.map(|start| [start, start + n as u32])),
                    Some(starts) => self.spans.extend(starts.windows(n + 1).map(|at| [at[0], at[n]])),
                }
            }
        }
    }
}

/// Whether single spaces between words are surely all the white space of a text.
fn is_evenly_spaced(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_odd = |(&byte, &next): (&u8, &u8)| ((byte as i8) < 0x20) | ((byte == b' ') & (next == b' '));
    let is_solid = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    is_solid(bytes.first())
        && is_solid(bytes.last())
        && !bytes.iter().zip(&bytes[1..]).fold(false, |any, pair| any | is_odd(pair))
}

/// Replaces `found` by the positions of some bytes. The loop has no branch to mispredict.
fn positions(text: &str, found: &mut Vec<u32>, is_wanted: impl Fn(u8) -> bool) -> Result<()> {
    found.clear();
    host::reserve(found, text.len())?;
    found.resize(text.len(), 0);
    let mut count = 0;
    for (at, byte) in (0..).zip(text.bytes()) {
        found[count] = at;
        count += usize::from(is_wanted(byte));
    }
    found.truncate(count);
    Ok(())
}

/// Makes one word of them all.
fn join_words(spaced: &mut String, spaces: &mut Vec<u32>) -> Result<()> {
    let length = spaced.len();
    reserve(spaced, length + PADDING.len())?;
    for ends in spaces.windows(2) {
        push_joined(spaced, ends[0] as usize + 1..ends[1] as usize);
    }
    spaced.drain(..length - 1);
    spaced.push(' ');
    spaces.splice(1.., [spaced.len() as u32 - 1]);
    Ok(())
}
