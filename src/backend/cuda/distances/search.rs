//! Turns what an engine finds into each query's sorted list, in one of two ways.
//!
//! If a block can keep a list, each query gets `k` places. Otherwise everything that passes is collected
//! and sorted. A first pass then counts each query's rows, so that the result is sized, or refused, before
//! it is allocated. If what it found fits the scratch, that is all. If not, queries are collected again in
//! ranges that do fit.

use std::ops::Range;

use super::collected::Collected;
use super::sink::Sink;
use super::top_k::TopK;
use super::tuning::COLLECTED_ITEMS;
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::distances::{Corpus, Request};
use crate::data::neighbors::Neighbors;
use crate::error::{Result, ensure};
use crate::runtime::cuda::readback::read_back;

/// Searches for `count` queries. `scan` finds the rows that the request allows for a range of them.
pub(super) fn search<T: Real>(
    session: &Cuda,
    corpus: &Corpus<T>,
    count: usize,
    request: &Request<T>,
    scan: impl Fn(Range<usize>, &mut Sink<T>) -> Result<()>,
) -> Result<Neighbors<T>> {
    if !TopK::suits(count, request) {
        return collect(session, corpus, count, request, |range, found| {
            scan(range, &mut Sink::Collected(found))
        });
    }
    let mut top_k = TopK::new(session, count, request)?;
    // SAFETY: the kernels write one number there.
    let any_short =
        unsafe { read_back(session, 1, |flag| scan(0..count, &mut Sink::TopK(&mut top_k, flag)))? };
    ensure!(any_short == [0], "a search without a filter found fewer than {} rows for a query", request.k);
    top_k.into_neighbors(session, request, corpus.rows.pattern.rows())
}

/// As [`search`], but always by collecting and sorting.
pub(super) fn collect<T: Real>(
    session: &Cuda,
    corpus: &Corpus<T>,
    count: usize,
    request: &Request<T>,
    scan: impl Fn(Range<usize>, &mut Collected) -> Result<()>,
) -> Result<Neighbors<T>> {
    log::debug!("search: collecting and sorting all that passes");
    let corpus_rows = corpus.rows.pattern.rows();
    let capacity = COLLECTED_ITEMS.max(corpus_rows).min(count * corpus_rows);
    let scan_into_new = |range: Range<usize>, capacity| -> Result<Collected> {
        let mut found = Collected::new::<T>(session, range.clone(), capacity)?;
        scan(range, &mut found).map(|()| found)
    };

    let first = scan_into_new(0..count, capacity)?;
    let counts = first.counts(session)?;
    let offsets = request.list_offsets(counts.iter().map(|&found| request.k.min(found as usize)))?;
    let ranges = ranges_that_fit(&counts, capacity);
    let mut whole = (ranges.len() == 1).then_some(first);

    let total = offsets[count] as usize;
    let mut result = Neighbors {
        corpus_rows,
        offsets: session.upload(&offsets)?.into(),
        ids: session.alloc(total)?.into(),
        distances: session.alloc(total)?.into(),
    };
    for (range, items) in ranges {
        let scan_again = || {
            let found = scan_into_new(range.clone(), items)?;
            check_repeated(&counts[range.clone()], &found.counts(session)?).map(|()| found)
        };
        whole.take().map_or_else(scan_again, Ok)?.store(
            session,
            items,
            corpus.measure.similarity,
            &mut result,
        )?;
    }
    Ok(result)
}

/// The first pass sized each query's list. Were the second to find fewer rows, part of a list would
/// stay unwritten; were it to find more, some would be lost.
fn check_repeated(first: &[u32], second: &[u32]) -> Result<()> {
    ensure!(
        first == second,
        "the metric's formula gave different results for the same rows in two passes of one search"
    );
    Ok(())
}

/// Cuts queries into ranges whose counts add up to at most `capacity`, which none alone passes.
fn ranges_that_fit(counts: &[u32], capacity: usize) -> Vec<(Range<usize>, usize)> {
    let mut ranges: Vec<(Range<usize>, usize)> = Vec::new();
    for (query, count) in counts.iter().map(|&count| count as usize).enumerate() {
        match ranges.last_mut() {
            Some((range, items)) if *items + count <= capacity => {
                (range.end, *items) = (query + 1, *items + count)
            }
            _ => ranges.push((query..query + 1, count)),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_pass_that_finds_other_counts_is_an_error() {
        check_repeated(&[2, 0, 1], &[2, 0, 1]).unwrap();
        for second in [[1, 0, 1], [2, 1, 1], [1, 1, 1]] {
            assert!(check_repeated(&[2, 0, 1], &second).is_err(), "{second:?}");
        }
    }
}
