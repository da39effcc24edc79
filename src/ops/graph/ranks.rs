//! PageRank, by the power method on a prepared matrix.

use super::checks::{check_square, check_weights, first_invalid};
use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::graphs::Graphs;
use crate::backend::values::Norm;
use crate::data::compressed::Csr;
use crate::data::vector::DenseVector;
use crate::error::{Error, Result, check_shapes, ensure};
use crate::ops::any_format::SparseMatrix;
use crate::ops::options::Gemv;
use crate::ops::prepared::Prepared;
use crate::scalar::Scalar;

/// A damping this near to 1 may take 200,000 steps.
const MOST_DAMPING: f64 = 0.9999;

/// The options of [`page_rank`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct PageRank<'a, T: Scalar> {
    damping: f64,
    tolerance: f64,
    personalization: Option<&'a DenseVector<T>>,
}

impl<T: Real> Default for PageRank<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Real> PageRank<'a, T> {
    /// A damping of 0.85, a tolerance of 1e-6, and jumps to all vertices alike.
    pub fn new() -> Self {
        Self { damping: 0.85, tolerance: 1e-6, personalization: None }
    }

    /// The chance that the surfer follows an edge and does not jump, from 0 to 0.9999.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// The most that the errors of all ranks add up to, apart from rounding.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// A weight for each vertex, in proportion to which the surfer jumps there. None is negative, and not all are 0.
    pub fn personalization(self, weights: &'a DenseVector<T>) -> Self {
        Self { personalization: Some(weights), ..self }
    }

    /// The chance of a jump to each vertex.
    fn jumps(&self, graph: &Csr<T>) -> Result<DenseVector<f64>> {
        let (device, vertices) = (graph.device(), graph.shape().0);
        let Some(weights) = self.personalization else {
            return DenseVector::filled(&device, vertices, 1.0 / vertices as f64);
        };
        device.check_same("page_rank", &weights.device())?;
        let rule = "the personalization needs a weight for each vertex";
        check_shapes("page_rank", graph.shape(), (weights.len(), 1), weights.len() == vertices, rule)?;
        if let Some(vertex) = first_invalid(&weights.values, 0.0)? {
            return Err(Error::InvalidInput(format!(
                "page_rank: the personalization of vertex {vertex} is {}, but must be finite and not negative",
                weights.values.item(vertex)?
            )));
        }
        let weights = weights.cast::<f64>()?.to_sparse()?;
        ensure!(weights.nnz() > 0 || vertices == 0, "page_rank: the personalization is 0 for every vertex");
        shares(&weights.to_row()?)?.to_dense()?.row(0)
    }
}

/// Each row over its sum. If a sum would overflow, each row is first divided by its largest value.
fn shares(weights: &Csr<f64>) -> Result<Csr<f64>> {
    match weights.sum()? < f64::MAX / 2.0 {
        true => weights.normalized_rows(Norm::L1),
        false => weights.normalized_rows(Norm::Max)?.normalized_rows(Norm::L1),
    }
}

/// The share of its time that a random surfer spends at each vertex. The ranks add up to 1.
///
/// The surfer follows one of a vertex's edges in proportion to their weights, which must be finite and not negative. From
/// a vertex whose edges weigh nothing, it always jumps. The work is done in `f64`, and repeats bit for bit.
pub fn page_rank<T: Real>(graph: &impl SparseMatrix<T>, options: &PageRank<T>) -> Result<DenseVector<T>> {
    let PageRank { damping, tolerance, .. } = *options;
    ensure!(
        (0.0..=MOST_DAMPING).contains(&damping),
        "page_rank: the damping is {damping}, but must be from 0 to {MOST_DAMPING}"
    );
    ensure!(tolerance > 0.0, "page_rank: the tolerance is {tolerance}, but must be above 0");
    check_square("page_rank", graph)?;
    let graph = graph.in_csr()?;
    check_weights("page_rank", &graph, 0.0)?;
    let jumps = options.jumps(&graph)?;
    iterate(&shares(&graph.cast()?)?, &jumps, damping, tolerance)?.cast()
}

fn iterate(
    steps: &Csr<f64>,
    jumps: &DenseVector<f64>,
    damping: f64,
    tolerance: f64,
) -> Result<DenseVector<f64>> {
    let incoming = Prepared::lazy(steps.operand().transpose())?;
    let (mut ranks, mut followed) = (jumps.try_clone()?, DenseVector::zeros(&steps.device(), jumps.len())?);
    // Each step shrinks the L1 error by the damping. So that is bounded both by the steps taken and by the last change.
    let mut error = 2.0f64;
    while error > tolerance.max(f64::EPSILON) {
        incoming.gemv_into(&ranks, 0.0, &mut followed, &Gemv::new())?;
        let change = dispatch!(steps.device(), |backend| {
            backend.update_ranks(&followed.values, damping, &jumps.values, &mut ranks.values)
        })?;
        error = damping * error.min(change / (1.0 - damping));
    }
    Ok(ranks)
}
