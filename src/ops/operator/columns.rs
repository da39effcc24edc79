//! Arithmetic on the columns of [blocks](crate::backend::passes), with numbers that the host knows.

use num_complex::Complex64;

use crate::backend::dispatch;
use crate::backend::passes::BlockAccess::{Read, Write};
use crate::backend::passes::{Dot, FIRST_FREE, Pass, Passes, Registers, Update};
use crate::backend::values::Elementwise;
use crate::data::dense::DenseMatrix;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::{Scalar, is_single};

/// A matrix of any width, with numbers from -1 to 1 that are the same on every device.
pub(crate) fn random<T: Scalar>(device: &Device, shape: (usize, usize), seed: u64) -> Result<DenseMatrix<T>> {
    let cells = dispatch!(device, |backend| backend.random(shape.0.saturating_mul(shape.1), seed))?;
    Ok(DenseMatrix::from_rows(shape, cells))
}

/// `y = a * y + b * x + ...`, with factors that stay on the device.
pub(crate) struct Combination {
    pass: Pass,
    registers: Registers,
}

impl Combination {
    /// With the same factors for all columns, of any number.
    pub(crate) fn new<const N: usize>(device: &Device, factors: [f64; N]) -> Result<Self> {
        Self::by_column(device, [Some(factors.map(Complex64::from))].into_iter())
    }

    fn by_column<const N: usize>(
        device: &Device,
        factors: impl Iterator<Item = Option<[Complex64; N]>>,
    ) -> Result<Self> {
        let given = Vec::from_iter(factors.map(|own| own.map(|own| (FIRST_FREE..).zip(own).collect())));
        let updates = vec![Update { target: 0, terms: (FIRST_FREE..).zip(0..N).collect() }];
        Ok(Self { pass: Pass { updates, ..Pass::default() }, registers: Registers::new(device, &given)? })
    }

    /// The matrices have one shape and order.
    pub(crate) fn apply<T: Scalar>(
        &mut self,
        y: &mut DenseMatrix<T>,
        others: &[&DenseMatrix<T>],
    ) -> Result<()> {
        let device = y.device();
        let mut blocks =
            Vec::from_iter([Write(&mut y.cells)].into_iter().chain(others.iter().map(|x| Read(&x.cells))));
        dispatch!(device, |backend| backend.run_pass(&self.pass, &mut blocks, &mut self.registers))
    }
}

/// `y = a * y + b * x` in each column that has the factors `[a, b]`. The other columns stay as they are.
pub(crate) fn combine<T: Scalar, F: Into<Complex64>>(
    y: &mut DenseMatrix<T>,
    x: &DenseMatrix<T>,
    factors: impl Fn(usize) -> Option<[F; 2]>,
) -> Result<()> {
    let factors = (0..x.shape().1).map(|column| factors(column).map(|both| both.map(F::into)));
    Combination::by_column(&x.device(), factors)?.apply(y, &[x])
}

/// `y = a * y + b * x`, for matrices of any one shape and order.
pub(crate) fn combine_all<T: Scalar>(
    y: &mut DenseMatrix<T>,
    x: &DenseMatrix<T>,
    factors: [f64; 2],
) -> Result<()> {
    Combination::new(&x.device(), factors)?.apply(y, &[x])
}

/// Each column times its factor, or zeros if it has none.
pub(crate) fn scaled<T: Scalar>(
    x: &DenseMatrix<T>,
    factor: impl Fn(usize) -> Option<f64>,
) -> Result<DenseMatrix<T>> {
    let mut y = DenseMatrix::zeros(&x.device(), x.shape())?;
    combine(&mut y, x, |column| Some([0.0, factor(column)?])).map(|()| y)
}

/// The inner products of the columns, with those of `x` conjugated.
pub(crate) fn dots<T: Scalar>(x: &DenseMatrix<T>, y: &DenseMatrix<T>) -> Result<Vec<Complex64>> {
    dots_of_cells(&x.cells, &y.cells, x.shape().1)
}

/// The sum of the squared magnitudes, added in double precision.
pub(crate) fn square_sum<T: Scalar>(values: &Buffer<T>) -> Result<f64> {
    Ok(dots_of_cells(values, values, 1)?[0].re)
}

fn dots_of_cells<T: Scalar>(x: &Buffer<T>, y: &Buffer<T>, width: usize) -> Result<Vec<Complex64>> {
    let mut registers = Registers::new(&x.device(), &vec![Some(Vec::new()); width])?;
    let pass = Pass { dots: vec![Dot { target: FIRST_FREE, factors: [0, 1] }], ..Pass::default() };
    dispatch!(x.device(), |backend| backend.run_pass(&pass, &mut [Read(x), Read(y)], &mut registers))?;
    Ok(registers.read()?.iter().map(|own| own[FIRST_FREE]).collect())
}

/// The Euclidean norm of each column. One whose squares overflow or underflow is scaled first.
pub(crate) fn norms<T: Scalar>(x: &DenseMatrix<T>) -> Result<Vec<f64>> {
    let mut norms: Vec<f64> = dots(x, x)?.iter().map(|square| square.re.sqrt()).collect();
    let scale = |norm: f64| {
        (norm < 1e-120 || norm == f64::INFINITY).then(|| 2f64.powi(if norm < 1.0 { 600 } else { -600 }))
    };
    if !is_single::<T>() && norms.iter().any(|&norm| scale(norm).is_some()) {
        let x = scaled(x, |column| scale(norms[column]))?;
        for (norm, square) in norms.iter_mut().zip(dots(&x, &x)?) {
            *norm = scale(*norm).map_or(*norm, |scale| square.re.sqrt() / scale);
        }
    }
    Ok(norms)
}
