//! What the bounds engine compiles. The sizes of a corpus are arguments.

use super::head::HeadKernel;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::metric_kernels::MetricKernels;
use crate::backend::cuda::distances::shapes::{BoundsShape, bounds_blocks, needs_cublas, own_heads};
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    BLOCK, LARGEST_BUCKET, LONG_QUERY, LONGEST_BOUNDED_QUERY, PRODUCTS_PER_LOOKUP, QUAD, SAMPLED_ROWS,
    SCORED_AT_ONCE, TAIL_AT_ONCE,
};
use crate::backend::cuda::held_rows::{CHUNKED, DENSE, HASHED};
use crate::runtime::cuda::kernels::bounds_prepare::BoundsPrepareCu;
use crate::runtime::cuda::kernels::bounds_search::BoundsSearchCu;
use crate::runtime::cuda::{AnySource, GpuLimits, Source, constants, define, sources};

/// The sources of the build, and of a search with this kind of list, but for the product of the heads.
pub(crate) fn sources<T: Real>(limits: &GpuLimits, kernels: &MetricKernels<T>, list: List) -> Vec<AnySource> {
    sources![kernels.source(prepare_source()), kernels.source(search_source(limits, list))]
}

/// The sources that multiply the heads of one shape, or of all. Where cuBLAS does that, there is none.
pub(crate) fn head_sources(limits: &GpuLimits, shape: Option<BoundsShape>) -> Vec<AnySource> {
    let is_wanted = |&(head, bucket): &(usize, usize)| match shape {
        Some(shape) => !shape.by_cublas && (shape.head, shape.bucket) == (head, bucket),
        None => !needs_cublas(limits, head, bucket),
    };
    own_heads()
        .filter(is_wanted)
        .map(|(head, bucket)| HeadKernel::new(limits, head, bucket).source().untyped)
        .collect()
}

pub(super) fn prepare_source() -> Source<BoundsPrepareCu> {
    Source::new("").with(constants![BLOCK, QUAD, SAMPLED_ROWS, PRODUCTS_PER_LOOKUP, LONGEST_BOUNDED_QUERY])
}

pub(super) fn search_source(limits: &GpuLimits, list: List) -> Source<BoundsSearchCu> {
    let (most_threads, blocks) = bounds_blocks(limits)[0];
    let sizes = define(&[("MOST_THREADS", most_threads), ("BLOCKS", blocks)]);
    Source::new(sizes + &list.prelude()).with(constants![
        BLOCK,
        QUAD,
        TAIL_AT_ONCE,
        SCORED_AT_ONCE,
        LONG_QUERY,
        LARGEST_BUCKET,
        DENSE,
        HASHED,
        CHUNKED
    ])
}
