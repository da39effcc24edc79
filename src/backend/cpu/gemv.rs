//! [`VectorProduct`]. Each task owns a range of the result's rows and adds their terms in a fixed
//! order, so results do not depend on the number of threads.
//!
//! A sparse vector against compressed columns takes time that follows the entries of those columns,
//! however many rows there are. Everything else is linear in all entries.

use std::ops::Range;

use rayon::prelude::*;

use super::Cpu;
use super::spmv::{self, SHARE_OF_COLUMN, TASKS_PER_THREAD};
use super::views::{CompressedView, PatternView};
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::gemv::{Prior, Problem, VectorMask, VectorProduct};
use crate::data::operand::{AnyVector, Storage};
use crate::data::vector::SparseVector;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host::{self, GRAIN};
use crate::scalar::Scalar;

const WORD: usize = u64::BITS as usize;

/// Sorting a term's word takes about as long as looking at this many words for bits.
const WORDS_PER_TERM: usize = 16;

impl VectorProduct for Cpu {
    fn gemv_sparse<T: Scalar, S: Semiring>(&self, problem: &Problem<T, S>) -> Result<SparseVector<T>> {
        with_sums(problem, |Workspace { zero, sums, touched, .. }| {
            let words = touched_words(problem, touched)?;
            let most = words.iter().map(|&word| touched[word].count_ones() as usize).sum();
            let mut indices = host::with_capacity(most)?;
            let mut values = host::with_capacity(most)?;
            for word in words {
                let bits = &mut touched[word];
                while *bits != 0 {
                    let row = word * WORD + bits.trailing_zeros() as usize;
                    *bits &= *bits - 1;
                    let sum = std::mem::replace(&mut sums[row], *zero);
                    if allows(problem.mask, row) {
                        indices.push(row as u32);
                        values.push(scaled(problem, sum));
                    }
                }
            }
            indices.shrink_to_fit();
            values.shrink_to_fit();
            Ok(SparseVector::from_canonical(sums.len(), Buffer::from(indices), values.into()))
        })
    }

    fn gemv_dense<T: Scalar, S: Semiring>(
        &self,
        problem: &Problem<T, S>,
        prior: Prior<T>,
        y: &mut Buffer<T>,
    ) -> Result<()> {
        let semiring = problem.semiring;
        let zero = semiring.identity::<T>();
        let store = |row: usize, y: &mut T, sum: T| store(problem, prior, row, y, sum);
        let y = y.host_mut();
        if let (Storage::Compressed(matrix), AnyVector::Dense(x)) = (problem.a.storage, problem.x) {
            let is_conjugated = T::IS_COMPLEX && problem.a.conjugated;
            let times = move |a: T, x: T| semiring.times(if is_conjugated { a.conjugate() } else { a }, x);
            let (operands, algebra) = ((matrix, x.values.host()), (semiring, times));
            match (problem.a.transposed, stores_plain_sums(problem, prior)) {
                (false, true) => spmv::pull(operands, algebra, y, |_, y, sum| *y = sum),
                (false, false) => spmv::pull(operands, algebra, y, store),
                (true, true) => {
                    y.fill(zero);
                    spmv::push(operands, algebra, y);
                }
                (true, false) => {
                    let mut sums = host::tabulate(y.len(), |_| zero)?;
                    spmv::push(operands, algebra, &mut sums);
                    let rows = y.par_iter_mut().zip(sums).enumerate().with_min_len(GRAIN);
                    rows.for_each(|(row, (y, sum))| store(row, y, sum));
                }
            }
            return Ok(());
        }
        with_sums(problem, |Workspace { sums, touched, .. }| {
            touched.fill(0);
            let rows = y.par_iter_mut().zip(sums).enumerate().with_min_len(GRAIN);
            rows.for_each(|(row, (y, sum))| store(row, y, std::mem::replace(sum, zero)));
            Ok(())
        })
    }
}

/// Whether each row of a dense result is just its sum.
pub(super) fn stores_plain_sums<T: Scalar, S>(problem: &Problem<T, S>, prior: Prior<T>) -> bool {
    problem.mask.is_none() && problem.alpha.is_none() && !matches!(prior, Prior::Scaled(_))
}

/// Puts the sum of a row into a dense result.
#[inline]
pub(super) fn store<T: Scalar, S: Semiring>(
    problem: &Problem<T, S>,
    prior: Prior<T>,
    row: usize,
    y: &mut T,
    sum: T,
) {
    let semiring = problem.semiring;
    *y = match (allows(problem.mask, row), prior) {
        (true, Prior::Scaled(beta)) => semiring.plus(semiring.times(beta, *y), scaled(problem, sum)),
        (true, _) => scaled(problem, sum),
        (false, Prior::Absent) => semiring.identity(),
        (false, _) => *y,
    };
}

/// The rows of each column that `x` chooses, if it is sparse and the matrix is held by columns.
fn chosen_columns<'a, T: Scalar, S>(
    problem: &Problem<'a, T, S>,
) -> Option<impl Iterator<Item = &'a [u32]> + Clone> {
    let (Storage::Compressed(matrix), true, AnyVector::Sparse(x)) =
        (problem.a.storage, problem.a.transposed, problem.x)
    else {
        return None;
    };
    let columns = PatternView::new(&matrix.pattern);
    Some(x.indices.host().iter().map(move |&column| columns.row(column as usize)))
}

/// The words of `touched` that have a bit, rising. After a few terms, they are found from those terms.
fn touched_words<T: Scalar, S>(problem: &Problem<T, S>, touched: &[u64]) -> Result<Vec<usize>> {
    if let Some(columns) = chosen_columns(problem)
        && let terms = columns.clone().map(<[u32]>::len).sum::<usize>()
        && terms * WORDS_PER_TERM < touched.len()
    {
        let mut words = host::with_capacity(terms)?;
        words.extend(columns.flatten().map(|&row| row as usize / WORD));
        words.sort_unstable();
        words.dedup();
        return Ok(words);
    }
    let mut words = host::with_capacity(touched.len())?;
    words.extend((0..touched.len()).filter(|&word| touched[word] != 0));
    Ok(words)
}

fn scaled<T: Scalar, S: Semiring>(problem: &Problem<T, S>, sum: T) -> T {
    problem.alpha.map_or(sum, |alpha| problem.semiring.times(alpha, sum))
}

fn allows<T: Scalar>(mask: Option<VectorMask<T>>, row: usize) -> bool {
    mask.is_none_or(|VectorMask { vector, complement }| match vector {
        AnyVector::Sparse(mask) => mask.indices.host().binary_search(&(row as u32)).is_ok() != complement,
        AnyVector::Dense(mask) => (mask.values.host()[row] != T::default()) != complement,
    })
}

/// Between calls, every sum is `zero` and no row is touched.
struct Workspace<T> {
    zero: T,
    sums: Vec<T>,
    touched: Vec<u64>,
    /// A sparse `x` by index, and a bit for each index that it stores.
    spread: Vec<T>,
    present: Vec<u64>,
}

/// Adds up all terms, and lets `drain` take them out of the workspace.
fn with_sums<T: Scalar, S: Semiring, O>(
    problem: &Problem<T, S>,
    drain: impl FnOnce(&mut Workspace<T>) -> Result<O>,
) -> Result<O> {
    let rows = problem.a.shape().0;
    let zero = problem.semiring.identity::<T>();
    let create = || {
        let sums = host::zeros(rows)?;
        let touched = host::zeros(rows.div_ceil(WORD))?;
        Ok(Workspace { zero: T::default(), sums, touched, spread: Vec::new(), present: Vec::new() })
    };
    let job = |space: &mut Workspace<T>| {
        if bytemuck::bytes_of(&space.zero) != bytemuck::bytes_of(&zero) {
            space.zero = zero;
            space.sums.fill(zero);
        }
        space.accumulate(problem)?;
        drain(space)
    };
    problem.a.storage.plans().borrow(|space: &Workspace<T>| space.sums.len() == rows, create, job)
}

impl<T: Scalar> Workspace<T> {
    fn accumulate<S: Semiring>(&mut self, problem: &Problem<T, S>) -> Result<()> {
        let Problem { a, x, .. } = *problem;
        let threads = rayon::current_num_threads();
        let tasks = match (a.storage, a.transposed) {
            (_, false) => (a.nnz() / GRAIN).min(threads * TASKS_PER_THREAD),
            (Storage::Compressed(_), true) => {
                let terms =
                    chosen_columns(problem).map_or(a.nnz(), |columns| columns.map(<[u32]>::len).sum());
                (terms / GRAIN).min(terms / x.values().len().max(1) / SHARE_OF_COLUMN).min(threads)
            }
            (Storage::Coo(_), true) => 1,
        };
        let pushes = a.transposed && matches!(a.storage, Storage::Compressed(_));
        let input = match x {
            AnyVector::Sparse(x) if !pushes => {
                self.spread_out(x)?;
                Input { values: &self.spread, present: Some(&self.present) }
            }
            _ => Input { values: x.values().host(), present: None },
        };

        let words = self.touched.len().div_ceil(tasks.max(1)).max(1);
        let ranges = self.sums.par_chunks_mut(words * WORD).zip(self.touched.par_chunks_mut(words));
        ranges.enumerate().for_each(|(task, (sums, touched))| {
            let first = task * words * WORD;
            RowTask { problem, rows: first..first + sums.len(), sums, touched }.add_terms(input);
        });
        Ok(())
    }

    fn spread_out(&mut self, x: &SparseVector<T>) -> Result<()> {
        if self.spread.len() != x.len() {
            (self.spread, self.present) = (host::zeros(x.len())?, host::zeros(x.len().div_ceil(WORD))?);
        }
        self.present.fill(0);
        for (&index, &value) in x.indices.host().iter().zip(x.values.host()) {
            self.spread[index as usize] = value;
            self.present[index as usize / WORD] |= 1 << (index as usize % WORD);
        }
        Ok(())
    }
}

/// The entries of `x` by index.
#[derive(Clone, Copy)]
struct Input<'a, T> {
    values: &'a [T],
    present: Option<&'a [u64]>,
}

impl<T: Copy> Input<'_, T> {
    #[inline]
    fn get(self, index: u32) -> Option<T> {
        let index = index as usize;
        self.present
            .is_none_or(|bits| bits[index / WORD] >> (index % WORD) & 1 == 1)
            .then(|| self.values[index])
    }
}

/// Some rows of the result, and their part of the workspace.
struct RowTask<'a, T: Scalar, S> {
    problem: &'a Problem<'a, T, S>,
    rows: Range<usize>,
    sums: &'a mut [T],
    touched: &'a mut [u64],
}

impl<T: Scalar, S: Semiring> RowTask<'_, T, S> {
    fn add_terms(mut self, input: Input<T>) {
        let Problem { a, x, .. } = *self.problem;
        match (a.storage, a.transposed) {
            (Storage::Compressed(matrix), false) => self.pull(CompressedView::new(matrix), input),
            (Storage::Compressed(matrix), true) => {
                let columns = CompressedView::new(matrix);
                for (at, &factor) in input.values.iter().enumerate() {
                    let column =
                        if let AnyVector::Sparse(x) = x { x.indices.host()[at] as usize } else { at };
                    self.push(columns.row(column), factor);
                }
            }
            (Storage::Coo(matrix), transposed) => {
                let rows = matrix.entries.rows.host();
                let cols = matrix.entries.cols.host();
                let (targets, sources, entries) =
                    if transposed { (cols, rows, 0..rows.len()) } else { (rows, cols, self.own(rows)) };
                let values = matrix.entries.values.host();
                for at in entries {
                    if let Some(factor) = input.get(sources[at]) {
                        self.add(targets[at] as usize, self.term(values[at], factor));
                    }
                }
            }
        }
    }

    fn pull(&mut self, matrix: CompressedView<T>, input: Input<T>) {
        for row in self.rows.clone() {
            let (cols, values) = matrix.row(row);
            let terms = cols.iter().zip(values).filter_map(|(&col, &a)| Some(self.term(a, input.get(col)?)));
            if let Some(sum) = terms.reduce(|sum, term| self.problem.semiring.plus(sum, term)) {
                self.add(row, sum);
            }
        }
    }

    fn push(&mut self, (rows, values): (&[u32], &[T]), factor: T) {
        for at in self.own(rows) {
            self.add(rows[at] as usize, self.term(values[at], factor));
        }
    }

    /// The positions of this task's rows in a sorted list.
    #[inline]
    fn own(&self, rows: &[u32]) -> Range<usize> {
        if self.rows.len() == self.problem.a.shape().0 {
            return 0..rows.len();
        }
        let position = |bound| rows.partition_point(|&row| (row as usize) < bound);
        position(self.rows.start)..position(self.rows.end)
    }

    #[inline]
    fn term(&self, a: T, x: T) -> T {
        self.problem.semiring.times(if self.problem.a.conjugated { a.conjugate() } else { a }, x)
    }

    #[inline]
    fn add(&mut self, row: usize, term: T) {
        let at = row - self.rows.start;
        self.sums[at] = self.problem.semiring.plus(self.sums[at], term);
        self.touched[at / WORD] |= 1 << (at % WORD);
    }
}
