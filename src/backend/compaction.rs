//! Column compaction, for products of matrices that have far more columns, or rows, than entries.
//!
//! A product's workspace has a place for each column. So such a matrix is *compacted* first: the columns
//! that have entries are numbered through, the product is taken in those numbers, and the result gets
//! the old ones back. The numbering keeps their order, so every sum has the same terms in the same order.

use super::gemv::{Prior, Problem, VectorMask, VectorProduct};
use super::multiplication::{Multiplication, PatternMask};
use super::selection::Selection;
use super::spgemm::Spgemm;
use super::structure::Indices;
use crate::algebra::semiring::Semiring;
use crate::data::compressed::Compressed;
use crate::data::coo::{Coo, Triplets};
use crate::data::operand::{AnyVector, Operand, Storage};
use crate::data::pattern::Pattern;
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// A workspace of up to this many places takes some tens of megabytes, and is quicker than compacting.
const ALWAYS_AFFORDABLE: usize = 1 << 22;

/// With up to this many places for each entry, a workspace is about as large as the compacted matrix.
const PLACES_PER_ENTRY: usize = 4;

/// Whether an axis is worth compacting.
pub(crate) fn is_mostly_empty(len: usize, entries: usize) -> bool {
    len > ALWAYS_AFFORDABLE.max(PLACES_PER_ENTRY * entries)
}

/// The rows or the columns that have entries.
struct UsedAxis {
    len: usize,
    /// The old number of each, rising.
    used: Indices,
}

impl UsedAxis {
    /// The axis of these indices, and the same indices in its numbering.
    fn compact(backend: &impl Selection, indices: &Indices, len: usize) -> Result<(Self, Indices)> {
        let sorted = backend.sort(indices, len)?.keys;
        let mut firsts = backend.find_runs(&sorted, &sorted)?;
        firsts.truncate(firsts.len() - 1);
        let used = backend.gather_indices(&sorted, &firsts)?;
        let renumbered = backend.find_among(indices, &used)?.places;
        Ok((Self { len, used }, renumbered))
    }

    /// The entries of a vector that lie on the axis, in its numbering.
    fn restrict<T: Scalar>(&self, backend: &impl Selection, vector: AnyVector<T>) -> Result<Restricted<T>> {
        Ok(match vector {
            AnyVector::Dense(vector) => {
                Restricted::Dense(DenseVector { values: backend.gather(&vector.values, &self.used)? })
            }
            AnyVector::Sparse(vector) => {
                let found = backend.find_among(&vector.indices, &self.used)?;
                let values = backend.gather(&vector.values, &found.positions)?;
                Restricted::Sparse(SparseVector::from_canonical(self.used.len(), found.places, values))
            }
        })
    }

    /// The cells of a pattern whose columns lie on the axis, in its numbering.
    fn restrict_columns(&self, backend: &impl Selection, cells: &Pattern) -> Result<Pattern> {
        let found = backend.find_among(cells.indices(), &self.used)?;
        let rows = backend.gather_indices(&backend.rows_of(cells)?, &found.positions)?;
        Ok(Pattern::from_canonical(self.used.len(), backend.compress(&rows, cells.rows())?, found.places))
    }
}

enum Restricted<T> {
    Sparse(SparseVector<T>),
    Dense(DenseVector<T>),
}

impl<T: Scalar> Restricted<T> {
    fn as_either(&self) -> AnyVector<'_, T> {
        match self {
            Self::Sparse(vector) => AnyVector::Sparse(vector),
            Self::Dense(vector) => AnyVector::Dense(vector),
        }
    }
}

/// A compacted copy of some storage. It stays with the matrix that it was made of.
struct Compacted<T> {
    matrix: Matrix<T>,
    /// The stored rows and columns, each if it was compacted.
    axes: [Option<UsedAxis>; 2],
}

enum Matrix<T> {
    Compressed(Compressed<T>),
    Coo(Coo<T>),
}

impl<T: Scalar> Compacted<T> {
    /// Compressed rows are not compacted: their offsets already take as much memory as a workspace.
    fn new(backend: &impl Selection, storage: Storage<T>, [of_rows, of_cols]: [bool; 2]) -> Result<Self> {
        let coo = match storage {
            Storage::Compressed(matrix) => {
                let (cols, compacted) = compact_columns(backend, matrix)?;
                return Ok(Self { matrix: Matrix::Compressed(compacted), axes: [None, Some(cols)] });
            }
            Storage::Coo(coo) => coo,
        };
        let renumber = |indices: &mut Indices, len: &mut usize| {
            let axis;
            (axis, *indices) = UsedAxis::compact(backend, indices, *len)?;
            *len = axis.used.len();
            Ok(axis)
        };
        let mut shape = coo.shape();
        let mut entries = coo.entries.to_device(&coo.device())?;
        let rows = of_rows.then(|| renumber(&mut entries.rows, &mut shape.0)).transpose()?;
        let cols = of_cols.then(|| renumber(&mut entries.cols, &mut shape.1)).transpose()?;
        Ok(Self { matrix: Matrix::Coo(Coo::from_canonical(shape, entries)), axes: [rows, cols] })
    }

    fn storage(&self) -> Storage<'_, T> {
        match &self.matrix {
            Matrix::Compressed(matrix) => Storage::Compressed(matrix),
            Matrix::Coo(matrix) => Storage::Coo(matrix),
        }
    }
}

fn compact_columns<T: Scalar>(
    backend: &impl Selection,
    matrix: &Compressed<T>,
) -> Result<(UsedAxis, Compressed<T>)> {
    let (cols, indices) = UsedAxis::compact(backend, matrix.pattern.indices(), matrix.pattern.cols())?;
    let compacted = with_columns(matrix, cols.used.len(), indices)?;
    Ok((cols, compacted))
}

/// The same entries in other columns. The values are shared.
fn with_columns<T: Scalar>(matrix: &Compressed<T>, cols: usize, indices: Indices) -> Result<Compressed<T>> {
    let offsets = matrix.pattern.offsets().to_device(&matrix.device())?;
    Ok(Compressed::new(Pattern::from_canonical(cols, offsets, indices), matrix.values.clone()))
}

/// Gives `job` the problem, compacted if that pays, and the axis of its result's rows if those were
/// compacted. They are not if the result is dense.
fn with_compacted<T: Scalar, S, O>(
    backend: &impl Selection,
    problem: &Problem<T, S>,
    result_is_dense: bool,
    job: impl FnOnce(&Problem<T, S>, Option<&UsedAxis>) -> Result<O>,
) -> Result<O> {
    let Problem { a, x, alpha, mask, semiring } = *problem;
    let (rows, cols) = a.shape();
    let mut wanted = [
        !result_is_dense && is_mostly_empty(rows, a.nnz()),
        matches!(x, AnyVector::Sparse(_)) && is_mostly_empty(cols, a.nnz()),
    ];
    if a.transposed {
        wanted.reverse();
    }
    wanted[0] &= matches!(a.storage, Storage::Coo(_));
    if wanted == [false; 2] {
        return job(problem, None);
    }
    let fits = |compacted: &Compacted<T>| compacted.axes.each_ref().map(Option::is_some) == wanted;
    let solve = |compacted: &mut Compacted<T>| {
        let mut axes = compacted.axes.each_ref().map(Option::as_ref);
        if a.transposed {
            axes.reverse();
        }
        let [rows, cols] = axes;
        let new_x = cols.map(|cols| cols.restrict(backend, x)).transpose()?;
        let new_mask = rows.zip(mask).map(|(rows, mask)| rows.restrict(backend, mask.vector)).transpose()?;
        let problem = Problem {
            a: Operand { storage: compacted.storage(), transposed: a.transposed, conjugated: a.conjugated },
            x: new_x.as_ref().map_or(x, Restricted::as_either),
            alpha,
            mask: mask.map(|mask| VectorMask {
                vector: new_mask.as_ref().map_or(mask.vector, Restricted::as_either),
                ..mask
            }),
            semiring,
        };
        job(&problem, rows)
    };
    a.storage.plans().borrow(fits, || Compacted::new(backend, a.storage, wanted), solve)
}

/// [`VectorProduct::gemv_sparse`], in memory that empty rows and columns do not add to.
pub(crate) fn gemv_sparse<T: Scalar, S: Semiring>(
    backend: &(impl VectorProduct + Selection),
    problem: &Problem<T, S>,
) -> Result<SparseVector<T>> {
    with_compacted(backend, problem, false, |problem, rows| {
        let y = backend.gemv_sparse(problem)?;
        let Some(rows) = rows else { return Ok(y) };
        let indices = backend.gather_indices(&rows.used, &y.indices)?;
        Ok(SparseVector::from_canonical(rows.len, indices, y.values.to_device(&y.device())?))
    })
}

/// [`VectorProduct::gemv_dense`], in memory that empty columns do not add to.
pub(crate) fn gemv_dense<T: Scalar, S: Semiring>(
    backend: &(impl VectorProduct + Selection),
    problem: &Problem<T, S>,
    prior: Prior<T>,
    y: &mut Buffer<T>,
) -> Result<()> {
    with_compacted(backend, problem, true, |problem, _| backend.gemv_dense(problem, prior, y))
}

/// [`Spgemm::spgemm`], in memory that the empty columns of `b` do not add to.
pub(crate) fn spgemm<T: Scalar, S: Semiring>(
    backend: &impl Spgemm,
    a: &Compressed<T>,
    b: &Compressed<T>,
    how: &Multiplication<T, S>,
) -> Result<Compressed<T>> {
    if !is_mostly_empty(b.pattern.cols(), b.pattern.nnz()) {
        return backend.spgemm(a, b, how);
    }
    let (cols, b) = compact_columns(backend, b)?;
    let cells = how.mask.map(|mask| cols.restrict_columns(backend, mask.cells)).transpose()?;
    let mask = how.mask.zip(cells.as_ref()).map(|(mask, cells)| PatternMask { cells, ..mask });
    let product = backend.spgemm(a, &b, &Multiplication { mask, ..*how })?;
    with_columns(&product, cols.len, backend.gather_indices(&cols.used, product.pattern.indices())?)
}

/// The product of two lists of entries, in memory that none of their dimensions adds to.
pub(crate) fn coo_product<T: Scalar>(backend: &impl Spgemm, a: &Coo<T>, b: &Coo<T>) -> Result<Coo<T>> {
    let device = a.device();
    let (inner, b_rows) = UsedAxis::compact(backend, &b.entries.rows, b.shape().0)?;
    let right = Triplets { rows: b_rows, ..b.entries.to_device(&device)? };
    let right = backend.compress_entries((inner.used.len(), b.shape().1), right)?;

    // An entry of `a` that meets an empty row of `b` adds nothing.
    let meeting = backend.find_among(&a.entries.cols, &inner.used)?;
    let old_rows = backend.gather_indices(&a.entries.rows, &meeting.positions)?;
    let (rows, a_rows) = UsedAxis::compact(backend, &old_rows, a.shape().0)?;
    let values = backend.gather(&a.entries.values, &meeting.positions)?;
    let left = Triplets { rows: a_rows, cols: meeting.places, values };
    let left = backend.compress_entries((rows.used.len(), inner.used.len()), left)?;

    let product = spgemm(backend, &left, &right, &Multiplication::PLAIN)?;
    let entries = Triplets {
        rows: backend.gather_indices(&rows.used, &backend.rows_of(&product.pattern)?)?,
        cols: product.pattern.indices().to_device(&device)?,
        values: product.values.to_device(&device)?,
    };
    Ok(Coo::from_canonical((rows.len, b.shape().1), entries))
}
