//! Constructors, conversions and views.

use std::collections::BTreeMap;

use fastrand::Rng;
use sparring::{
    Complex32, Complex64, Coo, Csc, Csr, DenseMatrix, DenseVector, Device, Pattern, SparseVector,
};

use crate::support::{Table, Value, assert_refused};

fn check_conversions<T: Value>(device: &Device) {
    for shape in [(0, 0), (0, 4), (4, 0), (1, 1), (1, 70), (70, 1), (133, 61)] {
        let table = Table::<T>::random(1, shape, 0.2);
        let csr = table.csr(device);
        let csc = table.csc(device);
        let coo = table.coo(device);
        assert_eq!(Table::of(&csr), table);
        assert_eq!(Table::of(&csc.transpose()), table.transpose());

        for other in [csc.to_csr(), coo.to_csr(), csr.to_device(&Device::cpu()).unwrap().to_device(device)] {
            assert_eq!(other.unwrap().to_host().unwrap(), csr.to_host().unwrap());
        }
        for other in [csr.to_csc(), coo.to_csc()] {
            assert_eq!(other.unwrap().to_host().unwrap(), csc.to_host().unwrap());
        }
        for other in [csr.to_coo(), csc.to_coo()] {
            assert_eq!(other.unwrap().to_host().unwrap(), coo.to_host().unwrap());
        }
        for dense in [csr.to_dense(), csc.to_dense(), coo.to_dense()].map(Result::unwrap) {
            assert_eq!((dense.shape(), dense.to_vec().unwrap()), (shape, table.dense()));
            assert_eq!(dense.into_transpose().to_vec().unwrap(), table.transpose().dense());
        }
    }
}

on_each_device! {
    fn conversions_keep_every_entry(device: &Device) {
        check_conversions::<f32>(device);
        check_conversions::<f64>(device);
        check_conversions::<Complex32>(device);
        check_conversions::<Complex64>(device);
    }

    fn triplets_are_sorted_and_duplicates_summed_in_the_order_given(device: &Device) {
        let mut rng = Rng::with_seed(2);
        for (shape, count) in [((3, 2), 40), ((300, 70_000), 513), ((257, 256), 40_000), ((2_000_000_000, 2_147_483_647), 4097)] {
            let (rows, cols, values): (Vec<u32>, Vec<u32>, Vec<f32>) =
                (0..count).map(|_| (rng.u32(..shape.0), rng.u32(..shape.1), rng.f32())).collect();
            let mut sums = BTreeMap::new();
            for at in 0..count {
                *sums.entry((rows[at], cols[at])).or_insert(0.0) += values[at];
            }
            let coo = Coo::from_triplets(device, (shape.0 as usize, shape.1 as usize), &rows, &cols, &values).unwrap();
            let expected = sums.into_iter().map(|((row, col), sum)| (row, col, sum)).collect();
            assert_eq!(coo.to_host().unwrap().into_parts(), expected);
        }
    }

    fn compressed_arrays_may_be_unsorted_and_of_any_index_type(device: &Device) {
        let values = [1.0f64, 2.0, 3.0, 4.0];
        let csr = Csr::from_compressed(device, (3, 4), &[0usize, 3, 3, 4], &[2i64, 0, 2, 3], &values).unwrap();
        let csc = Csc::from_compressed(device, (4, 3), &[0i32, 3, 3, 4], &[2u32, 0, 2, 3], &values).unwrap();
        assert_eq!(csr.to_host().unwrap().into_parts(), (vec![0, 2, 2, 3], vec![0, 2, 3], vec![2.0, 4.0, 4.0]));
        assert_eq!(csc.to_host().unwrap(), csr.to_host().unwrap());
    }

    fn bad_arrays_are_refused_by_cause_and_place(device: &Device) {
        let triplets = |rows: &[i64], cols: &[i64]| Csc::from_triplets(device, (2, 3), rows, cols, &[1.0f32; 2]);
        assert_refused(triplets(&[0, 2], &[0, 0]), &["row index 2", "entry 1", "0..2"]);
        assert_refused(triplets(&[0, 0], &[-1, 0]), &["column index -1", "entry 0"]);
        assert_refused(triplets(&[0, 0], &[0, 1 << 32]), &["column index 4294967296"]);
        assert_refused(triplets(&[0], &[0]), &["1 row indices", "2 values"]);
        assert_refused(triplets(&[0, 0], &[0]), &["2 row indices", "1 column indices"]);

        let compressed = |offsets: &[i32]| Csr::from_compressed(device, (3, 3), offsets, &[0, 1], &[1.0f32; 2]);
        assert_refused(compressed(&[0, 2, 1, 2]), &["decrease at row 1"]);
        assert_refused(compressed(&[0, 2]), &["need 4 offsets"]);
        assert_refused(compressed(&[1, 1, 1, 2]), &["first offset"]);
        assert_refused(compressed(&[0, 1, 1, 1]), &["last offset is 1"]);
        assert_refused(compressed(&[0, 1, 1, 9]), &["row 2", "offset 9"]);

        assert_refused(SparseVector::new(device, 2, &[2], &[1.0f32]), &["index 2", "0..2"]);
        assert_refused(DenseMatrix::new(device, (2, 2), &[1.0f32]), &["4 cells", "1 were"]);
        assert_refused(Pattern::from_coordinates::<u32>(device, (1 << 31, 1), &[], &[]), &["rows", "2147483647"]);
        assert_refused(compressed(&[0, 1, 2, 2]).unwrap().slice_rows(2..4), &["2..4", "0..3"]);
    }

    fn running_out_of_memory_leaves_the_device_usable(device: &Device) {
        assert_refused(DenseMatrix::<f64>::zeros(device, (1 << 30, 1 << 30)), &["out of memory"]);
        assert_refused(DenseMatrix::<f64>::zeros(device, (1 << 25, 1 << 25)), &["out of memory"]);
        assert_eq!(DenseVector::new(device, &[3.0f32]).unwrap().to_vec().unwrap(), [3.0]);
    }

    fn row_slices_and_views_show_the_right_cells(device: &Device) {
        let table = Table::<f32>::random(3, (70, 45), 0.3);
        for rows in [0..70, 0..0, 70..70, 3..41] {
            let expected = Table::from_fn((rows.len(), 45), |row, col| table.get(rows.start + row, col));
            assert_eq!(Table::of(&table.csr(device).slice_rows(rows).unwrap()), expected);
        }
        let dense = DenseMatrix::from_column_major(device, table.shape, &table.transpose().dense()).unwrap();
        let view = dense.view().slice(2..69, 1..44).unwrap().step_by(2, 3).unwrap().transpose();
        let expected = Table::from_fn((15, 34), |row, col| table.get(2 + 2 * col, 1 + 3 * row));
        assert_eq!((view.shape(), view.to_vec().unwrap()), (expected.shape, expected.dense()));
        assert_refused(dense.view().slice(0..1, 0..46), &["columns", "0..45"]);
        assert_refused(dense.view().step_by(0, 1), &["at least 1"]);
    }
}
