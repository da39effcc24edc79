//! Products of matrices under a mask and in a semiring.

use sparring::{Complex64, Csr, Device, MaxMin, MinPlus, Number, Pattern, Product, Semiring};

use crate::reference::{Layout, Op, SHAPES, ToTable, number};
use crate::support::{Table, Value, assert_refused};

/// It tells the factors apart, and its sums are exact.
struct Lopsided;

impl Semiring for Lopsided {
    fn zero(&self) -> f64 {
        f64::NEG_INFINITY
    }

    fn add<N: Number>(&self, a: N, b: N) -> N {
        a.max(b)
    }

    fn multiply<N: Number>(&self, a: N, b: N) -> N {
        a + a - b
    }
}

fn lopsided(a: &Table<f32>, b: &Table<f32>) -> Table<f32> {
    a.times_in(b, |a, b| a.re.max(b.re).into(), |a, b| a + a - b)
}

fn kept<T: Value>(table: &Table<T>, mask: &Table<f32>, complement: bool) -> Table<T> {
    Table::from_fn(table.shape, |row, col| {
        table.get(row, col).filter(|_| mask.get(row, col).is_some() != complement)
    })
}

/// The second row of a mask is empty, and the fourth is full.
fn check_masked_spgemm<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    for (shape, width) in SHAPES.into_iter().zip([2, 2, 2, 1, 3, 9, 130]) {
        for op in Op::ALL {
            let table = Table::<T>::random(1, shape, 0.2);
            let b = Table::<T>::random(2, (op.of(&table).shape.1, width), 0.1);
            let whole = op.of(&table).times(&b).map(|_, _, value| alpha * value);
            let mask = Table::<f32>::random(3, whole.shape, 0.06);
            let (a, b, cells) = (table.csr(device), b.csc(device), mask.csr(device));
            let options = op.options().alpha(alpha);
            assert_eq!(a.spgemm_with(&b, &options).unwrap().table(), whole);
            assert_eq!(
                a.spgemm_with(&b, &options.mask(cells.pattern())).unwrap().table(),
                kept(&whole, &mask, false)
            );
            let others = options.mask_complement(cells.pattern());
            assert_eq!(
                a.spgemm_with(&b, &others).unwrap().table(),
                kept(&whole, &mask, true),
                "{shape:?}, {op:?}"
            );
        }
    }
}

fn check_masked_spmm<T: Value>(device: &Device, layouts: &[Layout]) {
    let (alpha, beta) = (number::<T>(2.0, -1.0), number::<T>(-3.0, 2.0));
    let table = Table::<T>::random(4, (9, 100), 0.2);
    for (op, width, density) in [(Op::Plain, 300, 0.1), (Op::Adjoint, 7, 0.5)] {
        let (rows, cols) = op.of(&table).shape;
        let (b, old, mask) = (
            Table::full(5, (cols, width)),
            Table::full(6, (rows, width)),
            Table::random(7, (rows, width), density),
        );
        let whole = op.of(&table).times(&b).plus(alpha, &old, beta);
        let (cells, options) = (mask.csr(device), op.options().alpha(alpha));
        for (complement, options) in
            [(false, options.mask(cells.pattern())), (true, options.mask_complement(cells.pattern()))]
        {
            let new = kept(&whole, &mask, complement);
            let expected = old.map(|row, col, value| new.get(row, col).unwrap_or(value));
            for layout in layouts {
                let mut c = layout.frame(&old, device);
                table
                    .csr(device)
                    .spmm_into(layout.frame(&b, device).view(), beta, c.view_mut(), &options)
                    .unwrap();
                c.assert_holds(&expected, (op, complement, layout));
            }
        }
    }
}

on_each_device! {
    fn a_mask_or_its_complement_picks_the_cells_of_a_sparse_product(device: &Device) {
        for_each_type!(check_masked_spgemm(device));
    }

    fn cells_of_a_dense_product_outside_the_mask_stay_as_they_were(device: &Device) {
        check_masked_spmm::<f32>(device, &Layout::ALL);
        check_masked_spmm::<Complex64>(device, &[Layout::Rows]);
    }

    fn a_semiring_gets_its_factors_in_order(device: &Device) {
        let (a, b) = (Table::<f32>::random(8, (40, 70), 0.1), Table::random(9, (70, 50), 0.1));
        let mask = Table::random(10, (40, 50), 0.3);
        let (whole, cells, options) = (lopsided(&a, &b), mask.csr(device), || Product::new().semiring(Lopsided));
        let right = b.csr(device);
        for_each_format!(device, |make| {
            assert_eq!(make(&a).spgemm_with(&right, &options()).unwrap().table(), whole);
        });
        let (left, cells) = (a.csr(device), cells.pattern());
        assert_eq!(left.spgemm_with(&right, &options().mask(cells)).unwrap().table(), kept(&whole, &mask, false));
        let scaled = kept(&whole, &mask, true).map(|_, _, sum| 6.0 - sum);
        assert_eq!(left.spgemm_with(&right, &options().alpha(3.0).mask_complement(cells)).unwrap().table(), scaled);

        let dense = Table::full(11, (70, 50));
        let expected = kept(&lopsided(&a, &dense), &mask, false).cells.into_iter().map(|cell| cell.unwrap_or(f32::NEG_INFINITY));
        let found = left.spmm_with(&dense.dense_matrix(device), &options().mask(cells)).unwrap();
        assert_eq!(found.to_vec().unwrap(), Vec::from_iter(expected));
    }

    fn a_beta_of_the_semirings_zero_overwrites(device: &Device) {
        let (a, b) = (Table::<f64>::full(12, (3, 4)), Table::full(13, (4, 2)));
        let mut c = Table::full(14, (3, 2)).map(|_, _, _| f64::NAN).dense_matrix(device);
        let options = Product::new().semiring(MinPlus);
        a.csr(device).spmm_into(&b.dense_matrix(device), f64::INFINITY, &mut c, &options).unwrap();
        assert_eq!(c.to_vec().unwrap(), a.times_in(&b, |a, b| a.re.min(b.re).into(), |a, b| a + b).dense());
    }

    /// The whole product would have 10^10 entries.
    fn a_mask_spares_the_work_of_other_cells(device: &Device) {
        let size = 100_000;
        let column = Csr::from_triplets(device, (size, 1), &Vec::from_iter(0..size), &vec![0; size], &vec![2.0f32; size]).unwrap();
        let diagonal = Csr::<f32>::identity(device, size).unwrap();
        let squares = column.spgemm_with(&column.transpose(), &Product::new().mask(diagonal.pattern())).unwrap();
        assert_eq!((squares.nnz(), squares.sum().unwrap()), (size, 400_000.0));
    }

    fn a_mask_works_among_billions_of_empty_columns(device: &Device) {
        let last = i32::MAX as usize - 1;
        let a = Csr::from_triplets(device, (1, 1), &[0], &[0], &[2.0f32]).unwrap();
        let b = Csr::from_triplets(device, (1, last + 1), &[0, 0], &[5, last], &[3.0, 1.0]).unwrap();
        let cells = Pattern::from_coordinates(device, b.shape(), &[0, 0], &[4, last]).unwrap();
        let options = Product::new().semiring(MaxMin);
        let parts = |options| a.spgemm_with(&b, &options).unwrap().to_host().unwrap().into_parts();
        assert_eq!(parts(options.mask(&cells)), (vec![0, 1], vec![last as u32], vec![1.0]));
        assert_eq!(parts(options.mask_complement(&cells)), (vec![0, 1], vec![5], vec![2.0]));
    }

    fn a_mask_of_the_wrong_shape_is_refused(device: &Device) {
        let a = Table::<f32>::random(15, (2, 3), 0.5).csr(device);
        let options = Product::new().mask(a.pattern());
        assert_refused(a.spgemm_with(&a.transpose(), &options), &["spgemm", "2 x 2", "2 x 3", "mask"]);
        assert_refused(a.spmm_with(a.to_dense().unwrap().view().transpose(), &options), &["spmm", "mask"]);
    }
}
