//! The products of the heads in half precision: by `kernels/bounds_head.cu`, or else by cuBLAS.

use sparring_sys::cublas::{
    cublasComputeType_t, cublasContext, cublasGemmAlgo_t, cublasMath_t, cublasOperation_t, cudaDataType,
};

use crate::backend::cuda::distances::shapes::{BoundsShape, group_bytes};
use crate::backend::cuda::distances::tuning::WARP;
use crate::error::Result;
use crate::runtime::cuda::cublas::{cublas, new_cublas};
use crate::runtime::cuda::kernels::bounds_head::{BOUND_HEAD, BoundsHeadCu};
use crate::runtime::cuda::library::Owned;
use crate::runtime::cuda::{GpuLimits, Grid, Ptr, Session, Source, constants, define};

/// Queries in a tile of the tensor cores.
const TILE_QUERIES: usize = 16;

/// Threads of a block. Small blocks wait less at their barriers.
const THREADS: usize = 4 * WARP;

/// A thread's registers for its queries and their results, and for everything else.
const QUERY_REGISTERS: usize = 160;
const OTHER_REGISTERS: usize = 32;

/// With more tiles of queries in a warp, writing the products is the limit anyway.
const MOST_TILES: usize = 4;

/// The heads of some queries and of the rows of some tiles, and room for a product of each query with each
/// bucket.
pub(super) struct HeadProduct<'a> {
    pub(super) shape: BoundsShape,
    pub(super) queries: Ptr<'a, u16>,
    pub(super) count: usize,
    pub(super) rows: Ptr<'a, u16>,
    pub(super) tiles: usize,
    pub(super) out: Ptr<'a, u16>,
}

impl HeadProduct<'_> {
    /// # Safety
    /// The arrays have those sizes.
    pub(super) unsafe fn compute(&self, session: &Session) -> Result<()> {
        let buckets = self.tiles * self.shape.tile_buckets();
        if self.shape.by_cublas {
            // SAFETY: as the caller promises.
            return unsafe { self.by_cublas(session, buckets) };
        }
        let limits = &session.gpu.limits;
        let kernel = HeadKernel::new(limits, self.shape.head, self.shape.bucket);
        let groups = buckets / WARP;
        let query_blocks = self.count.div_ceil(THREADS / WARP * kernel.query_tiles * TILE_QUERIES);
        let slices = (limits.multiprocessors * kernel.blocks / query_blocks).clamp(1, groups);
        let grid =
            Grid::new(query_blocks * slices, THREADS).shared(group_bytes(self.shape.head, self.shape.bucket));
        let arguments = (self.queries, self.count as u32, self.rows, groups as u32, slices as u32, self.out);
        // SAFETY: as the caller promises; the grid is the one that the kernel asks for.
        unsafe { session.launch(session.program(&kernel.source())?, BOUND_HEAD, grid, arguments) }
    }

    /// # Safety
    /// As for [`Self::compute`].
    unsafe fn by_cublas(&self, session: &Session, rows: usize) -> Result<()> {
        const HALF: cudaDataType = cudaDataType::CUDA_R_16F;
        let [rows, count, head] = [rows, self.count, self.shape.head].map(|size| size as i32);
        let [one, zero] = [&1.0f32, &0.0].map(|scalar| std::ptr::from_ref(scalar).cast());
        // SAFETY: as the caller promises. cuBLAS takes matrices by columns, so to it the heads are transposed.
        let multiply = |handle: &mut FloatSums| unsafe {
            cublas!(cublasGemmEx(
                handle.0.raw(),
                cublasOperation_t::CUBLAS_OP_T,
                cublasOperation_t::CUBLAS_OP_N,
                rows,
                count,
                head,
                one,
                self.rows.raw(),
                HALF,
                head,
                self.queries.raw(),
                HALF,
                head,
                zero,
                self.out.raw(),
                HALF,
                rows,
                cublasComputeType_t::CUBLAS_COMPUTE_32F,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT
            ))
        };
        session.borrow(|| FloatSums::new(session), multiply)
    }
}

/// A cuBLAS handle that keeps partial sums in `f32`, as the slack of the bounds assumes.
struct FloatSums(Owned<cublasContext>);

impl FloatSums {
    fn new(session: &Session) -> Result<Self> {
        let handle = new_cublas(session)?;
        let mode = cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        // SAFETY: the handle is live.
        unsafe { cublas!(cublasSetMathMode(handle.raw(), mode))? };
        Ok(Self(handle))
    }
}

/// The sizes that our own kernel is compiled with. It keeps its queries in registers, whose number must be
/// fixed. There are 12 such kernels, which all metrics and corpora share.
pub(super) struct HeadKernel {
    head: usize,
    bucket: usize,
    /// A warp holds this many tiles of queries. More share each load of the rows, but need more registers.
    query_tiles: usize,
    /// Blocks that fit a multiprocessor at once.
    blocks: usize,
}

impl HeadKernel {
    pub(super) fn new(limits: &GpuLimits, head: usize, bucket: usize) -> Self {
        // A tile takes a register for every 4 columns, and 16 for its results.
        let tile_registers = head / 4 + 16;
        let query_tiles = (QUERY_REGISTERS / tile_registers).min(MOST_TILES);
        let registers = query_tiles * tile_registers + OTHER_REGISTERS;
        let blocks = limits.resident_blocks(THREADS, group_bytes(head, bucket), registers);
        Self { head, bucket, query_tiles, blocks }
    }

    pub(super) fn source(&self) -> Source<BoundsHeadCu> {
        let Self { head, bucket, .. } = *self;
        let sizes =
            [("HEAD", head), ("BUCKET", bucket), ("QUERY_TILES", self.query_tiles), ("BLOCKS", self.blocks)];
        Source::new(define(&sizes)).with(constants![THREADS])
    }
}
