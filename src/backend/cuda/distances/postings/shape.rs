//! The sizes that the postings engine's kernels are compiled with.

use crate::backend::cuda::distances::design::Design;
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    self, BLOCK, GROUP_BYTES, LONG_QUERY, PIECE, PRODUCTS_PER_LOOKUP, ROWS_PER_PRODUCT, SHORT_ROWS, SHORT_RUN,
};
use crate::backend::distances::Purpose;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::kernels::KernelFile;
use crate::runtime::cuda::kernels::postings_distances::PostingsDistancesCu;
use crate::runtime::cuda::kernels::postings_prepare::PostingsPrepareCu;
use crate::runtime::cuda::kernels::postings_search::PostingsSearchCu;
use crate::runtime::cuda::limits::GpuLimits;
use crate::runtime::cuda::source::{Source, constants, define};

#[derive(Clone, Copy)]
pub(in crate::backend::cuda::distances) struct Shape {
    /// Rows in a group.
    pub(super) group: usize,
    /// Threads in a block, and so groups in a tile.
    pub(super) threads: usize,
    /// Blocks that fit a multiprocessor at once.
    blocks: usize,
    /// The same with a long list, whose pool takes half as much shared memory again.
    long_list_blocks: usize,
}

impl Shape {
    pub(in crate::backend::cuda::distances) fn of_corpus(
        limits: &GpuLimits,
        design: &Design,
        corpus: &Pattern,
        purpose: Purpose,
    ) -> Self {
        Self::new(limits, design, purpose == Purpose::Search && corpus.nnz() < SHORT_ROWS * corpus.rows())
    }

    pub(in crate::backend::cuda::distances) fn new(
        limits: &GpuLimits,
        design: &Design,
        short_rows: bool,
    ) -> Self {
        let registers = tuning::POSTINGS_REGISTERS[usize::from(design.is_wide())];
        let resident_blocks = |threads| {
            limits.resident_blocks(
                threads,
                threads * (GROUP_BYTES + tuning::LIST_BYTES_PER_THREAD),
                registers,
            )
        };
        let halved = short_rows || resident_blocks(BLOCK) < tuning::FEWEST_RESIDENT_BLOCKS;
        let threads = if halved { BLOCK / 2 } else { BLOCK };
        let group = GROUP_BYTES / (design.sum_bytes() * design.layout.sums);
        let long_list_blocks = limits.resident_blocks(threads, threads * GROUP_BYTES * 3 / 2, registers);
        Self { group, threads, blocks: resident_blocks(threads), long_list_blocks }
    }

    pub(in crate::backend::cuda::distances) fn tile_rows(self) -> usize {
        self.threads * self.group
    }

    pub(in crate::backend::cuda::distances) fn prepare_source(self) -> Source<PostingsPrepareCu> {
        self.source("")
    }

    pub(in crate::backend::cuda::distances) fn search_source(self, list: List) -> Source<PostingsSearchCu> {
        let blocks = if list == List::Long { self.long_list_blocks } else { self.blocks };
        Self { blocks, ..self }.source(&list.prelude())
    }

    pub(in crate::backend::cuda::distances) fn distances_source(self) -> Source<PostingsDistancesCu> {
        self.source("")
    }

    fn source<F: KernelFile>(self, more: &str) -> Source<F> {
        let sizes = define(&[("THREADS", self.threads), ("GROUP", self.group), ("BLOCKS", self.blocks)]);
        Source::new(sizes + more).with(constants![
            BLOCK,
            PIECE,
            GROUP_BYTES,
            LONG_QUERY,
            SHORT_RUN,
            PRODUCTS_PER_LOOKUP,
            ROWS_PER_PRODUCT
        ])
    }
}
