//! A batch of queries' pass over the tiles of the index. For each query and tile it accumulates the
//! tail, rules out what groups and rows it can, and scores the rest.

use std::ops::Range;

use super::gemm::Products;
use super::head::CosineScale;
use super::index::Index;
use super::lists::Searcher;
use super::ranking::{Key, Selection};
use super::scoring::{Probe, Scorer};
use super::scratch;
use super::screen::{Bar, GroupView, HeadBound, Rows, admitted_rows, each_bit, touched_rows};
use super::sums::{Groups, Sums};
use super::tuning::{GROUP, GROUPS_PER_TILE};
use crate::algebra::hints::Screen;
use crate::algebra::interval::Interval;
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;
use crate::error::Result;

/// If this many rows of a group pass the screen, they may tie with the limit. The screen cannot
/// break ties, so the group is first judged as a whole, by its lowest row number.
const LIKELY_TIES: u32 = 4;

/// One thread's scratch for the index.
pub(super) struct Sweep<'a, T> {
    pub(super) scorer: Scorer<'a, T>,
    index: &'a Index,
    sums: Box<Sums>,
    /// The heads' products by a matrix product, if the index has them made that way.
    products: Products,
}

impl<T: Real> Searcher for Sweep<'_, T> {
    fn search(&mut self, selections: &mut [Selection]) -> Result<()> {
        let mut probes = Vec::new();
        for selection in &*selections {
            scratch::push(&mut probes, self.scorer.probe(selection.query)?)?;
        }
        let gemm_head =
            self.index.head.as_ref().filter(|_| self.index.by_gemm && probes.len() >= FEWEST_FOR_GEMM);
        if let Some(head) = gemm_head {
            self.products.start_batch(head, probes.iter().map(|probe| probe.head.as_ref()))?;
        }
        for tile in 0..self.index.summaries.tiles.len() {
            let mut is_multiplied = false;
            for (number, (probe, selection)) in probes.iter_mut().zip(&mut *selections).enumerate() {
                if !self.may_rank(probe, tile, selection.limit) {
                    continue;
                }
                if let Some(head) = gemm_head.filter(|_| !is_multiplied) {
                    self.products.multiply(head, tile, self.groups(tile).len());
                    is_multiplied = true;
                }
                self.scorer.accumulate(probe, tile, &mut self.sums);
                let groups = self.hopeful_groups(probe, tile, selection.limit);
                match self.scorer.layout.screen {
                    _ if groups.bits == 0 => {}
                    Some(screen) => {
                        self.screen(screen, probe, groups, gemm_head.map(|_| number), selection)?
                    }
                    None => self.assess(probe, groups, selection)?,
                }
                self.sums.clear(self.scorer.layout.sums);
            }
        }
        Ok(())
    }
}

/// A smaller batch does not repay the packing that a matrix product starts with.
const FEWEST_FOR_GEMM: usize = 6;

/// Some groups of one tile.
#[derive(Clone, Copy)]
struct Hopeful {
    /// The tile's first group.
    first: usize,
    bits: Groups,
    /// Whether rows that share nothing with the query are ruled out.
    only_touched: bool,
}

impl<'a, T: Real> Sweep<'a, T> {
    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>, index: &'a Index) -> Result<Self> {
        let scorer = Scorer::new(queries, corpus, index);
        Ok(Self { scorer, index, sums: scratch::zeroed_box()?, products: Products::default() })
    }

    /// Fills `line` with the query's distance to each row.
    pub(super) fn distances(&mut self, query: usize, line: &mut [T]) -> Result<()> {
        let mut probe = self.scorer.probe(query)?;
        for tile in 0..self.index.summaries.tiles.len() {
            self.scorer.accumulate(&mut probe, tile, &mut self.sums);
            self.groups(tile).try_for_each(|group| self.scorer.write(&probe, &self.sums, group, line))?;
            self.sums.clear(self.scorer.layout.sums);
        }
        Ok(())
    }

    fn groups(&self, tile: usize) -> Range<usize> {
        tile * GROUPS_PER_TILE..self.index.summaries.groups.len().min((tile + 1) * GROUPS_PER_TILE)
    }

    /// Whether a row of a tile could have a key below the limit, whatever its values are.
    fn may_rank(&self, probe: &mut Probe, tile: usize, limit: Key) -> bool {
        let mut reach = probe.query.bound;
        if self.scorer.layout.unit_terms && probe.head.is_none() {
            let present = probe.cursors.iter_mut().map(|cursor| self.index.postings.reaches(cursor, tile));
            reach = present.filter(|&present| present).count() as f64;
        }
        let anything = [Interval { low: -reach, high: reach }; MAX_SUMS];
        self.scorer.best_key(probe, &self.index.summaries.tiles[tile], anything) < limit
    }

    /// All groups of an accumulated tile or, if no other can rank, those that the query touched.
    fn hopeful_groups(&self, probe: &Probe, tile: usize, limit: Key) -> Hopeful {
        let groups = self.groups(tile);
        let nothing = [Interval::point(0.0); MAX_SUMS];
        let only_touched = probe.head.is_none()
            && self.scorer.best_key(probe, &self.index.summaries.tiles[tile], nothing) >= limit;
        let all = Groups::MAX >> (Groups::BITS as usize - groups.len());
        let bits = if only_touched { all & self.sums.touched_groups() } else { all };
        Hopeful { first: groups.start, bits, only_touched }
    }

    /// For a metric without a screen: judges each group by intervals, and scores the most promising
    /// first, so that the limit tightens early.
    fn assess(&mut self, probe: &Probe, groups: Hopeful, selection: &mut Selection) -> Result<()> {
        let mut promising = [(selection.limit, 0); GROUPS_PER_TILE];
        let mut count = 0;
        for group in each_bit(groups.bits) {
            let gains = self.sums.ranges(group, self.scorer.layout.sums);
            let key = self.scorer.best_key(probe, &self.index.summaries.groups[groups.first + group], gains);
            promising[count] = (key, group);
            count += usize::from(key < selection.limit);
        }
        promising[..count].sort_unstable();
        for &(key, group) in &promising[..count] {
            if key < selection.limit {
                let only_touched = groups.only_touched && self.scorer.layout.sums == 1;
                let rows = if only_touched { touched_rows(self.sums.of_group(group)) } else { Rows::MAX };
                self.scorer.offer(probe, &self.sums, groups.first + group, rows, selection)?;
            }
        }
        Ok(())
    }

    /// For a metric with a screen. `multiplied` is the query's number in the batch's matrix product.
    fn screen(
        &mut self,
        screen: Screen,
        probe: &Probe,
        groups: Hopeful,
        multiplied: Option<usize>,
        selection: &mut Selection,
    ) -> Result<()> {
        let Self { scorer, index, sums, products } = self;
        let mut tops = [0.0; GROUPS_PER_TILE];
        sums.tops(&mut tops);
        let heads = index.head.as_ref().zip(probe.head.as_ref());
        let head_norm = heads.map_or(0.0, |(_, query)| query.norm);
        let cosines =
            heads.map(|(_, query)| if multiplied.is_some() { query.wide_scale() } else { query.scale() });
        let scale = cosines.map_or(CosineScale { unit: 0.0, error: 0.0 }, |scale| CosineScale {
            unit: scale.unit * head_norm,
            error: scale.error * head_norm,
        });
        let bar_for = |limit: Key| Bar::new(screen, &probe.query, limit.cost(), Scorer::<T>::NARROW);
        let mut bar = bar_for(selection.limit);
        let mut own_products = [0.0; GROUP];

        let envelopes = &index.envelopes[groups.first..];
        for in_tile in each_bit(groups.bits) {
            let envelope = &envelopes[in_tile];
            if !bar.admits(tops[in_tile] + head_norm * envelope.norm, envelope) {
                continue;
            }
            let group = groups.first + in_tile;
            let head = heads.map(|(head, query)| {
                let products = match multiplied {
                    Some(number) => &products.of_query(number)[in_tile],
                    None => {
                        query.products(head.cells(group), &mut own_products);
                        &own_products
                    }
                };
                HeadBound { products, norms: head.norms(group), scale }
            });
            let view = GroupView {
                tail_gains: sums.of_group(in_tile),
                head,
                scales: screen.scale.map_or(&[1.0; GROUP], |field| index.summaries.of_group(field, group)),
                offsets: screen.offset.map_or(&[0.0; GROUP], |field| index.summaries.of_group(field, group)),
            };
            let mut rows = if envelope.norm.is_nan() { Rows::MAX } else { admitted_rows(&bar, &view) };
            if rows != 0 && groups.only_touched {
                rows &= touched_rows(view.tail_gains);
            }
            if rows == 0 {
                continue;
            }
            if rows.count_ones() >= LIKELY_TIES {
                let most = view.most_gain_among(rows) + if heads.is_some() { bar.margin } else { 0.0 };
                let gains = [Interval::point(most); MAX_SUMS];
                if scorer.best_key(probe, &index.summaries.groups[group], gains) >= selection.limit {
                    continue;
                }
            }
            let limit = selection.limit;
            scorer.offer(probe, sums, group, rows, selection)?;
            if selection.limit != limit {
                bar = bar_for(selection.limit);
            }
        }
        Ok(())
    }
}
