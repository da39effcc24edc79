//! [`Values`]: `kernels/elementwise.cu`.

use super::typed_source;
use crate::backend::values::{Map, Values};
use crate::data::view::DenseViewMut;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::compiler::Source;
use crate::runtime::cuda::launch::Plain;
use crate::runtime::cuda::session::Session;
use crate::scalar::Scalar;

pub(super) fn source<T: Scalar>() -> Source {
    typed_source::<T>("elementwise.cu", "")
}

impl Session {
    /// Multiplies each cell by `beta`. If that is 0, the cells are not read.
    pub(super) fn scale_matrix<T: Scalar>(&self, beta: T, matrix: DenseViewMut<T>) -> Result<()> {
        let cells = matrix.window.rows * matrix.window.cols;
        // SAFETY: the kernel stays inside the view.
        unsafe { self.for_each(&source::<T>(), c"scale_matrix", cells, (matrix, Plain(beta))) }
    }
}

impl Values for Session {
    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>> {
        let (source, values, count) = (source::<T>(), values.gpu(), values.len());
        let mut out = self.alloc::<T>(count)?;
        // SAFETY: both arrays have that length.
        unsafe {
            match map {
                Map::Scale(factor) => {
                    self.for_each(&source, c"scale", count, (values, count as u64, Plain(factor), &mut out))?
                }
                Map::Conjugate => {
                    self.for_each(&source, c"conjugate_all", count, (values, count as u64, &mut out))?
                }
            }
        }
        Ok(out.into())
    }
}
