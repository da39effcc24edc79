//! A sparse matrix times a vector.

use fastrand::Rng;
use sparring::{
    Complex64, Coo, Csc, Csr, DenseVector, Device, Gemv, MaxMin, MinPlus, Number, OrAnd, Real, Semiring,
    SparseVector,
};

use crate::reference::{Op, SHAPES, number};
use crate::support::{Table, Value, assert_refused};

fn options<'a, T: Value>(op: Op) -> Gemv<'a, T> {
    match op {
        Op::Plain => Gemv::new(),
        Op::Transpose => Gemv::new().transpose(),
        Op::Adjoint => Gemv::new().adjoint(),
    }
}

/// Each shape, with and without entries.
fn tables<T: Value>() -> impl Iterator<Item = Table<T>> {
    SHAPES.into_iter().map(|shape| Table::random(1, shape, 0.6)).chain([Table::random(1, (4, 3), 0.0)])
}

fn check_sparse<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    for_each_format!(device, |make| {
        for table in tables::<T>() {
            let a = make(&table);
            for (op, density) in Op::ALL.into_iter().zip([0.1, 0.5, 1.0]).chain([(Op::Plain, 0.0)]) {
                let x = Table::column(2, op.of(&table).shape.1, density);
                let y = a.gemv_with(&x.sparse_vector(device), &options(op).alpha(alpha)).unwrap();
                let expected = op.of(&table).times(&x).map(|_, _, sum| alpha * sum);
                assert_eq!(Table::of_vector(&y), expected, "{op:?} of {:?}", table.shape);
            }
        }
    });
}

fn check_dense<T: Value>(device: &Device) {
    let alpha = number::<T>(2.0, -1.0);
    let beta = number::<T>(-3.0, 2.0);
    for_each_format!(device, |make| {
        for table in tables::<T>() {
            let a = make(&table);
            for op in Op::ALL {
                let case = (op, table.shape);
                let (rows, cols) = op.of(&table).shape;
                let x = Table::column(2, cols, 0.7);
                let old = Table::full(3, (rows, 1));
                let product = op.of(&table).times(&x);
                let dense = x.dense_vector(device);
                assert_eq!(
                    a.gemv_with(&dense, &options(op)).unwrap().to_vec().unwrap(),
                    product.dense(),
                    "{case:?}"
                );

                let mut y = old.dense_vector(device);
                let scaled = options(op).alpha(alpha);
                a.gemv_into(&dense, beta, &mut y, &scaled).unwrap();
                let once = product.plus(alpha, &old, beta);
                assert_eq!(y.to_vec().unwrap(), once.dense(), "{case:?}");
                a.gemv_into(&x.sparse_vector(device), beta, &mut y, &scaled).unwrap();
                assert_eq!(y.to_vec().unwrap(), product.plus(alpha, &once, beta).dense(), "{case:?}");
            }
        }
    });
}

fn check_masks<T: Value>(device: &Device) {
    let table = Table::<T>::random(4, (70, 41), 0.2);
    let x = Table::column(5, 41, 0.4);
    let mask = Table::<T>::column(6, 70, 0.6);
    let old = Table::full(7, (70, 1));
    let sparse_mask = mask.sparse_vector(device);
    let dense_mask = mask.dense_vector(device);
    let stored = |row| mask.get(row, 0).is_some();
    let nonzero = |row| mask.get(row, 0).is_some_and(|value| value != T::default());
    let cases: [(_, &dyn Fn(usize) -> bool); 4] = [
        (Gemv::new().mask(&sparse_mask), &stored),
        (Gemv::new().mask(&dense_mask), &nonzero),
        (Gemv::new().mask_complement(&sparse_mask), &|row| !stored(row)),
        (Gemv::new().mask_complement(&dense_mask), &|row| !nonzero(row)),
    ];
    let product = table.times(&x);
    let two = number::<T>(2.0, 0.0);
    let updated = product.plus(number(1.0, 0.0), &old, two);
    for_each_format!(device, |make| {
        let a = make(&table);
        for (options, allows) in &cases {
            let kept = Table::from_fn((70, 1), |row, _| product.get(row, 0).filter(|_| allows(row)));
            assert_eq!(Table::of_vector(&a.gemv_with(&x.sparse_vector(device), options).unwrap()), kept);
            assert_eq!(
                a.gemv_with(&x.dense_vector(device), options).unwrap().to_vec().unwrap(),
                kept.dense()
            );

            let mut y = old.dense_vector(device);
            a.gemv_into(&x.dense_vector(device), two, &mut y, options).unwrap();
            let expected =
                Table::from_fn((70, 1), |row, _| if allows(row) { &updated } else { &old }.get(row, 0));
            assert_eq!(y.to_vec().unwrap(), expected.dense());
        }
    });
}

/// Sums `|a - weight * b|`: unlike the built-in ones, it has a parameter and does not commute.
#[derive(Clone, Copy)]
struct Gaps {
    weight: f64,
}

impl Semiring for Gaps {
    fn zero(&self) -> f64 {
        0.0
    }

    fn add<N: Number>(&self, a: N, b: N) -> N {
        a + b
    }

    fn multiply<N: Number>(&self, a: N, b: N) -> N {
        (a - N::parameter(self.weight) * b).abs()
    }
}

/// Keeps no law: its zero and many of its sums are NaN.
struct Lawless;

impl Semiring for Lawless {
    fn zero(&self) -> f64 {
        f64::NAN
    }

    fn add<N: Number>(&self, a: N, b: N) -> N {
        N::select(a.equals(a), -a / (b * N::zero()), b)
    }

    fn multiply<N: Number>(&self, a: N, b: N) -> N {
        a.ln() / b
    }
}

type Operation = fn(f64, f64) -> f64;

fn check_semiring<T: Value + Real>(
    device: &Device,
    semiring: impl Semiring + Copy,
    [add, multiply]: [Operation; 2],
) {
    let table = Table::<T>::random(8, (70, 70), 0.2);
    let lift = |operation: Operation| move |a: Complex64, b: Complex64| operation(a.re, b.re).into();
    let sparse = Table::column(9, 70, 0.2);
    let dense = Table::full(10, (70, 1));
    let or_zero = |cell: &Option<T>| cell.map_or(semiring.zero(), Into::into);
    let read = |y: &DenseVector<T>| y.to_vec().unwrap().into_iter().map(Into::into).collect::<Vec<f64>>();
    for_each_format!(device, |make| {
        let a = make(&table);
        for op in [Op::Plain, Op::Transpose] {
            let product = |x| op.of(&table).times_in(x, lift(add), lift(multiply));
            let options = options(op).semiring(semiring);
            let y = a.gemv_with(&sparse.sparse_vector(device), &options).unwrap();
            assert_eq!(Table::of_vector(&y), product(&sparse), "{op:?}");

            let mut y = a.gemv_with(&dense.dense_vector(device), &options).unwrap();
            let first: Vec<f64> = product(&dense).cells.iter().map(or_zero).collect();
            assert_eq!(read(&y), first, "{op:?}");

            let [alpha, beta] = [2.0, 3.0].map(|factor| number(factor, 0.0));
            a.gemv_into(&sparse.sparse_vector(device), beta, &mut y, &options.alpha(alpha)).unwrap();
            let update =
                |(old, sum): (&f64, &Option<T>)| add(multiply(3.0, *old), multiply(2.0, or_zero(sum)));
            assert_eq!(read(&y), first.iter().zip(&product(&sparse).cells).map(update).collect::<Vec<_>>());

            // The same matrix then serves a semiring with another zero.
            let y = a.gemv_with(&sparse.sparse_vector(device), &self::options(op)).unwrap();
            assert_eq!(Table::of_vector(&y), op.of(&table).times(&sparse), "{op:?}");
        }
    });
}

fn check_semirings<T: Value + Real>(device: &Device) {
    check_semiring::<T>(device, MinPlus, [f64::min, |a, b| a + b]);
    check_semiring::<T>(device, MaxMin, [f64::max, f64::min]);
    check_semiring::<T>(
        device,
        OrAnd,
        [|a, b| f64::from(a != 0.0 || b != 0.0), |a, b| f64::from(a * b != 0.0)],
    );
    check_semiring::<T>(device, Gaps { weight: 2.0 }, [|a, b| a + b, |a, b| (a - 2.0 * b).abs()]);
    check_semiring::<T>(device, Gaps { weight: -3.0 }, [|a, b| a + b, |a, b| (a + 3.0 * b).abs()]);
}

/// A square matrix too large for a table: short columns, long runs of empty ones, and a long row and column.
fn uneven(size: usize, long: usize) -> (Vec<usize>, Vec<usize>, Vec<f32>) {
    let mut rng = Rng::with_seed(11);
    let mut cells: Vec<_> = (0..long).flat_map(|at| [(at * (size / long), 7), (size - 1, at)]).collect();
    cells.extend((0..long).map(|_| (rng.usize(..size), rng.usize(..size / 3) * 3)));
    cells.into_iter().map(|(row, col)| (row, col, f32::from(rng.i8(-4..=4)))).collect()
}

fn check_uneven(device: &Device, size: usize, long: usize) {
    let (rows, cols, values) = uneven(size, long);
    let shape = (size, size);
    let csr = Csr::from_triplets(device, shape, &rows, &cols, &values).unwrap();
    let csc = csr.to_csc().unwrap();
    let coo = csr.to_coo().unwrap();
    for step in [size, size / 300, size / long * 2] {
        let mut sums = std::collections::BTreeMap::new();
        for at in (0..rows.len()).filter(|&at| cols[at] >= 7 && (cols[at] - 7).is_multiple_of(step)) {
            *sums.entry(rows[at] as u32).or_insert(0.0) += 2.0 * values[at];
        }
        let indices: Vec<usize> = (7..size).step_by(step).collect();
        let x = SparseVector::new(device, size, &indices, &vec![2.0; indices.len()]).unwrap();
        let expected: (Vec<u32>, Vec<f32>) = sums.into_iter().unzip();
        for (format, y) in [("csc", csc.gemv(&x)), ("csr", csr.gemv(&x)), ("coo", coo.gemv(&x))] {
            assert!(
                y.unwrap().to_host().unwrap().into_parts() == expected,
                "{format}, every {step}th column"
            );
        }
    }
}

/// Columns 0 to 2 are long enough for a GPU to add them by tiles, and the last of those leaves tiles empty.
/// Values are in quarters, so sums are exact in any order.
fn check_long_columns<T: Value>(device: &Device) {
    const ROWS: usize = 300_007;
    let has = |row: usize, col: usize| {
        [row.is_multiple_of(2), !row.is_multiple_of(3), row > 160_000, row % 1001 == 1][col]
    };
    let value = |row: usize, col: usize| number::<T>(0.25 * ((row + col) % 11) as f64, 0.75);
    let cells = (0..4).flat_map(|col| {
        (0..ROWS).filter(move |&row| has(row, col)).map(move |row| (row, col, value(row, col)))
    });
    let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = cells.collect();
    let a = Csc::from_triplets(device, (ROWS, 4), &rows, &cols, &values).unwrap();
    let every_fifth: Vec<T> = (0..ROWS).map(|row| number(f64::from(row.is_multiple_of(5)), 0.0)).collect();
    let mask = DenseVector::new(device, &every_fifth).unwrap();

    // A full result is followed by another, and then by smaller ones.
    for (chosen, is_masked) in
        [(&[0, 1, 2, 3][..], false), (&[0, 1, 2], false), (&[0, 2, 3], true), (&[3], false)]
    {
        let factor = number::<T>(1.5, -0.5);
        let x = SparseVector::new(device, 4, chosen, &vec![factor; chosen.len()]).unwrap();
        let sum = |row: usize| {
            let terms = chosen.iter().filter(|&&col| has(row, col) && !(is_masked && row.is_multiple_of(5)));
            terms.map(|&col| value(row, col) * factor).reduce(|sum, term| sum + term)
        };
        let expected = Table::from_fn((ROWS, 1), |row, _| sum(row));
        let options = if is_masked { Gemv::new().mask_complement(&mask) } else { Gemv::new() };
        assert!(Table::of_vector(&a.gemv_with(&x, &options).unwrap()) == expected);
        let mut y = DenseVector::zeros(device, ROWS).unwrap();
        a.gemv_into(&x, T::default(), &mut y, &options).unwrap();
        assert!(y.to_vec().unwrap() == expected.dense());
    }
}

on_each_device! {
    fn a_sparse_x_gives_the_sorted_rows_that_it_meets(device: &Device) {
        for_each_type!(check_sparse(device));
    }

    fn a_dense_result_matches_for_every_format_and_transpose(device: &Device) {
        for_each_type!(check_dense(device));
    }

    fn a_mask_or_its_complement_chooses_the_rows(device: &Device) {
        for_each_type!(check_masks(device));
    }

    fn semirings_match_their_definitions(device: &Device) {
        check_semirings::<f32>(device);
        check_semirings::<f64>(device);
    }

    fn a_lawless_semiring_spoils_only_its_own_values(device: &Device) {
        let table = Table::<f32>::random(12, (40, 90), 0.5);
        let x = Table::column(13, 90, 0.5);
        for_each_format!(device, |make| {
            let a = make(&table);
            let sparse = x.sparse_vector(device);
            let y = a.gemv_with(&sparse, &Gemv::new().semiring(Lawless)).unwrap();
            assert_eq!(Table::of_vector(&y).triplets().0, table.times(&x).triplets().0);
            assert_eq!(Table::of_vector(&a.gemv(&sparse).unwrap()), table.times(&x));
        });
    }

    fn terms_that_cancel_leave_a_stored_zero(device: &Device) {
        let a = Csc::from_triplets(device, (2, 2), &[1, 1], &[0, 1], &[1.0f32, -1.0]).unwrap();
        let y = a.gemv(&SparseVector::new(device, 2, &[0, 1], &[3.0, 3.0]).unwrap()).unwrap();
        assert_eq!(y.to_host().unwrap().into_parts(), (vec![1], vec![0.0]));
    }

    fn a_zero_beta_does_not_read_y(device: &Device) {
        let table = Table::<f32>::random(14, (50, 50), 0.1);
        let x = Table::full(15, (50, 1));
        for_each_format!(device, |make| {
            for op in [Op::Plain, Op::Transpose] {
                let [mut first, mut second] = [(); 2].map(|()| DenseVector::new(device, &[f32::NAN; 50]).unwrap());
                make(&table).gemv_into(&x.dense_vector(device), 0.0, &mut first, &options(op)).unwrap();
                make(&table).gemv_into(&x.sparse_vector(device), 0.0, &mut second, &options(op)).unwrap();
                let expected = op.of(&table).times(&x).dense();
                assert_eq!([first, second].map(|y| y.to_vec().unwrap()), [expected.clone(), expected]);
            }
        });
    }

    fn long_columns_and_rows_among_empty_ones_are_summed_whole(device: &Device) {
        check_uneven(device, 60_000, 20_000);
    }

    fn columns_that_fill_much_of_the_result_add_up_with_short_ones(device: &Device) {
        check_long_columns::<f32>(device);
        check_long_columns::<sparring::Complex64>(device);
    }

    fn a_dense_x_meets_rows_and_columns_of_every_length(device: &Device) {
        // There are enough entries for several threads, and they are small whole numbers, so every sum is exact.
        let cells = (0..3000).flat_map(|row| (0..row % 41).map(move |at| (row, at * 7 + row % 5, (row + at) as f32 % 9.0 - 4.0)));
        let (rows, cols, values): (Vec<usize>, Vec<usize>, Vec<f32>) = cells.collect();
        let x: Vec<f32> = (0..300).map(|col| (col % 5) as f32).collect();
        let mut expected = vec![0.0; 3000];
        (0..rows.len()).for_each(|at| expected[rows[at]] += values[at] * x[cols[at]]);
        let a = Csr::from_triplets(device, (3000, 300), &rows, &cols, &values).unwrap();
        let x = DenseVector::new(device, &x).unwrap();
        for (alpha, options) in [(1.0, Gemv::new()), (2.0, Gemv::new().alpha(2.0))] {
            for y in [a.gemv_with(&x, &options), a.to_csc().unwrap().gemv_with(&x, &options)] {
                assert!(y.unwrap().to_vec().unwrap().into_iter().eq(expected.iter().map(|sum| alpha * sum)));
            }
        }
    }

    fn a_few_terms_among_many_rows_leave_the_workspace_clean(device: &Device) {
        let a = Csc::from_triplets(device, (100_000, 3), &[70_000, 5, 70_001, 5, 64], &[0, 0, 1, 1, 2], &[0.5f32; 5]).unwrap();
        for (columns, rows, sums) in [(&[0, 1][..], &[5, 70_000, 70_001][..], &[3.0, 1.5, 1.5][..]), (&[2], &[64], &[1.5])] {
            let x = SparseVector::new(device, 3, columns, &vec![3.0; columns.len()]).unwrap();
            let y = a.gemv(&x).unwrap().to_host().unwrap();
            assert_eq!((y.indices(), y.values()), (rows, sums));
        }
    }

    fn a_long_column_works_in_a_semiring(device: &Device) {
        let rows: Vec<usize> = (0..140_000).chain([7]).collect();
        let cols: Vec<usize> = (0..rows.len()).map(|at| at / 140_000).collect();
        let values: Vec<f64> = (0..rows.len()).map(|at| 0.25 * (at % 9) as f64).collect();
        let a = Csc::from_triplets(device, (140_001, 2), &rows, &cols, &values).unwrap();
        let x = SparseVector::new(device, 2, &[0, 1], &[10.0, 0.5]).unwrap();
        let y = a.gemv_with(&x, &Gemv::new().semiring(MinPlus)).unwrap().to_host().unwrap();
        let expected = (0..140_000).map(|row| if row == 7 { 0.5 + values[140_000] } else { 10.0 + values[row] });
        assert!(y.values().iter().copied().eq(expected));
    }

    fn millions_of_rows_come_out_in_order(device: &Device) {
        let size = 9_000_001;
        let rows: Vec<u32> = (0..size).rev().step_by(4099).chain(8150..8250).collect();
        let a = Csc::from_triplets(device, (size as usize, 1), &rows, &vec![0; rows.len()], &vec![3.0f32; rows.len()]).unwrap();
        let y = a.gemv(&SparseVector::new(device, 1, &[0], &[1.0]).unwrap()).unwrap().to_host().unwrap();
        let column = a.to_host().unwrap();
        assert_eq!((y.indices(), y.values()), (column.indices(), column.values()));
    }

    fn sparse_and_dense_routes_agree(device: &Device) {
        let (rows, cols, values) = uneven(30_000, 10_000);
        let a = Csc::from_triplets(device, (30_000, 30_000), &rows, &cols, &values).unwrap();
        for density in [0.001, 0.1, 1.0] {
            let x = Table::<f32>::column(16, 30_000, density);
            let sparse = a.gemv(&x.sparse_vector(device)).unwrap().to_dense().unwrap();
            assert!(sparse.to_vec().unwrap() == a.gemv(&x.dense_vector(device)).unwrap().to_vec().unwrap());
        }
    }

    fn concurrent_products_share_a_matrix(device: &Device) {
        let table = Table::<f64>::random(17, (90, 80), 0.2);
        let a = table.csc(device);
        let xs = (0..12).map(|seed| Table::column(seed, 80, 0.3)).collect::<Vec<_>>();
        let job = |x: &Table<f64>| Ok((a.gemv(&x.sparse_vector(device))?, a.gemv(&x.dense_vector(device))?));
        for (x, result) in xs.iter().zip(device.concurrently(&xs, job).unwrap()) {
            let (sparse, dense) = result.unwrap();
            assert_eq!((Table::of_vector(&sparse), dense.to_vec().unwrap()), (table.times(x), table.times(x).dense()));
        }
    }

    fn wrong_lengths_are_refused_with_both_shapes(device: &Device) {
        let a = Coo::from_triplets(device, (2, 3), &[0], &[0], &[1.0f32]).unwrap();
        let [two, mut three] = [2, 3].map(|len| DenseVector::zeros(device, len).unwrap());
        assert_refused(a.gemv(&two), &["gemv", "2 x 3", "2 x 1", "x needs"]);
        assert_refused(a.gemv_with(&three, &Gemv::new().transpose()), &["3 x 2", "3 x 1"]);
        assert_refused(a.gemv_with(&three, &Gemv::new().mask(&three)), &["2 x 3", "3 x 1", "mask"]);
        assert_refused(a.gemv_into(&three.to_device(device).unwrap(), 0.0, &mut three, &Gemv::new()), &["y needs"]);
        if device.is_cuda() {
            assert_refused(a.gemv(&three.to_device(&Device::cpu()).unwrap()), &["cuda:0", "cpu"]);
        }
    }
}
