//! The groups of one table, by average linkage over the candidate pairs.
//!
//! The cut lies in the valley between the similarities that join unrelated records and those that join copies. Both are seen in
//! a maximum spanning forest of the pairs, which has one edge for each record, however large the groups are.

use std::collections::{BinaryHeap, HashSet};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use super::ScoredPair;
use super::candidates::{CandidateSearch, NEIGHBORS};
use super::cells::DistinctRecords;
use super::similarity::{Comparer, Probe};
use crate::data::components::Components;
use crate::error::Result;
use crate::runtime::host;

/// Similarities are counted in so many bins, and smoothed over about so many.
const BINS: usize = 100;
const BANDWIDTH: f64 = 4.0;

/// The cut lies in this range of bins. It is drawn to the usual one: a valley this far from there must be e times as empty.
const CUTS: std::ops::RangeInclusive<usize> = 40..=90;
const USUAL_CUT: f64 = 50.0;
const PULL: f64 = 22.0;

/// A forest of so many edges has at least this share of them between unrelated records.
const MANY_EDGES: usize = 50;
const LEAST_UNRELATED: f64 = 0.05;

/// The similarity of two groups is the mean over so many members of each.
const SAMPLED_MEMBERS: usize = 6;

/// The lowest row of each row's group, and the cut.
pub(super) fn groups(
    search: &CandidateSearch,
    records: &DistinctRecords,
    min_similarity: Option<f64>,
) -> Result<(Vec<usize>, f64)> {
    let (comparer, all) = (search.comparer, Vec::from_iter(0..records.len() as u32));
    let mut pairs = search.between(&all, &all)?;
    pairs.par_sort_unstable_by(|a, b| b.similarity.total_cmp(&a.similarity).then(a.ends.cmp(&b.ends)));
    let cut = min_similarity.map_or_else(|| valley(&pairs, all.len()), Ok)?;

    let members =
        host::tabulate(all.len(), |record| Members { count: 1, lowest: [record as u32; SAMPLED_MEMBERS] })?;
    let mut linkage = Linkage { comparer, cut: cut as f32, groups: Components::new(all.len())?, members };
    // The members of a large group may have found only each other, so one of each searches again among those of the others.
    while linkage.merge(&pairs)? {
        let is_large = |record: &u32| linkage.members[*record as usize].count as usize > NEIGHBORS / 2;
        let large = Vec::from_iter(all.iter().copied().filter(is_large));
        pairs = search.between(&large, &large)?;
    }

    let mut rows = Components::new(records.left_rows())?;
    comparer.with_probe(|probe| {
        for &record in &all {
            let (own, lowest) = (records.rows_of(record), linkage.groups.lowest(record));
            // Rows that hold only common words need not be the same thing, even if they are equal.
            if lowest != record
                || linkage.members[record as usize].count > 1
                || comparer.similarity(probe, [record; 2]) >= cut as f32
            {
                own.iter().for_each(|&row| rows.join(row, records.rows_of(lowest)[0]));
            }
        }
        Ok(())
    })?;
    Ok((rows.finish().into_iter().map(|row| row as usize).collect(), cut))
}

/// The pairs fall by similarity.
fn valley(pairs: &[ScoredPair], records: usize) -> Result<f64> {
    let (mut forest, mut counts) = (Components::new(records)?, [0usize; BINS + 1]);
    for &ScoredPair { ends: [one, other], similarity } in pairs {
        if forest.lowest(one) != forest.lowest(other) {
            forest.join(one, other);
            counts[(similarity * BINS as f32).round() as usize] += 1;
        }
    }
    // Records that are no candidates of each other are unrelated.
    let edges = records.saturating_sub(1);
    counts[0] += edges - counts.iter().sum::<usize>();

    let leaves_enough = |&cut: &usize| {
        edges < MANY_EDGES || counts[..cut].iter().sum::<usize>() as f64 >= LEAST_UNRELATED * edges as f64
    };
    let cost = |cut: usize| {
        let nearness = |bin: usize| (-((bin as f64 - cut as f64) / BANDWIDTH).powi(2) / 2.0).exp();
        let near: f64 = counts.iter().enumerate().map(|(bin, &count)| count as f64 * nearness(bin)).sum();
        (near + 1.0).ln() + ((cut as f64 - USUAL_CUT) / PULL).powi(2)
    };
    let cut = CUTS
        .filter(leaves_enough)
        .min_by(|&one, &other| cost(one).total_cmp(&cost(other)))
        .unwrap_or(*CUTS.end());
    Ok(cut as f64 / BINS as f64)
}

/// The records of a group. Their numbers are in random order, so the lowest are a fair sample.
#[derive(Clone, Copy)]
struct Members {
    count: u32,
    lowest: [u32; SAMPLED_MEMBERS],
}

impl Members {
    fn sample(&self) -> &[u32] {
        &self.lowest[..SAMPLED_MEMBERS.min(self.count as usize)]
    }
}

struct Linkage<'a> {
    comparer: &'a Comparer<'a>,
    cut: f32,
    groups: Components,
    /// They stand with the lowest record of each group, and the others have none.
    members: Vec<Members>,
}

impl Linkage<'_> {
    /// Joins the most similar two groups that a pair connects, again and again. Says whether it joined any.
    fn merge(&mut self, pairs: &[ScoredPair]) -> Result<bool> {
        // Each has the bits of its similarity, and the sizes of the groups that this was found for.
        let edges = pairs.iter().filter(|pair| pair.similarity >= self.cut);
        let mut queue =
            BinaryHeap::from_iter(edges.map(|pair| (pair.similarity.to_bits(), pair.ends, [1; 2])));
        let (mut compared, mut has_joined) = (HashSet::with_hasher(Xxh3DefaultBuilder), false);
        self.comparer.with_probe(|probe| {
            while let Some((_, ends, known_sizes)) = queue.pop() {
                let mut ends = ends.map(|end| self.groups.lowest(end));
                ends.sort_unstable();
                let sizes = ends.map(|end| self.members[end as usize].count);
                if ends[0] == ends[1] {
                    continue;
                } else if sizes.iter().sum::<u32>() == known_sizes.iter().sum() {
                    self.join(ends);
                    has_joined = true;
                } else if compared.insert((ends, sizes)) {
                    let similarity = self.mean_similarity(probe, ends);
                    queue.extend((similarity >= self.cut).then_some((similarity.to_bits(), ends, sizes)));
                }
            }
            Ok(has_joined)
        })
    }

    fn mean_similarity(&self, probe: &mut Probe, ends: [u32; 2]) -> f32 {
        let mut samples = ends.map(|end| self.members[end as usize].sample());
        samples.sort_by_key(|sample| sample.len());
        let pairs = samples[0].iter().flat_map(|&one| samples[1].iter().map(move |&other| [one, other]));
        pairs.map(|pair| self.comparer.similarity(probe, pair)).sum::<f32>()
            / (samples[0].len() * samples[1].len()) as f32
    }

    fn join(&mut self, [lower, higher]: [u32; 2]) {
        let [kept, other] = [lower, higher].map(|end| self.members[end as usize]);
        let mut both = [kept.sample(), other.sample()].concat();
        both.sort_unstable();
        let lowest = std::array::from_fn(|at| both[at.min(both.len() - 1)]);
        self.members[lower as usize] = Members { count: kept.count + other.count, lowest };
        self.members[higher as usize].count = 0;
        self.groups.join(lower, higher);
    }
}
