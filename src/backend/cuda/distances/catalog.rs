//! The sources and structs of distances and search, for the back end's catalog.

use super::design::Design;
use super::sink::List;
use super::{batch, bounds, collected, direct, postings, results_source, sink, sorted_rows, survey};
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::backend::cuda::catalog::{Listed, listed};
use crate::data::pattern::Pattern;
use crate::runtime::cuda::layout::Layout;
use crate::runtime::cuda::limits::Limits;
use crate::runtime::cuda::source::Source;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// One source of each file that a measure can use. Each `turn` takes other settings, so that a few
/// measures together reach them all.
pub(in crate::backend::cuda) fn sources<T: Real>(
    limits: &Limits,
    measure: &Measure,
    turn: usize,
) -> Vec<Source> {
    let mut sources =
        vec![results_source::<T>(measure.similarity), direct::source::<T>(measure), survey::source::<T>()];
    let Some(estimator) = &measure.estimator else { return sources };
    let design = Design::new::<T>(measure, estimator.layout(), turn % 4 == 3);
    let list = [List::Short, List::Long, List::Open][turn % 3];

    let shape = postings::Shape::new(limits, &design, turn % 2 == 1);
    let mut short_sources = vec![
        sorted_rows::source(),
        shape.prepare_source(),
        shape.search_source(list),
        shape.distances_source(),
    ];
    if design.layout.lift.is_some() {
        let (head, bucket) = [(32, 8), (96, 2), (128, 4), (256, 1)][turn % 4];
        let shape = bounds::Shape::new(limits, 1000, head, bucket);
        let columns = [1 << 20, 100][turn % 2];
        let row = Pattern::from_coordinates(&Device::cpu(), (1, columns), &[0; 50], &Vec::from_iter(0..50))
            .unwrap();
        short_sources.extend([bounds::Shape::prepare_source(), shape.search_source(list, &row)]);
        sources.extend(shape.head_source(limits));
    }
    sources.extend(short_sources.into_iter().map(|short| design.source::<T>(short)));
    sources.extend(measure.for_full_rows.iter().flat_map(|other| self::sources::<T>(limits, other, turn)));
    sources
}

/// The structs that those sources' kernels take.
pub(in crate::backend::cuda) fn twins<T: Scalar + Layout>() -> Vec<Listed> {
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
