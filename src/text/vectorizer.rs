//! From texts to rows of TF-IDF weights, or of counts.

use std::cmp::Reverse;
use std::hint::select_unpredictable;
use std::ops::RangeInclusive;
use std::{fmt, mem};

use once_cell::race::OnceBox;

use super::terms::{Analyzer, TermCutter, TermRules};
use super::texts::{Texts, borrowed};
use super::tokens::{NO_COLUMN, Tokens};
use super::vocabulary::Vocabulary;
use crate::algebra::number::Real;
use crate::algebra::weighting::Weighting;
use crate::backend::cpu::short_sort;
use crate::data::compressed::Csr;
use crate::error::{Result, check_size, ensure};
use crate::runtime::host;

/// The most words or characters of an n-gram. Few people go past five.
const LONGEST_N_GRAM: usize = 64;

/// Says which terms a [`Vectorizer`] has and how it weighs them, and fits it.
#[derive(Clone, Debug)]
#[must_use]
pub struct VectorizerOptions {
    rules: TermRules,
    frequencies: RangeInclusive<usize>,
    most_terms: usize,
    weighs: bool,
}

impl VectorizerOptions {
    /// For n-grams of each of these lengths, which may be from 1 to 64.
    pub fn new(analyzer: Analyzer, lengths: RangeInclusive<usize>) -> Self {
        let rules = TermRules { analyzer, lengths, folds: true };
        Self { rules, frequencies: 0..=usize::MAX, most_terms: usize::MAX, weighs: true }
    }

    /// Leaves case, accents, width and punctuation as they are. Only white space then separates words.
    pub fn unfolded(self) -> Self {
        Self { rules: TermRules { folds: false, ..self.rules }, ..self }
    }

    /// Keeps only the terms whose document frequency, the number of texts that have them, is in this range.
    pub fn frequencies(self, frequencies: RangeInclusive<usize>) -> Self {
        Self { frequencies, ..self }
    }

    /// Keeps only this many terms: those that occur most often, and among equals those that sort first.
    pub fn most_terms(self, most_terms: usize) -> Self {
        Self { most_terms, ..self }
    }

    /// Gives the counts of the terms and not their weights, as for an index that [weighs](Weighting) them itself.
    pub fn counts(self) -> Self {
        Self { weighs: false, ..self }
    }

    /// Learns the terms of some texts, and their document frequencies.
    pub fn fit(&self, texts: &[impl AsRef<str>]) -> Result<Vectorizer> {
        Ok(self.learn(&borrowed(texts)?)?.0)
    }

    /// [`fit`](Self::fit), and the [rows](Vectorizer::transform) of the same texts, which are cut only once.
    pub fn fit_transform<T: Real>(&self, texts: &[impl AsRef<str>]) -> Result<(Vectorizer, Csr<T>)> {
        let (vectorizer, tokens, columns) = self.learn(&borrowed(texts)?)?;
        let rows = vectorizer.rows_of(tokens, &columns)?;
        Ok((vectorizer, rows))
    }

    /// The vectorizer with these [terms](Vectorizer::terms) and [frequencies](Vectorizer::frequencies), which was
    /// fitted on so many texts. That is all that must be stored of one, beside its options.
    pub fn restore(
        &self,
        terms: &[impl AsRef<str>],
        frequencies: &[u32],
        texts: usize,
    ) -> Result<Vectorizer> {
        self.check()?;
        check_size("the number of texts", texts)?;
        let (count, given) = (terms.len(), frequencies.len());
        ensure!(count == given, "there are {count} terms, but {given} frequencies");
        let mut copies = Texts::new();
        for (term, &frequency) in terms.iter().map(AsRef::as_ref).zip(frequencies) {
            ensure!(frequency as usize <= texts, "the term {term:?} is in {frequency} of only {texts} texts");
            copies.push(term)?;
        }
        let vectorizer = self.with_terms(copies, host::copy(frequencies)?, texts)?;
        vectorizer.vocabulary()?;
        Ok(vectorizer)
    }

    fn with_terms(&self, terms: Texts, frequencies: Vec<u32>, texts: usize) -> Result<Vectorizer> {
        let idf =
            host::tabulate(terms.len(), |at| Weighting::TfIdf.idf(texts as f64, frequencies[at].into()))?;
        Ok(Vectorizer { options: self.clone(), terms, vocabulary: OnceBox::new(), frequencies, texts, idf })
    }

    /// Also gives the texts' tokens, and the column of each of their terms.
    fn learn(&self, texts: &[&str]) -> Result<(Vectorizer, Tokens, Vec<u32>)> {
        self.check()?;
        let tokens = Tokens::new(texts, &self.rules)?;
        let (mut counts, mut columns) = tokens.counts()?;
        let mut column_at = host::tabulate(counts.len(), |_| NO_COLUMN)?;
        counts.retain(|count| self.frequencies.contains(&(count.texts as usize)));
        if counts.len() > self.most_terms {
            counts.select_nth_unstable_by_key(self.most_terms, |count| {
                (Reverse(count.occurrences), count.place)
            });
            counts.truncate(self.most_terms);
            counts.sort_unstable_by_key(|count| count.place);
        }
        (0..).zip(&counts).for_each(|(column, count)| column_at[count.place as usize] = column);
        columns.iter_mut().for_each(|place| *place = column_at[*place as usize]);
        let terms = Texts::tabulate(counts.len(), |(), at, terms| terms.push(counts[at].term))?;
        let frequencies = host::tabulate(counts.len(), |at| counts[at].texts)?;
        Ok((self.with_terms(terms, frequencies, texts.len())?, tokens, columns))
    }

    fn check(&self) -> Result<()> {
        let (shortest, longest) = self.rules.lengths.clone().into_inner();
        ensure!(
            1 <= shortest && shortest <= longest && longest <= LONGEST_N_GRAM,
            "the lengths of n-grams run from {shortest} to {longest}, but must rise within 1 to {LONGEST_N_GRAM}"
        );
        let (fewest, most) = self.frequencies.clone().into_inner();
        ensure!(fewest <= most, "no term can be in at least {fewest} texts and at most {most}");
        ensure!(self.most_terms > 0, "the most terms to keep must be at least 1");
        Ok(())
    }
}

/// Turns texts into sparse rows, with a column for each n-gram of words or of characters that it was fitted on.
///
/// Texts are first [folded](super), so case, accents, width and punctuation do not count. A row holds the
/// [TF-IDF](Weighting::TfIdf) weights of its text's terms, and has a norm of 1. [`VectorizerOptions`] has the other ways.
///
/// ```
/// use sparring::text::{Analyzer, Vectorizer};
///
/// let vectorizer = Vectorizer::fit(Analyzer::Words, 1..=1, &["Café Nord", "Nord-Est"])?;
/// assert!(vectorizer.terms().iter().eq(["cafe", "est", "nord"]));
///
/// let rows = vectorizer.transform::<f32>(&["CAFE", "Sud"])?;
/// assert_eq!(rows.to_dense()?.to_vec()?, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// It works on all of the CPU's threads, whose number changes no result. A text may have 256 MiB.
#[derive(Clone)]
pub struct Vectorizer {
    options: VectorizerOptions,
    terms: Texts,
    /// Only later texts need it.
    vocabulary: OnceBox<Vocabulary>,
    frequencies: Vec<u32>,
    texts: usize,
    idf: Vec<f64>,
}

/// One text's columns and values at a time.
#[derive(Default)]
pub(super) struct TextRow {
    cutter: TermCutter,
    columns: Vec<u32>,
    pub(super) entries: Vec<(u32, f64)>,
}

impl Vectorizer {
    /// Learns the n-grams of these lengths in some texts.
    pub fn fit(
        analyzer: Analyzer,
        lengths: RangeInclusive<usize>,
        texts: &[impl AsRef<str>],
    ) -> Result<Self> {
        VectorizerOptions::new(analyzer, lengths).fit(texts)
    }

    /// A row for each text, on the CPU. Terms that it was not fitted on are left out.
    pub fn transform<T: Real>(&self, texts: &[impl AsRef<str>]) -> Result<Csr<T>> {
        let (tokens, vocabulary) = (Tokens::new(&borrowed(texts)?, &self.options.rules)?, self.vocabulary()?);
        let mut terms = host::with_capacity(tokens.terms().count())?;
        terms.extend(tokens.terms());
        let columns = host::tabulate(terms.len(), |at| vocabulary.find(terms[at]).unwrap_or(NO_COLUMN))?;
        self.rows_of(tokens, &columns)
    }

    /// The term of each column. A fit sorts them by their characters' code points.
    pub fn terms(&self) -> &Texts {
        &self.terms
    }

    /// For each column, how many of the texts that it was fitted on have its term.
    pub fn frequencies(&self) -> &[u32] {
        &self.frequencies
    }

    /// How many texts it was fitted on.
    pub fn fitted_texts(&self) -> usize {
        self.texts
    }

    /// Gives `row` the entries of one text.
    pub(super) fn transform_into(&self, text: &str, row: &mut TextRow) -> Result<()> {
        let TextRow { cutter, columns, entries } = row;
        columns.clear();
        self.vocabulary()?.find_all(cutter.cut(text, &self.options.rules)?, columns)?;
        short_sort::sort(columns);
        self.weigh(columns, entries)
    }

    fn vocabulary(&self) -> Result<&Vocabulary> {
        self.vocabulary.get_or_try_init(|| {
            let mut vocabulary = Vocabulary::new(self.terms.len())?;
            for (column, term) in (0..).zip(self.terms.iter()) {
                ensure!(vocabulary.number(term)? == column, "the term {term:?} stands twice");
            }
            Ok(Box::new(vocabulary))
        })
    }

    fn rows_of<T: Real>(&self, tokens: Tokens, columns: &[u32]) -> Result<Csr<T>> {
        tokens.into_matrix((columns, self.terms.len()), |columns, entries| self.weigh(columns, entries))
    }

    /// Replaces `entries` by those of a row with these rising columns, each of which stands as often as it counts.
    fn weigh(&self, columns: &[u32], entries: &mut Vec<(u32, f64)>) -> Result<()> {
        entries.clear();
        host::reserve(entries, columns.len())?;
        entries.resize(columns.len(), (0, 0.0));
        // No branch depends on the repeats, which cannot be predicted.
        let (mut distinct, mut first, mut previous) = (0, 0, NO_COLUMN);
        for (at, &column) in (0u32..).zip(columns) {
            let is_new = mem::replace(&mut previous, column) != column;
            distinct += usize::from(is_new);
            first = select_unpredictable(is_new, at, first);
            entries[distinct - 1] = (column, f64::from(at - first + 1));
        }
        entries.truncate(distinct);
        if self.options.weighs {
            let mut square = 0.0;
            for (column, value) in entries.iter_mut() {
                *value *= self.idf[*column as usize];
                square += *value * *value;
            }
            let scale = square.sqrt().recip();
            entries.iter_mut().for_each(|(_, value)| *value *= scale);
        }
        Ok(())
    }
}

impl fmt::Debug for Vectorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.terms().len();
        f.debug_struct("Vectorizer")
            .field("options", &self.options)
            .field("terms", &terms)
            .finish_non_exhaustive()
    }
}
