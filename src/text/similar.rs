//! The similar spellings of some spellings, by one cosine search for each kind of trigrams.
//!
//! The device finds candidates in `f32`, with a margin. Their cosines are then computed again on the host in
//! `f64`, so they are the same on every device and in both directions.

use rayon::prelude::*;

use super::trigrams::Trigrams;
use crate::algebra::metric::Metric;
use crate::data::components::Components;
use crate::data::neighbors::HostNeighbors;
use crate::error::Result;
use crate::ops::index::cancellation::Cancellation;
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::search::Search;
use crate::runtime::device::Device;

/// Twice the error that a cosine distance may have in `f32`.
const MARGIN: f64 = 2.2e-4;

/// For each spelling, the lowest that a chain of similarities of `least` or more connects it to.
pub(super) fn groups(
    device: &Device,
    spellings: &[String],
    least: f64,
    cancellation: &Cancellation,
) -> Result<Vec<u32>> {
    // A similarity is a cosine that was rounded to `f32`, so it reaches `least` from halfway below.
    let least = least as f32;
    let radius = 1.0 - f64::from(least).midpoint(least.next_down().into());
    let mut components = Components::new(spellings.len())?;
    for Trigrams(rows) in Trigrams::both(spellings)? {
        NeighborIndex::new(&rows.to_device(device)?, Metric::Cosine)?.join_groups(
            radius,
            &mut components,
            cancellation,
        )?;
    }
    Ok(components.finish())
}

/// Spellings of the right list, rising, with their similarities.
pub(super) type Similar = Vec<(u32, f32)>;

/// A list for each spelling that was asked for. They are found as they are taken.
pub(super) type SimilarLists = Box<dyn Iterator<Item = Result<Similar>> + Send>;

pub(super) struct Finder {
    kinds: [(Trigrams, NeighborIndex<f32>); 2],
    search: Search,
    least: f32,
    cancellation: Cancellation,
}

impl Finder {
    /// Among the first `right` spellings, it finds those of `least` similarity or more. With `most`, it finds at
    /// least that many of the best, and may understate the similarity of any further ones.
    pub(super) fn new(
        device: &Device,
        spellings: Vec<String>,
        right: usize,
        least: f64,
        most: Option<usize>,
        cancellation: Cancellation,
    ) -> Result<Self> {
        let [joined, by_word] = Trigrams::both(&spellings)?;
        drop(spellings);
        let indexed = |trigrams: Trigrams| -> Result<_> {
            let rows = trigrams.0.slice_rows(0..right)?.cast()?.to_device(device)?;
            Ok((trigrams, NeighborIndex::new(&rows, Metric::Cosine)?))
        };
        let radius = 1.0 - least + MARGIN;
        let search = most.map_or(Search::within(radius), |most| Search::nearest(most).radius(radius));
        Ok(Self { kinds: [indexed(joined)?, indexed(by_word)?], search, least: least as f32, cancellation })
    }

    pub(super) fn find(&self, spellings: &[u32]) -> Result<SimilarLists> {
        let [joined, by_word] = self.kinds.each_ref().map(|kind| self.find_by(kind, spellings.to_vec()));
        let merge = |(one, other): (Result<Similar>, Result<Similar>)| {
            let mut both = [one?, other?].concat();
            both.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            both.dedup_by_key(|&mut (spelling, _)| spelling);
            Ok(both)
        };
        Ok(Box::new(joined?.zip(by_word?).map(merge)))
    }

    fn find_by(
        &self,
        (trigrams, index): &(Trigrams, NeighborIndex<f32>),
        spellings: Vec<u32>,
    ) -> Result<SimilarLists> {
        let queries = trigrams.0.select_rows(&spellings)?.cast()?.to_device(&index.device())?;
        let (trigrams, least) = (trigrams.clone(), self.least);
        let blocks = self.cancellation.watch(index.search_blocks(&queries, &self.search)?);
        let lists = blocks.flat_map(move |block| {
            match block.and_then(|(positions, found)| Ok((positions, found.to_host()?))) {
                Ok((positions, found)) => {
                    rescore(&trigrams, &spellings[positions], &found, least).map(Ok).collect()
                }
                Err(error) => vec![Err(error)],
            }
        });
        Ok(Box::new(lists))
    }
}

fn rescore(
    trigrams: &Trigrams,
    spellings: &[u32],
    candidates: &HostNeighbors<f32>,
    least: f32,
) -> impl IndexedParallelIterator<Item = Similar> {
    spellings.par_iter().enumerate().map(move |(query, &spelling)| {
        let scored = candidates.ids(query).iter().map(|&other| (other, trigrams.cosine(spelling, other)));
        scored.filter(|&(_, similarity)| similarity >= least).collect()
    })
}
