//! The product and the sum of two sparse matrices.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use sparring::{Csr, Device};

use crate::reference::{SHAPES, ToTable, number};
use crate::support::{Table, Value, assert_refused};

fn check_products<T: Value>(device: &Device) {
    for_each_format!(device, |make| {
        for (shape, width) in SHAPES.into_iter().zip([0, 2, 2, 1, 1, 40, 70]).chain([((5, 4), 0)]) {
            let density = if shape.0 > 40 { 0.1 } else { 0.9 };
            let a = Table::<T>::random(1, shape, density);
            let b = Table::random(2, (shape.1, width), density);
            assert_eq!(make(&a).spgemm(&make(&b)).unwrap().table(), a.times(&b));
        }
    });
}

fn check_sums<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    let beta = number::<T>(-3.0, 2.0);
    for_each_format!(device, |make| {
        let cases = SHAPES.map(|shape| (shape, [0.4, 0.7])).into_iter();
        for (shape, densities) in cases.chain([((4, 3), [0.0, 0.5]), ((4, 3), [0.5, 0.0])]) {
            let a = Table::<T>::random(3, shape, densities[0]);
            let b = Table::random(4, shape, densities[1]);
            assert_eq!(make(&a).add(alpha, &make(&b), beta).unwrap().table(), a.plus(alpha, &b, beta));
        }
    });
}

on_each_device! {
    fn products_are_canonical_and_match(device: &Device) {
        for_each_type!(check_products(device));
    }

    fn sums_are_canonical_and_match(device: &Device) {
        for_each_type!(check_sums(device));
    }

    fn long_rows_of_a_product_are_sorted(device: &Device) {
        let a = Table::<f32>::random(5, (6, 9), 0.5);
        let b = Table::random(6, (9, 20_000), 0.3);
        assert!(a.csr(device).spgemm(&b.csr(device)).unwrap().table() == a.times(&b));
    }

    fn factors_whose_entries_never_meet_give_an_empty_product(device: &Device) {
        let a = Csr::from_triplets(device, (2, 2), &[0], &[1], &[1.0f32]).unwrap();
        assert_eq!(a.spgemm(&a).unwrap().to_host().unwrap().into_parts(), (vec![0; 3], vec![], vec![]));
    }

    fn cancelled_entries_stay_as_zeros(device: &Device) {
        let row = Csr::from_triplets(device, (1, 2), &[0, 0], &[0, 1], &[1.0f32, -1.0]).unwrap();
        let column = Csr::from_triplets(device, (2, 1), &[0, 1], &[0, 0], &[3.0f32, 3.0]).unwrap();
        assert_eq!(row.spgemm(&column).unwrap().to_host().unwrap().values(), [0.0]);
        assert_eq!(row.add(1.0, &row, -1.0).unwrap().to_host().unwrap().values(), [0.0, 0.0]);
    }

    fn a_product_distributes_over_a_sum(device: &Device) {
        let config = ProptestConfig { cases: 12, failure_persistence: None, ..ProptestConfig::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let property = |(seed, m, k, n, density): (u64, usize, usize, usize, f64)| {
            let matrix = |seed, shape| Table::<f64>::random(seed, shape, density).csr(device);
            let a = matrix(seed, (m, k));
            let b = matrix(seed + 1, (k, n));
            let c = matrix(seed + 2, (k, n));
            let apart = a.spgemm(&b)?.add(2.0, &a.spgemm(&c)?, -1.0)?;
            prop_assert_eq!(a.spgemm(&b.add(2.0, &c, -1.0)?)?.table(), apart.table());
            Ok(())
        };
        runner.run(&(0..1000u64, 0..40usize, 0..40usize, 0..40usize, 0.0..0.4), property).unwrap();
    }

    fn wrong_shapes_are_refused_with_both(device: &Device) {
        let [a, b] = [(2, 3), (4, 5)].map(|shape| Table::<f32>::random(7, shape, 0.5).csc(device));
        assert_refused(a.spgemm(&b), &["spgemm", "2 x 3 and 4 x 5"]);
        assert_refused(a.add(1.0, &b, 1.0), &["add", "2 x 3 and 4 x 5"]);
    }
}

/// cuSPARSE counts terms in 32 bits, and this product has 1300^3.
#[test]
#[ignore = "needs a GPU"]
fn a_huge_product_with_more_terms_than_cusparse_counts_comes_out() {
    let device = Device::cuda(0).unwrap();
    let size = 1300;
    let weight = |index: usize| (index % 7 + 1) as f32;
    let a = Table::from_fn((size, size), |row, _| Some(weight(row))).csr(&device);
    let product = a.spgemm(&a.to_csc().unwrap().transpose()).unwrap();
    let expected = Table::from_fn((size, size), |row, col| Some(size as f32 * weight(row) * weight(col)));
    assert!(product.table() == expected);
}

/// cuSPARSE's default algorithm can run out of resources on operands this wide, however few their rows.
#[test]
#[ignore = "needs a GPU"]
fn huge_tridiagonal_matrices_are_squared() {
    let device = Device::cuda(0).unwrap();
    for size in [5_000_000u32, 50_000_000] {
        let band = |row: u32, reach: u32| row.saturating_sub(reach)..size.min(row + reach + 1);
        let (rows, cols): (Vec<u32>, Vec<u32>) =
            (0..size).flat_map(|row| band(row, 1).map(move |col| (row, col))).unzip();
        let a = Csr::from_triplets(
            &device,
            (size as usize, size as usize),
            &rows,
            &cols,
            &vec![1.0f32; rows.len()],
        )
        .unwrap();
        let square = a.spgemm(&a).unwrap().to_host().unwrap();
        for (row, ends) in (0..size).zip(square.offsets().windows(2)) {
            let paths = |col| band(row, 1).filter(|inner| inner.abs_diff(col) <= 1).count() as f32;
            assert!(
                square.indices()[ends[0]..ends[1]].iter().copied().eq(band(row, 2)),
                "row {row} of {size}"
            );
            assert!(
                square.values()[ends[0]..ends[1]].iter().copied().eq(band(row, 2).map(paths)),
                "row {row} of {size}"
            );
        }
    }
}
