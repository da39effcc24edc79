//! Distances and search on a GPU: picks the engine, and the way to select from what it computes.

mod batch;
mod collect;
mod directory;
mod index;
mod nearest;
mod rows;

use self::batch::{Batch, batches};
use self::index::GpuIndex;
use super::Cuda;
use super::tuning::SHORT_ROWS;
use super::typed_source;
#[cfg(test)]
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Purpose, Request};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::gpu::Gpu;
use crate::runtime::cuda::kernels;
use crate::runtime::cuda::source::Source;

fn results_source<T: Real>(similarity: bool) -> Source {
    typed_source::<T>("results.cu", &format!("constexpr bool SIMILARITY = {similarity};"))
}

/// Every source that a measure can use.
#[cfg(test)]
pub(super) fn sources<T: Real>(
    limits: &crate::runtime::cuda::limits::Limits,
    measure: &Measure,
    columns: usize,
    small_tiles: bool,
) -> Vec<Source> {
    let mut sources = vec![results_source::<T>(measure.similarity), rows::source::<T>(measure)];
    if let Some(design) = index::Design::new::<T>(limits, measure, columns, small_tiles) {
        sources.extend(index::Kernels::ALL.map(|kernels| design.source::<T>(kernels)));
    }
    sources.extend(
        measure
            .for_full_rows
            .iter()
            .flat_map(|other| self::sources::<T>(limits, other, columns, small_tiles)),
    );
    sources
}

/// The structs that those sources' kernels take.
#[cfg(test)]
pub(super) fn twins<T: crate::scalar::Scalar + crate::runtime::cuda::layout::Layout>()
-> Vec<super::catalog::Listed> {
    use super::catalog::listed;
    vec![
        listed::<batch::Task<T>>(),
        listed::<batch::Plan>(),
        listed::<batch::Job>(),
        listed::<collect::RawCollector>(),
        listed::<collect::RawSelection>(),
        listed::<nearest::Results<T>>(),
    ]
}

impl Distances for Cuda {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        let (mut first, count) = (self.alloc::<u32>(1)?, values.len());
        self.fill_bytes(&mut first, u8::MAX)?;
        let arguments = (values.gpu(), count as u32, floor, &mut first);
        // SAFETY: the count is the array's own.
        unsafe {
            self.for_each(&results_source::<T>(false), kernels::results::FIND_INVALID, count, arguments)?
        };
        Ok(Some(self.item(&first, 0)? as usize).filter(|&position| position < count))
    }

    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>> {
        rows::distances(self, queries, corpus, Some(pairs))
    }
}

impl Engines for Cuda {
    fn engine<T: Real>(
        &self,
        corpus: &Corpus<T>,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Box<dyn Engine<T>>> {
        let pattern = &corpus.rows.pattern;
        let small_tiles = purpose == Purpose::Search && pattern.nnz() < SHORT_ROWS * pattern.rows();
        let design =
            || index::Design::new::<T>(&self.gpu.limits, &corpus.measure, pattern.cols(), small_tiles);
        let design = match choice {
            Choice::Direct => None,
            Choice::Auto => design(),
            Choice::Postings => Some(design().ok_or_else(|| choice.refused(corpus))?),
            _ => return Err(choice.refused(corpus)),
        };
        let index = design.map(|design| GpuIndex::build(self, &corpus.rows, design, purpose)).transpose()?;
        log::debug!(
            "{} goes through the {} engine",
            corpus.measure.name,
            if index.is_some() { "index" } else { "row" }
        );
        Ok(Box::new(GpuEngine { gpu: self.gpu, corpus: corpus.clone(), index }))
    }
}

/// The index engine or, without an index, the row engine.
struct GpuEngine<T> {
    gpu: &'static Gpu,
    corpus: Corpus<T>,
    index: Option<GpuIndex>,
}

impl<T: Real> Engine<T> for GpuEngine<T> {
    fn bytes(&self) -> usize {
        self.index.as_ref().map_or(0, GpuIndex::bytes)
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let session = &Cuda::new(self.gpu)?;
        match &self.index {
            Some(index) if nearest::fits(queries.pattern.rows(), request) => {
                log::debug!("search: the best {} of each query stay in shared memory", request.k);
                nearest::search(session, queries, &self.corpus, index, request)
            }
            index => {
                log::debug!("search: collecting and sorting, for a long list or for the row engine");
                collect::search(session, queries, &self.corpus, index.as_ref(), request)
            }
        }
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let session = &Cuda::new(self.gpu)?;
        let corpus = &self.corpus;
        let Some(index) = &self.index else {
            return rows::distances(session, queries, corpus, None);
        };
        let mut out = session.alloc::<T>(queries.pattern.rows() * corpus.rows.pattern.rows())?;
        let program = index.program::<T>(session, index::Kernels::Distances)?;
        for range in batches(&queries.pattern)? {
            let batch = Batch::new(session, queries, range, &corpus.rows, index)?;
            // SAFETY: the batch is prepared for this index, and `out` has a cell for each pair.
            unsafe {
                session.launch(
                    program,
                    kernels::index_distances::DISTANCES,
                    batch.grid(0),
                    (batch.task(session)?, &mut out),
                )?
            };
        }
        Ok(out.into())
    }
}
