//! Two sparse matrices of one shape, combined cell by cell. The result has the first one's format.

use super::any_format::{AnyFormat, SparseMatrix};
use super::example::example;
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::extremes::{Extreme, Extremes};
use crate::backend::multiplication::PatternMask;
use crate::backend::selection::{EntryFilter, Selection};
use crate::backend::spgemm::Spgemm;
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Map};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::pattern::Pattern;
use crate::data::vector::SparseVector;
use crate::error::{Result, check_shapes, check_size};
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

macro_rules! elementwise {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// `alpha * self + beta * other`. It stores every cell that either matrix stores, even
            /// where the sum is 0. Together they may have at most 2^31 - 1 entries.
            ///
            #[doc = example!($format,
                "let difference = a.add(1.0, &a.spgemm(&a)?, -1.0)?;"
                "assert_eq!(difference.to_dense()?.to_vec()?, [-35.0, 5.0, 7.0, -35.0]);")]
            pub fn add(&self, alpha: T, other: &impl SparseMatrix<T>, beta: T) -> Result<Self> {
                self.combined("add", other, |a, b| add(alpha, a, beta, b))
            }

            /// Each entry times that of `other` in the same cell. It stores the cells that both store, so an empty cell
            /// times NaN stays empty.
            ///
            #[doc = example!($format,
                "assert_eq!(a.elementwise_product(&a.to_dense()?.to_csr()?.transpose())?.to_host()?.values(), [35.0; 2]);")]
            pub fn elementwise_product(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                self.combined("elementwise_product", other, product)
            }

            /// `combine` gets both matrices held by rows, or both by columns.
            fn combined(
                &self,
                operation: &'static str,
                other: &impl SparseMatrix<T>,
                combine: impl FnOnce(&Compressed<T>, &Compressed<T>) -> Result<Compressed<T>>,
            ) -> Result<Self> {
                let (device, shape) = other.device_and_shape();
                self.device().check_same(operation, &device)?;
                check_shapes(operation, self.shape(), shape, self.shape() == shape, "they must be equal")?;
                match self.either_way()? {
                    (own, false) => Self::converted(&Csr(combine(&own.0, &other.in_csr()?.0)?)),
                    (own, true) => Self::converted(&Csc(combine(&own.0, &other.in_csc()?.0)?)),
                }
            }
        }

        impl<T: Real> $format<T> {
            /// The smaller value in each cell, or NaN if either is. An empty cell counts as 0. It stores the cells that
            /// [`add`](Self::add) does.
            ///
            #[doc = example!($format,
                "let b = Csr::from_triplets(&device, (2, 2), &[0, 0], &[0, 1], &[-1.0, 6.0])?;"
                "assert_eq!(a.minimum(&b)?.to_dense()?.to_vec()?, [-1.0, 5.0, 0.0, 0.0]);"
                "assert_eq!(a.maximum(&b)?.to_dense()?.to_vec()?, [0.0, 6.0, 7.0, 0.0]);")]
            pub fn minimum(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                self.combined("minimum", other, |a, b| extremes(a, b, Extreme::Smallest))
            }

            /// As [`minimum`](Self::minimum), for the larger value.
            pub fn maximum(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                self.combined("maximum", other, |a, b| extremes(a, b, Extreme::Largest))
            }
        }
    )*};
}

elementwise!(Csr, Csc, Coo);

fn add<T: Scalar>(alpha: T, a: &Compressed<T>, beta: T, b: &Compressed<T>) -> Result<Compressed<T>> {
    check_size("the number of entries in both terms", a.pattern.nnz() + b.pattern.nnz())?;
    match (a.pattern.nnz(), b.pattern.nnz()) {
        (_, 0) => a.map(Map::Scale(alpha)),
        (0, _) => b.map(Map::Scale(beta)),
        _ => dispatch!(a.device(), |backend| backend.add(alpha, a, beta, b)),
    }
}

fn product<T: Scalar>(a: &Compressed<T>, b: &Compressed<T>) -> Result<Compressed<T>> {
    let mask = PatternMask { cells: &b.pattern, complement: false };
    let found = dispatch!(a.device(), |backend| backend.find_cells(
        &backend.rows_of(&a.pattern)?,
        a.pattern.indices(),
        mask
    ))?;
    a.filter(EntryFilter::At(&found.positions))?
        .map(Map::ScaleBy { factors: &b.values, indices: &found.places })
}

fn extremes<T: Real>(a: &Compressed<T>, b: &Compressed<T>, which: Extreme) -> Result<Compressed<T>> {
    let union = add(T::one(), a, T::one(), b)?.pattern;
    let (a, b) = (spread(a, &union)?, spread(b, &union)?);
    let values = dispatch!(union.device(), |backend| backend.pair_extremes(&a, &b, which))?;
    Ok(Compressed::new(union, values))
}

/// The matrix's value, or 0, at each entry of a pattern that holds all of its cells.
fn spread<T: Scalar>(matrix: &Compressed<T>, cells: &Pattern) -> Result<Buffer<T>> {
    let (own, mask) = (&matrix.pattern, PatternMask { cells, complement: false });
    dispatch!(cells.device(), |backend| {
        let places = backend.find_cells(&backend.rows_of(own)?, own.indices(), mask)?.places;
        let entries =
            SparseVector::from_canonical(cells.nnz(), places, matrix.values.to_device(&cells.device())?);
        let mut values = Buffer::zeros(&cells.device(), cells.nnz())?;
        backend.scatter_vector(None, &entries, &mut values).map(|()| values)
    })
}
