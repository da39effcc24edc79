//! The similar spellings of each left row in turn, from one search of the distinct spellings.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::similar::{Finder, Similar, SimilarLists};
use super::spellings::SpelledLists;
use crate::error::Result;
use crate::runtime::host;

/// The list of a spelling is kept for its later rows if it is this short, or while all that are kept have at
/// most so many items. Any other is searched again for each row.
const SHORT_LIST: usize = 16;
const MOST_KEPT: usize = 1 << 24;

pub(super) struct SimilarByRow {
    finder: Finder,
    /// In the order of the spellings' first rows. The lock is never taken, and only makes this type `Sync`.
    stream: Mutex<SimilarLists>,
    /// The first and the last left row of each spelling.
    spans: Vec<[u32; 2]>,
    /// The lists of the spellings that have rows both before and after the present one.
    kept: ListStore,
    /// While the stream gives only later spellings: for each spelling to come, the similar ones that came before it and
    /// have a row after its first.
    earlier: Option<ListStore>,
    /// The most items in either store.
    room: usize,
}

/// Lists by spelling, and the number of their items.
#[derive(Default)]
struct ListStore {
    lists: HashMap<u32, Similar>,
    items: usize,
}

impl ListStore {
    fn extend(&mut self, spelling: u32, items: &[(u32, f32)]) {
        self.lists.entry(spelling).or_default().extend_from_slice(items);
        self.items += items.len();
    }

    fn remove(&mut self, spelling: u32) -> Option<Similar> {
        self.lists.remove(&spelling).inspect(|list| self.items -= list.len())
    }
}

impl SimilarByRow {
    /// With `wants_later_rows`, a list may leave out the spellings that have no row after the one that it is for.
    pub(super) fn new(finder: Finder, lists: &SpelledLists, wants_later_rows: bool) -> Result<Self> {
        const UNSEEN: [u32; 2] = [u32::MAX; 2];
        let rows = || (0..lists.left_rows).filter_map(|row| Some((row as u32, lists.spelling_of(row)?)));
        let count = rows().map(|(_, spelling)| spelling as usize + 1).max().unwrap_or(0);
        let mut spans = host::tabulate(count, |_| UNSEEN)?;
        let mut distinct = host::with_capacity(count)?;
        for (row, spelling) in rows() {
            let span = &mut spans[spelling as usize];
            distinct.extend((*span == UNSEEN).then_some(spelling));
            *span = [span[0].min(row), row];
        }
        let stream = Mutex::new(if wants_later_rows { finder.find_later() } else { finder.find(distinct) }?);
        let earlier = wants_later_rows.then(ListStore::default);
        Ok(Self { finder, stream, spans, kept: ListStore::default(), earlier, room: MOST_KEPT })
    }

    /// It must be called for each row that has a spelling, in order.
    pub(super) fn next(&mut self, spelling: u32, row: usize) -> Result<Similar> {
        let [first, last] = self.spans[spelling as usize];
        let similar = if row == first as usize {
            self.next_of_stream(spelling)?
        } else if let Some(kept) = self.kept.remove(spelling) {
            kept
        } else {
            self.finder.find(vec![spelling])?.next().expect("each spelling has a list")?
        };
        if row < last as usize
            && (similar.len() <= SHORT_LIST || self.kept.items + similar.len() <= self.room)
        {
            self.kept.extend(spelling, &similar);
        }
        Ok(similar)
    }

    fn next_of_stream(&mut self, spelling: u32) -> Result<Similar> {
        let stream = self.stream.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.earlier.take_if(|earlier| earlier.items > self.room).is_some() {
            *stream = self.finder.find((spelling..self.spans.len() as u32).collect())?;
        }
        let mut similar = stream.next().expect("each spelling has a list")?;
        let Some(earlier) = &mut self.earlier else { return Ok(similar) };

        let [first, last] = self.spans[spelling as usize];
        for &(later, similarity) in similar.iter().filter(|&&(later, _)| self.spans[later as usize][0] < last)
        {
            earlier.extend(later, &[(spelling, similarity)]);
        }
        similar.extend((first < last).then_some((spelling, 1.0)));
        similar.extend(earlier.remove(spelling).unwrap_or_default());
        Ok(similar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::index::cancellation::Cancellation;
    use crate::runtime::device::Device;

    #[test]
    fn a_lack_of_room_loses_no_spelling_with_a_later_row() {
        let mut rng = fastrand::Rng::with_seed(1);
        let names: Vec<String> = (0..300).map(|_| (0..6).map(|_| rng.char('a'..='b')).collect()).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let lists_of = |wants_later_rows, room| {
            let (lists, texts) = SpelledLists::new(&names, None).unwrap();
            let spellings = (texts, lists.spellings.in_right());
            let finder =
                Finder::new(&|| Ok(Device::cpu()), spellings, 0.3, None, Cancellation::when(|| false));
            let mut by_row = SimilarByRow::new(finder.unwrap(), &lists, wants_later_rows).unwrap();
            by_row.room = room;
            let list = |row: usize| {
                let mut similar = by_row.next(lists.spelling_of(row).unwrap(), row).unwrap();
                similar.retain(|&(other, _)| lists.spellings.right_rows(other).last() > Some(&(row as u32)));
                similar.sort_by_key(|&(other, _)| other);
                similar
            };
            (0..names.len()).map(list).collect::<Vec<_>>()
        };
        let whole = lists_of(false, MOST_KEPT);
        assert!(whole.iter().any(|list| list.len() > SHORT_LIST));
        for room in [0, 100, MOST_KEPT] {
            assert_eq!(lists_of(true, room), whole);
        }
    }
}
