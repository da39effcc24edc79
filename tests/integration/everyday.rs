//! Diagonals, triangles, selections, mixed products, and the helpers of dense vectors.

use sparring::{Complex64, Coo, Csc, Csr, DenseMatrix, DenseVector, Device, Metric, NeighborIndex, Search};

use crate::reference::{SHAPES, ToTable, assert_near, number, widened};
use crate::support::{Table, Value, assert_refused};

fn rough<T: Value>(seed: u64, shape: (usize, usize), density: f64) -> Table<T> {
    Table::random(seed, shape, density).roughened(seed)
}

fn check_diagonals<T: Value>(device: &Device) {
    for size in [0, 1, 37] {
        let values = rough::<T>(1, (1, size), 1.0).transpose();
        let vector = values.dense_vector(device);
        let diagonal = Table::from_fn((size, size), |row, col| values.get(row, 0).filter(|_| row == col));
        assert_eq!(Csr::from_diagonal(&vector).unwrap().table(), diagonal);
        assert_eq!(Csc::from_diagonal(&vector).unwrap().table(), diagonal);
        assert_eq!(Coo::from_diagonal(&vector).unwrap().table(), diagonal);
        assert_eq!(Csc::identity(device, size).unwrap().table(), diagonal.map(|_, _, _| number(1.0, 0.0)));
    }
}

fn check_parts<T: Value>(device: &Device) {
    for shape in SHAPES {
        let table = rough::<T>(2, shape, 0.4);
        let band = |keep: &dyn Fn(i64) -> bool| {
            Table::from_fn(shape, |row, col| table.get(row, col).filter(|_| keep(col as i64 - row as i64)))
        };
        let [rows, cols] =
            [shape.0, shape.1].map(|len| (0..len).rev().step_by(3).chain(0..len.min(2)).collect::<Vec<_>>());
        for_each_format!(device, |make| {
            let a = make(&table);
            for offset in [i32::MIN, -3, 0, 2, i32::MAX] {
                assert_eq!(a.lower_triangle(offset).unwrap().table(), band(&|at| at <= offset.into()));
                assert_eq!(a.upper_triangle(offset).unwrap().table(), band(&|at| at >= offset.into()));
            }
            let expected = Table::from_fn((shape.0, cols.len()), |row, col| table.get(row, cols[col]));
            assert_eq!(a.select_columns(&cols).unwrap().table(), expected);
            let expected = Table::from_fn((rows.len(), shape.1), |row, col| table.get(rows[row], col));
            assert_eq!(a.select_rows(&rows).unwrap().table(), expected);
            assert_refused(a.select_columns(&[shape.1]), &["column index", "outside"]);
        });
        let by_rows = table.csr(device).pattern().to_host().unwrap();
        assert_eq!(table.csc(device).pattern().unwrap().to_host().unwrap(), by_rows);
        assert_eq!(table.coo(device).pattern().unwrap().to_host().unwrap(), by_rows);
    }
}

fn check_mixed_products<T: Value>(device: &Device) {
    let [left, right] = [rough::<T>(3, (19, 37), 0.2), rough(4, (37, 11), 0.2)];
    let expected = widened(&left.times(&right).dense());
    for_each_format!(device, |make| {
        let a = make(&left);
        for_each_format!(device, |make| {
            assert_near(&a.matmul(&make(&right)).unwrap().table().dense(), &expected, 8.0);
            assert_refused(a.matmul(&make(&left)), &["matmul", "19 x 37 and 19 x 37"]);
        });
    });
    let a = left.csr(device);
    let gram = widened(&left.times(&left.transpose()).dense());
    assert_near(&a.matmul(&a.transpose()).unwrap().table().dense(), &gram, 8.0);
}

fn check_vectors<T: Value>(device: &Device) {
    for len in [0, 1, 1000] {
        let [x, y] = [(5, 0.3), (6, 1.0)]
            .map(|(seed, density)| Table::<T>::column(seed, len, density).roughened(seed));
        let dense = y.dense_vector(device);
        let products: Vec<Complex64> =
            x.dense().iter().zip(y.dense()).map(|(x, y)| x.widen() * y.widen()).collect();
        let sparse = dense.elementwise_product(&x.sparse_vector(device)).unwrap();
        assert_eq!(sparse.nnz(), x.triplets().0.len());
        assert_near(&sparse.to_dense().unwrap().to_vec().unwrap(), &products, 2.0);
        assert_near(
            &dense.elementwise_product(&x.dense_vector(device)).unwrap().to_vec().unwrap(),
            &products,
            2.0,
        );
        assert_near(&[dense.sum().unwrap()], &[widened(&y.dense()).iter().sum()], 32.0);
        assert_near(&[x.sparse_vector(device).sum().unwrap()], &[widened(&x.dense()).iter().sum()], 32.0);

        let mut copy = dense.try_clone().unwrap();
        assert_eq!(copy.cast::<Complex64>().unwrap().to_vec().unwrap(), widened(&y.dense()));
        let [real, imaginary] =
            [copy.real_parts(), copy.imaginary_parts()].map(|parts| parts.unwrap().to_vec().unwrap());
        let joined: Vec<T> =
            real.into_iter().zip(imaginary).map(|(re, im)| number(re.into(), im.into())).collect();
        copy.copy_from(&x.dense_vector(device)).unwrap();
        assert_eq!(
            [joined, copy.to_vec().unwrap(), dense.to_vec().unwrap()],
            [y.dense(), x.dense(), y.dense()]
        );
        assert_refused(copy.copy_from(&DenseVector::zeros(device, len + 1).unwrap()), &["one length"]);
    }
}

on_each_device! {
    fn identities_and_diagonals_store_only_their_diagonal(device: &Device) {
        for_each_type!(check_diagonals(device));
        assert_refused(Csr::<f32>::identity(device, 1 << 31), &["past the limit"]);
    }

    fn triangles_selections_and_patterns_keep_the_right_cells(device: &Device) {
        check_parts::<f32>(device);
        check_parts::<Complex64>(device);
    }

    fn any_two_formats_multiply(device: &Device) {
        check_mixed_products::<f32>(device);
        check_mixed_products::<Complex64>(device);
    }

    fn vectors_are_copied_summed_multiplied_and_split(device: &Device) {
        for_each_type!(check_vectors(device));
    }

    fn a_sparse_vector_is_searched_as_its_row_is(device: &Device) {
        let index = NeighborIndex::new(&rough::<f32>(7, (50, 30), 0.3).csr(device), Metric::Euclidean).unwrap();
        let query = Table::column(8, 30, 0.3).roughened(8);
        let found = index.search_vector(&query.sparse_vector(device), &Search::nearest(5)).unwrap();
        let expected = index.search(&query.transpose().csr(device), &Search::nearest(5)).unwrap();
        assert_eq!(found.to_host().unwrap(), expected.to_host().unwrap());
    }

    fn only_arrays_on_the_cpu_are_borrowed(device: &Device) {
        let on_cpu = !device.is_cuda();
        let mut vector = DenseVector::new(device, &[0.5, 1.5]).unwrap();
        vector.as_mut_slice().into_iter().for_each(<[f64]>::reverse);
        assert_eq!(vector.as_slice(), on_cpu.then_some(&[1.5, 0.5][..]));
        let cells = [0.1, 0.2, 0.3, 0.4];
        let matrix = DenseMatrix::new(device, (2, 2), &cells).unwrap();
        assert_eq!(matrix.as_slice(), on_cpu.then_some(&cells[..]));
        assert_eq!(matrix.into_transpose().as_mut_slice(), None);
        let a = Csc::from_triplets(device, (3, 2), &[2], &[1], &[0.5]).unwrap();
        assert_eq!(a.as_slices(), on_cpu.then_some((&[0, 0, 1][..], &[2][..], &[0.5][..])));
        assert_eq!(a.to_coo().unwrap().as_slices(), on_cpu.then_some((&[2][..], &[1][..], &[0.5][..])));
    }
}
