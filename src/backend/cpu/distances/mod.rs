//! Distances and search on the CPU. Queries are shared among threads; all arithmetic is in `f64`.

mod index;
mod ranking;
mod rows;
mod sweep;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use self::index::CpuIndex;
use self::ranking::Selection;
use self::rows::Direct;
use self::sweep::Sweep;
use super::Cpu;
use super::views::{PatternView, cut};
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Purpose, Request};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};

/// Lists of unknown length are kept while they are counted, up to this many neighbors in all. The
/// others are searched again once the result is allocated.
const KEPT_NEIGHBORS: usize = 1 << 23;

/// A thread searches up to this many queries together, but leaves enough tasks to even out the
/// threads' work, and takes fewer if their lists could be long.
const QUERIES_TOGETHER: usize = 64;
const TASKS_PER_THREAD: usize = 8;
const NEIGHBORS_TOGETHER: usize = 1 << 21;

/// A thread takes at least this many of a query's direct distances.
const PAIRS_PER_TASK: usize = 256;

impl Distances for Cpu {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        let is_invalid = |&value: &T| !(value.into().is_finite() && value.into() >= floor);
        Ok(values.host().par_iter().with_min_len(GRAIN).position_first(is_invalid))
    }

    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>> {
        let (mut out, partners) = (host::zeros(pairs.nnz())?, PatternView::new(pairs));
        cut(&mut out, pairs.offsets().host())?.into_par_iter().enumerate().for_each(|(query, line)| {
            fill_directly(queries, corpus, query, line, |at| partners.row(query)[at] as usize);
        });
        Ok(out.into())
    }
}

impl Engines for Cpu {
    fn engine<T: Real>(
        &self,
        corpus: &Corpus<T>,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Box<dyn Engine<T>>> {
        let index = match (choice, &corpus.measure.estimator) {
            (Choice::Direct, _) | (Choice::Auto, None) => None,
            (Choice::Auto | Choice::Postings, Some(estimator)) => {
                Some(CpuIndex::build(&corpus.rows, &**estimator, corpus.measure.similarity, purpose)?)
            }
            _ => return Err(choice.refused(corpus)),
        };
        Ok(Box::new(CpuEngine { corpus: corpus.clone(), index }))
    }
}

struct CpuEngine<T> {
    corpus: Corpus<T>,
    index: Option<CpuIndex>,
}

impl<T: Real> Engine<T> for CpuEngine<T> {
    fn bytes(&self) -> usize {
        self.index.as_ref().map_or(0, CpuIndex::bytes)
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let corpus = &self.corpus;
        let rows = corpus.rows.pattern.rows();
        let mut out = host::zeros(queries.pattern.rows() * rows)?;
        let lines = out.par_chunks_mut(rows).enumerate();
        lines.for_each_init(
            || Sweep::new(queries, corpus, self.index.as_ref()),
            |sweep, (query, line)| match sweep {
                Some(sweep) => sweep.distances(query, line),
                None => fill_directly(queries, corpus, query, line, |at| at),
            },
        );
        Ok(out.into())
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let corpus = &self.corpus;
        let (count, corpus_rows, similarity) =
            (queries.pattern.rows(), corpus.rows.pattern.rows(), corpus.measure.similarity);
        let together = (count / (TASKS_PER_THREAD * rayon::current_num_threads()))
            .min(NEIGHBORS_TOGETHER / request.k)
            .clamp(1, QUERIES_TOGETHER);
        let lists_of = |task: usize, wanted: usize| {
            let mut selections: Vec<_> = (task * together..)
                .take(wanted)
                .map(|query| Selection::new(request, similarity, query))
                .collect();
            match Sweep::new(queries, corpus, self.index.as_ref()) {
                Some(mut sweep) => sweep.search(&mut selections),
                None => {
                    selections.iter_mut().for_each(|selection| Direct::new(queries, corpus).search(selection))
                }
            }
            selections.into_iter().map(Selection::into_sorted).collect::<Vec<_>>()
        };

        let mut lengths = host::tabulate(count, |_| request.k)?;
        let mut kept = host::tabulate(count.div_ceil(together), |_| None)?;
        if request.is_ragged() {
            let held = AtomicUsize::new(0);
            (lengths.par_chunks_mut(together), &mut kept).into_par_iter().enumerate().for_each(
                |(task, (lengths, kept))| {
                    let lists = lists_of(task, lengths.len());
                    lengths.iter_mut().zip(&lists).for_each(|(length, list)| *length = list.len());
                    *kept = (held.fetch_add(lengths.iter().sum(), Ordering::Relaxed) < KEPT_NEIGHBORS)
                        .then_some(lists);
                },
            );
        }

        let offsets = request.list_offsets(lengths.iter().copied())?;
        let (mut ids, mut distances) =
            (host::zeros(offsets[count] as usize)?, host::zeros(offsets[count] as usize)?);
        let ends: Vec<u32> =
            offsets[..count].iter().step_by(together).chain(offsets.last()).copied().collect();
        let places = (kept, lengths.par_chunks(together), cut(&mut ids, &ends)?, cut(&mut distances, &ends)?);
        places.into_par_iter().enumerate().for_each(|(task, (kept, lengths, ids, distances))| {
            let lists = kept.unwrap_or_else(|| lists_of(task, lengths.len()));
            for ((key, id), distance) in lists.into_iter().flatten().zip(ids).zip(distances) {
                (*id, *distance) = (key.row, key.distance(similarity));
            }
        });
        Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
    }
}

/// Fills `line` with the query's distances to the rows `partner(0), partner(1), ...`.
fn fill_directly<T: Real>(
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    query: usize,
    line: &mut [T],
    partner: impl Fn(usize) -> usize + Sync,
) {
    line.par_iter_mut().with_min_len(PAIRS_PER_TASK).enumerate().for_each_init(
        || Direct::new(queries, corpus),
        |direct, (at, distance)| *distance = direct.distance(query, partner(at)),
    );
}
