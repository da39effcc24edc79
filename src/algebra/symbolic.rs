//! A [`Number`] that writes CUDA text in place of computing.
//!
//! Each operation appends one line, `const N t7 = t5 * t6;`, to the tape of the [`trace`] that is
//! running on this thread. `N` is the generated function's template parameter, and the functions
//! that the lines call are in `kernels/lib/number.cuh`. Nothing a user wrote reaches the text but
//! the bit patterns of constants.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::number::{Internal, Number};

/// Parameters past this many are compiled in, as constants are.
const PARAMETER_SLOTS: usize = 8;

/// The values of [`Number::parameter`], in both precisions: the kernels' `Parameters`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Parameters {
    pub(crate) wide: [f64; PARAMETER_SLOTS],
    pub(crate) narrow: [f32; PARAMETER_SLOTS],
}

/// Generated CUDA functions, and the parameters to launch them with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub(crate) text: String,
    pub(crate) parameters: Parameters,
}

#[derive(Default)]
struct Tape {
    code: Code,
    variables: u32,
    parameters: usize,
}

thread_local!(static TAPE: RefCell<Tape> = RefCell::default());

/// Runs `write`, and returns the text that its calls of [`function`] and [`line`] wrote.
pub(crate) fn trace(write: impl FnOnce()) -> Code {
    let outer = SetAside(TAPE.take());
    line("#include \"lib/number.cuh\"");
    write();
    let code = TAPE.take().code;
    drop(outer);
    code
}

/// The tape of an outer trace, as a formula may itself use the library. Dropping it puts it back,
/// so a formula that catches an inner trace's panic cannot go on with that trace's text.
struct SetAside(Tape);

impl Drop for SetAside {
    fn drop(&mut self) {
        TAPE.set(std::mem::take(&mut self.0));
    }
}

/// Appends a line of text.
pub(crate) fn line(text: impl Display) {
    let text = format!("{text}\n");
    TAPE.with_borrow_mut(|tape| tape.code.text += &text);
}

/// Writes `template <class N> RETURNS NAME(const Parameters& p, ARGUMENTS) { return BODY; }`.
/// An argument of type `const Of&` may be of any class.
pub(crate) fn function<R: Display>(returns: &str, name: &str, arguments: &str, body: impl FnOnce() -> R) {
    let comma = if arguments.is_empty() { "" } else { ", " };
    line(format_args!(
        "template <class N, class Of = void> __device__ __forceinline__ {returns} {name}(const Parameters& p{comma}{arguments}) {{"
    ));
    let result = body();
    line(format_args!("return {result};\n}}"));
}

/// Writes `CALL([&](ARGUMENTS) { return BODY; })`, and names its result.
pub(crate) fn call_with_closure(call: &str, arguments: &str, body: impl FnOnce() -> Symbol) -> Symbol {
    let result = Symbol(fresh_variable());
    line(format_args!("const N {result} = {call}([&]({arguments}) {{"));
    let value = body();
    line(format_args!("return {value};\n}});"));
    result
}

fn fresh_variable() -> u32 {
    TAPE.with_borrow_mut(|tape| {
        tape.variables += 1;
        tape.variables
    })
}

/// A number in the generated text.
#[derive(Clone, Copy)]
pub struct Symbol(u32);

/// A `bool` in the generated text.
#[derive(Clone, Copy)]
pub struct Flag(u32);

macro_rules! variable {
    ($type:ident, $cuda:literal: $($trait:ident::$method:ident $operator:literal),*; $unary:ident::$apply:ident $sign:literal) => {
        impl $type {
            /// Names the value of a CUDA expression, such as an argument.
            pub(crate) fn new(expression: impl Display) -> Self {
                let variable = Self(fresh_variable());
                line(format_args!("const {} {variable} = {expression};", $cuda));
                variable
            }
        }

        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "t{}", self.0)
            }
        }

        $(impl $trait for $type {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::new(format_args!("{self} {} {other}", $operator))
            }
        })*

        impl $unary for $type {
            type Output = Self;

            fn $apply(self) -> Self {
                Self::new(format_args!("{}{self}", $sign))
            }
        }
    };
}

variable!(Symbol, "N": Add::add "+", Sub::sub "-", Mul::mul "*", Div::div "/"; Neg::neg "-");
variable!(Flag, "bool": BitAnd::bitand "&", BitOr::bitor "|"; Not::not "!");

impl Symbol {
    /// Calls a function of `number.cuh` with this number.
    fn call(self, function: &str) -> Self {
        Self::new(format_args!("number::{function}({self})"))
    }

    fn call_with(self, function: &str, other: Self) -> Self {
        Self::new(format_args!("number::{function}({self}, {other})"))
    }
}

impl Internal for Symbol {
    fn binade(self) -> Self {
        self.call("binade")
    }

    fn rough_powf(self, exponent: Self) -> Self {
        self.call_with("rough_power", exponent)
    }
}

impl Number for Symbol {
    type Condition = Flag;

    fn constant(value: f64) -> Self {
        Self::new(format_args!("N(__longlong_as_double({:#x}ull))", value.to_bits()))
    }

    fn parameter(value: f64) -> Self {
        let slot = TAPE.with_borrow_mut(|tape| {
            let Parameters { wide, narrow } = &mut tape.code.parameters;
            let known = wide[..tape.parameters].iter().position(|held| held.to_bits() == value.to_bits());
            let slot = known.or((tape.parameters < PARAMETER_SLOTS).then_some(tape.parameters))?;
            (wide[slot], narrow[slot]) = (value, value as f32);
            tape.parameters = tape.parameters.max(slot + 1);
            Some(slot)
        });
        slot.map_or_else(|| Self::constant(value), |slot| Self::new(format_args!("p.get(N(), {slot})")))
    }

    fn abs(self) -> Self {
        self.call("magnitude")
    }

    fn sqrt(self) -> Self {
        self.call("root")
    }

    fn ln(self) -> Self {
        self.call("ln")
    }

    fn ln_1p(self) -> Self {
        self.call("ln_1p")
    }

    fn exp(self) -> Self {
        self.call("exponential")
    }

    fn powf(self, exponent: Self) -> Self {
        self.call_with("power", exponent)
    }

    fn min(self, other: Self) -> Self {
        self.call_with("smaller", other)
    }

    fn max(self, other: Self) -> Self {
        self.call_with("larger", other)
    }

    fn less_than(self, other: Self) -> Flag {
        Flag::new(format_args!("{self} < {other}"))
    }

    fn at_most(self, other: Self) -> Flag {
        Flag::new(format_args!("{self} <= {other}"))
    }

    fn equals(self, other: Self) -> Flag {
        Flag::new(format_args!("{self} == {other}"))
    }

    fn select(condition: Flag, yes: Self, no: Self) -> Self {
        Self::new(format_args!("{condition} ? {yes} : {no}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled_by(factor: impl Fn() -> Symbol) -> Code {
        trace(|| function("N", "scaled", "N x", || Symbol::new("x") * factor()))
    }

    #[test]
    fn a_new_parameter_keeps_the_text_and_a_new_constant_does_not() {
        let [two, three] = [2.0, 3.0].map(|value| scaled_by(|| Symbol::parameter(value)));
        assert_eq!(two.text, three.text);
        assert_eq!((two.parameters.wide[0], three.parameters.narrow[0]), (2.0, 3.0));

        let [two, three] = [2.0, 3.0].map(|value| scaled_by(|| Symbol::constant(value)));
        assert_ne!(two.text, three.text);
    }

    #[test]
    fn a_panic_in_an_inner_trace_leaves_the_outer_text_alone() {
        let disturbed = scaled_by(|| {
            let inner = std::panic::catch_unwind(|| scaled_by(|| panic!("in the inner formula")));
            assert!(inner.is_err());
            Symbol::parameter(2.0)
        });
        assert_eq!(disturbed, scaled_by(|| Symbol::parameter(2.0)));
    }
}
