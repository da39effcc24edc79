//! A masked product that wants many of its cells: SpMM for a block of A's rows, then a masked copy.

use super::Compiled;
use crate::algebra::number::Real;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::backend::cuda::Cuda;
use crate::backend::cuda::tuning::{
    self, BLOCK, MASK_SAMPLES, SPMM_LEAST_PRODUCTS, SPMM_SCRATCH_BYTES, WARP,
};
use crate::backend::masked::MaskedProduct;
use crate::backend::multiplication::Multiplication;
use crate::backend::spmm::{Spmm, SpmmProblem};
use crate::backend::staging::Staging;
use crate::data::dense::DenseMatrix;
use crate::data::mask::MaskCells;
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::cuda::{Grid, kernels};

/// How many of A's rows go into one SpMM, in whole warps; 0 if even one warp's need too much scratch.
fn rows_at_once<T: Real>(product: &MaskedProduct<T>) -> usize {
    let (partners, inner) = product.b.shape();
    SPMM_SCRATCH_BYTES / size_of::<T>() / (inner + partners).max(1) / WARP * WARP
}

/// Whether computing all cells is quicker than computing the wanted ones.
pub(super) fn pays<T: Real, S: Semiring>(
    session: &Cuda,
    compiled: Compiled<T>,
    product: &MaskedProduct<T>,
    _: &S,
) -> Result<bool> {
    let (rows, cols) = product.c.shape();
    let mask = product.mask;
    if !S::IS_ORDINARY || rows * product.b.nnz() < SPMM_LEAST_PRODUCTS || rows_at_once(product) == 0 {
        return Ok(false);
    }
    let share = if let MaskCells::Pattern(pattern) = mask.cells {
        let listed = pattern.nnz() as f64 / (rows * cols) as f64;
        if mask.complement { 1.0 - listed } else { listed }
    } else {
        let mut allowed = session.zeros::<u32>(1)?;
        let grid = Grid::new(MASK_SAMPLES / BLOCK, BLOCK);
        let arguments = (compiled.predicate, mask, &mut allowed);
        // SAFETY: there are products, so the mask is not empty.
        unsafe { session.launch(compiled.program, kernels::masked::SAMPLE_MASK, grid, arguments)? };
        f64::from(session.item(&allowed, 0)?) / MASK_SAMPLES as f64
    };
    let pays = share > tuning::SPMM_LEAST_SHARE;
    log::debug!(
        "masked product: {:.1}% of cells are wanted, so {}",
        100.0 * share,
        if pays { "SpMM computes all" } else { "each is computed" }
    );
    Ok(pays)
}

pub(super) fn compute<T: Real>(
    session: &Cuda,
    compiled: Compiled<T>,
    product: MaskedProduct<T>,
) -> Result<()> {
    let step = rows_at_once(&product);
    let MaskedProduct { a, b, mask, c } = product;
    let (rows, inner) = a.shape();
    let cols = c.shape().1;
    for top in (0..rows).step_by(step) {
        let block = a.slice(top..rows.min(top + step), 0..inner)?.transpose();
        let mut transposed = DenseMatrix::for_overwrite(&a.device(), (cols, block.shape().1))?;
        let block = session.copy_by_rows(block)?;
        let problem = SpmmProblem { a: b.operand(), b: block.view(), beta: None, how: Multiplication::PLAIN };
        session.spmm(&problem, transposed.view_mut())?;

        let grid = Grid::new(cols.div_ceil(WARP) * block.shape().1.div_ceil(WARP), BLOCK);
        let arguments =
            (compiled.predicate, mask, transposed.view(), DenseViewMut { cells: c.cells, ..c }, top as u32);
        // SAFETY: the block's rows lie inside the output and the mask, and the block is not empty.
        unsafe { session.launch(compiled.program, kernels::masked::COPY_MASKED, grid, arguments)? };
    }
    Ok(())
}
