//! Work that is larger than a batch, a tile or the scratch, and the memory that an index may take.

use fastrand::Rng;
use sparring::{Csr, Device, Metric, NeighborIndex, Pattern, Search};

use super::limits::points;

/// A matrix from the rising columns of each row, with a value for each row and column.
fn matrix<C: Iterator<Item = usize>>(
    device: &Device,
    shape: (usize, usize),
    mut columns: impl FnMut(usize) -> C,
    value: impl Fn(usize, usize) -> f32,
) -> Csr<f32> {
    let cells = (0..shape.0).flat_map(|row| columns(row).map(move |col| (row, col)));
    let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
        cells.map(|(row, col)| (row, col, value(row, col))).collect();
    Csr::from_triplets(device, shape, &rows, &cols, &values).unwrap()
}

/// Each query has a thousand rows at distance 0, and one or two thousand at distance 1.
fn check_long_lists(device: &Device, queries: usize, radius: u32) {
    let index = NeighborIndex::new(&points(device, 3000, 3), Metric::Manhattan).unwrap();
    let found =
        index.search(&points(device, queries, 3), &Search::within(radius)).unwrap().to_host().unwrap();
    let expected = [0, 1, 2].map(|point| {
        let at = |gap: u32| (0..3000).filter(move |row: &u32| (row % 3).abs_diff(point) == gap);
        (0..=radius).flat_map(at).collect::<Vec<_>>()
    });
    for (query, (ids, distances)) in found.iter().enumerate() {
        assert!(ids == expected[query % 3], "query {query}");
        assert_eq!((distances[999], distances[distances.len() - 1]), (0.0, radius as f32));
    }
}

on_each_device! {
    fn more_neighbors_than_the_scratch_holds(device: &Device) {
        check_long_lists(device, 4400, 0);
        // The CPU's scratch is the smaller one.
        check_long_lists(device, if device.is_cuda() { 4400 } else { 40 }, 1);
    }

    fn more_queries_than_a_batch_holds(device: &Device) {
        // A GPU's batch has 2^18 queries, and the CPU's a few hundred.
        let count = if device.is_cuda() { 300_000 } else { 3000 };
        let queries = points(device, count, 5);
        let index = NeighborIndex::new(&points(device, 5, 5), Metric::Manhattan).unwrap();
        let nothing = Pattern::from_coordinates::<u32>(device, (count, 5), &[], &[]).unwrap();
        for search in [Search::nearest(1), Search::within(0.5), Search::nearest(1).exclude(&nothing)] {
            let found = index.search(&queries, &search).unwrap().to_host().unwrap();
            assert!((0..count).all(|query| found.ids(query) == [query as u32 % 5]));
        }
        let all = index.distances(&queries).unwrap().to_vec().unwrap();
        assert_eq!(all[5 * (count - 1)..], [4.0, 3.0, 2.0, 1.0, 0.0]);
    }

    fn more_query_entries_than_a_batch_holds(device: &Device) {
        // A GPU's batch has 2^22 entries. Each query is all ones, but for a 2 where one row has its entry.
        let count = if device.is_cuda() { 540 } else { 30 };
        let width = 8000;
        let queries = matrix(device, (count, width), |_| 0..width, |row, col| if col == row % 7 * 1000 { 2.0 } else { 1.0 });
        let corpus = matrix(device, (7, width), |row| row * 1000..row * 1000 + 1, |_, _| 3.0);
        let index = NeighborIndex::new(&corpus, Metric::InnerProduct).unwrap();
        for search in [Search::nearest(1), Search::within(4.0)] {
            let found = index.search(&queries, &search).unwrap().to_host().unwrap();
            assert!((0..count).all(|query| found.ids(query) == [query as u32 % 7] && found.distances(query) == [6.0]));
        }
        let all = index.distances(&queries).unwrap().to_vec().unwrap();
        assert!((0..count * 7).all(|at| all[at] == if at / 7 % 7 == at % 7 { 6.0 } else { 3.0 }));
    }

    fn all_distances_are_right_where_few_rows_of_many_tiles_share_a_column(device: &Device) {
        // Row r has ones in its first `length(r)` of three columns, which few other rows share.
        const ROWS: usize = 40_000;
        let length = |row: usize| if row.is_multiple_of(7) { 3 } else { 2 };
        let columns = |row: usize| (0..length(row)).map(move |at| (row + 5 * at) % ROWS);
        let (rows, cols): (Vec<_>, Vec<_>) = (0..ROWS).flat_map(|row| columns(row).map(move |col| (row, col))).unzip();
        let graph = Csr::from_triplets(device, (ROWS, ROWS), &rows, &cols, &vec![1.0f32; rows.len()]).unwrap();
        // Each query is a row of the corpus, and so has a pair to recompute, in one tile or another.
        let queries: Vec<usize> = (0..ROWS).step_by(571).collect();
        let found = graph.select_rows(&queries).unwrap().distances(&graph, Metric::Manhattan).unwrap().to_vec().unwrap();
        let expected = queries.iter().flat_map(|&query| {
            let shared = move |row| columns(row).filter(|&col| columns(query).any(|own| own == col)).count();
            (0..ROWS).map(move |row| (length(query) + length(row) - 2 * shared(row)) as f32)
        });
        assert!(found.into_iter().eq(expected));
    }

    fn rows_of_more_than_32_tiles_are_all_searched(device: &Device) {
        // Row `r` is the point `r + 1` on a line. So many queries give each a block of its own on a GPU,
        // which then passes through every tile.
        let rows = 280_000;
        let count = if device.is_cuda() { 9000 } else { 12 };
        let corpus = matrix(device, (rows, 1), |_| 0..1, |row, _| (row + 1) as f32);
        let nearest = |query: usize| (1 + query * (rows - 3) / (count - 1)) as u32;
        let queries = matrix(device, (count, 1), |_| 0..1, |query, _| nearest(query) as f32 + 1.25);
        // Chebyshev rules tiles out on both sides of a query, so it needs each tile's own prospects.
        for (metric, search) in [(Metric::Chebyshev, Search::nearest(3)), (Metric::Manhattan, Search::nearest(3)), (Metric::Chebyshev, Search::within(1.5))] {
            let index = NeighborIndex::new(&corpus, metric).unwrap();
            let found = index.search(&queries, &search).unwrap().to_host().unwrap();
            for (query, (ids, distances)) in found.iter().enumerate() {
                let row = nearest(query);
                assert_eq!((ids, distances), (&[row, row + 1, row - 1][..], &[0.25, 0.75, 1.25][..]));
            }
        }
    }

    fn long_lists_are_whole_where_the_nearest_rows_lie_together(device: &Device) {
        // A sample of the rows then holds far too many of a query's neighbors, or none.
        let corpus = matrix(device, (4000, 1), |_| 0..1, |row, _| (row + 1) as f32);
        let nearest = |query: usize| 100 + 29 * query as u32;
        let queries = matrix(device, (40, 1), |_| 0..1, |query, _| nearest(query) as f32 + 1.25);
        let index = NeighborIndex::new(&corpus, Metric::Manhattan).unwrap();
        let found = index.search(&queries, &Search::nearest(130)).unwrap().to_host().unwrap();
        for (query, (ids, _)) in found.iter().enumerate() {
            let expected = (0..65).flat_map(|gap| [nearest(query) - gap, nearest(query) + gap + 1]);
            assert!(ids.iter().copied().eq(expected), "query {query}");
        }
    }

    fn empty_rows_find_each_other_by_row_number(device: &Device) {
        let rows = 20_000;
        let corpus = matrix(device, (rows, 9), |row| 0..usize::from(row % 1000 == 1), |row, _| row as f32);
        for metric in [Metric::Jaccard, Metric::Euclidean, Metric::Canberra] {
            let index = NeighborIndex::new(&corpus, metric).unwrap();
            let found = index.search(&corpus, &Search::nearest(3).exclude_self()).unwrap().to_host().unwrap();
            for query in (0..rows).filter(|row| row % 1000 != 1) {
                let expected: Vec<_> = [0, 2, 3, 4].into_iter().filter(|&row| row != query as u32).take(3).collect();
                assert_eq!((found.ids(query), found.distances(query)), (&expected[..], &[0.0; 3][..]), "{metric}");
            }
        }
    }
}

#[test]
fn the_cpus_index_stays_within_three_times_the_corpus() {
    let device = &Device::cpu();
    let mut rng = Rng::with_seed(1);
    let value = |row: usize, col: usize| 1.0 + (row * 31 + col) as f32;
    let skewed =
        |_| (0..3000).filter(|col| rng.f64() * (*col as f64 + 200.0) < 8.0).collect::<Vec<_>>().into_iter();
    let corpora = [
        matrix(device, (3000, 3000), skewed, value),
        matrix(device, (50_000, 5), |_| 0..0, value),
        matrix(device, (20_000, 1 << 30), |row| row * 50_000..row * 50_000 + 1, value),
        matrix(device, (3000, 16), |row| (0..16).filter(move |col| (row + col) % 16 < 7), value),
    ];
    for (corpus, metric) in corpora.iter().flat_map(|corpus| {
        [Metric::Cosine, Metric::Euclidean, Metric::BrayCurtis].map(|metric| (corpus, metric))
    }) {
        let rows = corpus.shape().0;
        let bytes = NeighborIndex::new(corpus, metric).unwrap().memory_bytes();
        assert!(
            bytes <= 3 * (8 * corpus.nnz() + 4 * rows) + 16 * rows,
            "{bytes} bytes for {metric} of {corpus:?}"
        );
    }
}
