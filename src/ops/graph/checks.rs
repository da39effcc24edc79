//! What the algorithms need of a graph.

use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::distances::Distances;
use crate::data::compressed::Csr;
use crate::error::{Error, Result, ensure};
use crate::ops::any_format::SparseMatrix;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// The number of vertices.
pub(super) fn check_square<T: Scalar>(operation: &str, graph: &impl SparseMatrix<T>) -> Result<usize> {
    let (_, (rows, cols)) = graph.device_and_shape();
    ensure!(rows == cols, "{operation}: a graph's matrix must be square, but this one is {rows} x {cols}");
    Ok(rows)
}

pub(super) fn check_source<T: Scalar>(
    operation: &str,
    graph: &impl SparseMatrix<T>,
    source: usize,
) -> Result<()> {
    let vertices = check_square(operation, graph)?;
    ensure!(
        source < vertices,
        "{operation}: the source is {source}, but the graph has {vertices} vertices, counted from 0"
    );
    Ok(())
}

/// The position of the first value that is not finite, or is below `floor`.
pub(super) fn first_invalid<T: Real>(values: &Buffer<T>, floor: f64) -> Result<Option<usize>> {
    dispatch!(values.device(), |backend| backend.first_invalid(values, floor))
}

/// Refuses a weight that is not finite, or is below `floor`.
pub(super) fn check_weights<T: Real>(operation: &str, graph: &Csr<T>, floor: f64) -> Result<()> {
    let Some(entry) = first_invalid(&graph.0.values, floor)? else { return Ok(()) };
    let ((row, column), value) = (graph.pattern().cell_of(entry)?, graph.0.values.item(entry)?.into());
    Err(Error::InvalidValue { metric: operation.into(), operand: "the graph", row, column, value })
}
