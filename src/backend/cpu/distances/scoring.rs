//! A query made ready for the index, and the exact scoring of rows once their tail is accumulated.
//! Every result of an index comes from here, so that a search and `distances` give the same bits.

use super::groups::{RowBits, each_bit};
use super::head::QueryHead;
use super::index::{InvertedIndex, Tile};
use super::passes::store;
use super::postings::Cursor;
use super::ranking::{Collector, Key, oriented};
use super::rows::{DirectScorer, RowEntries};
use super::summaries::Ranges;
use super::sums::{Gains, Sums};
use super::tuning::{GROUP, SCORING_COST};
use crate::algebra::estimator::{Estimator, PerSum};
use crate::algebra::hints::{Lift, Side};
use crate::algebra::interval::Interval;
use crate::algebra::number::Real;
use crate::algebra::split::Layout;
use crate::algebra::summary::{Query, Summary, Verdict};
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// A list that is not yet due has room for one more group.
const MOST_LISTED: usize = 2 * GROUP;

/// For `k` neighbors, up to `k` over this many rows wait to be scored.
const LISTED_SHARE: usize = 16;

/// A query on its way through the tiles.
pub(super) struct PreparedQuery {
    pub(super) row: usize,
    pub(super) query: Query<f64>,
    /// One for each entry in the tail.
    pub(super) cursors: Vec<Cursor>,
    /// Its entries in the head, if it has any.
    pub(super) head: Option<QueryHead>,
}

/// One thread's scratch for scoring rows.
pub(super) struct Scorer<'a, T> {
    pub(super) index: &'a InvertedIndex,
    pub(super) layout: Layout,
    estimator: &'a dyn Estimator,
    pub(super) gains: Gains<'a>,
    similarity: bool,
    queries: CompressedView<'a, T>,
    columns: f64,
    direct: DirectScorer<'a, T>,
    entries: RowEntries,
    stored: Vec<f64>,
    shared: Vec<[f64; 2]>,
    /// The first `count` are the positions that wait to be scored. `rows` has the gains of their tails.
    listed: [usize; MOST_LISTED],
    count: usize,
    rows: [(Summary<f64>, PerSum<f64>); MOST_LISTED],
    verdicts: [Verdict<f64>; MOST_LISTED],
    /// What scoring has cost so far, counted in postings.
    pub(super) work: usize,
}

impl<'a, T: Real> Scorer<'a, T> {
    /// Whether results are `f32`.
    pub(super) const NARROW: bool = size_of::<T>() == size_of::<f32>();

    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>, index: &'a InvertedIndex) -> Self {
        let estimator = corpus.measure.estimator.as_deref().expect("an index is built from an estimator");
        let layout = estimator.layout();
        let is_product = layout.lift.is_some_and(Lift::is_exact);
        Self {
            index,
            layout,
            estimator,
            gains: if is_product { Gains::Products } else { Gains::Formula(estimator, layout.sums) },
            similarity: corpus.measure.similarity,
            queries: CompressedView::new(queries),
            columns: queries.pattern.cols() as f64,
            direct: DirectScorer::new(queries, corpus),
            entries: RowEntries::default(),
            stored: Vec::new(),
            shared: Vec::new(),
            listed: [0; MOST_LISTED],
            count: 0,
            rows: [Default::default(); MOST_LISTED],
            verdicts: [Verdict { least: 0.0, certain: false }; MOST_LISTED],
            work: 0,
        }
    }

    pub(super) fn probe(&mut self, row: usize) -> Result<PreparedQuery> {
        self.entries.load(self.queries, row)?;
        scratch::resize(&mut self.stored, self.entries.values.len())?;
        let query = self.estimator.prepare(Side::Query, &self.entries.values, self.columns, &mut self.stored);
        store(self.layout.lift, Side::Query, &mut self.stored);

        let head = self.index.head.as_ref();
        let mut cursors = host::with_capacity(self.stored.len())?;
        let mut head_entries =
            host::with_capacity(head.map_or(0, |head| head.columns.len()).min(self.stored.len()))?;
        for (&column, &value) in self.entries.columns.iter().zip(&self.stored) {
            let Some(column) = self.index.numbers.find(column) else { continue };
            if let Some(cursor) = self.index.postings.cursor(column, value) {
                cursors.push(cursor);
            } else if let Some(Ok(place)) = head.map(|head| head.columns.binary_search(&(column as u32))) {
                head_entries.push((place as u16, value));
            }
        }
        let head = head.filter(|_| !head_entries.is_empty()).map(|head| QueryHead::new(head, &head_entries));
        Ok(PreparedQuery { row, query, cursors, head: head.transpose()? })
    }

    pub(super) fn accumulate(&self, probe: &mut PreparedQuery, tile: &Tile, sums: &mut Sums) {
        sums.accumulate(&self.index.postings, &mut probe.cursors, &tile.positions, self.gains);
    }

    /// No row of a group or a tile whose gains lie in these ranges has a key below this.
    #[inline]
    pub(super) fn best_key(&self, probe: &PreparedQuery, rows: &Ranges, gains: PerSum<Interval<f64>>) -> Key {
        let cost = self.estimator.least_cost(Self::NARROW, &probe.query, &rows.fields, gains);
        Key::new(T::constant(cost), rows.first_id)
    }

    /// Lists some rows of a tile's group for scoring. There must be room for them.
    #[inline]
    pub(super) fn list(&mut self, sums: &Sums, tile: &Tile, group: usize, rows: RowBits) {
        let first = tile.positions.start + group * GROUP;
        // The last group may not be full.
        let existing = RowBits::MAX >> (first + GROUP).saturating_sub(tile.positions.end);
        if rows != RowBits::MAX {
            each_bit(rows & existing).for_each(|row| self.index.prefetch_row(first + row));
        }
        for row in each_bit(rows & existing) {
            self.list_row(first + row, sums.of_row(group * GROUP + row));
        }
    }

    /// Lists a position with the gains of its tail, and returns how many are listed.
    #[inline(always)]
    pub(super) fn list_row(&mut self, position: usize, gains: PerSum<f64>) -> usize {
        self.listed[self.count] = position;
        self.rows[self.count].1 = gains;
        self.count += 1;
        self.count
    }

    /// Whether the list should be scored now. A long list waits for its memory less, but a collector of
    /// few rows gains more from a threshold that is up to date.
    #[inline]
    pub(super) fn is_due(&self, collector: &Collector) -> bool {
        self.count > GROUP.min(collector.k / LISTED_SHARE)
    }

    /// Fills the first verdicts with those of the listed rows, and empties the list. Returns their number.
    #[inline]
    fn judge(&mut self, probe: &PreparedQuery) -> Result<usize> {
        let count = std::mem::take(&mut self.count);
        let listed = &self.listed[..count];
        for (&position, row) in listed.iter().zip(&mut self.rows) {
            row.0 = self.index.summaries.get(position);
        }
        if let Some((head, query)) = self.index.head.as_ref().zip(probe.head.as_ref()) {
            for (&position, (_, gains)) in listed.iter().zip(&mut self.rows) {
                gains[0] += head.gain(query, position, self.gains, &mut self.shared)?;
                self.work += SCORING_COST + head.entries.of(position).0.len();
            }
        }
        self.estimator.assess_each(Self::NARROW, &probe.query, &self.rows[..count], &mut self.verdicts);
        Ok(count)
    }

    /// Scores the listed rows, and offers them and their copies.
    pub(super) fn offer(&mut self, probe: &PreparedQuery, collector: &mut Collector) -> Result<()> {
        self.offer_where(probe, collector, |_, _| true)
    }

    /// The same for the rows that pass a test, which is only put to those that could rank.
    pub(super) fn offer_where(
        &mut self,
        probe: &PreparedQuery,
        collector: &mut Collector,
        test: impl Fn(&DirectScorer<T>, u32) -> bool,
    ) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        if let Some(head) = self.index.head.as_ref().filter(|_| probe.head.is_some()) {
            self.listed[..self.count].iter().for_each(|&position| head.entries.prefetch(position));
        }
        let count = self.judge(probe)?;
        for ((&position, verdict), (_, gains)) in
            self.listed[..count].iter().zip(&self.verdicts).zip(&self.rows)
        {
            let id = self.index.ids[position];
            let mut key = Key::new(T::constant(verdict.least), id);
            let overlaps = || (collector.needs_shared_entry() && gains[0] != 0.0) || collector.overlaps(id);
            if key >= collector.threshold || !overlaps() || !test(&self.direct, id) {
                continue;
            }
            let copies = self.index.copies.of(id);
            if !verdict.certain && (collector.allows(id) || !copies.is_empty()) {
                key = Key::new(oriented(self.direct.merged(probe.row, id as usize)?, self.similarity), id);
            }
            collector.offer(key)?;
            if !copies.is_empty() {
                collector.offer_copies(key, copies)?;
            }
        }
        Ok(())
    }

    /// Scores the listed rows, and writes the distance of each, and of its copies, to its place in `line`.
    pub(super) fn write(&mut self, probe: &PreparedQuery, line: &mut [T]) -> Result<()> {
        let count = self.judge(probe)?;
        for (&position, verdict) in self.listed[..count].iter().zip(&self.verdicts) {
            let id = self.index.ids[position];
            let distance = match verdict.certain {
                true => oriented(T::constant(verdict.least), self.similarity),
                false => self.direct.merged(probe.row, id as usize)?,
            };
            line[id as usize] = distance;
            self.index.copies.of(id).iter().for_each(|&copy| line[copy as usize] = distance);
        }
        Ok(())
    }
}
