//! faer's sparse LU and Cholesky factorizations, of a matrix whose rows and columns are scaled first.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::cholesky::{LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::linalg::{LuError, qr};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, Par, Side};
use num_complex::Complex64;
use sysinfo::System;

use crate::algebra::number::Internal;
use crate::data::compressed::Csr;
use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result};
use crate::ops::operator::columns;
use crate::ops::options::Product;
use crate::ops::precondition::scaling::equilibrate;
use crate::runtime::device::Device;
use crate::runtime::host;
use crate::scalar::{Scalar, magnitude};

/// A singular matrix leaves a random right side a residual of about the size of one entry, which is near 1. A regular one
/// leaves this much only if its condition number is about 1e14.
const SINGULAR_RESIDUAL: f64 = 1e-2;
const PROBES: usize = 2;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Lu,
    Cholesky,
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Lu => "lu",
            Self::Cholesky => "cholesky",
        }
    }

    fn refusal(self, cause: impl Into<String>) -> Error {
        Error::Factorization { method: self.name(), cause: cause.into() }
    }

    fn singular(self) -> Error {
        self.refusal(
            "the matrix is singular, or too nearly so for double precision; use lsmr for least squares",
        )
    }
}

pub(super) trait Inverse: Send + Sync {
    /// Turns right-hand sides, one after the other, into their solutions.
    fn multiply(&self, cells: &mut [Complex64], is_adjoint: bool) -> Result<()>;
}

/// `precision` is that of the values before they were widened.
pub(super) fn of_real(a: &Csr<f64>, method: Method, precision: f64) -> Result<Arc<dyn Inverse>> {
    Ok(Arc::new(ScaledFactors::new(a, method, precision)?))
}

pub(super) fn of_complex(a: &Csr<Complex64>, method: Method, precision: f64) -> Result<Arc<dyn Inverse>> {
    Ok(Arc::new(ScaledFactors::new(a, method, precision)?))
}

struct ScaledFactors<W> {
    /// Those of the rows, and of the columns.
    scales: [Vec<f64>; 2],
    /// A matrix without rows has none.
    factors: Option<SparseFactors<W>>,
}

enum SparseFactors<W> {
    Lu(SymbolicLu<usize>, NumericLu<usize, W>),
    Cholesky(SymbolicCholesky<usize>, Vec<W>),
}

impl<W: Scalar + ComplexField> ScaledFactors<W> {
    fn new(a: &Csr<W>, method: Method, precision: f64) -> Result<Self> {
        let (cpu, size) = (Device::cpu(), a.shape().0);
        let scales = match method {
            Method::Lu => equilibrate("lu", a)?,
            Method::Cholesky => [diagonal_scales(a)?, diagonal_scales(a)?],
        };
        if size == 0 {
            return Ok(Self { scales, factors: None });
        }
        let vector = |scales: &[f64]| DenseVector::new(&cpu, scales)?.cast::<W>();
        let a = a.scaled_rows(&vector(&scales[0])?)?.scaled_columns(&vector(&scales[1])?)?;
        if matches!(method, Method::Cholesky) {
            check_hermitian(&a, precision)?;
        }
        let factors = SparseFactors::new(&a, method)?;

        let mut residuals = columns::random::<W>(&cpu, (size, PROBES), 0)?;
        let mut x = residuals.view().transpose().to_vec()?;
        factors.solve(&mut x, size, false)?;
        let (x, one) = (DenseMatrix::from_column_major(&cpu, (size, PROBES), &x)?, W::from_real(1.0));
        a.spmm_into(&x, -one, &mut residuals, &Product::new())?;
        let is_regular = columns::norms(&residuals)?.iter().all(|&norm| norm < SINGULAR_RESIDUAL);
        if is_regular { Ok(Self { scales, factors: Some(factors) }) } else { Err(method.singular()) }
    }
}

impl<W: Scalar + ComplexField> Inverse for ScaledFactors<W> {
    fn multiply(&self, cells: &mut [Complex64], is_adjoint: bool) -> Result<()> {
        let Some(factors) = &self.factors else { return Ok(()) };
        let [before, after] = [is_adjoint, !is_adjoint].map(|side| &self.scales[usize::from(side)]);
        let size = before.len();
        let mut x = host::tabulate(cells.len(), |at| W::from_complex(cells[at] * before[at % size]))?;
        factors.solve(&mut x, size, is_adjoint)?;
        cells
            .iter_mut()
            .zip(x)
            .zip(after.iter().cycle())
            .for_each(|((cell, x), scale)| *cell = x.to_complex() * scale);
        Ok(())
    }
}

impl<W: Scalar + ComplexField> SparseFactors<W> {
    fn new(a: &Csr<W>, method: Method) -> Result<Self> {
        let (size, (offsets, rows, values)) = (a.shape().0, a.to_csc()?.to_host()?.into_parts());
        let rows = host::tabulate(rows.len(), |at| rows[at] as usize)?;
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, &offsets, None, &rows);
        let (a, usual) = (SparseColMatRef::new(pattern, &values), Default::default);
        let no_memory = |_| host::out_of_memory::<W>(values.len());
        match method {
            Method::Cholesky => {
                let symbolic =
                    factorize_symbolic_cholesky(pattern, Side::Lower, Default::default(), Default::default());
                let symbolic = symbolic.map_err(no_memory)?;
                check_memory::<W>(symbolic.len_val())?;
                let mut factor = host::zeros(symbolic.len_val())?;
                let mut room = scratch(symbolic.factorize_numeric_llt_scratch::<W>(Par::Seq, usual()))?;
                let stack = MemStack::new(&mut room);
                symbolic
                    .factorize_numeric_llt(
                        &mut factor,
                        a,
                        Side::Lower,
                        Default::default(),
                        Par::Seq,
                        stack,
                        usual(),
                    )
                    .map_err(|_| method.refusal("the matrix is not positive definite; use lu"))?;
                Ok(Self::Cholesky(symbolic, factor))
            }
            Method::Lu => {
                // Whatever the pivots, the factors fit in those of a QR factorization, as George and Ng show.
                let bound =
                    qr::factorize_symbolic_qr(pattern, Default::default()).map_err(no_memory)?.len_val();
                check_memory::<W>(bound)?;
                let (symbolic, mut numeric) =
                    (factorize_symbolic_lu(pattern, Default::default()), NumericLu::new());
                let symbolic = symbolic.map_err(no_memory)?;
                let mut room =
                    scratch(symbolic.factorize_numeric_lu_scratch::<W>(Par::Seq, Default::default()))?;
                match symbolic.factorize_numeric_lu(
                    &mut numeric,
                    a,
                    Par::Seq,
                    MemStack::new(&mut room),
                    Default::default(),
                ) {
                    Ok(_) => Ok(Self::Lu(symbolic, numeric)),
                    Err(LuError::SymbolicSingular { .. }) => Err(method.singular()),
                    Err(LuError::Generic(_)) => Err(host::out_of_memory::<W>(bound)),
                }
            }
        }
    }

    fn solve(&self, cells: &mut [W], size: usize, is_adjoint: bool) -> Result<()> {
        let sides = cells.len() / size;
        let x = MatMut::from_column_major_slice_mut(cells, size, sides);
        match self {
            Self::Cholesky(symbolic, factor) => {
                let mut room = scratch(symbolic.solve_in_place_scratch::<W>(sides, Par::Seq))?;
                LltRef::new(symbolic, factor).solve_in_place_with_conj(
                    Conj::No,
                    x,
                    Par::Seq,
                    MemStack::new(&mut room),
                );
            }
            Self::Lu(symbolic, numeric) => {
                let mut room = scratch(symbolic.solve_in_place_scratch::<W>(sides, Par::Seq))?;
                let (lu, stack) = (LuRef::new_unchecked(symbolic, numeric), MemStack::new(&mut room));
                match is_adjoint {
                    true => lu.solve_transpose_in_place_with_conj(Conj::Yes, x, Par::Seq, stack),
                    false => lu.solve_in_place_with_conj(Conj::No, x, Par::Seq, stack),
                }
            }
        }
        Ok(())
    }
}

fn scratch(needed: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needed).map_err(|_| host::out_of_memory::<u8>(needed.size_bytes()))
}

/// The system may grant memory that it does not have, and end the process once that is used. So this asks what is free.
/// A factorization needs about as much again as its factors, for their indices and for the fronts in between.
fn check_memory<W>(values: usize) -> Result<()> {
    let mut system = System::new();
    system.refresh_memory();
    let allowed =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let needed = values.saturating_mul(2);
    let fits = needed as u128 * size_of::<W>() as u128 <= system.available_memory().min(allowed).into();
    if fits { Ok(()) } else { Err(host::out_of_memory::<W>(needed)) }
}

/// Powers of two that bring a positive diagonal near 1, if they scale both rows and columns.
fn diagonal_scales<W: Scalar>(a: &Csr<W>) -> Result<Vec<f64>> {
    let diagonal = a.diagonal()?.to_vec()?;
    if let Some(row) = diagonal.iter().position(|value| value.to_complex().re <= 0.0) {
        let value = diagonal[row];
        return Err(Method::Cholesky.refusal(format!(
            "the matrix is not positive definite, since row {row} (counted from 0) has {value} on the diagonal; use lu"
        )));
    }
    host::tabulate(diagonal.len(), |row| diagonal[row].to_complex().re.sqrt().binade().recip())
}

/// Allows for the rounding of sums that may have made the entries. The diagonal is near 1.
fn check_hermitian<W: Scalar>(a: &Csr<W>, precision: f64) -> Result<()> {
    let one = W::from_real(1.0);
    let difference = a.add(one, &a.conjugated()?.transpose(), -one)?;
    let values = difference.0.values.host();
    let Some(entry) = values.iter().position(|&value| magnitude(value) > 100.0 * precision) else {
        return Ok(());
    };
    let (row, column) = difference.pattern().cell_of(entry)?;
    Err(Method::Cholesky.refusal(format!(
        "the matrix is not Hermitian (if real, symmetric) at row {row}, column {column} (counted from 0); use lu"
    )))
}
