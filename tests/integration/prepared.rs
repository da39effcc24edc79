//! Products with a matrix that is laid out once.

use fastrand::Rng;
use sparring::{Complex64, Csr, DenseMatrix, DenseVector, Device, Gemv, MinPlus, Product};

use crate::reference::{Layout, Op, SHAPES, number};
use crate::support::{Table, Value, assert_refused};

fn gemv_options<T: Value>(op: Op) -> Gemv<'static, T> {
    match op {
        Op::Plain => Gemv::new(),
        Op::Transpose => Gemv::new().transpose(),
        Op::Adjoint => Gemv::new().adjoint(),
    }
}

fn check_products<T: Value>(device: &Device) {
    let (alpha, beta) = (number::<T>(2.0, -1.0), number::<T>(-3.0, 2.0));
    for (shape, width) in SHAPES.into_iter().chain([(7, 1100)]).zip([2, 2, 2, 1, 4, 0, 33, 16]) {
        let table = Table::<T>::random(1, shape, 0.4);
        for_each_format!(device, |make| {
            let a = make(&table).prepared().unwrap();
            assert_eq!(
                (a.shape(), a.transpose().shape(), a.nnz()),
                (shape, (shape.1, shape.0), table.triplets().0.len())
            );
            for op in Op::ALL {
                let oriented = op.of(&table);
                let (rows, cols) = oriented.shape;
                let (x, old) = (Table::full(2, (cols, 1)), Table::full(3, (rows, 1)));
                let new = a.gemv_with(&x.dense_vector(device), &gemv_options(op)).unwrap();
                assert_eq!(new.to_vec().unwrap(), oriented.times(&x).dense(), "{shape:?}, {op:?}");
                let mut y = old.dense_vector(device);
                a.gemv_into(&x.dense_vector(device), beta, &mut y, &gemv_options(op).alpha(alpha)).unwrap();
                assert_eq!(y.to_vec().unwrap(), oriented.times(&x).plus(alpha, &old, beta).dense());

                let (b, old) = (Table::full(4, (cols, width)), Table::full(5, (rows, width)));
                let mut c = old.dense_matrix(device);
                a.spmm_into(&b.dense_matrix(device), beta, &mut c, &op.options().alpha(alpha)).unwrap();
                assert_eq!(
                    c.to_vec().unwrap(),
                    oriented.times(&b).plus(alpha, &old, beta).dense(),
                    "{shape:?}, {op:?}"
                );
            }
        });
    }
}

/// Whole numbers, so that sums are exact in any order.
struct Entries {
    shape: (usize, usize),
    cells: Vec<(usize, usize, f32)>,
}

impl Entries {
    /// Row `r` has `length(r)` entries, at even steps between the columns `span(r)`. Values come from `1..=kinds`.
    fn new(
        shape: (usize, usize),
        kinds: u16,
        length: impl Fn(usize) -> usize,
        span: impl Fn(usize) -> [usize; 2],
    ) -> Self {
        let mut rng = Rng::with_seed(7);
        let of_row = |row: usize| {
            let ([first, last], length) = (span(row), length(row));
            (0..length).map(move |at| (row, first + at * (last - first) / (length - 1).max(1)))
        };
        Self {
            shape,
            cells: (0..shape.0)
                .flat_map(of_row)
                .map(|(row, col)| (row, col, rng.u16(1..=kinds).into()))
                .collect(),
        }
    }

    fn csr(&self, device: &Device) -> Csr<f32> {
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = self.cells.iter().copied().collect();
        Csr::from_triplets(device, self.shape, &rows, &cols, &values).unwrap()
    }

    fn check(&self, device: &Device, width: usize) {
        let (a, (rows, cols)) = (self.csr(device).prepared().unwrap(), self.shape);
        let b: Vec<f32> = (0..cols * width).map(|at| (at * 7 % 5) as f32 - 2.0).collect();
        let mut expected = vec![0.0; rows * width];
        for (&(row, col, value), lane) in
            self.cells.iter().flat_map(|cell| (0..width).map(move |lane| (cell, lane)))
        {
            expected[row * width + lane] += value * b[col * width + lane];
        }
        let found = match width {
            1 => a.gemv(&DenseVector::new(device, &b).unwrap()).unwrap().to_vec(),
            _ => a.spmm(&DenseMatrix::new(device, (cols, width), &b).unwrap()).unwrap().to_vec(),
        };
        assert!(found.unwrap() == expected, "{:?} by {width}", self.shape);
    }
}

on_each_device! {
    fn products_of_every_type_format_and_shape_match(device: &Device) {
        for_each_type!(check_products(device));
    }

    fn rows_on_both_sides_of_every_length_match(device: &Device) {
        let lengths = [0, 1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 4099];
        let entries = Entries::new((20 * lengths.len(), 4100), 300, |row| lengths[row % lengths.len()], |_| [0, 4099]);
        [1, 2, 3, 4, 16, 24].into_iter().for_each(|width| entries.check(device, width));
        Entries::new((5, 80), 9, |row| 20 * row, |_| [0, 79]).check(device, 516);
    }

    fn every_way_to_store_columns_and_values_matches(device: &Device) {
        for kinds in [1, 2, 256, 257] {
            for cols in [65_535, 65_536, 65_537] {
                Entries::new((300, cols), kinds, |row| row % 50, |_| [0, cols - 1]).check(device, 1);
            }
        }
        for reach in [3, 32_767, 32_768] {
            let size = 70_000;
            let band = |row: usize| [row.saturating_sub(reach), (row + reach).min(size - 1)];
            Entries::new((size, size), 2, |row| row % 4, band).check(device, 1);
        }
    }

    fn one_odd_value_among_equal_ones_is_kept(device: &Device) {
        let mut entries = Entries::new((3000, 3000), 1, |_| 30, |_| [0, 2999]);
        entries.cells[54_321].2 = 5.0;
        entries.check(device, 1);
    }

    fn padding_never_meets_an_infinite_factor(device: &Device) {
        let a = Entries::new((40, 200), 9, |row| 1 + 4 * row, |_| [1, 199]).csr(device).prepared().unwrap();
        let mut x = vec![1.0; 200];
        x[0] = f32::NAN;
        let y = a.gemv(&DenseVector::new(device, &x).unwrap()).unwrap();
        let c = a.spmm(DenseVector::new(device, &x).unwrap().as_column()).unwrap();
        assert!(y.to_vec().unwrap().iter().chain(&c.to_vec().unwrap()).all(|sum| sum.is_finite()));
    }

    fn views_of_any_strides_are_read_and_written_in_place(device: &Device) {
        let table = Table::<f32>::random(3, (35, 70), 0.6);
        let a = table.csr(device).prepared().unwrap();
        for width in [5, 8] {
            let (b, old) = (Table::full(4, (70, width)), Table::full(5, (35, width)));
            for (of_b, of_c) in Layout::ALL.into_iter().flat_map(|b| Layout::ALL.map(|c| (b, c))) {
                let mut c = of_c.frame(&old.map(|_, _, _| f32::NAN), device);
                a.spmm_into(of_b.frame(&b, device).view(), 0.0, c.view_mut(), &Product::new()).unwrap();
                c.assert_holds(&table.times(&b), (of_b, of_c));
            }
        }
    }

    fn masks_and_semirings_apply(device: &Device) {
        let table = Table::<f64>::random(8, (9, 1500), 0.02);
        let (x, mask) = (Table::full(9, (1500, 1)), Table::<f64>::column(10, 9, 0.5));
        let least = table.times_in(&x, |a, b| a.re.min(b.re).into(), |a, b| a + b);
        let (a, wanted) = (table.csr(device).prepared().unwrap(), mask.sparse_vector(device));
        let options = Gemv::new().semiring(MinPlus);
        for (complement, options) in [(false, options.mask(&wanted)), (true, options.mask_complement(&wanted))] {
            let cell = |row| least.get(row, 0).filter(|_| mask.get(row, 0).is_some() != complement);
            let expected: Vec<_> = (0..9).map(|row| cell(row).unwrap_or(f64::INFINITY)).collect();
            assert_eq!(a.gemv_with(&x.dense_vector(device), &options).unwrap().to_vec().unwrap(), expected);
        }
    }

    fn rounded_sums_repeat_bit_for_bit(device: &Device) {
        let table = Table::<f32>::random(11, (40, 3000), 0.5).roughened(12);
        let b = Table::full(13, (3000, 4)).roughened(14).dense_matrix(device);
        let run = || {
            let a = table.csc(device).prepared().unwrap();
            let y = a.gemv(&b.column(0).unwrap()).unwrap();
            let back = a.gemv_with(&y, &Gemv::new().transpose()).unwrap();
            [y.to_vec().unwrap(), back.to_vec().unwrap(), a.spmm(&b).unwrap().to_vec().unwrap()]
        };
        let first = run();
        for threads in [1, 3] {
            assert_eq!(rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run), first);
        }
    }

    fn the_layout_takes_little_more_than_the_matrix(device: &Device) {
        let entries = Entries::new((5000, 100_000), 1000, |row| row % 90, |_| [0, 99_999]);
        let bytes = 8 * entries.cells.len() + 4 * 5000;
        assert!(entries.csr(device).prepared().unwrap().layout_bytes().unwrap() <= bytes * 3 / 2);
    }

    fn wrong_shapes_are_refused(device: &Device) {
        let a = Table::<Complex64>::random(8, (2, 3), 0.5).csr(device).prepared().unwrap();
        let [x, mut y] = [2, 2].map(|len| DenseVector::zeros(device, len).unwrap());
        assert_refused(a.gemv(&x), &["gemv", "2 x 3", "2 x 1"]);
        assert_refused(a.gemv_into(&x, Complex64::ONE, &mut y, &Gemv::new().transpose()), &["y needs"]);
        assert_refused(a.spmm(x.as_column()), &["spmm", "2 x 3"]);
    }
}
