//! The top-k buffers of a search, with `k` places for each query: `TopK` of `kernels/lib/lists.cuh`.

use super::metric_kernels::key_bytes;
use super::results;
use super::tuning::{
    BATCH_QUERIES, BLOCK, LONGEST_LIST, PADDING_BYTES, POOL_BYTES, SHARED_POOL_BYTES, SHORT_LIST,
};
use crate::algebra::number::Real;
use crate::backend::cuda::primitives::exclusive_sum;
use crate::backend::distances::Request;
use crate::data::neighbors::Neighbors;
use crate::error::{MAX_SIZE, Result};
use crate::runtime::cuda::kernels::results::PACK_LISTS;
use crate::runtime::cuda::{GpuBuffer, Ptr, Session, twin};

/// Where a block keeps the best keys of its query.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Buffering {
    Sorted,
    /// A pool of this many keys in shared memory.
    SharedPool(usize),
    GlobalPool(usize),
}

pub(super) struct TopK<T> {
    k: usize,
    ragged: bool,
    buffering: Buffering,
    ids: GpuBuffer<u32>,
    distances: GpuBuffer<T>,
    lengths: GpuBuffer<u32>,
    /// An array of `Key`.
    pools: GpuBuffer<u8>,
}

impl<T: Real> TopK<T> {
    /// Whether a block can keep a list, and giving each query `k` places wastes little. A radius may leave
    /// most places empty; a filter seldom leaves any.
    pub(super) fn suits(queries: usize, request: &Request<T>) -> bool {
        let most_places = if request.radius.is_some() { PADDING_BYTES / key_bytes::<T>() } else { MAX_SIZE };
        request.k <= LONGEST_LIST && queries * request.k <= most_places
    }

    pub(super) fn new(session: &Session, queries: usize, request: &Request<T>) -> Result<Self> {
        let k = request.k;
        // Half as many keys again, and a round of offers, make sorts rare.
        let capacity = (k + k / 2 + BLOCK).next_power_of_two();
        let buffering = if k <= SHORT_LIST {
            Buffering::Sorted
        } else if capacity * key_bytes::<T>()
            <= SHARED_POOL_BYTES.min(session.gpu.limits.shared_per_block / 4)
        {
            Buffering::SharedPool(capacity)
        } else {
            Buffering::GlobalPool(capacity)
        };
        log::debug!("search: the top-k buffers of {k} rows are {buffering:?}");
        Ok(Self {
            k,
            ragged: request.is_ragged(),
            buffering,
            ids: session.alloc(queries * k)?,
            distances: session.alloc(queries * k)?,
            lengths: session.zeros(queries + 1)?,
            pools: session.alloc(0)?,
        })
    }

    pub(super) fn is_short(&self) -> bool {
        self.buffering == Buffering::Sorted
    }

    pub(super) fn list_bytes(&self) -> usize {
        self.k * key_bytes::<T>()
    }

    /// The shared memory of a list, in a block of this many threads.
    pub(super) fn shared_bytes(&self, threads: usize) -> usize {
        match self.buffering {
            Buffering::Sorted => (2 * self.k + threads) * key_bytes::<T>(),
            Buffering::SharedPool(capacity) => capacity * key_bytes::<T>(),
            Buffering::GlobalPool(_) => 0,
        }
    }

    pub(super) fn most_queries(&self) -> usize {
        match self.buffering {
            Buffering::GlobalPool(capacity) => POOL_BYTES / (2 * capacity * key_bytes::<T>()),
            _ => BATCH_QUERIES,
        }
    }

    /// The most memory that it takes beside the result.
    pub(super) fn scratch_bytes(&self) -> usize {
        let pools = if matches!(self.buffering, Buffering::GlobalPool(_)) { POOL_BYTES } else { 0 };
        let padding = if self.ragged { PADDING_BYTES.min(self.ids.len() * key_bytes::<T>()) } else { 0 };
        pools + padding
    }

    /// The buffers as a launch of this many blocks takes them. If lists should be full, the kernel sets
    /// `any_short` for one that is not.
    pub(super) fn bind<'a>(
        &'a mut self,
        session: &'a Session,
        blocks: usize,
        any_short: Ptr<'a, u32>,
    ) -> Result<RawTopK<'a, T>> {
        let (capacity, pools) = match self.buffering {
            Buffering::Sorted => (0, Ptr::NULL),
            Buffering::SharedPool(capacity) => (capacity, Ptr::NULL),
            Buffering::GlobalPool(capacity) => {
                let bytes = blocks * capacity * key_bytes::<T>();
                if self.pools.len() < bytes {
                    self.pools = session.alloc(0)?;
                    self.pools = session.alloc(bytes)?;
                }
                (capacity, session.write(&mut self.pools)?)
            }
        };
        Ok(RawTopK {
            rows: session.write(&mut self.ids)?,
            distances: session.write(&mut self.distances)?,
            lengths: session.write(&mut self.lengths)?,
            any_short: if self.ragged { Ptr::NULL } else { any_short },
            pools,
            k: self.k as u32,
            capacity: capacity as u32,
        })
    }

    /// Closes the gaps between the lists, which have all been stored.
    pub(super) fn into_neighbors(
        self,
        session: &Session,
        request: &Request<T>,
        corpus_rows: usize,
    ) -> Result<Neighbors<T>> {
        let Self { k, mut ids, mut distances, lengths: mut offsets, .. } = self;
        let queries = offsets.len() - 1;
        if self.ragged {
            exclusive_sum(session, &mut offsets)?;
            let total = session.item(&offsets, queries)? as usize;
            request.check_result_size(total)?;
            if total < ids.len() {
                let mut packed_ids = session.alloc(total)?;
                let mut packed = session.alloc(total)?;
                let arguments =
                    (&offsets, queries as u32, k as u32, &ids, &distances, &mut packed_ids, &mut packed);
                // SAFETY: no list is longer than `k`, and together they have `total` items.
                unsafe { session.for_each(&results::source::<T>(false), PACK_LISTS, ids.len(), arguments)? };
                (ids, distances) = (packed_ids, packed);
            }
        }
        Ok(Neighbors { corpus_rows, offsets: offsets.into(), ids: ids.into(), distances: distances.into() })
    }
}

twin! {
    /// `TopK` of `lists.cuh`.
    #[derive(Default)]
    pub(super) struct RawTopK<'a, T> {
        rows: Ptr<'a, u32>,
        distances: Ptr<'a, T>,
        lengths: Ptr<'a, u32>,
        any_short: Ptr<'a, u32>,
        pools: Ptr<'a, u8>,
        k: u32,
        capacity: u32,
    }
}
