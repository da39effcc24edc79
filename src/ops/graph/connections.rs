//! What holds a graph together. Here an edge counts in both directions, and its weight is not read.

use super::checks::check_square;
use crate::algebra::number::Number;
use crate::algebra::semiring::Semiring;
use crate::backend::dispatch;
use crate::backend::graphs::Graphs;
use crate::backend::multiplication::Multiplication;
use crate::backend::spgemm::Spgemm;
use crate::backend::structure::Structure;
use crate::data::coo::Triplets;
use crate::data::pattern::Pattern;
use crate::data::vector::DenseVector;
use crate::error::Result;
use crate::ops::any_format::SparseMatrix;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// For each vertex, the lowest one of its connected component. An edge connects its ends in both directions.
pub fn components<T: Scalar>(graph: &impl SparseMatrix<T>) -> Result<Vec<u32>> {
    check_square("components", graph)?;
    let (graph, _) = graph.either_way()?;
    dispatch!(graph.device(), |backend| backend.components(graph.pattern()))
}

/// The number of sets of three vertices that are all joined to each other, by an edge of either direction or of both.
/// Loops are ignored.
pub fn triangles<T: Scalar>(graph: &impl SparseMatrix<T>) -> Result<u64> {
    check_square("triangles", graph)?;
    count_triangles(graph.either_way()?.0.pattern())
}

/// Counts terms, whatever their values.
struct PlusOne;

impl Semiring for PlusOne {
    fn zero(&self) -> f64 {
        0.0
    }

    fn add<N: Number>(&self, a: N, b: N) -> N {
        a + b
    }

    fn multiply<N: Number>(&self, _: N, _: N) -> N {
        N::one()
    }
}

/// With each edge pointing to its end of higher degree, a triangle is one path of two edges beside a third. No vertex
/// then has over 2^16 edges, so `f32` counts those paths exactly.
fn count_triangles(graph: &Pattern) -> Result<u64> {
    let (device, size) = (graph.device(), graph.rows() + 1);
    let (values, _) = dispatch!(device, |backend| {
        let [rows, cols] = backend.orient_edges(graph)?;
        let values = Buffer::<f32>::zeros(&device, graph.nnz())?;
        let edges = backend.compress_triplets((size, size), Triplets { rows, cols, values })?;
        let how = Multiplication { alpha: None, mask: None, semiring: &PlusOne };
        backend.spgemm_at(&edges, &edges, &edges.pattern, &how)
    })?;
    Ok(DenseVector { values }.cast::<f64>()?.sum()? as u64)
}
