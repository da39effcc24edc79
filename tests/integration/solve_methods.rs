//! The later methods and preconditioners, blocks of right-hand sides, and the cases in which other libraries went wrong.

use sparring::{Complex64, Csr, DenseMatrix, DenseVector, Device, Error, Operator, Solution, Solve};

use crate::reference::{Op, epsilon, number, widened};
use crate::solve::{LAPLACIAN, SIZE, dominant, right_side, square, tridiagonal};
use crate::support::{Table, Value, assert_refused};

fn norm(entries: &[Complex64]) -> f64 {
    entries.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt()
}

/// `b - A x`, in double precision.
fn residual<T: Value>(a: &Table<T>, b: &[Complex64], x: &[Complex64]) -> Vec<Complex64> {
    let term = |row, col: usize| a.get(row, col).unwrap_or_default().widen() * x[col];
    (0..a.shape.0).map(|row| b[row] - (0..a.shape.1).map(|col| term(row, col)).sum::<Complex64>()).collect()
}

/// Solves for a block that is cut in three, with a column of zeros and one of tiny values.
fn check_block<T: Value>(device: &Device, a: &Table<T>, options: Solve<T>) {
    let (tolerance, scales) = (300.0 * epsilon::<T>(), [1.0, 0.0, 1e-20]);
    let sides = Table::<T>::full(3, (SIZE, 21))
        .map(|_, col, value| value * number(*scales.get(col).unwrap_or(&1.0), 0.0));
    let solved =
        a.csr(device).solve_matrix(&sides.dense_matrix(device), &options.tolerance(tolerance)).unwrap();
    for (column, b) in widened(&sides.transpose().dense()).chunks(SIZE).enumerate() {
        let rest = norm(&residual(a, b, &widened(&solved.x().column(column).unwrap().to_vec().unwrap())));
        assert!(rest <= 1.1 * tolerance * norm(b), "{options:?} left {rest} in column {column}");
        assert!((solved.residuals()[column] - rest).abs() <= 8.0 * epsilon::<T>() * norm(b));
    }
}

fn check_methods<T: Value>(device: &Device) {
    let (general, definite) = (dominant::<T>(2, false), dominant::<T>(2, true));
    let indefinite = definite.map(|row, col, value| if row == col && row % 2 == 0 { -value } else { value });
    let (jacobi, ilu) = (definite.csr(device).jacobi().unwrap(), general.csr(device).ilut(0.05).unwrap());
    check_block(device, &definite, Solve::cg());
    check_block(device, &definite, Solve::cg().preconditioner(&definite.csr(device).multigrid().unwrap()));
    check_block(device, &indefinite, Solve::minres());
    check_block(device, &indefinite, Solve::minres().preconditioner(&jacobi));
    for method in [Solve::bicgstab(), Solve::gmres().restart(11), Solve::lsmr()] {
        check_block(device, &general, method);
        check_block(device, &general, method.preconditioner(&ilu));
    }
}

fn check_least_squares<T: Value>(device: &Device) {
    for (shape, damping) in [((SIZE, 20), 0.0), ((SIZE, 20), 0.7), ((SIZE, 90), 0.7), ((SIZE, 90), 0.0)] {
        let (a, b) = (Table::<T>::random(4, shape, 0.3).roughened(4), right_side::<T>());
        let guess = DenseVector::filled(device, shape.1, number::<T>(1.0, 0.0)).unwrap();
        let options = Solve::lsmr().damping(damping).initial_guess(&guess).tolerance(100.0 * epsilon::<T>());
        let x =
            widened(&a.csc(device).solve(&b.dense_vector(device), &options).unwrap().x().to_vec().unwrap());
        let pull: Vec<Complex64> = x.iter().map(|x| damping * damping * x).collect();
        let gradient = residual(&Op::Adjoint.of(&a), &pull, &residual(&a, &widened(&b.dense()), &x));
        assert!(norm(&gradient) < 5000.0 * epsilon::<T>(), "{shape:?} has the gradient {}", norm(&gradient));
    }
}

/// With nothing dropped, ILUT is the inverse, even of a matrix whose diagonal is empty and whose rows differ in scale.
fn check_inverse<T: Value>(device: &Device, invert: impl Fn(&Csr<T>) -> Box<dyn Operator<T>>) {
    let source = dominant::<T>(6, false);
    let a = Table::from_fn(source.shape, |row, col| {
        let value = source.get((row + 9) % SIZE, col).filter(|_| row != col)?;
        Some(value * number(10f64.powi(row as i32 % 3), 0.0))
    });
    let (inverse, b) = (invert(&a.csr(device)), right_side::<T>());
    let mut x = DenseMatrix::zeros(device, (SIZE, 1)).unwrap();
    for op in [Op::Plain, Op::Adjoint] {
        let apply = if matches!(op, Op::Plain) { Operator::apply } else { Operator::apply_adjoint };
        apply(&inverse, b.dense_matrix(device).view(), x.view_mut()).unwrap();
        let rest = residual(&op.of(&a), &widened(&b.dense()), &widened(&x.to_vec().unwrap()));
        assert!(norm(&rest) < 5000.0 * epsilon::<T>(), "{op:?} leaves {}", norm(&rest));
    }
}

fn check_ilut<T: Value>(device: &Device) {
    check_inverse::<T>(device, |a| Box::new(a.ilut(0.0).unwrap()));
}

/// The five-point stencil, with this much coupling in one direction. A `corner` of 1 makes it singular.
fn grid(device: &Device, side: usize, coupling: f64, corner: f64) -> Csr<f64> {
    let (line, identity) =
        (tridiagonal::<f64>(device, side, LAPLACIAN, corner), Csr::identity(device, side).unwrap());
    line.kron(&identity).unwrap().add(coupling, &identity.kron(&line).unwrap(), 1.0).unwrap()
}

fn waves(device: &Device, size: usize) -> DenseVector<f64> {
    DenseVector::new(device, &Vec::from_iter((0..size).map(|at| (at as f64).sqrt().sin()))).unwrap()
}

on_each_device! {
    fn each_method_solves_a_block_of_right_sides(device: &Device) {
        for_each_type!(check_methods(device));
    }

    fn lsmr_meets_the_normal_equations(device: &Device) {
        for_each_type!(check_least_squares(device));
    }

    fn ilut_pivots(device: &Device) {
        for_each_type!(check_ilut(device));
        assert_refused(square(device, [[Some(1.0), None], [Some(2.0), None]]).ilut(1e-4), &["singular", "column 1"]);
    }

    fn ic0_shifts_the_diagonal_where_a_pivot_fails(device: &Device) {
        // Kershaw's matrix is positive definite, and its last pivot is -5.
        let [d, m, p] = [3.0, -2.0, 2.0].map(Some);
        let a = square(device, [[d, m, None, p], [m, d, m, None], [None, m, d, m], [p, None, m, d]]);
        assert!(a.solve(&waves(device, 4), &Solve::cg().preconditioner(&a.ic0().unwrap())).unwrap().iterations() <= 5);
    }

    fn multigrid_takes_few_iterations_at_any_size(device: &Device) {
        let largest = if device.is_cuda() { 700 } else { 90 };
        for (side, coupling, corner) in [(5, 1.0, 2.0), (30, 1.0, 2.0), (largest, 1.0, 2.0), (60, 1e-3, 2.0), (60, 1.0, 1.0)] {
            let a = grid(device, side, coupling, corner);
            let (b, multigrid) = (a.gemv(&waves(device, side * side)).unwrap(), a.multigrid().unwrap());
            let solved = a.solve(&b, &Solve::cg().preconditioner(&multigrid).tolerance(1e-8)).unwrap();
            assert!(solved.iterations() <= 22, "{side}, {coupling}, {corner}: {solved:?}");
        }
        let diagonal = Csr::from_diagonal(&DenseVector::filled(device, 500, -3.0).unwrap()).unwrap();
        let multigrid = diagonal.multigrid().unwrap();
        assert_eq!(diagonal.solve(&waves(device, 500), &Solve::gmres().preconditioner(&multigrid)).unwrap().iterations(), 1);
    }

    fn a_solve_repeats_to_the_bit_with_any_threads(device: &Device) {
        let (a, b) = (grid(device, 190, 1.0, 2.0), waves(device, 190 * 190));
        for method in [Solve::minres(), Solve::gmres()] {
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                let outcome = pool.install(|| a.solve(&b, &method.max_iterations(12)));
                Error::accept_best(outcome).unwrap().0.x().to_vec().unwrap()
            });
            assert!(one == three);
        }
    }

    fn easy_systems_end_at_once(device: &Device) {
        let (identity, b) = (Csr::<f64>::identity(device, 30).unwrap(), waves(device, 30));
        let line = tridiagonal::<f64>(device, 30, [-1.0, 3.0, -0.5], 3.0);
        assert_eq!(line.solve(&b, &Solve::bicgstab().preconditioner(&line.ilu0().unwrap())).unwrap().iterations(), 1);
        for method in [Solve::minres(), Solve::bicgstab(), Solve::lsmr()] {
            assert_eq!(identity.solve(&b, &method).unwrap().iterations(), 1);
            assert_eq!(identity.solve(&b, &method.initial_guess(&b)).unwrap().iterations(), 0);
        }
        let zeros = identity.slice_rows(0..9).unwrap().solve(&DenseVector::zeros(device, 9).unwrap(), &Solve::lsmr()).unwrap();
        assert_eq!(zeros.x().to_vec().unwrap(), [0.0; 30]);
        assert_eq!(identity.solve_matrix(&DenseMatrix::zeros(device, (30, 0)).unwrap(), &Solve::cg()).unwrap().x().shape(), (30, 0));
    }

    fn bicgstab_restarts_after_a_breakdown_and_else_names_it(device: &Device) {
        let [one, two] = [1.0, 2.0].map(Some);
        let first = |size| DenseVector::new(device, &[1.0, 0.0, 0.0][..size]).unwrap();
        // The second residual is orthogonal to the first.
        let lower = square(device, [[one, None, None], [one, two, None], [None, one, one]]);
        assert!(lower.solve(&first(3), &Solve::bicgstab()).unwrap().residual() < 1e-8);
        assert_refused(square(device, [[None, one], [Some(-1.0), None]]).solve(&first(2), &Solve::bicgstab()), &["broke down", "gmres"]);
    }

    fn a_system_without_a_solution_ends_with_a_finite_best_x(device: &Device) {
        let a = grid(device, 12, 1.0, 1.0);
        let b = DenseVector::new(device, &Vec::from_iter((0..144).map(|row| f64::from(row == 5)))).unwrap();
        for (method, most) in [(Solve::minres(), 1.05 / 12.0), (Solve::bicgstab(), 1.0), (Solve::cg(), 1.0)] {
            let error = a.solve(&b, &method).unwrap_err();
            assert!(error.to_string().contains("singular"), "{error}");
            assert!(error.best::<Solution<f64>>().unwrap().residual() <= most, "{error}");
        }
        assert!((a.solve(&b, &Solve::lsmr()).unwrap().residual() - 1.0 / 12.0).abs() < 1e-9);
    }

    fn a_preconditioner_that_does_not_suit_is_blamed(device: &Device) {
        let (a, b) = (grid(device, 9, 1.0, 2.0), waves(device, 81));
        let negative = a.scaled(-1.0).unwrap();
        assert_refused(a.solve(&b, &Solve::minres().preconditioner(&negative)), &["preconditioner is not positive definite"]);
        let lower = a.lower_triangle(0).unwrap().to_dense().unwrap();
        assert_refused(a.solve(&b, &Solve::cg().preconditioner(&lower).max_iterations(50)), &["preconditioner is not Hermitian"]);
        assert_refused(a.solve(&b, &Solve::cg().damping(1.0)), &["damping", "lsmr"]);
        assert_refused(a.slice_rows(0..5).unwrap().solve(&b, &Solve::gmres()), &["square", "lsmr"]);
        assert_refused(a.preconditioner("amg"), &["\"amg\"", "multigrid"]);
    }
}

#[cfg(feature = "direct")]
mod direct {
    use super::*;

    fn check_factors<T: Value>(device: &Device) {
        check_inverse::<T>(device, |a| Box::new(a.lu().unwrap()));
        let definite = dominant::<T>(2, true);
        check_block(device, &definite, Solve::refinement(&definite.coo(device).cholesky().unwrap()));
    }

    on_each_device! {
        fn factors_are_the_inverse(device: &Device) {
            for_each_type!(check_factors(device));
            let empty = Csr::<f64>::identity(device, 0).unwrap().factorized().unwrap();
            assert!(empty.solve(&DenseVector::zeros(device, 0).unwrap()).unwrap().is_empty());
        }

        fn a_matrix_without_factors_is_refused_with_the_cause(device: &Device) {
            let [one, two] = [1.0, 2.0].map(Some);
            for singular in [grid(device, 20, 0.3, 1.0), square(device, [[one, two], [one, two]]), square(device, [[one, None], [None; 2]])] {
                assert!(matches!(singular.factorized(), Err(Error::Factorization { .. })));
                assert_refused(singular.lu(), &["singular"]);
            }
            assert_refused(square(device, [[one, one, one], [one, None, None], [two, None, None]]).lu(), &["singular"]);
            assert_refused(square(device, [[two, one], [None, two]]).cholesky(), &["not Hermitian", "row 0, column 1"]);
            let indefinite = square(device, [[one, two], [two, one]]);
            assert_refused(indefinite.cholesky(), &["not positive definite", "use lu"]);
            assert_eq!(indefinite.factorized().unwrap().shape(), (2, 2));
        }

        fn factors_that_would_not_fit_are_refused(device: &Device) {
            // A full row couples all columns, so these factors could take 16 TB.
            let size = 1_000_000;
            let (rows, cols): (Vec<usize>, Vec<usize>) = (0..size).flat_map(|at| [(at, at), (0, at)]).unzip();
            let arrow = Csr::from_triplets(device, (size, size), &rows, &cols, &vec![1.0f32; 2 * size]).unwrap();
            assert!(matches!(arrow.lu(), Err(Error::OutOfMemory { .. })));
        }
    }
}
