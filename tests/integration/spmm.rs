//! A sparse matrix times a dense matrix.

use sparring::{Csr, DenseMatrix, Device, Product};

use crate::reference::{Layout, Op, SHAPES, number, past_any_grid};
use crate::support::{Table, Value, assert_refused};

fn check_shapes<T: Value>(device: &Device) {
    for_each_format!(device, |make| {
        for (shape, width) in
            SHAPES.into_iter().zip([2, 2, 2, 1, 3, 1, 33]).chain([((5, 4), 0), ((5, 4), 1), ((130, 3), 191)])
        {
            let a = Table::<T>::random(1, shape, 0.6);
            let b = Table::full(2, (shape.1, width));
            let c = make(&a).spmm(&b.dense_matrix(device)).unwrap();
            assert_eq!((c.shape(), c.to_vec().unwrap()), ((shape.0, width), a.times(&b).dense()));
        }
    });
}

fn check_into<T: Value>(device: &Device, ops: &[Op], layouts: &[(Layout, Layout)], density: f64) {
    let alpha = number::<T>(2.0, -1.0);
    let beta = number::<T>(-3.0, 2.0);
    let table = Table::<T>::random(3, if density > 0.0 { (35, 19) } else { (4, 3) }, density);
    for_each_format!(device, |make| {
        let a = make(&table);
        for (op, (of_b, of_c)) in ops.iter().flat_map(|op| layouts.iter().map(move |pair| (op, pair))) {
            let (rows, cols) = op.of(&table).shape;
            let b = Table::full(4, (cols, 7));
            let old = Table::full(5, (rows, 7));
            let mut c = of_c.frame(&old, device);
            a.spmm_into(of_b.frame(&b, device).view(), beta, c.view_mut(), &op.options().alpha(alpha))
                .unwrap();
            c.assert_holds(&op.of(&table).times(&b).plus(alpha, &old, beta), (op, of_b, of_c));
        }
    });
}

on_each_device! {
    fn products_of_every_shape_match(device: &Device) {
        for_each_type!(check_shapes(device));
    }

    fn transposes_and_adjoints_match_by_rows(device: &Device) {
        for_each_type!(check_into(device, &Op::ALL, &[(Layout::Rows, Layout::Rows)], 0.3));
    }

    fn transposes_and_adjoints_match_by_columns(device: &Device) {
        for_each_type!(check_into(device, &Op::ALL, &[(Layout::Columns, Layout::Columns)], 0.3));
    }

    fn views_of_any_strides_are_read_and_written_in_place(device: &Device) {
        let pairs: Vec<_> = Layout::ALL.into_iter().flat_map(|b| Layout::ALL.map(|c| (b, c))).collect();
        check_into::<f32>(device, &[Op::Plain], &pairs, 0.3);
    }

    fn a_matrix_without_entries_still_applies_beta(device: &Device) {
        for_each_type!(check_into(device, &[Op::Plain], &Layout::ALL.map(|c| (Layout::Rows, c)), 0.0));
    }

    fn a_zero_beta_does_not_read_the_output(device: &Device) {
        let table = Table::<f32>::random(6, (20, 20), 0.1);
        let b = Table::full(7, (20, 5));
        for_each_format!(device, |make| {
            for layout in Layout::ALL {
                let mut c = layout.frame(&b.map(|_, _, _| f32::NAN), device);
                make(&table).spmm_into(layout.frame(&b, device).view(), 0.0, c.view_mut(), &Product::new()).unwrap();
                c.assert_holds(&table.times(&b), layout);
            }
        });
    }

    fn over_a_million_columns_are_all_computed(device: &Device) {
        let width = 1_100_003;
        let a = Csr::from_triplets(device, (2, 2), &[0, 1], &[1, 0], &[2.0f32, 2.0]).unwrap();
        let cells: Vec<f32> = (0..2 * width).map(|at| (at % 1001) as f32).collect();
        let c = a.spmm(&DenseMatrix::new(device, (2, width), &cells).unwrap()).unwrap().to_vec().unwrap();
        assert!((0..2 * width).all(|at| c[at] == 2.0 * cells[(at + width) % (2 * width)]));
    }

    fn very_wide_and_very_tall_products_are_whole_in_every_format_and_layout(device: &Device) {
        let long = past_any_grid(device);
        for (shape, width) in [((3, 2), long), ((long, 2), 3)] {
            let table = Table::from_fn(shape, |row, col| Some((1 + (row + col) % 3) as f32));
            for op in [Op::Plain, Op::Transpose] {
                let b = Table::from_fn((op.of(&table).shape.1, width), |row, col| Some(((row + col) % 3) as f32));
                let expected = op.of(&table).times(&b);
                let unwritten = expected.map(|_, _, _| -1.0);
                for_each_format!(device, |make| {
                    let a = make(&table);
                    for layout in [Layout::Rows, Layout::Columns] {
                        let mut c = layout.frame(&unwritten, device);
                        a.spmm_into(layout.frame(&b, device).view(), 0.0, c.view_mut(), &op.options()).unwrap();
                        assert!(c.view().to_vec().unwrap() == expected.dense(), "{shape:?}, {op:?}, {layout:?}");
                    }
                });
            }
        }
    }

    fn wrong_shapes_are_refused_with_both(device: &Device) {
        let a = Table::<f32>::random(8, (2, 3), 0.5).csr(device);
        let [b, mut c] = [(3, 4), (2, 5)].map(|shape| DenseMatrix::zeros(device, shape).unwrap());
        assert_refused(a.spmm(&c), &["spmm", "2 x 3", "2 x 5"]);
        assert_refused(a.spmm_into(&b, 0.0, &mut c, &Product::new()), &["2 x 4", "2 x 5", "output"]);
    }
}
