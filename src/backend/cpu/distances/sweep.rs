//! A batch of queries' pass over the tiles of the index. For each query and tile it accumulates the
//! tail, rules out what groups and rows it can, and scores the rest, the most promising first.

use std::ops::Range;

use super::cells::Conversion;
use super::groups::{BAND, GroupSet, MOST_GROUPS, Rows};
use super::index::{InvertedIndex, Tile};
use super::products::Products;
use super::ranking::{Collector, Key};
use super::scoring::{Probe, Scorer};
use super::scratch;
use super::screen::{Bar, GroupView, HeadBound, TileView, admitted_groups, admitted_rows, touched_rows};
use super::sums::Sums;
use super::tuning::GROUP;
use crate::algebra::hints::{Lift, Screen};
use crate::algebra::interval::Interval;
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// If this many rows of a group pass the screen, they may tie with the limit. The screen cannot
/// break ties, so the group is first judged as a whole, by its lowest row number.
const LIKELY_TIES: u32 = 8;

/// Once this many of a tile's best groups are scored, the others are screened again before they are sorted.
const FIRST_ROUND: usize = 16;

/// A longer list takes a tile's groups in their own order, which is kinder to the cache, as one tile
/// changes its limit little.
const BEST_FIRST_LIST: usize = 100;

/// One thread's scratch for the index.
pub(super) struct Sweep<'a, T> {
    pub(super) scorer: Scorer<'a, T>,
    index: &'a InvertedIndex,
    sums: Box<Sums>,
    products: Products,
    tops: [f64; MOST_GROUPS],
    /// Groups of a tile, each as the row of a key that orders them by promise.
    promising: Vec<Key>,
}

/// One query's turn at one tile.
struct Turn<'a> {
    probe: &'a Probe,
    /// The query's place in its batch.
    number: usize,
    tile: &'a Tile,
    /// The groups that are still to be looked at.
    groups: GroupSet,
    /// Whether rows that share nothing with the query are ruled out.
    only_touched: bool,
}

impl<'a, T: Real> Sweep<'a, T> {
    pub(super) fn new(
        queries: &'a Compressed<T>,
        corpus: &'a Corpus<T>,
        index: &'a InvertedIndex,
    ) -> Result<Self> {
        Ok(Self {
            scorer: Scorer::new(queries, corpus, index),
            index,
            sums: scratch::zeroed_box()?,
            products: Products::default(),
            tops: [0.0; MOST_GROUPS],
            promising: host::with_capacity(MOST_GROUPS)?,
        })
    }

    /// Offers the selections the rows of every `step`-th group, where the step divides a band.
    pub(super) fn pass(&mut self, selections: &mut [&mut Collector], step: usize) -> Result<()> {
        if selections.is_empty() {
            return Ok(());
        }
        let index = self.index;
        let mut probes = host::with_capacity(selections.len())?;
        for selection in &*selections {
            probes.push(self.scorer.probe(selection.query)?);
        }
        if let Some(head) = &index.head {
            self.products.start_batch(
                head,
                index.tiles[0].groups().len(),
                probes.iter().map(|probe| probe.head.as_ref()),
            )?;
        }
        // Loops over the heads are easier to predict if those of one length follow each other.
        let mut order = scratch::collect(0..probes.len())?;
        order.sort_unstable_by_key(|&number| probes[number].head.as_ref().map(|head| head.weights.len()));
        let mut active = host::with_capacity(probes.len())?;
        for tile in &index.tiles {
            let groups = GroupSet::sample(tile.groups(), step);
            active.clear();
            active.extend(
                order
                    .iter()
                    .copied()
                    .filter(|&at| self.may_rank(&mut probes[at], tile, selections[at].limit)),
            );
            if let Some(head) = &index.head {
                let heads = active.iter().filter_map(|&number| Some((number, probes[number].head.as_ref()?)));
                self.products.multiply(head, tile.groups(), &groups, &scratch::collect(heads)?);
            }
            for &number in &active {
                self.scorer.accumulate(&mut probes[number], tile, &mut self.sums);
                let turn = Turn { probe: &probes[number], number, tile, groups, only_touched: false };
                self.examine(turn, selections[number])?;
            }
        }
        Ok(())
    }

    /// Fills `lines` with the distances of up to [`TOGETHER`](super::head::TOGETHER) queries to each row.
    pub(super) fn distances(&mut self, queries: Range<usize>, lines: &mut [T]) -> Result<()> {
        let mut probes = host::with_capacity(queries.len())?;
        for query in queries {
            probes.push(self.scorer.probe(query)?);
        }
        // Heads whose gains are products are added here, for all the queries at once.
        let head = self.index.head.as_ref().filter(|_| self.scorer.layout.lift.is_some_and(Lift::is_exact));
        let heads = scratch::collect(probes.iter_mut().map(|probe| head.and_then(|_| probe.head.take())))?;
        let mut head_gains = Vec::new();
        let rows = lines.len() / probes.len();
        for tile in &self.index.tiles {
            if let Some(head) = head {
                head.gains_together(
                    heads.iter().map(Option::as_ref),
                    tile.positions.clone(),
                    &mut head_gains,
                )?;
            }
            for (lane, (probe, line)) in probes.iter_mut().zip(lines.chunks_mut(rows)).enumerate() {
                self.scorer.accumulate(probe, tile, &mut self.sums);
                if heads[lane].is_some() {
                    self.sums.add_to_each(head_gains.iter().map(|gains| gains[lane]));
                }
                for group in 0..tile.groups().len() {
                    self.scorer.list(tile, group, Rows::MAX);
                    self.scorer.write(probe, &self.sums, tile, line)?;
                }
                self.sums.clear(self.scorer.layout.sums);
            }
        }
        Ok(())
    }

    /// Whether a row of a tile could have a key below the limit, whatever its values are.
    fn may_rank(&self, probe: &mut Probe, tile: &Tile, limit: Key) -> bool {
        let mut reach = probe.query.bound;
        if self.scorer.layout.unit_terms && probe.head.is_none() {
            let present =
                probe.cursors.iter_mut().map(|cursor| self.index.postings.reaches(cursor, &tile.positions));
            reach = present.filter(|&present| present).count() as f64;
        }
        self.scorer.best_key(probe, &tile.ranges, [Interval { low: -reach, high: reach }; MAX_SUMS]) < limit
    }

    /// Offers the rows of an accumulated tile that could rank, and clears its sums.
    fn examine(&mut self, mut turn: Turn, selection: &mut Collector) -> Result<()> {
        if turn.probe.head.is_none() && selection.needs_shared_entry() {
            turn.groups.keep(&self.sums.touched_groups());
        }
        self.drop_untouched(&mut turn, selection.limit);
        match self.scorer.layout.screen {
            _ if turn.groups.is_empty() => {}
            Some(screen) => {
                self.sums.tops(&mut self.tops);
                let most = if selection.k <= BEST_FIRST_LIST { FIRST_ROUND } else { MOST_GROUPS };
                if !self.screen(screen, &mut turn, most, selection)? {
                    self.drop_untouched(&mut turn, selection.limit);
                    self.screen(screen, &mut turn, MOST_GROUPS, selection)?;
                }
            }
            None => self.assess(&turn, selection)?,
        }
        self.sums.clear(self.scorer.layout.sums);
        Ok(())
    }

    /// If no row that shares nothing with the query can rank, keeps only the groups that it touched.
    #[inline]
    fn drop_untouched(&self, turn: &mut Turn, limit: Key) {
        let nothing = [Interval::point(0.0); MAX_SUMS];
        if turn.probe.head.is_none() && self.scorer.best_key(turn.probe, &turn.tile.ranges, nothing) >= limit
        {
            turn.only_touched = true;
            turn.groups.keep(&self.sums.touched_groups());
        }
    }

    /// For a metric without a screen: judges each group by intervals.
    fn assess(&mut self, turn: &Turn, selection: &mut Collector) -> Result<()> {
        let Self { scorer, index, sums, promising, .. } = self;
        let ranges = &index.summaries.groups[turn.tile.groups()];
        let best_key = |scorer: &Scorer<T>, group: usize| {
            scorer.best_key(turn.probe, &ranges[group], sums.ranges(group, scorer.layout.sums))
        };
        promising.clear();
        turn.groups.for_each(|group| {
            let key = best_key(scorer, group);
            promising.extend((key < selection.limit).then(|| key.with_row(group as u32)));
        });
        promising.sort_unstable();
        for key in promising.iter() {
            let group = key.row() as usize;
            if key.with_row(ranges[group].first_id) < selection.limit {
                let only_touched = turn.only_touched && scorer.layout.sums == 1;
                let rows = if only_touched { touched_rows(sums.of_group(group)) } else { Rows::MAX };
                scorer.list(turn.tile, group, rows);
                scorer.offer(turn.probe, sums, turn.tile, selection)?;
            }
        }
        Ok(())
    }

    /// For a metric with a screen: tests the groups against the bar, and then the rows of the `most`
    /// that promise most. Returns whether that was all.
    fn screen(
        &mut self,
        screen: Screen,
        turn: &mut Turn,
        most: usize,
        selection: &mut Collector,
    ) -> Result<bool> {
        let Self { scorer, index, sums, products, tops, promising } = self;
        let head = turn.probe.head.as_ref();
        let tile = TileView {
            tops,
            peaks: head.map_or(&[0.0; MOST_GROUPS], |_| products.peaks(turn.number)),
            conversion: head.map_or(Conversion::default(), |head| products.conversion(head)),
            envelopes: &index.envelopes[turn.tile.groups().start / BAND..],
        };
        let bar_for = |limit: Key| Bar::new(screen, &turn.probe.query, limit.cost(), Scorer::<T>::NARROW);
        let mut bar = bar_for(selection.limit);
        admitted_groups(&bar, &tile, &mut turn.groups);
        promising.clear();
        let best_first = selection.k <= BEST_FIRST_LIST;
        let cost = |group| if best_first { -tile.reach(&bar, group) } else { 0.0 };
        turn.groups.for_each(|group| promising.push(Key::new(cost(group), group as u32)));
        let is_all = promising.len() <= most;
        if !is_all {
            promising.select_nth_unstable(most);
            promising.truncate(most);
        }
        promising.sort_unstable();

        let mut room = [0.0; GROUP];
        for group in promising.iter().map(|key| key.row() as usize) {
            turn.groups.remove(group);
            if best_first && bar.rules_out(tile.reach(&bar, group)) {
                continue;
            }
            let in_index = turn.tile.groups().start + group;
            let field = |field: Option<usize>, otherwise| {
                field.map_or(otherwise, |field| index.summaries.of_group(field, in_index))
            };
            let view = GroupView {
                tail_gains: sums.of_group(group),
                head: index.head.as_ref().zip(head).map(|(head, query)| HeadBound {
                    products: products.of_group(head, turn.number, query, in_index, &mut room),
                    norms: head.norms(in_index),
                    conversion: tile.conversion,
                }),
                scales: field(screen.scale, &[1.0; GROUP]),
                offsets: field(screen.offset, &[0.0; GROUP]),
            };
            let mut rows = if tile.is_trusted(group) { admitted_rows(&bar, &view) } else { Rows::MAX };
            if rows.count_ones() >= LIKELY_TIES {
                rows = without_ties(scorer, turn, &view, in_index, rows, bar.margin, selection.limit);
            }
            scorer.list(turn.tile, group, rows);
            if scorer.is_due(selection) {
                scorer.offer(turn.probe, sums, turn.tile, selection)?;
                bar = bar_for(selection.limit);
            }
        }
        scorer.offer(turn.probe, sums, turn.tile, selection)?;
        Ok(is_all)
    }
}

/// Drops rows of a group that could at best tie with the limit, and would lose by their row numbers:
/// first those that share nothing with the query, and then all.
fn without_ties<T: Real>(
    scorer: &Scorer<T>,
    turn: &Turn,
    view: &GroupView,
    group: usize,
    mut rows: Rows,
    margin: f64,
    limit: Key,
) -> Rows {
    let ranges = &scorer.index.summaries.groups[group];
    let loses_with =
        |gain: f64| scorer.best_key(turn.probe, ranges, [Interval::point(gain); MAX_SUMS]) >= limit;
    let heads = scorer.index.head.as_ref().zip(turn.probe.head.as_ref());
    let touched =
        touched_rows(view.tail_gains) | heads.map_or(0, |(head, query)| head.sharing_rows(query, group));
    if rows & !touched != 0 && (turn.only_touched || loses_with(0.0)) {
        rows &= touched;
    }
    let most_gain = || view.most_gain_among(rows) + heads.map_or(0.0, |_| margin);
    if rows.count_ones() >= LIKELY_TIES && loses_with(most_gain()) { 0 } else { rows }
}
