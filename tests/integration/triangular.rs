//! Solving with a triangle of a sparse matrix.

use sparring::{Csr, DenseMatrix, DenseVector, Device, Error, Triangle};

use crate::reference::{Layout, Op, number, past_any_grid};
use crate::support::{Table, Value, assert_refused};

const TRIANGLES: [Triangle; 4] = [Triangle::Lower, Triangle::Upper, Triangle::UnitLower, Triangle::UnitUpper];

/// Entries on both sides of a diagonal of powers of two, so that solutions are exact.
fn square<T: Value>(size: usize, density: f64) -> Table<T> {
    let table = Table::random(1, (size, size), density);
    let pivot = |row: usize| number([2.0, -1.0, 4.0][row % 3], 0.0);
    Table::from_fn(table.shape, |row, col| if row == col { Some(pivot(row)) } else { table.get(row, col) })
}

fn part<T: Value>(table: &Table<T>, triangle: Triangle) -> Table<T> {
    Table::from_fn(table.shape, |row, col| match triangle {
        Triangle::UnitLower | Triangle::UnitUpper if row == col => Some(number(1.0, 0.0)),
        Triangle::Lower | Triangle::UnitLower => table.get(row, col).filter(|_| col <= row),
        _ => table.get(row, col).filter(|_| col >= row),
    })
}

fn check_vectors<T: Value>(device: &Device) {
    let table = square::<T>(45, 0.15);
    for_each_format!(device, |make| {
        for triangle in TRIANGLES {
            let solver = make(&table).triangular(triangle).unwrap();
            let x = Table::full(2, (45, 1));
            let b = part(&table, triangle).times(&x).dense_vector(device);
            assert_eq!(solver.solve(&b).unwrap().to_vec().unwrap(), x.dense(), "{triangle:?}");
        }
    });
}

fn check_matrices<T: Value>(device: &Device) {
    let table = square::<T>(45, 0.15);
    for triangle in TRIANGLES {
        let solver = table.csr(device).triangular(triangle).unwrap();
        let x = Table::full(3, (45, 6));
        let b = part(&table, triangle).times(&x).dense_matrix(device);
        assert_eq!(solver.solve_matrix(&b).unwrap().to_vec().unwrap(), x.dense(), "{triangle:?}");
    }
}

fn check_adjoint<T: Value>(device: &Device) {
    let table = square::<T>(20, 0.3);
    let x = Table::full(4, (20, 1));
    let solver = table.csr(device).transpose().conjugated().unwrap().triangular(Triangle::Upper).unwrap();
    let b = Op::Adjoint.of(&part(&table, Triangle::Lower)).times(&x).dense_vector(device);
    assert_eq!(solver.solve(&b).unwrap().to_vec().unwrap(), x.dense());
}

on_each_device! {
    fn a_vector_is_solved_with_each_triangle(device: &Device) {
        for_each_type!(check_vectors(device));
    }

    fn a_matrix_is_solved_with_each_triangle(device: &Device) {
        for_each_type!(check_matrices(device));
    }

    fn an_adjoint_is_solved_through_the_transpose(device: &Device) {
        for_each_type!(check_adjoint(device));
    }

    fn one_analysis_serves_many_vectors(device: &Device) {
        let table = part(&square::<f64>(70, 0.1), Triangle::Lower);
        let solver = table.csr(device).triangular(Triangle::Lower).unwrap();
        let solutions = [5, 6, 7].map(|seed| Table::full(seed, (70, 1)));
        let sides = solutions.each_ref().map(|x| table.times(x).dense_vector(device));
        let mut outputs = [(); 3].map(|()| DenseVector::new(device, &[f64::NAN; 70]).unwrap());
        sides.iter().zip(&mut outputs).for_each(|(b, x)| solver.solve_into(b, x).unwrap());
        assert_eq!(outputs.map(|x| x.to_vec().unwrap()), solutions.map(|x| x.dense()));
    }

    fn one_solver_serves_matrices_of_any_width_and_strides(device: &Device) {
        let table = part(&square::<f32>(33, 0.1), Triangle::Upper);
        let solver = table.csr(device).triangular(Triangle::Upper).unwrap();
        let cases = Layout::ALL.map(|layout| (layout, 5)).into_iter().chain([1, 40, 0].map(|width| (Layout::Rows, width)));
        for (seed, (layout, width)) in (8..).zip(cases) {
            let x = Table::full(seed, (33, width));
            let found = solver.solve_matrix(layout.frame(&table.times(&x), device).view()).unwrap();
            assert_eq!(found.to_vec().unwrap(), x.dense(), "{layout:?}, {width} wide");
        }
    }

    fn millions_of_right_hand_sides_are_all_solved(device: &Device) {
        let table = part(&square::<f32>(3, 1.0), Triangle::Lower);
        let solver = table.csr(device).triangular(Triangle::Lower).unwrap();
        let x = Table::full(9, (3, past_any_grid(device)));
        let b = table.times(&x);
        for layout in [Layout::Rows, Layout::Columns] {
            let found = solver.solve_matrix(layout.frame(&b, device).view()).unwrap();
            assert!(found.to_vec().unwrap() == x.dense(), "{layout:?}");
        }
    }

    fn tiny_and_diagonal_matrices_are_solved(device: &Device) {
        for (size, triangle) in [0, 1, 4].into_iter().flat_map(|size| TRIANGLES.map(|triangle| (size, triangle))) {
            let table = square::<f32>(size, 0.0);
            let x = Table::full(20, (size, 1));
            let solver = table.csr(device).triangular(triangle).unwrap();
            let b = part(&table, triangle).times(&x);
            assert_eq!(solver.solve(&b.dense_vector(device)).unwrap().to_vec().unwrap(), x.dense());
            assert_eq!(solver.solve_matrix(&b.dense_matrix(device)).unwrap().to_vec().unwrap(), x.dense());
        }
    }

    fn a_zero_or_missing_diagonal_is_reported_by_row(device: &Device) {
        for (bad, cell) in [(0, None), (3, Some(0.0)), (5, None)] {
            let mut table = square::<f32>(6, 0.5);
            table.cells[bad * 7] = cell;
            let error = table.csr(device).triangular(Triangle::Lower).unwrap_err();
            assert!(matches!(error, Error::Singular { row, .. } if row == bad), "{error}");
            assert!(table.csr(device).triangular(Triangle::UnitLower).is_ok());
        }
    }

    fn wrong_shapes_are_refused(device: &Device) {
        let wide = Csr::from_triplets(device, (2, 3), &[0], &[0], &[1.0f32]).unwrap();
        assert_refused(wide.triangular(Triangle::Lower), &["square", "2 x 3"]);
        let solver = square::<f32>(2, 0.5).csr(device).triangular(Triangle::Lower).unwrap();
        assert_refused(solver.solve(&DenseVector::zeros(device, 3).unwrap()), &["2 x 2", "3 x 1"]);
        assert_refused(solver.solve_matrix(&DenseMatrix::zeros(device, (3, 4)).unwrap()), &["2 x 2", "3 x 4"]);
    }
}
