//! Work on each value by itself.

use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

#[derive(Clone, Copy)]
pub(crate) enum Map<T> {
    Scale(T),
    Conjugate,
}

pub(crate) trait Values {
    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>>;
}
