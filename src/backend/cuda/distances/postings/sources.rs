//! What the postings engine compiles. Beside the metric, only the size of a block is compiled in.

use crate::algebra::number::Real;
use crate::backend::cuda::distances::metric_kernels::MetricKernels;
use crate::backend::cuda::distances::shapes::PostingsShape;
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    BLOCK, GROUP_BYTES, LONG_QUERY, PIECE, PRODUCTS_PER_LOOKUP, ROWS_PER_PRODUCT, SHORT_RUN,
};
use crate::backend::cuda::structure;
use crate::runtime::cuda::kernels::KernelFile;
use crate::runtime::cuda::kernels::postings_distances::PostingsDistancesCu;
use crate::runtime::cuda::kernels::postings_prepare::PostingsPrepareCu;
use crate::runtime::cuda::kernels::postings_search::PostingsSearchCu;
use crate::runtime::cuda::{AnySource, Source, constants, define, sources};

/// The sources of the build, and of a search with this kind of list; without one, of all distances.
pub(crate) fn sources<T: Real>(
    kernels: &MetricKernels<T>,
    shape: PostingsShape,
    list: Option<List>,
) -> Vec<AnySource> {
    let mut sources =
        sources![structure::source(), structure::indices_source(), kernels.source(prepare_source(shape))];
    sources.push(match list {
        Some(list) => kernels.source(search_source(shape, list)).untyped,
        None => kernels.source(distances_source(shape)).untyped,
    });
    sources
}

pub(super) fn prepare_source(shape: PostingsShape) -> Source<PostingsPrepareCu> {
    source(shape, "")
}

pub(super) fn search_source(shape: PostingsShape, list: List) -> Source<PostingsSearchCu> {
    let blocks = if list == List::Long { shape.long_list_blocks } else { shape.blocks };
    source(PostingsShape { blocks, ..shape }, &list.prelude())
}

pub(super) fn distances_source(shape: PostingsShape) -> Source<PostingsDistancesCu> {
    source(shape, "")
}

fn source<F: KernelFile>(shape: PostingsShape, more: &str) -> Source<F> {
    let sizes = define(&[("THREADS", shape.threads), ("GROUP", shape.group), ("BLOCKS", shape.blocks)]);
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
