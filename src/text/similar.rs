//! The similar spellings of some spellings, by one cosine search for each kind of trigrams.
//!
//! The device finds candidates in `f32`, with a margin. Their cosines are then computed again on the host in
//! `f64`, so they are the same on every device and in both directions. That starts from the two texts, which take a
//! tenth of the memory of their rows.

use std::sync::Arc;

use rayon::prelude::*;

use super::terms::Analyzer;
use super::texts::Texts;
use super::vectorizer::{TextRow, Vectorizer, VectorizerOptions};
use crate::algebra::metric::Metric;
use crate::algebra::number::Real;
use crate::data::components::Components;
use crate::data::compressed::Csr;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::ops::index::cancellation::Cancellation;
use crate::ops::index::neighbor_index::NeighborIndex;
use crate::ops::index::options::IndexOptions;
use crate::ops::index::queries::Queries;
use crate::ops::index::search::Search;
use crate::runtime::device::Device;

/// Twice the error that a cosine distance may have in `f32`.
const MARGIN: f64 = 2.2e-4;

/// The trigrams of the joined name, which spacing does not change, and those of each word, which order does not.
const ANALYZERS: [Analyzer; 2] = [Analyzer::JoinedCharacters, Analyzer::WordCharacters];

/// Gives the device, which may have been starting meanwhile.
pub(super) type OpenDevice<'a> = &'a dyn Fn() -> Result<Device>;

/// Gives `work` the vectorizer and the rows of each kind of trigrams, on the device.
fn for_each_kind<T: Real>(
    spellings: &Texts,
    open: OpenDevice,
    mut work: impl FnMut(Vectorizer, Csr<T>) -> Result<()>,
) -> Result<()> {
    let texts = spellings.to_slices()?;
    let mut opened = None;
    for analyzer in ANALYZERS {
        let (vectorizer, rows) =
            VectorizerOptions::new(analyzer, 3..=3).unfolded().fit_transform::<T>(&texts)?;
        let device = opened.take().map_or_else(open, Ok)?;
        // The rows on the host are freed before the work.
        let rows = { rows }.to_device(&device)?;
        work(vectorizer, rows)?;
        opened = Some(device);
    }
    Ok(())
}

/// A join needs no postings, so they are built only if another search is chosen.
fn index_of<T: Real>(rows: &Csr<T>) -> Result<NeighborIndex<T>> {
    IndexOptions::new(&rows.device()).lazy().build(rows, Metric::Cosine)
}

/// For each spelling, the lowest that a chain of similarities of `least` or more connects it to.
pub(super) fn groups(
    open: OpenDevice,
    spellings: &Texts,
    least: f64,
    cancellation: &Cancellation,
) -> Result<Vec<u32>> {
    // A similarity is a cosine that was rounded to `f32`, so it reaches `least` from halfway below.
    let least = least as f32;
    let radius = 1.0 - f64::from(least).midpoint(least.next_down().into());
    let mut components = Components::new(spellings.len())?;
    for_each_kind::<f64>(spellings, open, |_, rows| {
        index_of(&rows)?.join_groups(radius, &mut components, cancellation)
    })?;
    Ok(components.finish())
}

/// Spellings of the right list, with their similarities.
pub(super) type Similar = Vec<(u32, f32)>;

/// A list for each spelling that was asked for. They are found as they are taken.
pub(super) type SimilarLists = Box<dyn Iterator<Item = Result<Similar>> + Send>;

pub(super) struct Finder {
    kinds: Vec<TrigramIndex>,
    radius: f64,
    most: Option<usize>,
    cancellation: Cancellation,
}

/// One kind of trigrams: the rows of all spellings, and an index of those of the right list.
struct TrigramIndex {
    rows: Csr<f32>,
    index: NeighborIndex<f32>,
    scorer: Arc<TrigramScorer>,
}

struct TrigramScorer {
    vectorizer: Vectorizer,
    spellings: Arc<Texts>,
    least: f32,
}

impl Finder {
    /// Among the first `right` spellings, it finds those of `least` similarity or more. With `most`, it finds at
    /// least that many of the best, and may understate the similarity of any further ones.
    pub(super) fn new(
        open: OpenDevice,
        (spellings, right): (Texts, usize),
        least: f64,
        most: Option<usize>,
        cancellation: Cancellation,
    ) -> Result<Self> {
        let (spellings, mut kinds) = (Arc::new(spellings), Vec::new());
        for_each_kind(&spellings, open, |vectorizer, rows| {
            let index =
                if right < spellings.len() { index_of(&rows.slice_rows(0..right)?) } else { index_of(&rows) };
            let scorer = TrigramScorer { vectorizer, spellings: spellings.clone(), least: least as f32 };
            kinds.push(TrigramIndex { rows, index: index?, scorer: Arc::new(scorer) });
            Ok(())
        })?;
        Ok(Self { kinds, radius: 1.0 - least + MARGIN, most, cancellation })
    }

    /// The lists of these spellings.
    pub(super) fn find(&self, spellings: Vec<u32>) -> Result<SimilarLists> {
        let search =
            self.most.map_or(Search::within(self.radius), |most| Search::nearest(most).radius(self.radius));
        let spellings: Arc<[u32]> = spellings.into();
        self.merged(|kind| {
            let (queries, spellings) = (kind.rows.select_rows(&spellings)?, spellings.clone());
            self.lists(kind, (&queries).into(), &search, move |query| spellings[query])
        })
    }

    /// For each spelling of one list, all similar ones with higher numbers. That is half the work of [`Self::find`].
    pub(super) fn find_later(&self) -> Result<SimilarLists> {
        self.merged(|kind| {
            self.lists(kind, Queries::own_rows(), &Search::pairs(self.radius), |query| query as u32)
        })
    }

    /// The lists of both kinds of trigrams as one, with the larger similarity of each pair.
    fn merged(&self, lists: impl Fn(&TrigramIndex) -> Result<SimilarLists>) -> Result<SimilarLists> {
        let merge = |(one, other): (Result<Similar>, Result<Similar>)| {
            let mut both = one?;
            both.append(&mut other?);
            both.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            both.dedup_by_key(|&mut (spelling, _)| spelling);
            Ok(both)
        };
        Ok(Box::new(lists(&self.kinds[0])?.zip(lists(&self.kinds[1])?).map(merge)))
    }

    fn lists(
        &self,
        kind: &TrigramIndex,
        queries: Queries<f32>,
        search: &Search,
        spelling_of: impl Fn(usize) -> u32 + Send + Sync + 'static,
    ) -> Result<SimilarLists> {
        let scorer = kind.scorer.clone();
        let blocks = self.cancellation.watch(kind.index.search_blocks(queries, search)?);
        Ok(Box::new(blocks.flat_map(move |block| {
            let scored = block.and_then(|(positions, candidates)| {
                scorer.rescore(&candidates, &|query| spelling_of(positions.start + query))
            });
            let (lists, error) = scored.map_or_else(|error| (Vec::new(), Some(error)), |lists| (lists, None));
            lists.into_iter().map(Ok).chain(error.map(Err))
        })))
    }
}

impl TrigramScorer {
    /// For each query, those of its candidates that are similar enough.
    fn rescore(
        &self,
        candidates: &Neighbors<f32>,
        spelling_of: &(impl Fn(usize) -> u32 + Sync),
    ) -> Result<Vec<Similar>> {
        let candidates = candidates.to_host()?;
        let list = |[own, other]: &mut [TextRow; 2], query: usize| {
            let (spelling, ids) = (spelling_of(query), candidates.ids(query));
            if ids.iter().any(|&id| id != spelling) {
                self.vectorizer.transform_into(&self.spellings[spelling as usize], own)?;
            }
            let mut similar = Similar::new();
            for &id in ids {
                let mut similarity = 1.0;
                if id != spelling {
                    self.vectorizer.transform_into(&self.spellings[id as usize], other)?;
                    similarity = product(&own.entries, &other.entries) as f32;
                }
                similar.extend((similarity >= self.least).then_some((id, similarity)));
            }
            Ok(similar)
        };
        (0..candidates.len()).into_par_iter().map_init(Default::default, list).collect()
    }
}

/// It goes in the order of the columns, so it is the same in both directions.
fn product(one: &[(u32, f64)], other: &[(u32, f64)]) -> f64 {
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while let (Some(&(x, a)), Some(&(y, b))) = (one.get(i), other.get(j)) {
        sum += if x == y { a * b } else { 0.0 };
        (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
    }
    sum
}
