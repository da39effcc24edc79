//! Singular triplets and eigenpairs, against matrices whose values are known and against their definitions.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use sparring::{
    Centered, Csr, DenseMatrix, DenseVector, DenseView, DenseViewMut, Device, Eigen, Eigenpairs, Error,
    Operator, Real, SingularTriplets, Svd,
};

use crate::reference::epsilon;
use crate::support::{Table, Value, assert_refused};

/// A matrix of the host, by columns.
type Columns = Vec<Vec<f64>>;

fn columns_of<T: Real>(matrix: &DenseMatrix<T>) -> Columns {
    (0..matrix.shape().1).map(|column| wide(&matrix.column(column).unwrap())).collect()
}

fn wide<T: Real>(vector: &DenseVector<T>) -> Vec<f64> {
    vector.to_vec().unwrap().into_iter().map(Into::into).collect()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// Checks that the vectors are orthonormal, and that `a x = value y` for each pair of them.
fn check_side<T: Real + Value>(a: &Table<T>, values: &[f64], [x, y]: [&Columns; 2], norm: f64) {
    let (rows, cols, entries) = a.triplets();
    for (at, value) in values.iter().enumerate() {
        for other in 0..=at {
            assert!(
                (dot(&x[at], &x[other]) - f64::from(at == other)).abs() < 200.0 * epsilon::<T>(),
                "{at} and {other}"
            );
        }
        let mut rest: Vec<f64> = y[at].iter().map(|y| value * y).collect();
        (0..rows.len()).for_each(|n| rest[rows[n]] -= entries[n].into() * x[at][cols[n]]);
        let most = epsilon::<T>().sqrt() * value.abs().max(values[values.len() - 1].abs())
            + 200.0 * epsilon::<T>() * norm;
        assert!(
            dot(&rest, &rest).sqrt() <= 1.1 * most,
            "pair {at} has the residual {}",
            dot(&rest, &rest).sqrt()
        );
    }
}

fn check_values<T: Value>(found: &[f64], expected: &[f64], norm: f64) {
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let most = 300.0 * epsilon::<T>() * expected.abs() + 20.0 * epsilon::<T>() * norm;
        assert!((found - expected).abs() <= most, "value {at} is {found}, and not {expected}");
    }
}

fn check_triplets<T: Real + Value>(a: &Table<T>, found: &SingularTriplets<T>, expected: &[f64]) {
    let (values, left, right) = (wide(found.values()), columns_of(found.left()), columns_of(found.right()));
    check_values::<T>(&values, expected, expected[0]);
    check_side(a, &values, [&right, &left], values[0]);
    check_side(&a.transpose(), &values, [&left, &right], values[0]);
    let largest = |vector: &Vec<f64>| {
        vector.iter().copied().fold(0.0, |best: f64, x| if x.abs() > 1.001 * best.abs() { x } else { best })
    };
    assert!(
        right
            .iter()
            .all(|vector| largest(vector) > 0.0 || vector.iter().any(|&x| x > -0.999 * largest(vector)))
    );
}

/// A matrix with these singular values: a diagonal one between two reflections.
fn with_values<T: Real + Value>(shape: (usize, usize), values: &[f64]) -> Table<T> {
    let reflection = |size: usize| {
        let normal: Vec<f64> = (0..size).map(|at| (1.0 + at as f64).sin()).collect();
        let square = dot(&normal, &normal);
        move |row: usize, col: usize| f64::from(row == col) - 2.0 * normal[row] * normal[col] / square
    };
    let (left, right) = (reflection(shape.0), reflection(shape.1));
    let cell =
        |row, col| values.iter().enumerate().map(|(at, value)| left(row, at) * value * right(at, col)).sum();
    Table::from_fn(shape, |row, col| Some(T::constant(cell(row, col))))
}

fn check_svd<T: Real + Value>(device: &Device) {
    let falling: Vec<f64> = (0..90).map(|at| 10.0 / (1.0 + f64::from(at)).sqrt()).collect();
    let graded: Vec<f64> = (0..12).map(|at| epsilon::<T>().powf(f64::from(at) / 15.0)).collect();
    let repeated = [vec![5.0; 37], vec![1.0; 20]].concat();
    let cases: [(_, &[f64], _); 9] = [
        ((210, 190), &falling, 7),
        ((190, 210), &falling, 7),
        ((210, 190), &graded, 12),
        ((230, 230), &repeated, 40),
        ((200, 180), &[3.0, 2.0], 6),
        ((170, 180), &[], 3),
        ((1, 1), &[2.0], 1),
        ((1, 37), &[2.0], 1),
        ((45, 21), &falling[..21], 21),
    ];
    for (shape, values, k) in cases {
        println!("{shape:?}, k = {k}");
        let a = with_values::<T>(shape, values);
        check_triplets(&a, &a.csr(device).svd(&Svd::largest(k)).unwrap(), &[values, &[0.0; 6]].concat());
    }
    let a = with_values::<T>((60, 50), &falling[..20]);
    let options = Svd::largest(3);
    for found in [
        a.csc(device).svd(&options),
        a.coo(device).prepared().unwrap().svd(&options),
        a.dense_matrix(device).svd(&options),
    ] {
        check_triplets(&a, &found.unwrap(), &falling);
    }
    for scale in [1e-15, 1e15] {
        let values: Vec<f64> = falling[..20].iter().map(|value| scale * value).collect();
        let a = with_values::<T>((60, 50), &values);
        check_triplets(&a, &a.csr(device).svd(&options).unwrap(), &values);
    }
}

/// The Laplacian of so many cycles of one length, less a multiple of the identity, and its values, rising.
fn cycles<T: Real + Value>(count: usize, length: usize, shift: f64) -> (Table<T>, Vec<f64>) {
    let cell = |row: usize, col: usize| match (row + length - col % length) % length {
        _ if row / length != col / length => None,
        0 => Some(T::constant(2.0 - shift)),
        step => (step == 1 || step == length - 1).then(|| T::constant(-1.0)),
    };
    let mut values: Vec<f64> = (0..count * length)
        .map(|at| 2.0 - shift - 2.0 * (2.0 * PI * at as f64 / length as f64).cos())
        .collect();
    values.sort_by(f64::total_cmp);
    (Table::from_fn((count * length, count * length), cell), values)
}

fn check_pairs<T: Real + Value>(a: &Table<T>, found: &Eigenpairs<T>, expected: &[f64]) {
    let (values, vectors) = (wide(found.values()), columns_of(found.vectors()));
    check_values::<T>(&values, expected, 4.0);
    check_side(a, &values, [&vectors, &vectors], 4.0);
}

fn check_eigen<T: Real + Value>(device: &Device) {
    for (count, length, k) in [(1, 200, 5), (1, 7, 7), (21, 11, 25)] {
        let (a, mut values) = cycles::<T>(count, length, 0.0);
        check_pairs(&a, &a.csr(device).eigen(&Eigen::smallest(k)).unwrap(), &values);
        values.reverse();
        check_pairs(&a, &a.csr(device).eigen(&Eigen::largest(k)).unwrap(), &values);
    }
    let (a, mut values) = cycles::<T>(1, 151, 2.01);
    values.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
    check_pairs(&a, &a.csr(device).eigen(&Eigen::largest_magnitude(9)).unwrap(), &values);
}

/// The second difference, which is never stored.
struct Path(Csr<f64>);

impl Operator<f64> for Path {
    fn shape(&self) -> (usize, usize) {
        (self.0.shape().1, self.0.shape().1)
    }

    fn device(&self) -> Device {
        self.0.device()
    }

    fn apply(&self, x: DenseView<f64>, y: DenseViewMut<f64>) -> sparring::Result<()> {
        self.0.apply_adjoint(self.0.spmm(x)?.view(), y)
    }
}

fn path(device: &Device, size: usize) -> Path {
    let [plus, minus] = [1.0, -1.0].map(|value| DenseVector::filled(device, size - 1, value).unwrap());
    Path(Csr::banded(device, (size - 1, size), &[(0, &plus), (1, &minus)]).unwrap())
}

on_each_device! {
    fn singular_triplets_of_any_shape_rank_and_scale_are_found(device: &Device) {
        check_svd::<f32>(device);
        check_svd::<f64>(device);
    }

    fn every_copy_of_an_eigenvalue_is_found(device: &Device) {
        check_eigen::<f32>(device);
        check_eigen::<f64>(device);
    }

    fn the_smallest_pairs_of_a_long_path_converge_by_default(device: &Device) {
        let size = if device.is_cuda() { 3000 } else { 700 };
        let found = path(device, size).eigen(&Eigen::smallest(3)).unwrap();
        let expected = [0.0, 1.0, 2.0].map(|wave| 2.0 - 2.0 * (PI * wave / size as f64).cos());
        check_values::<f64>(&wide(found.values()), &expected, 4.0);
        assert_refused(path(device, 9).svd(&Svd::largest(1)), &["adjoint"]);
    }

    fn centering_keeps_an_axis_far_from_the_origin(device: &Device) {
        let rough = Table::<f32>::random(3, (150, 40), 0.2);
        let a = Table::from_fn(rough.shape, |row, col| match col {
            0 => Some(10_000.0 + (row % 2) as f32 * 8.0),
            1 => Some(-30_000.0 + (row % 3) as f32),
            _ => rough.get(row, col),
        });
        let cell = |row, col| f64::from(a.get(row, col).unwrap_or(0.0));
        let means: Vec<f64> = (0..40).map(|col| (0..150).map(|row| cell(row, col)).sum::<f64>() / 150.0).collect();
        let explicit = Table::from_fn(a.shape, |row, col| Some(cell(row, col) - means[col]));
        let expected = wide(explicit.dense_matrix(device).svd(&Svd::largest(4)).unwrap().values());
        let narrowed = Table::from_fn(a.shape, |row, col| explicit.get(row, col).map(|value| value as f32));
        let options = Svd::largest(4).centered();
        for found in [a.csr(device).svd(&options), a.dense_matrix(device).svd(&options)] {
            check_triplets(&narrowed, &found.unwrap(), &expected);
        }
        let variance = Centered::new(&a.csc(device)).unwrap().total_variance().unwrap();
        assert!((variance * 150.0 / dot(&explicit.dense(), &explicit.dense()) - 1.0).abs() < 1e-5);
    }

    fn a_run_repeats_to_the_bit_with_any_threads(device: &Device) {
        let rows: Vec<usize> = (0..30_000).map(|at| at / 3).collect();
        let cols: Vec<usize> = (0..30_000).map(|at| at * at % 4999 * (at % 7) / 6).collect();
        let values: Vec<f32> = (0..30_000).map(|at| 1.0 / (1 + at % 101) as f32).collect();
        let a = Csr::from_triplets(device, (10_000, 5000), &rows, &cols, &values).unwrap();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| a.svd(&Svd::largest(2).centered()).unwrap().left().to_vec().unwrap())
        });
        assert!(one == three);
    }

    fn a_run_that_is_cut_short_hands_over_what_it_has(device: &Device) {
        let a = path(device, 400);
        let error = a.eigen(&Eigen::largest(2).max_iterations(3)).unwrap_err();
        assert!(error.to_string().contains("eigen did not converge"), "{error}");
        let best = error.best::<Eigenpairs<f64>>().unwrap();
        assert!(best.residuals()[0] > 1e-3 && (3.0..4.0).contains(&wide(best.values())[0]));
        let stop = |iteration, _| if iteration < 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        assert!(matches!(a.0.svd(&Svd::largest(2).watch(&stop)), Err(Error::Cancelled)));
    }

    fn bad_input_is_refused_with_its_place(device: &Device) {
        let a = Table::<f64>::random(1, (9, 9), 0.5);
        assert_refused(a.csr(device).svd(&Svd::largest(10)), &["k is 10", "from 1 to 9"]);
        assert_refused(a.csr(device).eigen(&Eigen::largest(0)), &["k is 0"]);
        assert_refused(a.csr(device).eigen(&Eigen::largest(1)), &["not symmetric"]);
        assert_refused(a.csr(device).slice_rows(0..4).unwrap().eigen(&Eigen::largest(1)), &["square", "4 x 9"]);
        assert_refused(a.csr(device).svd(&Svd::largest(1).tolerance(f64::NAN)), &["tolerance is NaN"]);
        let bad = a.map(|row, col, value| if (row, col) == (3, 5) { f64::NAN } else { value });
        let options = Svd::largest(1);
        for found in [bad.csc(device).svd(&options), bad.coo(device).svd(&options.centered()), bad.dense_matrix(device).svd(&options)] {
            assert_refused(found, &["svd", "NaN at row 3, column 5"]);
        }
    }
}
