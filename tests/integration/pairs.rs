//! An index joined with itself. `src/ops/index/join/tests.rs` forces the prefix filter.

use fastrand::Rng;
use sparring::{Csr, Device, IndexOptions, Metric, NeighborIndex, Search};

use crate::index::points;
use crate::support::Table;

/// The lowest row of each row's component, by flooding from each row in turn.
fn flood(rows: usize, are_paired: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let mut groups = vec![u32::MAX; rows];
    for start in 0..rows {
        let mut open = vec![start];
        while let Some(row) = open.pop() {
            if groups[row] == u32::MAX {
                groups[row] = start as u32;
                open.extend((0..rows).filter(|&other| {
                    groups[other] == u32::MAX && are_paired(row.min(other), row.max(other))
                }));
            }
        }
    }
    groups
}

on_each_device! {
    fn pairs_and_groups_agree_with_all_distances(device: &Device) {
        let rows = Table::<f32>::from_fn((70, 5), {
            let mut rng = Rng::with_seed(1);
            move |_, _| (rng.u8(..3) > 0).then(|| rng.u8(1..4).into())
        });
        let rows = rows.csr(device);
        for (metric, radius) in [(Metric::Manhattan, 2.0), (Metric::Jaccard, 0.0), (Metric::InnerProduct, 24.0), (Metric::KlDivergence, 0.03)] {
            let mut index = NeighborIndex::new(&rows, metric).unwrap();
            index.remove(&[3, 40]).unwrap();
            let all = rows.distances(&rows, metric).unwrap().to_vec().unwrap();
            let are_paired = |low: usize, high: usize| {
                let is_within = if metric == Metric::InnerProduct { all[low * 70 + high] >= radius } else { all[low * 70 + high] <= radius };
                low < high && is_within && index.contains(low) && index.contains(high)
            };
            let pairs = Table::of(&index.pairs(radius).unwrap().to_csr().unwrap());
            assert!(pairs.cells.iter().flatten().count() > 5, "{metric}");
            assert!(pairs.cells.iter().enumerate().all(|(at, cell)| cell.is_some() == are_paired(at / 70, at % 70)), "{metric}");
            assert_eq!(index.groups(radius).unwrap(), flood(70, are_paired), "{metric}");
        }
    }

    /// Crowds of several sizes, bridges between some of them, a thin chain and lone rows, all shuffled.
    fn groups_are_exact_among_crowds(device: &Device) {
        let mut rng = Rng::with_seed(2);
        let crowds = [(0.0, 400), (10.0, 150), (12.0, 150), (20.0, 90), (21.4, 60), (40.0, 5)];
        let mut at: Vec<f32> = crowds.iter().flat_map(|&(centre, size)| (0..size).map(move |row| centre + (row % 5) as f32 / 8.0)).collect();
        at.extend((0..40u8).map(|step| 50.0 + f32::from(step)).chain([11.25, -1.0, 3.0, 99.0]));
        rng.shuffle(&mut at);
        let mut index = NeighborIndex::new(&points(device, &at), Metric::Manhattan).unwrap();
        index.remove(&[5]).unwrap();
        assert_eq!(index.groups(1.0).unwrap(), flood(at.len(), |a, b| a != 5 && b != 5 && (at[a] - at[b]).abs() <= 1.0));
    }

    /// The pairs of either crowd would be more than one result can hold.
    fn groups_do_not_find_the_pairs_of_a_crowd(device: &Device) {
        let count = 140_000;
        let rows: Vec<usize> = (0..2 * count).map(|entry| entry / 2).collect();
        let cols: Vec<usize> = (0..count).flat_map(|row| [row % 2, 2 + row]).collect();
        let near_copies = Csr::from_triplets(device, (count, count + 2), &rows, &cols, &[9.0f32, 1.0].repeat(count)).unwrap();
        let groups = NeighborIndex::new(&near_copies, Metric::Cosine).unwrap().groups(0.1).unwrap();
        assert!(groups.into_iter().eq((0..count as u32).map(|row| row % 2)));
    }

    fn an_index_past_its_memory_limit_is_its_own_queries(device: &Device) {
        let rows = Table::<f32>::random(1, (1200, 400), 0.1).csr(&Device::cpu());
        let limited = IndexOptions::new(device).memory_limit(1 << 20).build(&rows, Metric::Manhattan).unwrap();
        assert!(limited.waiting_bytes() > 0);
        let whole = NeighborIndex::new(&rows, Metric::Manhattan).unwrap();
        for search in [Search::pairs(95.0), Search::nearest(2).max_total(2400)] {
            let [found, expected] = [&limited, &whole].map(|index| index.search_self(&search).unwrap().to_host().unwrap());
            assert_eq!(found, expected);
        }
    }
}
