//! Restarted GMRES. Iteration `j` of a cycle takes one product, and goes through its `j` vectors twice.

use num_complex::Complex64;

use super::hessenberg::LeastSquares;
use crate::backend::arnoldi::{Arnoldi, Hessenberg};
use crate::backend::dispatch;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::ops::operator::product;
use crate::ops::solve::cause::Cause;
use crate::ops::solve::cycle::{Cycle, Outcome};
use crate::runtime::buffer::Buffer;
use crate::scalar::{Scalar, epsilon};

pub(super) fn run<T: Scalar>(cycle: &Cycle<T>, r: DenseMatrix<T>) -> Result<Outcome<T>> {
    let (device, (rows, width)) = (r.device(), r.shape());
    let most = cycle.system.options.restart_length().min(cycle.most_iterations).min(rows);
    let (mut basis, mut hessenberg) = (vec![r], Hessenberg::new(&device, width)?);
    let mut problems: Vec<_> = (0..width).map(|_| LeastSquares::new(epsilon::<T>())).collect();
    let mut open: Vec<_> = cycle.columns().collect();
    let residuals =
        |problems: &[LeastSquares]| Vec::from_iter(problems.iter().map(|problem| problem.residual));
    let (mut iterations, mut spare) = (0, cycle.system.spare_blocks.take());
    spare.retain(|block| block.shape() == (rows, width));
    while !open.is_empty() && iterations < most {
        let steps =
            iterations..most.min(iterations + cycle.iterations_unseen(iterations, &residuals(&problems)));
        for step in steps.clone() {
            let mut next = match spare.pop() {
                Some(mut block) => cycle.a.apply(basis[step].view(), block.view_mut()).map(|()| block)?,
                None => product(cycle.a, basis[step].view())?,
            };
            dispatch!(device, |backend| backend.orthonormalize(
                &cells_of(&basis),
                &mut next.cells,
                &mut hessenberg
            ))?;
            basis.push(next);
        }
        for mut numbers in hessenberg.read(steps)? {
            open.retain(|&(column, goal)| {
                let (problem, mut shares) = (&mut problems[column], std::mem::take(&mut numbers[column]));
                let norm = shares.pop().expect("the norm comes last").re;
                problem.add(shares, norm) && problem.residual > goal.residual.max(problem.rounding_error)
            });
            iterations += 1;
            cycle.report(iterations, &residuals(&problems))?;
            if open.is_empty() {
                break;
            }
        }
    }

    let weight = |at: usize| -problems[at % width].weights.get(at / width).unwrap_or(&Complex64::ZERO);
    let weights = Vec::from_iter((0..iterations * width).map(weight));
    let mut step = DenseMatrix::zeros(&device, (rows, width))?;
    dispatch!(device, |backend| backend.subtract_combination(
        &cells_of(&basis[..iterations]),
        &weights,
        &mut step.cells
    ))?;
    spare.extend(basis.drain(1..));
    cycle.system.spare_blocks.set(spare);
    let cause = |column: usize| cycle.goals[column].map_or(Cause::Rounding, |_| problems[column].cause());
    Ok(Outcome { step, iterations, causes: (0..width).map(cause).collect() })
}

fn cells_of<T>(blocks: &[DenseMatrix<T>]) -> Vec<&Buffer<T>> {
    blocks.iter().map(|block| &block.cells).collect()
}
