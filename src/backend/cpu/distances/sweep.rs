//! A batch of queries' pass over the tiles of the index. For each query and tile it accumulates the
//! tail, rules out what groups and rows it can, and scores the rest, the most promising first.

use std::ops::Range;

use super::accumulator::SparseAccumulator;
use super::cells::Conversion;
use super::groups::{BAND, GroupSet, MOST_GROUPS, RowBits};
use super::index::{InvertedIndex, Tile};
use super::products::Products;
use super::ranking::{Collector, Key};
use super::scoring::{PreparedQuery, Scorer};
use super::screen::{
    GainThreshold, GroupView, HeadBound, TileView, admitted_groups, admitted_rows, touched_rows,
};
use super::sums::Sums;
use super::tuning::GROUP;
use crate::algebra::hints::{Lift, Screen};
use crate::algebra::interval::Interval;
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::backend::cpu::scratch;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// If this many rows of a group pass the screen, they may tie with the threshold. The screen cannot
/// break ties, so the group is first judged as a whole, by its lowest row number.
const LIKELY_TIES: u32 = 8;

/// Once this many of a tile's best groups are scored, the others are screened again before they are sorted.
const FIRST_ROUND: usize = 16;

/// A longer list takes a tile's groups in their own order, which is kinder to the cache, as one tile
/// changes its threshold little.
const BEST_FIRST_LIST: usize = 100;

/// One thread's scratch for the index.
pub(super) struct Sweep<'a, T> {
    pub(super) scorer: Scorer<'a, T>,
    index: &'a InvertedIndex,
    sums: Box<Sums>,
    accumulator: SparseAccumulator,
    products: Products,
    tops: [f64; MOST_GROUPS],
    /// Groups of a tile, each as the row of a key that orders them by their bounds.
    promising: Vec<Key>,
}

/// One query's visit to one tile.
struct TileVisit<'a> {
    probe: &'a PreparedQuery,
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
            accumulator: SparseAccumulator::default(),
            products: Products::default(),
            tops: [0.0; MOST_GROUPS],
            promising: host::with_capacity(MOST_GROUPS)?,
        })
    }

    pub(super) fn goes_by_rows(&self, probe: &PreparedQuery, collector: &Collector) -> bool {
        let postings = self.index.postings.remaining(&probe.cursors);
        probe.head.is_none() && self.index.by_rows.admit(postings, collector.needs_shared_entry())
    }

    /// Offers the collectors the rows of every `step`-th group, where the step divides a band. A query that
    /// [goes by rows](super::touched) is offered all.
    pub(super) fn pass(&mut self, all: &mut [&mut Collector], step: usize) -> Result<()> {
        let index = self.index;
        let mut probes = host::with_capacity(all.len())?;
        let mut collectors = host::with_capacity(all.len())?;
        for collector in all {
            let mut probe = self.scorer.probe(collector.query)?;
            if self.goes_by_rows(&probe, collector) {
                self.scorer.search_by_rows(&mut probe, &mut self.accumulator, collector)?;
            } else {
                probes.push(probe);
                collectors.push(&mut **collector);
            }
        }
        if probes.is_empty() {
            return Ok(());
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
                    .filter(|&at| self.may_rank(&mut probes[at], tile, collectors[at].threshold)),
            );
            if let Some(head) = &index.head {
                let heads = active.iter().filter_map(|&number| Some((number, probes[number].head.as_ref()?)));
                self.products.multiply(head, tile.groups(), &groups, &scratch::collect(heads)?);
            }
            for &number in &active {
                self.scorer.accumulate(&mut probes[number], tile, &mut self.sums);
                let visit = TileVisit { probe: &probes[number], number, tile, groups, only_touched: false };
                self.examine(visit, collectors[number])?;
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
                    self.scorer.list(&self.sums, tile, group, RowBits::MAX);
                    self.scorer.write(probe, line)?;
                }
                self.sums.clear(self.scorer.layout.sums);
            }
        }
        Ok(())
    }

    /// Whether a row of a tile could have a key below the threshold, whatever its values are.
    fn may_rank(&self, probe: &mut PreparedQuery, tile: &Tile, threshold: Key) -> bool {
        let mut reach = probe.query.bound;
        if self.scorer.layout.unit_terms && probe.head.is_none() {
            let present =
                probe.cursors.iter_mut().map(|cursor| self.index.postings.reaches(cursor, &tile.positions));
            reach = present.filter(|&present| present).count() as f64;
        }
        self.scorer.best_key(probe, &tile.ranges, [Interval { low: -reach, high: reach }; MAX_SUMS])
            < threshold
    }

    /// Offers the rows of an accumulated tile that could rank, and clears its sums.
    fn examine(&mut self, mut visit: TileVisit, collector: &mut Collector) -> Result<()> {
        if visit.probe.head.is_none() && collector.needs_shared_entry() {
            visit.groups.keep(&self.sums.touched_groups());
        }
        self.drop_untouched(&mut visit, collector.threshold);
        match self.scorer.layout.screen {
            _ if visit.groups.is_empty() => {}
            Some(screen) => {
                self.sums.tops(&mut self.tops);
                let most = if collector.k <= BEST_FIRST_LIST { FIRST_ROUND } else { MOST_GROUPS };
                if !self.screen(screen, &mut visit, most, collector)? {
                    self.drop_untouched(&mut visit, collector.threshold);
                    self.screen(screen, &mut visit, MOST_GROUPS, collector)?;
                }
            }
            None => self.assess(&visit, collector)?,
        }
        self.sums.clear(self.scorer.layout.sums);
        Ok(())
    }

    /// If no row that shares nothing with the query can rank, keeps only the groups that it touched.
    #[inline]
    fn drop_untouched(&self, visit: &mut TileVisit, threshold: Key) {
        let nothing = [Interval::point(0.0); MAX_SUMS];
        if visit.probe.head.is_none()
            && self.scorer.best_key(visit.probe, &visit.tile.ranges, nothing) >= threshold
        {
            visit.only_touched = true;
            visit.groups.keep(&self.sums.touched_groups());
        }
    }

    /// For a metric without a screen: judges each group by intervals.
    fn assess(&mut self, visit: &TileVisit, collector: &mut Collector) -> Result<()> {
        let Self { scorer, index, sums, promising, .. } = self;
        let ranges = &index.summaries.groups[visit.tile.groups()];
        let best_key = |scorer: &Scorer<T>, group: usize| {
            scorer.best_key(visit.probe, &ranges[group], sums.ranges(group, scorer.layout.sums))
        };
        promising.clear();
        visit.groups.for_each(|group| {
            let key = best_key(scorer, group);
            promising.extend((key < collector.threshold).then(|| key.with_row(group as u32)));
        });
        promising.sort_unstable();
        for key in promising.iter() {
            let group = key.row() as usize;
            if key.with_row(ranges[group].first_id) < collector.threshold {
                let only_touched = visit.only_touched && scorer.layout.sums == 1;
                let rows = if only_touched { touched_rows(sums.of_group(group)) } else { RowBits::MAX };
                scorer.list(sums, visit.tile, group, rows);
                scorer.offer(visit.probe, collector)?;
            }
        }
        Ok(())
    }

    /// For a metric with a screen: tests the groups against the threshold, and then the rows of the `most`
    /// with the best bounds. Returns whether that was all.
    fn screen(
        &mut self,
        screen: Screen,
        visit: &mut TileVisit,
        most: usize,
        collector: &mut Collector,
    ) -> Result<bool> {
        let Self { scorer, index, sums, products, tops, promising, .. } = self;
        let head = visit.probe.head.as_ref();
        let tile = TileView {
            tops,
            peaks: head.map_or(&[0.0; MOST_GROUPS], |_| products.peaks(visit.number)),
            conversion: head.map_or(Conversion::default(), |head| products.conversion(head)),
            envelopes: &index.envelopes[visit.tile.groups().start / BAND..],
        };
        let needed_for = |threshold: Key| {
            GainThreshold::new(screen, &visit.probe.query, threshold.cost(), Scorer::<T>::NARROW)
        };
        let mut needed = needed_for(collector.threshold);
        admitted_groups(&needed, &tile, &mut visit.groups);
        promising.clear();
        let best_first = collector.k <= BEST_FIRST_LIST;
        let cost = |group| if best_first { -tile.reach(&needed, group) } else { 0.0 };
        visit.groups.for_each(|group| promising.push(Key::new(cost(group), group as u32)));
        let is_all = promising.len() <= most;
        if !is_all {
            promising.select_nth_unstable(most);
            promising.truncate(most);
        }
        promising.sort_unstable();

        let mut room = [0.0; GROUP];
        for group in promising.iter().map(|key| key.row() as usize) {
            visit.groups.remove(group);
            if best_first && needed.rules_out(tile.reach(&needed, group)) {
                continue;
            }
            let in_index = visit.tile.groups().start + group;
            let field = |field: Option<usize>, otherwise| {
                field.map_or(otherwise, |field| index.summaries.of_group(field, in_index))
            };
            let view = GroupView {
                tail_gains: sums.of_group(group),
                head: index.head.as_ref().zip(head).map(|(head, query)| HeadBound {
                    products: products.of_group(head, visit.number, query, in_index, &mut room),
                    norms: head.norms(in_index),
                    conversion: tile.conversion,
                }),
                scales: field(screen.scale, &[1.0; GROUP]),
                offsets: field(screen.offset, &[0.0; GROUP]),
            };
            let mut rows = if tile.is_trusted(group) { admitted_rows(&needed, &view) } else { RowBits::MAX };
            if rows.count_ones() >= LIKELY_TIES {
                rows = without_ties(scorer, visit, &view, in_index, rows, needed.margin, collector.threshold);
            }
            scorer.list(sums, visit.tile, group, rows);
            if scorer.is_due(collector) {
                scorer.offer(visit.probe, collector)?;
                needed = needed_for(collector.threshold);
            }
        }
        scorer.offer(visit.probe, collector)?;
        Ok(is_all)
    }
}

/// Drops rows of a group that could at best tie with the threshold, and would lose by their row numbers:
/// first those that share nothing with the query, and then all.
fn without_ties<T: Real>(
    scorer: &Scorer<T>,
    visit: &TileVisit,
    view: &GroupView,
    group: usize,
    mut rows: RowBits,
    margin: f64,
    threshold: Key,
) -> RowBits {
    let ranges = &scorer.index.summaries.groups[group];
    let loses_with =
        |gain: f64| scorer.best_key(visit.probe, ranges, [Interval::point(gain); MAX_SUMS]) >= threshold;
    let heads = scorer.index.head.as_ref().zip(visit.probe.head.as_ref());
    let touched =
        touched_rows(view.tail_gains) | heads.map_or(0, |(head, query)| head.sharing_rows(query, group));
    if rows & !touched != 0 && (visit.only_touched || loses_with(0.0)) {
        rows &= touched;
    }
    let most_gain = || view.most_gain_among(rows) + heads.map_or(0.0, |_| margin);
    if rows.count_ones() >= LIKELY_TIES && loses_with(most_gain()) { 0 } else { rows }
}
