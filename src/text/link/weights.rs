//! The weight of a column: the entropy of its values, times how well records that are probably the same agree on it.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Sides;
use super::candidates::CandidateSearch;
use super::cells::DistinctRecords;
use crate::error::Result;
use crate::runtime::host;
use crate::text::texts::Texts;

/// So many records look for their nearest neighbors, and the better half of those pairs are probably the same.
const SAMPLED_RECORDS: usize = 4096;

/// Each column starts with so many pairs that half agree, so that a tiny table does not decide by one.
const ASSUMED_PAIRS: f32 = 32.0;

/// If the tables share nothing, their nearest records agree on some column by chance. This keeps a weight for the others.
const LEAST_AGREEMENT: f32 = 0.45;

/// For each column, the mean over its filled cells of `ln((cells + 1) / copies)`, where both are counted in the cell's table.
pub(super) fn entropies(tokens: &Texts, records: &DistinctRecords, width: usize) -> Result<Vec<f32>> {
    let of_column = |column: usize| {
        let (mut sum, mut cells) = (0.0, 0);
        for side in records.sides() {
            let mut hashes = host::with_capacity(side.len())?;
            let own = side.map(|record| &tokens[record as usize * width + column]);
            hashes.extend(own.filter(|cell| !cell.is_empty()).map(|cell| xxh3_64(cell.as_bytes())));
            hashes.sort_unstable();
            let of_value =
                |copies: &[u64]| copies.len() as f64 * ((hashes.len() + 1) as f64 / copies.len() as f64).ln();
            (sum, cells) = (sum + hashes.chunk_by(u64::eq).map(of_value).sum::<f64>(), cells + hashes.len());
        }
        Ok((sum / cells.max(1) as f64) as f32)
    };
    (0..width).into_par_iter().map(of_column).collect()
}

/// Multiplies the search's weights by the agreement: the mean share of a cell's square that is found anywhere in the other
/// record, among the pairs that both fill the column.
pub(super) fn with_agreement(search: &CandidateSearch, mut sides: Sides) -> Result<Vec<f32>> {
    sides.sort_by_key(ExactSizeIterator::len);
    let [mut sample, corpus] = sides.map(Vec::from_iter);
    sample.truncate(SAMPLED_RECORDS);
    let candidates = search.of_queries(&sample, &corpus)?;
    let lists = candidates.chunk_by(|a, b| a.ends[0] == b.ends[0]);
    let mut nearest = Vec::from_iter(
        lists.filter_map(|list| list.iter().max_by(|a, b| a.similarity.total_cmp(&b.similarity))),
    );
    nearest.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    nearest.truncate(nearest.len().div_ceil(2));

    let (comparer, vectors) = (search.comparer, search.comparer.vectors);
    let mut tallies = vec![[ASSUMED_PAIRS / 2.0, ASSUMED_PAIRS]; vectors.width];
    comparer.with_probe(|probe| {
        for [own, other] in nearest.iter().flat_map(|pair| [pair.ends, [pair.ends[1], pair.ends[0]]]) {
            comparer.load(probe, other);
            for (column, [shares, pairs]) in tallies.iter_mut().enumerate() {
                let cell = vectors.cell(own, column);
                if !cell.is_empty() && !vectors.cell(other, column).is_empty() {
                    *shares += cell
                        .iter()
                        .filter(|entry| probe.whole[entry.0 as usize] > 0.0)
                        .map(|entry| entry.1.powi(2))
                        .sum::<f32>();
                    *pairs += 1.0;
                }
            }
        }
        Ok(())
    })?;
    Ok(comparer
        .weights
        .iter()
        .zip(tallies)
        .map(|(entropy, [shares, pairs])| entropy * (shares / pairs).max(LEAST_AGREEMENT))
        .collect())
}
