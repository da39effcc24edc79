//! The join is forced, and compared with every pair's distance by the direct path.

use fastrand::Rng;

use super::planner::{JoinCosts, JoinShares, JoinSide, forecast, is_worth_a_sample};
use crate::backend::engine::Choice;
use crate::ops::index::merging::Sizes;
use crate::ops::index::pass::SearchJob;
use crate::ops::index::placement::Budget;
use crate::{
    Csr, Device, Error, IndexOptions, Metric, NeighborIndex, Pattern, Queries, Real, RowSet, Search,
};

const METRICS: [Metric; 5] =
    [Metric::Cosine, Metric::Hellinger, Metric::Jaccard, Metric::Dice, Metric::InnerProduct];

type Entries = Vec<(usize, f64)>;

/// Rows whose first columns are the commonest. Among them are copies, near-copies, empty rows, stored zeros, values of
/// very different sizes and, given enough columns, two very long rows.
fn random_rows(rng: &mut Rng, (count, columns): (usize, usize), is_signed: bool) -> Vec<Entries> {
    let mut rows: Vec<Entries> = Vec::new();
    let entry = |rng: &mut Rng| {
        let value = [0.0, 1.0, 1.0, 2.0, 3.0, rng.f64(), 1e-25][rng.usize(..7)];
        (
            (rng.f64().powi(3) * columns as f64) as usize,
            if is_signed && rng.u8(..4) == 0 { -value } else { value },
        )
    };
    for at in 0..count {
        let row = match rng.u8(..10) {
            _ if at % 100 == 7 => {
                (0..columns).filter(|&column| column != at).map(|column| (column, 0.05)).collect()
            }
            0 => Vec::new(),
            1 | 2 if at > 0 => rows[rng.usize(..at)].clone(),
            3..6 if at > 0 => rows[rng.usize(..at)].iter().copied().skip(1).chain([entry(rng)]).collect(),
            _ => (0..rng.usize(1..14)).map(|_| entry(rng)).collect(),
        };
        rows.push(row);
    }
    rows
}

fn matrix<T: Real>(device: &Device, rows: &[Entries], columns: usize) -> Csr<T> {
    let entries = rows
        .iter()
        .enumerate()
        .flat_map(|(at, row)| row.iter().map(move |&(column, value)| (at, column, T::constant(value))));
    let (at, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
    Csr::from_triplets(device, (rows.len(), columns), &at, &cols, &values).unwrap()
}

fn joining<T: Real>(device: &Device, columns: usize, metric: Metric) -> NeighborIndex<T> {
    let mut index = IndexOptions::new(device).empty(columns, metric).unwrap();
    index.setup.forced_join = Some(usize::MAX);
    index
}

/// Each query's rows and their distances by the direct path, nearest first.
fn rankings<T: Real>(queries: &Csr<T>, corpus: &Csr<T>, metric: Metric) -> Vec<Vec<(u32, T)>> {
    let (count, rows) = (queries.shape().0, corpus.shape().0);
    let (at, cols): (Vec<_>, Vec<_>) = (0..count * rows).map(|cell| (cell / rows, cell % rows)).unzip();
    let all = queries
        .scaled(T::one())
        .unwrap()
        .pair_distances(corpus, &at, &cols, metric)
        .unwrap()
        .to_vec()
        .unwrap();
    let rank = |line: &[T]| {
        let mut line: Vec<_> = (0..).zip(line.iter().copied()).collect();
        line.sort_by(|a, b| cost(metric, a.1).partial_cmp(&cost(metric, b.1)).unwrap());
        line
    };
    all.chunks(rows).map(rank).collect()
}

fn cost<T: Real>(metric: Metric, distance: T) -> f64 {
    if metric == Metric::InnerProduct { -distance.into() } else { distance.into() }
}

/// Distances that occur, so that pairs lie exactly at them, from 0 to about where a join stops being possible.
fn radii<T: Real>(rankings: &[Vec<(u32, T)>], metric: Metric) -> Vec<T> {
    let aims = if metric == Metric::InnerProduct { [20.0, 9.0, 4.0, 1.0] } else { [0.0, 0.15, 0.4, 0.8] };
    let gap = |distance: T, aim: f64| (distance.into() - aim).abs();
    let nearest = |aim| {
        rankings.iter().flatten().map(|pair| pair.1).min_by(|&a, &b| gap(a, aim).total_cmp(&gap(b, aim)))
    };
    aims.into_iter().filter_map(nearest).collect()
}

/// Asserts that a search goes through a join, and gives the first `k` rows within the radius that are `wanted`.
fn check<T: Real>(
    (index, queries, search): (&NeighborIndex<T>, Queries<T>, Search),
    rankings: &[Vec<(u32, T)>],
    (radius, k): (T, usize),
    wanted: impl Fn(usize, usize) -> bool,
) {
    let metric = index.metric().unwrap();
    assert!(SearchJob::new(index, queries.clone(), &search).unwrap().join.is_some(), "{metric}, {search:?}");
    let limit = cost(metric, radius) + 2e-14 * radius.into() + 1e-15;
    let blocks =
        index.search_blocks(queries, &search).unwrap().map(|block| block.unwrap().1.to_host().unwrap());
    let lists: Vec<Vec<_>> = blocks
        .flat_map(|found| {
            Vec::from_iter(
                found
                    .iter()
                    .map(|(ids, distances)| ids.iter().copied().zip(distances.iter().copied()).collect()),
            )
        })
        .collect();
    assert_eq!(lists.len(), rankings.len());
    for (query, (list, ranking)) in lists.iter().zip(rankings).enumerate() {
        let within = ranking
            .iter()
            .filter(|&&(row, distance)| cost(metric, distance) <= limit && wanted(query, row as usize));
        assert_eq!(list, &within.take(k).copied().collect::<Vec<_>>(), "{metric}, query {query}, {search:?}");
    }
}

fn check_one_segment<T: Real>(device: &Device, metric: Metric, shape: (usize, usize), seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut rows = random_rows(&mut rng, (shape.0 + 70, shape.1), metric != Metric::Hellinger);
    rng.shuffle(&mut rows);
    let (queries, corpus) =
        (matrix::<T>(device, &rows[..70], shape.1), matrix::<T>(device, &rows[70..], shape.1));
    let mut index = joining(device, shape.1, metric);
    index.add(&corpus).unwrap();
    let (own, other) = (rankings(&corpus, &corpus, metric), rankings(&queries, &corpus, metric));
    for radius in radii(&own, metric) {
        let all = (radius, usize::MAX);
        check((&index, Queries::own_rows(), Search::pairs(radius)), &own, all, |query, row| row > query);
        check((&index, (&corpus).into(), Search::within(radius).exclude_self()), &own, all, |query, row| {
            row != query
        });
        check((&index, (&queries).into(), Search::within(radius)), &other, all, |_, _| true);
        check((&index, (&queries).into(), Search::nearest(2).radius(radius)), &other, (radius, 2), |_, _| {
            true
        });
    }
}

fn a_join_finds_exactly_the_pairs_within_the_radius(device: &Device) {
    for (seed, metric) in (0..).zip(METRICS) {
        check_one_segment::<f32>(device, metric, (200, [9, 400][seed as usize % 2]), seed);
        check_one_segment::<f64>(device, metric, (130, [400, 70][seed as usize % 2]), seed + 10);
    }
    // A GPU sorts rows of this length in another way.
    check_one_segment::<f32>(device, Metric::Cosine, (50, 4200), 20);
}

fn a_join_honors_segments_removals_and_filters(device: &Device) {
    let (count, columns) = (180, 90);
    for (seed, metric) in (0..).zip(METRICS) {
        let mut rng = Rng::with_seed(seed);
        let rows = random_rows(&mut rng, (count, columns), metric != Metric::Hellinger);
        let corpus = matrix::<f32>(device, &rows, columns);
        let mut index = joining(device, columns, metric);
        index.budget =
            Budget { limit: (seed % 2 == 0).then_some(15_000), sizes: Sizes { floor: 0, ceiling: 20_000 } };
        for block in rows.chunks(50) {
            index.add(&matrix(device, block, columns)).unwrap();
        }
        index.remove(&Vec::from_iter((0..count).filter(|row| row % 7 == 3))).unwrap();
        assert!(index.segments.len() > 1 && (index.waiting_bytes() > 0) == (seed % 2 == 0));

        let ranked = rankings(&corpus, &corpus, metric);
        let radius = radii(&ranked, metric)[2];
        let is_live = |row: usize| row % 7 != 3;
        let pairs = Search::pairs(radius).max_total(count);
        check((&index, Queries::own_rows(), pairs), &ranked, (radius, count), |query, row| {
            row > query && is_live(query) && is_live(row)
        });

        let is_hidden = |query: usize, row: usize| (query + row).is_multiple_of(5);
        let (at, cols): (Vec<_>, Vec<_>) = (0..count * count)
            .map(|cell| (cell / count, cell % count))
            .filter(|cell| is_hidden(cell.0, cell.1))
            .unzip();
        let hidden = Pattern::from_coordinates(device, (count, count), &at, &cols).unwrap();
        let has_value =
            |row: usize| corpus.slice_rows(row..row + 1).unwrap().without_zeros().unwrap().nnz() > 0;
        let has_value: Vec<bool> = (0..count).map(has_value).collect();
        for step in [2, 11] {
            let set = RowSet::new(device, count, &Vec::from_iter((0..count).step_by(step))).unwrap();
            let search = Search::nearest(3).radius(radius).among(&set).exclude(&hidden).overlapping();
            let wanted =
                |query, row| is_live(row) && row % step == 0 && !is_hidden(query, row) && has_value[row];
            check((&index, (&corpus).into(), search), &ranked, (radius, 3), wanted);
        }
    }
}

fn a_join_with_little_room_takes_a_segment_in_pieces(device: &Device) {
    let (count, columns) = (150, 90);
    for (seed, metric) in (0..).zip(METRICS) {
        let rows = random_rows(&mut Rng::with_seed(seed), (count, columns), metric != Metric::Hellinger);
        let corpus = matrix::<f32>(device, &rows, columns);
        let mut index = joining(device, columns, metric);
        index.add(&corpus).unwrap();
        index.remove(&Vec::from_iter(20..55)).unwrap();
        // This is less than the longest rows have.
        index.setup.forced_join = Some(80);

        let ranked = rankings(&corpus, &corpus, metric);
        let (radius, is_live) = (radii(&ranked, metric)[2], |row| !(20..55).contains(&row));
        let job = SearchJob::new(&index, Queries::own_rows(), &Search::pairs(radius)).unwrap();
        assert!(index.segments.len() == 1 && job.segments.len() > 5);
        check(
            (&index, Queries::own_rows(), Search::pairs(radius)),
            &ranked,
            (radius, count),
            |query, row| row > query && is_live(query) && is_live(row),
        );
        let nearest = Search::nearest(2).radius(radius);
        check((&index, (&corpus).into(), nearest), &ranked, (radius, 2), |_, row| is_live(row));
    }
}

/// Their lists are longer than a GPU's tile and chunk, and their pairs more than it first has room for.
fn thousands_of_copies_are_all_paired_or_refused(device: &Device) {
    let count = 3000;
    let mut index = joining(device, 5, Metric::Cosine);
    index.add(&matrix::<f32>(device, &vec![vec![(1, 2.0), (4, 1.0)]; count], 5)).unwrap();
    let pairs = index.pairs(0.0).unwrap().to_host().unwrap();
    assert!(
        pairs.iter().enumerate().all(|(row, (ids, _))| ids.iter().copied().eq(row as u32 + 1..count as u32))
    );
    let refused = index.search_self(&Search::pairs(0.0).max_total(10_000));
    assert!(matches!(refused, Err(Error::TooLarge { .. })), "{refused:?}");
}

#[test]
fn the_planner_joins_large_searches_whose_sample_is_filtered_well() {
    let names = |rows: usize| JoinSide { rows, entries: 25 * rows };
    for costs in [JoinCosts::GPU, JoinCosts::CPU] {
        assert!(is_worth_a_sample(costs, [names(1_000_000); 2]));
        assert!(!is_worth_a_sample(costs, [names(2000); 2]), "a sample would take longer than the search");
        assert!(
            !is_worth_a_sample(costs, [names(10), names(100_000_000)]),
            "few queries do not repay the build"
        );
        let joins = |met, verified, found| {
            let [join, engines] =
                forecast(costs, [names(1_000_000); 2], JoinShares { met, verified, found }, false);
            join < engines
        };
        assert!(joins(0.006, 5e-4, 1e-6) && joins(0.1, 5e-3, 1e-5));
        assert!(!joins(1.0, 5.0, 1e-4), "the bound is too loose");
        assert!(!joins(0.1, 0.5, 0.01), "the pairs are too many to compute directly");
    }
}

macro_rules! on_each_device {
    ($($name:ident),*) => {
        mod cpu {
            $(#[test]
            fn $name() {
                super::$name(&crate::Device::cpu());
            })*
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$name(&crate::Device::cuda(0).unwrap());
            })*
        }
    };
}

/// The CPU alone has this engine. It hands a query whose list runs into distant rows to the sweeps, whose last digits
/// may differ, so a row is judged by its own distance.
#[test]
fn the_prefix_engine_finds_the_nearest_rows() {
    let (device, count) = (Device::cpu(), 260);
    for (seed, metric) in (0..4).zip([Metric::Cosine, Metric::InnerProduct].into_iter().cycle()) {
        let (mut rng, columns) = (Rng::with_seed(seed), [40, 40, 400, 400][seed as usize]);
        let corpus = matrix::<f64>(&device, &random_rows(&mut rng, (count, columns), true), columns);
        let mut index = NeighborIndex::with_engine(&corpus, metric, Choice::Prefix).unwrap();
        index.remove(&[11, 12]).unwrap();
        let ranked = rankings(&corpus, &corpus, metric);
        let radius = radii(&ranked, metric)[2] * 1.0001;
        for (k, radius) in [(1, None), (2, None), (7, None), (32, None), (3, Some(radius))] {
            let search = radius.into_iter().fold(Search::nearest(k).exclude_self(), Search::radius);
            let found = index.search(&corpus, &search).unwrap().to_host().unwrap();
            for (query, ((ids, distances), ranking)) in found.iter().zip(&ranked).enumerate() {
                let is_wanted = |&&(row, distance): &&(u32, f64)| {
                    let is_within =
                        radius.is_none_or(|radius| cost(metric, distance) <= cost(metric, radius));
                    row as usize != query && index.contains(row as usize) && is_within
                };
                let wanted: Vec<_> = ranking.iter().filter(is_wanted).collect();
                assert_eq!(ids.len(), wanted.len().min(k), "{metric}, query {query}, {search:?}");
                for ((id, distance), best) in ids.iter().zip(distances).zip(&wanted) {
                    let own = wanted.iter().find(|pair| pair.0 == *id).unwrap().1;
                    let error = (own - best.1).abs().max((own - distance).abs());
                    assert!(error <= 1e-12, "{metric}, query {query}, {search:?}");
                }
            }
        }
    }
}

on_each_device!(
    a_join_finds_exactly_the_pairs_within_the_radius,
    a_join_honors_segments_removals_and_filters,
    a_join_with_little_room_takes_a_segment_in_pieces,
    thousands_of_copies_are_all_paired_or_refused
);
