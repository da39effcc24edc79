//! A matrix that is laid out once, for many products.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::example::example;
use super::options::{Gemv, Product, ProductMask};
use super::{gemv, spmm};
use crate::algebra::semiring::Semiring;
use crate::backend::dispatch;
use crate::backend::gemv::Prior;
use crate::backend::prepared::PreparedProducts;
use crate::backend::structure::Structure;
use crate::data::compressed::{Compressed, Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::operand::{AnyVector, Operand, Storage};
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// A sparse matrix that is laid out for many products with dense vectors and matrices.
///
/// Its products are quicker than those of the plain formats, and give the same bits on every run. The transpose is laid
/// out by the first product that needs it. Clones share everything.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Gemv};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (2, 2), &[0, 1], &[1, 0], &[5.0f32, 7.0])?.prepared()?;
/// let x = DenseVector::new(&device, &[1.0, 2.0])?;
/// assert_eq!(a.gemv(&x)?.to_vec()?, [10.0, 7.0]);
/// assert_eq!(a.gemv_with(&x, &Gemv::new().transpose())?.to_vec()?, [14.0, 5.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone)]
pub struct Prepared<T> {
    /// The rows of the matrix, and those of its transpose. At least one of them is there, and each keeps its layouts.
    sides: [Arc<OnceCell<Compressed<T>>>; 2],
}

debug_summary!([T: Scalar] Prepared<T>: shape, nnz, device);

macro_rules! prepared {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// The same matrix, laid out for many products. [`Prepared`] has an example.
            pub fn prepared(&self) -> Result<Prepared<T>> {
                let prepared = Prepared::lazy(self.operand())?;
                prepared.layout_bytes().map(|_| prepared)
            }
        }
    )*};
}

prepared!(Csr, Csc, Coo);

impl<T: Scalar> Prepared<T> {
    /// Each layout is made by the first product that needs it. The operand is not conjugated.
    pub(crate) fn lazy(a: Operand<T>) -> Result<Self> {
        let stored = dispatch!(a.device(), |backend| backend.by_rows(Operand::new(a.storage)))?;
        // With plans of its own, the layouts go when this does.
        let own = OnceCell::with_value(Compressed::new(stored.pattern, stored.values));
        let prepared = Self { sides: [Arc::new(own), Arc::default()] };
        Ok(if a.transposed { prepared.transpose() } else { prepared })
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.operand().shape()
    }

    /// The number of stored entries, zeros included.
    pub fn nnz(&self) -> usize {
        self.operand().nnz()
    }

    /// Where the arrays live.
    pub fn device(&self) -> Device {
        self.operand().device()
    }

    /// The transpose. It shares this matrix's layouts, so it costs nothing.
    pub fn transpose(&self) -> Self {
        Self { sides: [self.sides[1].clone(), self.sides[0].clone()] }
    }

    /// The memory that the layout for plain products takes, beside the matrix held by rows.
    pub fn layout_bytes(&self) -> Result<usize> {
        let rows = self.rows(false)?;
        dispatch!(self.device(), |backend| backend.lay_out(rows))
    }

    /// The product with a dense vector.
    pub fn gemv(&self, x: &DenseVector<T>) -> Result<DenseVector<T>> {
        self.gemv_with(x, &Gemv::new())
    }

    /// [`gemv`](Self::gemv) with a factor, a transpose, a mask or a semiring.
    pub fn gemv_with(&self, x: &DenseVector<T>, options: &Gemv<T, impl Semiring>) -> Result<DenseVector<T>> {
        let (rows, a) = self.oriented(&options.product)?;
        let problem = gemv::checked(a, AnyVector::Dense(x), options)?;
        let mut y = DenseVector::for_overwrite(&self.device(), a.shape().0)?;
        dispatch!(self.device(), |backend| backend.prepared_gemv(
            rows,
            &problem,
            Prior::Absent,
            &mut y.values
        ))?;
        Ok(y)
    }

    /// `y = beta * y + alpha * op(A) * x`, as [`Csr::gemv_into`].
    ///
    #[doc = example!(Csr,
        "let (x, mut y) = (DenseVector::new(&device, &[1.0, 2.0])?, DenseVector::new(&device, &[1.0; 2])?);"
        "a.prepared()?.gemv_into(&x, -1.0, &mut y, &Gemv::new())?;"
        "assert_eq!(y.to_vec()?, [9.0, 6.0]);")]
    pub fn gemv_into(
        &self,
        x: &DenseVector<T>,
        beta: T,
        y: &mut DenseVector<T>,
        options: &Gemv<T, impl Semiring>,
    ) -> Result<()> {
        let (rows, a) = self.oriented(&options.product)?;
        let problem = gemv::checked(a, AnyVector::Dense(x), options)?;
        let prior = gemv::checked_prior(&problem, beta, y)?;
        dispatch!(self.device(), |backend| backend.prepared_gemv(rows, &problem, prior, &mut y.values))
    }

    /// The product with a dense matrix, or a view of one. It is quickest for cells that are stored by rows, in rows of a
    /// multiple of 16 bytes.
    ///
    #[doc = example!(Csr,
        "let b = DenseMatrix::new(&device, (2, 2), &[1.0, 2.0, 3.0, 4.0])?;"
        "assert_eq!(a.prepared()?.spmm(&b)?.to_vec()?, [15.0, 20.0, 7.0, 14.0]);")]
    pub fn spmm<'b>(&self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
        self.spmm_with(b, &Product::new())
    }

    /// [`spmm`](Self::spmm) with a factor, a transpose, a mask or a semiring.
    pub fn spmm_with<'b>(
        &self,
        b: impl Into<DenseView<'b, T>>,
        options: &Product<T, impl Semiring, impl ProductMask>,
    ) -> Result<DenseMatrix<T>> {
        let (rows, a) = self.oriented(options)?;
        let problem = spmm::checked(a, b.into(), None, options)?;
        let mut c = spmm::new_result(&problem)?;
        dispatch!(self.device(), |backend| backend.prepared_spmm(rows, &problem, c.view_mut())).map(|()| c)
    }

    /// `C = beta * C + alpha * op(A) * B`, as [`Csr::spmm_into`].
    pub fn spmm_into<'b, 'c>(
        &self,
        b: impl Into<DenseView<'b, T>>,
        beta: T,
        c: impl Into<DenseViewMut<'c, T>>,
        options: &Product<T, impl Semiring, impl ProductMask>,
    ) -> Result<()> {
        let ((rows, a), c) = (self.oriented(options)?, c.into());
        let problem = spmm::checked(a, b.into(), Some((beta, &c)), options)?;
        dispatch!(self.device(), |backend| backend.prepared_spmm(rows, &problem, c))
    }

    pub(crate) fn operand(&self) -> Operand<'_, T> {
        let stored = |side: usize| self.sides[side].get().map(|rows| Operand::new(Storage::Compressed(rows)));
        stored(0).or_else(|| stored(1).map(Operand::transpose)).expect("one side is there")
    }

    /// The rows of the matrix or of its transpose.
    pub(crate) fn rows(&self, transposed: bool) -> Result<&Compressed<T>> {
        let side = &self.sides[usize::from(transposed)];
        if let Some(rows) = side.get() {
            return Ok(rows);
        }
        let a = if transposed { self.operand().transpose() } else { self.operand() };
        // Waiting for another thread's work could deadlock a thread pool, so threads that race each make the rows.
        let rows = dispatch!(self.device(), |backend| backend.by_rows(a))?;
        Ok(side.get_or_init(|| rows))
    }

    /// The rows of `op(A)`, and the operand that reads them.
    fn oriented<S, M>(&self, options: &Product<T, S, M>) -> Result<(&Compressed<T>, Operand<'_, T>)> {
        let rows = self.rows(options.transposed)?;
        Ok((rows, Operand { conjugated: options.conjugated, ..Operand::new(Storage::Compressed(rows)) }))
    }
}
