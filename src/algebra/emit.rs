//! Writes a formula as the CUDA functions that `kernels/lib/exact.cuh` and `judge.cuh` call.

use std::array;
use std::cell::Cell;

use super::formula::{Columns, Formula, Pair, Row, SealedRow};
use super::hints::Side;
use super::interval::Interval;
use super::number::Number;
use super::split::{Arithmetic, FIELDS, Layout, Split};
use super::summary::Query;
use super::symbolic::{Symbol, call_with_closure, function, line};

/// Writes `namespace exact`: the formula as it is computed directly.
pub(super) fn definition<F: Formula>(formula: &F) {
    line(format_args!("constexpr bool SIMILARITY = {};", F::SIMILARITY));
    line(format_args!("namespace exact {{\nconstexpr bool UNION = {};", F::COLUMNS == Columns::Union));
    transform(formula);
    procedure("statistics", "const Of& row, N* out", || formula.statistics(&Traced::default()));
    function("N", "distance", "const Of& pair", || formula.distance(&Traced::default()));
    line("}");
}

/// Writes `namespace split`: the formula as it goes through the index.
pub(super) fn estimator<F: Formula>(split: &Split<F>, arithmetic: Arithmetic, layout: Layout) {
    let Layout { sums, bounded, order_field, .. } = layout;
    line(format_args!("namespace split {{\nconstexpr u32 FIELDS = {FIELDS}, SUMS = {sums};"));
    line(format_args!("constexpr u32 ORDER_FIELD = {order_field};"));
    line(format_args!(
        "constexpr bool FIXED_POINT = {}, ZERO_IF_EQUAL = {}, AT_LEAST_EACH_DIFFERENCE = {};",
        arithmetic.fixed_point, split.hints.zero_if_equal, split.hints.at_least_each_difference
    ));
    transform(&*split.formula);
    for (name, side) in [("summarize_query", Side::Query), ("summarize_corpus", Side::Corpus)] {
        procedure(name, "const Of& row, N* out", || split.summarize(arithmetic, side, &Traced::default()));
    }
    function("N", "bound", "const Of& row", || {
        split.bound(&Traced::default()).unwrap_or_else(|| Symbol::constant(f64::INFINITY))
    });
    function("N", "unit", "N bound", || arithmetic.unit(Symbol::new("bound")));
    procedure("contribution", "N a, N b, N* out", || split.contribution(Symbol::new("a"), Symbol::new("b")));
    if let Some(lift) = layout.lift {
        line(format_args!("constexpr int GAIN_SIGN = {};", layout.nearer.gain_sign()));
        line(format_args!("constexpr bool LIFT_IS_EXACT = {};", lift.is_exact()));
        for (name, side) in [("lift_query", Side::Query), ("lift_corpus", Side::Corpus)] {
            function("N", name, "N value", || lift.apply(side, Symbol::new("value")));
        }
    }

    function(
        "bool",
        "assess",
        "const Of& query, const N* low, const N* high, const N* least, const N* most, N& out",
        || {
            let query = Query {
                summary: items("query.summary"),
                bound: Symbol::new("query.bound"),
                columns: Symbol::new("query.columns"),
            };
            let verdict =
                split.assess(arithmetic, bounded, &query, ranges("low", "high"), ranges("least", "most"));
            line(format_args!("out = {};", verdict.least));
            verdict.certain
        },
    );
    line("}");
}

/// Writes a function that reduces a row, and returns the transform of its values as a lambda.
fn transform(formula: &impl Formula) {
    function("auto", "transform", "const Of& row", || {
        let row = Traced::default();
        let transform = formula.transform(&row);
        row.nested.set(true);
        line("const auto of_value = [=, &p](N value) {");
        let result = transform(Symbol::new("value"));
        line(format_args!("return {result};\n}};"));
        "of_value"
    });
}

/// Writes a function that stores its results through its argument `out`.
fn procedure<const COUNT: usize>(name: &str, arguments: &str, results: impl FnOnce() -> [Symbol; COUNT]) {
    function("void", name, arguments, || {
        for (at, result) in results().into_iter().enumerate() {
            line(format_args!("out[{at}] = {result};"));
        }
        ""
    });
}

fn items<const COUNT: usize>(array: &str) -> [Symbol; COUNT] {
    array::from_fn(|at| Symbol::new(format_args!("{array}[{at}]")))
}

fn ranges<const COUNT: usize>(lows: &str, highs: &str) -> [Interval<Symbol>; COUNT] {
    let lows = items::<COUNT>(lows);
    let highs = items::<COUNT>(highs);
    array::from_fn(|at| Interval { low: lows[at], high: highs[at] })
}

/// The generated function's argument `row` or `pair`.
#[derive(Default)]
struct Traced {
    /// Whether the text being written is a term or a transform. Lanes run those on different values,
    /// so a reduction there must not wait for the others.
    nested: Cell<bool>,
}

impl Traced {
    fn method(&self, operand: &str, name: &str) -> String {
        format!("{operand}{}.{name}", if self.nested.get() { ".alone()" } else { "" })
    }

    fn reduce(&self, operand: &str, reducer: &str, arguments: &str, term: impl FnOnce() -> Symbol) -> Symbol {
        let method = self.method(operand, reducer);
        let outer = self.nested.replace(true);
        let result = call_with_closure(&method, arguments, term);
        self.nested.set(outer);
        result
    }
}

impl SealedRow for Traced {}

impl Row<Symbol> for Traced {
    fn sum(&self, term: impl Fn(Symbol) -> Symbol) -> Symbol {
        self.reduce("row", "sum", "N x", || term(Symbol::new("x")))
    }

    fn max(&self, term: impl Fn(Symbol) -> Symbol) -> Symbol {
        self.reduce("row", "max", "N x", || term(Symbol::new("x")))
    }

    fn columns(&self) -> Symbol {
        Symbol::new("row.columns")
    }

    fn count(&self) -> Symbol {
        Symbol::new(self.method("row", "count()"))
    }
}

impl Pair<Symbol> for Traced {
    fn sum(&self, term: impl Fn(Symbol, Symbol) -> Symbol) -> Symbol {
        self.reduce("pair", "sum", "N a, N b", || term(Symbol::new("a"), Symbol::new("b")))
    }

    fn max(&self, term: impl Fn(Symbol, Symbol) -> Symbol) -> Symbol {
        self.reduce("pair", "max", "N a, N b", || term(Symbol::new("a"), Symbol::new("b")))
    }

    fn statistics(&self) -> ([Symbol; 2], [Symbol; 2]) {
        (items("pair.a.statistics"), items("pair.b.statistics"))
    }

    fn columns(&self) -> Symbol {
        Symbol::new("pair.a.row.columns")
    }
}
