//! Runs a [recorded](super::recorder) recurrence for one cycle.

use super::cause::Cause;
use super::cycle::{Cycle, Goal, Outcome};
use super::recorder::{Action, Factor, GRADIENT_GOAL, RESIDUAL_GOAL, Recorder, STEP, SUSPECTED, Side};
use crate::backend::dispatch;
use crate::backend::passes::{
    BlockAccess, CAUSE, LAST_ITERATION, Passes, Registers, STOPPED_IN, estimate_of,
};
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::scalar::{Scalar, epsilon};

/// A cycle at least halves its error. One that stopped at the first gain could lose that to rounding.
const LEAST_GAIN: f64 = 0.5;

/// The step is offered after so many iterations, and then each time that they have grown by half.
const FIRST_OFFER: usize = 24;

/// After so many iterations without a new lowest estimate, a test of symmetry costs little beside them.
const SUSPICIOUS_ITERATIONS: usize = 5000;

pub(super) fn run<T: Scalar>(
    method: fn(&Recorder),
    cycle: &mut Cycle<T>,
    r: DenseMatrix<T>,
) -> Result<Outcome<T>> {
    let (device, (rows, cols), width) = (r.device(), cycle.a.shape(), r.shape().1);
    let recording =
        Recorder::record(method, rows == cols, cycle.system.inner_preconditioner().is_some(), epsilon::<T>());
    let mut blocks = vec![r];
    for &side in &recording.vectors[1..] {
        blocks.push(DenseMatrix::zeros(&device, (if side == Side::Rows { rows } else { cols }, width))?);
    }
    let first_values = |goal: Goal| {
        let goals = [(RESIDUAL_GOAL, goal.residual), (GRADIENT_GOAL, goal.gradient)];
        let goals = goals.map(|(register, factor)| (register, factor.min(LEAST_GAIN).into()));
        [&recording.first_values[..], &goals].concat()
    };
    let mut registers =
        Registers::new(&device, &Vec::from_iter(cycle.goals.iter().map(|goal| goal.map(first_values))))?;
    act(&recording.start, cycle, &mut blocks, &mut registers)?;

    let (mut estimates, mut lowest, mut next_offer, mut seen) = (vec![1.0; width], (1.0, 0), FIRST_OFFER, 0);
    loop {
        for _ in 0..cycle.iterations_unseen(seen, &estimates).min(cycle.most_iterations - seen) {
            registers.iteration += 1;
            act(&recording.iteration, cycle, &mut blocks, &mut registers)?;
        }
        let columns = registers.read()?;
        let runs = |column: usize| columns[column][CAUSE].re == 0.0;
        let end = |column: usize| {
            if runs(column) { registers.iteration } else { columns[column][STOPPED_IN].re as usize }
        };
        let iterations = (0..width).map(end).max().unwrap_or(0);
        for iteration in seen + 1..=iterations {
            for (estimate, own) in estimates.iter_mut().zip(&columns) {
                if iteration as f64 <= own[LAST_ITERATION].re {
                    *estimate = own[estimate_of(iteration)].re;
                }
            }
            cycle.report(iteration, &estimates)?;
            let worst = cycle.columns().map(|(column, _)| estimates[column]).fold(0.0, f64::max);
            lowest = if worst < lowest.0 { (worst, iteration) } else { lowest };
        }
        seen = iterations;

        let asymmetry =
            if seen > lowest.1 + SUSPICIOUS_ITERATIONS { cycle.system.asymmetry()? } else { None };
        if !(0..width).any(runs) || seen == cycle.most_iterations || asymmetry.is_some() {
            let cause =
                |column: usize| match [CAUSE, SUSPECTED].map(|at| Cause::numbered(columns[column][at].re)) {
                    [Some(Cause::Rounding), _] => Cause::Rounding,
                    [end, suspected] => asymmetry.or(suspected).or(end).unwrap_or(Cause::OutOfIterations),
                };
            return Ok(Outcome {
                step: blocks.swap_remove(STEP.0),
                iterations,
                causes: (0..width).map(cause).collect(),
            });
        }
        if seen >= next_offer {
            cycle.offer(&blocks[STEP.0])?;
            next_offer = seen + seen / 2;
        }
    }
}

fn act<T: Scalar>(
    actions: &[Action],
    cycle: &Cycle<T>,
    blocks: &mut [DenseMatrix<T>],
    registers: &mut Registers,
) -> Result<()> {
    actions.iter().try_for_each(|action| match action {
        Action::Swap([one, other]) => {
            blocks.swap(one.0, other.0);
            Ok(())
        }
        Action::Multiply(factor, vectors) => {
            let [x, y] =
                blocks.get_disjoint_mut(vectors.map(|vector| vector.0)).expect("a product has two vectors");
            match (factor, cycle.system.inner_preconditioner()) {
                (Factor::Matrix, _) => cycle.a.apply(x.view(), y.view_mut()),
                (Factor::Adjoint, _) => cycle.a.apply_adjoint(x.view(), y.view_mut()),
                (Factor::Preconditioner, m) => {
                    m.expect("only then is it recorded").apply(x.view(), y.view_mut())
                }
            }
        }
        Action::Pass(pass, _) => {
            let device = blocks[0].device();
            let mut cells =
                Vec::from_iter(blocks.iter_mut().map(|block| BlockAccess::Write(&mut block.cells)));
            dispatch!(device, |backend| backend.run_pass(pass, &mut cells, registers))
        }
    })
}
