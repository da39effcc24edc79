//! Products of a dense matrix.

use sparring::{Complex32, DenseMatrix, DenseVector, Device, Product};

use crate::reference::{Layout, Op, SHAPES, number};
use crate::support::{Table, Value, assert_refused};

fn check_gemv<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    let beta = number::<T>(-3.0, 2.0);
    let cases = SHAPES.map(|shape| (shape, Layout::Rows)).into_iter();
    for (shape, layout) in cases.chain(Layout::ALL.map(|layout| ((19, 35), layout))) {
        let table = Table::<T>::full(1, shape);
        let a = layout.frame(&table, device);
        for op in Op::ALL {
            let (rows, cols) = op.of(&table).shape;
            let x = Table::full(2, (cols, 1));
            let old = Table::full(3, (rows, 1));
            let mut y = old.dense_vector(device);
            a.view().gemv_into(&x.dense_vector(device), beta, &mut y, &op.options().alpha(alpha)).unwrap();
            let expected = op.of(&table).times(&x).plus(alpha, &old, beta);
            assert_eq!(y.to_vec().unwrap(), expected.dense(), "{op:?} of {shape:?} in {layout:?}");
        }
    }
}

fn check_gemm<T: Value>(device: &Device, layouts: &[[Layout; 3]]) {
    let alpha = number::<T>(2.0, -1.0);
    let beta = number::<T>(-3.0, 2.0);
    let table = Table::<T>::full(4, (9, 6));
    for (op, [of_a, of_b, of_c]) in layouts.iter().flat_map(|&layouts| Op::ALL.map(|op| (op, layouts))) {
        let (rows, cols) = op.of(&table).shape;
        let b = Table::full(5, (cols, 5));
        let old = Table::full(6, (rows, 5));
        let a = of_a.frame(&table, device);
        let mut c = of_c.frame(&old, device);
        let options = op.options().alpha(alpha);
        a.view().gemm_into(of_b.frame(&b, device).view(), beta, c.view_mut(), &options).unwrap();
        c.assert_holds(&op.of(&table).times(&b).plus(alpha, &old, beta), (op, of_a, of_b, of_c));
    }
}

on_each_device! {
    fn gemv_matches_for_every_shape_layout_and_transpose(device: &Device) {
        for_each_type!(check_gemv(device));
    }

    fn gemm_matches_for_every_type_and_transpose(device: &Device) {
        for_each_type!(check_gemm(device, &[[Layout::Rows; 3], [Layout::Columns; 3]]));
    }

    fn gemm_takes_views_of_any_strides(device: &Device) {
        let all = Layout::ALL;
        let mixed: Vec<_> = (0..25).map(|at| [all[at % 5], all[(at + at / 5) % 5], all[at / 5]]).collect();
        check_gemm::<Complex32>(device, &mixed);
    }

    fn empty_and_thin_products_match(device: &Device) {
        for (shape, width) in SHAPES.into_iter().flat_map(|shape| [0, 1, 3].map(|width| (shape, width))) {
            let a = Table::<f32>::full(7, shape);
            let b = Table::full(8, (shape.1, width));
            let c = a.dense_matrix(device).gemm(&b.dense_matrix(device)).unwrap();
            assert_eq!((c.shape(), c.to_vec().unwrap()), ((shape.0, width), a.times(&b).dense()));
        }
    }

    fn a_zero_beta_does_not_read_the_output(device: &Device) {
        let table = Table::<f32>::full(9, (4, 4));
        let x = Table::full(10, (4, 1));
        let a = table.dense_matrix(device);
        let mut y = DenseVector::new(device, &[f32::NAN; 4]).unwrap();
        let mut c = DenseMatrix::new(device, (4, 4), &[f32::NAN; 16]).unwrap();
        a.gemv_into(&x.dense_vector(device), 0.0, &mut y, &Product::new()).unwrap();
        a.gemm_into(&a, 0.0, &mut c, &Product::new()).unwrap();
        assert_eq!((y.to_vec().unwrap(), c.to_vec().unwrap()), (table.times(&x).dense(), table.times(&table).dense()));
    }

    fn f32_products_keep_every_bit(device: &Device) {
        let fine = Table::from_fn((128, 128), |row, col| Some(1.0 + (row + col) as f32 * f32::EPSILON));
        let identity = Table::from_fn((128, 128), |row, col| (row == col).then_some(1.0f32));
        let product = fine.dense_matrix(device).gemm(&identity.dense_matrix(device)).unwrap();
        assert!(product.to_vec().unwrap() == fine.dense());
    }

    fn wrong_shapes_are_refused_with_both(device: &Device) {
        let a = DenseMatrix::<f32>::zeros(device, (2, 3)).unwrap();
        let [x, mut y] = [3, 5].map(|len| DenseVector::zeros(device, len).unwrap());
        assert_refused(a.gemm(&a), &["gemm", "2 x 3 and 2 x 3"]);
        assert_refused(a.gemv(&y), &["gemv", "2 x 3 and 5 x 1"]);
        assert_refused(a.gemv_into(&x, 0.0, &mut y, &Product::new()), &["2 x 3 and 5 x 1", "y needs"]);
    }
}
