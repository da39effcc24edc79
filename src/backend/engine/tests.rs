//! Every engine, forced, against one reference: its distances against the textbook, and each kind of
//! search against those distances, bit for bit. A bound that is too tight by one rounding drops a row.

mod corpora;
mod graphs;
#[allow(dead_code, unreachable_patterns)]
#[path = "../../../tests/integration/distances/textbook.rs"]
mod textbook;

use fastrand::Rng;

use self::corpora::CorpusKind;
use self::textbook::{Rows, assert_accurate, is_for_distributions, uneven_rows, upload};
use super::Choice;
use crate::{Csr, Device, Metric, NeighborIndex, Pattern, Real, RowSet, Search};

/// The textbook is slow, so it checks this many pairs of each engine, beside each query's nearest rows.
const CHECKED_PAIRS: usize = 200;

fn choices(device: &Device) -> Vec<Choice> {
    let bounds = |(head, bucket)| Choice::Bounds { head, bucket };
    let mut choices = vec![Choice::Auto, Choice::Postings];
    if device.is_cuda() {
        choices.extend([(32, 4), (64, 1), (128, 2), (256, 4), (512, 1)].map(bounds));
    } else {
        choices.extend([bounds((16, 1)), Choice::Gemm { head: 64 }]);
    }
    choices
}

/// Enough queries that no engine takes them for too few. An unoptimized CPU build affords fewer.
fn query_count(device: &Device) -> usize {
    if device.is_cuda() { 160 } else { 8 }
}

/// Queries and a corpus, both as the textbook and as the library take them.
struct Case<T> {
    metric: Metric,
    query_rows: Rows,
    corpus_rows: Rows,
    queries: Csr<T>,
    corpus: Csr<T>,
}

impl<T: Real> Case<T> {
    /// Half of the queries are the first rows of the corpus. The others are the last rows given, and
    /// are kept out of it.
    fn new(device: &Device, metric: Metric, mut rows: Rows) -> Self {
        if is_for_distributions(metric) {
            rows.iter_mut().flatten().for_each(|value| *value = value.abs());
        }
        let half = query_count(device) / 2;
        let strangers = rows.split_off(rows.len() - half);
        let (query_rows, queries) = upload(device, &[&rows[..half], &strangers].concat());
        let (corpus_rows, corpus) = upload(device, &rows);
        Self { metric, query_rows, corpus_rows, queries, corpus }
    }

    fn check(&self, choice: Choice, lengths: &[usize], label: &str) {
        let index = NeighborIndex::with_engine(&self.corpus, self.metric, choice).unwrap();
        let ranking = Ranking::new(&index, &self.queries, self.metric, format!("{label}, {choice:?}"));
        let rows = self.corpus_rows.len();
        let pairs = self.query_rows.len() * rows;
        let spread = (0..pairs).step_by((pairs / CHECKED_PAIRS) | 1).map(|at| (at / rows, at % rows));
        let nearest = (0..self.query_rows.len()).flat_map(|query| (0..3).map(move |rank| (query, rank)));
        for (query, rank) in spread.chain(nearest) {
            let (row, found) = ranking.sorted[query][rank];
            let place = (query, row as usize);
            assert_accurate(self.metric, found, &self.query_rows[query], &self.corpus_rows[place.1], place);
        }
        ranking.check_searches(lengths);
        ranking.check_filters(|query, row| {
            self.query_rows[query].iter().zip(&self.corpus_rows[row]).any(|(&a, &b)| a != 0.0 && b != 0.0)
        });
    }
}

/// Each query's rows, in the order of the distances that an index gives.
struct Ranking<'a, T> {
    index: &'a NeighborIndex<T>,
    queries: &'a Csr<T>,
    similarity: bool,
    sorted: Vec<Vec<(u32, T)>>,
    label: String,
}

impl<'a, T: Real> Ranking<'a, T> {
    fn new(index: &'a NeighborIndex<T>, queries: &'a Csr<T>, metric: Metric, label: String) -> Self {
        let similarity = metric == Metric::InnerProduct;
        let sort = |line: &[T]| {
            let mut line: Vec<_> = (0..).zip(line.iter().copied()).collect();
            let cost = |value: T| if similarity { -value } else { value };
            line.sort_by(|a, b| cost(a.1).partial_cmp(&cost(b.1)).unwrap());
            line
        };
        let all = index.distances(queries).unwrap().to_vec().unwrap();
        Self { index, queries, similarity, sorted: all.chunks(index.shape().0).map(sort).collect(), label }
    }

    /// Asserts that each list is the first `k` rows that are `wanted`.
    fn check(&self, search: Search, k: usize, wanted: impl Fn(usize, u32, T) -> bool) {
        self.check_at(search, k, None, wanted);
    }

    /// The same, but a list may also have rows that only rounding had put past a radius.
    fn check_at(
        &self,
        search: Search,
        k: usize,
        radius: Option<f64>,
        wanted: impl Fn(usize, u32, T) -> bool,
    ) {
        let found = self.index.search(self.queries, &search).unwrap().to_host().unwrap();
        let sign = if self.similarity { -1.0 } else { 1.0 };
        let cost = |&(row, value): &(u32, T)| (sign * value.into(), row);
        for (query, (ids, distances)) in found.iter().enumerate() {
            let list: Vec<_> = ids.iter().copied().zip(distances.iter().copied()).collect();
            let at_radius = |row: u32, estimate: T| {
                let radius =
                    radius.filter(|radius| (estimate.into() - radius).abs() <= 1e-4 * radius.abs() + 1e-5)?;
                let is_within = |value: T| sign * (value.into() - radius) <= 2e-14 * radius.abs() + 1e-15;
                list.iter().copied().find(|&(id, value)| id == row && is_within(value))
            };
            let kept = |&(row, value): &(u32, T)| {
                if wanted(query, row, value) { Some((row, value)) } else { at_radius(row, value) }
            };
            let mut expected: Vec<_> = self.sorted[query].iter().filter_map(kept).collect();
            expected.sort_by(|a, b| cost(a).partial_cmp(&cost(b)).unwrap());
            expected.truncate(k);
            let rank =
                (0..k).take(list.len().max(expected.len())).find(|&at| list.get(at) != expected.get(at));
            let difference = rank.map(|at| (at, list.get(at), expected.get(at)));
            assert_eq!(difference, None, "{}, query {query}, {search:?}", self.label);
            assert_eq!(list.len(), expected.len());
        }
    }

    fn check_searches(&self, lengths: &[usize]) {
        for &k in lengths {
            self.check(Search::nearest(k), k, |_, _, _| true);
        }
        self.check(Search::nearest(5).exclude_self().first_query_row(0), 5, |query, row, _| {
            row as usize != query
        });

        // The radius is a distance that occurs, so a row lies exactly on it.
        let radius = self.sorted[1][20].1;
        let within = |value: T| if self.similarity { value >= radius } else { value <= radius };
        self.check_at(Search::within(radius), usize::MAX, Some(radius.into()), |_, _, value| within(value));
        self.check_at(Search::nearest(7).radius(radius), 7, Some(radius.into()), |_, _, value| within(value));

        // The filter hides most of the rows that would rank.
        let hidden =
            |query: usize| self.sorted[query][..30].iter().map(|pair| pair.0).filter(|row| row % 4 != 0);
        let cells =
            (0..self.sorted.len()).flat_map(|query| hidden(query).map(move |row| (query as u32, row)));
        let (queries, rows): (Vec<_>, Vec<_>) = cells.unzip();
        let shape = (self.sorted.len(), self.index.shape().0);
        let filter = Pattern::from_coordinates(&self.index.device(), shape, &queries, &rows).unwrap();
        self.check(Search::nearest(10).exclude(&filter), 10, |query, row, _| {
            hidden(query).all(|other| other != row)
        });
    }

    /// Too few rows are removed for the segment to be rewritten, and the set is too large for an index of
    /// its own. So the engine itself must filter.
    fn check_filters(&self, overlap: impl Fn(usize, usize) -> bool) {
        let rows = self.index.shape().0;
        let mut index = self.index.clone();
        index.remove(&(0..rows).step_by(4).collect::<Vec<_>>()).unwrap();
        let set = RowSet::new(&index.device(), rows, &(0..rows).step_by(3).collect::<Vec<_>>()).unwrap();
        let rest = Ranking { index: &index, sorted: self.sorted.clone(), label: self.label.clone(), ..*self };
        rest.check(Search::nearest(10), 10, |_, row, _| row % 4 != 0);
        rest.check(Search::nearest(10).among(&set).overlapping(), 10, |query, row, _| {
            row % 4 != 0 && row % 3 == 0 && overlap(query, row as usize)
        });
    }
}

fn every_kind_of_rows<T: Real>(device: &Device, metric: Metric) {
    for (seed, kind) in (0..).zip(CorpusKind::ALL) {
        // Text also gets lists that are longer than a GPU's block holds.
        let (rows, lengths) = match kind {
            CorpusKind::Text => (1400, &[1, 10, 33, 1025][..]),
            _ => (if device.is_cuda() { 3000 } else { 400 }, &[1, 10, 33][..]),
        };
        let case = Case::<T>::new(device, metric, kind.rows(&mut Rng::with_seed(seed), rows));
        choices(device).into_iter().for_each(|choice| case.check(choice, lengths, &format!("{kind:?}")));
    }
    let few = Case::<T>::new(
        device,
        metric,
        CorpusKind::Signed.rows(&mut Rng::with_seed(9), query_count(device) + 122),
    );
    few.check(Choice::Direct, &[1, 33], "few rows");
}

/// Only a corpus of mostly full rows has a lift for the divergence.
fn full_rows<T: Real>(device: &Device, metric: Metric) {
    let mut rng = Rng::with_seed(13);
    let mut rows = CorpusKind::Full.rows(&mut rng, 1400);
    for (number, row) in rows.iter_mut().enumerate().step_by(7) {
        row[rng.usize(..20)] *= [1e-5, 1e-12, 1e-36][number % 3];
    }
    rows[2].fill(0.0);
    rows[3][5..].fill(0.0);
    for copy in 100..300 {
        let change = 0.1f64.powf(2.0 + 7.0 * rng.f64());
        rows[copy] = rows[copy % 2].iter().map(|value| value * (1.0 + change * rng.f64())).collect();
    }
    let case = Case::<T>::new(device, metric, rows);
    choices(device).into_iter().for_each(|choice| case.check(choice, &[1, 10, 33, 1025], "full rows"));
}

fn many_tiles(device: &Device, metric: Metric) {
    let rows = uneven_rows(&mut Rng::with_seed(10), (41_000, 40), |rng| rng.f64() - 0.1);
    let case = Case::<f32>::new(device, metric, rows);
    choices(device).into_iter().for_each(|choice| case.check(choice, &[1, 10, 200, 1100], "many tiles"));
}

/// The first rows, which are queries too, have thousands of entries. Hundreds of them are in the head.
fn long_rows<T: Real>(device: &Device, metric: Metric) {
    let mut rng = Rng::with_seed(11);
    let mut rows = uneven_rows(&mut rng, (query_count(device) + 120, 6000), |rng| rng.f64() - 0.3);
    rows[..3].iter_mut().flatten().for_each(|value| *value = rng.f64() - 0.3);
    let case = Case::<T>::new(device, metric, rows);
    let large_heads = [Choice::Bounds { head: 512, bucket: 1 }, Choice::Gemm { head: 600 }];
    let large_heads = large_heads.into_iter().filter(|_| !device.is_cuda());
    choices(device)
        .into_iter()
        .chain(large_heads)
        .for_each(|choice| case.check(choice, &[1, 10], "long rows"));
}

/// The same entries in columns up to the last that there can be, which changes none of these metrics.
fn widest_matrix(device: &Device, metric: Metric) {
    let mut case = Case::<f32>::new(device, metric, CorpusKind::Text.rows(&mut Rng::with_seed(12), 1200));
    let columns = i32::MAX as usize;
    for matrix in [&mut case.queries, &mut case.corpus] {
        let (height, width) = matrix.shape();
        let (rows, cols, values) = matrix.to_coo().unwrap().to_host().unwrap().into_parts();
        let spread = |&col: &u32| (col as usize * (columns - 1) / (width - 1)) as u32;
        let cols: Vec<_> = cols.iter().map(spread).collect();
        *matrix = Csr::from_triplets(device, (height, columns), &rows, &cols, &values).unwrap();
    }
    choices(device).into_iter().for_each(|choice| case.check(choice, &[1, 10], "2^31 - 1 columns"));
}

/// Makes the tests `cpu::NAME` and `cuda::NAME` of each `NAME: check(metric)`. On a GPU each metric and
/// type compiles its own kernels, so each has a test of its own, and they run side by side.
macro_rules! tests {
    ($($name:ident: $check:ident $(::<$type:ty>)? ($metric:ident),)*) => {
        mod cpu {
            $(#[test]
            fn $name() {
                super::$check$(::<$type>)?(&crate::Device::cpu(), crate::Metric::$metric);
            })*
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$check$(::<$type>)?(&crate::Device::cuda(0).unwrap(), crate::Metric::$metric);
            })*
        }
    };
}

tests! {
    correlation_in_f32: every_kind_of_rows::<f32>(Correlation),
    correlation_in_f64: every_kind_of_rows::<f64>(Correlation),
    cosine_in_f32: every_kind_of_rows::<f32>(Cosine),
    cosine_in_f64: every_kind_of_rows::<f64>(Cosine),
    dice_in_f32: every_kind_of_rows::<f32>(Dice),
    dice_in_f64: every_kind_of_rows::<f64>(Dice),
    euclidean_in_f32: every_kind_of_rows::<f32>(Euclidean),
    euclidean_in_f64: every_kind_of_rows::<f64>(Euclidean),
    hellinger_in_f32: every_kind_of_rows::<f32>(Hellinger),
    hellinger_in_f64: every_kind_of_rows::<f64>(Hellinger),
    inner_product_in_f32: every_kind_of_rows::<f32>(InnerProduct),
    inner_product_in_f64: every_kind_of_rows::<f64>(InnerProduct),
    jaccard_in_f32: every_kind_of_rows::<f32>(Jaccard),
    jaccard_in_f64: every_kind_of_rows::<f64>(Jaccard),
    jensenshannon_in_f32: every_kind_of_rows::<f32>(JensenShannon),
    jensenshannon_in_f64: every_kind_of_rows::<f64>(JensenShannon),
    manhattan_in_f32: every_kind_of_rows::<f32>(Manhattan),
    manhattan_in_f64: every_kind_of_rows::<f64>(Manhattan),
    russellrao_in_f32: every_kind_of_rows::<f32>(RussellRao),
    russellrao_in_f64: every_kind_of_rows::<f64>(RussellRao),
    sqeuclidean_in_f32: every_kind_of_rows::<f32>(SqEuclidean),
    sqeuclidean_in_f64: every_kind_of_rows::<f64>(SqEuclidean),
    kl_divergence_in_f32: full_rows::<f32>(KlDivergence),
    kl_divergence_in_f64: full_rows::<f64>(KlDivergence),
    cosine_over_many_tiles: many_tiles(Cosine),
    euclidean_over_many_tiles: many_tiles(Euclidean),
    jaccard_over_many_tiles: many_tiles(Jaccard),
    manhattan_over_many_tiles: many_tiles(Manhattan),
    cosine_of_long_rows: long_rows::<f32>(Cosine),
    euclidean_of_long_rows: long_rows::<f64>(Euclidean),
    manhattan_of_long_rows: long_rows::<f32>(Manhattan),
    cosine_of_the_widest_matrix: widest_matrix(Cosine),
    manhattan_of_the_widest_matrix: widest_matrix(Manhattan),
}
