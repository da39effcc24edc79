//! Each cell as the set of its words and trigrams, weighted by IDF and scaled to norm 1. All columns share these *features*,
//! so a value that was typed in the wrong column still counts.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::WORDS_ONLY;
use crate::backend::cpu::scratch::prefetch;
use crate::backend::cpu::transpose::shares_for;
use crate::backend::structure::{check_entries, offsets_of};
use crate::data::compressed::Csr;
use crate::error::{Result, check_size};
use crate::runtime::host;
use crate::text::terms::Analyzer;
use crate::text::texts::Texts;
use crate::text::vectorizer::VectorizerOptions;

/// IDF counts so many more records. In a tiny table, a word would else seem common as soon as two records share it.
const UNSEEN_RECORDS: f32 = 16.0;

const RECORDS_PER_TASK: usize = 1024;

/// A thread that counts features needs a tally for each, so it gets at least this many entries for each.
const ENTRIES_PER_TALLY: usize = 4;

pub(super) struct CellVectors {
    pub(super) width: usize,
    /// For each feature, the records that have it. Words come first.
    pub(super) frequencies: Vec<u32>,
    pub(super) words: usize,
    /// Where the entries of each cell of each record start.
    offsets: Vec<u32>,
    entries: Vec<(u32, f32)>,
    /// For each cell, the sum of its words' IDF: how much it tells about which record it is in.
    information: Vec<f32>,
}

impl CellVectors {
    pub(super) fn new(tokens: &Texts, width: usize) -> Result<Self> {
        let terms = |analyzer, length, cells: &[&str]| -> Result<Csr<f32>> {
            Ok(VectorizerOptions::new(analyzer, length..=length).unfolded().counts().fit_transform(cells)?.1)
        };
        let mut cells = tokens.to_slices()?;
        let words = terms(Analyzer::Words, 1, &cells)?;
        cells
            .par_iter_mut()
            .for_each(|cell| *cell = cell.split_once(WORDS_ONLY).map_or(*cell, |parts| parts.0));
        let trigrams = terms(Analyzer::WordCharacters, 3, &cells)?;
        let (first_trigram, records) = (words.shape().1, cells.len() / width);
        check_size("the number of words and trigrams", first_trigram + trigrams.shape().1)?;

        let [own_words, own_trigrams] = [&words, &trigrams].map(|matrix| {
            let (offsets, columns, _) = matrix.as_slices().expect("it is on the host");
            move |cell: usize| &columns[offsets[cell] as usize..offsets[cell + 1] as usize]
        });
        let features = |cell: usize| {
            own_words(cell)
                .iter()
                .copied()
                .chain(own_trigrams(cell).iter().map(|&own| own + first_trigram as u32))
        };
        let entries = words.nnz() + trigrams.nnz();
        let frequencies = frequencies((records, first_trigram + trigrams.shape().1), entries, |record| {
            (record * width..(record + 1) * width).flat_map(features)
        })?;
        let idf = host::tabulate(frequencies.len(), |feature| {
            ((records as f32 + UNSEEN_RECORDS) / frequencies[feature] as f32).ln()
        })?;

        let offsets = offsets_of(
            (0..cells.len()).map(|cell| own_words(cell).len() + own_trigrams(cell).len()),
            check_entries,
        )?;
        let mut entries = host::tabulate(offsets[cells.len()] as usize, |_| (0, 0.0))?;
        let firsts = Vec::from_iter((0..cells.len()).step_by(RECORDS_PER_TASK * width).chain([cells.len()]));
        let parts = host::cut(&mut entries, &Vec::from_iter(firsts.iter().map(|&cell| offsets[cell])))?;
        parts.into_par_iter().zip(firsts.par_windows(2)).for_each(|(part, ends)| {
            let mut places = part.iter_mut();
            for cell in ends[0]..ends[1] {
                let scale =
                    features(cell).map(|feature| idf[feature as usize].powi(2)).sum::<f32>().sqrt().recip();
                features(cell)
                    .zip(&mut places)
                    .for_each(|(feature, place)| *place = (feature, scale * idf[feature as usize]));
            }
        });
        let information =
            host::tabulate(cells.len(), |cell| own_words(cell).iter().map(|&word| idf[word as usize]).sum())?;
        Ok(Self { width, frequencies, words: first_trigram, offsets, entries, information })
    }

    pub(super) fn records(&self) -> usize {
        self.information.len() / self.width
    }

    #[inline]
    pub(super) fn cell(&self, record: u32, column: usize) -> &[(u32, f32)] {
        let cell = record as usize * self.width + column;
        self.cells(cell..cell + 1)
    }

    /// The entries of all of a record's cells. A feature that several have stands several times.
    #[inline]
    pub(super) fn record(&self, record: u32) -> &[(u32, f32)] {
        self.cells(record as usize * self.width..(record as usize + 1) * self.width)
    }

    /// Asks for what [`record`](Self::record) and [`information`](Self::information) read first.
    pub(super) fn prefetch_offsets(&self, record: u32) {
        prefetch(&self.offsets[record as usize * self.width]);
        prefetch(&self.information[record as usize * self.width]);
    }

    #[inline]
    fn cells(&self, cells: Range<usize>) -> &[(u32, f32)] {
        &self.entries[self.offsets[cells.start] as usize..self.offsets[cells.end] as usize]
    }

    pub(super) fn information(&self, record: u32, column: usize) -> f32 {
        self.information[record as usize * self.width + column]
    }
}

/// For each of some features, how many of some records have it. The records have so many `entries` in all.
pub(super) fn frequencies<F: Iterator<Item = u32>>(
    (records, features): (usize, usize),
    entries: usize,
    features_of: impl Fn(usize) -> F + Sync,
) -> Result<Vec<u32>> {
    let shares = shares_for(entries / ENTRIES_PER_TALLY, features);
    let tally = |share: usize| {
        // For each feature: its records, and the last of those, counted from 1.
        let mut tallies = host::for_overwrite::<[u32; 2]>(features)?;
        for record in share * records / shares..(share + 1) * records / shares {
            features_of(record).for_each(|feature| {
                let [count, last] = &mut tallies[feature as usize];
                *count += u32::from(std::mem::replace(last, record as u32 + 1) != record as u32 + 1);
            });
        }
        Ok(tallies)
    };
    let tallies: Vec<_> = (0..shares).into_par_iter().map(tally).collect::<Result<_>>()?;
    host::tabulate(features, |feature| tallies.iter().map(|own| own[feature][0]).sum())
}
