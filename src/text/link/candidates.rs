//! The pairs of records that are worth comparing, in time linear in the records.
//!
//! A record searches only with its rarest and heaviest features, up to a fixed number of postings, and keeps the best few rows
//! of that product. One that has almost no rare word is also put beside the records that share two of its words.

use rayon::prelude::*;

use super::ScoredPair;
use super::similarity::Comparer;
use super::vectors;
use crate::data::compressed::Csr;
use crate::error::Result;
use crate::ops::index::cancellation::Cancellation;
use crate::ops::index::top_products::TopProducts;
use crate::runtime::device::Device;
use crate::runtime::host;

/// The candidates that a record keeps, and the postings that its search may visit.
pub(super) const NEIGHBORS: usize = 8;
const POSTINGS: u32 = 1000;

/// A word of more records is common. A record with fewer rare words than this pairs up so many of its rarest, and is compared
/// with so many neighbors among the records that have each pair.
const RARE_WORD_RECORDS: u32 = POSTINGS / 4;
const ENOUGH_RARE_WORDS: usize = 2;
const PAIRED_WORDS: usize = 4;
const WINDOW: usize = 2;

const ITEMS_PER_TASK: usize = 2048;

pub(super) struct CandidateSearch<'a> {
    pub(super) device: &'a Device,
    pub(super) cancellation: &'a Cancellation,
    pub(super) comparer: &'a Comparer<'a>,
}

/// Each set of records is a rising list. Each list of pairs is sorted by their ends.
impl CandidateSearch<'_> {
    /// The candidates between two sets, or within one that is given twice.
    pub(super) fn between(&self, left: &[u32], right: &[u32]) -> Result<Vec<ScoredPair>> {
        let is_one_set = std::ptr::eq(left, right);
        let mut pairs = self.search(left, right)?;
        let mut append =
            |more: Vec<[u32; 2]>| host::reserve(&mut pairs, more.len()).map(|()| pairs.extend(more));
        if !is_one_set {
            append(self.search(right, left)?)?;
        }
        let are_apart =
            |pair: &[u32; 2]| is_one_set || pair.iter().filter(|&end| Some(end) <= left.last()).count() == 1;
        let mut neighbors = self.by_common_words(if is_one_set { [left, &[]] } else { [left, right] })?;
        neighbors.retain(are_apart);
        append(neighbors)?;
        pairs.par_iter_mut().for_each(|pair| pair.sort_unstable());
        self.scored(pairs)
    }

    /// The candidates of some queries, each of which is the first end of its pairs.
    pub(super) fn of_queries(&self, queries: &[u32], corpus: &[u32]) -> Result<Vec<ScoredPair>> {
        self.scored(self.search(queries, corpus)?)
    }

    fn scored(&self, mut pairs: Vec<[u32; 2]>) -> Result<Vec<ScoredPair>> {
        pairs.par_sort_unstable_by_key(|&[one, other]| u64::from(one) << 32 | u64::from(other));
        pairs.dedup();
        let mut scored = host::tabulate(pairs.len(), |at| ScoredPair { ends: pairs[at], similarity: 0.0 })?;
        scored.par_chunks_mut(ITEMS_PER_TASK).try_for_each(|pairs| {
            self.comparer.with_probe(|probe| {
                self.comparer.score(probe, pairs);
                Ok(())
            })
        })?;
        scored.retain(|pair| pair.similarity > 0.0);
        Ok(scored)
    }

    fn search(&self, queries: &[u32], corpus: &[u32]) -> Result<Vec<[u32; 2]>> {
        let mut pairs = host::with_capacity(queries.len() * (NEIGHBORS + 1))?;
        if queries.is_empty() || corpus.is_empty() {
            return Ok(pairs);
        }
        // A feature may be rare in a part of the records and common in all, so this bound only spares the largest matrix.
        let (frequencies, all) = (&self.comparer.vectors.frequencies, self.comparer.vectors.records());
        let most = (2 * POSTINGS as usize * all / corpus.len()).min(all) as u32;
        let postings = self
            .matrix(corpus, |row| row.retain(|entry| (2..=most).contains(&frequencies[entry.0 as usize])))?;
        let (offsets, features, _) = postings.as_slices().expect("it is on the host");
        let costs = vectors::frequencies(postings.shape(), postings.nnz(), |row| {
            features[offsets[row] as usize..offsets[row + 1] as usize].iter().copied()
        })?;
        let cost = |feature: u32| costs[feature as usize];
        let rarest = self.matrix(queries, |row| {
            row.retain(|entry| (1..=POSTINGS).contains(&cost(entry.0)));
            row.sort_unstable_by_key(|&(feature, weight)| {
                u64::from((cost(feature) as f32 / weight).to_bits()) << 32 | u64::from(feature)
            });
            let mut left = POSTINGS;
            row.retain(|entry| left.checked_sub(cost(entry.0)).map(|rest| left = rest).is_some());
        })?;

        let finds_itself = corpus.binary_search(&queries[0]).is_ok();
        let best = TopProducts::new(self.device, NEIGHBORS + usize::from(finds_itself));
        for block in self.cancellation.watch(best.blocks(&rarest, &postings.transpose())?) {
            let (positions, found) = block?;
            for (&query, (ids, _)) in queries[positions].iter().zip(found.to_host()?.iter()) {
                pairs.extend(
                    ids.iter().map(|&id| [query, corpus[id as usize]]).filter(|pair| pair[0] != pair[1]),
                );
            }
        }
        Ok(pairs)
    }

    /// A row for each record, with those entries of its unit vector that `choose` leaves.
    fn matrix(&self, records: &[u32], choose: impl Fn(&mut Vec<(u32, f32)>) + Sync) -> Result<Csr<f32>> {
        let (comparer, cpu) = (self.comparer, Device::cpu());
        let block = |records: &[u32]| {
            let (mut offsets, mut features, mut values, mut row) =
                (vec![0], Vec::new(), Vec::new(), Vec::new());
            comparer.with_probe(|probe| {
                for &record in records {
                    comparer.load(probe, record);
                    let scale = comparer.norm(record).recip();
                    row.clear();
                    row.extend(probe.drain(comparer.vectors).map(|(at, sum)| (at, scale * sum)));
                    choose(&mut row);
                    row.sort_unstable_by_key(|entry| entry.0);
                    features.extend(row.iter().map(|entry| entry.0));
                    values.extend(row.iter().map(|entry| entry.1));
                    offsets.push(features.len());
                }
                Ok(())
            })?;
            Csr::from_compressed(
                &cpu,
                (records.len(), comparer.vectors.frequencies.len()),
                &offsets,
                &features,
                &values,
            )
        };
        Csr::stack_rows(&records.par_chunks(ITEMS_PER_TASK).map(block).collect::<Result<Vec<_>>>()?)
    }

    /// Sorts the records that have too few rare words by each pair of their rarest, and then by the others.
    fn by_common_words(&self, sets: [&[u32]; 2]) -> Result<Vec<[u32; 2]>> {
        let vectors = self.comparer.vectors;
        let keys_of = |&record: &u32| {
            let words = vectors
                .record(record)
                .iter()
                .map(|entry| entry.0)
                .filter(|&feature| (feature as usize) < vectors.words);
            let mut words = Vec::from_iter(
                words.map(|word| (vectors.frequencies[word as usize], word)).filter(|word| word.0 > 1),
            );
            words.sort_unstable();
            words.dedup();
            let rare = words.partition_point(|word| word.0 <= RARE_WORD_RECORDS);
            words.truncate(if rare < ENOUGH_RARE_WORDS && rare < words.len() { PAIRED_WORDS } else { 0 });
            let count = words.len();
            let pairs = (0..count).flat_map(move |first| {
                (first + usize::from(count > 1)..count).map(move |second| [first, second])
            });
            pairs.map(move |pair| {
                let mut key = [u32::MAX; PAIRED_WORDS];
                let order = pair.into_iter().chain((0..count).filter(|at| !pair.contains(at)));
                key.iter_mut().zip(order).for_each(|(place, at)| *place = words[at].1);
                (key, record)
            })
        };
        let mut keyed: Vec<_> =
            sets.par_iter().flat_map(|set| set.par_iter().flat_map_iter(keys_of)).collect();
        keyed.par_sort_unstable();
        let neighbors = |at: usize| {
            let (own, later) = (keyed[at], keyed[at + 1..].iter().take(WINDOW));
            later.filter(move |other| other.0[..2] == own.0[..2]).map(move |other| [own.1, other.1])
        };
        Ok((0..keyed.len()).into_par_iter().flat_map_iter(neighbors).collect())
    }
}
