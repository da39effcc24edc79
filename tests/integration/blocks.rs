//! A search as a stream of blocks.

use std::ops::{ControlFlow, Range};
use std::sync::mpsc;

use sparring::{
    Blocks, Csr, Device, Error, IndexOptions, Metric, NeighborIndex, Neighbors, Pattern, Queries, Search,
};

use crate::index::points;
use crate::support::{Table, assert_refused};

type Lists = Vec<(Vec<u32>, Vec<f32>)>;

fn lists_of(found: &Neighbors<f32>) -> Lists {
    found.to_host().unwrap().iter().map(|(ids, distances)| (ids.to_vec(), distances.to_vec())).collect()
}

/// All lists, and each block's queries and number of neighbors. The blocks must follow each other.
fn drain(blocks: Blocks<Neighbors<f32>>) -> (Lists, Vec<(Range<usize>, usize)>) {
    let (mut lists, mut sizes) = (Vec::new(), Vec::new());
    let count = blocks.queries();
    for (queries, found) in blocks.map(Result::unwrap) {
        assert_eq!((queries.start, queries.len()), (lists.len(), found.len()));
        lists.extend(lists_of(&found));
        sizes.push((queries, found.total()));
    }
    assert_eq!(lists.len(), count);
    (lists, sizes)
}

/// An index of rows that take several times its memory limit, and those rows.
fn waiting_index(device: &Device) -> (NeighborIndex<f32>, Csr<f32>) {
    let rows = Table::<f32>::random(1, (6000, 60), 0.4).csr(&Device::cpu());
    let index = IndexOptions::new(device).memory_limit(1 << 20).build(&rows, Metric::Manhattan).unwrap();
    assert!(index.waiting_bytes() > 1 << 20);
    (index, rows)
}

on_each_device! {
    fn blocks_join_to_the_whole_search(device: &Device) {
        let rows = Table::<f32>::random(2, (150, 9), 0.4).csr(device);
        let index = NeighborIndex::new(&rows, Metric::Manhattan).unwrap();
        let cells = Table::<f32>::random(3, (150, 150), 0.3).csr(device);
        let on_cpu = |range| rows.slice_rows(range).unwrap().to_device(&Device::cpu()).unwrap();
        for search in [
            Search::nearest(7).exclude_self(),
            Search::nearest(3).self_first().exclude(cells.pattern()),
            Search::within(9.0).exclude(cells.pattern()).overlapping(),
            Search::nearest(40).radius(12.0),
        ] {
            let expected = lists_of(&index.search(&rows, &search).unwrap());
            let pieces = vec![on_cpu(0..31), on_cpu(31..31), rows.slice_rows(31..150).unwrap()];
            for queries in [(&rows).into(), pieces.into(), Queries::own_rows()] {
                let (lists, sizes) = drain(index.search_blocks(queries, &search.clone().max_total(160)).unwrap());
                assert_eq!(lists, expected, "{search:?}");
                assert!(sizes.len() > 2 && sizes.iter().all(|&(_, total)| total <= 160), "{sizes:?}");
            }
        }
    }

    fn blocks_shrink_for_crowded_queries_and_grow_after_them(device: &Device) {
        let index = NeighborIndex::new(&points(device, &[1.0; 50]), Metric::Manhattan).unwrap();
        let at: Vec<f32> = (0..3000).map(|query| if (500..520).contains(&query) { 1.0 } else { 9.0 }).collect();
        let (lists, sizes) = drain(index.search_blocks(&points(device, &at), &Search::within(0.0).max_total(100)).unwrap());
        assert!(lists.iter().zip(&at).all(|((ids, _), &at)| ids.len() == if at == 1.0 { 50 } else { 0 }));
        assert!(sizes.len() < 50 && sizes.iter().all(|&(_, total)| total <= 100), "{sizes:?}");
    }

    fn one_query_past_the_max_total_ends_the_stream(device: &Device) {
        let index = NeighborIndex::new(&points(device, &[1.0; 5]), Metric::Manhattan).unwrap();
        let blocks = index.search_blocks(&points(device, &[9.0, 1.0, 9.0]), &Search::within(0.0).max_total(4));
        let items: Vec<_> = blocks.unwrap().collect();
        assert!(matches!(&items[..], [Ok(_), Err(Error::TooLarge { .. })]), "{items:?}");
    }

    fn arguments_are_checked_before_any_block(device: &Device) {
        let mut index = NeighborIndex::new(&points(device, &[1.0, 2.0]), Metric::Manhattan).unwrap();
        let late = vec![points(device, &[1.0, 2.0]), points(device, &[f32::NAN])];
        assert_refused(index.search_blocks(late.clone(), &Search::nearest(1)), &["NaN at row 2"]);
        assert_refused(index.distance_blocks(late), &["NaN at row 2"]);
        assert_eq!(drain(index.search_blocks(Vec::new(), &Search::nearest(1)).unwrap()).1, [(0..0, 0)]);
        index.remove(&[0]).unwrap();
        assert_refused(index.distance_blocks(Queries::own_rows()), &["lost rows"]);
        assert_eq!(lists_of(&index.search_self(&Search::nearest(1)).unwrap()), [(vec![], vec![]), (vec![1], vec![0.0])]);
    }

    fn waiting_segments_are_loaded_once_for_many_blocks(device: &Device) {
        let (index, rows) = waiting_index(device);
        let queries = rows.slice_rows(0..40).unwrap();
        let whole = NeighborIndex::new(&rows, Metric::Manhattan).unwrap();
        for search in [Search::nearest(5).exclude_self(), Search::within(42.0)] {
            let expected = lists_of(&whole.search(&queries, &search).unwrap());
            let longest = expected.iter().map(|(ids, _)| ids.len()).max().unwrap();
            assert_eq!(drain(index.search_blocks(&queries, &search.max_total(4 * longest)).unwrap()).0, expected);
        }

        let (sender, steps) = mpsc::channel();
        let blocks = index.search_blocks(&queries, &Search::nearest(5).max_total(20)).unwrap();
        let mut blocks = blocks.watch(move |done| sender.send(done).map_or(ControlFlow::Break(()), ControlFlow::Continue));
        assert_eq!(blocks.next().unwrap().unwrap().0, 0..4);
        let done: Vec<usize> = steps.try_iter().collect();
        assert!(done.len() > 20 && done.is_sorted() && done.last() == Some(&40), "{done:?}");
        assert_eq!((blocks.count(), steps.try_iter().count()), (9, 0));
    }

    fn a_watcher_cancels_within_a_pass(device: &Device) {
        let (index, _) = waiting_index(device);
        let blocks = index.search_blocks(Queries::own_rows(), &Search::nearest(1).max_total(10)).unwrap();
        let items: Vec<_> = blocks.watch(|_| ControlFlow::Break(())).collect();
        assert!(matches!(&items[..], [Err(Error::Cancelled)]), "{items:?}");
    }

    fn blocks_of_distances_join_to_the_whole(device: &Device) {
        let rows = Table::<f32>::random(2, (20, 9), 0.4).csr(device);
        let index = NeighborIndex::new(&rows, Metric::Manhattan).unwrap();
        let pieces = vec![rows.slice_rows(0..7).unwrap(), rows.slice_rows(7..20).unwrap()];
        let cells = index.distance_blocks(pieces).unwrap().flat_map(|block| block.unwrap().1.to_vec().unwrap());
        assert_eq!(cells.collect::<Vec<_>>(), rows.distances(&rows, Metric::Manhattan).unwrap().to_vec().unwrap());
    }

    fn self_goes_first_unless_it_is_filtered_out_or_outranked(device: &Device) {
        let rows = points(device, &[1.0, 1.0, 1.0, 5.0]);
        let ids = |metric, search: Search| {
            let found = NeighborIndex::new(&rows, metric).unwrap().search(&rows, &search.self_first()).unwrap();
            lists_of(&found).into_iter().map(|(ids, _)| ids).collect::<Vec<_>>()
        };
        assert_eq!(ids(Metric::Euclidean, Search::nearest(2)), [[0, 1], [1, 0], [2, 0], [3, 0]]);
        assert_eq!(ids(Metric::RussellRao, Search::nearest(1)), [[0], [1], [2], [3]]);
        assert_eq!(ids(Metric::InnerProduct, Search::nearest(2)), [[3, 0]; 4]);
        let own_of_2 = Pattern::from_coordinates(device, (4, 4), &[2], &[2]).unwrap();
        assert_eq!(ids(Metric::Euclidean, Search::nearest(1).exclude(&own_of_2)), [[0], [1], [0], [3]]);
    }

    fn short_lists_are_padded(device: &Device) {
        let rows = points(device, &[1.0, 9.0, 2.0]);
        let index = NeighborIndex::new(&rows, Metric::Manhattan).unwrap();
        let found = index.search(&rows, &Search::nearest(2).radius(1.0).exclude_self()).unwrap();
        let table = found.padded(2, index.worst_distance()).unwrap();
        let (none, far) = (u32::MAX, f32::INFINITY);
        let expected = [([2, none], [1.0, far]), ([none; 2], [far; 2]), ([0, none], [1.0, far])];
        assert_eq!(lists_of(&table), expected.map(|(ids, distances)| (ids.to_vec(), distances.to_vec())));
        assert_refused(table.to_csr(), &["padded"]);
    }
}
