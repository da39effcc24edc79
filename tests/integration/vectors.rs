//! Arithmetic on vectors.

use sparring::{DenseVector, Device, MaxMin, MinPlus, SparseVector};

use crate::reference::{Op, assert_close, number};
use crate::support::{Table, Value, assert_refused};

fn pairs<T: Value>() -> impl Iterator<Item = [Table<T>; 2]> {
    let cases = [(0, 0.5), (1, 1.0), (9, 0.0), (1000, 0.4)].into_iter();
    cases.map(|(len, density)| [Table::column(1, len, density), Table::column(2, len, 0.6)])
}

fn check_dots<T: Value>(device: &Device) {
    for [x, y] in pairs::<T>() {
        let sparse = [&x, &y].map(|v| v.sparse_vector(device));
        let dense = [&x, &y].map(|v| v.dense_vector(device));
        let plain = [
            sparse[0].dot(&sparse[1]),
            sparse[0].dot(&dense[1]),
            dense[0].dot(&sparse[1]),
            dense[0].dot(&dense[1]),
        ];
        assert_eq!(plain.map(Result::unwrap), [x.transpose().times(&y).dense()[0]; 4]);
        let inner = [
            sparse[0].conjugate_dot(&sparse[1]),
            sparse[0].conjugate_dot(&dense[1]),
            dense[0].conjugate_dot(&sparse[1]),
            dense[0].conjugate_dot(&dense[1]),
        ];
        assert_eq!(inner.map(Result::unwrap), [Op::Adjoint.of(&x).times(&y).dense()[0]; 4]);
    }
}

fn check_norms<T: Value<Magnitude: Value>>(device: &Device) {
    for [x, _] in pairs::<T>() {
        let expected = Op::Adjoint.of(&x).times(&x).dense()[0].widen().re.sqrt().into();
        assert_close(x.sparse_vector(device).norm().unwrap(), expected);
        assert_close(x.dense_vector(device).norm().unwrap(), expected);
    }
}

fn check_updates<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    let one = number::<T>(1.0, 0.0);
    for [x, y] in pairs::<T>() {
        let [mut by_sparse, mut by_dense, mut scaled] = [(); 3].map(|()| y.dense_vector(device));
        by_sparse.axpy(alpha, &x.sparse_vector(device)).unwrap();
        by_dense.axpy(alpha, &x.dense_vector(device)).unwrap();
        scaled.scale(alpha).unwrap();
        assert_eq!(by_sparse.to_vec().unwrap(), x.plus(alpha, &y, one).dense());
        assert_eq!(by_dense.to_vec().unwrap(), x.plus(alpha, &y, one).dense());
        assert_eq!(scaled.to_vec().unwrap(), y.map(|_, _, value| alpha * value).dense());
    }
}

fn check_moves<T: Value>(device: &Device) {
    for [x, y] in pairs::<T>() {
        let sparse = x.sparse_vector(device);
        let mut dense = y.dense_vector(device);
        let factor = number::<T>(2.0, -1.0);
        let nonzeros = Table::from_fn(x.shape, |row, _| x.get(row, 0).filter(|&value| value != T::default()));
        assert_eq!(Table::of_vector(&sparse.without_zeros().unwrap()), nonzeros);
        assert_eq!(Table::of_vector(&sparse.to_dense().unwrap().to_sparse().unwrap()), nonzeros);
        assert_eq!(Table::of_vector(&sparse.scaled(factor).unwrap()), x.map(|_, _, value| factor * value));

        let gathered = x.map(|row, _, _| y.get(row, 0).unwrap_or_default());
        assert_eq!(Table::of_vector(&dense.gather(&sparse).unwrap()), gathered);
        dense.scatter(&sparse).unwrap();
        assert_eq!(
            dense.to_vec().unwrap(),
            Table::from_fn(x.shape, |row, _| x.get(row, 0).or(y.get(row, 0))).dense()
        );
    }
}

on_each_device! {
    fn dots_match_for_sparse_and_dense_operands(device: &Device) {
        for_each_type!(check_dots(device));
    }

    fn norms_match(device: &Device) {
        for_each_type!(check_norms(device));
    }

    fn a_norm_survives_squares_that_overflow(device: &Device) {
        assert_close(DenseVector::new(device, &[3e30f32, -4e30]).unwrap().norm().unwrap(), 5e30.into());
        assert_close(DenseVector::new(device, &[3e200f64, -4e200]).unwrap().norm().unwrap(), 5e200.into());
    }

    fn axpy_and_scale_match(device: &Device) {
        for_each_type!(check_updates(device));
    }

    fn entries_move_between_sparse_and_dense_vectors(device: &Device) {
        for_each_type!(check_moves(device));
    }

    fn a_sparse_dot_skips_what_only_one_side_stores(device: &Device) {
        let x = SparseVector::new(device, 3, &[0, 1], &[f32::INFINITY, 2.0]).unwrap();
        assert_eq!(x.dot(&SparseVector::new(device, 3, &[1, 2], &[3.0, f32::NAN]).unwrap()).unwrap(), 6.0);
    }

    fn relaxing_returns_just_the_entries_that_changed(device: &Device) {
        let mut best = DenseVector::new(device, &[5.0, 5.0, 5.0, f64::INFINITY, f64::NAN, 5.0]).unwrap();
        let x = SparseVector::new(device, 6, &[0, 1, 2, 3, 4], &[4.0, 5.0, 6.0, 0.0, f64::NAN]).unwrap();
        let mut relax = |lowering| {
            let changed = if lowering { best.relax(&x, MinPlus) } else { best.relax(&x, MaxMin) };
            changed.unwrap().to_host().unwrap().into_parts()
        };
        assert_eq!(relax(true), (vec![0, 3], vec![4.0, 0.0]));
        assert_eq!(relax(true), (vec![], vec![]));
        assert_eq!(relax(false), (vec![2], vec![6.0]));
    }

    fn different_lengths_are_refused_with_both(device: &Device) {
        let mut dense = DenseVector::<f32>::zeros(device, 2).unwrap();
        let sparse = SparseVector::new(device, 3, &[2], &[1.0]).unwrap();
        assert_refused(sparse.dot(&dense), &["dot", "3 x 1 and 2 x 1"]);
        assert_refused(dense.axpy(1.0, &sparse), &["axpy", "2 x 1 and 3 x 1"]);
        assert_refused(dense.gather(&sparse), &["gather", "2 x 1 and 3 x 1"]);
        assert_refused(dense.scatter(&sparse), &["scatter", "2 x 1 and 3 x 1"]);
        assert_refused(dense.relax(&sparse, MinPlus), &["relax", "2 x 1 and 3 x 1"]);
    }
}
