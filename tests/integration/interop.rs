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

#[cfg(feature = "cudarc-0-19")]
mod with_cudarc {
    use std::ptr;

    use cudarc::driver::{CudaContext, result};
    use sparring::cudarc_0_19::Bridge;
    use sparring::{Complex32, DenseVector, Device};

    use crate::reference::{SHAPES, ToTable};
    use crate::support::{Table, assert_refused};

    #[test]
    #[ignore = "needs a GPU"]
    fn every_array_goes_there_and_back() {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let bridge = Bridge::new(&stream).unwrap();
        let device = &bridge.device();
        for shape in SHAPES {
            let table = Table::<Complex32>::random(1, shape, 0.3).roughened(1);
            let (offsets, indices, values) = bridge.export_csr(&table.csr(device)).unwrap();
            let pairs: Vec<[f32; 2]> = table.triplets().2.iter().map(|z| [z.re, z.im]).collect();
            assert_eq!(stream.clone_dtoh(&values).unwrap(), pairs);
            assert_eq!(bridge.import_csr(shape, &offsets, &indices, &values).unwrap().table(), table);

            let matrix = table.dense_matrix(device);
            let cells = bridge.export_matrix(matrix.view().transpose()).unwrap();
            let transposed = bridge.import_matrix((shape.1, shape.0), &cells).unwrap();
            assert_eq!(transposed.to_vec().unwrap(), table.transpose().dense());

            let column = Table::<f64>::column(2, shape.0, 0.5).roughened(2);
            let (indices, values) = bridge.export_sparse_vector(&column.sparse_vector(device)).unwrap();
            let vector = bridge.import_sparse_vector(shape.0, &indices.as_view(), &values).unwrap();
            assert_eq!(Table::of_vector(&vector), column);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn copies_wait_for_a_busy_stream_on_either_side() {
        const LEN: usize = 1 << 25;
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let bridge = Bridge::new(&stream).unwrap();
        let halves = stream.clone_htod(&vec![0.5f32; LEN]).unwrap();
        let mut slice = stream.alloc_zeros::<f32>(LEN).unwrap();
        (0..200).for_each(|_| stream.memset_zeros(&mut slice).unwrap());
        stream.memcpy_dtod(&halves, &mut slice).unwrap();
        let mut vector = bridge.import_vector(&slice).unwrap();

        (0..201).for_each(|_| vector.scale(-1.0).unwrap());
        let back = bridge.export_vector(&vector).unwrap();
        drop(vector);
        assert!(stream.clone_dtoh(&back).unwrap().iter().all(|&value| value == -0.5));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn bad_arrays_are_refused_and_the_threads_context_stays() {
        let stream = CudaContext::new(0).unwrap().default_stream();
        let bridge = Bridge::new(&stream).unwrap();
        let indices = stream.clone_htod(&[0i64, 9]).unwrap();
        let values = stream.clone_htod(&[0.5f32, 1.5]).unwrap();
        let first_value = values.slice(..1);
        // SAFETY: a thread may have no context.
        unsafe { result::ctx::set_current(ptr::null_mut()).unwrap() };
        assert_refused(bridge.import_sparse_vector(5, &indices, &values), &["index 9 of entry 1"]);
        assert_refused(bridge.import_sparse_vector(10, &indices, &first_value), &["2 values", "has 1"]);
        assert_refused(bridge.import_csr((2, 10), &indices, &indices, &values), &["3 offsets"]);
        assert_refused(bridge.import_matrix((2, 2), &values), &["4 cells"]);
        assert_refused(
            bridge.export_vector(&DenseVector::<f32>::zeros(&Device::cpu(), 1).unwrap()),
            &["cpu"],
        );
        let _copy = bridge.export_vector(&bridge.import_vector(&values).unwrap()).unwrap();
        assert_eq!(result::ctx::get_current().unwrap(), None);
    }
}
