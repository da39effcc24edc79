//! Spellings as two matrices of TF-IDF trigrams. The similarity of two spellings is the larger of their cosines.

use std::collections::HashMap;

use super::fold::join_words;
use crate::algebra::weighting::Weighting;
use crate::data::compressed::Csr;
use crate::error::{Result, check_size};
use crate::runtime::device::Device;

/// It stands before and after a text, so that the shortest one has a trigram too.
const EDGE: char = ' ';

/// The bits of a `char`. Three of them make a trigram's key.
const LETTER_BITS: u32 = 21;

/// The trigrams of each spelling, as a row of norm 1 on the CPU.
#[derive(Clone)]
pub(super) struct Trigrams(pub(super) Csr<f64>);

impl Trigrams {
    /// Those of the joined name, which spacing does not change, and those of each word, which order does not.
    pub(super) fn both(spellings: &[String]) -> Result<[Self; 2]> {
        let (joined, by_word) = rayon::join(
            || Self::new(spellings.iter().map(|text| [join_words(text)])),
            || Self::new(spellings.iter().map(|text| text.split(' '))),
        );
        Ok([joined?, by_word?])
    }

    /// Each row is the sum of the trigrams of its texts.
    fn new(rows: impl Iterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> Result<Self> {
        let mut vocabulary: HashMap<u64, u32> = HashMap::new();
        let (mut offsets, mut columns, mut counts) = (vec![0], Vec::new(), Vec::new());
        let mut row = Vec::new();
        for texts in rows {
            row.clear();
            for text in texts {
                row.extend(keys(text.as_ref()).map(|key| {
                    let next = vocabulary.len() as u32;
                    *vocabulary.entry(key).or_insert(next)
                }));
            }
            row.sort_unstable();
            for repeats in row.chunk_by(u32::eq) {
                columns.push(repeats[0]);
                counts.push(repeats.len() as f64);
            }
            check_size("the number of trigrams", columns.len())?;
            offsets.push(columns.len());
        }
        let shape = (offsets.len() - 1, vocabulary.len());
        let matrix = Csr::from_compressed(&Device::cpu(), shape, &offsets, &columns, &counts)?;
        drop((vocabulary, offsets, columns, counts));
        Weighting::TfIdf.fit(&matrix)?.apply(&matrix).map(Self)
    }

    /// It is computed in `f64` and in the order of the columns, so it is the same in both directions.
    pub(super) fn cosine(&self, one: u32, other: u32) -> f32 {
        let (columns, weights) = self.row(other);
        let product =
            |(column, weight): (&u32, &f64)| Some(weight * weights[columns.binary_search(column).ok()?]);
        let (own_columns, own_weights) = self.row(one);
        own_columns.iter().zip(own_weights).filter_map(product).fold(0.0, |sum, term| sum + term) as f32
    }

    /// A spelling's columns and weights.
    pub(super) fn row(&self, spelling: u32) -> (&[u32], &[f64]) {
        let (offsets, columns, values) = self.0.as_slices().expect("the trigrams are on the CPU");
        let entries = offsets[spelling as usize] as usize..offsets[spelling as usize + 1] as usize;
        (&columns[entries.clone()], &values[entries])
    }
}

fn keys(text: &str) -> impl Iterator<Item = u64> {
    let last_three = |key: &mut u64, letter: char| {
        *key = (*key << LETTER_BITS | u64::from(letter)) & ((1 << (3 * LETTER_BITS)) - 1);
        Some(*key)
    };
    text.chars().chain([EDGE]).scan(u64::from(EDGE), last_three).skip(1)
}
