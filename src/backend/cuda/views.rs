//! The library's storage as kernel arguments: twins of the structs in `kernels/lib/`.

use crate::algebra::symbolic::Parameters;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::cuda::kernels::types;
use crate::runtime::cuda::twin::{Fits, Twin};
use crate::runtime::cuda::{Argument, Ptr, Session, twin};
use crate::scalar::Scalar;

twin! {
    /// `Pattern` of `sparse.cuh`.
    pub(crate) struct RawPattern<'a> as Pattern from pattern: &'a Pattern {
        offsets: Ptr<'a, u32> = pattern.offsets().gpu(),
        indices: Ptr<'a, u32> = pattern.indices().gpu(),
        rows: u32 = pattern.rows() as u32,
        cols: u32 = pattern.cols() as u32,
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
    pub(crate) struct RawCsr<'a, T> as Compressed from<T: Scalar> matrix: &'a Compressed<T> {
        pattern: RawPattern<'a> = &matrix.pattern,
        values: Ptr<'a, T> = matrix.values.gpu(),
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
    /// `Bitmap` of `row_numbers.cuh`. An absent set has a null pointer.
    pub(crate) struct RawBitmap<'a> as Bitmap from set: Option<&'a Bitmap> {
        words: Ptr<'a, u32> = set.map(|set| set.words().gpu()),
        length: u32 = set.map_or(0, |set| set.words().len() as u32),
    }
}

twin! {
    /// `Numbering` of `row_numbers.cuh`. Without one, each row keeps its own number.
    pub(crate) struct RawNumbering<'a> as Numbering from numbering: Option<&'a Numbering> {
        listed: Ptr<'a, u32> = numbering.and_then(Numbering::listed).map(|listed| listed.gpu()),
        first: u32 = numbering.map_or(0, Numbering::first),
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
