//! Records a method's recurrence, as it is written in a textbook, into products and fused
//! [passes](crate::backend::passes).
//!
//! An update joins the pass before it unless that has taken a dot or computed a number. So a method computes the factors
//! of neighboring updates before the first of them.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use num_complex::Complex64;

use super::cause::Cause;
use crate::backend::passes::{
    Dot, FIRST_FREE, Formula, HISTORY, MOST_BLOCKS, Pass, REGISTERS, Register, Statement, Update,
};

/// The factors by which the residual, or the gradient of least squares, is to fall.
pub(super) const RESIDUAL_GOAL: Register = FIRST_FREE;
pub(super) const GRADIENT_GOAL: Register = FIRST_FREE + 1;
/// A cause that does not stop the method, but is blamed if it fails.
pub(super) const SUSPECTED: Register = FIRST_FREE + 2;

/// A vector of each column, which starts as zeros.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Vector(pub(super) usize);

/// It starts as the residual, of norm 1.
pub(super) const RESIDUAL: Vector = Vector(0);
/// What is to be added to `x`.
pub(super) const STEP: Vector = Vector(1);

/// Whether a vector has an entry for each row of the matrix, or for each column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Rows,
    Columns,
}

#[derive(Clone, Copy)]
pub(super) enum Factor {
    Matrix,
    Adjoint,
    Preconditioner,
}

pub(super) enum Action {
    Multiply(Factor, [Vector; 2]),
    Swap([Vector; 2]),
    /// With the side of its vectors, if it has any.
    Pass(Pass, Option<Side>),
}

#[derive(Default)]
pub(super) struct Recording {
    pub(super) vectors: Vec<Side>,
    pub(super) first_values: Vec<(Register, Complex64)>,
    pub(super) start: Vec<Action>,
    pub(super) iteration: Vec<Action>,
    constants: Vec<(Register, f64)>,
    registers: usize,
}

pub(super) struct Recorder {
    recording: RefCell<Recording>,
    is_square: bool,
    pub(super) is_preconditioned: bool,
    /// The precision of the vectors.
    pub(super) epsilon: f64,
}

/// A number of each column, in double precision.
#[derive(Clone, Copy)]
pub(super) struct Number<'a>(&'a Recorder, Register);

impl Recorder {
    pub(super) fn record(
        method: fn(&Self),
        is_square: bool,
        is_preconditioned: bool,
        epsilon: f64,
    ) -> Recording {
        let (vectors, registers) = (vec![Side::Rows, Side::Columns], SUSPECTED + 1);
        let recording = Recording { vectors, registers, ..Recording::default() };
        let recorder = Self { recording: RefCell::new(recording), is_square, is_preconditioned, epsilon };
        method(&recorder);
        let recording = recorder.recording.into_inner();
        assert!(
            recording.vectors.len() <= MOST_BLOCKS && recording.registers <= REGISTERS - HISTORY,
            "the method fits"
        );
        recording
    }

    /// What was recorded so far is the start, and what follows is one iteration.
    pub(super) fn repeat(&self) {
        let recording = &mut *self.recording.borrow_mut();
        recording.start = std::mem::take(&mut recording.iteration);
    }

    pub(super) fn vector(&self, side: Side) -> Vector {
        let vectors = &mut self.recording.borrow_mut().vectors;
        vectors.push(side);
        Vector(vectors.len() - 1)
    }

    /// A number that has this value until it is [set](Number::set).
    pub(super) fn variable(&self, value: f64) -> Number<'_> {
        let number = self.new_number();
        self.recording.borrow_mut().first_values.push((number.1, value.into()));
        number
    }

    /// A constant.
    pub(super) fn number(&self, value: f64) -> Number<'_> {
        let known =
            self.recording.borrow().constants.iter().find(|known| known.1 == value).map(|known| known.0);
        known.map(|register| self.register(register)).unwrap_or_else(|| {
            let number = self.variable(value);
            self.recording.borrow_mut().constants.push((number.1, value));
            number
        })
    }

    pub(super) fn register(&self, register: Register) -> Number<'_> {
        Number(self, register)
    }

    pub(super) fn multiply(&self, factor: Factor, from: Vector, to: Vector) {
        self.recording.borrow_mut().iteration.push(Action::Multiply(factor, [from, to]));
    }

    pub(super) fn swap(&self, one: Vector, other: Vector) {
        self.recording.borrow_mut().iteration.push(Action::Swap([one, other]));
    }

    /// Only the first of the terms may be the vector itself.
    pub(super) fn set<const N: usize>(&self, target: Vector, terms: [(Number, Vector); N]) {
        let update =
            Update { target: target.0, terms: terms.map(|(factor, vector)| (factor.1, vector.0)).into() };
        self.in_pass(
            target,
            |pass| pass.dots.is_empty() && pass.statements.is_empty(),
            |pass| pass.updates.push(update),
        );
    }

    pub(super) fn dot(&self, conjugated: Vector, other: Vector) -> Number<'_> {
        let sum = self.new_number();
        self.in_pass(
            other,
            |_| true,
            |pass| pass.dots.push(Dot { target: sum.1, factors: [conjugated.0, other.0] }),
        );
        sum
    }

    /// Gives the estimate of the residual's norm. The iteration is the last if that has reached its goal.
    pub(super) fn report(&self, norm: Number) {
        self.state(Statement::Report(norm.1));
        self.fail_if(!norm.is_finite(), Cause::Overflow);
        self.finish_if(norm.at_most(self.register(RESIDUAL_GOAL)), Cause::Rounding);
        // From here, the rounding errors alone are as large as the first residual.
        self.fail_if(self.number(self.epsilon.recip()).at_most(norm), Cause::Divergence);
    }

    /// Makes this iteration the last.
    pub(super) fn finish_if(&self, condition: Number, cause: Cause) {
        self.state(Statement::StopIf { condition: condition.1, cause: cause as u8, at_once: false });
    }

    /// Stops before the next update.
    pub(super) fn fail_if(&self, condition: Number, cause: Cause) {
        self.state(Statement::StopIf { condition: condition.1, cause: cause as u8, at_once: true });
    }

    pub(super) fn suspect(&self, condition: Number, cause: Cause) {
        let suspected = self.register(SUSPECTED);
        suspected.set(suspected.max(condition * self.number(f64::from(cause as u8))));
    }

    fn new_number(&self) -> Number<'_> {
        let registers = &mut self.recording.borrow_mut().registers;
        *registers += 1;
        Number(self, *registers - 1)
    }

    fn compute(&self, formula: Formula) -> Number<'_> {
        let number = self.new_number();
        self.state(Statement::Assign(number.1, formula));
        number
    }

    /// A statement needs no vector, so it joins the last pass even across a product.
    fn state(&self, statement: Statement) {
        let actions = &mut self.recording.borrow_mut().iteration;
        match actions.iter_mut().rfind(|action| matches!(action, Action::Pass(..))) {
            Some(Action::Pass(pass, _)) => pass.statements.push(statement),
            _ => actions.push(Action::Pass(Pass { statements: vec![statement], ..Pass::default() }, None)),
        }
    }

    /// Adds to the last action if that is a pass over such vectors that `has_room`, and else to a new pass.
    fn in_pass(&self, vector: Vector, has_room: impl Fn(&Pass) -> bool, add: impl FnOnce(&mut Pass)) {
        let Recording { vectors, iteration, .. } = &mut *self.recording.borrow_mut();
        let side = Some(if self.is_square { Side::Rows } else { vectors[vector.0] });
        match iteration.last_mut() {
            Some(Action::Pass(pass, own)) if *own == side && has_room(pass) => add(pass),
            _ => {
                let mut pass = Pass::default();
                add(&mut pass);
                iteration.push(Action::Pass(pass, side));
            }
        }
    }
}

/// A condition is a number that is 1 or 0.
impl Number<'_> {
    pub(super) fn set(self, value: Number) {
        self.0.state(Statement::Assign(self.1, Formula::Copy(value.1)));
    }

    /// A copy, which can be set without changing this.
    pub(super) fn copy(self) -> Self {
        self.0.compute(Formula::Copy(self.1))
    }

    pub(super) fn real(self) -> Self {
        self.0.compute(Formula::RealPart(self.1))
    }

    pub(super) fn sqrt(self) -> Self {
        self.0.compute(Formula::Root(self.1))
    }

    pub(super) fn hypot(self, other: Self) -> Self {
        self.0.compute(Formula::Hypot(self.1, other.1))
    }

    pub(super) fn abs(self) -> Self {
        self.hypot(self.0.number(0.0))
    }

    pub(super) fn at_most(self, other: Self) -> Self {
        self.0.compute(Formula::AtMost(self.1, other.1))
    }

    pub(super) fn max(self, other: Self) -> Self {
        self.0.compute(Formula::Select(self.at_most(other).1, other.1, self.1))
    }

    pub(super) fn is_finite(self) -> Self {
        self.abs().at_most(self.0.number(f64::MAX))
    }

    /// The quotient by a real number, or 0 if that is 0.
    pub(super) fn over_nonzero(self, divisor: Self) -> Self {
        self.0.compute(Formula::Select(divisor.1, (self / divisor).1, divisor.1))
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $formula:ident),*) => {$(
        impl $trait for Number<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.0.compute(Formula::$formula(self.1, other.1))
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.0.number(0.0) - self
    }
}

impl Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.at_most(self.0.number(0.0))
    }
}
