//! The sources and structs of distances and search, for the back end's catalog.

use super::design::Design;
use super::sink::List;
use super::{batch, bounds, collected, direct, postings, results_source, sink, sorted_rows, survey};
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::data::pattern::Pattern;
use crate::runtime::cuda::layout::{CudaLayout, Listed, listed};
use crate::runtime::cuda::limits::GpuLimits;
use crate::runtime::cuda::source::{AnySource, sources};
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// One source of each file that a measure can use. Each `turn` takes other settings, so that a few
/// measures together reach them all.
pub(in crate::backend::cuda) fn sources<T: Real>(
    limits: &GpuLimits,
    measure: &Measure,
    turn: usize,
) -> Vec<AnySource> {
    let mut sources = sources![
        results_source::<T>(measure.similarity),
        direct::source::<T>(measure),
        survey::source::<T>()
    ];
    let Some(estimator) = &measure.estimator else { return sources };
    let design = Design::new::<T>(measure, estimator.layout(), turn % 4 == 3);
    let list = [List::Short, List::Long, List::Open][turn % 3];

    let shape = postings::Shape::new(limits, &design, turn % 2 == 1);
    sources.extend(sources![
        design.source::<_, T>(sorted_rows::source()),
        design.source::<_, T>(shape.prepare_source()),
        design.source::<_, T>(shape.search_source(list)),
        design.source::<_, T>(shape.distances_source())
    ]);
    if design.layout.lift.is_some() {
        let (head, bucket) = [(32, 8), (96, 2), (128, 4), (256, 1)][turn % 4];
        let shape = bounds::Shape::new(limits, 1000, head, bucket);
        let columns = [1 << 20, 100][turn % 2];
        let row = Pattern::from_coordinates(&Device::cpu(), (1, columns), &[0; 50], &Vec::from_iter(0..50))
            .unwrap();
        sources.extend(sources![
            design.source::<_, T>(bounds::Shape::prepare_source()),
            design.source::<_, T>(shape.search_source(list, &row))
        ]);
        sources.extend(shape.head_source(limits));
    }
    sources.extend(measure.for_full_rows.iter().flat_map(|other| self::sources::<T>(limits, other, turn)));
    sources
}

/// The structs that those sources' kernels take.
pub(in crate::backend::cuda) fn twins<T: Scalar + CudaLayout>() -> Vec<Listed> {
    let mut twins = vec![
        listed::<batch::Task<T>>(),
        listed::<collected::RawCollector>(),
        listed::<sink::RawSelection<T>>(),
        listed::<sink::RawSink<T>>(),
        listed::<sorted_rows::RawSets>(),
        listed::<sorted_rows::RawSortedRows>(),
        listed::<sorted_rows::Teams>(),
        listed::<survey::Findings>(),
    ];
    twins.extend(postings::twins());
    twins.extend(bounds::twins());
    twins
}
