//! [`Passes`]. A pass goes through its blocks in strips that stay in the first cache, and does each of its steps on a
//! strip in a loop of its own. A *lane* is a position modulo [`LANES`], so each lane has one column.

use std::array;
use std::ops::Range;

use multiversion::multiversion;
use num_complex::Complex64;
use rayon::prelude::*;

use super::Cpu;
use crate::backend::passes::{
    BlockAccess, CAUSE, Formula, LAST_ITERATION, MOST_BLOCKS, Pass, Passes, REGISTERS, Registers, STOPPED_IN,
    Statement, WIDEST_BLOCK, estimate_of,
};
use crate::error::Result;
use crate::runtime::host::GRAIN;
use crate::scalar::Scalar;

pub(super) const LANES: usize = WIDEST_BLOCK;
pub(super) const STRIP: usize = 256;

/// The real and the imaginary part of a sum in each lane.
pub(super) type LaneSums = [[f64; LANES]; 2];

/// What a task has of a block.
#[derive(Default)]
enum Share<'a, T> {
    #[default]
    Nothing,
    Read(&'a [T]),
    Write(&'a mut [T]),
}

impl<'a, T> Share<'a, T> {
    fn split_off(&mut self, cells: usize) -> Self {
        match self {
            Self::Nothing => None,
            Self::Read(rest) => rest.split_off(..cells).map(Self::Read),
            Self::Write(rest) => rest.split_off_mut(..cells).map(Self::Write),
        }
        .unwrap_or_default()
    }

    #[inline(always)]
    fn strip(&self, cells: &Range<usize>) -> &[T] {
        match self {
            Self::Nothing => unreachable!("a pass has the blocks that it uses"),
            Self::Read(share) => &share[cells.clone()],
            Self::Write(share) => &share[cells.clone()],
        }
    }
}

/// A pass with its factors by lane.
struct Sweep<'a, T> {
    pass: &'a Pass,
    /// Those of each term of each update.
    factors: Vec<[T; LANES]>,
    /// Absent if all columns run.
    is_running: Option<[bool; LANES]>,
}

impl Passes for Cpu {
    fn run_pass<T: Scalar>(
        &self,
        pass: &Pass,
        blocks: &mut [BlockAccess<T>],
        registers: &mut Registers,
    ) -> Result<()> {
        let (cells, width, iteration) = (pass.cells(blocks), registers.width(), registers.iteration);
        let columns = registers.numbers.host_mut().as_chunks_mut::<REGISTERS>().0;
        let is_running: [bool; LANES] =
            array::from_fn(|lane| iteration as f64 <= columns[lane % width][LAST_ITERATION].re);
        let terms = pass.updates.iter().flat_map(|update| &update.terms);
        let by_lane =
            |&(factor, _): &(usize, _)| array::from_fn(|at| T::from_complex(columns[at % width][factor]));
        let sweep = Sweep {
            pass,
            factors: terms.map(by_lane).collect(),
            is_running: is_running.contains(&false).then_some(is_running),
        };

        let mut rest: [Share<T>; MOST_BLOCKS] = Default::default();
        for (at, block) in blocks.iter_mut().enumerate().filter(|&(at, _)| pass.uses(at)) {
            rest[at] = match block {
                BlockAccess::Read(block) => Share::Read(block.host()),
                BlockAccess::Write(block) => Share::Write(block.host_mut()),
            };
        }
        let lengths = (0..cells).step_by(GRAIN).map(|first| GRAIN.min(cells - first));
        let tasks: Vec<_> =
            lengths.map(|length| (length, rest.each_mut().map(|all| all.split_off(length)))).collect();
        let sums: Vec<_> =
            tasks.into_par_iter().map(|(length, shares)| run_task(&sweep, shares, length)).collect();

        for (column, own) in columns.iter_mut().enumerate().filter(|&(column, _)| is_running[column]) {
            for (at, dot) in pass.dots.iter().enumerate() {
                own[dot.target] = sums.iter().map(|task| column_sum(&task[at], column, width)).sum();
            }
            execute(&pass.statements, own, iteration);
        }
        Ok(())
    }
}

/// With AVX-512, the compiler would gather each lane from several groups, which is five times as slow.
#[multiversion(targets("x86_64+avx2"))]
fn run_task<T: Scalar>(sweep: &Sweep<T>, shares: [Share<T>; MOST_BLOCKS], length: usize) -> Vec<LaneSums> {
    let (mut shares, mut sums) = (shares, vec![LaneSums::default(); sweep.pass.dots.len()]);
    for first in (0..length).step_by(STRIP) {
        let cells = first..length.min(first + STRIP);
        let mut factors = sweep.factors.iter();
        for update in &sweep.pass.updates {
            let Share::Write(target) = std::mem::take(&mut shares[update.target]) else {
                unreachable!("a pass may write the blocks that it updates")
            };
            let y = &mut target[cells.clone()];
            let mut terms = update.terms.iter().map(|term| term.1).zip(&mut factors);
            let is_running = sweep.is_running.as_ref();
            let (source, own) = terms.next().expect("an update has a term");
            if source != update.target {
                map_lanes(y, shares[source].strip(&cells), is_running, |lane, _, x| own[lane] * x);
            } else {
                let (source, factor) = terms.next().expect("an update has another block");
                let x = shares[source].strip(&cells);
                map_lanes(y, x, is_running, |lane, y, x| own[lane] * y + factor[lane] * x);
            }
            for (source, factor) in terms {
                map_lanes(y, shares[source].strip(&cells), is_running, |lane, y, x| y + factor[lane] * x);
            }
            shares[update.target] = Share::Write(target);
        }
        for (dot, sums) in sweep.pass.dots.iter().zip(&mut sums) {
            add_dot(shares[dot.factors[0]].strip(&cells), shares[dot.factors[1]].strip(&cells), sums);
        }
    }
    sums
}

/// `y = formula(lane, y, x)`, in the lanes that run.
#[inline(always)]
pub(super) fn map_lanes<T: Scalar>(
    y: &mut [T],
    x: &[T],
    is_running: Option<&[bool; LANES]>,
    formula: impl Fn(usize, T, T) -> T,
) {
    let ((ys, y_rest), (xs, x_rest)) = (y.as_chunks_mut::<LANES>(), x.as_chunks::<LANES>());
    let masked = |lane: usize, y: T, x: T| {
        std::hint::select_unpredictable(is_running.is_none_or(|lanes| lanes[lane]), formula(lane, y, x), y)
    };
    for (y, x) in ys.iter_mut().zip(xs) {
        let (mut new, x) = (*y, *x);
        match is_running {
            None => (0..LANES).for_each(|lane| new[lane] = formula(lane, new[lane], x[lane])),
            Some(_) => (0..LANES).for_each(|lane| new[lane] = masked(lane, new[lane], x[lane])),
        }
        *y = new;
    }
    y_rest.iter_mut().zip(x_rest).enumerate().for_each(|(lane, (y, &x))| *y = masked(lane, *y, x));
}

/// Adds the products of the conjugates of `x` with `y`.
#[inline(always)]
pub(super) fn add_dot<T: Scalar>(x: &[T], y: &[T], sums: &mut LaneSums) {
    let add = |[re, im]: &mut LaneSums, lane: usize, x: T, y: T| {
        let (x, y) = (x.to_complex(), y.to_complex());
        re[lane] += if T::IS_COMPLEX { x.re * y.re + x.im * y.im } else { x.re * y.re };
        if T::IS_COMPLEX {
            im[lane] += x.re * y.im - x.im * y.re;
        }
    };
    let ((xs, x_rest), (ys, y_rest), mut own) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>(), *sums);
    for (x, y) in xs.iter().zip(ys) {
        (0..LANES).for_each(|lane| add(&mut own, lane, x[lane], y[lane]));
    }
    *sums = own;
    x_rest.iter().zip(y_rest).enumerate().for_each(|(lane, (&x, &y))| add(sums, lane, x, y));
}

pub(super) fn column_sum([re, im]: &LaneSums, column: usize, width: usize) -> Complex64 {
    (column..LANES).step_by(width).map(|lane| Complex64::new(re[lane], im[lane])).sum()
}

fn execute(statements: &[Statement], own: &mut [Complex64; REGISTERS], iteration: usize) {
    for &statement in statements {
        match statement {
            Statement::Assign(target, formula) => own[target] = evaluate(formula, own),
            Statement::Report(estimate) => own[estimate_of(iteration)] = own[estimate],
            Statement::StopIf { condition, cause, at_once } => {
                if own[condition].re != 0.0 && own[CAUSE].re == 0.0 {
                    own[CAUSE] = f64::from(cause).into();
                    own[STOPPED_IN] = (iteration as f64).into();
                    own[LAST_ITERATION] = own[STOPPED_IN] - f64::from(at_once);
                    if at_once {
                        return;
                    }
                }
            }
        }
    }
}

fn evaluate(formula: Formula, own: &[Complex64; REGISTERS]) -> Complex64 {
    match formula {
        Formula::Copy(a) => own[a],
        Formula::Add(a, b) => own[a] + own[b],
        Formula::Subtract(a, b) => own[a] - own[b],
        Formula::Multiply(a, b) => own[a] * own[b],
        Formula::Divide(a, b) if own[b].im == 0.0 => own[a] / own[b].re,
        Formula::Divide(a, b) => own[a].fdiv(own[b]),
        Formula::RealPart(a) => own[a].re.into(),
        Formula::Root(a) => own[a].re.sqrt().into(),
        Formula::Hypot(a, b) => own[a].norm().hypot(own[b].norm()).into(),
        Formula::AtMost(a, b) => f64::from(own[a].re <= own[b].re).into(),
        Formula::Select(condition, yes, no) => own[if own[condition].re != 0.0 { yes } else { no }],
    }
}
