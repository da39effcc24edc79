//! Everyday operations on the entries of sparse matrices. The operands share a device and a value type.

use pyo3::prelude::*;
use sparring::{Csr, Mapping, Number, Predicate, Real, Result};

use crate::data::Data;
use crate::errors::invalid;
use crate::jobs;
use crate::matrices::apply;

/// Defines a function that Python calls with a sparse matrix and more arguments, and that gives new data.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($a:ident $(, $argument:ident: $type:ty)*) $body:block)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        pub fn $name(py: Python, $a: Data $(, $argument: $type)*) -> PyResult<Data> {
            apply(py, $a, move |$a| typed!($a.is_double, {
                let $a = $a.sparse::<T>()?;
                $body.map(Data::from)
            }))
        }
    )*};
}
pub(crate) use operations;

operations! {
    fn combined(a, operation: String, b: Data) {
        let b = b.sparse::<T>()?;
        match operation.as_str() {
            "add" => a + b,
            "subtract" => a - b,
            "multiply" => a.elementwise_product(b),
            "minimum" => a.minimum(b),
            "maximum" => a.maximum(b),
            "kron" => a.kron(b),
            "masked" => a.masked(b.pattern()),
            "masked_complement" => a.masked_complement(b.pattern()),
            _ => unknown(&operation),
        }
    }

    /// A function of each stored value and a number.
    fn mapped(a, operation: String, number: f64) {
        match operation.as_str() {
            "multiply" => a.scaled(T::constant(number)),
            "divide" => a.map(Function::Divide(number)),
            "power" => a.map(Function::Power(number)),
            "minimum" => a.map(Function::Minimum(number)),
            "maximum" => a.map(Function::Maximum(number)),
            "absolute" => a.map(Function::Absolute),
            "sqrt" => a.map(Function::Root),
            "log1p" => a.map(Function::Log1p),
            "one" => a.map(Function::One),
            _ => unknown(&operation),
        }
    }

    /// The entries that are above a number, or below it.
    fn compared(a, is_above: bool, or_equal: bool, number: f64) {
        a.filtered(Comparison { is_above, or_equal, number })
    }

    fn reduced(a, operation: String, of_rows: bool) {
        match (operation.as_str(), of_rows) {
            ("sum", true) => a.row_sums(),
            ("sum", false) => a.column_sums(),
            ("min", true) => a.row_minima(),
            ("min", false) => a.column_minima(),
            ("max", true) => a.row_maxima(),
            ("max", false) => a.column_maxima(),
            _ => unknown(&operation),
        }
    }

    fn scaled_along(a, factors: Data, of_rows: bool) {
        if of_rows { a.scaled_rows(factors.vector()?) } else { a.scaled_columns(factors.vector()?) }
    }

    fn triangle(a, is_lower: bool, offset: i32) {
        if is_lower { a.lower_triangle(offset) } else { a.upper_triangle(offset) }
    }

    fn largest_in_rows(a, k: usize) { a.largest_in_rows(k) }
    fn without_zeros(a) { a.without_zeros() }
    fn values(a) { a.values() }
    fn with_values(a, values: Data) { a.with_values(values.vector::<T>()?) }
    fn diagonal(a) { a.diagonal() }
    fn to_dense(a) { a.to_dense() }
}

#[pyfunction]
pub fn total(py: Python, a: Data) -> PyResult<f64> {
    jobs::run(py, &a.device.clone(), move || typed!(a.is_double, a.sparse::<T>()?.sum().map(widened)))
}

fn widened(value: impl Real) -> f64 {
    value.into()
}

/// There is at least one diagonal.
#[pyfunction]
pub fn banded(
    py: Python,
    shape: (usize, usize),
    offsets: Vec<isize>,
    diagonals: Vec<Data>,
) -> PyResult<Data> {
    let first = diagonals
        .first()
        .cloned()
        .ok_or_else(|| crate::errors::to_python(invalid("there is no diagonal")))?;
    apply(py, first, move |first| {
        typed!(first.is_double, {
            let pair = |(offset, values): (isize, _)| Ok((offset, Data::vector::<T>(values)?));
            let diagonals: Vec<_> = offsets.into_iter().zip(&diagonals).map(pair).collect::<Result<_>>()?;
            Csr::banded(&first.device, shape, &diagonals).map(Data::from)
        })
    })
}

fn unknown<R>(operation: &str) -> Result<R> {
    Err(invalid(format!("there is no operation {operation:?}")))
}

enum Function {
    Divide(f64),
    Power(f64),
    Minimum(f64),
    Maximum(f64),
    Absolute,
    Root,
    Log1p,
    One,
}

impl Mapping for Function {
    fn apply<N: Number>(&self, value: N) -> N {
        // A comparison with NaN fails, so NaN stays, as in NumPy.
        let unless = |is_beyond, bound| N::select(is_beyond, N::parameter(bound), value);
        match *self {
            Self::Divide(divisor) => value / N::parameter(divisor),
            Self::Power(2.0) => value * value,
            Self::Power(exponent) => value.powf(N::parameter(exponent)),
            Self::Minimum(bound) => unless(N::parameter(bound).less_than(value), bound),
            Self::Maximum(bound) => unless(value.less_than(N::parameter(bound)), bound),
            Self::Absolute => value.abs(),
            Self::Root => value.sqrt(),
            Self::Log1p => value.ln_1p(),
            Self::One => N::one(),
        }
    }
}

struct Comparison {
    is_above: bool,
    or_equal: bool,
    number: f64,
}

impl Predicate for Comparison {
    fn keeps<N: Number>(&self, value: N) -> N::Condition {
        let number = N::parameter(self.number);
        let (low, high) = if self.is_above { (number, value) } else { (value, number) };
        if self.or_equal { low.at_most(high) } else { low.less_than(high) }
    }
}
