//! [`Values`], in linear time.

use super::Cpu;
use crate::backend::values::{Map, Values};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

impl Values for Cpu {
    fn map<T: Scalar>(&self, values: &Buffer<T>, map: Map<T>) -> Result<Buffer<T>> {
        let values = values.host();
        let mapped = |at: usize| match map {
            Map::Scale(factor) => factor * values[at],
            Map::Conjugate => values[at].conjugate(),
        };
        host::tabulate(values.len(), mapped).map(Buffer::from)
    }
}
