//! From similar spellings to pairs of rows, one left row at a time.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::vec;

use super::similar::{Finder, MOST_QUERIES, Similar};
use super::trigrams::Names;
use crate::error::Result;

/// Two names that are similar.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The position of one in the left list.
    pub left: usize,
    /// The position of the other in the right list, or in the only one.
    pub right: usize,
    /// From 0 to 1. Names that fold to the same text have 1.
    pub similarity: f32,
}

/// The matches in order of left row, then best first, then by right row. They are found as they are asked
/// for, so memory does not grow with their number. After an error there are no more.
#[must_use]
pub struct Matches {
    left: Names,
    /// Absent if the left list is matched with itself.
    right: Option<Names>,
    finder: Finder,
    k: Option<usize>,
    /// The lists of the spellings of the next left rows.
    known: HashMap<u32, Similar>,
    next_row: usize,
    pending: vec::IntoIter<Match>,
    /// With one list and a `k`, the worst match that each row so far has kept.
    worst_kept: Vec<Option<Rank>>,
}

/// Better matches sort first. A similarity is not negative, so its bits sort as it does.
type Rank = (Reverse<u32>, usize);

fn rank(similarity: f32, row: usize) -> Rank {
    (Reverse(similarity.to_bits()), row)
}

impl Matches {
    pub(super) fn new(left: Names, right: Option<Names>, finder: Finder, k: Option<usize>) -> Self {
        let pending = Vec::new().into_iter();
        Self { left, right, finder, k, known: HashMap::new(), next_row: 0, pending, worst_kept: Vec::new() }
    }

    /// Replaces the known lists by those of the spellings from a row on.
    fn look_ahead(&mut self, row: usize) -> Result<()> {
        let mut seen = HashSet::new();
        let ahead = self.left.spelling_of[row..].iter().flatten().filter(|&spelling| seen.insert(spelling));
        let spellings: Vec<u32> = ahead.take(MOST_QUERIES).copied().collect();
        self.known.clear();
        let lists = self.finder.find(&spellings)?;
        self.known.extend(spellings.into_iter().zip(lists));
        Ok(())
    }

    fn matches_of(&mut self, left: usize) -> Result<Vec<Match>> {
        let Some(spelling) = self.left.spelling_of[left] else { return Ok(Vec::new()) };
        if !self.known.contains_key(&spelling) {
            self.look_ahead(left)?;
        }
        let is_alone = self.right.is_none();
        let mut found = Vec::new();
        for &(other, similarity) in &self.known[&spelling] {
            let rows = &self.right.as_ref().unwrap_or(&self.left).rows_of[other as usize];
            let rows = match self.k {
                Some(k) => &rows[..rows.len().min(k.saturating_add(1))],
                None if is_alone => &rows[rows.partition_point(|&row| row as usize <= left)..],
                None => rows,
            };
            let others =
                rows.iter().map(|&right| right as usize).filter(|&right| !(is_alone && right == left));
            found.extend(others.map(|right| Match { left, right, similarity }));
        }
        found.sort_by_key(|found| rank(found.similarity, found.right));
        let Some(k) = self.k else { return Ok(found) };

        found.truncate(k);
        if is_alone {
            self.worst_kept.resize(left, None);
            self.worst_kept.push(found.last().map(|worst| rank(worst.similarity, worst.right)));
            // A pair that an earlier row has kept was listed there.
            found.retain(|found| {
                found.right > left || Some(rank(found.similarity, left)) > self.worst_kept[found.right]
            });
        }
        Ok(found)
    }
}

impl Iterator for Matches {
    type Item = Result<Match>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = self.left.spelling_of.len();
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
        self.pending.next().map(Ok)
    }
}

impl fmt::Debug for Matches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matches").field("next_row", &self.next_row).finish_non_exhaustive()
    }
}
