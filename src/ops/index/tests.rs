//! Random histories of an index against a model: a list of rows, and a fresh index of the live ones.
//! Segments are forced to be tiny, so that a few hundred rows are merged, cut and made to wait.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::merging::Sizes;
use super::placement::Budget;
use crate::backend::engine::Choice;
use crate::{Csr, Device, IndexOptions, Metric, NeighborIndex, Pattern, Real, RowSet, Search};

const QUERIES: usize = 5;
const STEPS: usize = 50;

/// On small whole numbers, every engine gives the first four exactly. Hamming depends on the columns.
const METRICS: [Metric; 6] = [
    Metric::Manhattan,
    Metric::InnerProduct,
    Metric::Hamming,
    Metric::Jaccard,
    Metric::Cosine,
    Metric::Correlation,
];

/// The stored entries of a row, zeros among them.
type Row = Vec<(usize, f64)>;

fn matrix<T: Real>(device: &Device, rows: &[&Row], columns: usize) -> Csr<T> {
    let entries = rows.iter().enumerate().flat_map(|(at, row)| row.iter().map(move |entry| (at, entry)));
    let (at, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
        entries.map(|(at, &(column, value))| (at, column, T::constant(value))).collect();
    Csr::from_triplets(device, (rows.len(), columns), &at, &cols, &values).unwrap()
}

fn overlap(a: &Row, b: &Row) -> bool {
    a.iter().any(|a| b.iter().any(|b| a.0 == b.0 && a.1 * b.1 != 0.0))
}

#[derive(Clone)]
struct History<T> {
    index: NeighborIndex<T>,
    metric: Metric,
    /// `None` is a removed row.
    rows: Vec<Option<Row>>,
    columns: usize,
}

impl<T: Real> History<T> {
    fn random_rows(&self, rng: &mut Rng, count: usize) -> Vec<Row> {
        let mut row = || {
            let copied = rng.choice(&self.rows).cloned().flatten().filter(|_| rng.u8(..4) == 0);
            let columns: BTreeSet<_> = (0..rng.usize(..5)).map(|_| rng.usize(..self.columns)).collect();
            copied
                .unwrap_or_else(|| columns.into_iter().map(|column| (column, rng.i8(-2..4).into())).collect())
        };
        (0..count).map(|_| row()).collect()
    }

    fn live(&self) -> Vec<(u32, &Row)> {
        (0..).zip(&self.rows).filter_map(|(number, row)| Some((number, row.as_ref()?))).collect()
    }

    fn change(&mut self, rng: &mut Rng) {
        let issued = self.rows.len();
        match rng.u8(..10) {
            0..5 => {
                let count = [0, 1, 1, 2, 7, 60][rng.usize(..6)];
                let rows = self.random_rows(rng, count);
                let device = if rng.bool() { Device::cpu() } else { self.index.device() };
                let block = matrix(&device, &rows.iter().collect::<Vec<_>>(), self.columns);
                assert_eq!(self.index.add(&block).unwrap(), issued..issued + count);
                self.rows.extend(rows.into_iter().map(Some));
            }
            5..8 => {
                let share = [0.02, 0.02, 0.1, 0.5, 1.0][rng.usize(..5)];
                let chosen: Vec<_> = (rng.usize(..=issued)..issued).filter(|_| rng.f64() < share).collect();
                let count = chosen.iter().filter_map(|&row| self.rows[row].take()).count();
                assert_eq!(self.index.remove(&chosen.repeat(2)).unwrap(), count);
            }
            8 => {
                self.columns += rng.usize(..3);
                self.index.widen(self.columns).unwrap();
            }
            _ => self.save_and_open(),
        }
    }

    #[cfg(feature = "io")]
    fn save_and_open(&mut self) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history.sparring");
        self.index.save(&path).unwrap();
        let budget = self.index.budget;
        self.index = NeighborIndex::open(&path, &self.index.device()).unwrap();
        self.index.budget = budget;
    }

    #[cfg(not(feature = "io"))]
    fn save_and_open(&mut self) {}

    fn is_exact(&self) -> bool {
        METRICS[..4].contains(&self.metric)
    }

    fn assert_close(&self, found: T, expected: f64) {
        let tolerance = if self.is_exact() { 0.0 } else { 2.0 * (1e-4 * expected.abs() + 1e-5) };
        assert!(
            found.into() == expected || (found.into() - expected).abs() <= tolerance,
            "{found} for {expected}"
        );
    }

    /// Each query's distance to each number issued, by a fresh index of the live rows on the CPU.
    fn expected_distances(&self, queries: &[&Row]) -> Vec<Vec<f64>> {
        let (numbers, rows): (Vec<u32>, Vec<&Row>) = self.live().into_iter().unzip();
        let fresh =
            NeighborIndex::<T>::new(&matrix(&Device::cpu(), &rows, self.columns), self.metric).unwrap();
        let cells =
            fresh.distances(&matrix(&Device::cpu(), queries, self.columns)).unwrap().to_vec().unwrap();
        let line = |query: usize| {
            let mut line = vec![self.sign() * f64::INFINITY; self.rows.len()];
            for (&number, &distance) in numbers.iter().zip(&cells[query * rows.len()..]) {
                line[number as usize] = distance.into();
            }
            line
        };
        (0..queries.len()).map(line).collect()
    }

    fn sign(&self) -> f64 {
        if self.metric == Metric::InnerProduct { -1.0 } else { 1.0 }
    }

    /// Checks all distances, and one random search. `set` is kept from step to step, as a service would.
    fn check(&self, rng: &mut Rng, (set, members): &(RowSet, Vec<u32>)) {
        let device = self.index.device();
        let issued = self.rows.len();
        let live = self.live();
        assert_eq!((self.index.shape(), self.index.live_rows()), ((issued, self.columns), live.len()));
        assert!(
            (0..=issued)
                .all(|row| self.index.contains(row) == self.rows.get(row).is_some_and(Option::is_some))
        );

        let start = rng.usize(..=issued);
        let range = start..rng.usize(start..=issued);
        let empty = Row::new();
        let stored: Vec<_> =
            self.rows[range.clone()].iter().map(|row| row.as_ref().unwrap_or(&empty)).collect();
        let stored = matrix::<T>(&Device::cpu(), &stored, self.columns);
        assert_eq!(self.index.slice_rows(range).unwrap().to_host().unwrap(), stored.to_host().unwrap());

        let rows = self.random_rows(rng, QUERIES);
        let rows: Vec<_> = rows.iter().collect();
        let queries = matrix(&device, &rows, self.columns);
        let expected = self.expected_distances(&rows);
        let all = self.index.distances(&queries).unwrap().to_vec().unwrap();
        assert_eq!(all.len(), QUERIES * issued);
        all.into_iter()
            .zip(expected.concat())
            .for_each(|(found, expected)| self.assert_close(found, expected));

        let [drops_self, excludes, is_among, is_overlapping] = [(); 4].map(|()| rng.u8(..3) == 0);
        let drops_self = drops_self && issued >= QUERIES;
        let most = live.len().saturating_sub(drops_self.into());
        // No cosine or correlation of such rows is within their accuracy of the last radius.
        let radius = if self.is_exact() { [0.0, 0.25, 1.0, 4.0][rng.usize(..4)] } else { 0.0002 };
        let radius = (most == 0 || rng.u8(..3) == 0).then_some(radius);
        let k =
            [1, 3, 10, 40, usize::MAX][rng.usize(..5)].min(if radius.is_some() { usize::MAX } else { most });
        let first = rng.usize(..=issued.saturating_sub(QUERIES));
        let cells = (0..QUERIES).flat_map(|query| (0..issued).map(move |row| (query, row)));
        let excluded: BTreeSet<_> = cells.filter(|_| excludes && rng.u8(..4) == 0).collect();

        let mut search = Search::nearest(k).first_query_row(first);
        search = if let Some(radius) = radius { search.radius(radius) } else { search };
        search = if drops_self { search.exclude_self() } else { search };
        search = if is_among { search.among(set) } else { search };
        search = if is_overlapping { search.overlapping() } else { search };
        if excludes {
            let (at, cols): (Vec<_>, Vec<_>) = excluded.iter().copied().unzip();
            search =
                search.exclude(&Pattern::from_coordinates(&device, (QUERIES, issued), &at, &cols).unwrap());
        }
        let found = self.index.search(&queries, &search).unwrap();
        assert_eq!(found.to_csr().unwrap().shape(), (QUERIES, issued));
        for (query, (ids, distances)) in found.to_host().unwrap().iter().enumerate() {
            let cost = |number: u32| self.sign() * expected[query][number as usize];
            let is_wanted = |&&(number, row): &&(u32, &Row)| {
                let reasons_to_drop = [
                    drops_self && number as usize == first + query,
                    excluded.contains(&(query, number as usize)),
                    is_among && !members.contains(&number),
                    is_overlapping && !overlap(rows[query], row),
                    radius.is_some_and(|radius| cost(number) > self.sign() * radius),
                ];
                !reasons_to_drop.contains(&true)
            };
            let mut wanted: Vec<u32> = live.iter().filter(is_wanted).map(|&(number, _)| number).collect();
            wanted.sort_by(|&a, &b| cost(a).partial_cmp(&cost(b)).unwrap());
            assert_eq!(ids.len(), k.min(wanted.len()), "query {query}, {search:?}");
            assert!(
                !self.is_exact() || ids == &wanted[..ids.len()],
                "query {query}, {search:?}: {ids:?}, {wanted:?}"
            );
            let keys = ids.iter().zip(distances).map(|(&id, &distance)| (self.sign() * distance.into(), id));
            assert!(keys.is_sorted_by(|a, b| a < b), "query {query}, {search:?}");
            for ((id, &distance), &best) in ids.iter().zip(distances).zip(&wanted) {
                assert!(wanted.contains(id), "query {query} got row {id}, {search:?}");
                self.assert_close(distance, expected[query][*id as usize]);
                self.assert_close(distance, expected[query][best as usize]);
            }
        }
    }
}

fn random_set(device: &Device, rng: &mut Rng, rows: usize) -> (RowSet, Vec<u32>) {
    let share = [0.05, 0.6][rng.usize(..2)];
    let members: Vec<u32> = (0..rows as u32).filter(|_| rng.f64() < share).collect();
    (RowSet::new(device, rows, &members).unwrap(), members)
}

fn run_history<T: Real>(device: &Device, metric: Metric, limit: Option<usize>, seed: u64) {
    println!("{metric}, limit {limit:?}, seed {seed}");
    let mut rng = Rng::with_seed(seed);
    let columns = 12;
    let mut index = IndexOptions::new(device).empty::<T>(columns, metric).unwrap();
    // Under the limit, the higher floor leaves a GPU room only to copy the next segment, and the lower one to build it.
    let floor = if limit.is_some() && seed.is_multiple_of(4) { 1600 } else { 200 };
    index.budget = Budget { limit, sizes: Sizes { floor, ceiling: 2000 } };
    let mut history = History { index, metric, rows: Vec::new(), columns };
    let mut snapshot = history.clone();
    let mut set = random_set(device, &mut rng, 0);
    let mut most_segments = 0;
    let mut has_waited = false;
    for step in 0..STEPS {
        history.change(&mut rng);
        if step % 5 == 0 {
            set = random_set(device, &mut rng, history.rows.len());
            snapshot.check(&mut rng, &set);
            snapshot = history.clone();
        }
        history.check(&mut rng, &set);
        let segments = &history.index.segments;
        most_segments = most_segments.max(segments.len());
        has_waited |= segments.iter().any(|segment| segment.engine().is_none());
    }
    assert!(most_segments >= 3 && has_waited == limit.is_some(), "{most_segments} segments, {has_waited}");
}

fn histories_agree_with_a_fresh_index(device: &Device) {
    for (seed, metric) in (0..).zip(METRICS) {
        let limits = if seed % 2 == 0 { [None, Some(3000)] } else { [Some(3000), None] };
        run_history::<f32>(device, metric, limits[0], seed);
        run_history::<f64>(device, metric, limits[1], seed + 100);
    }
}

/// The first segment has a common value that is taken off, and the second a row that widens the arithmetic.
fn identical_rows_tie_across_unlike_segments(device: &Device) {
    let mut rng = Rng::with_seed(1);
    let mut row = |scale: f64| -> Row {
        [(0, 2020.0), (1, rng.f64() * scale), (rng.usize(2..9), rng.f64() * scale)].into()
    };
    let shared: Vec<Row> = (0..300).map(|_| row(1.0)).collect();
    let mut second = shared.clone();
    second.extend([row(1e30), vec![(3, 1e-30)]]);
    let queries: Vec<Row> = (0..QUERIES).map(|_| row(1.0)).chain([vec![(0, 1.0)]]).collect();
    let upload = |rows: &[Row]| matrix::<f32>(device, &rows.iter().collect::<Vec<_>>(), 9);

    let mut index = IndexOptions::new(device).empty(9, Metric::Euclidean).unwrap();
    index.budget.sizes = Sizes { floor: 0, ceiling: 0 };
    index.add(&upload(&shared)).unwrap();
    let overlapping = index.search(&upload(&queries), &Search::nearest(300).overlapping()).unwrap();
    assert_eq!(overlapping.total(), queries.len() * 300, "a centred column is still shared");

    index.add(&upload(&second)).unwrap();
    let queries = upload(&queries[..QUERIES]);
    let found = index.search(&queries, &Search::nearest(20)).unwrap().to_host().unwrap();
    for (query, (ids, distances)) in found.iter().enumerate() {
        assert!(ids.chunks(2).all(|pair| pair[0] + 300 == pair[1]), "{ids:?}");
        assert!(distances.chunks(2).all(|pair| pair[0] == pair[1]), "{distances:?}");
        let alone = queries.slice_rows(query..query + 1).unwrap();
        let within = Search::within(distances[19]).max_total(20);
        assert_eq!(index.search(&alone, &within).unwrap().to_host().unwrap().ids(0), ids);
    }
}

#[test]
fn many_additions_leave_few_segments() {
    let device = Device::cpu();
    let mut index = IndexOptions::new(&device).empty::<f32>(1, Metric::Manhattan).unwrap();
    index.budget.sizes.floor = 0;
    for _ in 0..600 {
        index.add(&matrix(&device, &[&vec![(0, 1.0)]], 1)).unwrap();
        assert!(index.segments.len() <= 4);
    }
}

/// An engine that refuses the metric stands in for a lack of memory.
#[test]
fn a_change_whose_engine_cannot_be_built_is_not_made() {
    let rows = matrix::<f32>(&Device::cpu(), &[&vec![(0, 1.0)], &vec![(0, 4.0)]], 1);
    let mut index = NeighborIndex::new(&rows, Metric::Canberra).unwrap();
    let state = |index: &NeighborIndex<f32>| {
        (index.shape(), index.search(&rows, &Search::nearest(2)).unwrap().to_host().unwrap())
    };
    let before = state(&index);
    index.setup.choice = Choice::Gemm { head: 16 };
    assert!(index.add(&rows).is_err() && index.remove(&[0]).is_err() && index.widen(5).is_err());
    assert_eq!(state(&index), before);
}

/// Empty queries share one search, though leaving out its own row gives each another k-th distance so far.
#[test]
fn empty_queries_keep_their_own_limits() {
    let device = Device::cpu();
    let points = |at: &[f64]| {
        let rows: Vec<Row> = at.iter().map(|&at| vec![(0, at)]).collect();
        matrix::<f32>(&device, &rows.iter().collect::<Vec<_>>(), 1)
    };
    let mut index = IndexOptions::new(&device).empty(1, Metric::Manhattan).unwrap();
    index.budget.sizes = Sizes { floor: 0, ceiling: 0 };
    index.add(&points(&[1.0, 9.0])).unwrap();
    index.add(&points(&[5.0])).unwrap();
    index.add(&points(&[99.0; 497])).unwrap();
    let queries = matrix(&device, &[&Row::new(); 500], 1);
    let found = index
        .search(&queries, &Search::nearest(1).exclude_self().first_query_row(0))
        .unwrap()
        .to_host()
        .unwrap();
    assert_eq!([found.ids(0), found.ids(1)], [[2], [0]]);
}

mod cpu {
    use crate::Device;

    #[test]
    fn histories_agree_with_a_fresh_index() {
        super::histories_agree_with_a_fresh_index(&Device::cpu());
    }

    #[test]
    fn identical_rows_tie_across_unlike_segments() {
        super::identical_rows_tie_across_unlike_segments(&Device::cpu());
    }
}

mod cuda {
    use crate::Device;

    #[test]
    #[ignore = "needs a GPU"]
    fn histories_agree_with_a_fresh_index() {
        super::histories_agree_with_a_fresh_index(&Device::cuda(0).unwrap());
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn identical_rows_tie_across_unlike_segments() {
        super::identical_rows_tie_across_unlike_segments(&Device::cuda(0).unwrap());
    }
}
