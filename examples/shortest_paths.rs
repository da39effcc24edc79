//! Shortest paths from one vertex, as repeated min-plus products. Only the vertices whose distance
//! just fell are pushed again, and they stay on the device.

use sparring::{Csr, DenseVector, Device, Gemv, MinPlus, SparseVector};

const VERTICES: usize = 5000;
const EDGES_EACH: usize = 4;

fn main() -> sparring::Result<()> {
    let device = Device::auto();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut from = Vec::new();
    let mut to = Vec::new();
    let mut lengths = Vec::new();
    for vertex in 0..VERTICES {
        // One target in each quarter of the vertices, since duplicate edges would be summed.
        for part in 0..EDGES_EACH {
            from.push(vertex);
            to.push(part * VERTICES / EDGES_EACH + rng.usize(..VERTICES / EDGES_EACH));
            lengths.push(f32::from(rng.u8(1..100)));
        }
    }
    let edges = Csr::from_triplets(&device, (VERTICES, VERTICES), &from, &to, &lengths)?;

    let mut distances = DenseVector::new(&device, &[f32::INFINITY; VERTICES])?;
    let mut frontier = distances.relax(&SparseVector::new(&device, VERTICES, &[0], &[0.0])?, MinPlus)?;
    let step = Gemv::new().transpose().semiring(MinPlus);
    while frontier.nnz() > 0 {
        frontier = distances.relax(&edges.gemv_with(&frontier, &step)?, MinPlus)?;
    }

    // Lengths are positive, so the distances are right if each is the best that its incoming edges offer.
    let distances = distances.to_vec()?;
    let mut offered = vec![f32::INFINITY; VERTICES];
    offered[0] = 0.0;
    for ((&from, &to), length) in from.iter().zip(&to).zip(lengths) {
        offered[to] = offered[to].min(distances[from] + length);
    }
    assert_eq!(distances, offered);
    let reached = distances.iter().filter(|distance| distance.is_finite()).count();
    println!("found the shortest paths to {reached} of {VERTICES} vertices on {device}");
    Ok(())
}
