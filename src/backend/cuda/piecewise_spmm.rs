//! Our own SpMM, for prepared matrices, masks and semirings: `kernels/spmm.cu`.

use std::sync::Arc;

use super::Cuda;
use super::pieces::Pieces;
use super::product_options::{OptionalFactor, RawPatternMask};
use super::semiring::variant_program;
use super::tuning::{
    BLOCK, COLUMNS_PER_LAUNCH, DEEP_SPMM_LANES, DEEP_SPMM_ROW_LENGTH, JOINED_COLUMNS, MOST_SPMM_LANES,
    ROWS_AT_ONCE, SPMM_PIECE_LENGTHS, SPMM_PIECES_PER_MULTIPROCESSOR, WARP,
};
use super::views::RawStrided;
use crate::algebra::semiring::Semiring;
use crate::algebra::symbolic::Code;
use crate::backend::spmm::SpmmProblem;
use crate::data::compressed::Compressed;
use crate::data::view::{DenseView, DenseViewMut, Window};
use crate::error::Result;
use crate::runtime::cuda::kernels::spmm::{JOIN_PARTIALS, MULTIPLY_PIECES, SpmmCu};
use crate::runtime::cuda::{Argument, Grid, Ptr, Source, constants, define, twin};
use crate::scalar::Scalar;

/// The most bytes that a lane loads at once.
const VECTOR_BYTES: usize = 16;

/// What is compiled into the kernel.
#[derive(Clone, Copy)]
pub(super) struct TeamShape {
    pub(super) lanes: usize,
    /// The columns of a lane.
    pub(super) vector: usize,
    pub(super) rows_at_once: usize,
    pub(super) is_masked: bool,
    pub(super) is_conjugated: bool,
}

pub(super) fn source<T: Scalar>(shape: TeamShape, semiring: &Code) -> Source<SpmmCu, T> {
    let numbers = define(&[
        ("LANES", shape.lanes),
        ("VECTOR", shape.vector),
        ("MASKED", shape.is_masked.into()),
        ("CONJUGATED", shape.is_conjugated.into()),
        ("ROWS_AT_ONCE", shape.rows_at_once),
    ]);
    Source::with_values(&(numbers + &semiring.text)).with(constants![JOINED_COLUMNS])
}

twin! {
    /// `MatrixOutput` of `spmm.cu`.
    pub(super) struct MatrixOutput<'a, T> as MatrixOutput {
        alpha: OptionalFactor<T>,
        beta: OptionalFactor<T>,
        mask: RawPatternMask<'a>,
        c: RawStrided<'a, T>,
        first_column: u32,
    }
}

/// The pieces stay with the matrix.
pub(super) fn pieces_of<T: Scalar>(cuda: &Cuda, rows: &Compressed<T>) -> Result<Arc<Pieces>> {
    rows.plans.shared(|| {
        let wanted = SPMM_PIECES_PER_MULTIPROCESSOR * cuda.gpu.limits.multiprocessors;
        let [shortest, longest] = SPMM_PIECE_LENGTHS;
        let length = (rows.pattern.nnz() / wanted).next_power_of_two().clamp(shortest, longest);
        Pieces::by_panel(cuda, &rows.pattern, length)
    })
}

/// `rows` is the problem's matrix, held by rows and not conjugated.
pub(super) fn multiply<T: Scalar, S: Semiring>(
    cuda: &Cuda,
    rows: &Compressed<T>,
    problem: &SpmmProblem<T, S>,
    c: DenseViewMut<T>,
) -> Result<()> {
    if c.window.rows == 0 || c.window.cols == 0 {
        return Ok(());
    }
    let suit = [problem.b.window, c.window].map(|window| window.row_pitch().is_some());
    problem.staged(cuda, c, suit, |b, c| multiply_by_rows(cuda, rows, problem, b, c))
}

fn multiply_by_rows<T: Scalar, S: Semiring>(
    cuda: &Cuda,
    rows: &Compressed<T>,
    SpmmProblem { a, beta, how, .. }: &SpmmProblem<T, S>,
    b: DenseView<T>,
    c: DenseViewMut<T>,
) -> Result<()> {
    let Pieces { pieces, split_rows, partials, .. } = &*pieces_of(cuda, rows)?;
    let (from, to, width) = (cuda.read(b.cells.gpu())?, cuda.write(c.cells.gpu_mut())?, c.window.cols);
    let vector = widest_vector([(from, b.window), (to, c.window)]);
    let lanes = (width / vector).next_power_of_two().min(MOST_SPMM_LANES);
    let is_deep =
        lanes <= DEEP_SPMM_LANES && rows.pattern.nnz() >= DEEP_SPMM_ROW_LENGTH * rows.pattern.rows();
    let shape = TeamShape {
        lanes,
        vector,
        rows_at_once: ROWS_AT_ONCE[usize::from(is_deep)],
        is_masked: how.mask.is_some(),
        is_conjugated: a.conjugated,
    };
    let flags = u8::from(shape.is_masked) | u8::from(shape.is_conjugated) << 1;
    let variant = [lanes as u8, vector as u8, shape.rows_at_once as u8, flags];
    let (program, ring) = variant_program(cuda, variant, |code| source::<T>(shape, code), how.semiring)?;
    let room = partials * width.min(COLUMNS_PER_LAUNCH);
    let mut partials = (room > 0).then(|| cuda.alloc::<T>(room)).transpose()?;
    let partials = partials.as_mut().map_or(Ok(Ptr::NULL), |partials| cuda.write(partials))?;

    (0..width).step_by(COLUMNS_PER_LAUNCH).try_for_each(|first| {
        let cols = COLUMNS_PER_LAUNCH.min(width - first);
        let part = |cells, window: Window| {
            RawStrided::new(cells, Window { cols, start: window.position(0, first), ..window })
        };
        let out = MatrixOutput {
            alpha: OptionalFactor::new(how.alpha),
            beta: OptionalFactor::new(*beta),
            mask: how.mask.lower(cuda)?,
            c: part(to, c.window),
            first_column: first as u32,
        };
        let strips = cols.div_ceil(shape.lanes * vector);
        let grid = Grid::new(strips * (pieces.len() * shape.lanes).div_ceil(BLOCK), BLOCK);
        let arguments =
            (ring, rows, pieces, pieces.len() as u32, strips as u32, part(from, b.window), out, partials);
        let joined = Grid::over(split_rows.len() * cols.div_ceil(JOINED_COLUMNS) * WARP);
        // SAFETY: the shapes fit, and the pieces are the matrix's. Both dense matrices are stored by rows and aligned to
        // the vector. Each partial sum has a place, and is read only where it was written.
        unsafe {
            cuda.launch(program, MULTIPLY_PIECES, grid, arguments)?;
            cuda.launch(
                program,
                JOIN_PARTIALS,
                joined,
                (ring, split_rows, split_rows.len() as u32, partials, out),
            )
        }
    })
}

/// The most values that a lane can load at once from any row of these matrices.
fn widest_vector<T>(matrices: [(Ptr<T>, Window); 2]) -> usize {
    let bytes = |(cells, window): (Ptr<T>, Window)| {
        cells.skip(window.start).address() as usize
            | (window.row_stride * size_of::<T>())
            | (window.cols * size_of::<T>())
    };
    let all = matrices.into_iter().map(bytes).fold(VECTOR_BYTES, |all, bytes| all | bytes);
    ((1 << all.trailing_zeros()) / size_of::<T>()).max(1)
}
