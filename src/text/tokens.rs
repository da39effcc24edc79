//! Texts as the numbers of their terms. Each thread numbers the terms of its own share of the texts, so no table is
//! shared, and the numbers become columns afterwards.

use std::mem;

use rayon::prelude::*;

use super::terms::{TermCutter, TermRules};
use super::vocabulary::{Vocabulary, first_bytes};
use crate::algebra::number::Real;
use crate::backend::cpu::short_sort;
use crate::backend::structure::{check_entries, offsets_of};
use crate::data::compressed::{Compressed, Csr};
use crate::data::pattern::Pattern;
use crate::error::{Result, check_size, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// Positions in a text are held in 32 bits, and folding can make it eleven times as long.
const MAX_TEXT_BYTES: usize = 1 << 28;

/// Less text than this is not worth another thread's vocabulary.
const SMALLEST_SHARE: usize = 1 << 16;

/// The column of a term that has none.
pub(super) const NO_COLUMN: u32 = u32::MAX;

pub(super) struct Tokens(Vec<TokenShare>);

/// Some neighboring texts.
struct TokenShare {
    vocabulary: Vocabulary,
    /// The number of each term of each text, as often as it occurs.
    tokens: Vec<u32>,
    /// Where each text's tokens end.
    ends: Vec<usize>,
}

/// A term, how many texts have it, and how often it occurs in them all.
#[derive(Clone, Copy)]
pub(super) struct TermCount<'a> {
    pub(super) term: &'a str,
    pub(super) texts: u32,
    pub(super) occurrences: u64,
    /// Its place among the distinct terms.
    pub(super) place: u32,
}

impl Tokens {
    pub(super) fn new(texts: &[&str], rules: &TermRules) -> Result<Self> {
        check_size("the number of texts", texts.len())?;
        let mut total = 0;
        for (row, bytes) in texts.iter().map(|text| text.len()).enumerate() {
            ensure!(
                bytes <= MAX_TEXT_BYTES,
                "text {row} (counted from 0) has {bytes} bytes, past the limit of {MAX_TEXT_BYTES}"
            );
            total += bytes;
        }
        let share_bytes = (total / rayon::current_num_threads() + 1).max(SMALLEST_SHARE);
        let mut bytes = 0;
        let fills_share = |text: &&str| {
            bytes += text.len();
            bytes >= share_bytes && mem::take(&mut bytes) > 0
        };
        let shares: Vec<_> = texts.split_inclusive(fills_share).collect();
        shares.into_par_iter().map(|texts| TokenShare::new(texts, rules)).collect::<Result<_>>().map(Self)
    }

    /// The terms of each share in turn. One that several shares have stands several times.
    pub(super) fn terms(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|share| share.vocabulary.terms().iter())
    }

    /// The distinct terms, in the order of their characters' code points, and the place among them of each of
    /// [`Self::terms`].
    pub(super) fn counts(&self) -> Result<(Vec<TermCount<'_>>, Vec<u32>)> {
        let shares: Vec<_> = self.0.par_iter().map(TokenShare::counts).collect::<Result<_>>()?;
        let total = shares.iter().map(Vec::len).sum();
        check_size("the number of terms", total)?;
        let mut all = host::with_capacity(total)?;
        shares.into_iter().for_each(|share| all.extend(share));

        // A key is a term's first bytes above its position, so most terms are sorted without a look at their texts.
        let key = |at: usize| u128::from_be_bytes(first_bytes(all[at].term)) >> 32 << 32 | at as u128;
        let mut keys = host::tabulate(total, key)?;
        keys.par_sort_unstable();
        let count_of = |key: u128| &all[key as u32 as usize];
        let have_one_start = |a: &u128, b: &u128| a >> 32 == b >> 32;
        keys.par_chunk_by_mut(have_one_start)
            .for_each(|run| run.sort_unstable_by_key(|&key| count_of(key).term));

        let (mut counts, mut places) = (host::with_capacity(total)?, host::for_overwrite(total)?);
        for copies in keys.chunk_by(|a, b| have_one_start(a, b) && count_of(*a).term == count_of(*b).term) {
            let mut sum =
                TermCount { texts: 0, occurrences: 0, place: counts.len() as u32, ..*count_of(copies[0]) };
            for &key in copies {
                sum.texts += count_of(key).texts;
                sum.occurrences += count_of(key).occurrences;
                places[key as u32 as usize] = sum.place;
            }
            counts.push(sum);
        }
        Ok((counts, places))
    }

    /// A row for each text, given the column of each of [`Self::terms`]. `weigh` gets a row's columns, rising and as often
    /// as they occur, and replaces its entries.
    pub(super) fn into_matrix<T: Real>(
        mut self,
        (mut columns, width): (&[u32], usize),
        weigh: impl Fn(&[u32], &mut Vec<(u32, f64)>) -> Result<()> + Sync,
    ) -> Result<Csr<T>> {
        let own_columns = |share: &TokenShare| columns.split_off(..share.vocabulary.terms().len());
        let columns: Vec<&[u32]> = self.0.iter().filter_map(own_columns).collect();
        let sorted = self.0.par_iter_mut().zip(columns).map(|(share, columns)| share.sort_by_column(columns));
        let lengths: Vec<_> = sorted.collect::<Result<_>>()?;
        let mut flat = host::with_capacity(lengths.iter().map(Vec::len).sum())?;
        lengths.iter().for_each(|share| flat.extend_from_slice(share));
        let offsets = offsets_of(flat.into_iter().map(|length| length as usize), check_entries)?;
        let share_offsets =
            offsets_of(lengths.iter().map(|share| share.iter().sum::<u32>() as usize), |_| Ok(()))?;

        let entries = offsets[offsets.len() - 1] as usize;
        let (mut indices, mut values) = (host::for_overwrite(entries)?, host::for_overwrite(entries)?);
        let parts = host::cut(&mut indices, &share_offsets)?.into_par_iter();
        parts.zip(host::cut(&mut values, &share_offsets)?).zip(self.0).try_for_each(
            |((indices, values), share)| {
                let (mut places, mut row) = (indices.iter_mut().zip(values), Vec::new());
                for tokens in share.texts() {
                    weigh(tokens, &mut row)?;
                    for (&(column, weight), (index, value)) in row.iter().zip(&mut places) {
                        (*index, *value) = (column, T::constant(weight));
                    }
                }
                Result::Ok(())
            },
        )?;
        let pattern = Pattern::from_canonical(width, offsets.into(), indices.into());
        Ok(Csr(Compressed::new(pattern, Buffer::from(values))))
    }
}

impl TokenShare {
    fn new(texts: &[&str], rules: &TermRules) -> Result<Self> {
        let (mut vocabulary, mut cutter) = (Vocabulary::new(0)?, TermCutter::default());
        let mut tokens = host::with_capacity(texts.iter().map(|text| rules.likely_terms(text.len())).sum())?;
        let mut ends = host::with_capacity(texts.len())?;
        for text in texts {
            vocabulary.number_all(cutter.cut(text, rules)?, &mut tokens)?;
            ends.push(tokens.len());
        }
        Ok(Self { vocabulary, tokens, ends })
    }

    fn texts(&self) -> impl Iterator<Item = &[u32]> {
        self.ends.iter().scan(0, |start, &end| Some(&self.tokens[mem::replace(start, end)..end]))
    }

    fn counts(&self) -> Result<Vec<TermCount<'_>>> {
        let terms = self.vocabulary.terms();
        // For each term: the last text that had it, counted from 1, its texts, and its occurrences.
        let mut tallies = host::tabulate(terms.len(), |_| (0u32, 0u32, 0u64))?;
        for (text, tokens) in (1..).zip(self.texts()) {
            for &token in tokens {
                let (last, texts, occurrences) = &mut tallies[token as usize];
                *texts += u32::from(mem::replace(last, text) != text);
                *occurrences += 1;
            }
        }
        host::tabulate(terms.len(), |at| {
            let (term, (_, texts, occurrences)) = (&terms[at], tallies[at]);
            TermCount { term, texts, occurrences, place: 0 }
        })
    }

    /// Replaces each text's tokens by its rising columns, and gives the number of distinct ones in each.
    fn sort_by_column(&mut self, column_of: &[u32]) -> Result<Vec<u32>> {
        let Self { tokens, ends, .. } = self;
        let mut lengths = host::with_capacity(ends.len())?;
        let (mut read, mut written) = (0, 0);
        for end in ends {
            let start = written;
            for at in mem::replace(&mut read, *end)..*end {
                let column = column_of[tokens[at] as usize];
                tokens[written] = column;
                written += usize::from(column != NO_COLUMN);
            }
            let row = &mut tokens[start..written];
            short_sort::sort(row);
            lengths.push((row.len() - row.windows(2).filter(|pair| pair[0] == pair[1]).count()) as u32);
            *end = written;
        }
        Ok(lengths)
    }
}
