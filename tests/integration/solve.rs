//! Preconditioners and iterative solves, against dense factorizations in `Complex64`.

use std::ops::ControlFlow;
use std::sync::Mutex;

use sparring::{Complex64, Csr, DenseVector, Device, Error, Solution, Solve};

use crate::reference::{Op, assert_near, epsilon, number, widened};
use crate::support::{Table, Value, assert_refused};

pub const SIZE: usize = 67;

/// A random matrix whose diagonal outweighs the rest of its row. One row is full.
pub fn dominant<T: Value>(seed: u64, is_hermitian: bool) -> Table<T> {
    let mut rest = Table::<T>::random(seed, (SIZE, SIZE), 0.08).roughened(seed);
    if is_hermitian {
        rest = rest.plus(number(1.0, 0.0), &Op::Adjoint.of(&rest), number(1.0, 0.0));
    }
    let weight =
        |row| (0..SIZE).filter_map(|col| rest.get(row, col)).map(|value| value.widen().norm()).sum::<f64>();
    let turn = if is_hermitian { 0.0 } else { 0.3 };
    Table::from_fn(rest.shape, |row, col| {
        if row == col { Some(number(0.2 + weight(row), turn)) } else { rest.get(row, col) }
    })
}

pub fn right_side<T: Value>() -> Table<T> {
    Table::column(9, SIZE, 1.0).roughened(9)
}

/// `L U z` for Doolittle's factors, with every entry outside the matrix's pattern dropped. For a Hermitian
/// matrix, `cholesky` makes them `G` and its adjoint instead.
fn times_factors<T: Value>(a: &Table<T>, cholesky: bool, z: &[T]) -> Vec<Complex64> {
    let mut lower = vec![vec![Complex64::ZERO; SIZE]; SIZE];
    let mut upper = lower.clone();
    for (row, col, value) in
        (0..SIZE * SIZE).filter_map(|at| Some((at / SIZE, at % SIZE, a.cells[at]?.widen())))
    {
        let rest = value - (0..row.min(col)).map(|k| lower[row][k] * upper[k][col]).sum::<Complex64>();
        if cholesky && col <= row {
            lower[row][col] = if col == row { rest.sqrt() } else { rest / lower[col][col] };
            upper[col][row] = lower[row][col].conj();
        } else if col < row {
            lower[row][col] = rest / upper[col][col];
        } else if !cholesky {
            (lower[row][row], upper[row][col]) = (Complex64::ONE, rest);
        }
    }
    let times = |matrix: &[Vec<Complex64>], x: &[Complex64]| -> Vec<Complex64> {
        matrix.iter().map(|row| row.iter().zip(x).map(|(a, x)| a * x).sum()).collect()
    };
    times(&lower, &times(&upper, &widened(z)))
}

fn check_preconditioners<T: Value>(device: &Device) {
    let r = right_side::<T>();
    let vector = r.dense_vector(device);
    let [general, hermitian] = [false, true].map(|is_hermitian| dominant::<T>(1, is_hermitian));
    let z = general.csc(device).ilu0().unwrap().solve(&vector).unwrap().to_vec().unwrap();
    assert_near(&r.dense(), &times_factors(&general, false, &z), 16.0);

    let lower = hermitian.coo(device).lower_triangle(0).unwrap();
    let z = lower.ic0().unwrap().solve(&vector).unwrap().to_vec().unwrap();
    assert_near(&r.dense(), &times_factors(&hermitian, true, &z), 16.0);

    let z = general.csr(device).jacobi().unwrap().solve(&vector).unwrap().to_vec().unwrap();
    let diagonal = Table::from_fn(general.shape, |row, col| general.get(row, col).filter(|_| row == col));
    assert_near(&r.dense(), &times_factors(&diagonal, false, &z), 4.0);
}

fn check_solves<T: Value>(device: &Device) {
    let tolerance = 200.0 * epsilon::<T>();
    for (method, is_hermitian) in
        [(Solve::cg(), true), (Solve::gmres(), false), (Solve::gmres().restart(3), false)]
    {
        let table = dominant::<T>(2, is_hermitian);
        let a = table.csr(device);
        let factor = if is_hermitian { a.ic0() } else { a.ilu0() }.unwrap();
        let jacobi = a.jacobi().unwrap();
        // The squares of the second right side underflow in single precision.
        for scale in [1.0, 1e-25] {
            let b = right_side::<T>().map(|_, _, value| value * number(scale, 0.0));
            let iterations =
                [method, method.preconditioner(&jacobi), method.preconditioner(&factor)].map(|options| {
                    let solved = a.solve(&b.dense_vector(device), &options.tolerance(tolerance)).unwrap();
                    let x = widened(&solved.x().to_vec().unwrap());
                    let image = |row| {
                        (0..SIZE)
                            .map(|col| table.get(row, col).unwrap_or_default().widen() * x[col])
                            .sum::<Complex64>()
                    };
                    let norm = |entry: &dyn Fn(usize) -> Complex64| {
                        (0..SIZE).map(|row| entry(row).norm_sqr()).sum::<f64>().sqrt()
                    };
                    let residual = norm(&|row| b.dense()[row].widen() - image(row))
                        / norm(&|row| b.dense()[row].widen());
                    assert!(solved.relative_residual() <= tolerance);
                    assert!(
                        (solved.relative_residual() - residual).abs() < 8.0 * epsilon::<T>(),
                        "{solved:?}, {residual}"
                    );
                    solved.iterations()
                });
            assert!(iterations[2] < iterations[1] && iterations[1] < iterations[0], "{iterations:?}");
        }
    }
}

pub fn square<T: Value, const N: usize>(device: &Device, cells: [[Option<T>; N]; N]) -> Csr<T> {
    Table::from_fn((N, N), |row, col| cells[row][col]).csr(device)
}

/// A matrix with constant diagonals, but for the two corners.
pub fn tridiagonal<T: Value>(
    device: &Device,
    size: usize,
    [below, middle, above]: [f64; 3],
    corner: f64,
) -> Csr<T> {
    let cells =
        (0..size).flat_map(|row| (row.saturating_sub(1)..size.min(row + 2)).map(move |col| (row, col)));
    let (rows, cols): (Vec<usize>, Vec<usize>) = cells.unzip();
    let value = |(&row, &col): (&usize, &usize)| match col + 1 - row {
        1 if row == 0 || row == size - 1 => corner,
        diagonal => [below, middle, above][diagonal],
    };
    let values: Vec<T> = rows.iter().zip(&cols).map(|cell| number(value(cell), 0.0)).collect();
    Csr::from_triplets(device, (size, size), &rows, &cols, &values).unwrap()
}

pub const LAPLACIAN: [f64; 3] = [-1.0, 2.0, -1.0];

/// The rows of this Laplacian sum to 0, so no `x` has a residual below the mean of `b`.
fn check_singular_system<T: Value>(device: &Device, size: usize) {
    let a = tridiagonal::<T>(device, size, LAPLACIAN, 1.0);
    let b: Vec<T> = (0..size).map(|row| number(if row == 0 { 1.0 } else { 0.0 }, 0.0)).collect();
    let b = DenseVector::new(device, &b).unwrap();
    for (method, most) in [(Solve::gmres(), 1.01 / (size as f64).sqrt()), (Solve::cg(), 1.0)] {
        let error = a.solve(&b, &method).unwrap_err();
        assert!(error.to_string().contains("singular"), "{error}");
        let best = error.best::<Solution<T>>().unwrap();
        let mut r = a.gemv(best.x()).unwrap();
        r.axpy(number(-1.0, 0.0), &b).unwrap();
        let residual: f64 = r.norm().unwrap().into();
        assert!(residual <= most && (residual - best.residual()).abs() < 1e-3, "{residual}, {error}");
    }
}

fn check_singular_systems<T: Value>(device: &Device) {
    [8, 40].into_iter().for_each(|size| check_singular_system::<T>(device, size));
}

on_each_device! {
    fn a_singular_system_hands_over_its_best_x(device: &Device) {
        for_each_type!(check_singular_systems(device));
    }

    fn a_failure_names_the_cause_that_was_seen(device: &Device) {
        let ones = |size| DenseVector::filled(device, size, 1.0f64).unwrap();
        let unsymmetric = tridiagonal(device, 3, [0.0, 2.0, 5.0], 2.0);
        assert_refused(unsymmetric.solve(&ones(3), &Solve::cg()), &["not Hermitian", "gmres"]);
        let indefinite = square(device, [[Some(1.0), None], [None, Some(-1.0)]]);
        assert_refused(indefinite.solve(&ones(2), &Solve::cg()), &["indefinite"]);
        let rotation = square(device, [[None, Some(1.0)], [Some(-1.0), None]]);
        assert_refused(rotation.solve(&ones(2), &Solve::gmres().restart(1)), &["stagnates"]);

        let a = tridiagonal(device, 200, LAPLACIAN, 2.0);
        let jacobi = a.jacobi().unwrap();
        let error = a.solve(&ones(200), &Solve::cg().preconditioner(&jacobi).max_iterations(5)).unwrap_err();
        assert!(error.to_string().ends_with("allow more"), "{error}");
        assert!(error.best::<Solution<f64>>().unwrap().relative_residual() < 1.0);
    }

    fn single_precision_takes_the_iterations_of_double(device: &Device) {
        fn iterations<T: Value>(device: &Device, diagonals: [f64; 3]) -> usize {
            let b = DenseVector::filled(device, 100_000, number::<T>(1.0, 0.0)).unwrap();
            let a = tridiagonal(device, b.len(), diagonals, diagonals[1]);
            a.solve(&b, &Solve::gmres().tolerance(1e-5)).unwrap().iterations()
        }
        for diagonals in [[0.0, 3.0, 0.0], [-1.0, 4.0, -1.0]] {
            assert!(iterations::<f32>(device, diagonals) <= iterations::<f64>(device, diagonals) + 1);
        }
    }

    fn the_defaults_solve_slow_and_ill_conditioned_systems(device: &Device) {
        let ones = DenseVector::filled(device, 100, 1.0f64).unwrap();
        let slow = tridiagonal(device, 100, LAPLACIAN, 2.0).solve(&ones, &Solve::gmres()).unwrap();
        assert!(slow.relative_residual() <= 1e-8 && (slow.x().to_vec().unwrap()[0] - 50.0).abs() < 1e-4);

        // With a condition number of 4e10, rounding alone leaves a residual far above 1e-8.
        let a = tridiagonal(device, 100, [-1.0, 2.0 + 1e-10, -1.0], 1.0 + 1e-10);
        let b: Vec<f64> = (0..100).map(|row| 1.0 + f64::from(row).sin()).collect();
        let b = DenseVector::new(device, &b).unwrap();
        assert!(a.solve(&b, &Solve::cg()).unwrap().relative_residual() <= 1e-5);
        assert_refused(a.solve(&b, &Solve::cg().tolerance(1e-8)), &["did not converge"]);
    }

    fn a_watcher_sees_each_iteration_and_can_stop_the_solve(device: &Device) {
        let a = dominant::<f64>(5, true).csr(device);
        let b = right_side().dense_vector(device);
        for method in [Solve::cg(), Solve::gmres().restart(3)] {
            let seen = Mutex::new(Vec::new());
            let record = |iteration, residual| {
                seen.lock().unwrap().push((iteration, residual));
                ControlFlow::Continue(())
            };
            let solved = a.solve(&b, &method.watch(&record)).unwrap();
            let seen = seen.lock().unwrap();
            assert!(seen.iter().map(|&(iteration, _)| iteration).eq(1..=solved.iterations()));
            assert!((seen[seen.len() - 1].1 / solved.relative_residual() - 1.0).abs() < 1e-3);

            let stop = |iteration, _| if iteration < 5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
            assert!(matches!(a.solve(&b, &method.watch(&stop)), Err(Error::Cancelled)));
        }
    }

    fn preconditioners_invert_the_textbooks_factors(device: &Device) {
        for_each_type!(check_preconditioners(device));
    }

    fn solves_reach_the_tolerance_and_report_the_true_residual(device: &Device) {
        for_each_type!(check_solves(device));
    }

    fn a_vector_of_many_blocks_is_solved(device: &Device) {
        let size = if device.is_cuda() { 700_001 } else { 40_001 };
        let entries: Vec<f64> = (0..size).map(|at| 0.7 + (at % 3) as f64).collect();
        let b = DenseVector::new(device, &entries).unwrap();
        let solved = Csr::from_diagonal(&b).unwrap().solve(&b, &Solve::cg()).unwrap();
        assert_eq!(solved.iterations(), 3);
        assert!(solved.x().to_vec().unwrap().iter().all(|x| (x - 1.0).abs() < 1e-9));
    }

    fn a_bad_pivot_is_an_error_with_its_row(device: &Device) {
        let [half, zero] = [Some(0.5), Some(0.0)];
        let cancels = square(device, [[half, half, None], [half, half, half], [None, half, half]]);
        assert!(matches!(cancels.ilu0(), Err(Error::Pivot { row: 1, .. })));
        assert_refused(square(device, [[half, half], [half, None]]).ilu0(), &["row 1", "missing"]);
        assert_refused(square(device, [[zero, half], [half, half]]).ilu0(), &["row 0", "is 0"]);
        assert_refused(square(device, [[half, None], [None, zero]]).jacobi(), &["jacobi", "row 1"]);
        assert_refused(square(device, [[half, None], [Some(1.5), half]]).ic0(), &["ic0", "row 1", "not positive definite"]);
        let turned = [[Some(Complex64::ONE), None], [None, Some(Complex64::new(2.0, 0.01))]];
        assert_refused(square(device, turned).ic0(), &["row 1", "2+0.01i"]);
    }

    fn failing_to_converge_is_never_success(device: &Device) {
        let a = dominant::<f32>(3, true).csr(device);
        let b = right_side().dense_vector(device);
        let singular = square(device, [[Some(0.5f32), None], [None, None]]);
        let ones = DenseVector::filled(device, 2, 1.0).unwrap();
        for method in [Solve::cg(), Solve::gmres()] {
            assert!(matches!(a.solve(&b, &method.max_iterations(2)), Err(Error::NotConverged { iterations: 2, .. })));
            assert_refused(a.solve(&b, &method.tolerance(1e-12)), &["did not converge", "past this precision"]);
            assert_refused(singular.solve(&ones, &method), &["did not converge"]);
        }
    }

    fn easy_systems_take_no_iteration_and_bad_ones_are_refused(device: &Device) {
        let a = dominant::<f64>(4, true).csr(device);
        let b = right_side().dense_vector(device);
        let x = a.solve(&b, &Solve::cg()).unwrap().into_x();
        let from_x = Solve::gmres().initial_guess(&x);
        assert_eq!(a.solve(&b, &from_x).unwrap().iterations(), 0);
        assert_eq!(a.solve(&DenseVector::zeros(device, SIZE).unwrap(), &from_x).unwrap().x().norm().unwrap(), 0.0);
        let empty = Csr::<f64>::identity(device, 0).unwrap();
        let nothing = DenseVector::zeros(device, 0).unwrap();
        assert!(empty.solve(&nothing, &Solve::cg().preconditioner(&empty.ic0().unwrap())).unwrap().x().is_empty());

        assert_refused(a.solve(&nothing, &from_x), &["67 x 67 and 0 x 1"]);
        assert_refused(a.solve(&b, &from_x.preconditioner(&empty.jacobi().unwrap())), &["preconditioner"]);
        assert_refused(a.solve(&b, &from_x.tolerance(f64::NAN)), &["tolerance is NaN"]);
        assert_refused(a.solve(&b, &from_x.restart(0)), &["restart"]);
        assert_refused(a.solve(&b, &Solve::cg().restart(5)), &["restart", "cg"]);
        assert_refused(a.slice_rows(0..2).unwrap().ilu0(), &["square", "2 x 67"]);
        assert_refused(a.solve(&DenseVector::filled(device, SIZE, f64::NAN).unwrap(), &from_x), &["b holds NaN at row 0"]);
        assert_refused(square(device, [[None, None], [Some(f64::INFINITY), None]]).ilu0(), &["inf at row 1, column 0"]);
    }
}
