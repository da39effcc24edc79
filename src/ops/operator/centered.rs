//! A matrix less the mean of each column, which is never made dense.

use super::checked::{Checked, check_dense};
use super::composed::Adjoint;
use super::{Operator, Stored, columns, product};
use crate::algebra::number::Real;
use crate::backend::values::Norm;
use crate::data::compressed::Csr;
use crate::data::debug_summary;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Error, Result, check_shapes, ensure};
use crate::ops::options::Product;
use crate::ops::prepared::Prepared;
use crate::runtime::device::Device;

/// A column whose mean accounts for this share of its squares would lose its digits to cancellation. It stores at least
/// this share of its cells, so subtracting the mean from them all costs little memory.
const NEARLY_CONSTANT: f64 = 0.9;

/// An operator less one row from each of its rows, which by default is their mean. Its SVD is a PCA.
///
/// A sparse matrix stays sparse, since the row is subtracted within each product.
///
/// ```
/// use sparring::{Centered, Csr, DenseMatrix, Device, Operator, Svd};
///
/// let device = Device::auto();
/// let a = Csr::from_triplets(&device, (2, 2), &[0, 1], &[0, 0], &[1.0f64, 5.0])?;
/// let centered = Centered::new(&a)?;
/// assert_eq!((centered.means().to_vec()?, centered.total_variance()?), (vec![3.0, 0.0], 4.0));
///
/// // The scores of any rows on the first principal component.
/// let pca = centered.svd(&Svd::largest(1))?;
/// let mut scores = DenseMatrix::zeros(&device, (2, 1))?;
/// Centered::around(&a, centered.means())?.apply(pca.right().view(), scores.view_mut())?;
/// assert!((scores.to_vec()?[1] - 2.0).abs() < 1e-12);
/// # Ok::<(), sparring::Error>(())
/// ```
pub struct Centered<'a, T> {
    shifted: Shifted<'a, T>,
    /// The row that is still to be subtracted from that.
    rest: DenseVector<T>,
    means: DenseVector<T>,
    ones: DenseVector<T>,
}

/// The operator, less as much of the row as can be subtracted beforehand.
enum Shifted<'a, T> {
    Sparse(Prepared<T>),
    Dense(DenseMatrix<T>),
    Unknown(&'a dyn Operator<T>),
}

debug_summary!([T: Real] Centered<'_, T>: shape, device);

impl<'a, T: Real> Centered<'a, T> {
    /// The operator less the mean of each column. It must have a row.
    pub fn new(a: &'a impl Operator<T>) -> Result<Self> {
        Self::of("centering", a, None)
    }

    /// The operator less this row, as for the scores of new rows on known components.
    pub fn around(a: &'a impl Operator<T>, means: &DenseVector<T>) -> Result<Self> {
        a.device().check_same("centering", &means.device())?;
        let rule = "there must be a mean for each column";
        check_shapes("centering", a.shape(), (means.len(), 1), means.len() == a.shape().1, rule)?;
        check_dense("centering", "the vector of means", means.as_column())?;
        Self::of("centering", a, Some(means))
    }

    pub(crate) fn of(
        operation: &str,
        a: &'a dyn Operator<T>,
        given: Option<&DenseVector<T>>,
    ) -> Result<Self> {
        let checked = Checked::new(operation, "the matrix", a)?;
        let (device, rows) = (checked.device(), checked.shape().0);
        ensure!(rows > 0 || given.is_some(), "{operation}: a matrix without rows has no means");
        let ones = DenseVector::filled(&device, rows, T::one())?;
        let mut shifted = match checked.stored {
            Stored::Sparse(matrix) => Shifted::Sparse(matrix),
            Stored::Prepared(matrix) => Shifted::Sparse(matrix.clone()),
            Stored::Dense(cells) => Shifted::Dense(cells.to_matrix()?),
            Stored::Nothing => Shifted::Unknown(a),
        };
        let mut means = given.map_or_else(|| shifted.means(&ones), DenseVector::try_clone)?;
        let mut rest = means.try_clone()?;
        if let Some(shift) = shifted.subtract(&means, &ones)? {
            // The means of what is left make up for the rounding of the first ones.
            if given.is_some() {
                rest.axpy(-T::one(), &shift)?;
            } else {
                (rest, means) = (shifted.means(&ones)?, shift);
                means.axpy(T::one(), &rest)?;
            }
        }
        Ok(Self { shifted, rest, means, ones })
    }

    /// The row that is subtracted.
    pub fn means(&self) -> &DenseVector<T> {
        &self.means
    }

    /// The sum of the columns' variances, each over the number of rows. It needs a matrix that stores its entries.
    pub fn total_variance(&self) -> Result<f64> {
        let values = match &self.shifted {
            Shifted::Sparse(matrix) => matrix.operand().storage.values(),
            Shifted::Dense(matrix) => &matrix.cells,
            Shifted::Unknown(_) => {
                return Err(Error::InvalidInput(
                    "the variance needs a matrix's entries, not only its products".into(),
                ));
            }
        };
        let (all, mean) =
            (columns::square_sum(values)?, columns::square_sum(&self.shifted.means(&self.ones)?.values)?);
        Ok((all / self.ones.len().max(1) as f64 - mean).max(0.0))
    }
}

impl<T: Real> Shifted<'_, T> {
    fn operator(&self) -> &dyn Operator<T> {
        match self {
            Self::Sparse(matrix) => matrix,
            Self::Dense(matrix) => matrix,
            Self::Unknown(operator) => *operator,
        }
    }

    fn means(&self, ones: &DenseVector<T>) -> Result<DenseVector<T>> {
        let mut sums = match self {
            Self::Sparse(matrix) => Csr(matrix.rows(true)?.clone()).row_sums()?,
            _ => product(&Adjoint(self.operator()), ones.as_column())?.into_vector()?,
        };
        sums.scale(T::constant(1.0 / ones.len().max(1) as f64)).map(|()| sums)
    }

    /// Subtracts the means of those columns that need it, and gives the row that it subtracted, if any.
    fn subtract(&mut self, means: &DenseVector<T>, ones: &DenseVector<T>) -> Result<Option<DenseVector<T>>> {
        match self {
            Self::Unknown(_) => Ok(None),
            Self::Dense(matrix) => subtract_outer(ones, means.as_column().transpose(), matrix.view_mut())
                .and_then(|()| means.try_clone().map(Some)),
            Self::Sparse(matrix) => {
                let columns = Csr(matrix.rows(true)?.clone());
                let (sums, norms) = (columns.row_sums()?.to_vec()?, columns.row_norms(Norm::L2)?.to_vec()?);
                let least = (NEARLY_CONSTANT * ones.len() as f64).sqrt();
                let mut shift = means.to_vec()?;
                for ((mean, sum), norm) in shift.iter_mut().zip(sums).zip(norms) {
                    *mean = if sum.into().abs() > least * norm.into() { *mean } else { T::zero() };
                }
                if shift.iter().all(|&mean| mean == T::zero()) {
                    return Ok(None);
                }
                let shift = DenseVector::new(&ones.device(), &shift)?;
                let outer =
                    ones.to_sparse()?.to_row()?.transpose().to_csr()?.kron(&shift.to_sparse()?.to_row()?)?;
                let rows = Csr(matrix.rows(false)?.clone()).add(T::one(), &outer, -T::one())?;
                *matrix = Prepared::lazy(rows.operand())?;
                Ok(Some(shift))
            }
        }
    }
}

/// `y -= column * row`.
fn subtract_outer<T: Real>(column: &DenseVector<T>, row: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
    column.as_column().gemm_into(row, T::one(), y, &Product::new().alpha(-T::one()))
}

impl<T: Real> Operator<T> for Centered<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.ones.len(), self.means.len())
    }

    fn device(&self) -> Device {
        self.means.device()
    }

    fn apply(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        self.shifted.operator().apply(x, y.reborrow())?;
        subtract_outer(&self.ones, self.rest.as_column().transpose().gemm(x)?.view(), y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        self.shifted.operator().apply_adjoint(x, y.reborrow())?;
        subtract_outer(&self.rest, self.ones.as_column().transpose().gemm(x)?.view(), y)
    }
}
