//! [`PreparedProducts`]. SpMM reads the compressed rows as they are, and SpMV reads a copy of them in *windows*.
//!
//! A window is some neighboring rows, sorted by length, as in SELL-C-σ. Short rows of one length are stored [`LANES`]
//! abreast, so no branch depends on a row and no addition waits for the one before. A window's columns take 16 bits if
//! they lie close enough, and if all of its values are equal, just one is stored.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::Cpu;
use super::gemv::{store, stores_plain_sums};
use super::scratch::collect;
use super::views::CompressedView;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::gemv::{Prior, Problem};
use crate::backend::prepared::PreparedProducts;
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::data::compressed::Compressed;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

const LANES: usize = 8;

/// A window has at most this many rows, so that their sums stay in the first cache.
const MOST_ROWS: usize = 2048;

/// A window ends once it has this many entries, so that threads get even shares.
const ENOUGH_ENTRIES: usize = 1 << 16;

/// A longer row has all lanes to itself.
const LONGEST_ABREAST: usize = 64;

impl PreparedProducts for Cpu {
    fn lay_out<T: Scalar>(&self, rows: &Compressed<T>) -> Result<usize> {
        Ok(rows.plans.shared(|| windows(rows))?.iter().map(Window::bytes).sum())
    }

    fn prepared_gemv<T: Scalar, S: Semiring>(
        &self,
        rows: &Compressed<T>,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let windows = rows.plans.shared(|| windows(rows))?;
        let x = problem.x.values().host();
        assert_eq!(x.len(), rows.pattern.cols(), "x has an entry for each column");
        let mut rest = y.host_mut();
        let parts = collect(windows.iter().filter_map(|window| rest.split_off_mut(..window.rows.len())))?;
        let compute = |sums: &mut Vec<T>, (window, y): (&Window<T>, &mut [T])| {
            if stores_plain_sums(problem, prior) {
                // SAFETY: x has an entry for each column of the window's matrix.
                return unsafe { multiply(window, problem, x, y) };
            }
            sums.resize(y.len(), T::default());
            // SAFETY: as above.
            unsafe { multiply(window, problem, x, sums) };
            window
                .rows
                .clone()
                .zip(y)
                .zip(sums)
                .for_each(|((row, y), sum)| store(problem, prior, row, y, *sum));
        };
        windows.par_iter().zip(parts).for_each_init(Vec::new, compute);
        Ok(())
    }

    fn prepared_spmm<T: Scalar, S: Semiring>(
        &self,
        _: &Compressed<T>,
        problem: &SpmmProblem<T, S>,
        c: DenseViewMut<T>,
    ) -> Result<()> {
        self.spmm(problem, c)
    }
}

struct Window<T> {
    rows: Range<usize>,
    /// The rows within the window, by length.
    order: Vec<u16>,
    runs: Vec<Run>,
    /// Stored columns count from this one.
    first_column: usize,
    columns: Columns,
    /// That of each entry, or the one that all have.
    values: Vec<T>,
}

/// Rows of one length. The first `abreast` are stored in groups of [`LANES`], and the others one by one.
struct Run {
    length: u32,
    count: u16,
    abreast: u16,
}

enum Columns {
    Narrow(Vec<u16>),
    Wide(Vec<u32>),
}

fn windows<T: Scalar>(matrix: &Compressed<T>) -> Result<Vec<Window<T>>> {
    let offsets = matrix.pattern.offsets().host();
    let range_from = |first: usize| {
        let starts = &offsets[first..matrix.pattern.rows().min(first + MOST_ROWS)];
        let rows = starts.partition_point(|&start| ((start - offsets[first]) as usize) < ENOUGH_ENTRIES);
        (rows > 0).then_some(first..first + rows)
    };
    let ranges = collect(std::iter::successors(range_from(0), |last| range_from(last.end)))?;
    ranges.into_par_iter().map(|rows| Window::new(matrix, rows)).collect()
}

impl<T: Scalar> Window<T> {
    fn new(matrix: &Compressed<T>, rows: Range<usize>) -> Result<Self> {
        let view = CompressedView::new(matrix).pattern;
        let entries_of = |row: u16| view.entries(rows.start + usize::from(row));
        let mut order = collect(0..rows.len() as u16)?;
        order.sort_by_key(|&row| entries_of(row).len());

        let entries = entries_of(0).start..view.entries(rows.end - 1).end;
        let (mut runs, mut positions) = (Vec::new(), host::with_capacity::<u32>(entries.len())?);
        for run in order.chunk_by(|&one, &next| entries_of(one).len() == entries_of(next).len()) {
            let length = entries_of(run[0]).len();
            let (groups, alone) =
                if length <= LONGEST_ABREAST { run.as_chunks::<LANES>() } else { (&[][..], run) };
            for starts in groups.iter().map(|group| group.map(|row| entries_of(row).start as u32)) {
                (0..length as u32).for_each(|step| positions.extend(starts.map(|start| start + step)));
            }
            alone.iter().for_each(|&row| positions.extend(entries_of(row).map(|at| at as u32)));
            runs.push(Run {
                length: length as u32,
                count: run.len() as u16,
                abreast: (groups.len() * LANES) as u16,
            });
        }

        let (indices, values) = (matrix.pattern.indices().host(), matrix.values.host());
        let own = indices[entries.clone()].iter().copied();
        let (first, last) = (own.clone().min().unwrap_or(0), own.max().unwrap_or(0));
        let is_uniform = values[entries]
            .windows(2)
            .all(|pair| bytemuck::bytes_of(&pair[0]) == bytemuck::bytes_of(&pair[1]));
        let stored = if is_uniform { positions.len().min(1) } else { positions.len() };
        let column = |at: u32| indices[at as usize] - first;
        let columns = match u16::try_from(last - first) {
            Ok(_) => Columns::Narrow(gathered(&positions, |at| column(at) as u16)?),
            Err(_) => Columns::Wide(gathered(&positions, column)?),
        };
        let values = gathered(&positions[..stored], |at| values[at as usize])?;
        Ok(Self { rows, order, runs, first_column: first as usize, columns, values })
    }

    fn bytes(&self) -> usize {
        let columns = match &self.columns {
            Columns::Narrow(columns) => size_of_val(&columns[..]),
            Columns::Wide(columns) => size_of_val(&columns[..]),
        };
        columns + size_of_val(&self.values[..]) + size_of_val(&self.order[..]) + size_of_val(&self.runs[..])
    }

    /// Gives each row the sum of `term(at)` over its entries. `term` is asked only for the window's own.
    #[inline(always)]
    fn add_terms(&self, semiring: &impl Semiring, term: impl Fn(usize) -> T, sums: &mut [T]) {
        let zero = semiring.identity::<T>();
        let add_steps = |first: usize, steps: usize| {
            let mut lanes = [zero; LANES];
            for step in 0..steps {
                for (lane, sum) in lanes.iter_mut().enumerate() {
                    *sum = semiring.plus(*sum, term(first + step * LANES + lane));
                }
            }
            lanes
        };
        let (mut order, mut at) = (&self.order[..], 0);
        for &Run { length, count, abreast } in &self.runs {
            let (length, rows) = (length as usize, &order[..count.into()]);
            order = &order[rows.len()..];
            let (groups, alone) = rows.split_at(abreast.into());
            for group in groups.as_chunks::<LANES>().0 {
                group.iter().zip(add_steps(at, length)).for_each(|(&row, sum)| sums[usize::from(row)] = sum);
                at += LANES * length;
            }
            for &row in alone {
                let lanes = add_steps(at, length / LANES);
                let rest = (at + length - length % LANES..at + length).map(&term);
                sums[usize::from(row)] =
                    lanes.into_iter().chain(rest).fold(zero, |sum, part| semiring.plus(sum, part));
                at += length;
            }
        }
    }
}

fn gathered<I>(positions: &[u32], item: impl Fn(u32) -> I) -> Result<Vec<I>> {
    let mut items = host::with_capacity(positions.len())?;
    items.extend(positions.iter().map(|&at| item(at)));
    Ok(items)
}

/// The sum of each row of a window.
///
/// # Safety
/// `x` has an entry for each column of the window's matrix.
#[multiversion(targets("x86_64+avx2"))]
unsafe fn multiply<T: Scalar, S: Semiring>(
    window: &Window<T>,
    problem: &Problem<T, S>,
    x: &[T],
    sums: &mut [T],
) {
    let (semiring, x) = (problem.semiring, &x[window.first_column..]);
    let is_conjugated = T::IS_COMPLEX && problem.a.conjugated;
    macro_rules! add_terms {
        ($columns:ident, |$at:ident| $value:expr) => {{
            // SAFETY: the runs count the window's entries, each has a column, and that is one of x.
            let term = |$at: usize| unsafe {
                let value: T = if is_conjugated { $value.conjugate() } else { $value };
                semiring.times(value, *x.get_unchecked(*$columns.get_unchecked($at) as usize))
            };
            window.add_terms(semiring, term, sums)
        }};
    }
    match (&window.columns, &window.values[..]) {
        (Columns::Narrow(columns), &[value]) => add_terms!(columns, |at| value),
        (Columns::Wide(columns), &[value]) => add_terms!(columns, |at| value),
        (Columns::Narrow(columns), values) => add_terms!(columns, |at| *values.get_unchecked(at)),
        (Columns::Wide(columns), values) => add_terms!(columns, |at| *values.get_unchecked(at)),
    }
}
