//! The planner's choices on the statistics of the benchmark's workloads. They need no GPU.

use bytemuck::Zeroable;

use super::*;
use crate::algebra::metric::{IntoMeasure, Metric};
use crate::backend::cuda::distances::engine;
use crate::backend::cuda::distances::metric_kernels::MetricKernels;
use crate::backend::cuda::distances::sink::List;
use crate::backend::engine::workloads::Workload;

fn statistics(workload: &str) -> Statistics {
    let Workload { rows, columns, entries, squared_lengths, long_rows, signed_rows, counts } =
        Workload::named(workload);
    let mut found = SurveyCounts {
        squared_lengths: squared_lengths as u64,
        long_rows: long_rows as u32,
        signed_rows: signed_rows as u32,
        ..Zeroable::zeroed()
    };
    counts.into_iter().for_each(|(count, columns)| found.columns_by_count[count - 1] += columns as u32);
    Statistics { rows, columns, entries, value_bytes: size_of::<f32>(), found }
}

fn planner(metric: Metric) -> Planner<'static> {
    Planner {
        limits: &GpuLimits::H100,
        has_cublas: || true,
        metric: "the metric",
        layout: metric.into_measure(true).unwrap().estimator.as_ref().unwrap().layout(),
        purpose: Purpose::Search,
        choice: Choice::Auto,
    }
}

/// The head and the bucket, if there are bounds.
fn bounds(planner: &Planner, workload: &str) -> Option<(usize, usize)> {
    planner.plan_index(&statistics(workload)).bounds.map(|(shape, _)| (shape.head, shape.bucket))
}

#[test]
fn each_workload_gets_the_engine_that_was_measured_to_be_quickest() {
    use Metric::*;
    let choices = [
        ("gcide", Cosine, Some((64, 4))),
        ("gcide", Manhattan, Some((64, 4))),
        ("gcide", Jaccard, None),
        ("gcide", Canberra, None),
        ("unseen-gcide", Cosine, Some((32, 4))),
        ("names", Cosine, Some((128, 4))),
        ("names", Manhattan, Some((128, 4))),
        ("names", Jaccard, None),
        ("unseen-names", Cosine, Some((128, 4))),
        ("wordnet", Cosine, None),
        ("ratings", Cosine, None),
        ("ratings", Manhattan, None),
        ("cells", Cosine, Some((8448, 1))),
        ("molecules", Cosine, Some((128, 4))),
        ("molecules", Jaccard, Some((128, 4))),
        ("words", Cosine, None),
        ("tenfold", Cosine, Some((32, 4))),
        ("benign", Euclidean, Some((32, 4))),
        ("benign", Cosine, None),
        ("dense", Euclidean, Some((64, 4))),
    ];
    let chosen = choices.map(|(workload, metric, _)| (workload, metric, bounds(&planner(metric), workload)));
    assert_eq!(chosen, choices);
}

#[test]
fn few_queries_short_queries_and_long_lists_go_to_the_postings_engine() {
    let plan = planner(Metric::Cosine).plan_index(&statistics("gcide"));
    let by_bounds = |queries, length, k| plan.plan_call(queries, queries * length, k).is_some();
    assert!(by_bounds(4096, 29, Some(10)));
    assert!(by_bounds(4096, 29, None));
    assert!(!by_bounds(1, 29, Some(10)));
    assert!(!by_bounds(4096, 2, Some(10)));
    assert!(!by_bounds(4096, 29, Some(100)));
}

#[test]
fn corpora_of_other_sizes_compile_nothing_new_but_the_product_of_the_heads() {
    let measure = Metric::Cosine.into_measure(true).unwrap();
    let sources = |workload| {
        let plan = planner(Metric::Cosine).plan_index(&statistics(workload));
        let kernels = MetricKernels::<f32>::new(&measure, plan.precision);
        let mut sources = engine::sources(&GpuLimits::H100, &kernels, &plan, Some(List::Short));
        sources.retain(|source| source.file != "bounds_head.cu");
        sources
    };
    for (one, other) in
        [("gcide", "tenfold"), ("gcide", "unseen-gcide"), ("names", "molecules"), ("names", "dense")]
    {
        assert!(sources(one) == sources(other), "{one} and {other}");
    }
}

#[test]
fn all_distances_get_no_bounds() {
    assert_eq!(bounds(&Planner { purpose: Purpose::AllDistances, ..planner(Metric::Cosine) }, "gcide"), None);
}

#[test]
fn a_plan_uses_cublas_only_if_it_is_installed_and_asks_only_if_it_would() {
    let without = Planner { has_cublas: || false, ..planner(Metric::Cosine) };
    assert!(without.plan_index(&statistics("cells")).bounds.is_none_or(|(shape, _)| !shape.by_cublas));
    assert_eq!(bounds(&Planner { limits: &GpuLimits::T4, ..without }, "molecules"), None);

    let unasked = Planner { has_cublas: || panic!("cuBLAS was loaded"), ..planner(Metric::Cosine) };
    assert_eq!(["gcide", "ratings"].map(|workload| bounds(&unasked, workload).is_some()), [true, false]);
}

#[test]
fn terms_are_widened_for_very_long_or_parallel_rows() {
    let is_wide = |metric, corpus: &Statistics| planner(metric).plan_index(corpus).precision.is_wide();
    assert!(is_wide(Metric::Cosine, &statistics("words")));
    assert!(!is_wide(Metric::Jaccard, &statistics("words")), "counts are exact");

    let mut corpus = statistics("benign");
    assert!(!is_wide(Metric::Cosine, &corpus));
    corpus.found.parallel_rows = 200;
    assert!(is_wide(Metric::Cosine, &corpus));
}

#[test]
fn euclidean_terms_are_widened_for_long_full_rows_that_have_no_negative_value() {
    let widened = |longest_row, signed_rows| {
        let mut corpus = Statistics { columns: 3774, ..statistics("molecules") };
        (corpus.found.longest_row, corpus.found.signed_rows) = (longest_row, signed_rows);
        [Metric::Euclidean, Metric::Cosine, Metric::Manhattan]
            .map(|metric| planner(metric).plan_index(&corpus).precision.is_wide())
    };
    assert_eq!(widened(3700, 0), [true, false, false]);
    assert_eq!([widened(1500, 0), widened(3700, 900)], [[false; 3]; 2]);
}
