//! Operators that are made of others, whose shapes fit.

use super::{Operator, product};
use crate::backend::blas::Blas;
use crate::backend::dispatch;
use crate::data::compressed::Csr;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::ops::options::Product;
use crate::ops::prepared::Prepared;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

type Part<'a, T> = &'a dyn Operator<T>;

/// `A^H`.
#[derive(Clone, Copy)]
pub(crate) struct Adjoint<'a, T>(pub(crate) Part<'a, T>);

impl<T: Scalar> Operator<T> for Adjoint<'_, T> {
    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = self.0.shape();
        (cols, rows)
    }

    fn device(&self) -> Device {
        self.0.device()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.0.apply_adjoint(x, y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.0.apply(x, y)
    }
}

/// `A B`.
pub(crate) struct Chain<'a, T>(pub(crate) Part<'a, T>, pub(crate) Part<'a, T>);

impl<T: Scalar> Operator<T> for Chain<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.0.shape().0, self.1.shape().1)
    }

    fn device(&self) -> Device {
        self.0.device()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.0.apply(product(self.1, x)?.view(), y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        self.1.apply_adjoint(product(&Adjoint(self.0), x)?.view(), y)
    }
}

/// `A` times a real number.
pub(crate) struct Scaled<'a, T>(pub(crate) Part<'a, T>, pub(crate) f64);

impl<T: Scalar> Operator<T> for Scaled<'_, T> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn device(&self) -> Device {
        self.0.device()
    }

    fn apply(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        if self.1 == 1.0 {
            return self.0.apply(x, y);
        }
        let mut scaled = x.to_matrix()?;
        dispatch!(x.device(), |backend| backend.scale(T::from_real(self.1), &mut scaled.cells))?;
        self.0.apply(scaled.view(), y)
    }

    fn apply_adjoint(&self, x: DenseView<T>, y: DenseViewMut<T>) -> Result<()> {
        Scaled(&Adjoint(self.0), self.1).apply(x, y)
    }
}

/// `A` above a multiple of the identity, whose least squares are the damped ones of `A`.
pub(crate) struct Damped<'a, T> {
    a: Part<'a, T>,
    damping: Prepared<T>,
}

impl<'a, T: Scalar> Damped<'a, T> {
    pub(crate) fn new(a: Part<'a, T>, damping: f64) -> Result<Self> {
        let identity = Csr::identity(&a.device(), a.shape().1)?;
        Ok(Self { a, damping: Prepared::lazy(identity.scaled(T::from_real(damping))?.operand())? })
    }
}

impl<T: Scalar> Operator<T> for Damped<'_, T> {
    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = self.a.shape();
        (rows + cols, cols)
    }

    fn device(&self) -> Device {
        self.a.device()
    }

    fn apply(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        let (top, (rows, width)) = (self.a.shape().0, y.shape());
        self.a.apply(x, y.reborrow().slice(0..top, 0..width)?)?;
        self.damping.apply(x, y.slice(top..rows, 0..width)?)
    }

    fn apply_adjoint(&self, x: DenseView<T>, mut y: DenseViewMut<T>) -> Result<()> {
        let (top, (rows, width)) = (self.a.shape().0, x.shape());
        self.a.apply_adjoint(x.slice(0..top, 0..width)?, y.reborrow())?;
        self.damping.spmm_into(x.slice(top..rows, 0..width)?, T::from_real(1.0), y, &Product::new())
    }
}
