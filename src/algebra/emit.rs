//! Writes a formula as the CUDA functions that `kernels/lib/exact.cuh` and `index.cuh` call.

use std::array;

use super::formula::{Columns, Formula, Operand, Pair, Row};
use super::interval::Interval;
use super::number::Number;
use super::split::{Arithmetic, FIELDS, Layout, Query, Side, Split};
use super::symbolic::{Symbol, call_with_closure, function, line};

/// Writes `namespace exact`: the formula as it is computed directly.
pub(super) fn definition<F: Formula>(formula: &F) {
    line(format_args!("constexpr bool SIMILARITY = {};", F::SIMILARITY));
    line(format_args!("namespace exact {{\nconstexpr bool UNION = {};", F::COLUMNS == Columns::Union));
    transform(formula);
    procedure("statistics", "const Of& row, N* out", || formula.statistics(&Traced));
    function("N", "distance", "const Of& pair", || formula.distance(&Traced));
    line("}");
}

/// Writes `namespace split`: the formula as it goes through the index.
pub(super) fn estimator<F: Formula>(split: &Split<F>, arithmetic: Arithmetic, layout: Layout) {
    let Layout { sums, bounded, order_field, .. } = layout;
    line(format_args!("namespace split {{\nconstexpr u32 FIELDS = {FIELDS}, SUMS = {sums};"));
    line(format_args!("constexpr u32 ORDER_FIELD = {order_field};"));
    line(format_args!("constexpr bool BOUNDED = {bounded}, FIXED_POINT = {};", arithmetic.fixed_point));
    transform(&*split.formula);
    for (name, side) in [("summarize_query", Side::Query), ("summarize_corpus", Side::Corpus)] {
        procedure(name, "const Of& row, N* out", || split.summarize(arithmetic, side, &Traced));
    }
    function("N", "bound", "const Of& row", || {
        split.bound(&Traced).unwrap_or_else(|| Symbol::constant(f64::INFINITY))
    });
    function("N", "unit", "N bound", || arithmetic.unit(Symbol::new("bound")));
    procedure("contribution", "N a, N b, N* out", || split.contribution(Symbol::new("a"), Symbol::new("b")));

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
        let transform = formula.transform(&Traced);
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
    let (lows, highs) = (items::<COUNT>(lows), items::<COUNT>(highs));
    array::from_fn(|at| Interval { low: lows[at], high: highs[at] })
}

/// The generated function's argument `row` or `pair`.
struct Traced;

impl Operand for Traced {}

impl Row<Symbol> for Traced {
    fn sum(&self, term: impl Fn(Symbol) -> Symbol) -> Symbol {
        call_with_closure("row.sum", "N x", || term(Symbol::new("x")))
    }

    fn max(&self, term: impl Fn(Symbol) -> Symbol) -> Symbol {
        call_with_closure("row.max", "N x", || term(Symbol::new("x")))
    }

    fn columns(&self) -> Symbol {
        Symbol::new("row.columns")
    }

    fn count(&self) -> Symbol {
        Symbol::new("row.count")
    }
}

impl Pair<Symbol> for Traced {
    fn sum(&self, term: impl Fn(Symbol, Symbol) -> Symbol) -> Symbol {
        call_with_closure("pair.sum", "N a, N b", || term(Symbol::new("a"), Symbol::new("b")))
    }

    fn max(&self, term: impl Fn(Symbol, Symbol) -> Symbol) -> Symbol {
        call_with_closure("pair.max", "N a, N b", || term(Symbol::new("a"), Symbol::new("b")))
    }

    fn statistics(&self) -> ([Symbol; 2], [Symbol; 2]) {
        (items("pair.a.statistics"), items("pair.b.statistics"))
    }

    fn columns(&self) -> Symbol {
        Symbol::new("pair.a.row.columns")
    }
}
