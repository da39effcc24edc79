//! From similar spellings to pairs of rows, one left row at a time.

use std::cmp::Reverse;
use std::fmt;

use super::similar::Finder;
use super::similar_by_row::SimilarByRow;
use super::spellings::SpelledLists;
use crate::error::Result;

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
    /// The matches of the row before that are still to be taken, best last.
    pending: Vec<Rank>,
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
        let is_copy = similarity == 1.0 && lists.are_copies(left, right as usize);
        Self { similarity: Reverse(similarity.to_bits()), is_copy: Reverse(is_copy), right }
    }

    fn to_match(self, left: usize) -> Match {
        Match { left, right: self.right as usize, similarity: f32::from_bits(self.similarity.0) }
    }
}

impl Matches {
    pub(super) fn new(lists: SpelledLists, finder: Finder, k: Option<usize>) -> Result<Self> {
        let similar = SimilarByRow::new(finder, &lists, lists.is_one_list && k.is_none())?;
        Ok(Self { lists, similar, k, next_row: 0, pending: Vec::new(), worst_kept: Vec::new() })
    }

    /// Fills `pending`, which is empty, with a row's matches, best first.
    fn find_pending(&mut self, left: usize) -> Result<()> {
        let (lists, found) = (&self.lists, &mut self.pending);
        let Some(spelling) = lists.spelling_of(left) else { return Ok(()) };
        // In one list, one of a name's first rows may be the left row itself.
        let most = self.k.map(|k| k.saturating_add(1));
        for (other, similarity) in self.similar.next(spelling, left)? {
            let rows = lists.spellings.right_rows(other);
            let rows = match most {
                Some(most) => &rows[..rows.len().min(most)],
                None if lists.is_one_list => &rows[rows.partition_point(|&row| row as usize <= left)..],
                None => rows,
            };
            found.extend(rows.iter().map(|&right| Rank::new(lists, left, right, similarity)));
        }
        // Exact copies rank first, even if they are not among the first rows of the first spellings.
        let copies = most.into_iter().flat_map(|most| lists.copies_of(left).iter().take(most));
        found.extend(copies.map(|&right| Rank::new(lists, left, right, 1.0)));
        found.retain(|found| !(lists.is_one_list && found.right as usize == left));
        found.sort_unstable();
        found.dedup();
        let Some(k) = self.k else { return Ok(()) };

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
        Ok(())
    }
}

impl Iterator for Matches {
    type Item = Result<Match>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.pending.is_empty() && self.next_row < self.lists.left_rows {
            if let Err(error) = self.find_pending(self.next_row) {
                self.next_row = self.lists.left_rows;
                return Some(Err(error));
            }
            self.pending.reverse();
            self.next_row += 1;
        }
        self.pending.pop().map(|found| Ok(found.to_match(self.next_row - 1)))
    }
}

impl fmt::Debug for Matches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matches").field("next_row", &self.next_row).finish_non_exhaustive()
    }
}
