//! Products that read and write Python's own arrays, where those lie on the matrix's device.

use pyo3::prelude::*;
use sparring::{DenseMatrix, DenseVector, Gemv, Product, Real, Result};

use crate::data::{Content, Data};
use crate::errors::invalid;
use crate::jobs;
use crate::lent::{ArrayItem, ArrayPlace, LentArray};

/// Ctrl-C cannot end a product that borrows arrays, so one of more multiplications takes copies.
const MOST_MULTIPLICATIONS: usize = 1 << 32;

/// `y = op(a) @ x`, for contiguous arrays of the matrix's value type and of so many columns. `y` is new. Says whether it
/// could be done so.
#[pyfunction]
pub fn multiply_into(
    py: Python,
    a: &Data,
    transpose: bool,
    x: Bound<PyAny>,
    y: Bound<PyAny>,
    width: usize,
) -> PyResult<bool> {
    let place = ArrayPlace::new(&a.device, a.device.is_cuda())?;
    if !a.device.is_cuda() && a.size.saturating_mul(width) > MOST_MULTIPLICATIONS {
        return Ok(false);
    }
    typed!(a.is_double, {
        let arrays = [LentArray::<T>::new(&x, place)?, LentArray::new(&y, place)?];
        // A slice of an array on a GPU may start anywhere.
        if a.device.is_cuda() && arrays.iter().any(|array| array.start().addr() % 16 != 0) {
            return Ok(false);
        }
        jobs::run_to_end(py, &a.device, || multiply(a, transpose, &arrays, width)).map(|()| true)
    })
}

fn multiply<T: Real + ArrayItem>(
    a: &Data,
    transpose: bool,
    [x, y]: &[LentArray<T>; 2],
    width: usize,
) -> Result<()> {
    let (rows, cols) = if transpose { (a.shape.1, a.shape.0) } else { a.shape };
    let has_cells = |array: &LentArray<T>, height: usize| height.checked_mul(width) == Some(array.len());
    if !has_cells(x, cols) || !has_cells(y, rows) || y.is_read_only() {
        return Err(invalid("the arrays do not fit the product"));
    }
    macro_rules! multiply {
        ($method:ident, $options:ident, $dense:ident, $x_size:expr, $y_size:expr) => {{
            let options = if transpose { $options::new().transpose() } else { $options::new() };
            // SAFETY: the sizes were just checked, and DLPack has ordered our stream after the owners' work. Both arrays
            // outlive these, `x` is only read, and nothing else knows `y` yet.
            let (x, mut y) = unsafe {
                ($dense::from_raw_parts(&a.device, $x_size, x.start())?, $dense::from_raw_parts(&a.device, $y_size, y.start())?)
            };
            match a.content()? {
                Content::Prepared(a) => a.$method(&x, T::zero(), &mut y, &options),
                _ => a.sparse()?.$method(&x, T::zero(), &mut y, &options),
            }
        }};
    }
    match width {
        1 => multiply!(gemv_into, Gemv, DenseVector, cols, rows),
        _ => multiply!(spmm_into, Product, DenseMatrix, (cols, width), (rows, width)),
    }?;
    // A failure of the work would otherwise only be logged.
    a.device.synchronize()
}
