//! Sparse vectors and matrices, to and from `sprs`.

use sprs::{CsMat, CsMatViewI, CsVec, CsVecViewI, SpIndex, TriMat, TriMatViewI};

use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::vector::SparseVector;
use crate::error::{Error, Result};
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::{Index, Scalar};

/// Copies a matrix in either of its layouts to a device.
///
/// ```
/// use sparring::{Csr, Device};
/// use sprs::CsMat;
///
/// let original = CsMat::new((2, 2), vec![0, 1, 2], vec![1, 0], vec![5.0, 7.0]);
/// let a = Csr::try_from((&Device::auto(), original.view()))?;
/// assert_eq!(CsMat::try_from(&a)?, original);
/// # Ok::<(), sparring::Error>(())
/// ```
impl<T: Scalar, I: Index + SpIndex, O: Index + SpIndex> TryFrom<(&Device, CsMatViewI<'_, T, I, O>)>
    for Csr<T>
{
    type Error = Error;

    fn try_from((device, matrix): (&Device, CsMatViewI<T, I, O>)) -> Result<Self> {
        let shape = matrix.shape();
        let offsets = matrix.proper_indptr();
        match matrix.is_csr() {
            true => Self::from_compressed(device, shape, &offsets, matrix.indices(), matrix.data()),
            false => Csc::from_compressed(device, shape, &offsets, matrix.indices(), matrix.data())?.to_csr(),
        }
    }
}

/// Copies a matrix in either of its layouts to a device.
impl<T: Scalar, I: Index + SpIndex, O: Index + SpIndex> TryFrom<(&Device, CsMatViewI<'_, T, I, O>)>
    for Csc<T>
{
    type Error = Error;

    fn try_from((device, matrix): (&Device, CsMatViewI<T, I, O>)) -> Result<Self> {
        Ok(Csr::try_from((device, matrix.transpose_into()))?.transpose())
    }
}

/// Copies triplets to a device, and sums duplicates.
impl<T: Scalar, I: Index + SpIndex> TryFrom<(&Device, TriMatViewI<'_, T, I>)> for Coo<T> {
    type Error = Error;

    fn try_from((device, matrix): (&Device, TriMatViewI<T, I>)) -> Result<Self> {
        Self::from_triplets(device, matrix.shape(), matrix.row_inds(), matrix.col_inds(), matrix.data())
    }
}

/// Copies a vector to a device.
impl<T: Scalar, I: Index + SpIndex> TryFrom<(&Device, CsVecViewI<'_, T, I>)> for SparseVector<T> {
    type Error = Error;

    fn try_from((device, vector): (&Device, CsVecViewI<T, I>)) -> Result<Self> {
        Self::new(device, vector.dim(), vector.indices(), vector.data())
    }
}

/// Reads a matrix back, by rows.
impl<T: Scalar> TryFrom<&Csr<T>> for CsMat<T> {
    type Error = Error;

    fn try_from(matrix: &Csr<T>) -> Result<Self> {
        let (offsets, indices, values) = matrix.to_host()?.into_parts();
        Ok(Self::new(matrix.shape(), offsets, widen(&indices)?, values))
    }
}

/// Reads a matrix back, by columns.
impl<T: Scalar> TryFrom<&Csc<T>> for CsMat<T> {
    type Error = Error;

    fn try_from(matrix: &Csc<T>) -> Result<Self> {
        Ok(Self::try_from(&matrix.transpose())?.transpose_into())
    }
}

/// Reads triplets back.
impl<T: Scalar> TryFrom<&Coo<T>> for TriMat<T> {
    type Error = Error;

    fn try_from(matrix: &Coo<T>) -> Result<Self> {
        let (rows, cols, values) = matrix.to_host()?.into_parts();
        Ok(Self::from_triplets(matrix.shape(), widen(&rows)?, widen(&cols)?, values))
    }
}

/// Reads a vector back.
impl<T: Scalar> TryFrom<&SparseVector<T>> for CsVec<T> {
    type Error = Error;

    fn try_from(vector: &SparseVector<T>) -> Result<Self> {
        let (indices, values) = vector.to_host()?.into_parts();
        Ok(Self::new(vector.len(), widen(&indices)?, values))
    }
}

fn widen(indices: &[u32]) -> Result<Vec<usize>> {
    host::tabulate(indices.len(), |at| indices[at] as usize)
}
