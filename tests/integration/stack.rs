//! Stacking, casts, sums and mappings, in each sparse format.

use sparring::{Complex32, Complex64, Coo, Csc, Csr, Device, Mapping, Number};

use crate::reference::{SHAPES, ToTable};
use crate::support::{Table, Value, assert_refused};

fn check_stacking<T: Value>(device: &Device) {
    for breadth in [0, 1, 33] {
        let tall: Vec<_> = (0..)
            .zip([5, 0, 40, 1])
            .map(|(seed, rows)| Table::<T>::random(seed, (rows, breadth), 0.3))
            .collect();
        let below = Table {
            shape: (46, breadth),
            cells: tall.iter().flat_map(|table| table.cells.clone()).collect(),
        };
        let wide: Vec<_> = tall.iter().map(Table::transpose).collect();
        let beside = below.transpose();

        let csr = |tables: &[Table<T>]| tables.iter().map(|table| table.csr(device)).collect::<Vec<_>>();
        let csc = |tables: &[Table<T>]| tables.iter().map(|table| table.csc(device)).collect::<Vec<_>>();
        let coo = |tables: &[Table<T>]| tables.iter().map(|table| table.coo(device)).collect::<Vec<_>>();
        assert_eq!(Csr::stack_rows(&csr(&tall)).unwrap().table(), below);
        assert_eq!(Csc::stack_rows(&csc(&tall)).unwrap().table(), below);
        assert_eq!(Coo::stack_rows(&coo(&tall)).unwrap().table(), below);
        assert_eq!(Csr::stack_columns(&csr(&wide)).unwrap().table(), beside);
        assert_eq!(Csc::stack_columns(&csc(&wide)).unwrap().table(), beside);
        assert_eq!(Coo::stack_columns(&coo(&wide)).unwrap().table(), beside);
    }
}

fn check_sums<T: Value>(device: &Device) {
    let row_sums = |table: &Table<T>| -> Vec<T> {
        let sum = |row| (0..table.shape.1).filter_map(|col| table.get(row, col)).fold(T::default(), T::add);
        (0..table.shape.0).map(sum).collect()
    };
    for_each_format!(device, |make| {
        for shape in SHAPES {
            let table = Table::<T>::random(1, shape, 0.4);
            assert_eq!(make(&table).row_sums().unwrap().to_vec().unwrap(), row_sums(&table));
            assert_eq!(make(&table).column_sums().unwrap().to_vec().unwrap(), row_sums(&table.transpose()));
        }
    });
}

fn check_cast<T: Value, U: Value>(device: &Device) {
    let table = Table::<T>::random(2, (9, 7), 0.5).map(|_, _, value| value / T::narrow(3.0.into()));
    let expected =
        Table::from_fn(table.shape, |row, col| table.get(row, col).map(|value| U::narrow(value.widen())));
    for_each_format!(device, |make| {
        assert_eq!(make(&table).cast::<U>().unwrap().table(), expected);
    });
}

struct SquarePlus(f64);

impl Mapping for SquarePlus {
    fn apply<N: Number>(&self, value: N) -> N {
        value * value + N::parameter(self.0)
    }
}

on_each_device! {
    fn matrices_stack_by_rows_and_by_columns(device: &Device) {
        check_stacking::<f32>(device);
        check_stacking::<Complex64>(device);
    }

    fn stacking_refuses_what_does_not_fit(device: &Device) {
        let [a, b] = [(2, 3), (3, 2)].map(|shape| Table::<f32>::random(1, shape, 0.5).csr(device));
        assert_refused(Csr::stack_rows([&a, &b]), &["stack_rows", "2 x 3", "3 x 2", "columns"]);
        assert_refused(Csc::stack_columns([&a.transpose(), &b.transpose()]), &["3 x 2 and 2 x 3", "rows"]);
        assert_refused(Csr::<f32>::stack_rows([]), &["no matrix"]);
        let widest = Csr::from_triplets(device, (1, i32::MAX as usize), &[0], &[5], &[1.0f32]).unwrap();
        assert_refused(Csr::stack_columns([&widest, &widest]), &["columns", "limit"]);
    }

    fn rows_and_columns_are_summed_in_double_precision(device: &Device) {
        check_sums::<f32>(device);
        check_sums::<Complex64>(device);
        let row = Csr::from_triplets(device, (1, 3), &[0; 3], &[0, 1, 2], &[1e8f32, 1.0, -1e8]).unwrap();
        assert_eq!(row.row_sums().unwrap().to_vec().unwrap(), [1.0]);
    }

    fn a_cast_rounds_each_value(device: &Device) {
        check_cast::<f64, f32>(device);
        check_cast::<f32, f64>(device);
        check_cast::<f64, Complex32>(device);
        check_cast::<Complex64, Complex32>(device);
        let complex = Table::<Complex32>::random(1, (2, 2), 1.0).csr(device);
        assert_refused(complex.cast::<f64>(), &["imaginary"]);
    }

    fn a_mapping_changes_only_stored_values(device: &Device) {
        let table = Table::<f64>::random(3, (9, 40), 0.5);
        for_each_format!(device, |make| {
            for added in [0.5, 2.0] {
                let expected = table.map(|_, _, value| value * value + added);
                assert_eq!(make(&table).map(SquarePlus(added)).unwrap().table(), expected);
            }
        });
    }
}
