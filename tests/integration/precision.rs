//! Products in double precision, on values that use all their bits. The other tests of products use
//! small whole numbers, which come out right in single precision too.

use fastrand::Rng;
use sparring::{
    Complex64, Device, Gemv, Mask, MinPlus, Nonzero, PlusTimes, Triangle, masked_product, sampled_product,
};

use crate::reference::{ToTable, number};
use crate::support::{Table, Value};

/// A sum here has at most 70 terms that do not cancel, so it is off by less than 1e-14. A single
/// step in `f32` would cost about 1e-8.
const TOLERANCE: f64 = 1e-13;

/// Real parts from 1 to 2 and small imaginary parts, so that no sum of products cancels.
fn fractions<T: Value>(seed: u64, shape: (usize, usize), density: f64) -> Table<T> {
    let mut rng = Rng::with_seed(seed);
    Table::from_fn(shape, |_, _| (rng.f64() < density).then(|| number(1.0 + rng.f64(), rng.f64() / 8.0)))
}

#[track_caller]
fn assert_precise<T: Value>(found: Vec<T>, expected: &Table<T>) {
    assert_eq!(found.len(), expected.cells.len());
    for (found, expected) in found.into_iter().zip(expected.dense()) {
        let error = (found.widen() - expected.widen()).norm();
        assert!(error <= TOLERANCE * expected.widen().norm(), "{found} is not {expected}");
    }
}

fn check_products<T: Value>(device: &Device) {
    let left = fractions::<T>(1, (45, 70), 0.3);
    let right = fractions(2, (70, 37), 0.3);
    let other = fractions(3, left.shape, 0.3);
    let x = fractions(4, (70, 1), 0.6);
    let alpha = number::<T>(0.3, 0.01);
    let scaled = left.times(&x).map(|_, _, sum| alpha * sum);
    let options = Gemv::new().alpha(alpha);
    for_each_format!(device, |make| {
        let a = make(&left);
        assert_precise(
            Table::of_vector(&a.gemv_with(&x.sparse_vector(device), &options).unwrap()).dense(),
            &scaled,
        );
        assert_precise(a.gemv_with(&x.dense_vector(device), &options).unwrap().to_vec().unwrap(), &scaled);
        assert_precise(a.spmm(&right.dense_matrix(device)).unwrap().to_vec().unwrap(), &left.times(&right));
        assert_precise(a.spgemm(&make(&right)).unwrap().table().dense(), &left.times(&right));
        assert_precise(
            a.add(alpha, &make(&other), alpha).unwrap().table().dense(),
            &left.plus(alpha, &other, alpha),
        );
    });
}

fn check_solves<T: Value>(device: &Device) {
    // A heavy diagonal keeps the solution as accurate as the right-hand side.
    let entries = fractions::<T>(5, (40, 40), 0.2);
    let lower = Table::from_fn(entries.shape, |row, col| match row == col {
        true => Some(number(100.1, 0.0)),
        false => entries.get(row, col).filter(|_| col < row),
    });
    let solver = lower.csr(device).triangular(Triangle::Lower).unwrap();
    let x = fractions(6, (40, 1), 1.0);
    assert_precise(solver.solve(&lower.times(&x).dense_vector(device)).unwrap().to_vec().unwrap(), &x);
    let x = fractions(7, (40, 5), 1.0);
    assert_precise(solver.solve_matrix(&lower.times(&x).dense_matrix(device)).unwrap().to_vec().unwrap(), &x);
}

on_each_device! {
    fn products_and_sums_keep_double_precision(device: &Device) {
        check_products::<f64>(device);
        check_products::<Complex64>(device);
    }

    fn solves_keep_double_precision(device: &Device) {
        check_solves::<f64>(device);
        check_solves::<Complex64>(device);
    }

    fn another_semiring_keeps_double_precision(device: &Device) {
        let table = fractions::<f64>(8, (45, 70), 0.5);
        let x = fractions(9, (70, 1), 0.6);
        let least = table.times_in(&x, |a, b| a.re.min(b.re).into(), |a, b| a + b);
        let y = table.csc(device).gemv_with(&x.sparse_vector(device), &Gemv::new().semiring(MinPlus)).unwrap();
        assert_precise(Table::of_vector(&y).dense(), &least);
    }

    fn masked_products_keep_double_precision(device: &Device) {
        let left = fractions::<f64>(10, (20, 70), 0.5);
        let right = fractions(11, (33, 70), 0.3);
        let wanted = fractions::<f64>(12, (20, 33), 0.4);
        let product = left.times(&right.transpose());
        let expected = wanted.map(|row, col, _| product.get(row, col).unwrap_or(0.0));

        let [a, b, mask] = [&left, &right, &wanted].map(|table| table.dense_matrix(device));
        let [sparse_a, sparse_b, listed] = [&left, &right, &wanted].map(|table| table.csr(device));
        let mut c = wanted.dense_matrix(device);
        masked_product(&a, &sparse_b, &Mask::dense(&mask, Nonzero), &mut c, PlusTimes).unwrap();
        assert_precise(c.to_vec().unwrap(), &expected);
        for sampled in [
            sampled_product(&a, &b, listed.pattern(), PlusTimes),
            sampled_product(&a, &sparse_b, listed.pattern(), PlusTimes),
            sampled_product(&sparse_a, &sparse_b, listed.pattern(), PlusTimes),
        ] {
            assert_precise(sampled.unwrap().table().dense(), &expected);
        }
    }
}
