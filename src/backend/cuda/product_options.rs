//! The factors and masks of products as kernel arguments: twins of the structs in `kernels/lib/product_options.cuh`.

use super::views::RawPattern;
use crate::backend::gemv::VectorMask;
use crate::backend::multiplication::PatternMask;
use crate::data::operand::AnyVector;
use crate::error::Result;
use crate::runtime::cuda::{Ptr, Session, twin};
use crate::scalar::Scalar;

twin! {
    /// `OptionalFactor` of `product_options.cuh`.
    #[repr(align(16))]
    pub(super) struct OptionalFactor<T> as OptionalFactor {
        value: T,
        given: u32,
    }
}

impl<T: Scalar> OptionalFactor<T> {
    pub(super) fn new(value: Option<T>) -> Self {
        Self { value: value.unwrap_or_default(), given: value.is_some().into() }
    }
}

twin! {
    /// `VectorMask` of `product_options.cuh`.
    pub(super) struct RawVectorMask<'a, T> {
        dense: Ptr<'a, T>,
        indices: Ptr<'a, u32>,
        count: u32,
        complement: u32,
    }
}

impl<'a, T: Scalar> RawVectorMask<'a, T> {
    pub(super) fn new(session: &'a Session, mask: Option<VectorMask<'a, T>>) -> Result<Self> {
        // No mask is the complement of an empty one.
        let complement = mask.is_none_or(|mask| mask.complement).into();
        let empty = Self { dense: Ptr::NULL, indices: Ptr::NULL, count: 0, complement };
        Ok(match mask.map(|mask| mask.vector) {
            None => empty,
            Some(AnyVector::Dense(mask)) => Self { dense: session.read(mask.values.gpu())?, ..empty },
            Some(AnyVector::Sparse(mask)) => {
                Self { indices: session.read(mask.indices.gpu())?, count: mask.nnz() as u32, ..empty }
            }
        })
    }
}

twin! {
    /// `PatternMask` of `product_options.cuh`.
    pub(crate) struct RawPatternMask<'a> as PatternMask from mask: Option<PatternMask<'a>> {
        cells: RawPattern<'a> = mask.map(|mask| mask.cells),
        complement: u32 = u32::from(mask.is_some_and(|mask| mask.complement)),
    }
}
