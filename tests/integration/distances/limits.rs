//! Bad input, empty input, and results that are too large.

use sparring::{Csr, Device, Metric, NeighborIndex, Search};

use super::textbook::upload;
use crate::support::assert_refused;

/// Row `r` is the point `r % period` on a line.
pub fn points(device: &Device, count: usize, period: usize) -> Csr<f32> {
    let (rows, values): (Vec<_>, Vec<_>) = (0..count).map(|row| (row, (row % period) as f32)).unzip();
    Csr::from_triplets(device, (count, 1), &rows, &vec![0; count], &values).unwrap()
}

on_each_device! {
    fn bad_values_are_refused_with_their_row_and_column(device: &Device) {
        let with = |value| upload::<f32>(device, &[vec![1.0, 0.0, 0.0], vec![0.0; 3], vec![0.0, value, 2.0]]).1;
        let good = with(1.0);
        assert_refused(good.distances(&with(f64::NAN), Metric::Chebyshev), &["NaN", "row 2, column 1", "corpus", "from 0"]);
        assert_refused(with(f64::INFINITY).distances(&good, Metric::Jaccard), &["inf", "row 2, column 1", "queries"]);
        assert_refused(NeighborIndex::new(&with(-0.5), Metric::Hellinger), &["hellinger", "-0.5", "row 2"]);

        let index = NeighborIndex::new(&good, Metric::Cosine).unwrap();
        assert_refused(index.search(&with(f64::NAN), &Search::nearest(1).first_query_row(40)), &["row 42"]);
        assert_eq!(index.search(&good, &Search::nearest(1)).unwrap().to_host().unwrap().ids(2), [2]);
    }

    fn bad_requests_are_refused_by_cause(device: &Device) {
        let corpus = points(device, 3, 3);
        let wider = upload::<f32>(device, &[vec![1.0; 2]]).1;
        let index = NeighborIndex::new(&corpus, Metric::Manhattan).unwrap();
        assert_refused(index.search(&corpus, &Search::nearest(0)), &["at least 1"]);
        assert_refused(index.search(&corpus, &Search::nearest(4)), &["k = 4", "3 rows"]);
        assert_refused(index.search(&corpus, &Search::nearest(3).exclude_self()), &["k = 3", "itself"]);
        assert_refused(index.search(&corpus, &Search::within(f64::NAN)), &["radius"]);
        assert_refused(index.search(&wider, &Search::nearest(1)), &["1 x 2", "3 x 1"]);
        assert_refused(index.search(&corpus, &Search::nearest(1).exclude(wider.pattern())), &["1 x 2", "3 x 3"]);
        assert_refused(corpus.distances_at(&corpus, wider.pattern(), Metric::Cosine), &["1 x 2", "3 x 3"]);
        assert_refused(corpus.pair_distances(&corpus, &[0], &[3], Metric::Cosine), &["index 3", "0..3"]);
        for p in [0.0, f64::INFINITY, f64::NAN] {
            assert_refused(corpus.distances(&corpus, Metric::Minkowski(p)), &["minkowski", "0.01"]);
        }
        assert_refused("cosinus".parse::<Metric>(), &["cosinus", "cosine"]);

        let many = points(device, 50_000, 7);
        let index = NeighborIndex::new(&many, Metric::Manhattan).unwrap();
        assert_refused(index.search(&many, &Search::nearest(50_000)), &["2500000000", "fewer queries"]);
    }

    fn empty_matrices_give_empty_results(device: &Device) {
        let empty = |shape| Csr::<f32>::from_triplets::<u32>(device, shape, &[], &[], &[]).unwrap();
        let some = points(device, 4, 4);
        let none = empty((0, 1));
        assert_eq!(some.distances(&none, Metric::Cosine).unwrap().shape(), (4, 0));
        assert_eq!(none.distances(&some, Metric::Cosine).unwrap().shape(), (0, 4));
        assert_eq!(some.distances_at(&none, empty((4, 0)).pattern(), Metric::Cosine).unwrap().nnz(), 0);
        assert_eq!(none.distances_at(&some, empty((0, 4)).pattern(), Metric::Cosine).unwrap().nnz(), 0);

        let search = |corpus: &Csr<f32>, queries, search| NeighborIndex::new(corpus, Metric::Cosine).unwrap().search(queries, &search).unwrap();
        assert!(search(&some, &none, Search::nearest(2)).is_empty());
        assert_eq!(search(&none, &some, Search::within(1.0)).to_csr().unwrap().shape(), (4, 0));
        let no_columns = empty((3, 0));
        assert_eq!(search(&no_columns, &no_columns, Search::nearest(2)).to_host().unwrap().ids(2), [0, 1]);
        assert_eq!(no_columns.distances(&no_columns, Metric::Hamming).unwrap().to_vec().unwrap(), [0.0; 9]);
    }
}

#[test]
#[ignore = "needs a GPU with 20 GB"]
fn cuda_a_dense_result_may_pass_two_to_the_32_cells_and_a_radius_result_may_not() {
    let line = points(&Device::cuda(0).unwrap(), 66_000, 66_000);
    let all = line.distances(&line, Metric::Hamming).unwrap();
    let corner = all.view().slice(65_998..66_000, 65_998..66_000).unwrap();
    assert_eq!(corner.to_vec().unwrap(), [0.0, 1.0, 1.0, 0.0]);
    let index = NeighborIndex::new(&line, Metric::Hamming).unwrap();
    assert_refused(index.search(&line, &Search::within(1.0)), &["4356000000", "fewer queries"]);
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_operands_on_two_devices_are_refused() {
    let here = points(&Device::cpu(), 3, 3);
    let there = points(&Device::cuda(0).unwrap(), 3, 3);
    assert_refused(here.distances(&there, Metric::Cosine), &["cpu", "cuda:0", "to_device"]);
    let index = NeighborIndex::new(&there, Metric::Cosine).unwrap();
    assert_refused(index.search(&here, &Search::nearest(1)), &["cpu", "cuda:0"]);
    assert_eq!(
        index.search(&here.to_device(&there.device()).unwrap(), &Search::nearest(1)).unwrap().len(),
        3
    );
}
