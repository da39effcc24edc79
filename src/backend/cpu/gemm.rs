//! The dense matrix product, by the `matrixmultiply` crate, which picks vector instructions at run
//! time. Threads take fixed blocks of the result, so it does not depend on their number.

use bytemuck::cast;
use matrixmultiply::CGemmOption::Standard;
use rayon::prelude::*;

use crate::data::view::{DenseView, DenseViewMut};
use crate::scalar::{Scalar, ScalarType};

/// A block of the result has up to this many rows and columns. Both factors are packed again for each
/// block, which then costs a few percent.
const BLOCK: usize = 256;

/// The cells of the result, which threads write side by side.
struct OutputCells<T>(*mut T);

// SAFETY: each thread writes only to the cells of its own block.
unsafe impl<T: Send> Sync for OutputCells<T> {}

impl<T> OutputCells<T> {
    fn at(&self, position: usize) -> *mut T {
        self.0.wrapping_add(position)
    }
}

/// `c = alpha * a * b + beta * c`, for shapes that fit. If `beta` is 0, `c` is not read.
pub(super) fn multiply<T: Scalar>(alpha: T, a: DenseView<T>, b: DenseView<T>, beta: T, c: DenseViewMut<T>) {
    let (rows, cols) = c.shape();
    let window = c.window;
    let target = OutputCells(c.cells.host_mut().as_mut_ptr());
    let across = cols.div_ceil(BLOCK);
    (0..rows.div_ceil(BLOCK) * across).into_par_iter().for_each(|block| {
        let top = block / across * BLOCK;
        let left = block % across * BLOCK;
        let product = GemmCall {
            shape: [BLOCK.min(rows - top), a.window.cols, BLOCK.min(cols - left)],
            alpha,
            a: a.cells.host().as_ptr().wrapping_add(a.window.position(top, 0)),
            b: b.cells.host().as_ptr().wrapping_add(b.window.position(0, left)),
            beta,
            c: target.at(window.position(top, left)),
            strides: [a.window, b.window, window]
                .map(|window| [window.row_stride as isize, window.col_stride as isize]),
        };
        // SAFETY: a window's cells lie in its buffer and share no position, the blocks do not overlap,
        // and `c` is borrowed mutably, so it is neither factor.
        unsafe { product.run() }
    });
}

/// The arguments of one call.
struct GemmCall<T> {
    /// The rows of `a`, its columns, and the columns of `b`.
    shape: [usize; 3],
    alpha: T,
    a: *const T,
    b: *const T,
    beta: T,
    c: *mut T,
    /// The distances between rows and between columns, in `a`, `b` and `c`.
    strides: [[isize; 2]; 3],
}

impl<T: Scalar> GemmCall<T> {
    /// # Safety
    ///
    /// Every cell of the three matrices can be read, and those of `c` are the caller's alone.
    #[rustfmt::skip]
    unsafe fn run(self) {
        let Self { shape: [m, k, n], alpha, a, b, beta, c, strides: [[ra, ca], [rb, cb], [rc, cc]] } = self;
        // SAFETY: the caller vouches for the cells, and each routine takes the type that the tag names.
        // A complex number is laid out as the pair of its parts.
        unsafe {
            match T::TYPE {
                ScalarType::F32 => matrixmultiply::sgemm(
                    m, k, n, cast(alpha), a.cast(), ra, ca, b.cast(), rb, cb, cast(beta), c.cast(), rc, cc,
                ),
                ScalarType::F64 => matrixmultiply::dgemm(
                    m, k, n, cast(alpha), a.cast(), ra, ca, b.cast(), rb, cb, cast(beta), c.cast(), rc, cc,
                ),
                ScalarType::Complex32 => matrixmultiply::cgemm(
                    Standard, Standard,
                    m, k, n, cast(alpha), a.cast(), ra, ca, b.cast(), rb, cb, cast(beta), c.cast(), rc, cc,
                ),
                ScalarType::Complex64 => matrixmultiply::zgemm(
                    Standard, Standard,
                    m, k, n, cast(alpha), a.cast(), ra, ca, b.cast(), rb, cb, cast(beta), c.cast(), rc, cc,
                ),
            }
        }
    }
}
