//! What the bounds engine compiles. The sizes of a corpus are arguments.

use super::head::HeadKernel;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::metric_kernels::MetricKernels;
use crate::backend::cuda::distances::shapes::{BoundsShape, bounds_blocks};
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    BLOCK, LONG_QUERY, LONGEST_BOUNDED_QUERY, PRODUCTS_PER_LOOKUP, QUAD, SAMPLED_ROWS, SCORED_AT_ONCE,
    TAIL_AT_ONCE,
};
use crate::backend::cuda::held_rows::{CHUNKED, DENSE, HASHED};
use crate::runtime::cuda::kernels::bounds_prepare::BoundsPrepareCu;
use crate::runtime::cuda::kernels::bounds_search::BoundsSearchCu;
use crate::runtime::cuda::{AnySource, GpuLimits, Source, constants, define, sources};

/// The sources of the build, and of a search with this kind of list.
pub(crate) fn sources<T: Real>(
    limits: &GpuLimits,
    kernels: &MetricKernels<T>,
    shape: BoundsShape,
    list: List,
) -> Vec<AnySource> {
    let mut sources =
        sources![kernels.source(prepare_source()), kernels.source(search_source(limits, shape, list))];
    sources.extend((!shape.by_cublas).then(|| HeadKernel::new(limits, shape).source().untyped));
    sources
}

pub(super) fn prepare_source() -> Source<BoundsPrepareCu> {
    Source::new("").with(constants![BLOCK, QUAD, SAMPLED_ROWS, PRODUCTS_PER_LOOKUP, LONGEST_BOUNDED_QUERY])
}

/// The size of a bucket and the way to hold a query are compiled in: as arguments, they slow a search by
/// about 5%. An index that grows keeps the second, and nearly always the first.
pub(super) fn search_source(limits: &GpuLimits, shape: BoundsShape, list: List) -> Source<BoundsSearchCu> {
    let (most_threads, blocks) = bounds_blocks(limits)[0];
    let sizes = define(&[
        ("BUCKET", shape.bucket),
        ("WAY", shape.held.raw().0 as usize),
        ("MOST_THREADS", most_threads),
        ("BLOCKS", blocks),
    ]);
    Source::new(sizes + &list.prelude()).with(constants![
        BLOCK,
        QUAD,
        TAIL_AT_ONCE,
        SCORED_AT_ONCE,
        LONG_QUERY,
        DENSE,
        HASHED,
        CHUNKED
    ])
}
