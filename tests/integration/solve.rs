//! Preconditioners and iterative solves, against dense factorizations in `Complex64`.

use sparring::{Complex64, Csr, DenseVector, Device, Error, Solve};

use crate::reference::{Op, assert_near, epsilon, number, widened};
use crate::support::{Table, Value, assert_refused};

const SIZE: usize = 67;

/// A random matrix whose diagonal outweighs the rest of its row. One row is full.
fn dominant<T: Value>(seed: u64, is_hermitian: bool) -> Table<T> {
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

fn right_side<T: Value>() -> Table<T> {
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

fn square<T: Value, const N: usize>(device: &Device, cells: [[Option<T>; N]; N]) -> Csr<T> {
    Table::from_fn((N, N), |row, col| cells[row][col]).csr(device)
}

on_each_device! {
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
        assert_refused(cancels.ic0(), &["ic0", "row 1", "is 0"]);
        assert_refused(square(device, [[half, half], [half, None]]).ilu0(), &["row 1", "missing"]);
        assert_refused(square(device, [[zero, half], [half, half]]).ilu0(), &["row 0", "is 0"]);
        assert_refused(square(device, [[half, None], [None, zero]]).jacobi(), &["jacobi", "row 1"]);
        assert_refused(square(device, [[half, None], [Some(1.5), half]]).ic0(), &["row 1", "is -4", "real and positive"]);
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
        assert_refused(a.slice_rows(0..2).unwrap().ilu0(), &["square", "2 x 67"]);
        assert_refused(a.solve(&DenseVector::filled(device, SIZE, f64::NAN).unwrap(), &from_x), &["b holds NaN at row 0"]);
        assert_refused(square(device, [[None, None], [Some(f64::INFINITY), None]]).ilu0(), &["inf at row 1, column 0"]);
    }
}
