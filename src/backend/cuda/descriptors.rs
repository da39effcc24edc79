//! The library's storage as cuSPARSE descriptors.
//!
//! A descriptor holds bare pointers. Making one orders the session after earlier uses of the arrays;
//! whoever passes it to cuSPARSE keeps them alive, and in a later session orders them again.

use sparring_sys::cusparse::{
    cusparseDnMatDescr, cusparseDnVecDescr, cusparseIndexBase_t, cusparseIndexType_t, cusparseOperation_t,
    cusparseOrder_t, cusparseSpMatDescr,
};

use crate::data::operand::{Operand, Storage};
use crate::data::view::Window;
use crate::error::{Error, MAX_SIZE, Result};
use crate::runtime::cuda::cusparse::{cusparse, data_type};
use crate::runtime::cuda::library::Owned;
use crate::runtime::cuda::{Ptr, Session};
use crate::scalar::Scalar;

pub(super) type SparseDescriptor = Owned<cusparseSpMatDescr>;
pub(super) type VectorDescriptor = Owned<cusparseDnVecDescr>;
pub(super) type MatrixDescriptor = Owned<cusparseDnMatDescr>;

pub(super) const AS_STORED: cusparseOperation_t = cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;

/// cuSPARSE's own counts overflow for a matrix with nearly 2^31 entries.
pub(super) const MOST_ENTRIES: usize = MAX_SIZE - (1 << 24);

/// cuSPARSE may give each column of a dense operand a block along a grid's second axis, which has at
/// most 65,535; past that it silently computes nothing. A multiple of 32 keeps each part aligned.
pub(super) const MOST_COLUMNS: usize = 65_504;

/// Refuses more entries than cuSPARSE can count.
pub(super) fn check_countable(count: usize) -> Result<()> {
    if count > MOST_ENTRIES {
        let what = "the number of entries for cuSPARSE";
        return Err(Error::TooLarge { what, size: count as u64, limit: MOST_ENTRIES as u64 });
    }
    Ok(())
}

/// No index or offset reaches 2^31, so cuSPARSE may read them as signed.
const INDEX: cusparseIndexType_t = cusparseIndexType_t::CUSPARSE_INDEX_32I;
const BASE: cusparseIndexBase_t = cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;

/// How cuSPARSE must read the operand's storage. It cannot conjugate without transposing.
pub(super) fn operation<T>(operand: &Operand<T>) -> Option<cusparseOperation_t> {
    match (operand.transposed, operand.conjugated) {
        (false, false) => Some(AS_STORED),
        (false, true) => None,
        (true, false) => Some(cusparseOperation_t::CUSPARSE_OPERATION_TRANSPOSE),
        (true, true) => Some(cusparseOperation_t::CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE),
    }
}

/// The arrays of a sparse matrix.
#[derive(Clone, Copy)]
pub(super) struct SparseArrays<'a, T> {
    pub(super) shape: (usize, usize),
    pub(super) nnz: usize,
    /// Whether `rows` holds offsets, or the row of each entry.
    pub(super) compressed: bool,
    pub(super) rows: Ptr<'a, u32>,
    pub(super) cols: Ptr<'a, u32>,
    pub(super) values: Ptr<'a, T>,
}

impl<'a, T: Scalar> SparseArrays<'a, T> {
    pub(super) fn read(session: &'a Session, storage: Storage<'a, T>) -> Result<Self> {
        let (compressed, rows) = match storage {
            Storage::Compressed(matrix) => (true, matrix.pattern.offsets()),
            Storage::Coo(matrix) => (false, &matrix.entries.rows),
        };
        Ok(Self {
            shape: storage.shape(),
            nnz: storage.values().len(),
            compressed,
            rows: session.read(rows.gpu())?,
            cols: session.read(storage.cols().gpu())?,
            values: session.read(storage.values().gpu())?,
        })
    }

    pub(super) fn describe(self, session: &Session) -> Result<SparseDescriptor> {
        check_countable(self.nnz)?;
        let [m, n, nnz] = [self.shape.0, self.shape.1, self.nnz].map(|size| size as i64);
        let rows = self.rows.raw();
        let cols = self.cols.raw();
        let values = self.values.raw();
        let kind = data_type::<T>();
        // SAFETY: making and destroying a descriptor touch only the descriptor.
        unsafe {
            let create = |out| match self.compressed {
                true => {
                    cusparse!(cusparseCreateCsr(out, m, n, nnz, rows, cols, values, INDEX, INDEX, BASE, kind))
                }
                false => cusparse!(cusparseCreateCoo(out, m, n, nnz, rows, cols, values, INDEX, BASE, kind)),
            };
            Owned::new(session, create, |raw| cusparse!(cusparseDestroySpMat(raw)))
        }
    }
}

pub(super) fn describe_vector<T: Scalar>(
    session: &Session,
    values: Ptr<T>,
    len: usize,
) -> Result<VectorDescriptor> {
    // SAFETY: making and destroying a descriptor touch only the descriptor.
    unsafe {
        Owned::new(
            session,
            |out| cusparse!(cusparseCreateDnVec(out, len as i64, values.raw(), data_type::<T>())),
            |raw| cusparse!(cusparseDestroyDnVec(raw)),
        )
    }
}

/// Whether the cells of each row, or of each column, lie side by side.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Rows,
    Columns,
}

impl Order {
    /// The distance between rows or columns, if cuSPARSE can take the window in this order. Several
    /// releases give wrong results unless the first cell is aligned to 16 bytes.
    pub(super) fn pitch<T>(self, window: Window) -> Option<usize> {
        let by_rows = if self == Self::Rows { window } else { window.transpose() };
        by_rows.row_pitch().filter(|_| (window.start * size_of::<T>()).is_multiple_of(16))
    }
}

/// Describes a window of the buffer that starts at `cells`. The window has a [`Order::pitch`].
pub(super) fn describe_matrix<T: Scalar>(
    session: &Session,
    cells: Ptr<T>,
    window: Window,
    order: Order,
) -> Result<MatrixDescriptor> {
    let pitch = order.pitch::<T>(window).expect("other windows were copied") as i64;
    let rows = window.rows as i64;
    let cols = window.cols as i64;
    let first = cells.skip(window.start).raw();
    let order = match order {
        Order::Rows => cusparseOrder_t::CUSPARSE_ORDER_ROW,
        Order::Columns => cusparseOrder_t::CUSPARSE_ORDER_COL,
    };
    // SAFETY: making and destroying a descriptor touch only the descriptor.
    unsafe {
        Owned::new(
            session,
            |out| cusparse!(cusparseCreateDnMat(out, rows, cols, pitch, first, data_type::<T>(), order)),
            |raw| cusparse!(cusparseDestroyDnMat(raw)),
        )
    }
}
