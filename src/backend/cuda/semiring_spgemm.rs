//! Our own SpGEMM, for masks and semirings: `kernels/spgemm.cu`.

use super::Cuda;
use super::primitives::exclusive_sum;
use super::product_options::OptionalFactor;
use super::selection::measure_rows;
use super::semiring::semiring_program;
use super::structure::marked_positions;
use super::tuning::{TEAM, TERMS_AT_ONCE};
use crate::algebra::semiring::Semiring;
use crate::algebra::symbolic::Code;
use crate::backend::multiplication::Multiplication;
use crate::backend::structure::{Canonical, Indices, Structure};
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::spgemm::{ADD_RUNS, LIST_TERMS, PRODUCTS_AT, SpgemmCu};
use crate::runtime::cuda::{Grid, Ptr, Source, constants, twin};
use crate::scalar::Scalar;

pub(super) fn source<T: Scalar>(semiring: &Code) -> Source<SpgemmCu, T> {
    Source::with_values(&semiring.text).with(constants![TEAM])
}

twin! {
    /// `Terms` of `spgemm.cu`.
    pub(super) struct RawTerms<'a, T> as Terms {
        rows: Ptr<'a, u32>,
        cols: Ptr<'a, u32>,
        marks: Ptr<'a, u32>,
        values: Ptr<'a, T>,
    }
}

/// The value at each cell, and the positions of the cells that have a term. No other cell costs anything.
pub(super) fn product_at<T: Scalar, S: Semiring>(
    cuda: &Cuda,
    a: &Compressed<T>,
    b: &Compressed<T>,
    cells: &Pattern,
    how: &Multiplication<T, S>,
) -> Result<(Buffer<T>, Indices)> {
    let (program, ring) = semiring_program(cuda, source::<T>, how.semiring)?;
    let (columns, count) = (cuda.transpose(b)?, cells.nnz());
    let (mut values, mut marks) = (cuda.alloc::<T>(count)?, cuda.alloc::<u32>(count + 1)?);
    let arguments =
        (ring, OptionalFactor::new(how.alpha), a, &columns, cells, count as u32, &mut values, &mut marks);
    // SAFETY: the shapes fit. Each cell has a value and a mark, and there is one more mark.
    unsafe { cuda.launch(program, PRODUCTS_AT, Grid::over(count * TEAM + 1), arguments)? };
    Ok((values.into(), marked_positions(cuda, marks)?))
}

/// Expands all terms, sorts those that the mask allows, and adds them up. It is `None` if several rows have too many.
pub(super) fn expanded_product<T: Scalar, S: Semiring>(
    cuda: &Cuda,
    (a, first_row): (&Compressed<T>, usize),
    b: &Compressed<T>,
    how: &Multiplication<T, S>,
) -> Result<Option<Compressed<T>>> {
    let (mut starts, count) = measure_rows(cuda, &b.pattern, a.pattern.indices())?;
    // One row meets each entry of `b` at most once, so its terms are within the limit of size.
    if count > TERMS_AT_ONCE && a.pattern.rows() > 1 {
        return Ok(None);
    }
    exclusive_sum(cuda, &mut starts)?;
    let (program, ring) = semiring_program(cuda, source::<T>, how.semiring)?;
    let (mut rows, mut cols, mut values) = (cuda.alloc(count)?, cuda.alloc(count)?, cuda.alloc::<T>(count)?);
    let mut marks = cuda.alloc(count + 1)?;
    let out = RawTerms {
        rows: cuda.write(&mut rows)?,
        cols: cuda.write(&mut cols)?,
        marks: cuda.write(&mut marks)?,
        values: cuda.write(&mut values)?,
    };
    let arguments = (ring, a, b, &starts, count as u32, how.mask, first_row as u32, out);
    // SAFETY: the shapes fit, and the starts rise to the number of terms, each of which has a place in the lists.
    unsafe { cuda.launch(program, LIST_TERMS, Grid::over(count + 1), arguments)? };
    let mut terms = Triplets { rows: rows.into(), cols: cols.into(), values: values.into() };
    if how.mask.is_some() {
        terms =
            cuda.gather_entries(&terms.rows, &terms.cols, &terms.values, &marked_positions(cuda, marks)?)?;
    }

    let shape = (a.pattern.rows(), b.pattern.cols());
    let Canonical { rows, cols, moves } = cuda.canonical_coordinates(shape, terms.rows, terms.cols)?;
    let (sorted, runs) = match moves {
        Some((order, runs)) => (cuda.gather(&terms.values, &order)?, runs),
        None => (terms.values, cuda.sequence(rows.len() + 1)?),
    };
    let mut sums = cuda.alloc::<T>(rows.len())?;
    let arguments =
        (ring, OptionalFactor::new(how.alpha), sorted.gpu(), runs.gpu(), rows.len() as u32, &mut sums);
    // SAFETY: each cell has a run of the terms, and a sum.
    unsafe { cuda.launch(program, ADD_RUNS, Grid::over(rows.len()), arguments)? };
    cuda.compress_entries(shape, Triplets { rows, cols, values: sums.into() }).map(Some)
}
