//! The sources and structs of distances and search, for the back end's catalog.

use bytemuck::Zeroable;

use super::metric_kernels::MetricKernels;
use super::planner::Planner;
use super::sink::List;
use super::survey::{Statistics, SurveyCounts};
use super::{batch, bounds, collected, direct, engine, postings, results, sink, sorted_rows, survey};
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cuda::structure;
use crate::backend::distances::Purpose;
use crate::backend::engine::Choice;
use crate::runtime::cuda::layout::{CudaLayout, Listed, listed};
use crate::runtime::cuda::{AnySource, GpuLimits, sources};
use crate::scalar::Scalar;

/// One source of each file that a measure can use. Each `variant` takes other settings, so that a few
/// measures together reach them all.
pub(crate) fn sources<T: Real>(limits: &GpuLimits, measure: &Measure, variant: usize) -> Vec<AnySource> {
    let mut sources = sources![
        results::source::<T>(measure.similarity),
        direct::source::<T>(measure),
        survey::source::<T>()
    ];
    let Some(estimator) = &measure.estimator else { return sources };

    let (head, bucket) = [(32, 4), (96, 2), (128, 4), (256, 1)][variant % 4];
    let planner = Planner {
        limits,
        has_cublas: || true,
        metric: &measure.name,
        layout: estimator.layout(),
        purpose: Purpose::Search,
        choice: Choice::Bounds { head, bucket },
    };
    // Short rows halve the blocks, and long ones widen the terms.
    let found = SurveyCounts { long_rows: if variant % 4 == 3 { 2 } else { 0 }, ..Zeroable::zeroed() };
    let entries = [50_000, 1000][variant % 2];
    let plan = planner.plan_index(&Statistics {
        rows: 1000,
        columns: 1000,
        entries,
        value_bytes: size_of::<T>(),
        found,
    });

    let kernels = MetricKernels::<T>::new(measure, plan.precision);
    let list = [List::Short, List::Long, List::Open][variant % 3];
    sources.extend(engine::sources(limits, &kernels, &plan, Some(list)));
    sources.extend(engine::sources(limits, &kernels, &plan, None));
    sources.extend(measure.for_full_rows.iter().flat_map(|other| self::sources::<T>(limits, other, variant)));
    // The `Value` of this one is no `T`, and the back end's catalog lists it already.
    sources.retain(|source| *source != structure::indices_source().untyped);
    sources
}

/// The structs that those sources' kernels take.
pub(crate) fn twins<T: Scalar + CudaLayout>() -> Vec<Listed> {
    vec![
        listed::<batch::Task<T>>(),
        listed::<bounds::Pass>(),
        listed::<bounds::RawBoundedQueries>(),
        listed::<bounds::RawBoundsIndex>(),
        listed::<bounds::RawHeadColumns>(),
        listed::<collected::RawCollector>(),
        listed::<postings::RawJobs>(),
        listed::<postings::RawPostingsIndex>(),
        listed::<sink::RawSelection<T>>(),
        listed::<sink::RawSink<T>>(),
        listed::<sorted_rows::RawRowRanges>(),
        listed::<sorted_rows::RawSortedRows>(),
        listed::<sorted_rows::Teams>(),
        listed::<SurveyCounts>(),
    ]
}
