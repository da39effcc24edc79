//! [`Join`]. A query's posting meets a tile of the corpus's postings at a time, in 16-bit vector code.

pub(super) mod prefixes;
mod verify;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use multiversion::multiversion;
use rayon::prelude::*;

use self::prefixes::{SketchTile, TILE};
use self::verify::Verifier;
use super::Cpu;
use crate::backend::join::{
    Join, JoinCounts, JoinRequest, Joined, LEVELS, Prefixes, SKETCH_BYTES, Threshold,
};
use crate::backend::structure::Indices;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::host;

/// The postings of a task meet this many of the corpus's, which fit the first-level cache, before they go on.
const POSTINGS_IN_CACHE: usize = 8 * TILE;

impl Join for Cpu {
    fn column_ranks(&self, pattern: &Pattern) -> Result<Indices> {
        prefixes::column_ranks(pattern).map(Into::into)
    }

    fn prefixes(&self, rows: &Compressed<f32>, ranks: &Indices, threshold: Threshold) -> Result<Prefixes> {
        prefixes::build(rows, ranks.host(), threshold)
    }

    fn join(&self, join: JoinRequest) -> Result<Joined> {
        let limit = join.request.max_total as u64;
        let totals: [AtomicU64; 3] = Default::default();
        let tiles = join.queries.unwrap_or(join.corpus).keys.len().div_ceil(TILE);
        let run = |mut pairs: Vec<[u32; 2]>, tile: usize| {
            if totals[2].load(Ordering::Relaxed) <= limit {
                let JoinCounts { met, verified, found } = join_tile(join, tile, &mut pairs)?;
                for (total, count) in totals.iter().zip([met, verified, found]) {
                    total.fetch_add(count, Ordering::Relaxed);
                }
            }
            Ok(pairs)
        };
        // Work is uneven, so no thread takes many tiles at once.
        let parts: Vec<_> =
            (0..tiles).into_par_iter().with_max_len(16).try_fold(Vec::new, run).collect::<Result<_>>()?;

        let [met, verified, found] = totals.map(AtomicU64::into_inner);
        let side = |side: usize| {
            let mut numbers = host::with_capacity(found as usize)?;
            numbers.extend(parts.iter().flatten().map(|pair| pair[side]));
            Result::Ok(Indices::from(numbers))
        };
        let pairs = if found <= limit { Some([side(0)?, side(1)?]) } else { None };
        Ok((JoinCounts { met, verified, found }, pairs))
    }
}

/// A query's posting: the bytes of its sketch that are not 0, and the postings that it must meet.
struct Probe {
    posting: usize,
    bytes: [(u8, u8); SKETCH_BYTES],
    used: usize,
    stretch: Range<usize>,
}

/// Joins one tile of the queries' postings, and appends the pairs that it finds.
fn join_tile(join: JoinRequest, tile: usize, pairs: &mut Vec<[u32; 2]>) -> Result<JoinCounts> {
    let queries = join.queries.unwrap_or(join.corpus);
    let (keys, corpus_keys) = (queries.keys.host(), join.corpus.keys.host());
    let sketches = &prefixes::tiles(queries)[tile];
    let below = |key: u32| corpus_keys.partition_point(|&other| other < key);
    let mut probes = Vec::with_capacity(TILE);
    let mut posting = tile * TILE;
    for run in keys[posting..keys.len().min(posting + TILE)].chunk_by(u32::eq) {
        let level = run[0] % LEVELS as u32;
        let list = run[0] - level;
        let (start, end) = (below(list), below(list + (LEVELS as u32 - level)));
        for posting in posting..posting + run.len() {
            let stretch = if join.queries.is_some() { start..end } else { posting + 1..end };
            if !stretch.is_empty() {
                probes.push(Probe::new(posting, sketches, stretch));
            }
        }
        posting += run.len();
    }

    let verifier = Verifier::new(join);
    let least = join.threshold.sketch_product() as u16;
    let mut counts =
        JoinCounts { met: probes.iter().map(|probe| probe.stretch.len() as u64).sum(), ..Default::default() };
    let mut candidates = Vec::new();
    while let Some(start) = probes.iter().map(|probe| probe.stretch.start).min()
        && counts.found <= join.request.max_total as u64
    {
        let end = (start + 1).next_multiple_of(POSTINGS_IN_CACHE);
        bound(&mut probes, end, prefixes::tiles(join.corpus), least, &mut candidates);
        probes.retain(|probe| !probe.stretch.is_empty());
        candidates.iter().for_each(|&postings| verifier.prefetch(postings));
        counts.verified += candidates.iter().map(|&postings| verifier.entries_of(postings)).sum::<u64>();
        host::reserve(pairs, candidates.len())?;
        let before = pairs.len();
        pairs.extend(candidates.drain(..).filter_map(|postings| verifier.pair_of(postings)));
        counts.found += (pairs.len() - before) as u64;
    }
    Ok(counts)
}

impl Probe {
    fn new(posting: usize, sketches: &SketchTile, stretch: Range<usize>) -> Self {
        let mut probe = Self { posting, bytes: [(0, 0); SKETCH_BYTES], used: 0, stretch };
        for (place, bytes) in (0..).zip(sketches) {
            probe.bytes[probe.used] = (place, bytes[posting % TILE]);
            probe.used += usize::from(bytes[posting % TILE] > 0);
        }
        probe
    }
}

/// Takes each probe through its stretch up to the posting `end`, and lists the pairs of postings whose sketches
/// have a product of `least` or more.
#[multiversion(targets = "simd")]
fn bound(
    probes: &mut [Probe],
    end: usize,
    tiles: &[SketchTile],
    least: u16,
    candidates: &mut Vec<[usize; 2]>,
) {
    for probe in probes.iter_mut().filter(|probe| probe.stretch.start < end) {
        let part = probe.stretch.start..probe.stretch.end.min(end);
        let first = part.start / TILE;
        for (tile, sketches) in (first..).zip(&tiles[first..part.end.div_ceil(TILE)]) {
            let mut products = [0u16; TILE];
            for &(place, byte) in &probe.bytes[..probe.used] {
                for (product, &other) in products.iter_mut().zip(&sketches[usize::from(place) % SKETCH_BYTES])
                {
                    *product = product.wrapping_add(u16::from(byte) * u16::from(other));
                }
            }
            if products.iter().fold(0, |largest, &product| product.max(largest)) >= least {
                let passing = (tile * TILE..)
                    .zip(products)
                    .filter(|&(other, product)| product >= least && part.contains(&other));
                candidates.extend(passing.map(|(other, _)| [probe.posting, other]));
            }
        }
        probe.stretch.start = part.end;
    }
}
