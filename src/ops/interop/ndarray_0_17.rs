//! Dense vectors and matrices, to and from `ndarray`.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result, check_dimensions, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::Scalar;

/// Copies an array of any strides to a device.
///
/// ```
/// use ndarray::{Array1, array};
/// use sparring::{DenseVector, Device};
///
/// let x = DenseVector::try_from((&Device::auto(), array![1.0, 2.0].view()))?;
/// assert_eq!(Array1::try_from(&x)?, array![1.0, 2.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
impl<T: Scalar> TryFrom<(&Device, ArrayView1<'_, T>)> for DenseVector<T> {
    type Error = Error;

    fn try_from((device, array): (&Device, ArrayView1<T>)) -> Result<Self> {
        check_size("the length of a vector", array.len())?;
        Ok(Self { values: Buffer::from_vec(device, host::tabulate(array.len(), |at| array[at])?)? })
    }
}

/// Reads a vector back.
impl<T: Scalar> TryFrom<&DenseVector<T>> for Array1<T> {
    type Error = Error;

    fn try_from(vector: &DenseVector<T>) -> Result<Self> {
        vector.to_vec().map(Self::from_vec)
    }
}

/// Copies an array of any strides to a device, where it is stored by rows.
///
/// ```
/// use ndarray::{Array2, array};
/// use sparring::{DenseMatrix, Device};
///
/// let a = DenseMatrix::try_from((&Device::auto(), array![[1.0, 2.0], [3.0, 4.0]].t()))?;
/// assert_eq!(Array2::try_from(&a)?, array![[1.0, 3.0], [2.0, 4.0]]);
/// # Ok::<(), sparring::Error>(())
/// ```
impl<T: Scalar> TryFrom<(&Device, ArrayView2<'_, T>)> for DenseMatrix<T> {
    type Error = Error;

    fn try_from((device, array): (&Device, ArrayView2<T>)) -> Result<Self> {
        if let Some(cells) = array.as_slice() {
            return Self::new(device, array.dim(), cells);
        }
        check_dimensions(array.dim())?;
        let cells = host::tabulate(array.len(), |at| array[(at / array.ncols(), at % array.ncols())])?;
        Ok(Self::from_rows(array.dim(), Buffer::from_vec(device, cells)?))
    }
}

/// Reads a matrix back.
impl<T: Scalar> TryFrom<&DenseMatrix<T>> for Array2<T> {
    type Error = Error;

    fn try_from(matrix: &DenseMatrix<T>) -> Result<Self> {
        Ok(Self::from_shape_vec(matrix.shape(), matrix.to_vec()?).expect("each cell has one value"))
    }
}
