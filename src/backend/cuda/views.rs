//! The library's storage as kernel arguments: twins of the structs in `kernels/lib/`.

use crate::algebra::symbolic::Parameters;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::cuda::kernels::types;
use crate::runtime::cuda::launch::Argument;
use crate::runtime::cuda::memory::Ptr;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::{Fits, Twin, twin};
use crate::scalar::Scalar;

twin! {
    /// `Pattern` of `sparse.cuh`.
    pub(crate) struct RawPattern<'a> as Pattern {
        offsets: Ptr<'a, u32>,
        indices: Ptr<'a, u32>,
        rows: u32,
        cols: u32,
    }
}

impl<'a> Argument<'a> for &'a Pattern {
    type Raw = RawPattern<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let offsets = session.read(self.offsets().gpu())?;
        let indices = session.read(self.indices().gpu())?;
        Ok(RawPattern { offsets, indices, rows: self.rows() as u32, cols: self.cols() as u32 })
    }
}

/// An absent pattern has null pointers.
impl<'a> Argument<'a> for Option<&'a Pattern> {
    type Raw = RawPattern<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let absent = RawPattern { offsets: Ptr::NULL, indices: Ptr::NULL, rows: 0, cols: 0 };
        self.map_or(Ok(absent), |pattern| pattern.lower(session))
    }
}

twin! {
    /// `Compressed<T>` of `sparse.cuh`.
    pub(crate) struct RawCsr<'a, T> as Compressed {
        pattern: RawPattern<'a>,
        values: Ptr<'a, T>,
    }
}

impl<'a, T: Scalar> Argument<'a> for &'a Compressed<T> {
    type Raw = RawCsr<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawCsr { pattern: self.pattern.lower(session)?, values: session.read(self.values.gpu())? })
    }
}

/// An absent matrix has null pointers.
impl<'a, T: Scalar> Argument<'a> for Option<&'a Compressed<T>> {
    type Raw = RawCsr<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let pattern = self.map(|matrix| &matrix.pattern).lower(session)?;
        Ok(RawCsr { pattern, values: self.map(|matrix| matrix.values.gpu()).lower(session)? })
    }
}

twin! {
    /// `Strided<T>` of `strided.cuh`.
    pub(crate) struct RawStrided<'a, T> as Strided {
        cells: Ptr<'a, T>,
        row_stride: u64,
        col_stride: u64,
        rows: u32,
        cols: u32,
    }
}

impl<'a, T> RawStrided<'a, T> {
    pub(super) fn new(cells: Ptr<'a, T>, window: Window) -> Self {
        Self {
            cells: cells.skip(window.start),
            row_stride: window.row_stride as u64,
            col_stride: window.col_stride as u64,
            rows: window.rows as u32,
            cols: window.cols as u32,
        }
    }
}

impl<'a, T: Scalar> Argument<'a> for DenseView<'a, T> {
    type Raw = RawStrided<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawStrided::new(session.read(self.cells.gpu())?, self.window))
    }
}

impl<'a, T: Scalar> Argument<'a> for DenseViewMut<'a, T> {
    type Raw = RawStrided<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawStrided::new(session.write(self.cells.gpu_mut())?, self.window))
    }
}

twin! {
    /// `Bitmap` of `row_numbers.cuh`.
    pub(crate) struct RawBitmap<'a> as Bitmap {
        words: Ptr<'a, u32>,
        length: u32,
    }
}

/// An absent set has a null pointer.
impl<'a> Argument<'a> for Option<&'a Bitmap> {
    type Raw = RawBitmap<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let words = self.map(|bitmap| bitmap.words().gpu());
        Ok(RawBitmap { words: words.lower(session)?, length: words.map_or(0, |words| words.len() as u32) })
    }
}

twin! {
    /// `Numbering` of `row_numbers.cuh`.
    pub(crate) struct RawNumbering<'a> as Numbering {
        listed: Ptr<'a, u32>,
        first: u32,
    }
}

/// Without a numbering, each row keeps its own number.
impl<'a> Argument<'a> for Option<&'a Numbering> {
    type Raw = RawNumbering<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let listed = self.and_then(Numbering::listed).map(|listed| listed.gpu());
        Ok(RawNumbering { listed: listed.lower(session)?, first: self.map_or(0, Numbering::first) })
    }
}

impl Twin for Parameters {}
impl<V> Fits<types::Parameters, V> for Parameters {}

#[cfg(test)]
impl crate::runtime::cuda::layout::CudaLayout for Parameters {
    const NAME: &'static str = "Parameters";

    fn assert_parts(cuda_type: &str) -> String {
        use crate::runtime::cuda::layout::{CudaLayout, assert_field};

        fn field<F: CudaLayout>(_: F, cuda_type: &str, name: &str, offset: usize) -> String {
            assert_field::<F>(cuda_type, name, offset)
        }
        let Self { wide, narrow } = Self::default();
        field(wide, cuda_type, "wide", std::mem::offset_of!(Self, wide))
            + &field(narrow, cuda_type, "narrow", std::mem::offset_of!(Self, narrow))
    }
}
