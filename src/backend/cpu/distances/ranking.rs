//! The order of a search's results, and the best rows found so far for one query.

use super::filter::RowTest;
use crate::algebra::number::Real;
use crate::backend::cpu::views::PatternView;
use crate::backend::distances::{Filter, Request};
use crate::error::Result;
use crate::runtime::host;

const SIGN: u64 = 1 << 63;

/// A list of up to this many keys is kept sorted, which keeps its threshold tight. A longer one grows
/// by half, and is then cut back by a selection in linear time.
const SORTED_LIST: usize = 32;

/// Turns a distance into its cost, and back: a similarity is negated, so that smaller is nearer.
#[inline]
pub(crate) fn oriented<T: Real>(value: T, similarity: bool) -> T {
    (if similarity { -value } else { value }) + T::zero()
}

/// Orders results by cost, then by row. Infinity follows all finite costs, and NaN comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u128);

impl Key {
    #[inline]
    pub(crate) fn new<T: Real>(cost: T, row: u32) -> Self {
        let cost = cost.into() + 0.0;
        let bits = if cost.is_nan() { !SIGN } else { cost.to_bits() };
        let rank = if bits & SIGN == 0 { bits | SIGN } else { !bits };
        Self(u128::from(rank) << 64 | u128::from(row))
    }

    #[inline]
    pub(crate) fn row(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub(crate) fn cost(self) -> f64 {
        let rank = (self.0 >> 64) as u64;
        f64::from_bits(if rank & SIGN == 0 { !rank } else { rank & !SIGN })
    }

    #[inline]
    pub(super) fn with_row(self, row: u32) -> Self {
        Self(self.0 >> 64 << 64 | u128::from(row))
    }
}

/// The rows that one query keeps.
pub(super) struct Collector<'a> {
    pub(super) query: usize,
    /// Only keys below this one can still enter.
    pub(super) threshold: Key,
    pub(super) k: usize,
    keys: Vec<Key>,
    /// The most keys to hold. If more enter, they are only counted.
    room: usize,
    counted: usize,
    own_row: Option<usize>,
    excluded: &'a [u32],
    filter: &'a dyn RowTest,
    /// Whether the filter renumbers a row, or leaves one out by its number.
    goes_by_numbers: bool,
    needs_shared_entry: bool,
}

impl<'a> Collector<'a> {
    /// The room in which a collector of `k` rows never has to drop its keys.
    pub(super) fn room_for(k: usize) -> usize {
        k.saturating_add(k / 2 + 1)
    }

    /// `k` is at least 1.
    pub(super) fn new<T: Real>(
        request: &'a Request<'a, T>,
        similarity: bool,
        query: usize,
        k: usize,
        room: usize,
    ) -> Self {
        let radius = request.radii.map_or(request.radius_or_nan(), |radii| radii.host()[query]);
        let excluded = request.excluded.map(|(pattern, first)| PatternView::new(pattern).row(first + query));
        Self {
            query,
            threshold: Key::new(oriented(radius, similarity), u32::MAX),
            k,
            keys: Vec::new(),
            room,
            counted: 0,
            own_row: request.first_self.map(|first| first.saturating_add(query)),
            excluded: excluded.unwrap_or_default(),
            filter: &request.filter,
            goes_by_numbers: !Filter { overlap: None, ..request.filter }.is_idle(),
            needs_shared_entry: request.filter.needs_shared_entry(),
        }
    }

    /// Whether no rows are left out but the query's own, and those that the index leaves out for any
    /// empty query.
    pub(super) fn is_unfiltered(&self) -> bool {
        self.excluded.is_empty()
    }

    /// Whether it will hold its `k` keys, and not only count them.
    pub(super) fn has_room(&self) -> bool {
        self.room >= Self::room_for(self.k)
    }

    /// An empty collector of the same query and filters, for `k` keys below a threshold.
    pub(super) fn renewed(&self, k: usize, threshold: Key) -> Self {
        Self { k, threshold, keys: Vec::new(), counted: 0, ..*self }
    }

    /// A fresh collector of the same query that only the index filters, and that keeps `k`.
    pub(super) fn unfiltered(&self, k: usize) -> Self {
        Self { k, keys: Vec::new(), room: usize::MAX, own_row: None, excluded: &[], ..*self }
    }

    /// Whether no filter leaves a row out, [overlap](Self::overlaps) aside.
    #[inline]
    pub(super) fn allows(&self, row: u32) -> bool {
        let number = if self.goes_by_numbers { self.filter.number_of(row) } else { row };
        self.own_row != Some(number as usize)
            && self.excluded.binary_search(&number).is_err()
            && (!self.goes_by_numbers || self.filter.passes(number))
    }

    /// Whether a row overlaps the query, or need not. An engine often knows that without comparing them, and
    /// a row's copies need no test of their own.
    pub(super) fn overlaps(&self, row: u32) -> bool {
        self.filter.overlaps(self.query, row)
    }

    /// Whether only rows that share an entry with the query can enter.
    pub(super) fn needs_shared_entry(&self) -> bool {
        self.needs_shared_entry
    }

    /// Takes the key of a row that [overlaps](Self::overlaps), unless it is too far or is filtered out.
    #[inline]
    pub(super) fn offer(&mut self, key: Key) -> Result<()> {
        if key < self.threshold && self.allows(key.row()) { self.insert(key) } else { Ok(()) }
    }

    /// Offers later rows, in rising order, at the cost of `key`.
    pub(super) fn offer_copies(&mut self, key: Key, rows: &[u32]) -> Result<()> {
        for (at, &row) in rows.iter().enumerate() {
            if key.with_row(row) >= self.threshold {
                break;
            }
            if self.counted > 0 && self.excluded.is_empty() && !self.goes_by_numbers {
                let is_left = |own: usize| rows[at..].binary_search_by_key(&own, |&row| row as usize).is_ok();
                self.count(rows.len() - at - usize::from(self.own_row.is_some_and(is_left)));
                break;
            }
            self.offer(key.with_row(row))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn insert(&mut self, key: Key) -> Result<()> {
        if self.counted > 0 || self.keys.len() == self.room {
            let dropped = std::mem::take(&mut self.keys);
            self.count(dropped.len() + 1);
            return Ok(());
        }
        if self.keys.len() == self.keys.capacity() {
            host::reserve(&mut self.keys, self.k.min(SORTED_LIST) + 1)?;
        }
        self.keys.push(key);
        let length = self.keys.len();
        if self.k <= SORTED_LIST {
            let keys = &mut self.keys[..];
            let mut at = length - 1;
            while at > 0 && keys[at - 1] > key {
                keys[at] = keys[at - 1];
                at -= 1;
            }
            keys[at] = key;
            self.keys.truncate(self.k);
            self.threshold = if length >= self.k { self.keys[self.k - 1] } else { self.threshold };
        } else if length == self.k || length == Self::room_for(self.k) {
            self.cut_back();
        }
        Ok(())
    }

    fn cut_back(&mut self) {
        self.threshold = *self.keys.select_nth_unstable(self.k - 1).1;
        self.keys.truncate(self.k);
    }

    fn count(&mut self, more: usize) {
        self.counted += more;
        if self.counted >= self.k {
            self.threshold = Key::new(f64::NEG_INFINITY, 0);
        }
    }

    /// The length of the query's list.
    pub(super) fn len(&self) -> usize {
        self.k.min(self.counted + self.keys.len())
    }

    /// The list, nearest first, unless it outgrew its room.
    pub(super) fn sorted(&mut self) -> Option<&[Key]> {
        if self.keys.len() > self.k {
            self.cut_back();
        }
        self.keys.sort_unstable();
        (self.counted == 0).then_some(&self.keys)
    }
}
