//! Matrices that keep some of the entries of another.

use super::any_format::AnyFormat;
use super::example::example;
use crate::algebra::number::Real;
use crate::algebra::predicate::{Keep, Predicate};
use crate::backend::dispatch;
use crate::backend::extremes::Extremes;
use crate::backend::multiplication::PatternMask;
use crate::backend::selection::{EntryFilter, Selection};
use crate::backend::sparsify::Sparsify;
use crate::backend::structure::Structure;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::operand::{Operand, Storage};
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, Window};
use crate::error::{Result, check_shapes};
use crate::scalar::Scalar;

/// Gives each format the same methods. They rest on its own `keeping`.
macro_rules! filters {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The entries on and below a diagonal, as SciPy's `tril`. The main diagonal has the offset
            /// 0, and those above it have positive ones.
            ///
            #[doc = example!($format, "assert_eq!(a.lower_triangle(0)?.to_host()?.values(), [7.0]);")]
            pub fn lower_triangle(&self, offset: i32) -> Result<Self> {
                self.keeping(band(self.operand(), i32::MIN, offset))
            }

            /// The entries on and above a diagonal, as SciPy's `triu`.
            ///
            #[doc = example!($format, "assert_eq!(a.upper_triangle(1)?.to_host()?.values(), [5.0]);")]
            pub fn upper_triangle(&self, offset: i32) -> Result<Self> {
                self.keeping(band(self.operand(), offset, i32::MAX))
            }

            /// The same matrix without its stored zeros.
            ///
            #[doc = example!($format, "assert_eq!(a.add(1.0, &a, -1.0)?.without_zeros()?.nnz(), 0);")]
            pub fn without_zeros(&self) -> Result<Self> {
                self.keeping(EntryFilter::Nonzeros)
            }

            /// The entries that lie in the cells of a pattern of the same shape.
            ///
            #[doc = example!($format,
                "let cells = Pattern::from_coordinates(&device, (2, 2), &[0, 0], &[0, 1])?;"
                "assert_eq!(a.masked(&cells)?.to_host()?.values(), [5.0]);"
                "assert_eq!(a.masked_complement(&cells)?.to_host()?.values(), [7.0]);")]
            pub fn masked(&self, cells: &Pattern) -> Result<Self> {
                Self::converted(&self.in_csr()?.under(PatternMask { cells, complement: false })?)
            }

            /// The entries that [`masked`](Self::masked) would leave out.
            pub fn masked_complement(&self, cells: &Pattern) -> Result<Self> {
                Self::converted(&self.in_csr()?.under(PatternMask { cells, complement: true })?)
            }
        }

        impl<T: Real> $format<T> {
            /// The entries whose values a predicate keeps.
            ///
            #[doc = example!($format, "assert_eq!(a.filtered(MagnitudeAbove(6.0))?.to_host()?.values(), [7.0]);")]
            pub fn filtered(&self, predicate: impl Predicate) -> Result<Self> {
                let values = DenseView { cells: self.operand().storage.values(), window: Window::row_major((1, self.nnz())) };
                let kept = dispatch!(self.device(), |backend| backend.kept_cells(values, &Keep::new(predicate)))?;
                self.keeping(EntryFilter::At(kept.indices()))
            }

            /// The `k` largest entries of each row, or all of a row that has fewer. Empty cells do not compete. Ties go
            /// to the lower column, and NaN comes last.
            ///
            #[doc = example!($format,
                "let full = a.add(1.0, &Csr::identity(&device, 2)?, 6.0)?;"
                "assert_eq!(full.largest_in_rows(1)?.to_dense()?.to_vec()?, [6.0, 0.0, 7.0, 0.0]);")]
            pub fn largest_in_rows(&self, k: usize) -> Result<Self> {
                let rows = self.in_csr()?;
                let kept = dispatch!(self.device(), |backend| backend.find_largest(&rows.0, k))?;
                Self::converted(&rows.keeping(EntryFilter::At(&kept))?)
            }
        }
    )*};
}

filters!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    fn keeping(&self, keep: EntryFilter) -> Result<Self> {
        self.0.filter(keep).map(Self)
    }

    fn under(&self, mask: PatternMask) -> Result<Self> {
        let shape = mask.cells.shape();
        self.device().check_same("masked", &mask.cells.device())?;
        check_shapes(
            "masked",
            self.shape(),
            shape,
            self.shape() == shape,
            "the mask needs the matrix's shape",
        )?;
        self.keeping(EntryFilter::Masked(mask))
    }
}

impl<T: Scalar> Csc<T> {
    fn keeping(&self, keep: EntryFilter) -> Result<Self> {
        self.0.filter(keep).map(Self)
    }
}

impl<T: Scalar> Coo<T> {
    fn keeping(&self, keep: EntryFilter) -> Result<Self> {
        let entries = dispatch!(self.device(), |backend| backend.filter(Storage::Coo(self), keep))?;
        Ok(Self::from_canonical(self.shape(), entries))
    }
}

impl<T: Scalar> Compressed<T> {
    pub(super) fn filter(&self, keep: EntryFilter) -> Result<Self> {
        dispatch!(self.device(), |backend| {
            backend.compress_entries(self.pattern.shape(), backend.filter(Storage::Compressed(self), keep)?)
        })
    }
}

/// Keeps the entries of `a` whose column less their row is from `lowest` to `highest`.
fn band<T>(a: Operand<T>, lowest: i32, highest: i32) -> EntryFilter<'static> {
    EntryFilter::Band(if a.transposed {
        highest.saturating_neg()..=lowest.saturating_neg()
    } else {
        lowest..=highest
    })
}
