//! Conversions to and from other crates.

#[cfg(feature = "sprs-0-11")]
mod with_sprs {
    use sparring::{Coo, Csc, Csr, SparseVector};
    use sprs::{CsMat, CsVec, TriMat};

    use crate::reference::{SHAPES, ToTable};
    use crate::support::Table;

    fn triplets(table: &Table<f64>) -> TriMat<f64> {
        let (rows, cols, values) = table.triplets();
        TriMat::from_triplets(table.shape, rows, cols, values)
    }

    on_each_device! {
        fn every_format_goes_there_and_back(device: &Device) {
            for table in SHAPES.map(|shape| Table::<f64>::random(1, shape, 0.3)) {
                let given = triplets(&table);
                let (by_rows, by_columns): (CsMat<f64>, CsMat<f64>) = (given.to_csr(), given.to_csc());
                for view in [by_rows.view(), by_columns.view()] {
                    assert_eq!(Csr::try_from((device, view)).unwrap().table(), table);
                    assert_eq!(Csc::try_from((device, view)).unwrap().table(), table);
                }
                assert_eq!(Coo::try_from((device, given.view())).unwrap().table(), table);
                assert_eq!(CsMat::try_from(&table.csr(device)).unwrap(), by_rows);
                assert_eq!(CsMat::try_from(&table.csc(device)).unwrap(), by_columns);
                assert_eq!(TriMat::try_from(&table.coo(device)).unwrap(), given);
            }
            let vector = CsVec::new(5, vec![1, 4], vec![2.0, 3.0]);
            assert_eq!(CsVec::try_from(&SparseVector::try_from((device, vector.view())).unwrap()).unwrap(), vector);
        }

        fn a_slice_whose_offsets_do_not_start_at_zero_comes_in(device: &Device) {
            let table = Table::<f64>::random(2, (9, 7), 0.5);
            let whole: CsMat<f64> = triplets(&table).to_csr();
            let expected = Table::from_fn((4, 7), |row, col| table.get(row + 4, col));
            assert_eq!(Csr::try_from((device, whole.slice_outer(4..8))).unwrap().table(), expected);
        }
    }
}

#[cfg(feature = "ndarray-0-17")]
mod with_ndarray {
    use ndarray::{Array1, Array2, s};
    use sparring::{DenseMatrix, DenseVector};

    on_each_device! {
        fn arrays_of_any_strides_go_there_and_back(device: &Device) {
            let array = Array2::from_shape_fn((5, 7), |(row, col)| (10 * row + col) as f32);
            for view in [array.view(), array.t(), array.slice(s![..;-2, 1..;3]), array.slice(s![.., ..0])] {
                assert_eq!(Array2::try_from(&DenseMatrix::try_from((device, view)).unwrap()).unwrap(), view);
            }
            for view in [array.row(1), array.slice(s![..;-1, 2]), array.slice(s![..0, 0])] {
                assert_eq!(Array1::try_from(&DenseVector::try_from((device, view)).unwrap()).unwrap(), view);
            }
        }
    }
}
