//! From similar spellings to pairs of rows, one left row at a time.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::vec;

use super::similar::{Finder, Similar, SimilarLists};
use super::spellings::SpelledLists;
use crate::error::Result;

/// The list of a spelling is kept for its later rows if it is this short, or while all that are kept have at
/// most so many items. Any other is searched again for each row.
const SHORT_LIST: usize = 16;
const MOST_KEPT: usize = 1 << 24;

/// Two names that are similar.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The position of one in the left list.
    pub left: usize,
    /// The position of the other in the right list, or in the only one.
    pub right: usize,
    /// From 0 to 1. Names that differ only in spacing or in the order of their words have 1.
    pub similarity: f32,
}

/// The matches in order of left row, and then best first. Among equals, the name that is the same letter for
/// letter comes first, and then the lower right row.
///
/// They are found as they are asked for, so memory does not grow with their number. After an error there are
/// no more.
#[must_use]
pub struct Matches {
    lists: SpelledLists,
    similar: SimilarByRow,
    k: Option<usize>,
    next_row: usize,
    pending: vec::IntoIter<Rank>,
    /// With one list and a `k`, the worst match that each row so far has kept.
    worst_kept: Vec<Option<Rank>>,
}

/// A match of some left row. Better ones sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// A similarity is not negative, so its bits sort as it does.
    similarity: Reverse<u32>,
    is_copy: Reverse<bool>,
    right: u32,
}

impl Rank {
    fn new(lists: &SpelledLists, left: usize, right: u32, similarity: f32) -> Self {
        let is_copy = similarity == 1.0 && lists.copies.are_same(left, right as usize);
        Self { similarity: Reverse(similarity.to_bits()), is_copy: Reverse(is_copy), right }
    }

    fn to_match(self, left: usize) -> Match {
        Match { left, right: self.right as usize, similarity: f32::from_bits(self.similarity.0) }
    }
}

impl Matches {
    pub(super) fn new(lists: SpelledLists, finder: Finder, k: Option<usize>) -> Result<Self> {
        let similar = SimilarByRow::new(finder, &lists.left_spellings)?;
        Ok(Self { lists, similar, k, next_row: 0, pending: Vec::new().into_iter(), worst_kept: Vec::new() })
    }

    fn matches_of(&mut self, left: usize) -> Result<Vec<Rank>> {
        let lists = &self.lists;
        let Some(spelling) = lists.left_spellings[left] else { return Ok(Vec::new()) };
        // In one list, one of a name's first rows may be the left row itself.
        let most = self.k.map(|k| k.saturating_add(1));
        let mut found = Vec::new();
        for (other, similarity) in self.similar.next(spelling, left)? {
            let rows = &lists.right_rows[other as usize];
            let rows = match most {
                Some(most) => &rows[..rows.len().min(most)],
                None if lists.is_one_list => &rows[rows.partition_point(|&row| row as usize <= left)..],
                None => rows,
            };
            found.extend(rows.iter().map(|&right| Rank::new(lists, left, right, similarity)));
        }
        // Exact copies rank first, even if they are not among the first rows of the first spellings.
        let copies = lists.copies.of(left).take(most.unwrap_or(0));
        found.extend(copies.map(|right| Rank::new(lists, left, right, 1.0)));
        found.retain(|found| !(lists.is_one_list && found.right as usize == left));
        found.sort();
        found.dedup();
        let Some(k) = self.k else { return Ok(found) };

        found.truncate(k);
        if lists.is_one_list {
            self.worst_kept.resize(left, None);
            self.worst_kept.push(found.last().copied());
            // A pair that an earlier row has kept was listed there.
            found.retain(|&found| {
                let mirrored = Rank { right: left as u32, ..found };
                found.right as usize > left || Some(mirrored) > self.worst_kept[found.right as usize]
            });
        }
        Ok(found)
    }
}

/// The similar spellings of each left row in turn, from one search of the distinct spellings.
struct SimilarByRow {
    finder: Finder,
    /// In the order of the spellings' first rows. The lock is never taken, and only makes this type `Sync`.
    stream: Mutex<SimilarLists>,
    /// The first and the last left row of each spelling.
    spans: Vec<Option<[u32; 2]>>,
    kept: HashMap<u32, Similar>,
    kept_items: usize,
}

impl SimilarByRow {
    fn new(finder: Finder, left_spellings: &[Option<u32>]) -> Result<Self> {
        let count = left_spellings.iter().flatten().max().map_or(0, |&last| last as usize + 1);
        let mut spans = vec![None; count];
        let mut distinct = Vec::new();
        for (&spelling, row) in left_spellings.iter().zip(0..) {
            let Some(spelling) = spelling else { continue };
            let [_, last] = spans[spelling as usize].get_or_insert_with(|| {
                distinct.push(spelling);
                [row; 2]
            });
            *last = row;
        }
        let stream = Mutex::new(finder.find(&distinct)?);
        Ok(Self { finder, stream, spans, kept: HashMap::new(), kept_items: 0 })
    }

    /// It must be called for each row that has a spelling, in order.
    fn next(&mut self, spelling: u32, row: usize) -> Result<Similar> {
        let [first, last] = self.spans[spelling as usize].expect("the spelling has a left row");
        let similar = if let Some(kept) = self.kept.remove(&spelling) {
            self.kept_items -= kept.len();
            kept
        } else if row == first as usize {
            let stream = self.stream.get_mut().unwrap_or_else(PoisonError::into_inner);
            stream.next().expect("each spelling has a list")?
        } else {
            self.finder.find(&[spelling])?.next().expect("each spelling has a list")?
        };
        if row < last as usize
            && (similar.len() <= SHORT_LIST || self.kept_items + similar.len() <= MOST_KEPT)
        {
            self.kept_items += similar.len();
            self.kept.insert(spelling, similar.clone());
        }
        Ok(similar)
    }
}

impl Iterator for Matches {
    type Item = Result<Match>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = self.lists.left_spellings.len();
        while self.pending.len() == 0 && self.next_row < rows {
            match self.matches_of(self.next_row) {
                Ok(found) => self.pending = found.into_iter(),
                Err(error) => {
                    self.next_row = rows;
                    return Some(Err(error));
                }
            }
            self.next_row += 1;
        }
        self.pending.next().map(|found| Ok(found.to_match(self.next_row - 1)))
    }
}

impl fmt::Debug for Matches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matches").field("next_row", &self.next_row).finish_non_exhaustive()
    }
}
