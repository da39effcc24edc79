//! Which candidates of two tables are links.
//!
//! A pair's *rival* is the mean similarity of the best other candidate of each of its records, and its *margin* is its own
//! similarity less half that. Pairs are taken greedily by margin, each row once. Doing that again without them gives *decoys*,
//! which show how false pairs score. The list is cut where its true pairs, less its false ones, are estimated to be most.

use rayon::prelude::*;

use super::cells::DistinctRecords;
use super::{Cut, ScoredPair};
use crate::error::Result;
use crate::runtime::host;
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

/// The links by left row, and the cut.
pub(super) fn choose(
    pairs: &[ScoredPair],
    records: &DistinctRecords,
    many: bool,
    min_similarity: Option<f64>,
) -> Result<(Vec<Match>, Cut)> {
    let mut contenders = by_margin(pairs, records.len(), many)?;
    // The similarities are in single precision, and one exactly at the limit is kept.
    contenders.retain(|own| min_similarity.is_none_or(|least| own.pair.similarity >= least as f32));
    let (mut chosen, passed_over) = assign(&contenders, records, many, |_, _| {})?;
    let cut = match min_similarity {
        Some(least) => Cut::Similarity(least),
        None => {
            let (decoys, _) =
                assign(&by_margin(&passed_over, records.len(), many)?, records, many, |_, _| {})?;
            chosen.truncate(count_worth_keeping(&chosen, &decoys));
            Cut::Margin(chosen.last().map_or(f64::INFINITY, |last| last.margin().into()))
        }
    };
    let mut links = host::with_capacity(records.left_rows())?;
    assign(&chosen, records, many, |[left, right], similarity| {
        links.push(Match { left, right, similarity })
    })?;
    links.par_sort_unstable_by_key(|link| link.left);
    Ok((links, cut))
}

/// If left rows may share a right one, they are no rivals of each other.
fn by_margin(pairs: &[ScoredPair], records: usize, many: bool) -> Result<Vec<Contender>> {
    let mut two_best = host::zeros::<[f32; 2]>(records)?;
    for &ScoredPair { ends, similarity } in pairs {
        for end in ends {
            let [best, second] = &mut two_best[end as usize];
            (*best, *second) = (best.max(similarity), second.max(best.min(similarity)));
        }
    }
    let mut contenders = host::tabulate(pairs.len(), |at| {
        let pair = pairs[at];
        let other =
            |&end: &u32| two_best[end as usize][usize::from(two_best[end as usize][0] == pair.similarity)];
        let others = pair.ends[..if many { 1 } else { 2 }].iter().map(other).filter(|&other| other > 0.0);
        let (sum, count) = others.fold((0.0, 0.0), |(sum, count), other| (sum + other, count + 1.0));
        Contender { pair, rival: if count > 0.0 { sum / count } else { ASSUMED_RIVAL } }
    })?;
    contenders
        .par_sort_unstable_by(|a, b| b.margin().total_cmp(&a.margin()).then(a.pair.ends.cmp(&b.pair.ends)));
    Ok(contenders)
}

/// Takes each pair in turn while both of its records have a row left, and tells `link` of those rows and their similarity.
/// Gives the pairs that it took, and the others.
fn assign(
    contenders: &[Contender],
    records: &DistinctRecords,
    many: bool,
    mut link: impl FnMut([usize; 2], f32),
) -> Result<(Vec<Contender>, Vec<ScoredPair>)> {
    let mut used = host::zeros::<u32>(records.len())?;
    let (mut taken, mut others) =
        (host::with_capacity(records.len())?, host::with_capacity(contenders.len())?);
    for &contender in contenders {
        let ScoredPair { ends, similarity } = contender.pair;
        let [lefts, rights] = ends.map(|end| &records.rows_of(end)[used[end as usize] as usize..]);
        let count = if many { lefts.len() } else { lefts.len().min(rights.len()) };
        (0..count).for_each(|at| {
            link([lefts[at] as usize, rights[if many { 0 } else { at }] as usize], similarity)
        });
        ends[..if many { 1 } else { 2 }].iter().for_each(|&end| used[end as usize] += count as u32);
        if count > 0 { taken.push(contender) } else { others.push(contender.pair) }
    }
    Ok((taken, others))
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
