//! Search for short lists, which a block keeps in shared memory: `kernels/index_nearest.cu`.

use super::batch::{Batch, batches, most_slots};
use super::index::{GpuIndex, Kernels, key_bytes};
use super::results_source;
use crate::algebra::number::Real;
use crate::backend::cuda::primitives::exclusive_sum;
use crate::backend::cuda::tuning::{PADDING_BYTES, TOP_K_BYTES};
use crate::backend::distances::{Corpus, Request};
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::{MAX_SIZE, Result};
use crate::runtime::cuda::kernels;
use crate::runtime::cuda::launch::Grid;
use crate::runtime::cuda::memory::Ptr;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::twin;

twin! {
    /// `Results` of `index_nearest.cu`.
    pub(super) struct Results<'a, T> as Results {
        rows: Ptr<'a, u32>,
        distances: Ptr<'a, T>,
        lengths: Ptr<'a, u32>,
        parts: Ptr<'a, u8>,
        k: u32,
        ragged: u32,
    }
}

/// Whether a list fits shared memory, and giving each query `k` places wastes little. A radius may
/// leave most places empty; a filter seldom leaves any.
pub(super) fn fits<T>(queries: usize, request: &Request<T>) -> bool {
    let most_places = if request.radius.is_some() { PADDING_BYTES / key_bytes::<T>() } else { MAX_SIZE };
    request.k * key_bytes::<T>() <= TOP_K_BYTES && queries * request.k <= most_places
}

pub(super) fn search<T: Real>(
    session: &Session,
    queries: &Compressed<T>,
    corpus: &Corpus<T>,
    index: &GpuIndex,
    request: &Request<T>,
) -> Result<Neighbors<T>> {
    let (program, count, k) =
        (index.program::<T>(session, Kernels::Nearest)?, queries.pattern.rows(), request.k);
    let (mut ids, mut distances) = (session.alloc::<u32>(count * k)?, session.alloc::<T>(count * k)?);
    let mut offsets = session.zeros::<u32>(count + 1)?;
    let mut parts = session.alloc::<u8>(most_slots(session, count, index) * k * key_bytes::<T>())?;
    let results = Results {
        rows: session.write(&mut ids)?,
        distances: session.write(&mut distances)?,
        lengths: session.write(&mut offsets)?,
        parts: session.write(&mut parts)?,
        k: k as u32,
        ragged: request.is_ragged().into(),
    };

    let threads = index.design.threads;
    let top_k_bytes = (2 * k + threads + 1) * key_bytes::<T>();
    for range in batches(&queries.pattern)? {
        let batch = Batch::new(session, queries, range, &corpus.rows, index)?;
        let merges = Grid::new(batch.splits.len(), threads).shared(top_k_bytes);
        // SAFETY: the batch is prepared for this index, each query and each slot has `k` places,
        // and each block has the shared memory of a `TopK`.
        unsafe {
            session.launch(
                program,
                kernels::index_nearest::NEAREST,
                batch.grid(top_k_bytes),
                (batch.task(session)?, request, results),
            )?;
            session.launch(
                program,
                kernels::index_nearest::MERGE_PARTS,
                merges,
                (&batch.plan, &batch.splits, results),
            )?;
        }
    }

    if request.is_ragged() {
        exclusive_sum(session, &mut offsets)?;
        let total = session.item(&offsets, count)? as usize;
        if total < count * k {
            let (mut packed_ids, mut packed) = (session.alloc(total)?, session.alloc(total)?);
            let arguments =
                (&offsets, count as u32, k as u32, &ids, &distances, &mut packed_ids, &mut packed);
            // SAFETY: no list is longer than `k`, and together they have `total` items.
            unsafe {
                session.for_each(
                    &results_source::<T>(false),
                    kernels::results::PACK_LISTS,
                    count * k,
                    arguments,
                )?
            };
            (ids, distances) = (packed_ids, packed);
        }
    }
    let corpus_rows = corpus.rows.pattern.rows();
    Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
}
