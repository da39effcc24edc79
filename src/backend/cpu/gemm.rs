//! The dense matrix product, by faer. Threads take fixed blocks of the result or, if that is small, fixed parts of each
//! sum. So it does not depend on their number.

use bytemuck::cast;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::host;
use crate::scalar::{Scalar, ScalarType};

/// A block of the result has up to this many rows and columns. Both factors are packed again for each
/// block, which then costs a few percent.
const BLOCK: usize = 256;

/// A result of up to this many cells is added up from parts of at least so many terms, of which there are at most so many.
const SMALL_RESULT: usize = 1 << 14;
const SHORTEST_PART: usize = 2048;
const MOST_PARTS: usize = 256;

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
pub(super) fn multiply<T: Scalar>(
    alpha: T,
    a: DenseView<T>,
    b: DenseView<T>,
    beta: T,
    c: DenseViewMut<T>,
) -> Result<()> {
    let ((rows, cols), inner, window) = (c.shape(), a.window.cols, c.window);
    let (cells, adds) = (c.cells.host_mut(), beta != T::default());
    let places = (0..rows).flat_map(|row| (0..cols).map(move |col| window.position(row, col)));
    if inner == 0 || (adds && beta != T::from_real(1.0)) {
        places.clone().for_each(|at| cells[at] = if adds { beta * cells[at] } else { beta });
    }
    if [rows, cols, inner].contains(&0) {
        return Ok(());
    }
    if rows * cols > SMALL_RESULT || inner < 2 * SHORTEST_PART {
        return by_blocks(alpha, [a, b], adds, cells, window);
    }

    let length = inner.div_ceil(MOST_PARTS).max(SHORTEST_PART);
    let mut parts = host::zeros::<T>(inner.div_ceil(length) * rows * cols)?;
    parts.par_chunks_mut(rows * cols).enumerate().try_for_each(|(part, cells)| {
        let terms = part * length..inner.min((part + 1) * length);
        let factors = [a.slice(0..rows, terms.clone())?, b.slice(terms, 0..cols)?];
        by_blocks(alpha, factors, false, cells, Window::row_major((rows, cols)))
    })?;
    let mut sums = vec![Complex64::ZERO; rows * cols];
    for part in parts.chunks(rows * cols) {
        sums.iter_mut().zip(part).for_each(|(sum, term)| *sum += term.to_complex());
    }
    for (at, sum) in places.zip(sums) {
        cells[at] = if adds { cells[at] + T::from_complex(sum) } else { T::from_complex(sum) };
    }
    Ok(())
}

/// Writes or adds a product that has terms to a window of some cells.
fn by_blocks<T: Scalar>(
    alpha: T,
    [a, b]: [DenseView<T>; 2],
    adds: bool,
    cells: &mut [T],
    window: Window,
) -> Result<()> {
    let (target, across) = (OutputCells(cells.as_mut_ptr()), window.cols.div_ceil(BLOCK));
    (0..window.rows.div_ceil(BLOCK) * across).into_par_iter().for_each(|block| {
        let (top, left) = (block / across * BLOCK, block % across * BLOCK);
        let product = GemmCall {
            shape: [BLOCK.min(window.rows - top), a.window.cols, BLOCK.min(window.cols - left)],
            a: a.cells.host().as_ptr().wrapping_add(a.window.position(top, 0)).cast(),
            b: b.cells.host().as_ptr().wrapping_add(b.window.position(0, left)).cast(),
            c: target.at(window.position(top, left)).cast(),
            strides: [a.window, b.window, window]
                .map(|window| [window.row_stride as isize, window.col_stride as isize]),
            mode: if adds { Accum::Add } else { Accum::Replace },
        };
        // SAFETY: a window's cells lie in its buffer and share no position, the blocks do not overlap,
        // and `cells` is borrowed mutably, so it is neither factor. They have the type that the tag names.
        unsafe { product.run(T::TYPE, alpha.to_complex()) }
    });
    Ok(())
}

/// The arguments of one call. It has no type of values, so that faer is compiled only here.
struct GemmCall {
    /// The rows of `a`, its columns, and the columns of `b`.
    shape: [usize; 3],
    a: *const u8,
    b: *const u8,
    c: *mut u8,
    /// The distances between rows and between columns, in `a`, `b` and `c`.
    strides: [[isize; 2]; 3],
    mode: Accum,
}

impl GemmCall {
    /// # Safety
    /// Every cell of the three matrices is a value of this type that can be read, and those of `c` are the caller's alone.
    unsafe fn run(self, kind: ScalarType, alpha: Complex64) {
        // SAFETY: as the caller promises.
        unsafe {
            match kind {
                ScalarType::F32 => self.run_as(alpha.re as f32),
                ScalarType::F64 => self.run_as(alpha.re),
                ScalarType::Complex32 => self.run_as::<Complex32>(cast([alpha.re as f32, alpha.im as f32])),
                ScalarType::Complex64 => self.run_as(alpha),
            }
        }
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn run_as<T: ComplexField>(self, alpha: T) {
        let Self { shape: [m, k, n], a, b, c, strides: [[ra, ca], [rb, cb], [rc, cc]], mode } = self;
        // SAFETY: as the caller promises.
        let (a, b, c) = unsafe {
            (
                MatRef::<T>::from_raw_parts(a.cast(), m, k, ra, ca),
                MatRef::<T>::from_raw_parts(b.cast(), k, n, rb, cb),
                MatMut::<T>::from_raw_parts_mut(c.cast(), m, n, rc, cc),
            )
        };
        faer::linalg::matmul::matmul(c, mode, a, b, alpha, Par::Seq);
    }
}
