//! An index that changes, through its public interface. `src/ops/index/tests.rs` runs random histories.

use std::sync::Mutex;
use std::thread;

use sparring::{Csr, Device, IndexOptions, Metric, NeighborIndex, RowSet, Search};

use crate::support::{Table, assert_refused};

/// Rows of one column.
pub fn points(device: &Device, at: &[f32]) -> Csr<f32> {
    Table::from_fn((at.len(), 1), |row, _| Some(at[row])).csr(device)
}

/// The ids that one query at 2 finds.
pub fn near_two(index: &NeighborIndex<f32>, search: Search) -> Vec<u32> {
    index.search(&points(&index.device(), &[2.0]), &search).unwrap().to_host().unwrap().ids(0).to_vec()
}

on_each_device! {
    fn numbers_are_never_used_again(device: &Device) {
        let mut index = NeighborIndex::new(&points(device, &[1.0, 2.0]), Metric::Manhattan).unwrap();
        assert_eq!(index.remove(&[1, 0, 1]).unwrap(), 2);
        assert_eq!(index.remove(&[1]).unwrap(), 0);
        assert_eq!(near_two(&index, Search::within(9.0)), []);
        assert_eq!(index.add(&points(device, &[5.0, 2.0])).unwrap(), 2..4);
        assert_eq!(near_two(&index, Search::nearest(2)), [3, 2]);
        assert_eq!((index.shape(), index.live_rows()), ((4, 1), 2));
        assert_refused(index.search(&points(device, &[2.0]), &Search::nearest(3)), &["k = 3", "2 rows"]);
    }

    fn a_refused_change_leaves_the_index_as_it_was(device: &Device) {
        let mut index = NeighborIndex::new(&points(device, &[1.0, 2.0]), Metric::Manhattan).unwrap();
        assert_refused(index.add(&points(device, &[2.0, f32::NAN])), &["NaN", "row 3"]);
        assert_refused(index.add(&Table::random(1, (2, 2), 1.0).csr(device)), &["add", "widen"]);
        assert_refused(index.remove(&[0, 2]), &["no row 2", "0..2"]);
        assert_refused(index.remove(&[-1]), &["no row -1"]);
        assert_refused(index.widen(0), &["1 columns to 0"]);
        assert_refused(index.widen(1 << 31), &["columns", "limit"]);
        assert_eq!((index.shape(), near_two(&index, Search::within(9.0))), ((2, 1), vec![1, 0]));

        assert_refused(RowSet::new(device, 2, &[2]), &["no row 2"]);
        let options = IndexOptions::new(device).memory_limit(8);
        assert_refused(options.empty::<f32>(1, Metric::Cosine), &["8 bytes", "1 MiB"]);
    }

    fn one_set_serves_several_indexes_and_their_changes(device: &Device) {
        let line: Vec<f32> = (0..40u8).map(f32::from).collect();
        let set = RowSet::new(device, 50, &[3, 30, 45]).unwrap();
        let search = || Search::nearest(3).among(&set);
        let mut index = NeighborIndex::new(&points(device, &line), Metric::Manhattan).unwrap();
        let other = NeighborIndex::new(&points(device, &line), Metric::InnerProduct).unwrap();
        assert_eq!((near_two(&index, search()), near_two(&other, search())), (vec![3, 30], vec![30, 3]));

        let before = index.clone();
        index.remove(&[3]).unwrap();
        assert_eq!((near_two(&index, search()), near_two(&before, search())), (vec![30], vec![3, 30]));
        index.add(&points(device, &line)).unwrap();
        assert_eq!(near_two(&index, search()), [45, 30]);
    }

    fn threads_search_snapshots_while_another_updates(device: &Device) {
        let shared = Mutex::new(NeighborIndex::new(&points(device, &[0.0]), Metric::Manhattan).unwrap());
        let snapshot = || shared.lock().unwrap().clone();
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    for index in (0..30).map(|_| snapshot()) {
                        assert_eq!(near_two(&index, Search::within(99.0)), [index.shape().0 as u32 - 1]);
                    }
                });
            }
            for row in 0..30u8 {
                let mut next = snapshot();
                next.add(&points(device, &[row.into()])).unwrap();
                next.remove(&[u32::from(row)]).unwrap();
                *shared.lock().unwrap() = next;
            }
        });
    }

    fn a_memory_limit_changes_no_result(device: &Device) {
        const LIMIT: usize = 1 << 20;
        let rows = Table::<f32>::random(1, (6000, 60), 0.4);
        let queries = rows.csr(device).slice_rows(0..4).unwrap();
        let whole = NeighborIndex::new(&rows.csr(device), Metric::Manhattan).unwrap();
        let options = IndexOptions::new(device).memory_limit(LIMIT);
        let limited = options.build(&rows.csr(&Device::cpu()), Metric::Manhattan).unwrap();
        assert!(limited.memory_bytes() < LIMIT / 2 && limited.waiting_bytes() > LIMIT);
        for search in [Search::nearest(7).exclude_self(), Search::within(60.0)] {
            let [found, expected] = [&limited, &whole].map(|index| index.search(&queries, &search).unwrap());
            assert_eq!(found.to_host().unwrap(), expected.to_host().unwrap());
        }
    }
}
