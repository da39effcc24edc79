//! Counts the triangles of a graph with a product that is computed only at its edges.

use std::collections::BTreeSet;

use sparring::{Csr, Device, PlusTimes, sampled_product};

const VERTICES: usize = 300;

fn main() -> sparring::Result<()> {
    // Each edge points from its higher vertex to its lower one.
    let mut rng = fastrand::Rng::with_seed(1);
    let random_edge = |_| {
        let high = rng.usize(1..VERTICES);
        (high, rng.usize(..high))
    };
    let edges: BTreeSet<_> = (0..4000).map(random_edge).collect();
    let (high, low): (Vec<_>, Vec<_>) = edges.iter().copied().unzip();
    let lower =
        Csr::from_triplets(&Device::auto(), (VERTICES, VERTICES), &high, &low, &vec![1.0f64; edges.len()])?;

    // Row i times row j counts the lower neighbors that i and j share. At an edge (i, j), each of
    // those closes a triangle, and each triangle is found at just one of its edges.
    let closed = sampled_product(&lower, &lower, lower.pattern(), PlusTimes)?;
    let triangles: f64 = closed.to_host()?.values().iter().sum();
    println!("{} edges make {triangles} triangles", edges.len());

    let closing = |&(i, j): &(usize, usize)| {
        (0..j).filter(|&k| edges.contains(&(i, k)) && edges.contains(&(j, k))).count()
    };
    assert_eq!(triangles, edges.iter().map(closing).sum::<usize>() as f64);
    Ok(())
}
