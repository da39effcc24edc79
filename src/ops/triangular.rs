//! Solving with a triangle of a sparse matrix.

use super::entries::diagonal;
use super::example::example;
use crate::backend::dispatch;
use crate::backend::selection::EntryFilter;
use crate::backend::structure::Structure;
use crate::backend::triangular::{System, Triangle, Triangular};
use crate::data::compressed::{Csc, Csr};
use crate::data::coo::Coo;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::operand::{Operand, Storage};
use crate::data::vector::DenseVector;
use crate::data::view::DenseView;
use crate::error::{Error, Result, check_shapes, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// Solves `A x = b` for a triangular `A`, as often as needed.
///
/// It holds its own copy of the triangle. On a GPU the first solve analyses that, and later ones
/// reuse the analysis, as do clones. To solve with a transpose or an adjoint, make the solver from it.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Triangle};
///
/// let device = Device::auto();
/// // 2 .
/// // 1 4
/// let a = Csr::from_triplets(&device, (2, 2), &[0, 1, 1], &[0, 0, 1], &[2.0, 1.0, 4.0])?;
/// let b = DenseVector::new(&device, &[6.0, 8.0])?;
/// assert_eq!(a.triangular(Triangle::Lower)?.solve(&b)?.to_vec()?, [3.0, 1.25]);
/// assert_eq!(a.transpose().triangular(Triangle::Upper)?.solve(&b)?.to_vec()?, [2.0, 2.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone)]
pub struct TriangularSolver<T>(System<T>);

debug_summary!([T: Scalar] TriangularSolver<T>: shape, device);

macro_rules! triangular {
    ($($format:ident),*) => {$(
        impl<T: Scalar> $format<T> {
            /// A solver for one triangle of this square matrix. The other entries are ignored.
            ///
            /// Fails with [`Error::Singular`] if the triangle has a zero or missing diagonal entry.
            ///
            #[doc = example!($format,
                "assert!(a.triangular(Triangle::Lower).is_err());"
                "let b = DenseVector::new(&device, &[1.0, 9.0])?;"
                "assert_eq!(a.triangular(Triangle::UnitLower)?.solve(&b)?.to_vec()?, [1.0, 2.0]);")]
            pub fn triangular(&self, triangle: Triangle) -> Result<TriangularSolver<T>> {
                TriangularSolver::new(self.operand(), triangle)
            }
        }
    )*};
}

triangular!(Csr, Csc, Coo);

impl<T: Scalar> TriangularSolver<T> {
    fn new(a: Operand<T>, triangle: Triangle) -> Result<Self> {
        let (rows, cols) = a.shape();
        ensure!(rows == cols, "triangular: the matrix must be square, but is {rows} x {cols}");
        let matrix = dispatch!(a.device(), |backend| backend.by_rows(a))?
            .filter(EntryFilter::Band(triangle.band()))?;
        if !triangle.is_unit() {
            let pivots = diagonal(Storage::Compressed(&matrix))?.to_sparse()?;
            if pivots.nnz() < rows {
                let present = pivots.indices.to_vec()?;
                let row = present.iter().zip(0..).take_while(|&(&row, expected)| row == expected).count();
                return Err(Error::Singular { row });
            }
        }
        Ok(Self(System { matrix, triangle }))
    }

    /// The solver of the conjugate transpose.
    pub(super) fn adjoint(&self) -> Result<Self> {
        let triangle = match self.0.triangle {
            Triangle::Lower => Triangle::Upper,
            Triangle::Upper => Triangle::Lower,
            Triangle::UnitLower => Triangle::UnitUpper,
            Triangle::UnitUpper => Triangle::UnitLower,
        };
        Csc(self.0.matrix.clone()).conjugated()?.triangular(triangle)
    }

    /// Rows and columns, which are equally many.
    pub fn shape(&self) -> (usize, usize) {
        self.0.matrix.pattern.shape()
    }

    /// Where the triangle lives.
    pub fn device(&self) -> Device {
        self.0.matrix.device()
    }

    /// The `x` with `A x = b`. The type's own page has an example.
    pub fn solve(&self, b: &DenseVector<T>) -> Result<DenseVector<T>> {
        let mut x = DenseVector { values: Buffer::for_overwrite(&self.device(), self.shape().0)? };
        self.solve_into(b, &mut x).map(|()| x)
    }

    /// [`solve`](Self::solve) into a vector that exists. Repeating a call allocates no array.
    ///
    #[doc = example!(Csr,
        "let b = DenseVector::new(&device, &[6.0, 1.0])?;"
        "let mut x = DenseVector::zeros(&device, 2)?;"
        "a.triangular(Triangle::UnitUpper)?.solve_into(&b, &mut x)?;"
        "assert_eq!(x.to_vec()?, [1.0, 1.0]);")]
    pub fn solve_into(&self, b: &DenseVector<T>, x: &mut DenseVector<T>) -> Result<()> {
        self.check(&b.device(), (b.len(), 1), "b needs a row for each row of the matrix")?;
        self.check(&x.device(), (x.len(), 1), "x needs a row for each row of the matrix")?;
        dispatch!(self.device(), |backend| backend.solve(&self.0, &b.values, &mut x.values))
    }

    /// The `X` with `A X = B`. The analysis is reused while `B` keeps its number of columns.
    ///
    #[doc = example!(Csr,
        "let identity = DenseMatrix::new(&device, (2, 2), &[1.0, 0.0, 0.0, 1.0])?;"
        "let inverse = a.triangular(Triangle::UnitUpper)?.solve_matrix(&identity)?;"
        "assert_eq!(inverse.to_vec()?, [1.0, -5.0, 0.0, 1.0]);")]
    pub fn solve_matrix<'b>(&self, b: impl Into<DenseView<'b, T>>) -> Result<DenseMatrix<T>> {
        let b = b.into();
        self.check(&b.device(), b.shape(), "B needs a row for each row of the matrix")?;
        dispatch!(self.device(), |backend| backend.solve_matrix(&self.0, b))
    }

    fn check(&self, device: &Device, shape: (usize, usize), rule: &'static str) -> Result<()> {
        self.device().check_same("solve", device)?;
        check_shapes("solve", self.shape(), shape, shape.0 == self.shape().0, rule)
    }
}
