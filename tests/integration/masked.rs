//! Masked and sampled products, and sparsification. Values are small whole numbers, so results are exact.

use sparring::{
    Complex32, Complex64, DenseMatrix, DenseView, Device, MagnitudeAbove, Mask, MinPlus, Nonzero, Number,
    Pattern, PlusTimes, Predicate, Real, Semiring, masked_product, masked_product_batch, sampled_product,
};

use crate::support::{Table, Value, assert_refused};

const UNTOUCHED: f64 = -77.0;

/// Its product does not commute, so swapped factors show.
#[derive(Clone, Copy)]
struct MaxGain;

impl Semiring for MaxGain {
    fn zero(&self) -> f64 {
        f64::NEG_INFINITY
    }

    fn add<N: Number>(&self, a: N, b: N) -> N {
        a.max(b)
    }

    fn multiply<N: Number>(&self, a: N, b: N) -> N {
        a - b * N::parameter(2.0)
    }
}

struct AtLeast(f64);

impl Predicate for AtLeast {
    fn keeps<N: Number>(&self, value: N) -> N::Condition {
        N::parameter(self.0).at_most(value)
    }
}

/// A semiring, and its meaning in `f64`: the sum of no terms, and what one more term makes of a sum.
type Ring<S> = (S, f64, fn(f64, f64, f64) -> f64);
const PLUS_TIMES: Ring<PlusTimes> = (PlusTimes, 0.0, |sum, a, b| sum + a * b);
const MIN_PLUS: Ring<MinPlus> = (MinPlus, f64::INFINITY, |sum, a, b| sum.min(a + b));
const MAX_GAIN: Ring<MaxGain> = (MaxGain, f64::NEG_INFINITY, |sum, a, b| sum.max(a - 2.0 * b));

fn product_at<T: Real + Value, S>(
    (_, zero, step): &Ring<S>,
    a: &Table<T>,
    b: &Table<T>,
    i: usize,
    j: usize,
) -> T {
    let terms = (0..a.shape.1).filter_map(|col| a.get(i, col).zip(b.get(j, col)));
    T::constant(terms.fold(*zero, |sum, (a, b)| step(sum, a.into(), b.into())))
}

fn full<T: Value>(seed: u64, shape: (usize, usize), density: f64) -> Table<T> {
    let table = Table::<T>::random(seed, shape, density);
    Table::from_fn(shape, |row, col| Some(table.get(row, col).unwrap_or_default()))
}

fn filled<T: Real>(device: &Device, shape: (usize, usize)) -> DenseMatrix<T> {
    DenseMatrix::new(device, shape, &vec![T::constant(UNTOUCHED); shape.0 * shape.1]).unwrap()
}

/// The table's cells stored by rows, by columns, or as every other column of a wider matrix.
fn stored<T: Value>(device: &Device, table: &Table<T>, layout: usize) -> DenseMatrix<T> {
    let (rows, cols) = table.shape;
    match layout % 3 {
        0 => DenseMatrix::new(device, table.shape, &table.dense()),
        1 => DenseMatrix::from_column_major(device, table.shape, &table.transpose().dense()),
        _ => DenseMatrix::new(
            device,
            (rows, 2 * cols),
            &Table::from_fn((rows, 2 * cols), |row, col| table.get(row, col / 2)).dense(),
        ),
    }
    .unwrap()
}

fn view<T: Value>(matrix: &DenseMatrix<T>, layout: usize) -> DenseView<'_, T> {
    matrix.view().step_by(1, 1 + layout % 3 / 2).unwrap()
}

fn check_masks<T: Real + Value, S: Semiring + Copy>(
    device: &Device,
    ring: Ring<S>,
    (rows, cols, inner): (usize, usize, usize),
) {
    let a = full::<T>(1, (rows, inner), 1.0);
    let b = Table::<T>::random(2, (cols, inner), 0.3);
    let products = Table::from_fn((rows, cols), |i, j| Some(product_at(&ring, &a, &b, i, j)));
    let sparse = b.csr(device);
    let empty = Table::from_fn((rows, cols), |_, _| None);
    let all = Table::from_fn((rows, cols), |_, _| Some(T::constant(3.0)));
    for (layout, cells) in
        [empty, Table::random(3, (rows, cols), 0.01), all, Table::random(4, (rows, cols), 0.5)]
            .iter()
            .enumerate()
    {
        let left = stored(device, &a, layout);
        let values = stored(device, cells, layout + 1);
        let listed = cells.csr(device);
        let values = view(&values, layout + 1);
        type Wants = fn(Option<f64>) -> bool;
        let masks: [(Mask<T>, Wants); 5] = [
            (Mask::dense(values, Nonzero), |cell| cell.is_some_and(|value| value != 0.0)),
            (Mask::dense(values, MagnitudeAbove(2.0)).complement(), |cell| {
                cell.is_none_or(|value| value.abs() <= 2.0)
            }),
            (Mask::dense(values, AtLeast(1.0)), |cell| cell.is_some_and(|value| value >= 1.0)),
            (Mask::pattern(listed.pattern()), |cell| cell.is_some()),
            (Mask::pattern(listed.pattern()).complement(), |cell| cell.is_none()),
        ];
        for (which, (mask, wants)) in masks.iter().enumerate() {
            // The output is every other column of a wider matrix that is stored by columns, or by rows.
            let mut c = if which % 2 == 0 {
                filled(device, (2 * cols, rows)).into_transpose()
            } else {
                filled(device, (rows, 2 * cols))
            };
            masked_product(view(&left, layout), &sparse, mask, c.view_mut().step_by(1, 2).unwrap(), ring.0)
                .unwrap();
            let expected = Table::from_fn((rows, 2 * cols), |i, j| {
                match j % 2 == 0 && wants(cells.get(i, j / 2).map(Into::into)) {
                    true => products.get(i, j / 2),
                    false => Some(T::constant(UNTOUCHED)),
                }
            });
            assert!(c.to_vec().unwrap() == expected.dense(), "{rows} x {cols}, cells {layout}, mask {which}");
        }
    }
}

fn check_sampled<T: Real + Value, S: Semiring + Copy>(device: &Device, ring: Ring<S>) {
    for (layout, (rows, cols, inner)) in
        [(37, 70, 45), (6, 9, 2500), (5, 5, 17_000), (1, 1, 1), (3, 4, 0), (0, 4, 2)].into_iter().enumerate()
    {
        let cells = Table::<T>::random(5, (rows, cols), if rows == 1 { 1.0 } else { 0.3 });
        let semiring = ring.0;
        let a = Table::<T>::random(6, (rows, inner), 0.1);
        let b = Table::<T>::random(7, (cols, inner), 0.2);
        let full_a = full::<T>(8, a.shape, 1.0);
        let full_b = full::<T>(9, b.shape, 1.0);
        let dense_a = stored(device, &full_a, layout);
        let dense_b = stored(device, &full_b, 2 * layout);
        let dense_a = view(&dense_a, layout);
        let dense_b = view(&dense_b, 2 * layout);
        let listed = cells.csr(device);
        for (found, a, b) in [
            (sampled_product(dense_a, dense_b, listed.pattern(), semiring), &full_a, &full_b),
            (sampled_product(dense_a, &b.csr(device), listed.pattern(), semiring), &full_a, &b),
            (sampled_product(&a.csr(device), dense_b, listed.pattern(), semiring), &a, &full_b),
            (sampled_product(&a.csr(device), &b.csr(device), listed.pattern(), semiring), &a, &b),
        ] {
            let expected =
                Table::from_fn(cells.shape, |i, j| cells.get(i, j).map(|_| product_at(&ring, a, b, i, j)));
            assert!(Table::of(&found.unwrap()) == expected, "{rows} x {cols} x {inner}");
        }
    }
}

fn check_nonzeros<T: Value>(device: &Device) {
    for shape in [(0, 3), (3, 0), (1, 1), (7, 1025), (1030, 5)] {
        let table = Table::<T>::random(10, shape, 0.2);
        let expected =
            Table::from_fn(shape, |row, col| table.get(row, col).filter(|&value| value != T::default()));
        assert_eq!(Table::of(&stored(device, &table, 0).to_csr().unwrap()), expected);
        assert_eq!(Table::of(&stored(device, &table, 0).to_csc().unwrap().transpose()), expected.transpose());
    }
}

on_each_device! {
    fn cells_outside_a_mask_are_untouched(device: &Device) {
        for shape in [(33, 47, 29), (2, 1025, 5), (1025, 3, 5), (1, 1, 1), (4, 3, 0), (0, 3, 2), (3, 0, 2)] {
            check_masks::<f32, _>(device, PLUS_TIMES, shape);
        }
        check_masks::<f64, _>(device, PLUS_TIMES, (9, 300, 70));
    }

    fn a_masked_product_takes_any_semiring(device: &Device) {
        check_masks::<f32, _>(device, MIN_PLUS, (9, 70, 33));
        check_masks::<f64, _>(device, MAX_GAIN, (9, 70, 33));
    }

    fn a_large_product_that_wants_most_cells_leaves_the_others_untouched(device: &Device) {
        // Just enough multiplications for a GPU to choose SpMM, and more rows than it takes at once.
        let rows = 267;
        let cols = 8;
        let inner = 260_000;
        let pattern = Table::<f32>::from_fn((1, inner), |_, col| (col % 101 == 0).then_some(2.0));
        let mut a = vec![0.0; rows * inner];
        for (row, line) in a.chunks_mut(inner).enumerate() {
            line.iter_mut().step_by(101).for_each(|cell| *cell = 2.0 * (row % 7) as f32);
        }
        let b = Table::<f32>::random(11, (cols, inner), 0.01);
        let per_unit: Vec<f32> = (0..cols).map(|j| product_at(&PLUS_TIMES, &pattern, &b, 0, j)).collect();
        let cells = Table::<f32>::from_fn((rows, cols), |i, j| ((i + 2 * j) % 5 == 0).then_some(1.0));
        let expected = Table::from_fn((rows, cols), |i, j| {
            Some(cells.get(i, j).map_or(UNTOUCHED as f32, |_| (i % 7) as f32 * per_unit[j]))
        });
        let a = DenseMatrix::new(device, (rows, inner), &a).unwrap();
        let b = b.csr(device);
        let values = stored(device, &cells, 0);
        let listed = cells.csr(device);
        assert!(rows * b.nnz() >= 1 << 26);
        for mask in [Mask::dense(&values, Nonzero), Mask::pattern(listed.pattern())] {
            let mut c = filled(device, (rows, cols));
            masked_product(&a, &b, &mask, &mut c, PlusTimes).unwrap();
            assert!(c.to_vec().unwrap() == expected.dense());
        }
    }

    fn a_sampled_product_takes_dense_and_sparse_factors(device: &Device) {
        check_sampled::<f32, _>(device, PLUS_TIMES);
        check_sampled::<f64, _>(device, PLUS_TIMES);
    }

    fn a_sampled_product_meets_a_hub_from_either_side(device: &Device) {
        let sparse = Table::<f32>::random(3, (12, 400), 0.02);
        let hubs = full::<f32>(4, sparse.shape, 1.0);
        let rows = Table::from_fn(sparse.shape, |i, j| if i % 5 == 0 && j % 7 > 0 { &hubs } else { &sparse }.get(i, j));
        let (matrix, cells) = (rows.csr(device), full::<f32>(5, (12, 12), 1.0).csr(device));
        let found = sampled_product(&matrix, &matrix, cells.pattern(), MaxGain).unwrap();
        assert!(Table::of(&found) == Table::from_fn((12, 12), |i, j| Some(product_at(&MAX_GAIN, &rows, &rows, i, j))));
    }

    fn a_sampled_product_takes_any_semiring(device: &Device) {
        check_sampled::<f32, _>(device, MAX_GAIN);
        check_sampled::<f64, _>(device, MIN_PLUS);
    }

    fn a_batch_equals_the_same_products_run_singly(device: &Device) {
        let mut rng = fastrand::Rng::with_seed(12);
        let shapes: Vec<_> = (0..23).map(|at| (rng.usize(..40) * (at % 5), rng.usize(1..90), rng.usize(1..30))).collect();
        let fractions = |shape| Table::<f32>::from_fn(shape, |row, col| Some(1.0 / (1 + row + 3 * col) as f32));
        let a: Vec<_> = shapes.iter().map(|&(rows, _, inner)| stored(device, &fractions((rows, inner)), rows % 2)).collect();
        let b: Vec<_> = shapes.iter().map(|&(_, cols, inner)| Table::<f32>::random(13, (cols, inner), 0.4).csr(device)).collect();
        let cells: Vec<_> = shapes.iter().map(|&(rows, cols, _)| Table::<f32>::random(14, (rows, cols), 0.3)).collect();
        let cells: Vec<_> = cells.iter().map(|table| (stored(device, table, table.shape.1 % 2), table.csr(device))).collect();
        let masks: Vec<_> = cells.iter().enumerate().map(|(at, (values, listed))| match at % 4 {
            0 => Mask::dense(values, Nonzero),
            1 => Mask::dense(values, MagnitudeAbove((at % 3) as f64)),
            2 => Mask::pattern(listed.pattern()),
            _ => Mask::pattern(listed.pattern()).complement(),
        }).collect();

        let mut batched: Vec<_> = shapes.iter().map(|&(rows, cols, _)| filled(device, (rows, cols))).collect();
        masked_product_batch(&a, &b, &masks, &mut batched, PlusTimes).unwrap();
        for (at, batched) in batched.iter().enumerate() {
            let mut single = filled(device, batched.shape());
            masked_product(&a[at], &b[at], &masks[at], &mut single, PlusTimes).unwrap();
            assert_eq!(batched.to_vec().unwrap(), single.to_vec().unwrap(), "product {at}");
        }
    }

    fn shapes_or_lengths_that_disagree_are_refused_before_any_write(device: &Device) {
        let [a, wide, ones] = [(2, 3), (2, 4), (2, 5)].map(|shape| filled::<f32>(device, shape));
        let b = Table::<f32>::random(15, (5, 3), 0.5).csr(device);
        let all = Mask::dense(&ones, Nonzero);
        let mut c = [filled(device, (2, 5)), filled(device, (2, 5))];
        assert_refused(masked_product(&wide, &b, &all, &mut c[0], PlusTimes), &["2 x 4", "5 x 3"]);
        assert_refused(masked_product(&a, &b, &Mask::dense(&wide, Nonzero), &mut c[0], PlusTimes), &["2 x 5", "2 x 4", "mask"]);
        assert_refused(masked_product(&a, &b, &all, c[0].view_mut().transpose(), PlusTimes), &["2 x 5", "5 x 2", "output"]);
        assert_refused(masked_product_batch([&a, &wide], [&b, &b], [&all, &all], &mut c, PlusTimes), &["job 1", "2 x 4"]);
        assert_refused(masked_product_batch([&a, &a], [&b], [&all, &all], &mut c, PlusTimes), &["2 of A", "1 of B"]);
        assert_refused(sampled_product(&a, &b, b.pattern(), PlusTimes), &["2 x 5", "5 x 3"]);
        assert_refused(b.pattern().gather(&a), &["5 x 3", "2 x 3"]);
        assert_eq!(c[0].to_vec().unwrap(), ones.to_vec().unwrap());
    }

    fn a_pattern_is_made_once_and_gathers_again_and_again(device: &Device) {
        let first = full::<f64>(16, (40, 1100), 0.3);
        for layout in 0..3 {
            let matrix = stored(device, &first, layout);
            let [plain, transposed] = [view(&matrix, layout), view(&matrix, layout).transpose()].map(|values| Pattern::from_dense(values, AtLeast(2.0)).unwrap());
            for seed in [17, 18] {
                let values = full::<f64>(seed, first.shape, 0.9);
                let expected = Table::from_fn(first.shape, |row, col| values.get(row, col).filter(|_| first.get(row, col) >= Some(2.0)));
                let values = stored(device, &values, layout);
                assert!(Table::of(&plain.gather(view(&values, layout)).unwrap()) == expected);
                assert!(Table::of(&transposed.gather(view(&values, layout).transpose()).unwrap()) == expected.transpose());
            }
        }
    }

    fn dense_to_sparse_keeps_just_the_nonzeros(device: &Device) {
        check_nonzeros::<f32>(device);
        check_nonzeros::<f64>(device);
        check_nonzeros::<Complex32>(device);
        check_nonzeros::<Complex64>(device);
    }
}
