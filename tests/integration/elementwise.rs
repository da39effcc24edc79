//! Matrices combined cell by cell, filtered, reduced, and built from others.

use sparring::{Complex32, Csr, DenseMatrix, DenseVector, Device, MagnitudeAbove};

use crate::reference::{SHAPES, ToTable};
use crate::support::{Table, Value, assert_refused};

/// The cells that either stores, each combined with 0 for the missing side.
fn union(a: &Table<f64>, b: &Table<f64>, combine: fn(f64, f64) -> f64) -> Table<f64> {
    Table::from_fn(a.shape, |row, col| {
        let (x, y) = (a.get(row, col), b.get(row, col));
        x.or(y).map(|_| combine(x.unwrap_or(0.0), y.unwrap_or(0.0)))
    })
}

fn keeping<T: Value>(table: &Table<T>, keeps: impl Fn(usize, usize, T) -> bool) -> Table<T> {
    Table::from_fn(table.shape, |row, col| table.get(row, col).filter(|&value| keeps(row, col, value)))
}

fn check_kron<T: Value>(device: &Device) {
    for (left, right) in [((0, 3), (2, 2)), ((2, 3), (3, 0)), ((6, 4), (7, 5)), ((1, 40), (9, 1))] {
        let (a, b) = (Table::<T>::random(1, left, 0.4), Table::<T>::random(2, right, 0.4));
        let expected = Table::from_fn((left.0 * right.0, left.1 * right.1), |row, col| {
            Some(a.get(row / right.0, col / right.1)? * b.get(row % right.0, col % right.1)?)
        });
        for_each_format!(device, |make| {
            assert_eq!(make(&a).kron(&b.coo(device)).unwrap().table(), expected)
        });
    }
}

on_each_device! {
    fn any_two_formats_are_combined_cell_by_cell(device: &Device) {
        for shape in SHAPES {
            let (a, b) = (Table::<f64>::random(1, shape, 0.4), Table::random(2, shape, 0.3));
            let product = Table::from_fn(shape, |row, col| Some(a.get(row, col)? * b.get(row, col)?));
            for_each_format!(device, |make_left| {
                for_each_format!(device, |make_right| {
                    let (left, right) = (make_left(&a), make_right(&b));
                    assert_eq!((&left + &right).unwrap().table(), union(&a, &b, |x, y| x + y));
                    assert_eq!((&left - &right).unwrap().table(), union(&a, &b, |x, y| x - y));
                    assert_eq!(left.minimum(&right).unwrap().table(), union(&a, &b, f64::min));
                    assert_eq!(left.maximum(&right).unwrap().table(), union(&a, &b, f64::max));
                    assert_eq!(left.elementwise_product(&right).unwrap().table(), product);
                });
            });
        }
    }

    fn nan_spreads_through_extremes_but_not_into_empty_cells(device: &Device) {
        let a = Csr::from_triplets(device, (1, 3), &[0, 0], &[0, 1], &[f32::NAN, f32::NAN]).unwrap();
        let b = Csr::from_triplets(device, (1, 3), &[0, 0], &[1, 2], &[1.0, f32::NEG_INFINITY]).unwrap();
        for (left, right) in [(&a, &b), (&b, &a)] {
            let least = left.minimum(right).unwrap().values().unwrap().to_vec().unwrap();
            assert!(least[0].is_nan() && least[1].is_nan() && least[2] == f32::NEG_INFINITY);
            assert_eq!(left.elementwise_product(right).unwrap().nnz(), 1);
        }
        assert!(a.row_maxima().unwrap().to_vec().unwrap()[0].is_nan());
        assert_eq!((&a + &b).unwrap().largest_in_rows(1).unwrap().to_host().unwrap().indices(), [2]);
    }

    fn entries_are_filtered_by_value_by_pattern_and_by_rank(device: &Device) {
        for shape in SHAPES.into_iter().chain([(6, 2100)]) {
            let (a, mask) = (Table::<f32>::random(3, shape, 0.5), Table::<f32>::random(4, shape, 0.5));
            let cells = mask.csr(device);
            let rank = |row, col, value| (0..shape.1).filter(|&at| a.get(row, at).is_some_and(|other| other > value || (other == value && at < col))).take(4).count();
            let largest = keeping(&a, |row, col, value| rank(row, col, value) < 3);
            for_each_format!(device, |make| {
                let matrix = make(&a);
                assert_eq!(matrix.filtered(MagnitudeAbove(2.0)).unwrap().table(), keeping(&a, |_, _, value| value.abs() > 2.0));
                assert_eq!(matrix.masked(cells.pattern()).unwrap().table(), keeping(&a, |row, col, _| mask.get(row, col).is_some()));
                let others = matrix.masked_complement(cells.pattern()).unwrap();
                assert_eq!(others.table(), keeping(&a, |row, col, _| mask.get(row, col).is_none()));
                assert_eq!(matrix.largest_in_rows(3).unwrap().table(), largest);
                assert_eq!([0, usize::MAX].map(|k| matrix.largest_in_rows(k).unwrap().nnz()), [0, matrix.nnz()]);
            });
        }
    }

    fn the_largest_entries_are_told_apart_by_their_last_bit(device: &Device) {
        let values = [-1.0, 1.0, 1.0f64.next_up(), -1.0f64.next_down()];
        let a = Csr::from_triplets(device, (1, 4), &[0; 4], &[0, 1, 2, 3], &values).unwrap();
        let kept = |k| a.largest_in_rows(k).unwrap().to_host().unwrap().into_parts().1;
        assert_eq!([kept(1), kept(3)], [vec![2], vec![1, 2, 3]]);
    }

    fn extremes_count_empty_cells_as_zero(device: &Device) {
        let table = Table::<f64>::random(5, (67, 45), 0.3).map(|row, _, value| value + [5.0, -5.0, 0.0][row % 3]);
        let by_rows = |table: &Table<f64>, pick: fn(f64, f64) -> f64| -> Vec<f64> {
            table.dense().chunks(table.shape.1).map(|row| row.iter().copied().reduce(pick).unwrap()).collect()
        };
        for_each_format!(device, |make| {
            let a = make(&table);
            assert_eq!(a.sum().unwrap(), table.dense().iter().sum::<f64>());
            assert_eq!(a.row_minima().unwrap().to_vec().unwrap(), by_rows(&table, f64::min));
            assert_eq!(a.row_maxima().unwrap().to_vec().unwrap(), by_rows(&table, f64::max));
            assert_eq!(a.column_minima().unwrap().to_vec().unwrap(), by_rows(&table.transpose(), f64::min));
            assert_eq!(a.column_maxima().unwrap().to_vec().unwrap(), by_rows(&table.transpose(), f64::max));
        });
        assert_refused(Table::<f64>::full(6, (3, 0)).csr(device).row_maxima(), &["length 0"]);
    }

    fn a_sum_is_added_in_double_precision(device: &Device) {
        let a = Csr::from_triplets(device, (1, 3), &[0; 3], &[0, 1, 2], &[1e9f32, 1.0, -1e9]).unwrap();
        assert_eq!(a.sum().unwrap(), 1.0);
    }

    fn values_are_taken_out_and_put_back(device: &Device) {
        let table = Table::<f32>::random(7, (9, 8), 0.4);
        for_each_format!(device, |make| {
            let a = make(&table);
            let mut values = a.values().unwrap();
            values.scale(2.0).unwrap();
            assert_eq!(a.with_values(&values).unwrap().table(), table.map(|_, _, value| 2.0 * value));
            assert_refused(a.with_values(&a.diagonal().unwrap()), &["entries, but 8 values"]);
        });
    }

    fn kronecker_products_match(device: &Device) {
        check_kron::<f64>(device);
        check_kron::<Complex32>(device);
        let large = Csr::<f32>::identity(device, 50_000).unwrap();
        assert_refused(large.kron(&large), &["Kronecker", "2500000000"]);
    }

    fn bands_are_laid_along_their_diagonals(device: &Device) {
        let vector = |values: &[f32]| DenseVector::new(device, values).unwrap();
        let (one, two, three) = (vector(&[9.0]), vector(&[1.0, 2.0]), vector(&[3.0, 0.0, 5.0]));
        let a = Csr::banded(device, (3, 4), &[(1, &three), (-1, &two), (0, &one), (4, &one)]).unwrap();
        assert_eq!((a.nnz(), a.to_dense().unwrap().to_vec().unwrap()), (8, vec![9., 3., 0., 0., 1., 9., 0., 0., 0., 2., 9., 5.]));
        assert_eq!(Csr::<f32>::banded(device, (2, 2), &[]).unwrap().nnz(), 0);
        assert_refused(Csr::banded(device, (3, 4), &[(0, &two)]), &["3 cells", "2 values"]);
        assert_refused(Csr::banded(device, (3, 4), &[(-4, &one)]), &["-4", "outside"]);
        assert_refused(Csr::banded(device, (3, 4), &[(1, &one), (1, &one)]), &["twice"]);
    }

    fn rows_and_columns_move_between_matrices_and_vectors(device: &Device) {
        let mut a = DenseMatrix::from_column_major(device, (2, 3), &[1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0]).unwrap();
        a.set_column(0, &a.column(2).unwrap()).unwrap();
        a.set_row(1, &a.row(0).unwrap()).unwrap();
        assert_eq!(a.to_vec().unwrap(), [3.0, 2.0, 3.0, 3.0, 2.0, 3.0]);
        assert_refused(a.row(2), &["no row 2"]);
        assert_refused(a.set_row(0, &a.column(0).unwrap()), &["set_row", "2 x 3"]);
    }

    fn operators_stand_for_their_methods(device: &Device) {
        let (table, x) = (Table::<f32>::random(8, (6, 6), 0.4), Table::full(9, (6, 1)));
        let (a, expected) = (table.csr(device), table.times(&x).dense());
        assert_eq!((&a * &x.dense_vector(device)).unwrap().to_vec().unwrap(), expected);
        assert_eq!((&a * &x.sparse_vector(device)).unwrap().to_dense().unwrap().to_vec().unwrap(), expected);
        assert_eq!((&a.prepared().unwrap() * &x.dense_matrix(device)).unwrap().to_vec().unwrap(), expected);
        assert_eq!((&a * &table.coo(device)).unwrap().table(), table.times(&table));
        assert_eq!((-&(&a * 2.0).unwrap()).unwrap().table(), table.map(|_, _, value| -2.0 * value));
        assert_refused(&a + &x.csr(device), &["add", "6 x 1"]);
    }
}
