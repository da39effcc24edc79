//! Operators from Python: matrices, and objects that only multiply. Complex operands come and go as two of real values:
//! their real and imaginary parts.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use sparring::{
    Complex32, Complex64, Csr, DenseMatrix, DenseVector, DenseView, DenseViewMut, Device, Error, Operator,
    Real, Result, Scalar,
};

use crate::data::{Content, Data};
use crate::{devices, jobs};

/// A real part, and an imaginary one if the values are complex.
pub type Parts = (Data, Option<Data>);

/// A value type of an operator.
pub trait Field: Scalar<Magnitude: Real> {
    const ONE: Self;
    /// The imaginary unit, if the type has it.
    const I: Option<Self>;
}

macro_rules! fields {
    ($($type:ty: $one:expr, $unit:expr;)*) => {$(
        impl Field for $type {
            const ONE: Self = $one;
            const I: Option<Self> = $unit;
        }
    )*};
}

fields! {
    f32: 1.0, None;
    f64: 1.0, None;
    Complex32: Self::ONE, Some(Self::I);
    Complex64: Self::ONE, Some(Self::I);
}

thread_local! {
    /// What a callback of this thread's job has raised.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

#[derive(Clone, FromPyObject)]
pub enum GivenOperator {
    Matrix(Parts),
    Products(Products),
}

/// `Products` of `_operators.py`.
#[derive(Clone)]
pub struct Products {
    multiply: Arc<Py<PyAny>>,
    shape: (usize, usize),
    device: Device,
}

impl<'a, 'py> FromPyObject<'a, 'py> for Products {
    type Error = PyErr;

    fn extract(given: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let device = devices::named(given.py(), &given.getattr("device")?.extract::<String>()?)?;
        Ok(Self {
            shape: given.getattr("shape")?.extract()?,
            device,
            multiply: Arc::new(given.to_owned().unbind()),
        })
    }
}

impl GivenOperator {
    pub fn calls_back(&self) -> bool {
        matches!(self, Self::Products(_))
    }

    /// A matrix is sparse here.
    pub fn of_any<T: Field>(&self) -> Result<Box<dyn Operator<T> + Send>> {
        Ok(match self {
            Self::Matrix(parts) => Box::new(joined_matrix::<T>(parts)?),
            Self::Products(products) => Box::new(CallingBack(products.clone(), PhantomData)),
        })
    }

    /// Lends `job` the operator in real values, without a copy.
    pub fn lend<T: Field + Real, R>(&self, job: impl FnOnce(&dyn Operator<T>) -> Result<R>) -> Result<R> {
        let Self::Matrix((data, _)) = self else { return job(&self.of_any()?) };
        match data.content()? {
            Content::Dense(matrix) => job(matrix),
            Content::Prepared(matrix) => job(matrix),
            _ => job(data.sparse()?),
        }
    }
}

struct CallingBack<T>(Products, PhantomData<T>);

impl<T: Field> CallingBack<T> {
    fn multiply(&self, is_adjoint: bool, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        let arguments = (split(x.to_matrix()?)?, x.shape().1, is_adjoint);
        let product = call_back(|py| self.0.multiply.call1(py, arguments)?.extract::<Parts>(py))?;
        let shape = y.shape();
        y.copy_from(&joined::<T>(&product)?.into_matrix(shape)?)
    }
}

impl<T: Field> Operator<T> for CallingBack<T> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape
    }

    fn device(&self) -> Device {
        self.0.device.clone()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.multiply(false, x, y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.multiply(true, x, y)
    }
}

/// An exception cancels the job, and [`run_iterating`] raises it again.
fn call_back<R>(call: impl FnOnce(Python) -> PyResult<R>) -> Result<R> {
    Python::try_attach(call).ok_or(Error::Cancelled)?.map_err(|raised| {
        RAISED.set(Some(raised));
        Error::Cancelled
    })
}

/// Runs a job that reports each of its iterations. Those go to any `watch`, and Ctrl-C ends the job at the next.
pub fn run_iterating<R: Send + 'static>(
    py: Python,
    calls_back: bool,
    watch: Option<Py<PyAny>>,
    job: impl FnOnce(&(dyn Fn(usize, f64) -> ControlFlow<()> + Sync)) -> Result<R> + Send + 'static,
) -> PyResult<R> {
    let needs_own_threads = calls_back || watch.is_some();
    let job = move |cancelled: Arc<AtomicBool>| {
        let watcher = |iteration: usize, figure: f64| {
            let raises =
                |watch: &Py<PyAny>| call_back(|py| watch.call1(py, (iteration, figure)).map(drop)).is_err();
            let stops = cancelled.load(Ordering::Relaxed) || watch.as_ref().is_some_and(raises);
            if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let outcome = job(&watcher);
        RAISED.take().map_or_else(|| outcome.map(Ok), |raised| Ok(Err(raised)))
    };
    if needs_own_threads { jobs::run_calling_back(py, job)? } else { jobs::run_cancellable(py, job)? }
}

pub fn joined_matrix<T: Field>((real, imaginary): &Parts) -> Result<Csr<T>> {
    let real: Csr<T> = real.sparse::<T::Magnitude>()?.cast()?;
    match imaginary.as_ref().zip(T::I) {
        Some((part, unit)) => real.add(T::ONE, &part.sparse::<T::Magnitude>()?.cast::<T>()?, unit),
        None => Ok(real),
    }
}

pub fn joined<T: Field>((real, imaginary): &Parts) -> Result<DenseVector<T>> {
    let mut vector = real.vector::<T::Magnitude>()?.cast::<T>()?;
    if let Some((part, unit)) = imaginary.as_ref().zip(T::I) {
        vector.axpy(unit, &part.vector::<T::Magnitude>()?.cast::<T>()?)?;
    }
    Ok(vector)
}

/// The cells as vectors, row after row.
pub fn split<T: Field>(matrix: DenseMatrix<T>) -> Result<Parts> {
    let cells = matrix.into_vector()?;
    Ok((cells.real_parts()?.into(), T::I.map(|_| cells.imaginary_parts().map(Data::from)).transpose()?))
}
