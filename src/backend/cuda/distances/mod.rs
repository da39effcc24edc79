//! Distances and search on a GPU: picks the engine, and the way to select from what it computes.

mod batch;
mod collect;
mod directory;
mod index;
mod nearest;
mod rows;

use self::batch::{Batch, batches};
use self::index::GpuIndex;
use super::tuning::SHORT_ROWS;
use super::typed_source;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::distances::{Corpus, Distances, Index, Purpose, Request};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::compiler::Source;
use crate::runtime::cuda::launch::Plain;
use crate::runtime::cuda::session::Session;

fn results_source<T: Real>(similarity: bool) -> Source {
    typed_source::<T>("results.cu", &format!("constexpr bool SIMILARITY = {similarity};"))
}

/// Every source that a measure can use.
#[cfg(test)]
pub(super) fn sources<T: Real>(measure: &Measure, columns: usize, small_tiles: bool) -> Vec<Source> {
    let mut sources = vec![results_source::<T>(measure.similarity), rows::source::<T>(measure)];
    if let Some(design) = index::Design::new::<T>(measure, columns, small_tiles) {
        sources.extend(index::Kernels::ALL.map(|kernels| design.source::<T>(kernels)));
    }
    sources
}

impl Distances for Session {
    fn first_invalid<T: Real>(&self, values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
        let (mut first, count) = (self.alloc::<u32>(1)?, values.len());
        self.fill_bytes(&mut first, u8::MAX)?;
        let arguments = (values.gpu(), count as u32, floor, &mut first);
        // SAFETY: the count is the array's own.
        unsafe { self.for_each(&results_source::<T>(false), c"find_invalid", count, arguments)? };
        Ok(Some(self.item(&first, 0)? as usize).filter(|&position| position < count))
    }

    fn build_index<T: Real>(
        &self,
        rows: &Compressed<T>,
        measure: &Measure,
        purpose: Purpose,
    ) -> Result<Option<Index>> {
        let pattern = &rows.pattern;
        let small_tiles = purpose == Purpose::Search && pattern.nnz() < SHORT_ROWS * pattern.rows();
        let Some(design) = index::Design::new::<T>(measure, pattern.cols(), small_tiles) else {
            return Ok(None);
        };
        let index = GpuIndex::build(self, rows, design, purpose)?;
        Ok(Some(Index { bytes: index.bytes(), inner: Box::new(index) }))
    }

    fn all_distances<T: Real>(&self, queries: &Compressed<T>, corpus: &Corpus<T>) -> Result<Buffer<T>> {
        let Some(index) = corpus.index::<GpuIndex>() else {
            return rows::distances(self, queries, corpus, None);
        };
        let mut out = self.alloc::<T>(queries.pattern.rows() * corpus.rows.pattern.rows())?;
        let program = index.program::<T>(self, index::Kernels::Distances)?;
        for range in batches(&queries.pattern)? {
            let batch = Batch::new(self, queries, range, &corpus.rows, index)?;
            // SAFETY: the batch is prepared for this index, and `out` has a cell for each pair.
            unsafe {
                self.launch(program, c"distances", batch.grid(0), (Plain(batch.task(self)?), &mut out))?
            };
        }
        Ok(out.into())
    }

    fn pair_distances<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        pairs: &Pattern,
    ) -> Result<Buffer<T>> {
        rows::distances(self, queries, corpus, Some(pairs))
    }

    fn search<T: Real>(
        &self,
        queries: &Compressed<T>,
        corpus: &Corpus<T>,
        request: &Request<T>,
    ) -> Result<Neighbors<T>> {
        match corpus.index::<GpuIndex>() {
            Some(index) if nearest::fits(queries.pattern.rows(), request) => {
                log::debug!("search: the best {} of each query stay in shared memory", request.k);
                nearest::search(self, queries, corpus, index, request)
            }
            _ => {
                log::debug!("search: collecting and sorting, for a long list or for the row engine");
                collect::search(self, queries, corpus, request)
            }
        }
    }
}
