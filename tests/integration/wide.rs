//! Products of matrices with 2^31 - 1 columns and a few entries. `memory.rs` checks what they allocate.

use sparring::{Complex64, Coo, Csr, DenseVector, Device, Gemv, MinPlus, SparseVector};

use crate::support::{Table, Value};

pub const WIDEST: usize = i32::MAX as usize;

/// Where a table's rows or columns go in a large matrix.
#[derive(Clone, Copy, Debug)]
enum Axis {
    Same(usize),
    /// Spread evenly, up to the last index.
    Spread(usize),
}

impl Axis {
    fn len(self) -> usize {
        match self {
            Self::Same(len) => len,
            Self::Spread(_) => WIDEST,
        }
    }

    fn place(self, indices: &[usize]) -> Vec<u32> {
        let place = |&index: &usize| match self {
            Self::Same(_) => index,
            Self::Spread(len) => WIDEST - 1 - (len - 1 - index) * (WIDEST / len),
        };
        indices.iter().map(place).map(|index| index as u32).collect()
    }

    /// As a vector's indices and values.
    fn entries<T: Value>(self, column: &Table<T>) -> (Vec<u32>, Vec<T>) {
        let (indices, _, values) = column.triplets();
        (self.place(&indices), values)
    }

    fn vector<T: Value>(self, column: &Table<T>, device: &Device) -> SparseVector<T> {
        let (indices, values) = self.entries(column);
        SparseVector::new(device, self.len(), &indices, &values).unwrap()
    }
}

fn coo<T: Value>(table: &Table<T>, [down, across]: [Axis; 2], device: &Device) -> Coo<T> {
    let (rows, cols, values) = table.triplets();
    Coo::from_triplets(device, (down.len(), across.len()), &down.place(&rows), &across.place(&cols), &values)
        .unwrap()
}

/// Every third column is empty, and so is the second row.
fn gappy<T: Value>(seed: u64, shape: (usize, usize), density: f64) -> Table<T> {
    let table = Table::random(seed, shape, density);
    Table::from_fn(shape, |row, col| table.get(row, col).filter(|_| col % 3 != 1 && density > 0.0))
}

on_each_device! {
    fn a_wide_matrix_and_its_adjoint_multiply_sparse_vectors(device: &Device) {
        for (down, density) in [(Axis::Same(9), 0.4), (Axis::Spread(9), 0.4), (Axis::Same(9), 0.0)] {
            let across = Axis::Spread(40);
            let table = gappy::<Complex64>(1, (9, 40), density);
            let x = Table::column(2, 40, 0.5);
            let w = Table::column(3, 9, 0.8);
            let product = down.entries(&table.times(&x));
            let adjoint = across.entries(&table.transpose().map(|_, _, value| value.conj()).times(&w));
            let x = across.vector(&x, device);
            let w = down.vector(&w, device);
            let check = |plain: SparseVector<_>, of_adjoint: SparseVector<_>| {
                assert_eq!([plain.len(), of_adjoint.len()], [down.len(), WIDEST]);
                assert_eq!(plain.to_host().unwrap().into_parts(), product, "{down:?}");
                assert_eq!(of_adjoint.to_host().unwrap().into_parts(), adjoint, "{down:?}");
            };
            let a = coo(&table, [down, across], device);
            check(a.gemv(&x).unwrap(), a.gemv_with(&w, &Gemv::new().adjoint()).unwrap());
            if let Axis::Same(_) = down {
                let a = a.to_csr().unwrap();
                check(a.gemv(&x).unwrap(), a.gemv_with(&w, &Gemv::new().adjoint()).unwrap());
            }
        }
    }

    fn a_mask_applies_to_a_long_result(device: &Device) {
        let across = Axis::Spread(40);
        let table = gappy::<f32>(4, (9, 40), 0.4);
        let x = Table::column(5, 9, 0.8);
        let mask = Table::<f32>::column(6, 40, 0.5);
        let product = table.transpose().times(&x);
        let a = coo(&table, [Axis::Same(9), across], device).to_csr().unwrap().transpose();
        let listed = across.vector(&mask, device);
        for (options, stored) in [(Gemv::new().mask(&listed), true), (Gemv::new().mask_complement(&listed), false)] {
            let kept = Table::from_fn((40, 1), |row, _| product.get(row, 0).filter(|_| mask.get(row, 0).is_some() == stored));
            let y = a.gemv_with(&x.sparse_vector(device), &options).unwrap();
            assert_eq!(y.to_host().unwrap().into_parts(), across.entries(&kept));
        }
    }

    fn a_dense_mask_applies_to_a_long_result(device: &Device) {
        let len = 5_000_000;
        let a = Csr::from_triplets(device, (1, len), &[0, 0], &[7, len - 1], &[2.0f32, 3.0]).unwrap().transpose();
        let mask = SparseVector::new(device, len, &[0, len - 1], &[1.0; 2]).unwrap().to_dense().unwrap();
        let y = a.gemv_with(&SparseVector::new(device, 1, &[0], &[5.0]).unwrap(), &Gemv::new().mask(&mask)).unwrap();
        assert_eq!(y.to_host().unwrap().into_parts(), (vec![len as u32 - 1], vec![15.0]));
    }

    fn a_long_sparse_vector_updates_a_dense_one(device: &Device) {
        let a = Csr::from_triplets(device, (3, WIDEST), &[0, 2, 2], &[5, 5, WIDEST - 1], &[1.0f64, 2.0, 3.0]).unwrap();
        let x = SparseVector::new(device, WIDEST, &[4, 5, WIDEST - 1], &[0.0, 10.0, 1.0]).unwrap();
        let mut y = DenseVector::new(device, &[20.0; 3]).unwrap();
        a.gemv_into(&x, 0.0, &mut y, &Gemv::new().semiring(MinPlus)).unwrap();
        assert_eq!(y.to_vec().unwrap(), [11.0, 20.0, 4.0]);
    }

    fn matrices_multiply_whichever_dimensions_are_huge(device: &Device) {
        let axes = |len| [Axis::Same(len), Axis::Spread(len)];
        for (density, down) in [0.3, 0.0].into_iter().flat_map(|density| axes(8).map(|down| (density, down))) {
            let left = gappy::<f64>(7, (8, 11), 0.3);
            let right = gappy(8, (11, 13), density);
            for (inner, across) in axes(11).into_iter().flat_map(|inner| axes(13).map(|across| (inner, across))) {
                let a = coo(&left, [down, inner], device);
                let b = coo(&right, [inner, across], device);
                let mut products = vec![a.spgemm(&b).unwrap()];
                if let (Axis::Same(_), Axis::Same(_)) = (down, inner) {
                    products.push(a.to_csr().unwrap().spgemm(&b.to_csr().unwrap()).unwrap().to_coo().unwrap());
                }
                let expected = coo(&left.times(&right), [down, across], device);
                for product in products {
                    assert_eq!(product.shape(), expected.shape());
                    assert_eq!(product.to_host().unwrap(), expected.to_host().unwrap(), "{:?}", [down, inner, across]);
                }
            }
        }
    }
}
