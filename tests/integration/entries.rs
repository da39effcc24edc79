//! Everyday changes to the entries of a sparse matrix.

use sparring::{Csr, DenseVector, Device, Norm};

use crate::reference::{Op, SHAPES, ToTable, assert_close, number};
use crate::support::{Table, Value, assert_refused};

fn check_scaling<T: Value>(device: &Device) {
    for_each_format!(device, |make| {
        for shape in SHAPES {
            let table = Table::<T>::random(1, shape, 0.4);
            let factor = number::<T>(2.0, -1.0);
            let a = make(&table);
            let [by_row, by_col] = [shape.0, shape.1].map(|len| Table::<T>::full(2, (len, 1)));
            assert_eq!(a.scaled(factor).unwrap().table(), table.map(|_, _, value| factor * value));
            assert_eq!(a.conjugated().unwrap().table(), Op::Adjoint.of(&table).transpose());
            let expected = table.map(|row, _, value| by_row.cells[row].unwrap() * value);
            assert_eq!(a.scaled_rows(&by_row.dense_vector(device)).unwrap().table(), expected);
            let expected = table.map(|_, col, value| by_col.cells[col].unwrap() * value);
            assert_eq!(a.scaled_columns(&by_col.dense_vector(device)).unwrap().table(), expected);
        }
    });
}

fn check_filters<T: Value>(device: &Device) {
    for_each_format!(device, |make| {
        for shape in [(0, 3), (3, 0), (1, 1), (67, 45), (20, 33)] {
            let table = Table::<T>::random(3, shape, 0.6);
            let nonzeros =
                Table::from_fn(shape, |row, col| table.get(row, col).filter(|&value| value != T::default()));
            assert_eq!(make(&table).without_zeros().unwrap().table(), nonzeros);
            let diagonal = Table::from_fn((shape.0.min(shape.1), 1), |row, _| table.get(row, row));
            assert_eq!(make(&table).diagonal().unwrap().to_vec().unwrap(), diagonal.dense());
        }
    });
}

fn check_norms<T: Value<Magnitude: Value>>(device: &Device) {
    type Definition = fn(&[f64]) -> f64;
    let definitions: [(Norm, Definition); 3] = [
        (Norm::L1, |sizes| sizes.iter().sum()),
        (Norm::L2, |sizes| sizes.iter().map(|size| size * size).sum::<f64>().sqrt()),
        (Norm::Max, |sizes| sizes.iter().copied().fold(0.0, f64::max)),
    ];
    for (shape, (norm, define)) in
        [(0, 3), (3, 0), (41, 2), (19, 70)].into_iter().flat_map(|shape| definitions.map(|d| (shape, d)))
    {
        let table = Table::<T>::random(4, shape, 0.3);
        let norms = table.csr(device).row_norms(norm).unwrap().to_vec().unwrap();
        let normalized = table.csr(device).normalized_rows(norm).unwrap().table();
        assert_eq!((norms.len(), normalized.triplets().1), (shape.0, table.triplets().1));
        for (row, &found) in norms.iter().enumerate() {
            let cells = || (0..shape.1).filter_map(|col| Some((col, table.get(row, col)?.widen())));
            let size = define(&cells().map(|(_, value)| value.norm()).collect::<Vec<_>>());
            assert_close(found, size.into());
            for (col, value) in cells() {
                assert_close(
                    normalized.get(row, col).unwrap(),
                    if size == 0.0 { value } else { value / size },
                );
            }
        }
    }
}

on_each_device! {
    fn scaling_and_conjugating_keep_the_pattern(device: &Device) {
        for_each_type!(check_scaling(device));
    }

    fn zeros_are_dropped_and_the_diagonal_is_found(device: &Device) {
        for_each_type!(check_filters(device));
    }

    fn row_norms_match_their_definitions(device: &Device) {
        for_each_type!(check_norms(device));
    }

    fn row_norms_survive_extreme_values_and_show_nan(device: &Device) {
        let values = [3e200, 4e200, 3e-200, 4e-200, f64::NAN, 1.0, f64::INFINITY, 1.0];
        let a = Csr::from_compressed(device, (4, 2), &[0, 2, 4, 6, 8], &[0, 1].repeat(4), &values).unwrap();
        let norms = a.row_norms(Norm::L2).unwrap().to_vec().unwrap();
        assert_close(norms[0], 5e200.into());
        assert_close(norms[1], 5e-200.into());
        assert!(norms[2].is_nan() && norms[3] == f64::INFINITY);
        assert!(a.row_norms(Norm::Max).unwrap().to_vec().unwrap()[2].is_nan());
    }

    fn rows_are_selected_in_any_order_and_more_than_once(device: &Device) {
        let table = Table::<f32>::random(5, (40, 300), 0.1);
        for rows in [vec![], vec![1], vec![3, 1, 1, 39, 3, 0], (0..40).rev().collect::<Vec<usize>>()] {
            let expected = Table::from_fn((rows.len(), 300), |row, col| table.get(rows[row], col));
            assert_eq!(table.csr(device).select_rows(&rows).unwrap().table(), expected);
        }
    }

    fn bad_rows_and_factors_are_refused(device: &Device) {
        let a = Table::<f32>::full(6, (1, 50_000)).csr(device);
        assert_refused(a.select_rows(&[0, 1]), &["row index 1", "0..1"]);
        assert_refused(a.select_rows(&[0].repeat(100_000)), &["entries is 5000000000", "2147483647"]);
        let factors = DenseVector::zeros(device, 2).unwrap();
        assert_refused(a.scaled_rows(&factors), &["scaled_rows", "1 x 50000 and 2 x 1"]);
        assert_refused(a.scaled_columns(&factors), &["scaled_columns", "1 x 50000 and 2 x 1"]);
    }
}
