//! Lists of names as a matrix. Names that fold to the same text share one row of it, a *spelling*, so many
//! copies of a name cost no more search than one.

use std::collections::HashMap;
use std::iter;

use rayon::prelude::*;

use super::MAX_FIELD_BYTES;
use super::fold::fold;
use crate::algebra::weighting::Weighting;
use crate::data::compressed::Csr;
use crate::error::{Result, check_size, ensure};
use crate::ops::weights::Weights;
use crate::runtime::device::Device;

/// It stands before and after a name, so that the shortest one has a trigram too.
const EDGE: char = ' ';

/// One list. Its spellings are numbered in the order of their first rows.
pub(super) struct Names {
    /// The spelling of each row, unless folding left nothing of it.
    pub(super) spelling_of: Vec<Option<u32>>,
    /// The rows of each spelling, rising.
    pub(super) rows_of: Vec<Vec<u32>>,
    /// The TF-IDF trigrams of each spelling, of norm 1, on the CPU.
    pub(super) trigrams: Csr<f64>,
}

/// Weighs all lists alike, as one corpus. Each comes with what messages call it.
pub(super) fn weigh(lists: &[(&str, Vec<&str>)]) -> Result<Vec<Names>> {
    let mut vocabulary = HashMap::new();
    let counted: Vec<Counted> = lists
        .iter()
        .map(|(title, names)| Counted::new(title, names, &mut vocabulary))
        .collect::<Result<_>>()?;

    let mut frequencies = vec![0; vocabulary.len()];
    for list in &counted {
        for (ends, rows) in list.offsets.windows(2).zip(&list.rows_of) {
            for repeats in list.columns[ends[0]..ends[1]].chunk_by(u32::eq) {
                frequencies[repeats[0] as usize] += rows.len() as u64;
            }
        }
    }
    let cpu = Device::cpu();
    let rows = lists.iter().map(|(_, names)| names.len()).sum();
    let weights = Weights::from_statistics(&cpu, Weighting::TfIdf, rows, 0.0, frequencies)?;
    let weighed = |Counted { spelling_of, rows_of, offsets, columns }| {
        let shape = (rows_of.len(), vocabulary.len());
        let counts = Csr::from_compressed(&cpu, shape, &offsets, &columns, &vec![1.0; columns.len()])?;
        Ok(Names { spelling_of, rows_of, trigrams: weights.apply(&counts)? })
    };
    counted.into_iter().map(weighed).collect()
}

/// [`Names`] before their weights are known.
struct Counted {
    spelling_of: Vec<Option<u32>>,
    rows_of: Vec<Vec<u32>>,
    /// Where each spelling's trigrams start among the `columns`, which are sorted and may repeat.
    offsets: Vec<usize>,
    columns: Vec<u32>,
}

impl Counted {
    fn new(title: &str, names: &[&str], vocabulary: &mut HashMap<[char; 3], u32>) -> Result<Self> {
        check_size("the number of names", names.len())?;
        for (row, name) in names.iter().enumerate() {
            ensure!(
                name.len() <= MAX_FIELD_BYTES,
                "row {row} of {title} (counted from 0) has {} bytes, past the limit of {MAX_FIELD_BYTES}",
                name.len()
            );
        }
        let folded: Vec<String> = names.par_iter().map(|name| fold(name)).collect();
        let mut list =
            Self { spelling_of: Vec::new(), rows_of: Vec::new(), offsets: vec![0], columns: Vec::new() };
        let mut spellings = HashMap::new();
        for (text, row) in folded.iter().zip(0..) {
            let spelling = (!text.is_empty())
                .then(|| *spellings.entry(text).or_insert_with(|| list.add(text, vocabulary)));
            if let Some(spelling) = spelling {
                list.rows_of[spelling as usize].push(row);
            }
            list.spelling_of.push(spelling);
            check_size("the number of trigrams in a list", list.columns.len())?;
        }
        Ok(list)
    }

    /// Adds a spelling, and returns its number.
    fn add(&mut self, text: &str, vocabulary: &mut HashMap<[char; 3], u32>) -> u32 {
        let start = self.columns.len();
        let letters: Vec<char> = iter::once(EDGE).chain(text.chars()).chain([EDGE]).collect();
        for window in letters.windows(3) {
            let next = vocabulary.len() as u32;
            self.columns.push(*vocabulary.entry([window[0], window[1], window[2]]).or_insert(next));
        }
        self.columns[start..].sort_unstable();
        self.offsets.push(self.columns.len());
        self.rows_of.push(Vec::new());
        self.rows_of.len() as u32 - 1
    }
}
