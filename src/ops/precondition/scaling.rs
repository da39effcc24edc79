//! Scales for the rows and columns of a square matrix, so that a factorization can compare any two entries.

use crate::algebra::number::Internal;
use crate::data::compressed::Csr;
use crate::error::{Error, Result};
use crate::runtime::host;
use crate::scalar::{Scalar, magnitude};

/// Powers of two for the rows and for the columns of a matrix on the host, which bring the largest magnitude of each near 1.
pub(crate) fn equilibrate<T: Scalar>(method: &'static str, a: &Csr<T>) -> Result<[Vec<f64>; 2]> {
    let (offsets, cols, values) = a.as_slices().expect("it is on the host");
    let (mut of_rows, mut of_columns) = (host::zeros::<f64>(a.shape().0)?, host::zeros::<f64>(a.shape().1)?);
    let scale = |line: &str, at: usize, largest: f64| match largest > 0.0 {
        true => Ok(largest.binade().recip()),
        false => Err(Error::Factorization {
            method,
            cause: format!("the matrix is singular, since {line} {at} (counted from 0) holds only zeros"),
        }),
    };
    for (row, own) in of_rows.iter_mut().enumerate() {
        let entries = offsets[row] as usize..offsets[row + 1] as usize;
        *own = scale("row", row, values[entries.clone()].iter().copied().map(magnitude).fold(0.0, f64::max))?;
        for at in entries {
            let largest = &mut of_columns[cols[at] as usize];
            *largest = largest.max(*own * magnitude(values[at]));
        }
    }
    for (column, own) in of_columns.iter_mut().enumerate() {
        *own = scale("column", column, *own)?;
    }
    Ok([of_rows, of_columns])
}
