//! What a search returns, and in which order.

use fastrand::Rng;
use sparring::{Csr, Device, HostNeighbors, Metric, NeighborIndex, Pattern, Real, Search};

use super::textbook::{assert_lists, uneven_rows, upload};

fn find(
    device: &Device,
    metric: Metric,
    query: &[f64],
    corpus: &[Vec<f64>],
    search: &Search,
) -> HostNeighbors<f32> {
    let index = NeighborIndex::new(&upload(device, corpus).1, metric).unwrap();
    index.search(&upload(device, &[query.to_vec()]).1, search).unwrap().to_host().unwrap()
}

/// Every kind of search, with lists on both sides of what a warp, a block and shared memory hold.
fn check_options<T: Real>(device: &Device, metric: Metric, rows: usize) {
    let mut rng = Rng::with_seed(rows as u64);
    let first = 5;
    let count = 6;
    let (_, corpus) = upload::<T>(device, &uneven_rows(&mut rng, (rows, 30), |rng| rng.u8(1..5).into()));
    let queries = corpus.slice_rows(first..first + count).unwrap();
    let all = queries.distances(&corpus, metric).unwrap().to_vec().unwrap();
    let index = NeighborIndex::new(&corpus, metric).unwrap();
    let similarity = metric == Metric::InnerProduct;
    let run =
        |search: Search| index.search(&queries, &search.first_query_row(first)).unwrap().to_host().unwrap();

    for k in [1, 33, 257, 512, 513, 1024, 1025, rows - 1].into_iter().filter(|&k| k < rows) {
        assert_lists(&run(Search::nearest(k).exclude_self()), &all, similarity, k, |query, row, _| {
            row != first + query
        });
    }
    assert_lists(&run(Search::nearest(rows)), &all, similarity, rows, |_, _, _| true);

    let radius = run(Search::nearest(20)).distances(0)[19];
    let within = |value: T| if similarity { value >= radius } else { value <= radius };
    assert_lists(&run(Search::within(radius)), &all, similarity, rows, |_, _, value| within(value));
    for k in [25, usize::MAX] {
        assert_lists(&run(Search::nearest(k).radius(radius)), &all, similarity, k, |_, _, value| {
            within(value)
        });
    }

    // The last query has seen all rows but two.
    let seen =
        |query: usize, row: usize| if query == count - 1 { row > 1 } else { (query + row).is_multiple_of(3) };
    let cells = (0..count * rows).map(|at| (at / rows, at % rows)).filter(|&(query, row)| seen(query, row));
    let (query_rows, seen_rows): (Vec<_>, Vec<_>) = cells.map(|(query, row)| (first + query, row)).unzip();
    let whole = Pattern::from_coordinates(device, (rows, rows), &query_rows, &seen_rows).unwrap();
    for (filter, k) in
        [(whole.slice_rows(first..first + count).unwrap(), 9), (whole.clone(), 9), (whole, rows)]
    {
        assert_lists(&run(Search::nearest(k).exclude(&filter)), &all, similarity, k, |query, row, _| {
            !seen(query, row)
        });
    }
}

on_each_device! {
    fn k_radius_and_filters_select_from_the_sorted_distances(device: &Device) {
        check_options::<f32>(device, Metric::Cosine, 8192 * 2 + 1);
        check_options::<f32>(device, Metric::InnerProduct, 1500);
        check_options::<f32>(device, Metric::Jaccard, 8192);
        check_options::<f64>(device, Metric::Manhattan, 4097);
        check_options::<f64>(device, Metric::InnerProduct, 64);
    }

    fn many_queries_of_uneven_work_are_all_answered(device: &Device) {
        let mut rng = Rng::with_seed(3);
        let (_, corpus) = upload::<f32>(device, &uneven_rows(&mut rng, (8300, 40), |rng| rng.f64()));
        let queries = corpus.slice_rows(100..230).unwrap();
        let found = NeighborIndex::new(&corpus, Metric::Manhattan).unwrap().search(&queries, &Search::nearest(5)).unwrap();
        let all = queries.distances(&corpus, Metric::Manhattan).unwrap().to_vec().unwrap();
        assert_lists(&found.to_host().unwrap(), &all, false, 5, |_, _, _| true);
    }

    fn thousands_of_identical_rows_tie_by_row_number(device: &Device) {
        let mut corpus = vec![vec![0.1, 0.0, 0.7]; 9000];
        corpus[2] = vec![0.0, 1.0, 0.0];
        for metric in [Metric::Cosine, Metric::Euclidean, Metric::Manhattan, Metric::Jaccard] {
            let same = find(device, metric, &corpus[0], &corpus, &Search::nearest(4).exclude_self());
            assert_eq!((same.ids(0), same.distances(0)), (&[1, 3, 4, 5][..], &[0.0; 4][..]), "{metric}");
            let near = find(device, metric, &[0.2, 0.0, 0.6], &corpus, &Search::nearest(4));
            assert_eq!((near.ids(0), near.distances(0)), (&[0, 1, 3, 4][..], &[near.distances(0)[0]; 4][..]), "{metric}");
        }
    }

    fn the_nearest_row_may_share_no_column(device: &Device) {
        let corpus = [vec![9.0, 0.0, 0.0], vec![0.0, 0.5, 0.0], vec![0.0; 3], vec![1.0, 5.0, 5.0]];
        let found = find(device, Metric::Manhattan, &[1.0, 0.0, 0.0], &corpus, &Search::nearest(2));
        assert_eq!((found.ids(0), found.distances(0)), (&[2, 1][..], &[1.0, 1.5][..]));
    }

    fn infinite_distances_rank_last_with_real_row_numbers(device: &Device) {
        let corpus = [vec![0.0, 1.0], vec![0.0, 0.0], vec![1.0, 1.0], vec![0.0, 2.0]];
        let found = find(device, Metric::KlDivergence, &[1.0, 0.0], &corpus, &Search::nearest(3));
        assert_eq!(found.ids(0), [2, 0, 1]);
        assert_eq!(found.distances(0), [std::f32::consts::LN_2, f32::INFINITY, f32::INFINITY]);
    }

    fn the_radius_is_inclusive_once_rounded_to_the_value_type(device: &Device) {
        let corpus = [vec![0.1], vec![0.3], vec![0.0]];
        assert_eq!(find(device, Metric::Manhattan, &[0.0], &corpus, &Search::within(0.1)).ids(0), [2, 0]);
        assert!(find(device, Metric::Manhattan, &[0.0], &corpus, &Search::within(-1.0)).ids(0).is_empty());
    }

    fn a_graph_is_canonical_and_keeps_zero_distances(device: &Device) {
        let (_, points) = upload::<f64>(device, &[vec![5.0], vec![1.0], vec![5.0], vec![4.0]]);
        let found = NeighborIndex::new(&points, Metric::Euclidean).unwrap().search(&points, &Search::nearest(2).exclude_self());
        let graph: Csr<f64> = found.unwrap().to_csr().unwrap();
        let distances = vec![0.0, 1.0, 4.0, 3.0, 0.0, 1.0, 1.0, 1.0];
        assert_eq!(graph.to_host().unwrap().into_parts(), (vec![0, 2, 4, 6, 8], vec![2, 3, 0, 3, 0, 3, 0, 2], distances));
    }

    fn a_result_past_the_max_total_is_refused(device: &Device) {
        let (_, points) = upload::<f32>(device, &[vec![1.0], vec![2.0], vec![5.0]]);
        let index = NeighborIndex::new(&points, Metric::Manhattan).unwrap();
        for (search, total) in [(Search::within(1.0), 5), (Search::nearest(2), 6)] {
            assert_eq!(index.search(&points, &search.clone().max_total(total)).unwrap().total(), total);
            let refused = index.search(&points, &search.max_total(total - 1));
            assert!(matches!(refused, Err(sparring::Error::TooLarge { .. })), "{refused:?}");
        }
    }
}
