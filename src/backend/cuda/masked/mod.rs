//! [`Masked`] with a dense result: `kernels/masked.cu`. Where few cells are wanted, each is computed
//! by itself, and a whole batch is one launch. Where many are, cuSPARSE computes them all.

mod most_cells;
mod sampled;

use std::sync::Arc;

use super::Cuda;
use super::semiring::RawSemiring;
use super::tuning::{BLOCK, TEAM, WARP};
use super::views::{RawCsr, RawPattern, RawStrided};
use crate::algebra::number::Real;
use crate::algebra::predicate::Keep;
use crate::algebra::semiring::{Evaluate, Semiring};
use crate::algebra::symbolic::{Code, Parameters};
use crate::backend::masked::{Masked, MaskedProduct};
use crate::data::mask::{FactorRows, Mask, MaskCells};
use crate::data::pattern::Pattern;
use crate::data::view::Window;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::masked::MaskedCu;
use crate::runtime::cuda::{Argument, Grid, Program, Ptr, Session, Source, constants, kernels, twin};

/// The cells of a dense mask that one warp tests.
const SPAN: usize = 1024;

/// The entries of a pattern that one warp computes.
const LISTED_SPAN: usize = 64;

fn source<T: Real>(semiring: &Code, predicate: &Code) -> Source<MaskedCu, T> {
    Source::with_values(&[&*semiring.text, &predicate.text].concat()).with(constants![
        BLOCK,
        TEAM,
        SPAN,
        LISTED_SPAN
    ])
}

#[cfg(test)]
pub(super) fn sources<T: Real>(
    semiring: &Code,
    predicate: &Code,
) -> Vec<crate::runtime::cuda::source::AnySource> {
    vec![source::<T>(semiring, predicate).untyped, sampled::source::<T>(semiring).untyped]
}

/// The kernels for one semiring and one predicate.
#[derive(Clone, Copy)]
struct Compiled<T> {
    program: Program<MaskedCu, T>,
    semiring: RawSemiring<T>,
    predicate: Parameters,
}

impl Masked for Cuda {
    fn masked_products<T: Real>(
        &self,
        products: Vec<MaskedProduct<T>>,
        semiring: &impl Semiring,
    ) -> Result<()> {
        let ring = semiring.code();
        for (predicate, group) in by_predicate(products) {
            let compiled = Compiled {
                program: self.program(&source::<T>(&ring, &predicate))?,
                semiring: RawSemiring::new(semiring, ring.parameters),
                predicate: predicate.parameters,
            };
            let mut few_cells = Vec::with_capacity(group.len());
            for product in group {
                if most_cells::pays(self, compiled, &product, semiring)? {
                    most_cells::compute(self, compiled, product)?;
                } else {
                    few_cells.push(product);
                }
            }
            compute_each_cell(self, compiled, few_cells)?;
        }
        Ok(())
    }

    fn sampled_product<T: Real>(
        &self,
        a: FactorRows<T>,
        b: FactorRows<T>,
        pattern: &Pattern,
        semiring: &impl Semiring,
    ) -> Result<Buffer<T>> {
        sampled::compute(self, a, b, pattern, semiring).map(Buffer::from)
    }
}

/// Groups the products that can share a launch.
fn by_predicate<T: Real>(products: Vec<MaskedProduct<T>>) -> Vec<(Arc<Code>, Vec<MaskedProduct<T>>)> {
    let mut groups = Vec::<(Arc<Code>, Vec<_>)>::new();
    let mut unused = None;
    for product in products {
        let code = match &product.mask.cells {
            MaskCells::Dense(_, keep) => &keep.code,
            MaskCells::Pattern(_) => &*unused.get_or_insert_with(|| Keep::<T>::nonzero().code),
        };
        match groups.iter_mut().find(|(known, _)| known == code) {
            Some((_, group)) => group.push(product),
            None => groups.push((code.clone(), vec![product])),
        }
    }
    groups
}

fn compute_each_cell<T: Real>(
    session: &Session,
    compiled: Compiled<T>,
    products: Vec<MaskedProduct<T>>,
) -> Result<()> {
    let mut list = Vec::with_capacity(products.len());
    let mut total = 0;
    for MaskedProduct { a, b, mask, c } in products {
        let spans = spans(mask);
        let a = a.lower(session)?;
        let b = b.0.lower(session)?;
        let mask = mask.lower(session)?;
        let c = c.lower(session)?;
        list.push(RawProduct { a, b, mask, c, first_span: total as u32, spans: spans as u32 });
        total += spans;
    }
    check_size("the number of rows in a batch of masked products", total)?;
    let Some(&first) = list.first() else { return Ok(()) };

    // SAFETY: a `RawProduct` is integers without padding.
    let bytes = unsafe { std::slice::from_raw_parts(list.as_ptr().cast::<u8>(), size_of_val(&list[..])) };
    let uploaded = (list.len() > 1).then(|| session.upload(bytes)).transpose()?;
    let arguments = (compiled.semiring, compiled.predicate, first, uploaded.as_ref(), list.len() as u32);
    let grid = Grid::new(total.div_ceil(BLOCK / WARP), BLOCK);
    // SAFETY: each product's shapes fit, its spans cover its mask, and its output is borrowed alone.
    unsafe { session.launch(compiled.program, kernels::masked::MASKED_PRODUCTS, grid, arguments) }
}

/// How many warps a product takes.
fn spans<T: Real>(mask: &Mask<T>) -> usize {
    let (rows, cols) = mask.shape();
    match &mask.cells {
        MaskCells::Pattern(pattern) if !mask.complement => pattern.nnz().div_ceil(LISTED_SPAN),
        MaskCells::Dense(values, _) if values.window.col_stride > values.window.row_stride => {
            cols * rows.div_ceil(SPAN)
        }
        _ => rows * cols.div_ceil(SPAN),
    }
}

twin! {
    /// `Product` of the kernels.
    pub(super) struct RawProduct<'a, T> as Product {
        a: RawStrided<'a, T>,
        b: RawCsr<'a, T>,
        mask: RawMask<'a, T>,
        c: RawStrided<'a, T>,
        first_span: u32,
        spans: u32,
    }
}

twin! {
    /// `Mask` of the kernels.
    pub(crate) struct RawMask<'a, T> as Mask {
        values: RawStrided<'a, T>,
        pattern: RawPattern<'a>,
        complement: u64,
    }
}

impl<'a, T: Real> Argument<'a> for &'a Mask<'a, T> {
    type Raw = RawMask<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let (values, pattern) = match &self.cells {
            MaskCells::Dense(values, _) => (values.lower(session)?, None),
            MaskCells::Pattern(pattern) => {
                (RawStrided::new(Ptr::NULL, Window::row_major(pattern.shape())), Some(*pattern))
            }
        };
        Ok(RawMask { values, pattern: pattern.lower(session)?, complement: self.complement.into() })
    }
}
