//! Which candidates of two tables are links.
//!
//! A pair's *rival* is the mean similarity of the best other candidate of each of its records, and its *margin* is its own
//! similarity less half that. Pairs are taken greedily by margin, each row once. Doing that again without them gives *decoys*,
//! which show how false pairs score. The list is cut where its true pairs, less its false ones, are estimated to be most.

use std::iter::repeat_n;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::cells::DistinctRecords;
use super::{Cut, ScoredPair};
use crate::error::Result;
use crate::runtime::host::{self, GRAIN};
use crate::text::matches::Match;

const RIVAL_SHARE: f32 = 0.5;

/// The rival of a pair whose records have no other candidate.
const ASSUMED_RIVAL: f32 = 0.3;

/// A best candidate leads the second by more than that leads the third, so a decoy's lead is stretched by this power.
const STRETCH: f32 = 0.15;

/// Pairs below this quantile of the decoys are all taken to be false, which gives the number of false pairs for each decoy.
const SURELY_FALSE: f64 = 0.25;

/// So many more decoys lie evenly up to this margin. They decide for tables that are too small to have their own.
const ASSUMED_DECOYS: usize = 8;
const LARGEST_ASSUMED_MARGIN: f32 = 0.5;

/// Chance can make pairs stand out from the decoys too, but only by a little. So there are at most so many links for each that
/// has this margin.
const LINKS_PER_CLEAR_LINK: usize = 8;
const CLEAR_MARGIN: f32 = 0.45;

#[derive(Clone, Copy)]
struct Contender {
    pair: ScoredPair,
    rival: f32,
}

impl Contender {
    fn margin(self) -> f32 {
        self.pair.similarity - RIVAL_SHARE * self.rival
    }

    /// The margin that it would have as the best of false pairs. Its lead is that in the logarithm of 1 less the similarity.
    fn stretched_margin(self) -> f32 {
        let (lack, rivals_lack) = (1.0 - self.pair.similarity, 1.0 - self.rival);
        self.margin()
            + if lack < rivals_lack { lack * (1.0 - (lack / rivals_lack).powf(STRETCH)) } else { 0.0 }
    }
}

/// The two largest similarities of a record. Numbers that are not negative have the order of their bits.
#[derive(Default)]
struct TwoBest([AtomicU32; 2]);

impl TwoBest {
    /// Whatever the order of the offers, each one but the largest reaches the second place.
    fn offer(&self, similarity: f32) {
        let (bits, [best, second]) = (similarity.to_bits(), &self.0);
        if bits > second.load(Relaxed) {
            second.fetch_max(best.fetch_max(bits, Relaxed).min(bits), Relaxed);
        }
    }

    fn rival_of(&self, similarity: f32) -> f32 {
        let [best, second] = self.0.each_ref().map(|bits| f32::from_bits(bits.load(Relaxed)));
        if best == similarity { second } else { best }
    }
}

/// The links by left row, and the cut.
pub(super) fn choose(
    pairs: &[ScoredPair],
    records: &DistinctRecords,
    many: bool,
    min_similarity: Option<f64>,
) -> Result<(Vec<Match>, Cut)> {
    let mut contenders = by_margin(pairs, records.len(), many)?;
    if let Some(least) = min_similarity {
        // The similarities are in single precision, and one exactly at the limit is kept.
        contenders.retain(|own| own.pair.similarity >= least as f32);
    }
    let mut passed_over = host::with_capacity(contenders.len())?;
    let mut chosen = assign(contenders, records, many, |pair| passed_over.push(pair))?;
    let cut = match min_similarity {
        Some(least) => Cut::Similarity(least),
        None => {
            let decoys = assign(by_margin(&passed_over, records.len(), many)?, records, many, drop)?;
            chosen.truncate(count_worth_keeping(&chosen, &decoys));
            Cut::Margin(chosen.last().map_or(f64::INFINITY, |last| last.margin().into()))
        }
    };

    let (mut links, mut free) = (host::with_capacity(records.left_rows())?, FreeRows::new(records, many)?);
    for ScoredPair { ends, similarity } in chosen.into_iter().map(|own| own.pair) {
        let [lefts, rights] = ends.map(|end| free.rows_of(end));
        let rows =
            lefts.iter().zip(rights.iter().flat_map(|row| repeat_n(row, if many { lefts.len() } else { 1 })));
        links.extend(rows.map(|(&left, &right)| Match {
            left: left as usize,
            right: right as usize,
            similarity,
        }));
        free.take(ends);
    }
    links.par_sort_unstable_by_key(|link| link.left);
    Ok((links, cut))
}

/// If left rows may share a right one, they are no rivals of each other.
fn by_margin(pairs: &[ScoredPair], records: usize, many: bool) -> Result<Vec<Contender>> {
    let two_best = host::tabulate(records, |_| TwoBest::default())?;
    pairs.par_iter().with_min_len(GRAIN).for_each(|pair| {
        pair.ends.iter().for_each(|&end| two_best[end as usize].offer(pair.similarity));
    });
    let mut contenders = host::tabulate(pairs.len(), |at| {
        let pair = pairs[at];
        let other = |&end: &u32| two_best[end as usize].rival_of(pair.similarity);
        let others = pair.ends[..if many { 1 } else { 2 }].iter().map(other).filter(|&other| other > 0.0);
        let (sum, count) = others.fold((0.0, 0.0), |(sum, count), other| (sum + other, count + 1.0));
        Contender { pair, rival: if count > 0.0 { sum / count } else { ASSUMED_RIVAL } }
    })?;
    contenders
        .par_sort_unstable_by(|a, b| b.margin().total_cmp(&a.margin()).then(a.pair.ends.cmp(&b.pair.ends)));
    Ok(contenders)
}

/// Takes each pair in turn while both of its records have a row left.
fn assign(
    mut contenders: Vec<Contender>,
    records: &DistinctRecords,
    many: bool,
    mut pass_over: impl FnMut(ScoredPair),
) -> Result<Vec<Contender>> {
    let mut free = FreeRows::new(records, many)?;
    contenders.retain(|own| {
        let is_taken = free.take(own.pair.ends);
        if !is_taken {
            pass_over(own.pair);
        }
        is_taken
    });
    contenders.shrink_to_fit();
    Ok(contenders)
}

/// The rows of each record that are not linked yet. If left rows may share a right one, that stays free.
struct FreeRows<'a> {
    records: &'a DistinctRecords,
    counts: Vec<u32>,
    many: bool,
}

impl<'a> FreeRows<'a> {
    fn new(records: &'a DistinctRecords, many: bool) -> Result<Self> {
        let counts = host::tabulate(records.len(), |record| records.rows_of(record as u32).len() as u32)?;
        Ok(Self { records, counts, many })
    }

    fn rows_of(&self, record: u32) -> &'a [u32] {
        let rows = self.records.rows_of(record);
        &rows[rows.len() - self.counts[record as usize] as usize..]
    }

    /// Links as many rows of two records as it can, and says whether that was any.
    fn take(&mut self, ends: [u32; 2]) -> bool {
        let [left, right] = ends.map(|end| end as usize);
        let count = if self.many { self.counts[left] } else { self.counts[left].min(self.counts[right]) };
        if count > 0 {
            self.counts[left] -= count;
            self.counts[right] -= if self.many { 0 } else { count };
        }
        count > 0
    }
}

/// How many of the chosen pairs, which fall by margin, to keep.
fn count_worth_keeping(chosen: &[Contender], decoys: &[Contender]) -> usize {
    let assumed = (1..=ASSUMED_DECOYS).map(|at| LARGEST_ASSUMED_MARGIN * at as f32 / ASSUMED_DECOYS as f32);
    let mut decoys = Vec::from_iter(decoys.iter().map(|decoy| decoy.stretched_margin()).chain(assumed));
    decoys.sort_unstable_by(f32::total_cmp);
    let low_decoys = (SURELY_FALSE * decoys.len() as f64) as usize;
    let low_pairs = chosen.iter().filter(|own| own.margin() <= decoys[low_decoys]).count();
    let false_per_decoy = ((low_pairs + 1) as f64 / (low_decoys + 1) as f64).min(1.0);
    let gain = |(count, last): (usize, &Contender)| {
        let decoys_as_good = decoys.len() - decoys.partition_point(|&decoy| decoy < last.margin());
        (count as f64 - 2.0 * false_per_decoy * decoys_as_good as f64, count)
    };
    let most = LINKS_PER_CLEAR_LINK * chosen.partition_point(|own| own.margin() >= CLEAR_MARGIN);
    (1..=most).zip(chosen).map(gain).fold((0.0, 0), |best, own| if own.0 > best.0 { own } else { best }).1
}
