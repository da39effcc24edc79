//! [`Passes`]: `kernels/pass.cu`, after a prelude that spells out one pass.

use num_complex::Complex64;

use super::Cuda;
use super::tuning::{LOADS, REDUCTION_BLOCK, REDUCTION_BLOCKS_PER_MULTIPROCESSOR};
use crate::backend::passes::{
    BlockAccess, CAUSE, Formula, HISTORY, LAST_ITERATION, MOST_BLOCKS, Pass, Passes, REGISTERS, Registers,
    STOPPED_IN, Statement, WIDEST_BLOCK,
};
use crate::error::Result;
use crate::runtime::cuda::kernels::pass::{PassCu, RUN_PASS};
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, Session, Source, constants, define, twin};
use crate::scalar::Scalar;

/// The most sums that one kernel takes of each column.
pub(super) const MOST_SUMS: usize = 2 * MOST_BLOCKS;

twin! {
    /// `Blocks` of `columns.cuh`.
    pub(super) struct RawBlocks<'a, T> as Blocks {
        pub(super) at: [Ptr<'a, T>; MOST_BLOCKS],
    }
}

twin! {
    /// `Reduction` of `columns.cuh`.
    pub(super) struct RawReduction<'a> as Reduction {
        parts: Ptr<'a, Complex64>,
        finished_blocks: Ptr<'a, u32>,
    }
}

/// Room for the sums over the columns of blocks.
pub(super) struct Reduction {
    parts: GpuBuffer<Complex64>,
    finished_blocks: GpuBuffer<u32>,
}

impl Reduction {
    pub(super) fn new(session: &Session) -> Result<Self> {
        let parts = session.alloc(MOST_SUMS * WIDEST_BLOCK * Self::most_blocks(session))?;
        Ok(Self { parts, finished_blocks: session.zeros(1)? })
    }

    fn most_blocks(session: &Session) -> usize {
        REDUCTION_BLOCKS_PER_MULTIPROCESSOR * session.gpu.limits.multiprocessors
    }

    /// A grid that it has room for, and that has threads for so many items.
    pub(super) fn grid(session: &Session, items: usize) -> Grid {
        Grid::new(items.div_ceil(REDUCTION_BLOCK).clamp(1, Self::most_blocks(session)), REDUCTION_BLOCK)
    }

    pub(super) fn raw<'a>(&'a mut self, session: &'a Session) -> Result<RawReduction<'a>> {
        let (parts, finished_blocks) =
            (session.write(&mut self.parts)?, session.write(&mut self.finished_blocks)?);
        Ok(RawReduction { parts, finished_blocks })
    }
}

impl Passes for Cuda {
    fn run_pass<T: Scalar>(
        &self,
        pass: &Pass,
        blocks: &mut [BlockAccess<T>],
        registers: &mut Registers,
    ) -> Result<()> {
        let program = *pass.plans.shared(|| self.program(&source::<T>(pass)))?;
        let (cells, width, iteration) =
            (pass.cells(blocks), registers.width() as u32, registers.iteration as u64);
        let mut raw = RawBlocks { at: [Ptr::NULL; MOST_BLOCKS] };
        for (at, block) in blocks.iter_mut().enumerate().filter(|&(at, _)| pass.uses(at)) {
            raw.at[at] = match (block, pass.writes(at)) {
                (BlockAccess::Write(block), true) => self.write(block.gpu_mut())?,
                (block, false) => self.read(BlockAccess::cells(block).gpu())?,
                (BlockAccess::Read(_), true) => unreachable!("a pass may write the blocks that it updates"),
            };
        }
        let launch = |room: &mut Reduction| {
            let arguments =
                (raw, cells as u64, width, iteration, registers.numbers.gpu_mut(), room.raw(self)?);
            // SAFETY: each block that the pass uses has that many cells, each column has its registers, and the room
            // suits the grid.
            unsafe { self.launch(program, RUN_PASS, Reduction::grid(self, cells.div_ceil(LOADS)), arguments) }
        };
        registers.plans.borrow(|_| true, || Reduction::new(self), launch)
    }
}

pub(super) fn source<T: Scalar>(pass: &Pass) -> Source<PassCu, T> {
    let blocks = |is_wanted: &dyn Fn(usize) -> bool, text: fn(usize) -> String| -> String {
        (0..MOST_BLOCKS).filter(|&at| is_wanted(at)).map(text).collect()
    };
    let is_read = |at: usize| {
        let first =
            pass.updates.iter().find(|update| update.target == at || update.terms.iter().any(|t| t.1 == at));
        first.map_or(pass.uses(at), |update| update.terms.iter().any(|term| term.1 == at))
    };
    let loads = blocks(&is_read, |at| format!("x[{at}] = blocks.at[{at}][i]; "));
    let stores = blocks(&|at| pass.writes(at), |at| format!("blocks.at[{at}][i] = x[{at}]; "));

    let (mut factors, mut updates, mut finish) = (Vec::new(), String::new(), String::new());
    for update in &pass.updates {
        let term = |&(factor, block): &(usize, usize)| {
            factors.push(format!("narrowed(own[{factor}]), "));
            format!("factors.at[{}] * x[{block}]", factors.len() - 1)
        };
        updates += &format!(
            "x[{}] = {};\n",
            update.target,
            Vec::from_iter(update.terms.iter().map(term)).join(" + ")
        );
    }
    for (at, dot) in pass.dots.iter().enumerate() {
        updates +=
            &format!("sums[{at}] = sums[{at}] + inner(x[{}], x[{}]);\n", dot.factors[0], dot.factors[1]);
        finish += &format!("own[{}] = sums[{at}];\n", dot.target);
    }
    finish.extend(pass.statements.iter().map(statement_text));

    let numbers =
        define(&[("DOTS", pass.dots.len()), ("HAS_STATEMENTS", (!pass.statements.is_empty()).into())]);
    let (count, factors) = (factors.len() + 1, factors.concat());
    Source::with_values(&format!(
        "#include \"lib/registers.cuh\"\n{numbers}\
         struct Factors {{ Value at[{count}]; __device__ Factors(const Wide* own) : at{{{factors}Value(0)}} {{}} }};\n\
         struct Items {{\n\
         Value x[MOST_BLOCKS];\n\
         __device__ void load(const Blocks& blocks, u64 i) {{ {loads}}}\n\
         __device__ void update(const Factors& factors, Sum* sums) {{\n{updates}}}\n\
         __device__ void store(const Blocks& blocks, u64 i) const {{ {stores}}}\n}};\n\
         __device__ inline void finish(Wide* own, const Sum* sums, u64 iteration) {{\n{finish}}}\n"
    ))
    .with(constants![
        WIDEST_BLOCK,
        MOST_BLOCKS,
        MOST_SUMS,
        REGISTERS,
        HISTORY,
        CAUSE,
        STOPPED_IN,
        LAST_ITERATION,
        LOADS,
        REDUCTION_BLOCK
    ])
}

fn statement_text(statement: &Statement) -> String {
    match *statement {
        Statement::Assign(target, formula) => format!("own[{target}] = {};\n", formula_text(formula)),
        Statement::Report(estimate) => {
            format!("own[REGISTERS - HISTORY + iteration % HISTORY] = own[{estimate}];\n")
        }
        Statement::StopIf { condition, cause, at_once } => {
            format!("if (stop_if(own, own[{condition}], {cause}, {at_once}, iteration)) return;\n")
        }
    }
}

fn formula_text(formula: Formula) -> String {
    match formula {
        Formula::Copy(a) => format!("own[{a}]"),
        Formula::Add(a, b) => format!("own[{a}] + own[{b}]"),
        Formula::Subtract(a, b) => format!("own[{a}] - own[{b}]"),
        Formula::Multiply(a, b) => format!("own[{a}] * own[{b}]"),
        Formula::Divide(a, b) => format!("divide(own[{a}], own[{b}])"),
        Formula::RealPart(a) => format!("own[{a}].re"),
        Formula::Root(a) => format!("sqrt(own[{a}].re)"),
        Formula::Hypot(a, b) => format!("hypot(magnitude(own[{a}]), magnitude(own[{b}]))"),
        Formula::AtMost(a, b) => format!("double(own[{a}].re <= own[{b}].re)"),
        Formula::Select(condition, yes, no) => format!("own[{condition}].re != 0 ? own[{yes}] : own[{no}]"),
    }
}

/// A pass with every kind of step, for the catalog.
#[cfg(test)]
pub(super) fn sample() -> Pass {
    use crate::backend::passes::{Dot, Update};
    use Formula::*;
    let formulas = [Add, Subtract, Multiply, Divide, Hypot, AtMost].map(|formula| formula(3, 4));
    let formulas = formulas.into_iter().chain([Copy(3), RealPart(3), Root(3), Select(3, 4, 5)]);
    let others = [Statement::Report(5), Statement::StopIf { condition: 5, cause: 1, at_once: true }];
    Pass {
        updates: vec![Update { target: 0, terms: vec![(3, 0), (4, 1)] }],
        dots: vec![Dot { target: 5, factors: [0, 2] }],
        statements: formulas.map(|formula| Statement::Assign(6, formula)).chain(others).collect(),
        ..Pass::default()
    }
}
