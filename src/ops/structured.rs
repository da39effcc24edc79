//! Structured matrices: identities, diagonals, bands and Kronecker products.

use std::collections::HashSet;

use super::any_format::{AnyFormat, SparseMatrix};
use super::example::example;
use crate::backend::dispatch;
use crate::backend::structure::{Structure, check_entries};
use crate::backend::values::{Elementwise, Map};
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::{Coo, Triplets};
use crate::data::pattern::Pattern;
use crate::data::vector::DenseVector;
use crate::error::{Result, check_dimensions, check_size, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

macro_rules! structured {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The square matrix with ones on its diagonal.
            ///
            #[doc = example!(@call $format, "identity(&device, 2)?.spgemm(&a)?.to_host()?, a.to_host()?")]
            pub fn identity(device: &Device, size: usize) -> Result<Self> {
                check_dimensions((size, size))?;
                Self::from_diagonal(&DenseVector::filled(device, size, T::from_real(1.0))?)
            }

            /// A matrix of some diagonals, as SciPy's `diags_array`. The main one has the offset 0, and those above it
            /// have positive ones. Each comes with all of its values, or with one that fills it. Zeros are stored too.
            ///
            #[doc = example!(@call $format,
                "banded(&device, (2, 2), &[(1, &DenseVector::new(&device, &[5.0])?)])?.to_host()?, a.to_host()?")]
            pub fn banded(device: &Device, shape: (usize, usize), diagonals: &[(isize, &DenseVector<T>)]) -> Result<Self> {
                Self::converted(&banded(device, shape, diagonals)?)
            }

            /// The Kronecker product: each entry of this matrix becomes a block, which is `other` times that entry.
            ///
            #[doc = example!($format,
                "let row = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[1.0, 2.0])?;"
                "assert_eq!(a.kron(&row)?.to_dense()?.to_vec()?, [0.0, 0.0, 5.0, 10.0, 7.0, 14.0, 0.0, 0.0]);")]
            pub fn kron(&self, other: &impl SparseMatrix<T>) -> Result<Self> {
                self.device().check_same("kron", &other.device_and_shape().0)?;
                match self.either_way()? {
                    (own, false) => Self::converted(&Csr(kron(&own.0, &other.in_csr()?.0)?)),
                    (own, true) => Self::converted(&Csc(kron(&own.0, &other.in_csc()?.0)?)),
                }
            }
        }
    )*};
}

structured!(Csr, Csc, Coo);

impl<T: Scalar> Csr<T> {
    /// The square matrix with these values on its diagonal. Zeros are stored too.
    ///
    #[doc = example!(vectors, "assert_eq!(Csr::from_diagonal(&dense)?.gemv(&dense)?.to_vec()?, [0.0, 36.0, 64.0]);")]
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        let size = diagonal.len();
        let pattern = dispatch!(diagonal.device(), |backend| {
            Pattern::from_canonical(size, backend.sequence(size + 1)?, backend.sequence(size)?)
        });
        Ok(Self(Compressed::new(pattern, diagonal.try_clone()?.values)))
    }
}

impl<T: Scalar> Csc<T> {
    /// As [`Csr::from_diagonal`].
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        Ok(Csr::from_diagonal(diagonal)?.transpose())
    }
}

impl<T: Scalar> Coo<T> {
    /// As [`Csr::from_diagonal`].
    pub fn from_diagonal(diagonal: &DenseVector<T>) -> Result<Self> {
        Csr::from_diagonal(diagonal)?.to_coo()
    }
}

fn banded<T: Scalar>(
    device: &Device,
    shape: (usize, usize),
    diagonals: &[(isize, &DenseVector<T>)],
) -> Result<Csr<T>> {
    check_dimensions(shape)?;
    let mut offsets = HashSet::new();
    // The row and the column of each diagonal's first cell, and its length.
    let place = |&(offset, values): &(isize, &DenseVector<T>)| {
        device.check_same("banded", &values.device())?;
        let (top, left) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
        let (rows, cols) = shape;
        ensure!(
            top <= rows && left <= cols,
            "banded: the diagonal {offset} lies outside a {rows} x {cols} matrix"
        );
        ensure!(offsets.insert(offset), "banded: the diagonal {offset} is given twice");
        let (length, given) = ((rows - top).min(cols - left), values.len());
        ensure!(
            given == length || given == 1,
            "banded: the diagonal {offset} has {length} cells, but {given} values were given"
        );
        Ok([top, left, length])
    };
    let places: Vec<_> = diagonals.iter().map(place).collect::<Result<_>>()?;
    let count = places.iter().map(|&[_, _, length]| length).sum();
    check_entries(count)?;

    let indices = || Buffer::for_overwrite(device, count);
    let mut entries =
        Triplets { rows: indices()?, cols: indices()?, values: Buffer::for_overwrite(device, count)? };
    let mut at = 0;
    dispatch!(device, |backend| {
        for ([top, left, length], (_, given)) in places.into_iter().zip(diagonals) {
            entries.rows.write(at, &backend.shift_up(backend.sequence(length)?, top)?)?;
            entries.cols.write(at, &backend.shift_up(backend.sequence(length)?, left)?)?;
            match given.len() == length {
                true => entries.values.write(at, &given.values)?,
                false => entries.values.write(at, &backend.filled(length, given.values.item(0)?)?)?,
            }
            at += length;
        }
        backend.compress_triplets(shape, entries).map(Csr)
    })
}

fn kron<T: Scalar>(a: &Compressed<T>, b: &Compressed<T>) -> Result<Compressed<T>> {
    let both = |size: fn(&Pattern) -> usize| size(&a.pattern).saturating_mul(size(&b.pattern));
    check_size("a dimension of the Kronecker product", both(Pattern::rows).max(both(Pattern::cols)))?;
    check_entries(both(Pattern::nnz))?;
    dispatch!(a.device(), |backend| {
        let (pattern, [in_a, in_b]) = backend.kronecker(&a.pattern, &b.pattern)?;
        let factors = Map::ScaleBy { factors: &a.values, indices: &in_a };
        Ok(Compressed::new(pattern, backend.map(&backend.gather(&b.values, &in_b)?, factors)?))
    })
}
