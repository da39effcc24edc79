//! The CPU's ways with rows that seldom share a column, and with hubs.

use fastrand::Rng;

use super::textbook::{Rows, assert_accurate, is_for_distributions, upload};
use super::{Case, Choice};
use crate::{Csr, Device, Metric, NeighborIndex, Real, Search};

/// A few links a row, mostly to nearby rows, with some empty rows, some copies, and a hub as the first.
fn graph(rng: &mut Rng, count: usize, mut value: impl FnMut(&mut Rng) -> f64) -> Rows {
    let mut rows = vec![vec![0.0; count]; count];
    for (number, row) in rows.iter_mut().enumerate() {
        let (links, reach) = if number == 0 { (count / 2, count) } else { (rng.usize(..5), 12) };
        (0..links).for_each(|_| row[(number + rng.usize(..reach)) % count] = value(rng));
    }
    (20..count).step_by(17).for_each(|copy| rows[copy] = rows[copy % 5].clone());
    rows
}

fn every_metric() -> impl Iterator<Item = Metric> {
    Metric::all().chain([Metric::Minkowski(0.7), Metric::Minkowski(3.3)])
}

#[test]
fn queries_with_few_postings_find_touched_and_untouched_rows_under_every_metric() {
    let mut rng = Rng::with_seed(20);
    for metric in every_metric() {
        let whole = graph(&mut rng, 700, |rng| rng.i8(-2..=2).into());
        Case::<f32>::new(&Device::cpu(), metric, whole).check(
            Choice::Postings,
            &[1, 10, 600],
            "whole numbers",
        );
        let uneven = graph(&mut rng, 700, |rng| 2f64.powi(rng.i32(-9..9)) * (rng.f64() - 0.3));
        Case::<f64>::new(&Device::cpu(), metric, uneven).check(Choice::Postings, &[1, 10, 600], "uneven");
    }
}

#[test]
fn a_graphs_inner_products_keep_sums_that_cancel_or_underflow() {
    fn check<T: Real>(rng: &mut Rng, value: impl FnMut(&mut Rng) -> f64) {
        let case = Case::<T>::new(&Device::cpu(), Metric::InnerProduct, graph(rng, 400, value));
        case.check(Choice::Auto, &[1, 10, 390], "graph");
    }
    let mut rng = Rng::with_seed(21);
    check::<f32>(&mut rng, |rng| rng.i8(-1..=1).into());
    check::<f32>(&mut rng, |rng| 1e-30 * (rng.f64() - 0.5));
    check::<f64>(&mut rng, |rng| 1e-200 * (rng.f64() - 0.5));
    check::<f64>(&mut rng, |rng| rng.f64() - 0.5);
}

#[test]
fn an_inner_product_survives_a_sum_that_overflows_on_its_way() {
    let big = 2f64.powi(512);
    let (_, query) = upload::<f64>(&Device::cpu(), &[vec![big, big, big]]);
    let (_, corpus) = upload(&Device::cpu(), &[vec![big, big / 4.0, -big]]);
    let found =
        NeighborIndex::new(&corpus, Metric::InnerProduct).unwrap().search(&query, &Search::nearest(1));
    assert_eq!(found.unwrap().to_host().unwrap().iter().next().unwrap().1, [2f64.powi(1022)]);
}

#[test]
fn an_inner_product_of_two_hubs_keeps_its_small_terms() {
    let mut row = vec![1e-8; 50_000];
    row[0] = 1.0;
    let mut other = row.clone();
    (row[49_999], other[49_999]) = (1.0, -1.0);
    let (_, query) = upload::<f64>(&Device::cpu(), std::slice::from_ref(&row));
    let (_, corpus) = upload(&Device::cpu(), std::slice::from_ref(&other));
    let found = NeighborIndex::new(&corpus, Metric::InnerProduct).unwrap().distances(&query).unwrap();
    assert_accurate(Metric::InnerProduct, found.to_vec().unwrap()[0], &row, &other, (0, 0));
}

/// Queries have only rare columns. Where the other rows are `distinct`, they all take a place in an index.
#[test]
fn few_postings_may_lie_in_several_windows() {
    let count = 70_000;
    for (metric, distinct) in
        [(Metric::InnerProduct, false), (Metric::Euclidean, true), (Metric::BrayCurtis, true)]
    {
        let mut rng = Rng::with_seed(22);
        let mut row = |number: usize| {
            let is_query = number < 4 || number >= count - 4;
            let share = if is_query { 0.7 } else { 0.003 };
            let mut row: Vec<_> =
                (0..4).map(|_| if rng.f64() < share { rng.f64() - 0.2 } else { 0.0 }).collect();
            row.push(if distinct && !is_query { rng.f64() } else { 0.0 });
            row
        };
        let case = Case::<f32>::new(&Device::cpu(), metric, (0..count).map(&mut row).collect());
        case.check(if distinct { Choice::Postings } else { Choice::Auto }, &[10, 900], "windows");
    }
}

fn hub_pairs<T: Real>(metric: Metric) {
    let mut rng = Rng::with_seed(23);
    let mut rows = graph(&mut rng, 200, |rng| rng.f64() - 0.3);
    rows.truncate(24);
    rows[7] = (0..200).map(|column| f64::from(column % 4 != 0)).collect();
    // This hub is all but equal to a short row.
    rows[8][..3].fill(1.0);
    rows[9] = rows[8].iter().map(|value| value + 1e-9 * rng.f64()).collect();
    if is_for_distributions(metric) {
        rows.iter_mut().flatten().for_each(|value| *value = value.abs());
    }
    let (rows, queries) = upload::<T>(&Device::cpu(), &rows);
    let (_, corpus): (_, Csr<T>) = upload(&Device::cpu(), &rows);
    let (left, right): (Vec<_>, Vec<_>) = (0..24 * 24).map(|at| (at / 24, at % 24)).unzip();
    let found = queries.pair_distances(&corpus, &left, &right, metric).unwrap().to_vec().unwrap();
    for ((&query, &row), distance) in left.iter().zip(&right).zip(found) {
        assert_accurate(metric, distance, &rows[query], &rows[row], (query, row));
        // On their own, the two rows also have other stored zeros.
        let [a, b] = [query, row].map(|at| upload::<T>(&Device::cpu(), &rows[at..=at]).1);
        assert_eq!(a.pair_distances(&b, &[0], &[0], metric).unwrap().to_vec().unwrap(), [distance]);
    }
}

#[test]
fn a_hubs_distances_are_accurate_and_depend_on_the_two_rows_alone() {
    every_metric().for_each(hub_pairs::<f32>);
    every_metric().for_each(hub_pairs::<f64>);
}
