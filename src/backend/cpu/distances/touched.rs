//! The search for a query with few postings, which would spend its time in a [sweep](super::sweep) on tiles
//! and groups that it hardly touches.
//!
//! The rows that it touches are screened one by one. The others all have a gain of 0, so the best of them are
//! found by descending the tree of the rows' [ranges](super::summaries), the best branch first.

use super::accumulator::SparseAccumulator;
use super::ranking::{Collector, Key};
use super::scoring::{PreparedQuery, Scorer};
use super::screen::GainThreshold;
use super::summaries::{BRANCHES, Ranges};
use super::tuning::GROUP;
use crate::algebra::interval::Interval;
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::error::Result;

/// This many rows are scored together, before the threshold is brought up to date.
const SCORED_TOGETHER: usize = 4;

impl<T: Real> Scorer<'_, T> {
    /// Fills the collector of a query that has neither a head nor a dense column.
    pub(super) fn search_by_rows(
        &mut self,
        probe: &mut PreparedQuery,
        accumulator: &mut SparseAccumulator,
        collector: &mut Collector,
    ) -> Result<()> {
        let summaries = &self.index.summaries;
        let mut needed = self.needed(probe, collector);
        while accumulator.add_window(&self.index.postings, &mut probe.cursors, self.gains)? {
            for (position, gains) in accumulator.drain() {
                let position = position as usize;
                if self.may_reach(needed, position, gains[0])
                    && self.list_row(position, gains) >= SCORED_TOGETHER
                {
                    self.offer(probe, collector)?;
                    needed = self.needed(probe, collector);
                }
            }
        }
        self.offer(probe, collector)?;
        let root = summaries.root();
        if !collector.needs_shared_entry() && self.best_untouched(probe, needed, root, collector).is_some() {
            self.offer_untouched(probe, summaries.height(), 0, collector)?;
        }
        Ok(())
    }

    /// The gain that a row needs, if the metric has a screen.
    fn needed(&self, probe: &PreparedQuery, collector: &Collector) -> Option<GainThreshold> {
        let screen = self.layout.screen?;
        Some(GainThreshold::new(screen, &probe.query, collector.threshold.cost(), Self::NARROW))
    }

    #[inline(always)]
    fn may_reach(&self, needed: Option<GainThreshold>, position: usize, gain: f64) -> bool {
        let Some((needed, screen)) = needed.zip(self.layout.screen) else { return true };
        let field = |field: usize| self.index.summaries.field(field, position);
        !needed.rules_out_row(gain, screen.scale.map_or(1.0, field), screen.offset.map_or(0.0, field))
            || !self.index.summaries.is_trusted(position)
    }

    /// The best key that an untouched row in these ranges could have, if that could rank.
    fn best_untouched(
        &self,
        probe: &PreparedQuery,
        needed: Option<GainThreshold>,
        rows: &Ranges,
        collector: &Collector,
    ) -> Option<Key> {
        if needed
            .zip(self.layout.screen)
            .is_some_and(|(needed, screen)| needed.rules_out_untouched(screen, rows))
        {
            return None;
        }
        Some(self.best_key(probe, rows, [Interval::point(0.0); MAX_SUMS]))
            .filter(|&key| key < collector.threshold)
    }

    /// Offers the untouched rows below a node of the tree.
    fn offer_untouched(
        &mut self,
        probe: &PreparedQuery,
        level: usize,
        node: usize,
        collector: &mut Collector,
    ) -> Result<()> {
        let index = self.index;
        let needed = self.needed(probe, collector);
        if level == 0 {
            for position in (node * GROUP..index.ids.len()).take(GROUP) {
                if self.may_reach(needed, position, 0.0) {
                    self.list_row(position, [0.0; MAX_SUMS]);
                }
            }
            return self.offer_where(probe, collector, |direct, row| !direct.share_a_column(probe.row, row));
        }
        let mut branches = [None; BRANCHES];
        let below = index.summaries.level(level - 1).iter().enumerate().skip(node * BRANCHES);
        for (branch, (node, rows)) in branches.iter_mut().zip(below) {
            *branch = self.best_untouched(probe, needed, rows, collector).map(|key| (key, node));
        }
        branches.sort_unstable();
        for (key, node) in branches.into_iter().flatten() {
            if key < collector.threshold {
                self.offer_untouched(probe, level - 1, node, collector)?;
            }
        }
        Ok(())
    }
}
